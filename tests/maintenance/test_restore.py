import json
import os
import time

import pytest
import zstandard
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import empty_store
from clawgs_store.archive import chunks
from clawgs_store.errors import ClawgsError, StoreError
from clawgs_store.ingest import batches, intake
from clawgs_store.maintenance.doctor import examine
from clawgs_store.utils import jsonl
from histories import tangled
from transcripts import Claude, Codex, Gemini, Pi, append, as_bytes, history_line, session_id, write

SHARED = {
    ".claude/history.jsonl",
    ".claude/paste-cache/ab12.txt",
    ".codex/session_index.jsonl",
    ".gemini/projects.json",
}


def test_every_session_comes_back_byte_for_byte_after_its_files_are_deleted(here):
    pi = Pi(40).user("Hello").say("Hi")
    files = tangled() | {pi.path: as_bytes(pi.records)}
    rows = here.holds(files=files).rows()
    here.loses_its_files()
    for one in here.column("SELECT DISTINCT session_id FROM snapshots"):
        here.run("restore", one)
    assert here.files() == {path: data for path, data in files.items() if path not in SHARED}
    assert here.holds().rows() == rows
    assert here.sql("SELECT count(*) FROM files WHERE replaced_at IS NOT NULL") == [(0,)]


def test_a_session_brings_its_subagents_and_side_files_and_no_other(here):
    files = tangled()
    here.holds(files=files).loses_its_files()
    printed = here.run("restore", "00000005").stdout.splitlines()
    assert here.files() == {path: data for path, data in files.items() if session_id(5) in path}
    assert sorted(printed) == sorted(str(here.home / path) for path in here.files())
    assert len(printed) == 4


def test_a_gemini_session_brings_its_outputs_and_the_mark_of_its_project(here):
    main = Gemini().user("Go")
    files = {
        main.path: as_bytes(main.records),
        f"{main.folder}/.project_root": b"/srv/shop",
        f"{main.folder}/tool-outputs/session-{main.id}/big.txt": b"output",
    }
    here.holds(files=files).loses_its_files().run("restore", main.id)
    assert here.files() == files
    write(here.home / main.folder / ".project_root", b"/srv/shop2")
    with pytest.raises(ClawgsError, match=r"project_root exists and differs"):
        here.run("restore", main.id)


def test_restored_files_are_private_and_new(here):
    session = Claude().user("Old")
    os.utime(session.save(here.home), (1, 1))
    here.holds().loses_its_files().run("restore", session.id)
    assert {path.stat().st_mode & 0o777 for path in here.home.rglob("*")} == {0o700, 0o600}
    assert (here.home / session.path).stat().st_mtime > time.time() - 3600


def test_different_content_is_never_overwritten_and_stops_the_whole_restore(here):
    session = Claude().user("Mine")
    here.holds(session, Claude(subagent="a").user("Brief")).loses_its_files()
    write(here.home / session.path, b"something else\n")
    with pytest.raises(ClawgsError, match="exists and differs"):
        here.run("restore", session.id)
    assert here.files() == {session.path: b"something else\n"}


def test_a_file_that_has_only_grown_is_already_there(here):
    session = Claude().user("One")
    here.holds(session)
    session.say("Two").save(here.home)
    assert "already there" in here.run("restore", session.id).stderr
    assert here.files() == {session.path: as_bytes(session.records)}


@pytest.mark.parametrize(
    "path", ["../../evil.jsonl", "projects/../../evil.jsonl", "{root}/evil.jsonl", "projects//x.jsonl", "projects/\0"]
)
@pytest.mark.parametrize("to_folder", [False, True])
def test_a_stored_path_cannot_lead_outside(box, here, path, to_folder):
    here.holds(Claude().user("Hi")).loses_its_files()
    here.sql("UPDATE files SET path = ?", path.format(root=box.root))
    with pytest.raises(ClawgsError, match="unsafe path"):
        here.run("restore", "0", *(["--to", box.root / "a/b"] if to_folder else []))
    assert list(box.root.rglob("*.jsonl")) == []


def test_a_stored_path_cannot_plant_settings_and_a_stored_root_is_not_used(box, here):
    session = Claude().user("Hi")
    here.holds(session).loses_its_files()
    here.sql("UPDATE roots SET path = ? WHERE agent = 'claude'", str(box.root / "elsewhere"))
    here.run("restore", session.id)
    assert list(box.root.rglob("*.jsonl")) == [here.home / session.path]
    here.sql("UPDATE files SET path = 'settings.json'")
    with pytest.raises(ClawgsError, match="no place there"):
        here.run("restore", session.id)


@pytest.mark.parametrize("is_folder", [True, False])
def test_a_link_is_not_followed_out_of_the_root(box, here, is_folder):
    session = Claude().user("Hi")
    here.holds(session).loses_its_files()
    (outside := box.root / "outside").mkdir()
    link = here.home / (session.folder if is_folder else session.path)
    link.parent.mkdir(parents=True)
    link.symlink_to(outside if is_folder else outside / "new.jsonl")
    with pytest.raises(ClawgsError, match="nothing was written"):
        here.run("restore", session.id)
    assert list(outside.iterdir()) == []


