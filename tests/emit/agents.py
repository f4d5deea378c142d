"""Stand-ins for running agents."""

import json
import time

from clawgs_store.system.processes import start_tick


def register(box, pid, transcript):
    """Write the entry that Claude Code keeps for each of its processes."""
    entry = {"pid": pid, "sessionId": transcript.id, "cwd": transcript.cwd, "status": "busy"}
    entry |= {"startedAt": time.time() * 1000, "procStart": start_tick(pid)}
    registry = box.home / ".claude/sessions"
    registry.mkdir(parents=True, exist_ok=True)
    (registry / f"{pid}.json").write_text(json.dumps(entry))
