"""`history.jsonl`: what was typed in every session. It outlives the transcripts, and is used for those we lack."""

import re
from zlib import crc32

from msgspec import Struct

from clawgs_store.agents.claude import PASTES
from clawgs_store.agents.reader import Reader, State
from clawgs_store.agents.wording import trim
from clawgs_store.facts import ExternalOutput
from clawgs_store.utils import times

_SLASH_COMMAND = re.compile(r"(/[\w:.-]+)(?:\s+(.*))?", re.DOTALL)
_PASTE_MARK = re.compile(r"\[(?:Pasted text|\.\.\.Truncated text) #(\d+)[^\]\n]{0,40}\]")


class Paste(Struct, gc=False, rename="camel"):
    type: str | None = None
    content: str | None = None
    content_hash: str | None = None  # Names a file in `paste-cache/`, for a long paste.


class Line(Struct, gc=False, rename="camel"):
    display: str | None = None
    pasted_contents: dict[str, Paste] | None = None
    timestamp: str | float | None = None
    project: str | None = None
    session_id: str | None = None


class HistoryReader(Reader[Line, State]):
    record_type = Line
    state_type = State

    def read(self, line: Line) -> None:
        pastes = {number: paste for number, paste in (line.pasted_contents or {}).items() if paste.type != "image"}
        text = _with_pastes(line.display or "", pastes) if pastes else line.display or ""
        slash = _SLASH_COMMAND.fullmatch(trim(text))
        # Many runs hold only `/resume` or `/exit`, and are no sessions.
        is_bare = bool(slash and not slash[2])
        if not trim(text) or (is_bare and not line.session_id):
            return
        self._enter(line)
        kind = self.about.kind
        if slash or text.startswith("!"):
            self.event("command", f"{slash[1]} {slash[2] or ''}".strip() if slash else text)
        else:
            self.event("user_message", text)
        for number, paste in pastes.items():
            if paste.content_hash and not paste.content and line.session_id:
                event = self.event("system", f"[Pasted text #{number}]")
                self.facts.external_outputs.append(ExternalOutput(event, f"{PASTES}/{paste.content_hash}.txt"))
        if is_bare:
            self.about.kind = kind

    def _enter(self, line: Line) -> None:
        """Turn to the line's session. Early releases name none, so a directory's prompts of one day are one."""
        moment = self.state.timestamp = times.normalized(line.timestamp)
        session_id = line.session_id or (
            f"history-{crc32((line.project or '').encode()):08x}-{moment[:10] if moment else 'undated'}"
        )
        self.facts = self.facts_of(session_id)
        about = self.about = self.facts.about
        about.cwd, about.fallback = about.cwd or line.project, "session" if line.session_id else "prompts"
        # Not the position: a line is the same line after the file has been trimmed.
        self.record_id = f"{session_id}@{moment}"


def _with_pastes(display: str, pastes: dict[str, Paste]) -> str:
    """Return the prompt as the model got it, and so as a transcript holds it."""
    return _PASTE_MARK.sub(lambda mark: (mark[1] in pastes and pastes[mark[1]].content) or mark[0], display)
