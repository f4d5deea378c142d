"""Measures what the agents that are absent add to each command. Run: python benchmarks/absent_agents.py

The same commands run, in turn, from two copies of the package. One lists only Claude Code. The figures are CPU time.
"""

import compileall
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

REPOSITORY = Path(__file__).parents[1]
sys.path.insert(0, str(REPOSITORY / "tests"))

from sandbox import CLAWGS, Sandbox  # noqa: E402
from transcripts import Claude  # noqa: E402

ROUNDS = 21
LIMIT_MS = 3
COMMANDS = ["search cart", "sessions", "usage", "import", "status", "doctor", f"extract --input {Claude().path}"]


def installed(folder, is_alone):
    """Make a home with one session, and a copy of the package for its commands to run."""
    folder.mkdir()
    box = Sandbox(folder)
    for name in ("clawgs_store", "sql"):
        shutil.copytree(REPOSITORY / name, folder / "code" / name)
    if is_alone:
        listing = folder / "code/clawgs_store/agents/__init__.py"
        others = r'^    "(?!claude")[\w-]+": \(.*\n'
        listing.write_text(re.sub(others, "", listing.read_text(), flags=re.MULTILINE))
    compileall.compile_dir(folder / "code", quiet=1)
    box.env["PYTHONPATH"] = str(folder / "code")
    Claude().user("Fix the cart").say("Done").save(box.home)
    box.run("import")
    assert (len(box.json("sources", "--json")) == 1) == is_alone
    return box


def cpu_ms(box, command):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([CLAWGS, *command.split()], env=box.env, cwd=box.home, **quiet) as process:
        _, status, used = os.wait4(process.pid, 0)
    assert status == 0, command
    return (used.ru_utime + used.ru_stime) * 1000


def main():
    with tempfile.TemporaryDirectory() as folder:
        boxes = installed(Path(folder) / "one", True), installed(Path(folder) / "all", False)
        worst = 0
        for command in COMMANDS:
            pairs = [[cpu_ms(box, command) for box in boxes] for _ in range(ROUNDS)]
            added = statistics.median(every - alone for alone, every in pairs)
            print(f"{command.split()[0]:10}{statistics.median(alone for alone, _ in pairs):7.1f} ms {added:+5.1f} ms")
            worst = max(worst, added)
    return worst > LIMIT_MS


if __name__ == "__main__":
    sys.exit(main())
