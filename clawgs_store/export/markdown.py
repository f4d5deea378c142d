"""A session as Markdown. All markup is ours: a transcript's text is escaped or fenced, so it can load and run nothing.

Only a message's code keeps its form. Its links, images, HTML and emphasis show as they were typed.
"""

import html
import re
from collections.abc import Iterable, Iterator
from typing import Any

from clawgs_store.reports.labels import MARKS, kind_of, marks, response_label, speaker_label
from clawgs_store.utils.text import one_line

Row = dict[str, Any]

FACTS = {
    "session_id": "Session",
    "agent": "Agent",
    "project": "Project",
    "git_branch": "Branch",
    "started_at": "Started",
    "last_activity_at": "Last active",
    "parent_session_id": "Started by",
    "forked_from": "Forked from",
    "continued_from": "Continues",
}
LABEL_LENGTH = 100
# Only these are masked, so that the count is of secrets that the reader would have seen.
COLUMNS = {*FACTS, *MARKS, "title", "speaker", "event_type", "subtype", "timestamp", "text", "tool_name", "outcome"}

_FENCE = re.compile(r" {0,8}(`{3,}+|~{3,}+) *+([\w+#-]*+)[^`]*")
# A viewer that links bare addresses may take the backtick before a span with it, so none may hold a tag or an image.
_INLINE = re.compile(r"((?<!`)`[^`<\[]+`(?!`))|[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|[<>&]")
_BLOCK_MARK = re.compile(r"^(\d*)((?<!\d)[-+=:]|(?<=\d)[.)])")


def as_markdown(session: Row, events: Iterable[Row]) -> Iterator[str]:
    yield f"# {escaped(' '.join((session['title'] or session['session_id']).split()))}\n\n"
    for column, label in FACTS.items():
        if session[column]:
            yield f"- {label}: {escaped(' '.join(session[column].split()))}\n"
    yield "\n"
    last_heading = None
    for event in events:
        heading = ", ".join(["User" if kind_of(event) == "prompt" else "Agent", *marks(event)])
        if event["event_type"] != "system" and heading != last_heading:
            last_heading, time = heading, (event["timestamp"] or "")[:19].replace("T", " ")
            yield f"## {heading}{f' · {time} UTC' if time else ''}\n\n"
        yield _event(event)


def _event(event: Row) -> str:
    text = event["text"] or ""
    if event["event_type"] == "command":
        return _fenced(text)
    if kind_of(event) in ("prompt", "reply"):
        response = response_label(event)
        return (f"*{escaped(response)}*\n\n" if response else "") + "".join(_message(text))
    label = html.escape(one_line(_label(event), LABEL_LENGTH))
    return f"<details><summary>{label}</summary>\n\n{_fenced(text)}</details>\n\n"


def _label(event: Row) -> str:
    if kind_of(event) == "call":
        return ": ".join(filter(None, [event["tool_name"] or "Tool", (event["text"] or "").partition("\n")[0]]))
    if kind_of(event) == "output":
        outcome = "result" if event["outcome"] in (None, "ok", "unknown") else event["outcome"]
        return f"↳ {event['tool_name'] or 'Tool'}: {outcome}"
    return speaker_label(event).capitalize()


def _message(text: str) -> Iterator[str]:
    """Escape a message. Its code blocks are fenced anew, so that one left open cannot swallow what follows."""
    lines = iter(text.split("\n"))
    paragraph: list[str] = []
    for line in lines:
        fence = _FENCE.fullmatch(line)
        if line.strip() and not fence:
            paragraph.append(_line(line))
            continue
        if paragraph:
            yield "  \n".join(paragraph) + "\n\n"
            paragraph = []
        if fence and line.strip().lstrip(fence[1][0]).strip() != fence[2]:
            yield _line(line) + "\n\n"  # It says more than a language.
        if fence:
            yield _fenced("\n".join(_until_closed(lines, fence[1])), fence[2])
    if paragraph:
        yield "  \n".join(paragraph) + "\n\n"


def _until_closed(lines: Iterator[str], fence: str) -> Iterator[str]:
    for line in lines:
        if line.strip().startswith(fence) and not line.strip().strip(fence[0]):
            return
        yield line


def _fenced(text: str, language: str = "") -> str:
    # Viewers draw some languages, such as mermaid, and do not show their text.
    language = "" if language.lower() in ("mermaid", "math", "geojson", "topojson", "stl", "plantuml") else language
    fence = "`" * (max(map(len, re.findall("``+", text)), default=2) + 1)
    return f"{fence}{language}\n{text}\n{fence}\n\n"


def _line(line: str) -> str:
    words = line.strip()
    indent = len(line[: len(line) - len(line.lstrip())].expandtabs(4))
    return "\u00a0" * indent + _BLOCK_MARK.sub(r"\1\\\2", escaped(words))


def escaped(text: str) -> str:
    return _INLINE.sub(lambda mark: mark[1] or (html.escape(mark[0]) if mark[0] in "<>&" else "\\" + mark[0]), text)
