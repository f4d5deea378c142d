"""Finding the Codex rollouts of a working directory."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from glob import iglob
from stat import S_ISREG

from clawgs_store.agents.base import Candidate
from clawgs_store.agents.peek import first_records

ROLLOUTS = "sessions/[0-9][0-9][0-9][0-9]/[0-9][0-9]/[0-9][0-9]/rollout-*.jsonl*"


def candidates(root: str, cwds: list[str]) -> Iterator[Candidate]:
    paths = {os.path.join(root, path) for path in iglob(ROLLOUTS, root_dir=root)}
    for path in paths:
        if path.endswith(".jsonl") or (path.endswith(".jsonl.zst") and path.removesuffix(".zst") not in paths):
            with suppress(OSError):
                stat = os.stat(path)
                cwd, is_main = _header(path, stat.st_mtime_ns, stat.st_size) if S_ISREG(stat.st_mode) else (None, False)
                if cwd in cwds:
                    yield Candidate(path, stat.st_mtime_ns, is_main)


@lru_cache(maxsize=50_000)
def _header(path: str, mtime_ns: int, size: int) -> tuple[str | None, bool]:
    """Return a rollout's cwd, and whether it is a main session. A daemon asks often, so the answer is kept."""
    match next(first_records(path, 1), None):
        case {"type": "session_meta", "payload": {"cwd": str(cwd)} as meta}:
            return cwd, not (isinstance(meta.get("source"), dict) and "subagent" in meta["source"])
    return None, False
