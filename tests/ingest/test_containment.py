"""One odd file stops nothing else, and is named."""

import os
import random
import sqlite3
import sys
from contextlib import closing

import pytest

from clawgs_store.archive import chunks
from clawgs_store.db.connection import open_store
from clawgs_store.errors import DamagedArchive
from clawgs_store.ingest import catch_up, tables, workers
from clawgs_store.sources import documents
from histories import bulky, lay
from rows import assert_sound, take_in
from transcripts import Claude, Codex, Gemini, append, as_bytes, history_line, write

HISTORY = ".claude/history.jsonl"


def change(box, sql, *values):
    with closing(sqlite3.connect(box.db, isolation_level=None)) as db:
        db.execute(sql, values)


def flip_a_bit(box, path):
    query = "SELECT chunks.id, data FROM chunks JOIN files ON files.id = file_id WHERE ? LIKE '%' || path"
    [(chunk_id, data)] = box.sql(query, path)
    change(box, "UPDATE chunks SET data = ? WHERE id = ?", data[:30] + bytes([data[30] ^ 1]) + data[31:], chunk_id)


def test_a_file_whose_archive_is_damaged_is_archived_again(stored):
    session = Claude().user("First")
    box = stored(session)
    flip_a_bit(box, session.path)
    append(box.home / session.path, session.user("Second").records[1:])
    Claude(2).user("Other").save(box.home)
    assert f"{box.home / session.path}: its copy in the store is damaged" in box.run("import").stderr
    assert sorted(box.column("SELECT text FROM events")) == ["First", "Other", "Second"]
    (box.home / session.path).unlink()
    box.run("restore", session.id)
    assert (box.home / session.path).read_bytes() == as_bytes(session.records)


def test_a_damaged_shared_file_does_not_stop_forget(stored, box):
    session = Claude().user("zqprivate")
    write(box.home / HISTORY, [history_line("zqprivate", session)])
    stored(session, Claude(2).user("Other"))
    flip_a_bit(box, HISTORY)
    box.run("forget", session.id, "-y")
    assert b"zqprivate" not in box.db.read_bytes()
    assert box.column("SELECT text FROM events") == ["Other"]
    assert_sound(box.db)


@pytest.mark.parametrize(
    "odd",
    [
        Codex(2, meta={"id": "a\0b"}),
        Codex(2, meta={"cwd": "/srv/a\0b"}),
        Codex(2, meta={"history_base": {"end_byte_offset": 10**30}, "forked_from_id": "x\0"}),
    ],
)
def test_odd_values_in_a_header_are_stored(stored, odd):
    box = stored(Claude().user("Sound"), odd.user("Odd"))
    assert len(box.json("search", "Odd", "--json")) == 1
    box.run("forget", box.column("SELECT session_id FROM sessions WHERE agent = 'codex'")[0], "-y")
    assert box.column("SELECT text FROM events") == ["Sound"]


@pytest.mark.parametrize("seconds", [2**33 + 2**30, -(2**31)])
def test_a_file_with_a_wild_date_is_read_once(box, seconds):
    os.utime(Claude().user("Hi").save(box.home), (seconds, seconds))
    box.run("import")
    assert "Nothing new" in box.run("import").stdout
    assert box.column("SELECT text FROM events") == ["Hi"]


def test_rows_that_cannot_be_written_cost_only_their_file_whose_bytes_are_kept(box, monkeypatch):
    def insert(db, transcript_id, rows, is_again, insert=tables.insert):
        if any(text.text == "Poison" for text in rows.texts):
            raise OverflowError("too large")
        insert(db, transcript_id, rows, is_again)

    paths = [Claude(number).user(text).save(box.home) for number, text in enumerate(["One", "Poison", "Two"], 1)]
    with monkeypatch.context() as patch:
        patch.setattr(tables, "insert", insert)
        assert take_in() == [f"{paths[1]}: too large"]
        assert take_in() == []
    assert sorted(box.column("SELECT text FROM events")) == ["One", "Two"]
    paths[1].unlink()
    box.run("rebuild")
    assert sorted(box.column("SELECT text FROM events")) == ["One", "Poison", "Two"]


