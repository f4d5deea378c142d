"""What Claude Code's tool calls and results mean."""

import re

from clawgs_store.agents.claude.records import Record, ResultDetails
from clawgs_store.agents.tools import Tools
from clawgs_store.facts import Outcome

TOOLS = Tools(
    kinds={
        "Bash": "shell",
        "PowerShell": "shell",
        "Edit": "edit",
        "MultiEdit": "edit",
        "Write": "edit",
        "NotebookEdit": "edit",
        "Read": "read",
        "AskUserQuestion": "question",
        "ExitPlanMode": "question",
        "Agent": "subagent",
        "Task": "subagent",
    },
    # In the order that `clawgs.v2` tries them.
    main=("file_path", "command", "pattern", "notebook_path", "url", "query", "description", "skill"),
    path=("file_path", "notebook_path"),
    old_text=("old_string",),
    new_text=("new_string", "content", "new_source"),
)
REJECTIONS = ("The user doesn't want to ", "Permission to use ", "Permission for this ", "User rejected ")
INTERRUPTIONS = ("[Request interrupted", "[Tool call interrupted", "Interrupted by user", "<tool_use_error>Sibling ")
BEFORE_PERSONS_WORDS = ("the user said:\n", "reason for the rejection: ")

_SPACE_INDENTED = re.compile(r"\n[-+](\t*  .*)")


def failure_outcome(record: Record, text: str) -> Outcome:
    """Tell a failure from a denial or an interruption, all of which have `is_error`."""
    if record.tool_denial_kind == "interrupted" or text.startswith(INTERRUPTIONS):
        return "interrupted"
    return "rejected" if record.tool_denial_kind or text.startswith(REJECTIONS) else "failed"


def persons_words(record: Record, text: str) -> str | None:
    """Return what the person typed while rejecting a call."""
    for marker in BEFORE_PERSONS_WORDS:
        if marker in text:
            return text.partition(marker)[2]
    return text if record.holds_persons_words else None


def recorded_diff(details: ResultDetails, quoted: str) -> str:
    """Return Claude Code's own patch of an edit, given the text of the call.

    The patch has two spaces for each tab that indents a line, so the tabs are put back.
    """
    hunks = details.structured_patch or ()
    diff = "\n".join(
        f"@@ -{hunk.old_start},{hunk.old_lines} +{hunk.new_start},{hunk.new_lines} @@\n" + "\n".join(hunk.lines)
        for hunk in hunks
    )
    spaced = _SPACE_INDENTED.findall(quoted)
    if "\n+\t" not in quoted and "\n-\t" not in quoted and (spaced or b"\\n\\t" not in bytes(details.original_file)):
        return diff
    exact = {line.replace("\t", "  "): line for line in spaced}
    return "\n".join([_with_tabs(line, exact) if line[1:3] == "  " else line for line in diff.split("\n")])


def _with_tabs(line: str, exact: dict[str, str]) -> str:
    """Indent a line of a patch with tabs, unless the call quoted it with spaces."""
    if exact and (known := exact.get(line[1:].replace("\t", "  "))):
        return line[0] + known
    return line[0] + line[1:].replace("  ", "\t", (len(line) - 1 - len(line[1:].lstrip(" "))) // 2)
