"""The config, and making houses and workers."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from clawgs_store.crew import scaffold
from clawgs_store.crew.house import House
from clawgs_store.errors import ClawgsError
from clawgs_store.utils import jsonc

COMMENTED = """\
// My house: "workers": []
{
  "mine": {"workers": ["a // b", "],"]},
  "clawas": {
    "workers": [
      { "id": "old", "workspace": " homes/old ", "title": " ", "colour": 3 } // the first
      /* room for more ] */
    ],
  },
}
"""


def is_subsequence(short, long):
    rest = iter(long)
    return all(character in rest for character in short)


def test_create_makes_the_home_links_entry_and_crew_line(crew):
    done = crew.run("create", "Watch the release notes", "--no-start")

    home = crew.root / "clawas/watch-the-release-notes-clawa"
    assert done.stdout == "watch-the-release-notes-clawa: created in slot 1\n"
    assert "Watch the release notes" in (home / "CLAW.md").read_text()
    assert {path.name for path in home.iterdir()} == {*scaffold.OWN_FILES, "HUMAN.md", "CLAWAS.md"}
    assert os.readlink(home / "HUMAN.md") == "../../HUMAN.md"
    assert (home / "CLAWAS.md").read_text().endswith(f"## Home crew\n\n- **`{home.name}`** — Watch the release notes\n")
    [entry] = jsonc.loads(crew.config.read_text())["clawas"]["workers"]
    settings = {"emoji": "🛠️", "enabled": True, "autostart": True, "thinking": "medium"}
    assert entry == {"id": home.name, "title": home.name, "cwd": f"clawas/{home.name}", **settings}


@pytest.mark.parametrize("text", [COMMENTED, "\ufeff" + COMMENTED.replace("\n", "\r\n")])
def test_create_only_adds_to_the_config(crew, text):
    crew.config.write_bytes(text.encode())
    crew.config.chmod(0o640)

    house, _ = scaffold.create_worker(crew.house, "Docs")

    after = crew.config.read_bytes().decode()
    assert is_subsequence(text, after)
    assert '"colour": 3 }, // the first' in after
    assert after.count("\r") in (0, after.count("\n"))
    assert crew.config.stat().st_mode & 0o777 == 0o640
    assert [(w.title, w.cwd) for w in house.workers] == [("old", "homes/old"), ("docs-clawa", "clawas/docs-clawa")]


@pytest.mark.parametrize(
    ("workers", "cause"),
    [
        ("[{]", "line 2 column"),
        ("[] /* never closed", "line 2 column"),
        ("null", "`workers`"),
        ('[{"cwd": "a"}]', "`id`"),
        ('[{"id": "a"}]', "no `cwd`"),
        ('[{"id": "../a", "cwd": "a"}]', "id cannot be"),
        ('[{"id": "a", "cwd": "a\\u0000"}]', "NUL"),
        ('[{"id": "a", "cwd": "a\\ud800"}]', "surrogate"),
        ('[{"id": "a", "cwd": "a", "enabled": "yes"}]', r"workers\[0\].enabled"),
        ('[{"id": "a", "cwd": "a", "reportMode": "loud"}]', r"workers\[0\].reportMode"),
        ('[{"id": "a", "cwd": "a"}, {"id": "A", "cwd": "b"}]', "Two workers have the id"),
        pytest.param("[" * 100_000, "(recursion|Stack overflow)", id="deep"),
        pytest.param(" " * 2**20, "larger than 1 MiB", id="huge"),
    ],
)
def test_a_bad_config_is_refused_with_its_cause(crew, workers, cause):
    crew.config.write_text(f'// A comment\n{{"clawas": {{"workers": {workers}}}}}')
    with pytest.raises(ClawgsError, match=f"claw.jsonc .*{cause}"):
        House(crew.root)


def test_a_bad_config_is_a_one_line_error_and_nothing_is_made(crew):
    crew.config.write_text('{"clawas": ')
    before = crew.files()
    [error] = crew.run("create", "Docs", "--no-start", status=1).stderr.splitlines()
    assert "claw.jsonc is not a valid config" in error
    assert crew.files() == before


def test_a_failure_at_the_last_step_undoes_the_rest(crew, monkeypatch):
    def disk_full_for_config(path, data, replace_file=scaffold.replace_file):
        if path == crew.config:
            raise OSError("No space left on device")
        replace_file(path, data)

    (crew.root / "HUMAN.md").unlink()
    before = crew.files()
    monkeypatch.setattr(scaffold, "replace_file", disk_full_for_config)
    with pytest.raises(OSError, match="No space"):
        scaffold.create_worker(crew.house, "Docs")
    assert crew.files() == before


@pytest.mark.parametrize(
    ("purpose", "expected"),
    [
        ("  Fix CI, now! ", "fix-ci-now-clawa"),
        ("日本語", "new-clawa"),
        ("docs clawa", "docs-clawa"),
        ("../../$(etc)", "etc-clawa"),
        ("word " * 20, "word-" * 11 + "clawa"),
        ("x" * 70, "x" * 56 + "-clawa"),
    ],
)
def test_the_id_comes_from_the_purpose(purpose, expected):
    assert scaffold.id_for(purpose) == expected


def test_workers_made_at_once_all_get_an_id_and_an_entry(crew):
    (crew.root / "clawas/docs-clawa-2").mkdir(parents=True)
    with ThreadPoolExecutor() as pool:
        list(pool.map(scaffold.create_worker, [crew.house] * 3, ["Docs"] * 3))
    assert [worker.id for worker in crew.house.workers] == ["docs-clawa", "docs-clawa-3", "docs-clawa-4"]
    assert (crew.root / "CLAWAS.md").read_text().count("— Docs\n") == 3


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("# Crew\n", "# Crew\n\n## Home crew\n\n- **`a`** — \\1\n"),
        ("## Home crew\r\n- one\r\n", "## Home crew\r\n- one\r\n- **`a`** — \\1\r\n"),
        ("- **`[clawa-name]`** — what for\nEnd\n", "- **`a`** — \\1\nEnd\n"),
        ("Ask **`a`** first.\n", "Ask **`a`** first.\n"),
    ],
)
def test_the_crew_map_gets_one_line(before, after):
    assert scaffold.with_crew_line(before, "a", "\\1") == after


def test_init_keeps_files_and_refuses_a_house(box):
    (box.home / "AGENTS.md").write_text("Mine")
    box.run("crew", "init")
    assert (box.home / "AGENTS.md").read_text() == "Mine"
    assert House.find(box.home / "some/folder").workers == []
    assert "already a house" in box.run("crew", "init", status=1).stderr


def test_a_target_is_a_slot_then_an_id_then_a_title(crew):
    house = crew.hire(
        {"id": "off", "enabled": False}, {"id": "a", "title": "B"}, {"id": "b", "title": "T"}, {"id": "c", "title": "t"}
    )
    assert [house.worker(target).id for target in ("1", "B", "C")] == ["a", "b", "c"]
    for target, cause in (("off", "no enabled worker"), ("0", "no enabled worker"), ("T", "title of b and c")):
        with pytest.raises(ClawgsError, match=cause):
            house.worker(target)
