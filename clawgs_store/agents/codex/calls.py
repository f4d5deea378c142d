"""Codex's tool calls as facts: direct ones, commands that outlive their call, and tools run from inside `exec`."""

import re

from msgspec import Struct

from clawgs_store.agents.codex import scripts, tools
from clawgs_store.agents.codex.records import Payload, Record, texts_of
from clawgs_store.agents.edits import patch_text, patched_paths
from clawgs_store.agents.reader import Reader, State, remember
from clawgs_store.agents.tools import first_question, input_text
from clawgs_store.facts import Call, Outcome

# A call's closing event comes within a few calls of its output, unless it is still running.
REMEMBERED_CALLS = 64

_CELL = re.compile(r"Script running with cell ID (\S+)")


class Script(Struct):
    """The commands of an `exec` call that have not been seen to end."""

    steps: list[scripts.ScriptCall]
    calls: list[Call | None] | None = None  # One for each step, once they are stated. None for a step that polls.


class CodexState(State, omit_defaults=True):
    has_meta: bool = False
    is_bare: bool = False
    is_copying: bool = False
    is_importing: bool = False
    is_delegated: bool = False  # Another thread started this one, and the person can go on in it.
    own_ordinal: int | None = None
    model: str | None = None
    service: str = ""
    searches: int = 0  # Of the response that is under way.
    limits: dict[str, tuple[float, str | None]] = {}  # Each window's latest use and reset.
    has_usage_records: bool = False
    total_usage: list[int | None] | None = None
    # The last thing that the model produced, until a response's tokens are put on it.
    unbilled_event: int | None = None
    # The forms that each recent message came in, by a hash of its text.
    messages: dict[int, list[str]] = {}
    thoughts: dict[int, list[str]] = {}
    prompt_positions: list[int] = []
    turn_start: int | None = None
    recent_calls: dict[str, None] = {}
    script: str | None = None
    records_inner_commands: bool = False
    # By the id of the call whose output will tell of them or, while no call waits for them, by their cell.
    scripts: dict[str, Script] = {}
    running: dict[str, Call] = {}
    polls: dict[str, str] = {}


