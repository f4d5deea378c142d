"""How often search puts the right session first, and how long it takes, beside deja-vu if its program is given.

  python benchmarks/recall.py --history HOME --questions FILE.tsv [--deja PROGRAM] [--model NAME]
  python benchmarks/recall.py --locomo locomo10.zip [--deja PROGRAM] [--model NAME]

HOME holds `.claude/projects` and `.codex/sessions`, and is on the disk of the temporary folder. A file of questions
has the columns `query` and `sessions`, the ids that answer it with spaces between. docs/performance.md has the method.
"""

import argparse
import csv
import json
import random
import re
import statistics
import subprocess
import tempfile
import time
import zipfile
from collections import defaultdict
from datetime import datetime
from pathlib import Path

from clawgs_store.db.connection import open_read_only
from clawgs_store.demo.transcripts import Claude, session_id
from clawgs_store.history import History
from clawgs_store.reports.listing import heads
from clawgs_store.search import model
from harness import Ours, Tool

DRAWN = 60
# Numbered lines and format strings are source code that was read, and not errors that happened.
ERROR_LINE = r"(?im)^(?=.{30,200}$)(?!\s*\d|.*%[a-z]).*\b(?:error|fatal|panic|failed)\b.*:.*$"
# A draw that more sessions than this hold has no one session to find.
MOST_HOLDERS = 3


def printed_json(tool, *args):
    return json.loads(tool.start(*args, stdout=subprocess.PIPE).communicate()[0] or "null")


class Contest:
    """Both programs on one history, and the rank that each gave to each answer."""

    def __init__(self, folder, history, options):
        self.ours = Ours(folder / "ours", history)
        self.ours.seconds("import")
        if options.model:
            self.ours.seconds("embed", "--model", model.folder_of(options.model))
        self.history = History(open_read_only(self.ours.db))
        self.heads = heads(self.history.db)
        self.deja = options.deja and Tool(options.deja, folder / "deja", history)
        if self.deja:
            self.deja.seconds("index")

    def in_process(self, query):
        return [found.session["session_id"] for found in self.history.search(query).sessions]

    def by_deja(self, query):
        answer = printed_json(self.deja, "search", "--json", query) or {}
        ids = (hit["session"]["id"] for hit in answer.get("hits") or [])
        return list(dict.fromkeys(self.heads.get(id, id) for id in ids))

    def run(self, cases, ranks, seconds, label, times_command=False):
        searches = {"clawgs": self.in_process} | ({"deja-vu": self.by_deja} if self.deja else {})
        for query, right in cases:
            for name, search in searches.items():
                started = time.perf_counter()
                found = search(query)
                seconds[label, "clawgs, in process" if name == "clawgs" else name].append(time.perf_counter() - started)
                ranks[label, name].append(next((rank for rank, id in enumerate(found, 1) if id in right), None))
            if times_command:
                seconds[label, "clawgs search"].append(self.ours.seconds("search", query))
                seconds[label, "clawgs search --json"].append(self.ours.seconds("search", "--json", query))

    def drawn(self, pattern, altered=str):
        """Draw what matches a pattern from tool output at random, with the sessions that hold it."""
        chance, db, cases = random.Random(0), self.history.db, {}
        ids = [row[0] for row in db.execute("SELECT id FROM events WHERE speaker = 'tool' ORDER BY id")]
        for id in chance.sample(ids, len(ids)):
            candidates = re.findall(pattern, db.execute("SELECT text FROM texts WHERE id = ?", (id,)).fetchone()[0])
            if candidates:
                text = chance.choice(candidates).strip()
                phrase = '"' + text.replace('"', " ") + '"'
                sql = """SELECT DISTINCT session_id FROM events_fts(?) AS hit
                    JOIN transcripts ON transcripts.id = hit.rowid >> 28 LIMIT 50"""
                holders = {self.heads.get(row[0], row[0]) for row in db.execute(sql, (phrase,))}
                if 0 < len(holders) <= MOST_HOLDERS:
                    cases[altered(text)] = holders
            if len(cases) == DRAWN:
                break
        return cases.items()


def with_other_numbers(line):
    return re.sub(r"\d+", lambda number: str(int(number[0]) + 7), re.sub(r"(?<!\S)/\w+/\w+/", "/home/other/", line))


def questions_in(path):
    with open(path, newline="") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        return [(row["query"], set(row["sessions"].split())) for row in rows]


def save_dialogue(dialogue, home):
    """Save each of a LoCoMo dialogue's sessions as a transcript of prompts, and return its questions."""
    for number in (int(key[8:]) for key in dialogue if re.fullmatch(r"session_\d+", key)):
        start = datetime.strptime(dialogue[f"session_{number}_date_time"], "%I:%M %p on %d %B, %Y")
        transcript = Claude(number, start=start.isoformat())
        for line in dialogue[f"session_{number}"]:
            transcript.user(f"{line['speaker']}: {line['text']}")
        transcript.save(home)
    evidence = ((case["question"], re.findall(r"D(\d+):\d", str(case["evidence"]))) for case in dialogue["qa"])
    return [(question, {session_id(int(number)) for number in numbers}) for question, numbers in evidence if numbers]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--history", type=Path)
    parser.add_argument("--questions", type=Path, action="append", default=[])
    parser.add_argument("--locomo", type=Path)
    parser.add_argument("--deja", help="the path of deja-vu's program")
    parser.add_argument("--model", help="an embedding model's name or folder")
    options = parser.parse_args()
    ranks, seconds = defaultdict(list), defaultdict(list)
    if options.history:
        with tempfile.TemporaryDirectory() as folder:
            contest = Contest(Path(folder), options.history, options)
            for path in options.questions:
                contest.run(questions_in(path), ranks, seconds, path.name, times_command=True)
            contest.run(contest.drawn(r"\b[A-Za-z]{6,40}\b"), ranks, seconds, "rare words")
            contest.run(contest.drawn(ERROR_LINE), ranks, seconds, "error lines")
            contest.run(contest.drawn(ERROR_LINE, with_other_numbers), ranks, seconds, "error lines, altered")
    if options.locomo:
        with zipfile.ZipFile(options.locomo) as archive:
            for name in filter(re.compile(r"/\d+\.json$").search, archive.namelist()):
                with tempfile.TemporaryDirectory() as folder:
                    cases = save_dialogue(json.loads(archive.read(name)), Path(folder, "history"))
                    Contest(Path(folder), Path(folder, "history"), options).run(cases, ranks, seconds, "LoCoMo")
    for (label, name), found in ranks.items():
        first, five = (statistics.mean(bool(rank and rank <= depth) for rank in found) for depth in (1, 5))
        print(f"{label:22} {name:22} {len(found):5} queries   first {first:.3f}   top five {five:.3f}")
    for (label, name), times in seconds.items():
        median, worst = statistics.median(times) * 1000, max(times) * 1000
        print(f"{label:22} {name:22} median {median:5.0f} ms   worst {worst:5.0f} ms")


if __name__ == "__main__":
    main()
