"""At each start, Gemini CLI deletes the sessions whose `lastUpdated` is older than its limit."""

import json
import os
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from clawgs_store.system.files import replace_file
from clawgs_store.utils import jsonc, times

LAST_UPDATED = re.compile(rb'"lastUpdated"\s*:\s*"([^"]*)"')
UNIT_HOURS = {"h": 1, "d": 24, "w": 24 * 7, "m": 24 * 30}
USUAL_LIMIT, CENTURY = timedelta(days=30), timedelta(days=36_500)


def renew(root: str, path: str) -> bool:
    """Date a session from now, as Gemini does when it is used, if Gemini would soon delete it. Say whether it was."""
    if not (limit := _age_limit(root)) or not os.path.basename(path).startswith("session-"):
        return False
    data, is_log = Path(path).read_bytes(), path.endswith(".jsonl")
    marks = list(LAST_UPDATED.finditer(data))
    mark = marks[-1 if is_log else 0] if marks else None
    if not mark or mark[1] > times.stamp(datetime.now(UTC) - min(limit / 2, CENTURY)).encode():
        return False
    if is_log:
        line = json.dumps({"$set": {"lastUpdated": times.now()}}, separators=(",", ":"))
        data = data.removesuffix(b"\n") + f"\n{line}\n".encode()
    else:
        data = data[: mark.start(1)] + times.now().encode() + data[mark.end(1) :]
    replace_file(Path(path), data)
    return True


def _age_limit(root: str) -> timedelta | None:
    """Return how long sessions are kept, or None if for good, as where Gemini has never run."""
    if not any(Path(root, name).exists() for name in ("settings.json", "installation_id")):
        return None
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, OverflowError):
        retention = jsonc.loads(Path(root, "settings.json").read_text("utf-8"))["general"]["sessionRetention"]
        if retention.get("enabled") is False:
            return None
        return timedelta(hours=int(retention["maxAge"][:-1]) * UNIT_HOURS[retention["maxAge"][-1]])
    return USUAL_LIMIT
