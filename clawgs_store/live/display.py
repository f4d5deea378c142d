"""Wording the rows of `live_sessions` for a terminal and for tmux's status bar."""

from collections import Counter
from typing import Any

from clawgs_store.utils import times
from clawgs_store.utils.text import one_line, printable, project_name

Row = dict[str, Any]

HEADERS = ("ID", "STATE", "FOR", "AGENT", "PANE", "PROJECT", "TITLE", "ACTION", "CONTEXT", "CUES")
# The state already says that a session awaits its user.
CUE_WORDS = {
    "commit_ready": "commit ready",
    "dirty_check_missing": "tree unchecked",
    "validation_missing_after_edit": "untested",
}
INFERRED = "session inferred"
LONGEST_CELL = 80
NAMES_IN_LINE, LONGEST_NAME = 2, 16


def cells(row: Row, short_id: str) -> tuple[str | None, ...]:
    tokens = row["token_count"]
    doing = action(row["waiting_for"], row["current_tool"], row["current_tool_detail"], row["awaiting_user_text"])
    return (
        short_id,
        row["state"],
        duration(row["since"]),
        row["agent"],
        row["pane"],
        project_name(row["project"]),
        one_line(row["title"] or "", LONGEST_CELL),
        one_line(doing, LONGEST_CELL),
        f"{tokens / 1000:.0f}k" if tokens and tokens >= 1000 else str(tokens or ""),
        ", ".join([*(CUE_WORDS[cue] for cue in row["cues"] if cue in CUE_WORDS), *[INFERRED] * row["is_inferred"]]),
    )


def line(rows: list[Row]) -> str:
    """Return a line such as `! shop 4m | 2 idle | 3 busy`, which is empty when nothing runs."""
    waiting = [row for row in rows if row["state"] == "needs_input"]
    projects = [(printable(project_name(row["project"])), duration(row["since"])) for row in waiting]
    names = [f"{one_line(name, LONGEST_NAME)} {waited}".strip() for name, waited in projects]
    more = f" +{len(names) - NAMES_IN_LINE}" if len(names) > NAMES_IN_LINE else ""
    parts = [f"! {', '.join(names[:NAMES_IN_LINE])}{more}"] if names else []
    counts = Counter(row["state"] for row in rows if row["state"] != "needs_input")
    parts += [f"{count} {state}" for state, count in counts.items()]
    # In a status bar, tmux would take a `#` in a folder's name as the start of a format.
    return " | ".join(parts).replace("#", "_")


def duration(since: str | None) -> str:
    milliseconds = times.milliseconds_between(since, times.now())
    if milliseconds is None:
        return ""
    seconds = milliseconds // 1000
    unit, size = next((pair for pair in (("d", 86400), ("h", 3600), ("m", 60)) if seconds >= pair[1]), ("s", 1))
    return f"{seconds // size}{unit}"


def action(waiting_for: str | None, tool: str | None, detail: str | None, last_words: str | None) -> str:
    """Return what an agent is asking, has said or is doing, such as `allow? Bash: make`."""
    call = ": ".join(filter(None, (tool, detail)))
    if waiting_for == "permission":
        return f"allow? {call}".strip()
    return last_words or (f"answer? {call}".strip() if waiting_for else call)
