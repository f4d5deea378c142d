"""Reading a session within a budget, from a cursor."""

import re
from collections.abc import Iterator

from clawgs_store.errors import BadValue
from clawgs_store.mcp import answers
from clawgs_store.reports.conversation import Conversation, Event
from clawgs_store.reports.labels import kind_of, marks, speaker_label

# Anything else is shown in full only when it is asked for by its number.
WHOLE_KINDS = ("prompt", "reply", "brief")
PAGE = 20


def label(event: Event) -> str:
    """Name an event's speaker. The reader is an agent, so the person is not "you"."""
    return ", ".join(["person" if kind_of(event) == "prompt" else speaker_label(event), *marks(event)])


def read(conversation: Conversation, heading: str, asked: int | None, cursor: str, max_tokens: int) -> str:
    """Read from the cursor, which is an event's number and an offset in its text, or else from the `asked` event."""
    place = re.fullmatch(r"(\d{1,19}):(\d{1,19})", cursor)
    if cursor and not place:
        raise BadValue("the cursor must be one that `read` gave.")
    start, offset = (int(place[1]), int(place[2])) if place else (asked, 0)
    lines = [answers.fitted(heading, answers.room(max_tokens) // 2)]
    left = answers.room(max_tokens) - answers.cost(lines[0])
    for event in _events(conversation, start):
        is_whole = event["id"] == asked or kind_of(event) in WHOLE_KINDS
        text = (event["text"] if is_whole else answers.line(event["text"]))[offset:]
        prefix = f"[{event['id']}] {label(event)[:60]}: "
        shown = answers.fitted(text, left - answers.cost(prefix) - 1)
        lines += [prefix + shown] if shown else []
        if len(shown) < len(text):
            return answers.framed(
                "\n".join(lines), f'More: read again with cursor="{event["id"]}:{offset + len(shown)}".'
            )
        left, offset = left - answers.cost(prefix + shown) - 1, 0
    return answers.framed("\n".join(lines), "That is the end of the session.")


def _events(conversation: Conversation, start: int | None) -> Iterator[Event]:
    """Yield events in small pages, since each is masked as it is fetched."""
    while True:
        events, _, start = conversation.page(start, PAGE)
        yield from events
        if start is None:
            return
