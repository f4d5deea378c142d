"""A session as a masked document, in Markdown or JSON."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from clawgs_store.export import markdown
from clawgs_store.export.columns import FLAGS
from clawgs_store.export.destination import write_file
from clawgs_store.export.masker import Masker
from clawgs_store.reports.conversation import Conversation
from clawgs_store.utils.text import counted, require_among

JSON_VERSION = "clawgs.export.v1"
# These say nothing to someone without the store.
_LEFT_OUT = ("transcript_id", "source_missing", "summary")

Row = dict[str, Any]


def write_session(
    main: Conversation,
    output: str | os.PathLike[str] | BinaryIO,
    format: str = "markdown",
    subagents: bool = False,
    mask: bool = True,
    replace: bool = False,
) -> list[str]:
    """Write a session as 'markdown' or 'json', and return notes on what was left out and masked."""
    is_json = require_among("format", format, ("markdown", "json")) == "json"
    masker = Masker(mask, for_display=not is_json)
    others = [Conversation(main.db, each["session_id"], main.view, main.copies) for each in main.subagents()]
    pieces = (_as_json if is_json else _as_markdown)([main, *others] if subagents else [main], masker)
    if isinstance(output, str | os.PathLike):
        write_file(Path(output), pieces, replace)
    else:
        output.writelines(map(str.encode, pieces))
    notes = []
    if others and not subagents:
        notes.append(f"Left out {counted(len(others), 'subagent')}; --subagents adds them.")
    if main.session["forked_from"] and not main.copies:
        notes.append("This is a fork. --copies adds any history that it copied from another session.")
    return [*notes, masking_note(masker)]


def masking_note(masker: Masker) -> str:
    return f"Masked {counted(masker.count, 'secret')}." if masker.is_on else "Secrets were not masked."


def _as_markdown(conversations: Iterable[Conversation], masker: Masker) -> Iterator[str]:
    def masked(row: Row) -> Row:
        return masker.row({name: row[name] for name in row if name in markdown.COLUMNS})

    for conversation in conversations:
        yield from markdown.as_markdown(masked(conversation.session), map(masked, conversation.events()))


def _as_json(conversations: Iterable[Conversation], masker: Masker) -> Iterator[str]:
    """Write one object, with an event to a line. All but ASCII is escaped, so it is safe in a terminal."""

    def dumped(row: Row) -> str:
        flags = {name: bool(row[name]) for name in FLAGS if row.get(name) is not None}
        return json.dumps(masker.row({name: value for name, value in (row | flags).items() if name not in _LEFT_OUT}))

    yield f'{{"schema_version": "{JSON_VERSION}", "sessions": ['
    for number, conversation in enumerate(conversations):
        yield f'{"," if number else ""}\n {dumped(conversation.session).removesuffix("}")}, "events": ['
        for index, event in enumerate(conversation.events()):
            yield f"{',' if index else ''}\n  {dumped(event)}"
        yield "\n ]}"
    yield f'\n], "masked_secrets": {json.dumps(masker.count if masker.is_on else None)}}}\n'
