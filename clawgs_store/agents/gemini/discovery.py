"""Finding the Gemini CLI transcripts of a working directory."""

import os
from collections.abc import Iterator
from contextlib import suppress
from glob import iglob

from clawgs_store.agents.base import Candidate
from clawgs_store.agents.gemini import PROJECT_ROOT, PROJECTS, hashed_folder
from clawgs_store.utils import jsonl


def candidates(root: str, cwds: list[str]) -> Iterator[Candidate]:
    # A folder that the CLI has migrated stays behind, and a resumed `.json` does too. The later one of a name wins.
    paths: dict[str, str] = {}
    for folder in [*map(hashed_folder, cwds), *(name for name, cwd in _named_folders(root).items() if cwd in cwds)]:
        chats = os.path.join(root, folder, "chats")
        for pattern in ("session-*.json", "session-*.jsonl", "*/*.jsonl"):
            paths |= {name.removesuffix("l"): os.path.join(chats, name) for name in iglob(pattern, root_dir=chats)}
    for name, path in paths.items():
        with suppress(OSError):
            if os.path.isfile(path):
                yield Candidate(path, os.stat(path).st_mtime_ns, "/" not in name)


def _named_folders(root: str) -> dict[str, str]:
    folders = {}
    with suppress(OSError, jsonl.Malformed), open(os.path.join(root, PROJECTS), "rb") as file:
        match jsonl.load(file.read()):
            case {"projects": dict(projects)}:
                folders = {f"tmp/{name}": cwd for cwd, name in projects.items()}
    for marker in iglob(f"tmp/*/{PROJECT_ROOT}", root_dir=root):
        with suppress(OSError), open(os.path.join(root, marker), encoding="utf-8-sig", errors="replace") as mark:
            if cwd := mark.read().strip():
                folders[os.path.dirname(marker)] = cwd
    return folders