class CallReader(Reader[Record, CodexState]):
    def function_call(self, item: Payload) -> None:
        name = "unknown" if item.name is None else item.name
        arguments = tools.arguments_of(item.arguments)
        if name == "apply_patch" and isinstance(arguments.get("input"), str):
            self._patch(item, name, arguments["input"])
            return
        key = "cmd" if "cmd" in arguments else "command"
        command = tools.command_of(arguments.get(key))
        if command and command.startswith("apply_patch") and patched_paths(command):
            self._patch(item, name, command)
            return
        path, pattern = _string(arguments.get("file_path")), _string(arguments.get("pattern"))
        detail = next((value for value in (command, path, pattern) if value is not None), None)
        self.action(name, "function_call", detail, is_file_name=command is None and path is not None)
        kind = tools.KINDS.get(name, "other")
        command = command if kind == "shell" else None
        text = input_text([command, arguments.get("justification")] if command else arguments or item.arguments)
        workdir = _string(arguments.get("workdir"))
        self._start(self.call_event(item.call_id, name, kind, text, command, [path] if path else [], None, workdir))
        if name == "wait" and (script := self.state.scripts.pop(str(arguments.get("cell_id")), None)):
            self.state.scripts[item.call_id or ""] = script
        if name == "write_stdin" and item.call_id:
            remember(self.state.polls, item.call_id, str(arguments.get("session_id")), REMEMBERED_CALLS)
        if kind == "question":
            self.set_waiting(first_question(arguments), "question")

    def custom_tool_call(self, item: Payload) -> None:
        name = "unknown" if item.name is None else item.name
        if name == "apply_patch":
            self._patch(item, name, item.input or "")
            return
        self.action(name, "function_call", item.input)
        self._start(self.call_event(item.call_id, name, "other", item.input or ""))
        if name == "exec":
            self.state.script = item.call_id
            if not self.state.records_inner_commands and (steps := scripts.calls_in(item.input or "")):
                remember(self.state.scripts, item.call_id or "", Script(steps), REMEMBERED_CALLS)

    def local_shell_call(self, item: Payload) -> None:
        command = tools.command_of(tools.arguments_of(item.action).get("command"))
        self.action("local_shell", "function_call", command)
        self._start(self.call_event(item.call_id or item.id, "local_shell", "shell", command or "", command))

    def hosted_call(self, item: Payload) -> None:
        """State a web search or the like, which the API runs by itself."""
        name, given = (item.type or "").removesuffix("_call"), tools.arguments_of(item.action or item.arguments)
        self.action(name, "function_call", _string(given.get("query")))
        call = self.call_event(item.call_id, name, "other", input_text(given, "query"))
        self._start(call)
        if not item.call_id:
            self.end_call(call, "failed" if item.status == "failed" else "ok", "")
            self.set_phase("working")

    def _patch(self, item: Payload, name: str, patch: str) -> None:
        paths = patched_paths(patch)
        self.action(name, "function_call", paths[0] if paths else None, is_file_name=True)
        call = self.call_event(item.call_id, name, "edit", patch_text(patch) if paths else patch, paths=paths)
        self._start(call)
        # The edit counts from now, and is undone if its output reports a failure.
        if item.status == "completed" or item.type == "function_call":
            self.edit_check(call, True)

    def _start(self, call: Call) -> None:
        state = self.state
        state.unbilled_event = call.number
        state.thoughts.clear()
        if call.call_id:
            remember(state.recent_calls, call.call_id, None, REMEMBERED_CALLS)
        self.clear_waiting("tool")

    def call_output(self, item: Payload) -> None:
        state = self.state
        output = tools.output_of(item.output)
        pending = state.open_calls.get(item.call_id or "")
        is_answer = pending is not None and pending.kind == "question" and output.outcome is None
        script = state.scripts.pop(item.call_id or "", None)
        if script and script.calls is None:
            script.calls = [self._inner_command(step, item.call_id) for step in script.steps]
        call = self.result_event(item.call_id, output.text, "answer" if is_answer else None)
        if item.type == "function_call_output":
            self.clear_waiting(None)
        if state.phase in ("tool", "question"):
            self.set_phase("working")
        if not call:
            return
        polled = state.polls.pop(item.call_id or "", None)
        if polled is not None and output.has_status:
            # The exit status belongs to the command, not to the call that asked after it.
            self.end_call(call, "ok", "")
            if running := state.running.pop(polled, None):
                self._go_on(running, output)
        elif call.kind == "shell":
            self._go_on(call, output)
        else:
            outcome = output.outcome or ("failed" if tools.is_refusal(call.tool_name, item.output) else "ok")
            self.end_call(call, outcome, output.text)
        if script:
            self._script_output(script, call, item, output.text)

    def _go_on(self, command: Call, output: tools.Output) -> None:
        """Take a command's output, which is its last unless it is still running."""
        if output.running_session:
            remember(self.state.running, output.running_session, command, REMEMBERED_CALLS)
            self.read_output(command, output.text)
        else:
            self.end_call(command, output.outcome or "unknown", output.text)

    def _inner_command(self, step: scripts.ScriptCall, script_id: str | None) -> Call | None:
        if step.command is None:
            return None
        self.action("exec_command", "function_call", step.command)
        return self.call_event(None, "exec_command", "shell", step.command, step.command, (), script_id, step.workdir)

    def _script_output(self, script: Script, answered: Call, item: Payload, text: str) -> None:
        """Share what a script printed among its commands. How they ended is known only if it printed each result."""
        header = item.output if isinstance(item.output, str) else "".join(texts_of(item.output)[:1])
        if cell := _CELL.match(header):
            remember(self.state.scripts, cell[1], script, REMEMBERED_CALLS)
            return
        results = tools.printed_results(item.output)
        if len(results) != len(script.steps):
            # The output goes to the command that is likeliest to have printed a commit or a pull request.
            chosen = max(script.steps, key=lambda step: bool(re.search(r"\b(?:commit|create)\b", step.command or "")))
            results = [tools.Output(text if step is chosen else "", None) for step in script.steps]
        for step, call, result in zip(script.steps, script.calls or (), results, strict=False):
            if call:
                call.result = answered.result
                self._go_on(call, result)
                call.duration_ms = None  # Only the script's is recorded.
            elif running := self.state.running.pop(step.polled_session or "", None):
                self._go_on(
                    running, result if result.has_status else result._replace(running_session=step.polled_session)
                )
            else:
                self.read_output(answered, result.text)

    def command_ended(self, item: Payload) -> None:
        call_id = item.call_id or item.id
        command = tools.command_of(item.command) or ""
        output = tools.exited(item.aggregated_output or "", item.exit_code)
        outcome = "rejected" if item.status == "declined" else output.outcome or "unknown"
        running = self.state.running
        if item.source == "user_shell":
            self.command("!" + command)
        elif session := next((session for session, call in running.items() if call.call_id == call_id), None):
            self.end_call(running.pop(session), outcome, output.text)
        elif (direct := self.state.open_calls.get(call_id or "")) and outcome == "ok":
            # The output that follows may have been taken before the command ended.
            self.read_output(direct, output.text)
        elif not self._is_direct(call_id):
            self.state.records_inner_commands = True
            self.state.scripts.clear()
            self.action("exec_command", "function_call", command)
            workdir = item.cwd and item.cwd.removeprefix("file://")
            call = self.call_event(call_id, "exec_command", "shell", command, command, (), self.state.script, workdir)
            self._end_inner(call, outcome, output.text)

    def patch_ended(self, item: Payload) -> None:
        call_id, changes = item.call_id or item.id, item.changes or {}
        paths = tools.changed_paths(changes)
        outcome: Outcome = "rejected" if item.status == "declined" else "failed"
        if item.success or (item.success is None and item.status == "completed"):
            outcome = "ok"
        if direct := self.state.open_calls.get(call_id or ""):
            direct.kind, direct.paths = "edit", [self.absolute(path) for path in paths] or direct.paths
            self.end_call(direct, outcome, "")
        elif not self._is_direct(call_id):
            self.action("apply_patch", "function_call", paths[0] if paths else None, is_file_name=True)
            call = self.call_event(
                call_id, "apply_patch", "edit", tools.changes_text(changes), None, paths, self.state.script
            )
            self._end_inner(call, outcome, item.stdout or item.stderr or "")

    def mcp_call_ended(self, item: Payload) -> None:
        if not self._is_direct(item.call_id):
            given = tools.arguments_of(item.invocation)
            text = input_text(given.get("arguments"))
            call = self.call_event(item.call_id, str(given.get("tool")), "other", text, None, (), self.state.script)
            self._end_inner(
                call, "failed" if "Err" in tools.arguments_of(item.result) else "ok", input_text(item.result)
            )

    def _is_direct(self, call_id: str | None) -> bool:
        """Say whether the model made this call itself. Its closing event must then not count as a second call."""
        return call_id in self.state.recent_calls or call_id in self.state.open_calls

    def _end_inner(self, call: Call, outcome: Outcome, output: str) -> None:
        self.state.open_calls.pop(call.call_id or "", None)
        call.result = self.event("tool_result", output, call=call.number)
        self.end_call(call, outcome, output)
        call.duration_ms = None  # Only its end is recorded.


def _string(value: object) -> str | None:
    return value if isinstance(value, str) else None
