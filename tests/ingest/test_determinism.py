"""The rows depend on the files alone."""

import json
import random
import shutil
from itertools import pairwise

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from clawgs_store import extract, extract_jsonl_str
from clawgs_store.ingest import batches
from histories import lay, tangled
from rows import assert_sound, public_rows, take_in
from transcripts import Claude, Codex, Gemini, Pi, append, as_bytes, history_line, write


def start_over(box):
    shutil.rmtree(box.home)
    box.home.mkdir()
    box.db.unlink()


def clean_rows(box, history):
    lay(box.home, history)
    take_in()
    rows = public_rows(box.db)
    start_over(box)
    return rows


@pytest.mark.parametrize("seed", range(4))
def test_file_order_cut_points_and_restarts_never_change_the_rows_or_the_snapshot(box, monkeypatch, seed):
    chance, history = random.Random(seed), tangled()
    wanted = clean_rows(box, history)
    monkeypatch.setattr(batches, "READ_SIZE", chance.randrange(300, 3000))
    pieces = {}
    for path, data in history.items():
        line_ends = [index for index, byte in enumerate(data) if byte == 10] or [0]
        cuts = sorted([0, len(data), chance.choice(line_ends), *(chance.randrange(len(data)) for _ in range(3))])
        pieces[path] = [data[start:end] for start, end in pairwise(cuts)]
    while waiting := [path for path in history if pieces[path]]:
        file = box.home / (path := chance.choice(waiting))
        file.parent.mkdir(parents=True, exist_ok=True)
        append(file, pieces[path].pop(0))
        if chance.random() < 0.6:
            take_in()
    take_in()
    assert public_rows(box.db) == wanted
    assert_sound(box.db)
    for path, data in history.items():
        if path.endswith(".jsonl") and "index" not in path and "history" not in path:
            tool = path[1:].partition("/")[0]
            stored, loose = extract(tool, box.home / path), extract_jsonl_str(tool, "t", data.decode())
            assert (stored.snapshot, stored.stats) == (loose.snapshot, loose.stats)


SAVED_AS = {
    "BOM": lambda data: b"\xef\xbb\xbf" + data,
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "blank lines": lambda data: b"\n" + data.replace(b"\n", b"\n \n\n"),
    "no last newline": lambda data: data.rstrip(),
    "UTC offset": lambda data: data.replace(b".000Z", b"+00:00"),
    "another zone": lambda data: data.replace(b"T09:", b"T11:").replace(b".000Z", b".000000+02:00"),
    "no zone": lambda data: data.replace(b"T09:", b" 09:").replace(b".000Z", b""),
    "escaped text": lambda data: b"".join(json.dumps(json.loads(line)).encode() + b"\n" for line in data.splitlines()),
}


@pytest.mark.parametrize("how", SAVED_AS)
def test_a_file_as_people_save_it_gives_the_same_rows(box, how):
    kinds = enumerate([Claude, Codex, Pi, Gemini], 1)
    transcripts = [kind(number).user("Fix café").run("ls").edit("/a").say("Done") for number, kind in kinds]
    history = {transcript.path: as_bytes(transcript.records) for transcript in transcripts} | {
        ".claude/history.jsonl": as_bytes([history_line("Lost café", Claude(5))]),
        ".codex/session_index.jsonl": as_bytes([{"id": Codex(2).id, "thread_name": "Café"}]),
    }
    wanted = clean_rows(box, history)
    lay(box.home, {path: SAVED_AS[how](data) for path, data in history.items()})
    assert box.run("import").stderr == ""
    assert public_rows(box.db) == wanted


@pytest.mark.parametrize("moment", [1772442001, 1772442001000, 1772442001.0, "1772442001000", "20260302T090001Z"])
def test_other_spellings_of_a_time(stored, moment):
    assert stored(Claude().user("Hi", timestamp=moment)).column("SELECT timestamp FROM events") == [
        "2026-03-02T09:00:01.000Z"
    ]


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["type", "text", "id"]), inner),
    max_leaves=5,
)


def mutated(value, chance, junk):
    if chance.random() < 0.06:
        return chance.choice(junk)
    if isinstance(value, dict):
        return {key: mutated(item, chance, junk) for key, item in value.items()}
    return [mutated(item, chance, junk) for item in value] if isinstance(value, list) else value


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(seed=st.integers(), junk=st.lists(ANY_JSON, min_size=4, max_size=8))
def test_no_shape_of_record_breaks_a_reader(box, seed, junk):
    chance = random.Random(seed)
    for path, data in tangled().items():
        if data.startswith(b"{"):
            records = [mutated(json.loads(line), chance, [*junk, 2**64, "\0"]) for line in data.split(b"\n") if line]
            write(box.home / path, records)
    assert take_in() == []
    assert_sound(box.db)
