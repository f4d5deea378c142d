"""Finding the Claude Code transcripts of a working directory."""

import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from clawgs_store.agents.base import Candidate
from clawgs_store.agents.peek import first_values

LONGEST_FOLDER_NAME = 200
MAX_RECORDS, MAX_LINES = 64, 4096


def folder_name(cwd: str) -> str:
    """Name a directory's folder. Each UTF-16 unit that is not an ASCII letter or digit becomes a dash."""
    normal = unicodedata.normalize("NFC", cwd)
    return re.sub("[^A-Za-z0-9]", lambda match: "--" if ord(match[0]) > 0xFFFF else "-", normal)


def candidates(root: str, cwds: list[str]) -> Iterator[Candidate]:
    for folder in _folders(os.path.join(root, "projects"), cwds):
        with suppress(OSError):
            for entry in list(os.scandir(folder)):
                with suppress(OSError):
                    if entry.name.endswith(".jsonl") and entry.is_file() and (found := _candidate(entry, cwds)):
                        yield found


def _folders(projects: str, cwds: list[str]) -> set[str]:
    names = {name for cwd in cwds for name in (folder_name(cwd), cwd.replace("/", "-"))}
    if prefixes := tuple(name[:LONGEST_FOLDER_NAME] + "-" for name in names if len(name) > LONGEST_FOLDER_NAME):
        with suppress(OSError):
            names.update(name for name in os.listdir(projects) if name.startswith(prefixes))
    return {os.path.join(projects, name) for name in names}


def _candidate(entry: os.DirEntry[str], cwds: list[str]) -> Candidate | None:
    """Check a file by its records, since folder names collide. One that names no directory is accepted."""
    parsed = has_other_cwd = has_turn = False
    for record in islice(first_values(entry.path, MAX_LINES), MAX_RECORDS):
        parsed = True
        if isinstance(record, dict):
            has_turn |= record.get("type") in ("user", "assistant")
            if isinstance(cwd := record.get("cwd"), str):
                if cwd in cwds or unicodedata.normalize("NFC", cwd) in cwds:
                    is_main = not entry.name.startswith("agent-") and record.get("isSidechain") is not True
                    return Candidate(entry.path, entry.stat().st_mtime_ns, is_main)
                has_other_cwd = True
    if not parsed or has_other_cwd:
        return None
    return Candidate(entry.path, entry.stat().st_mtime_ns, has_turn and not entry.name.startswith("agent-"))
