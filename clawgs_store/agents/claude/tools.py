"""What Claude Code's tool calls and results mean."""

from clawgs_store.agents.claude.records import Record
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
