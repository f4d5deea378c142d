"""Times `blame` on a 2,000-line file, and `why` and `recover`. Run: python benchmarks/blame.py HOME

HOME holds agents' folders, such as one from generate.py. To them it adds a repository whose one file was written by
200 edits in 20 sessions, with a person's lines between them. It exits 1 if `blame` is over its budget.
"""

import argparse
import random
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from clawgs_store.demo.transcripts import Claude
from harness import Ours, medians

SESSIONS, EDITS, LINES_BY_AGENT, LINES_BY_HAND = 20, 10, 8, 2
WORDS = ["error", "result", "request", "session", "config", "value", "context", "string", "return", "update", "test"]
BUDGET_MS, LARGE_BUDGET_MS, LARGE_STORE = 300, 1000, 1e9


def add_repository(ours):
    chance, top, end = random.Random(1), ours.home / "shop", "# end\n"
    file, text = top / "cart.py", ""
    subprocess.run(["git", "init", "-q", top], env=ours.env, check=True)
    git = ["git", "-C", top, "-c", "user.name=dev", "-c", "user.email=dev@example.com"]

    def lines(count):
        return "".join("{}_{} = {}({}, {})\n".format(*chance.sample(WORDS, 5)) for _ in range(count))

    for number in range(SESSIONS):
        session = Claude(0xB1A0 + number, cwd=str(top), start=f"2026-03-{number + 1:02}T09:00:00").user(
            "Extend the cart"
        )
        session.call("Write", {"file_path": str(file), "content": text + end}).result("Written")
        for _ in range(EDITS):
            added = lines(LINES_BY_AGENT)
            session.say("Adding a step.", stop=None).edit(str(file), end, added + end)
            text += added
        text += lines(LINES_BY_HAND * EDITS)
        session.save(ours.home)
        file.write_text(text + end)
        dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{session.clock.isoformat()} +0000")
        for arguments in (["add", "."], ["commit", "-qm", f"Step {number}"]):
            subprocess.run([*git, *arguments], env=ours.env | dates, check=True)
    return file


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path)
    history = parser.parse_args().home.resolve()
    with tempfile.TemporaryDirectory(dir=history.parent) as folder:
        ours = Ours(Path(folder, "home"), history)
        file = add_repository(ours)
        ours.seconds("import")
        is_large = ours.store_size() > LARGE_STORE
        ours.home = file.parent  # Commands run there.
        commands = {"blame": ["blame", file], "why": ["why", "HEAD"], "recover": ["recover", file]}
        times = medians(7, **{name: partial(ours.seconds, *arguments) for name, arguments in commands.items()})
    for name, seconds in times.items():
        print(f"{name:8} {seconds * 1000:6.0f} ms")
    sys.exit(times["blame"] * 1000 > (LARGE_BUDGET_MS if is_large else BUDGET_MS))


if __name__ == "__main__":
    main()
