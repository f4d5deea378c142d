import random
import time

import pytest

from histories import bulky, tangled
from sandbox import eventually
from transcripts import Claude, Codex, Pi, append, as_bytes, history_line


def table_sizes(machine):
    tables = machine.column("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB '*_fts*'")
    return {table: machine.column(f"SELECT count(*) FROM {table}") for table in tables}


def test_sessions_whose_files_are_gone_keep_every_row(here):
    here.holds(Pi(40).user("Hi").say("Hello"), files=tangled()).loses_its_files()
    rows, sizes = here.rows(), table_sizes(here)
    here.run("rebuild")
    assert (here.rows(), table_sizes(here)) == (rows, sizes)
    assert here.column("SELECT DISTINCT source_missing FROM sessions") == [1]


@pytest.mark.parametrize(
    "harm",
    [
        "DELETE FROM transcripts",
        "UPDATE responses SET output_tokens = 999",
        "INSERT INTO events_fts (events_fts) VALUES ('delete-all')",
        "INSERT INTO events_fts (rowid, text) VALUES (5, 'stray')",
        "UPDATE files SET reader_state = x'c1'",
    ],
)
def test_wrong_rows_and_a_wrong_index_are_put_right(here, harm):
    rows = here.holds(files=tangled()).rows()
    here.sql(harm)
    here.run("rebuild")
    assert here.rows() == rows


def test_files_are_followed_on_from_the_middle_of_a_line(here, machine):
    whole = {one.path: as_bytes(one.user("Hi").run("ls", "a").say("Bye").records) for one in (Claude(1), Codex(2))}
    here.holds(files={path: data[: len(data) // 2] for path, data in whole.items()}).run("rebuild")
    assert "Nothing new" in here.run("import").stdout
    for path, data in whole.items():
        append(here.home / path, data[len(data) // 2 :])
    assert here.holds().rows() == machine().holds(files=whole).rows()


def test_prompts_trimmed_from_the_history_survive(here):
    lines = [history_line(f"Prompt {number}", Claude(number)) for number in range(3)]
    for kept in (lines[:2], lines[1:]):
        here.holds(files={".claude/history.jsonl": as_bytes(kept)})
    here.run("rebuild")
    assert sorted(here.column("SELECT text FROM events")) == ["Prompt 0", "Prompt 1", "Prompt 2"]


@pytest.mark.parametrize("harm", ["UPDATE chunks SET data = x'00' WHERE id = 3", "DELETE FROM chunks WHERE id = 3"])
def test_a_damaged_archive_does_not_cost_the_rows(here, harm):
    rows = here.holds(files=tangled()).rows()
    here.sql(harm)
    [path] = here.column("SELECT path FROM files WHERE id = 3")
    assert f"{path}: its copy in the store is" in here.run("rebuild").stderr
    assert here.rows() == rows


def test_kills_at_random_moments_leave_the_clean_rows(box, here):
    rows = here.holds(files=bulky(20)).loses_its_files().rows()
    chance = random.Random(2)
    wal = box.db.with_name("clawgs.db-wal")
    began = time.monotonic()
    here.run("rebuild")
    whole_time = time.monotonic() - began
    for _ in range(4):
        process = box.start("rebuild")
        eventually(lambda process=process: wal.exists() or process.poll() is not None)
        time.sleep(chance.uniform(0.05, 0.7) * whole_time)
        process.kill()
        process.wait()
        assert here.rows() == rows
    box.run("rebuild")
    assert here.rows() == rows