def test_a_damaged_archive_leaves_no_part_of_a_file(here):
    session = Claude().user("x" * 1_500_000)
    here.holds(session).loses_its_files()
    here.sql("UPDATE chunks SET data = x'00' WHERE start > 0")
    with pytest.raises(ClawgsError, match="damaged"):
        here.run("restore", session.id)
    assert here.files() == {}


def packed(session):
    """In two frames, so that packing the text again would not give these bytes."""
    plain = as_bytes(session.records)
    return {f"{session.path}.zst": zstandard.compress(plain[:50], 19) + zstandard.compress(plain[50:], 1)}


def test_a_rollout_comes_back_in_the_form_last_on_disk_and_a_twin_counts_as_there(here, monkeypatch):
    monkeypatch.setattr(batches, "READ_SIZE", 100)
    session = Codex().user("Hi").say("Hello")
    here.holds(session).loses_its_files().holds(files=packed(session))
    assert here.run("restore", session.id).stdout == ""
    here.loses_its_files().run("rebuild")
    here.run("restore", session.id)
    assert here.files() == packed(session)
    here.loses_its_files().holds(session.user("Resumed")).loses_its_files().run("restore", session.id)
    assert here.files() == {session.path: as_bytes(session.records)}
    assert here.sql("SELECT * FROM originals") == []
    here.holds().loses_its_files()
    write(here.home / f".codex/archived_sessions/{os.path.basename(session.path)}.zst", *packed(session).values())
    assert here.run("restore", session.id).stdout == ""


def test_packed_bytes_travel_with_a_merge_and_go_with_a_forget(box, here, machine):
    first, second = Codex().user("First"), Codex().user("Rewritten")
    here.run("merge", machine().holds(files=packed(first)).holds(files=packed(second)).db)
    here.run("restore", first.id, "--to", box.root / "out")
    earlier = {f"earlier/1/{path.removeprefix('.codex/')}": data for path, data in packed(first).items()}
    latest = {path.removeprefix(".codex/"): data for path, data in packed(second).items()}
    assert here.files(box.root / "out") == earlier | latest
    here.run("forget", first.id, "-y")
    assert here.sql("SELECT * FROM originals") == []


@pytest.mark.parametrize("pieces_stored", [0, 1])
def test_a_stop_between_the_text_and_the_packed_bytes_loses_neither(here, machine, monkeypatch, pieces_stored):
    session, add = Codex().user("Hi").say("Hello"), chunks.add_to_original
    clean = machine().holds(session).rows()

    def add_or_stop(db, file_id, start, data):
        if start >= pieces_stored * batches.READ_SIZE:
            raise StoreError("stopped")
        add(db, file_id, start, data)

    monkeypatch.setattr(batches, "READ_SIZE", 200)
    monkeypatch.setattr(intake, "TRANSACTION_SIZE", 1)
    with monkeypatch.context() as patch, pytest.raises(ClawgsError, match="stopped"):
        patch.setattr(chunks, "add_to_original", add_or_stop)
        here.holds(files=packed(session))
    assert here.column("SELECT count(*) FROM originals") == [pieces_stored]
    assert dict(examine(str(here.db)))["archive"].status == "ok"
    there = machine()
    there.run("merge", here.db)
    there.run("restore", session.id)
    assert there.files() == {session.path: as_bytes(session.records)}
    assert here.holds().rows() == clean
    there.loses_its_files().run("merge", here.db)
    for one in (here.loses_its_files(), there.loses_its_files()):
        one.run("restore", session.id, "--to", out := one.db.parent / "out")
        assert list(one.files(out).values()) == list(packed(session).values())


def test_a_packed_file_that_is_cut_short_is_reported_and_costs_no_rows(here):
    session = Codex().user("Hi").say("Hello")
    rows = here.holds(session).rows()
    [(path, data)] = packed(session).items()
    write(here.loses_its_files().home / path, data[:-20])
    assert f"{path}: the zstd file is cut short" in here.run("import", status=1).stderr
    assert here.rows() == rows
    assert "cut short" in dict(examine(str(here.db), quick=True))["files"].items[0][1]
    with pytest.raises(ClawgsError, match="differs"):
        here.run("restore", session.id)


def test_with_damaged_packed_bytes_a_rollout_comes_back_plain(here):
    session = Codex().user("Hi")
    here.holds(files=packed(session)).loses_its_files().sql("UPDATE originals SET data = zeroblob(length(data))")
    finding = dict(examine(str(here.db)))["archive"]
    assert (finding.status, [item.path for item in finding.items]) == ("warning", [f"{here.home / session.path}.zst"])
    here.run("restore", session.id)
    assert here.files() == {session.path: as_bytes(session.records)}


