"""Writes this release's store, from made-up transcripts. Run it once for each release, and never again for that one.

PYTHONPATH=tests python tests/releases/make.py
"""

import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import zstandard

from clawgs_store import __version__
from histories import lay, tangled
from rows import PUBLIC
from sandbox import CLAWGS
from transcripts import Claude, Codex, Gemini, Pi, as_bytes

# A store names its roots, so they must say nothing of the machine that made it.
SCRATCH = Path("/tmp/clawgs-release")
HOME, DB = SCRATCH / "home", SCRATCH / "clawgs.db"


def clawgs(*args):
    subprocess.run([CLAWGS, *args], env={"HOME": str(HOME), "CLAWGS_DB": str(DB)}, check=True)


def files_of(*transcripts):
    return {one.path: as_bytes(one.records) for one in transcripts}


def unfinished():
    """Each agent's transcript in the middle of a call, and the bytes that answer it."""
    calls = {
        Claude(41): ("Bash", {"command": "make"}),
        Codex(42): ("exec_command", {"cmd": "make"}),
        Pi(43): ("bash", {"command": "make"}),
        Gemini(44): ("run_shell_command", {"command": "make"}),
    }
    begun = files_of(*(one.user("Build it").call(*call) for one, call in calls.items()))
    ended = files_of(*(one.result("built").say("It builds") for one in calls))
    return begun, {path: data[len(begun[path]) :].decode() for path, data in ended.items()}


def main():
    forgotten, rewritten, packed = Claude(51).user("Forget me"), Claude(52).user("First draft"), Codex(53).user("Pack")
    begun, endings = unfinished()
    files = tangled() | begun | {f"{packed.path}.zst": zstandard.compress(as_bytes(packed.records))}
    lay(HOME, files | files_of(forgotten, rewritten))
    clawgs("import")
    lay(HOME, rewrite := files_of(Claude(52).user("Second draft")))
    clawgs("import")
    clawgs("forget", forgotten.id, "--yes")
    with closing(sqlite3.connect(DB, isolation_level=None)) as db:
        for table, column in (("roots", "host"), ("files", "first_host"), ("sessions", "host")):
            db.execute(f"UPDATE {table} SET {column} = 'example'")
        db.execute("VACUUM")
        rows = {name: db.execute(query).fetchall() for name, query in PUBLIC.items()}
    facts = {
        "home": str(HOME),
        "files": {path: data.hex() for path, data in (files | rewrite).items()},
        "endings": endings,
        "forgotten": {path: data.hex() for path, data in files_of(forgotten).items()},
        "rewritten": {"id": rewritten.id, "path": rewritten.path, "data": as_bytes(rewritten.records).hex()},
        "queries": {name: {"sql": query, "rows": rows[name]} for name, query in PUBLIC.items() if name != "searchable"},
    }
    for suffix, data in (("db", DB.read_bytes()), ("json", json.dumps(facts).encode())):
        Path(__file__).with_name(f"{__version__}.{suffix}.zst").write_bytes(zstandard.compress(data, 19))


if __name__ == "__main__":
    os.mkdir(SCRATCH)
    try:
        main()
    finally:
        shutil.rmtree(SCRATCH)
