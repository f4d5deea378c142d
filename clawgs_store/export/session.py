"""A session as a document: reading it, masked, and writing it as JSON."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from clawgs_store.db.connection import Store
from clawgs_store.export.columns import FLAGS
from clawgs_store.export.masker import Masker
from clawgs_store.reports import conversation

JSON_VERSION = "clawgs.export.v1"
# These say nothing to someone without the store.
_LEFT_OUT = ("transcript_id", "source_missing", "summary")

Row = dict[str, Any]


class Part(NamedTuple):
    """A session or one of its subagents. Its events are read as they are asked for."""

    session: Row
    events: Iterator[Row]


def read(
    db: Store, session_ids: Iterable[str], masker: Masker, view: conversation.View, copies: bool, only: set[str] | None
) -> Iterator[Part]:
    def shared(row: Row) -> Row:
        names = [name for name in row if (name in only if only else name not in _LEFT_OUT)]
        return masker.row({name: _typed(name, row[name]) for name in names})

    for session_id in session_ids:
        session = dict(db.execute("SELECT * FROM sessions WHERE session_id = ?", (session_id,)).fetchone())
        yield Part(shared(session), map(shared, conversation.stream(db, session_id, view=view, copies=copies)))


def _typed(name: str, value: object) -> object:
    return bool(value) if name in FLAGS and value is not None else value


def as_json(parts: Iterable[Part], masker: Masker) -> Iterator[str]:
    """One object, with an event to a line. All but ASCII is escaped, so it is safe in a terminal."""
    yield f'{{"schema_version": "{JSON_VERSION}", "sessions": ['
    for number, (session, events) in enumerate(parts):
        yield f'{"," * bool(number)}\n {json.dumps(session)[:-1]}, "events": ['
        for index, event in enumerate(events):
            yield f"{',' * bool(index)}\n  {json.dumps(event)}"
        yield "\n ]}"
    yield f'\n], "masked_secrets": {json.dumps(masker.count if masker.is_on else None)}}}\n'