@pytest.mark.parametrize("data", [zstandard.compress(b"a download"), b"not packed at all"])
def test_a_tools_output_is_kept_as_it_is_whatever_its_name(here, data):
    session = Claude().user("Hi")
    before = here.holds(session, files={f"{session.folder}/{session.id}/tool-results/a.zst": data}).files()
    here.loses_its_files().run("restore", session.id)
    assert here.files() == before


@pytest.mark.parametrize("kind", [Claude, Codex, Pi, Gemini])
def test_the_last_good_version_comes_back_with_the_earlier_ones(box, here, kind):
    session = kind().user("First")
    versions = [as_bytes(session.records), as_bytes(kind().user("Second").records), b""]
    for data in versions:
        here.holds(files={session.path: data})
    here.loses_its_files().run("rebuild")
    assert here.sql("SELECT text, removed FROM events") == [("Second", 1)]
    here.run("restore", session.id, "--to", box.root / "out")
    assert "1 earlier version" in here.run("restore", session.id[:8]).stderr
    written = here.files(box.root / "out")
    path = min(written, key=len)
    assert written == {f"earlier/1/{path}": versions[0], path: versions[1]}


def test_a_loose_transcript_is_restored_only_to_a_folder(box, here):
    session = Claude().user("Hi")
    here.run("import", write(box.root / "loose/run.jsonl", session.records).parent)
    with pytest.raises(ClawgsError, match="--to DIR"):
        here.run("restore", session.id)
    here.run("restore", session.id, "--to", box.root / "out")
    assert here.files(box.root / "out") == {"run.jsonl": as_bytes(session.records)}


def test_a_session_known_only_from_its_prompts_says_so(here):
    here.holds(files={".claude/history.jsonl": as_bytes([history_line("Hi", Claude())])})
    with pytest.raises(ClawgsError, match="only the prompts"):
        here.run("restore", session_id(1))


WORDS = st.sampled_from(["type", "user", "message", "content", "payload", "id", "text", "session", "$set", "\ud800"])
VALUES = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=5) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=8,
)


@st.composite
def damaged(draw, sound):
    lines = st.sampled_from(sound.splitlines(keepends=True))
    piece = st.one_of(
        lines,
        st.builds(lambda line, cut: line[:cut], lines, st.integers(0, 200)),
        VALUES.map(lambda value: json.dumps(value).encode() + b"\n"),
        st.binary(max_size=20),
        st.sampled_from([b"\r\n", b"\xef\xbb\xbf", b"\0" * 9, b"[" * 2000]),
    )
    return draw(st.lists(st.lists(piece, max_size=5).map(b"".join), min_size=1, max_size=3))


@pytest.mark.parametrize("kind", ["Claude", "Codex", "Pi", "Gemini", "Gemini's document", "Claude's side file"])
@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(data=st.data())
def test_any_bytes_appended_in_any_pieces_come_back_the_same(machine, kind, data):
    session = {"Cl": Claude, "Co": Codex, "Pi": Pi, "Ge": Gemini}[kind[:2]]().user("Hi").run("ls", "a").say("Bye")
    path, sound = session.as_document() if "document" in kind else (session.path, as_bytes(session.records))
    if "side" in kind:
        path = f"{session.folder}/{session.id}/subagents/agent-a.meta.json"
    there = machine()
    empty_store.create_if_missing(there.db)
    file = write(there.home / path, b"")
    versions = []
    for piece in data.draw(damaged(sound)):
        append(file, piece)
        there.run("import")
        versions.append(there.files())
    # Of a document, the last version that was whole comes back.
    whole = [files for files in versions if path.endswith(".json") and jsonl.is_json(files[path])]
    expected = (whole or versions)[-1]
    [[owner]] = there.sql("SELECT session_id FROM transcripts WHERE named_session = ''")
    there.loses_its_files().run("restore", owner)
    assert there.files() == expected


@pytest.mark.parametrize("is_on_disk", [True, False])
def test_a_file_that_was_deleted_and_appended_to_comes_back_whole(here, is_on_disk):
    session = Claude().user("One").say("Two").user("Three").say("Four").user("Five").say("Six")
    here.holds(Claude().user("Use hunter2").say("Two"))
    for start in (0, 2, 4):
        here.holds(files={session.path: as_bytes(session.records[start : start + 2])})
    if is_on_disk:
        append(here.home / session.path, session.user("Not imported yet").records[-1:])
    else:
        here.loses_its_files()
    here.run("restore", session.id)
    assert here.files() == {session.path: as_bytes(session.records)}
    for _ in range(2):
        assert "Nothing to write" in here.run("restore", session.id).stderr
        here.holds()
    assert here.sql("SELECT count(*), max(removed) FROM events") == [(len(session.records), 0)]


def test_a_file_that_was_deleted_appended_to_and_then_redacted_comes_back_whole(here):
    session, secret = (Claude().user("One").say("Two").user(text) for text in ("Use it", "Use hunter2"))
    for records in (session.records[:2], secret.records[2:], session.records[2:]):
        here.holds(files={session.path: as_bytes(records)})
    here.run("restore", session.id)
    assert here.files() == {session.path: as_bytes(session.records)}
