"""What the tests of each agent's format have in common."""

import json
from contextlib import closing

from clawgs_store.archive import chunks
from clawgs_store.db.connection import open_store
from rows import assert_sound, public_rows, take_in
from transcripts import write


def write_json(path, value):
    return write(path, json.dumps(value).encode())


def write_lines(path, values):
    return write(path, "".join(json.dumps(value) + "\n" for value in values).encode())


def read(box):
    assert take_in() == []
    assert_sound(box.db)


def said(box, where="1"):
    """The type and text of each event, in order."""
    return box.sql(f"SELECT event_type, text FROM events WHERE {where} ORDER BY id")


def outcomes(box):
    return box.sql("SELECT tool_name, outcome FROM tool_calls ORDER BY event_id")


def tokens(box):
    """Input, cache reads, cache writes and output, in all."""
    query = "SELECT sum(input_tokens), sum(cache_read_tokens), sum(cache_write_tokens), sum(output_tokens) FROM usage"
    return box.sql(query)[0]


def assert_equals_fresh_import(box):
    fresh = box.root / "fresh.db"
    box.run("import", "--home", box.home, "--db", fresh)
    assert public_rows(box.db) == public_rows(fresh)


def archived(box):
    """Every byte in the archive."""
    with closing(open_store(str(box.db))) as db:
        return b"".join(chunks.read(db, file_id) for file_id in box.column("SELECT id FROM files"))
