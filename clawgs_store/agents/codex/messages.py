"""Codex's prompts, replies and thoughts. Each can be written as model history, as display data, or both."""

import re
import zlib
from collections.abc import Iterator

from clawgs_store import facts
from clawgs_store.agents.codex.calls import CallReader
from clawgs_store.agents.codex.records import Payload, texts_of
from clawgs_store.agents.reader import LONGEST_REWIND, remember
from clawgs_store.agents.wording import PICTURE, WRAPPERS, is_context, joined, split_context, trim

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
    "<heartbeat>",
    "<task-notification",
    "[Request interrupted by user",
    "<image",
    "</image>",
)
# How an import writes what the other agent's tools did, and its own end.
IMPORT_NOTES = ("[external_agent_tool_", "[external unsupported block", "<EXTERNAL SESSION IMPORTED>")
REMEMBERED_MESSAGES = 32

_EARLY_CWD = re.compile(r"<cwd>([^<]*)</cwd>")
# Codex keeps adding kinds of injected text, and wraps each in a snake_case tag.
_ENCLOSED = re.compile(r"<([a-z]+_[a-z_]+)\b.*</\1>", re.DOTALL)
# The IDE extension and the desktop app put open files, a selection or a review's rules before this heading.
_REQUEST_HEADING = re.compile(r"^## My request(?: for Codex)?:[ \t]*\n?", re.MULTILINE)
_DELEGATION = re.compile(
    r"\s*<codex_delegation>\s*<source_thread_id>([^<]*)</source_thread_id>\s*<input>(.*)</input>", re.DOTALL
)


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
        for text, is_added in _pieces(texts_of(item.content, "input_text")):
            trimmed = trim(text)
            if _DELEGATION.match(text) or (may_be_typed and not is_added):
                typed.append(text)
            elif not trimmed.startswith(("<image", "</image>", "<turn_aborted")):
                self.event("system", text)
                if (
                    not self.about.cwd
                    and trimmed.startswith("<environment_context")
                    and (cwd := _EARLY_CWD.search(text))
                ):
                    self.about.cwd = self.state.cwd = cwd[1]
        self._user_text(typed, "item", _has_image(item))

    def user_event(self, event: Payload) -> None:
        texts = [event.message] if event.message else texts_of(event.content)
        typed = [text for text, is_added in _pieces(texts) if not is_added or _DELEGATION.match(text)]
        self._user_text(typed, "event", _has_image(event))

    def _user_text(self, typed: list[str], form: str, has_image: bool) -> None:
        self.clear_waiting("working" if typed or has_image else None)
        if not (typed or has_image):
            return
        if delegation := _DELEGATION.match(typed[0]) if typed else None:
            typed = [delegation[2].replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")]
        if typed:
            self.set_task(trim(typed[0]))
        state, about, text = self.state, self.about, "\n".join(typed) or PICTURE
        if not self._is_first_form(state.messages, "person:" + _gist(text), form):
            return
        if delegation:
            if about.kind == "main" and not state.prompt_positions and not state.is_copying:
                about.kind, about.parent_session_id = "subagent", trim(delegation[1])
            state.is_delegated |= about.parent_session_id == trim(delegation[1])
            self.brief_event(text)
        elif about.kind in ("main", None) or state.is_delegated:
            self.prompt_event(text)
        elif state.is_copying:
            self.event("user_message", text)
        else:
            self.brief_event(text)
        start, state.turn_start = state.turn_start, None
        state.prompt_positions = [*state.prompt_positions[-LONGEST_REWIND:], start or self.position]

    def agent_mail(self, item: Payload) -> None:
        text = "\n".join(texts_of(item.content))
        if text.startswith("Message Type: NEW_TASK") and not self.state.is_copying:
            # The task itself is often encrypted, which leaves only its name.
            name = text.partition("Task name: ")[2].partition("\n")[0]
            task = text.partition("Payload:")[2].strip()
            if not task:
                self.set_title(name.rpartition("/")[2].replace("_", " "), facts.PROMPT_TITLE)
            self.brief_event(task or name)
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
            is_note = self.state.is_importing and text.startswith(IMPORT_NOTES)
            self.state.unbilled_event = self.event("system" if is_note else "assistant_message", text)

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


def _pieces(texts: list[str]) -> Iterator[tuple[str, bool]]:
    """Give the pieces of a user message that are not blank, each with whether Codex added it."""
    for text in texts:
        trimmed = trim(text)
        if trimmed.startswith(INJECTED) and not is_context(trimmed):
            yield text, True
            continue
        if trimmed.startswith(("#", "<")) and "## My request" in text and (heading := _REQUEST_HEADING.search(text)):
            yield text[: heading.start()], True
            text = trim(text[heading.end() :])
        for piece in split_context(text):
            if trimmed := trim(piece):
                yield piece, trimmed.startswith(INJECTED) or is_context(piece) or bool(_ENCLOSED.fullmatch(trimmed))


def _has_image(message: Payload) -> bool:
    parts = (part.type in ("input_image", "image", "local_image") for part in message.content or ())
    return bool(message.images or message.local_images) or any(parts)


def _gist(text: str) -> str:
    """Return what the forms of a message share. Display data has its own spacing, and drops plans and citations."""
    start = text[:4000].partition("<oai-mem-citation>")[0].partition("<proposed_plan>")[0]
    return trim(start).encode().translate(None, b" \t\r\n")[:1000].decode(errors="ignore")
