"""Codex's prompts, replies and thoughts. Each can be written as model history, as display data, or both."""

import re
import zlib

from clawgs_store.agents.codex.calls import CallReader
from clawgs_store.agents.codex.records import Payload, texts_of
from clawgs_store.agents.reader import remember
from clawgs_store.agents.wording import WRAPPERS, joined, trim

INJECTED = (
    *WRAPPERS,
    "Warning: apply_patch was requested via exec_command. Use the apply_patch tool instead of exec_command.",
    "# AGENTS.md instructions",
    "<environment_context",
    "<user_instructions",
    "<turn_aborted",
    "<user_shell_command",
    "<user_action",
    "<skill>",
    "<subagent_notification",
    "<recommended_plugins",
    "<hook_prompt",
    "<image",
    "</image>",
)
REMEMBERED_MESSAGES = 32
REMEMBERED_PROMPTS = 200

_EARLY_CWD = re.compile(r"<cwd>([^<]*)</cwd>")
# Codex keeps adding kinds of injected text, and wraps each in a snake_case tag.
_ENCLOSED = re.compile(r"<([a-z]+_[a-z_]+)\b.*</\1>", re.DOTALL)


class MessageReader(CallReader):
    def _is_first_form(self, seen: dict[int, list[str]], text: str, form: str) -> bool:
        """Say whether a text is new, and did not just come in another form. The same form again is a true resend."""
        key = zlib.crc32(trim(text).encode())
        if (forms := seen.get(key)) and form not in forms:
            forms.append(form)
            return False
        remember(seen, key, [form], REMEMBERED_MESSAGES)
        return True

    def message(self, item: Payload) -> None:
        if item.role == "assistant":
            self._reply(item, "item")
        elif item.role == "user":
            self._user_item(item)
        elif text := "\n".join(texts_of(item.content)):
            self.event("system", text)

    def _user_item(self, item: Payload) -> None:
        passthrough = item.internal_chat_message_metadata_passthrough
        kinds = passthrough.content_item_kinds if passthrough else None
        may_be_typed = not kinds or "user.text" in kinds or "unknown" in kinds
        typed = []
        for text in texts_of(item.content, "input_text"):
            if not (trimmed := trim(text)):
                continue
            if may_be_typed and not trimmed.startswith(INJECTED) and not _ENCLOSED.fullmatch(trimmed):
                typed.append(text)
            elif not trimmed.startswith(("<image", "</image>", "<turn_aborted")):
                self.event("system", text)
                if (
                    not self.about.cwd
                    and trimmed.startswith("<environment_context")
                    and (cwd := _EARLY_CWD.search(text))
                ):
                    self.about.cwd = self.state.cwd = cwd[1]
        self._user_text(typed, "item")

    def user_event(self, event: Payload) -> None:
        texts = [event.message] if event.message else texts_of(event.content)
        self._user_text([text for text in texts if trim(text) and not trim(text).startswith(INJECTED)], "event")

    def _user_text(self, typed: list[str], form: str) -> None:
        self.clear_waiting("working" if typed else None)
        if not typed:
            return
        self.set_task(trim(typed[0]))
        state, text = self.state, "\n".join(typed)
        if not self._is_first_form(state.messages, "person:" + _gist(text), form):
            return
        if self.about.kind in ("main", None):
            self.prompt_event(text)
        elif state.is_copying:
            self.event("user_message", text)
        else:
            self.brief_event(text)
        start, state.turn_start = state.turn_start, None
        state.prompt_positions = [*state.prompt_positions[-REMEMBERED_PROMPTS:], start or self.position]

    def agent_mail(self, item: Payload) -> None:
        text = "\n".join(texts_of(item.content))
        if text.startswith("Message Type: NEW_TASK") and not self.state.is_copying:
            # The task itself is often encrypted, which leaves only its name.
            name = text.partition("Task name: ")[2].partition("\n")[0]
            self.brief_event(text.partition("Payload:")[2].strip() or name)
        elif text:
            self.event("system", text)

    def reply_event(self, event: Payload) -> None:
        self._reply(event, "event")

    def _reply(self, message: Payload, form: str) -> None:
        texts = texts_of(message.content, "output_text", "text") or [message.message or ""]
        self._say("\n".join(texts), form)
        if message.phase == "final_answer":
            self.set_waiting(joined(texts))
        else:
            # With no turn events, a reply that no call follows is the only sign that the turn is over.
            self.clear_waiting("working" if message.phase else "done")

    def _say(self, text: str, form: str) -> None:
        if trim(text) and self._is_first_form(self.state.messages, _gist(text) or text, form):
            self.state.unbilled_event = self.event("assistant_message", text)

    def reasoning(self, item: Payload) -> None:
        self._think(texts_of(item.summary, "summary_text"), "item")
        if text := "\n".join(texts_of(item.content)):
            self.event("thinking", text)

    def reasoning_event(self, event: Payload) -> None:
        self._think([] if event.text is None else [event.text], "event")

    def _think(self, texts: list[str], form: str) -> None:
        self.clear_waiting()
        for text in texts:
            if self._is_first_form(self.state.thoughts, text, form):
                self.action("thinking", "thinking", text)
                if trim(text):
                    self.state.unbilled_event = self.event("thinking", text)

    def item_completed(self, event: Payload) -> None:
        item = event.item or Payload()
        if item.type == "UserMessage":
            self.state.records_inner_commands = True  # Both came with the same format.
            self.user_event(item)
        elif item.type == "AgentMessage":
            self._say("\n".join(texts_of(item.content)), "completed")
        elif item.type == "Reasoning":
            self._think(item.summary_text or [], "completed")
        elif item.type == "CommandExecution":
            self.command_ended(item)
        elif item.type == "FileChange":
            self.patch_ended(item)


def _gist(text: str) -> str:
    """Return what the forms of a message share. Display data has its own spacing, and drops plans and citations."""
    return "".join(text.partition("<oai-mem-citation>")[0].partition("<proposed_plan>")[0][:4000].split())[:1000]
