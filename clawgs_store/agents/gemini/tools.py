"""What Gemini CLI's tool calls and results mean."""

import re
from itertools import takewhile

from clawgs_store.agents.gemini.records import ToolCall, parts_of, texts_of
from clawgs_store.agents.tools import Tools, input_text
from clawgs_store.facts import Outcome

TOOLS = Tools(
    kinds={
        "run_shell_command": "shell",
        "replace": "edit",
        "write_file": "edit",
        "read_file": "read",
        "ask_user": "question",
        "exit_plan_mode": "question",
        "invoke_agent": "subagent",
        "delegate_to_agent": "subagent",
    },
    answered=("ask_user",),
    main=("file_path", "absolute_path", "command", "pattern", "query", "dir_path", "prompt"),
    path=("file_path", "absolute_path"),
    old_text=("old_string",),
    new_text=("new_string", "content"),
)
ENDINGS = ("success", "error", "cancelled")
# The CLI later cuts old output down to one of these, to save the model's context.
SHORTENED = re.compile(r"<tool_output_masked>|For full output see: ")
SAVED_OUTPUT = re.compile(r"\AOutput too large\..* For full output see: .*[/\\](session-[\w-]+)[/\\]([\w.-]+)")

_WRAPPER = re.compile(r"^</?untrusted_context>\n?", re.MULTILINE)
_SHELL_TRAILERS = ("Exit Code: ", "Signal: ", "Background PIDs: ", "Process Group PGID: ")
_NOT_ENDED = ("Command moved to background", "Command is running in background")


def output_of(call: ToolCall) -> tuple[str, bool]:
    """Return a call's output, and whether it is an error. A patch gives each call all its message's results."""
    responses = [part.function_response for part in parts_of(call.result) if part.function_response]
    own = max(responses, key=lambda response: response.id == call.id, default=None)
    match own.response if own else None:
        case {"output": str(text)}:
            return "\n".join([_WRAPPER.sub("", text).removesuffix("\n"), *texts_of(call.result)]), False
        case {"error": error}:
            return input_text(error), True
        case other:
            return input_text(other) or "\n".join(texts_of(call.result)), False


def outcome_of(call: ToolCall, output: str, is_error: bool) -> Outcome:
    if call.status == "cancelled":
        return "rejected" if "User denied" in output or "did not allow" in output else "interrupted"
    if call.status == "error" or is_error:
        return "failed"
    return _shell_outcome(output) if TOOLS.kinds.get(call.name or "") == "shell" else "ok"


def _shell_outcome(output: str) -> Outcome:
    """Read how a command ended from the lines after its output. One that fails still has the status `success`."""
    if output.startswith(_NOT_ENDED):
        return "unknown"
    if output.startswith(("Command was cancelled", "Command was automatically cancelled")):
        return "failed" if output.startswith("Command was automatically") else "interrupted"
    lines = output.partition("\n<hook_context>")[0].rstrip().rsplit("\n", len(_SHELL_TRAILERS))
    trailers = takewhile(lambda line: line.startswith(_SHELL_TRAILERS), reversed(lines))
    endings = (line.partition(": ")[2] for line in trailers if line.startswith(_SHELL_TRAILERS[:2]))
    return "ok" if all(ending in ("0", "(none)") for ending in endings) else "failed"
