"""Finding the Pi sessions of a working directory."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from glob import iglob

from clawgs_store.agents.base import Candidate
from clawgs_store.agents.peek import first_records
from clawgs_store.agents.pi import OWN_SESSIONS


def candidates(root: str, cwds: list[str]) -> Iterator[Candidate]:
    """Find the sessions whose header names the directory, since folder names collide."""
    folders = {os.path.join(root, f"--{re.sub(r'[/:]', '-', cwd.removeprefix('/'))}--") for cwd in cwds}
    own = {os.path.realpath(os.path.join(cwd, OWN_SESSIONS)) for cwd in cwds}
    for folder in sorted({root, *folders, *own}):
        for path in (os.path.join(folder, name) for name in iglob("*.jsonl", root_dir=folder)):
            with suppress(OSError):
                if os.path.isfile(path) and next(first_records(path, 1), {}).get("cwd") in cwds:
                    yield Candidate(path, os.stat(path).st_mtime_ns, is_main=True)
