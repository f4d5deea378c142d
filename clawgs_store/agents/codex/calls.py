"""Codex's tool calls as facts: direct ones, commands that outlive their call, and tools run from inside `exec`."""

from clawgs_store.agents.codex import tools
from clawgs_store.agents.codex.records import Payload, Record
from clawgs_store.agents.reader import Reader, State, remember
from clawgs_store.agents.tools import first_question, input_text, patch_text, patched_paths
from clawgs_store.facts import Call, Outcome

# A call's closing event comes within a few calls of its output, unless it is still running.
REMEMBERED_CALLS = 64


class CodexState(State, omit_defaults=True):
    has_meta: bool = False
    is_bare: bool = False
    is_copying: bool = False
    own_ordinal: int | None = None
    model: str | None = None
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
        text = command or input_text(arguments or item.arguments)
        self._start(self.call_event(item.call_id, name, kind, text, command, [path] if path else []))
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
            if not output.running_session and polled in state.running:
                self.end_call(state.running.pop(polled), output.outcome or "unknown", output.text)
        elif output.running_session:
            remember(state.running, output.running_session, call, REMEMBERED_CALLS)
        else:
            self.end_call(call, output.outcome or ("unknown" if call.kind == "shell" else "ok"), output.text)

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
        elif not self._is_direct(call_id):
            self.action("exec_command", "function_call", command)
            call = self.call_event(call_id, "exec_command", "shell", command, command, (), self.state.script)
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
