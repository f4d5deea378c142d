"""Our SQL functions. The tables and views need none of them."""

import re
import sqlite3
from functools import lru_cache, partial
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import regex


def register(db: sqlite3.Connection, regexp_seconds: float | None = None) -> None:
    """`regexp_seconds` is the longest that REGEXP may take over one value."""
    db.create_function("data", 1, lambda event_id: source_record(db, event_id))
    db.create_function("regexp", 2, partial(_regexp, regexp_seconds), deterministic=True)


def _regexp(seconds: float | None, pattern: object, text: object) -> bool | None:
    """`text REGEXP pattern`, in Python's syntax."""
    if pattern is None or text is None:
        return None
    return compiled(str(pattern)).search(str(text), concurrent=True, timeout=seconds) is not None


@lru_cache(32)
def compiled(pattern: str, flags: int = 0) -> "regex.Pattern[str]":
    """Compile a pattern in the syntax of `re` for the library `regex`.

    `re` cannot be stopped and holds Python's lock, so one runaway pattern would halt every page and the watcher.
    """
    import regex

    # To `regex`, braces such as `{e}` would ask for a fuzzy match.
    plain = re.sub(r"(\\[NpP]\{|\\.)|\{(?![\d,]*\})", lambda found: found[1] or r"\{", pattern)
    return regex.compile(plain, flags)


def source_record(db: sqlite3.Connection, event_id: object) -> str | None:
    """Return the JSON record that an event came from, as the agent wrote it."""
    # These load zstandard and msgspec, which most queries do without.
    from clawgs_store.archive import chunks, logs
    from clawgs_store.utils import jsonl

    row = db.execute(
        """SELECT files.id, files.format, entries.position FROM entries
        JOIN transcripts ON transcripts.id = entries.transcript_id JOIN files ON files.id = transcripts.file_id
        WHERE entries.id = ?""",
        (event_id,),
    ).fetchone()
    if not row:
        return None
    file_id, file_format, position = row
    if file_format in logs.FORMATS:
        records = logs.replay(chunks.read(db, file_id)).values()
        line = [record.data for record in records if record.position <= position][-1]
    elif file_format == "json":
        line = chunks.read(db, file_id)
    else:
        line = chunks.open_file(db, file_id, position).readline()
    return jsonl.first_record(line).decode(errors="replace")
