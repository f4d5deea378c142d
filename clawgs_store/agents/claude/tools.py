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
DEEPEST_INDENT = 64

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
    lines = []
    for hunk in details.structured_patch or ():
        lines += [f"@@ -{hunk.old_start},{hunk.old_lines} +{hunk.new_start},{hunk.new_lines} @@", *hunk.lines]
    diff, spaced = "\n".join(lines), _SPACE_INDENTED.findall(quoted)
    if "\n+\t" not in quoted and "\n-\t" not in quoted and (spaced or b"\\n\\t" not in bytes(details.original_file)):
        return diff
    return _with_tabs(diff, {line.replace("\t", "  "): line for line in spaced})


def _with_tabs(diff: str, exact: dict[str, str]) -> str:
    """Indent a patch with tabs, except for the lines that the call quoted with spaces."""
    tabbed = diff.replace("\n+  ", "\n+\t").replace("\n-  ", "\n-\t").replace("\n   ", "\n \t")
    for _ in range(DEEPEST_INDENT):
        if "\t  " not in tabbed:
            break
        tabbed = tabbed.replace("\t  ", "\t\t")
    if not exact:
        return tabbed
    lines = zip(diff.split("\n"), tabbed.split("\n"), strict=True)
    return "\n".join([line[:1] + exact.get(given[1:].replace("\t", "  "), line[1:]) for given, line in lines])