def test_rows_of_an_unknown_agent_stop_no_command(stored):
    box = stored(Claude().user("Known"), Codex(2).user("Stranger"))
    (box.home / Codex(2).path).unlink()
    for table in ("roots", "files", "sessions"):
        change(box, f"UPDATE {table} SET agent = 'future' WHERE agent = 'codex'")
    Claude(3).user("New").save(box.home)
    assert "cannot read future's files" in box.run("import").stderr
    for command in (["rebuild"], ["sessions"], ["show", Codex(2).id], ["sources"], ["usage"], ["search", "Stranger"]):
        box.run(*command)
    box.run("restore", Codex(2).id, "--to", box.root / "out")
    assert "future" in box.run("restore", Codex(2).id, status=1).stderr
    box.run("forget", Codex(2).id, "-y")
    assert sorted(box.column("SELECT text FROM events")) == ["Known", "New"]


def test_a_link_among_tool_outputs_is_not_followed(box):
    session = Claude().user("Hi")
    write(box.root / "private/key", b"zqsecret")
    outputs = write(box.home / session.folder / session.id / "tool-results/a.txt", b"output").parent
    (outputs / "folder").symlink_to(box.root / "private")
    (outputs / "file.txt").symlink_to(box.root / "private/key")
    session.save(box.home)
    take_in()
    assert sorted(box.column("SELECT size FROM files")) == [len("output"), len(as_bytes(session.records))]


def test_workers_do_the_work_of_a_large_import(box, monkeypatch, caplog):
    def run_workers(*args, run=workers.run_workers):
        run(*args)
        stored_by_workers.extend(box.column("SELECT count(*) FROM files"))

    history, stored_by_workers = bulky(4), []
    lay(box.home, history)
    monkeypatch.setattr(catch_up, "PARALLEL_SIZE", 1)
    monkeypatch.setattr(workers, "run_workers", run_workers)
    take_in()
    assert (stored_by_workers[-1], caplog.messages) == (len(history), [])


def test_a_worker_that_prints_half_a_line_is_still_given_its_files(box, monkeypatch, caplog):
    Claude().user("Hi").save(box.home)
    python = write(box.root / "python", f'#!/bin/sh\nprintf Welcome\nexec "{sys.executable}" "$@"\n'.encode())
    python.chmod(0o700)
    monkeypatch.setattr(catch_up, "PARALLEL_SIZE", 1)
    monkeypatch.setattr(sys, "executable", str(python))
    take_in()
    assert (caplog.messages, box.column("SELECT text FROM events")) == (["Welcome"], ["Hi"])


def test_a_worker_that_crashes_is_reported_and_costs_nothing(box, monkeypatch, caplog):
    Claude().user("Hi").save(box.home)
    monkeypatch.setattr(catch_up, "PARALLEL_SIZE", 1)
    monkeypatch.setattr(sys, "executable", "/bin/false")
    take_in()
    assert "an import worker failed" in caplog.text
    assert box.column("SELECT text FROM events") == ["Hi"]


def test_a_flipped_bit_in_bytes_that_do_not_compress_is_noticed(stored):
    with closing(open_store(str(stored(Claude().user("Hi")).db))) as db:
        chunks.replace(db, 1, 0, random.Random(0).randbytes(1000))
        data = bytearray(db.execute("SELECT data FROM chunks").fetchone()[0])
        data[500] ^= 1
        db.execute("UPDATE chunks SET data = ?", (data,))
        with pytest.raises(DamagedArchive):
            chunks.read(db, 1)


def test_a_document_over_the_limit_is_named_and_stops_no_other(box, monkeypatch):
    monkeypatch.setattr(documents, "LARGEST_DOCUMENT", 1000)
    for session in (Gemini(1).user("Short"), Gemini(2).user("Long" * 250)):
        path, data = session.as_document()
        write(box.home / path, data)
    [warning] = take_in()
    assert path in warning and "is not read" in warning
    assert box.column("SELECT text FROM events") == ["Short"]
