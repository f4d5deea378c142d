"""Facts as rows. This is most of the work of a write, and it is done before the lock is taken.

Each struct's fields are its table's columns. Where a fact has the shape of its row, the fact is the row.
"""

from hashlib import blake2b, sha256
from zlib import crc32

from msgspec import Struct
from msgspec.structs import astuple, replace

from clawgs_store.facts import ACTIONS_KEPT, About, Action, Call, Facts, Response, Tokens
from clawgs_store.ingest.names import name_parts, names_in
from clawgs_store.ingest.projects import remote_name
from clawgs_store.ingest.searchable import cleaned, spaced
from clawgs_store.utils.event_ids import OUTPUT, SAID, WEIGHT_MASK

# A count beyond any real response, and low enough that no sum overflows.
MAX_TOKENS = 2**36
LARGEST_OFFSET = 2**62
# An output of this many characters is stored once, however often it comes.
LONG_TEXT = 1000


class Entry(Struct, gc=False):
    """Here '' and 0 stand for NULL, since the sqlite3 module binds None several times slower."""

    id: int
    position: int
    event_type: str
    subtype: str
    timestamp: str | None
    call: int
    text_hash: int
    text_length: int
    uid: int
    names_other: int


class Text(Struct, gc=False):
    id: int
    spaced: str
    text: str
    name_parts: str
    long_digest: int = 0


class CallRow(Struct, gc=False):
    id: int
    call_id: str | None
    tool_name: str
    kind: str
    file_path: str | None
    parent_call_id: str | None
    result_id: int | None
    outcome: str
    is_error: int
    duration_ms: int | None
    command: str | None


class Edit(Struct, gc=False):
    call: int
    file_path: str


class RelativePath(Struct, gc=False):
    call: int
    path: str


class ResponseRow(Struct, gc=False):
    id: int
    entry_id: int | None
    key: int
    position: int
    names_other: int
    timestamp: str | None
    model: str | None
    git_branch: str | None
    input_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    cache_write_1h_tokens: int
    output_tokens: int
    web_searches: int
    service: str


class SignalRow(Struct, gc=False):
    kind: str
    number: int | None
    timestamp: str | None
    text: str | None


class Rows(Struct):
    """What a stretch of one file adds to one transcript."""

    about: About
    facts: Facts
    signals: list[SignalRow]
    entries: list[Entry] = []
    texts: list[Text] = []
    long_texts: dict[int, bytes] = {}  # By digest, in UTF-8.
    revised_texts: list[Text] = []
    names: list[str] = []
    calls: list[CallRow] = []
    edits: list[Edit] = []
    undone_edits: list[int] = []
    relative_paths: list[RelativePath] = []
    responses: list[ResponseRow] = []


def rows_of(facts: Facts, snapshot_only: bool = False) -> Rows:
    signals = [SignalRow(kind, *astuple(signal)) for kind, signal in facts.signals.items()]
    rows = Rows(_storable(facts.about), replace(facts, events=[], calls={}, responses=[]), signals)
    if snapshot_only:
        return rows
    rows.facts.actions = _latest(facts.actions)
    for event in facts.events:
        rows.texts.append(text_row(event.number, event.text))
        text = rows.texts[-1].text
        rows.entries.append(
            Entry(
                event.number,
                event.position,
                event.type,
                event.subtype or "",
                event.timestamp,
                event.call or 0,
                text_hash(text),
                len(text),
                _hash(event.uid),
                int(event.names_other),
            )
        )
    rows.revised_texts = [text_row(number, text) for number, text in facts.revised.items()]
    rows.names = names_in((row.id, row.text) for row in rows.texts + rows.revised_texts)
    rows.long_texts = _take_long_texts(rows.texts)
    for call in facts.calls.values():
        _add_call(rows, call)
    rows.responses = [_response_row(response) for response in _one_for_each_key(facts.responses)]
    return rows


def text_row(number: int, text: str) -> Text:
    text = cleaned(text)
    return Text(number, spaced(text) or "", text, name_parts(text) if number & WEIGHT_MASK == SAID else "")


def _take_long_texts(texts: list[Text]) -> dict[int, bytes]:
    """Replace each long output with its digest, and return them by that."""
    taken = {}
    for row in texts:
        if len(row.text) >= LONG_TEXT and row.id & WEIGHT_MASK >= OUTPUT:
            data = row.text.encode()
            row.text, row.long_digest = "", int.from_bytes(sha256(data).digest()[:8], signed=True)
            taken[row.long_digest] = data
    return taken


def text_hash(text: str) -> int:
    return crc32(text[:500].encode(), len(text))


def _latest(actions: list[Action]) -> list[Action]:
    """Return the actions that a snapshot from the store can show: the last few, and the current tool."""
    earlier_tools = [action for action in actions[:-ACTIONS_KEPT] if action.kind != "text"]
    return earlier_tools[-1:] + actions[-ACTIONS_KEPT:]


def _storable(about: About) -> About:
    """Return the same with no NUL in a name, at which SQLite cuts text, and no number too large for it."""
    names = ("session_id", "parent_session_id", "forked_from", "continued_from", "cwd", "git_branch")
    mended = {name: value.replace("\0", "\ufffd") for name in names if (value := getattr(about, name))}
    offsets = ("copied_until", "continues_at")
    mended |= {name: min(value, LARGEST_OFFSET) for name in offsets if (value := getattr(about, name))}
    return replace(about, **mended, remote=remote_name(about.remote))


def _add_call(rows: Rows, call: Call) -> None:
    path = call.paths[0] if call.paths else None
    rows.calls.append(
        CallRow(
            call.number,
            call.call_id,
            call.tool_name,
            call.kind,
            path,
            call.parent_call_id,
            call.result,
            call.outcome,
            int(call.is_error),
            call.duration_ms,
            call.command,
        )
    )
    if rows.about.folder and path and not path.startswith("/"):
        rows.relative_paths.append(RelativePath(call.number, path))
    if call.kind == "edit" and call.outcome == "ok":
        rows.edits += [Edit(call.number, path) for path in call.paths]
    elif call.kind == "edit" and call.outcome != "unknown":
        rows.undone_edits.append(call.number)


def _one_for_each_key(statements: list[Response]) -> list[Response]:
    merged: dict[str, Response] = {}
    for new in statements:
        first = merged.setdefault(new.key, new)
        if first is not new:
            first.event, first.service = first.event or new.event, max(first.service, new.service, key=len)
            if first.tokens != new.tokens:
                first.tokens = Tokens(*map(max, astuple(first.tokens), astuple(new.tokens)))
    return list(merged.values())


def _response_row(r: Response) -> ResponseRow:
    counts = astuple(r.tokens)
    if max(counts) > MAX_TOKENS:
        counts = tuple(min(count, MAX_TOKENS) for count in counts)
    key, names_other = _hash(r.key), int(r.names_other)
    head = r.number, r.event, key, r.position, names_other, r.timestamp, r.model, r.git_branch
    return ResponseRow(*head, *counts, r.service)  # type: ignore[call-arg]


def _hash(key: str) -> int:
    return int.from_bytes(blake2b(key.encode(), digest_size=8).digest()) >> 1
