"""Measures rewritten documents and agents' databases. Run: python benchmarks/documents_and_databases.py [PART...]

The parts are `growth`, `delay` and `memory`. The last makes a 1 GB database in the temporary folder.
"""

import json
import random
import sqlite3
import statistics
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import psutil

from harness import Ours

START = 1_772_442_000_000
WORDS = [f"word{number}" for number in range(5000)]
SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE session (id PRIMARY KEY, parent_id, directory, title, version, revert, time_created, time_updated);
CREATE TABLE message (id PRIMARY KEY, session_id, time_created, time_updated, data);
CREATE TABLE part (id PRIMARY KEY, message_id, session_id, time_updated, data);
CREATE TABLE event_sequence (aggregate_id PRIMARY KEY, seq);
CREATE INDEX message_session ON message (session_id, time_created, id);
CREATE INDEX part_message ON part (message_id, id);
CREATE INDEX part_session ON part (session_id);
"""
PAGES = ("page_size", "page_count", "freelist_count")
chance = random.Random(0)


def output(words=200):
    return " ".join(chance.choices(WORDS, k=words))


class Document:
    """A session of Cline. A turn is a prompt, a command with 2 kB of output, and a reply."""

    def __init__(self, home):
        self.path, self.messages = home / ".cline/data/sessions/one/one.messages.json", []
        self.path.parent.mkdir(parents=True)

    def add_turn(self, prompt):
        call = {"type": "tool_use", "id": "call", "name": "run_commands", "input": {"commands": ["make"]}}
        result = {"type": "tool_result", "tool_use_id": "call", "content": [{"result": output(), "success": True}]}
        said = [{"type": "text", "text": text} for text in (f"<user_input>{prompt}</user_input>", "Done.")]
        for role, part in zip(("user", "assistant") * 2, (said[0], call, result, said[1]), strict=True):
            number = len(self.messages)
            message = {"id": f"msg_{number}", "ts": START + number, "role": role, "content": [part]}
            self.messages.append(message | {"metrics": {"inputTokens": 10}})

    def save(self):
        self.path.write_text(json.dumps({"sessionId": "one", "messages": self.messages}))


class Database:
    """Sessions of OpenCode, with the same turns."""

    def __init__(self, home):
        (folder := home / ".local/share/opencode").mkdir(parents=True)
        self.path, self.clock = folder / "opencode.db", START
        self.db = sqlite3.connect(self.path)
        self.db.executescript(SCHEMA)

    def add_turn(self, prompt, session="ses_1", words=200):
        self.db.execute("INSERT OR IGNORE INTO session VALUES (?, NULL, '/srv', '', '1', NULL, 1, 1)", (session,))
        state = {"status": "completed", "input": {"command": "make"}, "output": output(words)}
        call = {"type": "tool", "tool": "bash", "callID": "call", "state": state}
        said = [{"type": "text", "text": text} for text in (prompt, "Done.")]
        for role, part in (("user", said[0]), ("assistant", call), ("assistant", said[1])):
            self.clock += 1
            data = {"role": role, "time": {"created": self.clock, "completed": self.clock}, "tokens": {"input": 10}}
            id = f"msg_{self.clock}"
            self.db.execute("INSERT INTO message VALUES (?, ?, ?, 1, ?)", (id, session, self.clock, json.dumps(data)))
            self.db.execute("INSERT INTO part VALUES (?1, ?1, ?2, 1, ?3)", (id, session, json.dumps(part)))
        self.db.execute("REPLACE INTO event_sequence VALUES (?, ?)", (session, self.clock))

    def save(self):
        self.db.commit()


@contextmanager
def scratch(kind):
    with tempfile.TemporaryDirectory() as folder:
        ours = Ours(Path(folder, "home"), Path(folder))
        ours.env.pop("XDG_DATA_HOME")
        ours.store = ours.home / ".local/share/clawgs"
        ours.db = str(ours.store / "clawgs.db")
        source = kind(ours.home)
        ours.seconds("import")
        yield ours, source


def cpu_seconds(process):
    return sum(process.cpu_times()[:4])


def stored_bytes(ours):
    [(size,)], [(pages,)], [(free,)] = (ours.sql(f"PRAGMA {name}") for name in PAGES)
    return size * (pages - free)


def add_and_wait(ours, source, word):
    """Return the seconds from saving a turn to finding it."""
    source.add_turn(word)
    source.save()
    started = time.perf_counter()
    while not ours.finds(word):
        if time.perf_counter() - started > 60:
            sys.exit("a turn was never found")
        time.sleep(0.01)
    return time.perf_counter() - started


def imported(kind, turns):
    """Return the CPU seconds and the bytes that one import of a whole session takes."""
    with scratch(kind) as (ours, source):
        for number in range(turns):
            source.add_turn(f"turn{number}")
        source.save()
        before = cpu_seconds(psutil.Process()), stored_bytes(ours)
        ours.seconds("import")
        return cpu_seconds(psutil.Process()) - before[0], stored_bytes(ours) - before[1]


def followed(kind, turns):
    """Return the CPU seconds and the bytes that `watch` takes to follow a session turn by turn."""
    with scratch(kind) as (ours, source), ours.running("watch") as watch:
        add_and_wait(ours, source, "first")
        before = cpu_seconds(watch), stored_bytes(ours)
        for number in range(turns):
            add_and_wait(ours, source, f"turn{number}")
        return cpu_seconds(watch) - before[0], stored_bytes(ours) - before[1]


def growth():
    for kind in (Document, Database):
        for measure, turns in ((imported, 1000), (followed, 50)):
            (short, small), (long, large) = measure(kind, turns), measure(kind, turns * 10)
            print(
                f"{kind.__name__}, {measure.__name__}, {turns} and {turns * 10} turns: {short:.2f} and {long:.2f} s of"
                f" CPU ({long / short:.1f} times),"
                f" {small / 1e6:.2f} and {large / 1e6:.2f} MB ({large / small:.1f} times)",
                flush=True,
            )


def delay():
    with scratch(Database) as (ours, source), ours.running("watch"), closing(source.db):
        add_and_wait(ours, source, "first")
        delays = []
        for number in range(100):
            time.sleep(number * 0.037 % 0.25)
            delays.append(add_and_wait(ours, source, f"turn{number}"))
        assert source.path.with_name("opencode.db-wal").stat().st_size
        print(f"From a commit to search: median {statistics.median(delays):.2f} s, longest {max(delays):.2f} s")


def memory():
    with scratch(Database) as (ours, source):
        sessions = 0
        while source.path.stat().st_size < 1e9:
            sessions += 1
            for number in range(100):
                source.add_turn(f"turn{number}", f"ses_{sessions}", words=2000)
            source.save()
        source.db.close()
        seconds, peak = ours.seconds_and_peak("import")
        assert ours.sql("SELECT count(*), min(prompt_count) FROM sessions") == [(sessions, 100)]
        print(f"A 1 GB database of {sessions} sessions: {seconds:.0f} s, and {peak / 1e6:.0f} MB in all its processes")


if __name__ == "__main__":
    for part in (growth, delay, memory):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
