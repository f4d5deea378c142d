"""The notebook, the skill and the examples in the docs, run on the demo history."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from clawgs_store.demo import write_history
from clawgs_store.demo.stories import SHOP
from rows import take_in
from sandbox import CLAWGS
from transcripts import Claude

TOP = Path(__file__).parents[2]
SKILL = "references/SKILL.md"


@pytest.fixture(autouse=True)
def demo(box):
    write_history(box.home)
    take_in()


def blocks(path, language):
    return re.findall(f"```{language}\n(.*?)```", (TOP / path).read_text(encoding="utf-8"), re.DOTALL)


def executed(sources):
    names = {}
    for source in sources:
        exec(source, names)
    names["db"].close()
    return names


def test_the_notebook_plots_all_the_cost(box, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    cells = json.loads((TOP / "docs/example.ipynb").read_text())["cells"]
    assert not any(cell.get("outputs") for cell in cells), "outputs would publish someone's history"
    names = executed("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    [total] = box.column("SELECT sum(cost_usd) FROM usage")
    assert sum(bar.get_height() for bar in names["chart"].patches) == pytest.approx(total)
    assert names["outcomes"].loc["Bash", "rejected"] == 1
    assert list(names["hits"].snippet.str.contains("failed", case=False)) == [True] * 10


def test_the_notebook_marks_a_day_that_has_unpriced_usage(box, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    Claude(900, model="homemade", start="2040-05-06T12:00:00").say("Done").save(box.home)
    cells = json.loads((TOP / "docs/example.ipynb").read_text())["cells"]
    names = executed("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    assert [label.get_text() for label in names["chart"].get_xticklabels()][-2:] == ["05 May", "06 May +?"]


def test_the_examples_in_the_docs_run(box):
    names = executed(blocks("docs/notebooks.md", "python"))
    assert [call["tool_name"] for call in names["rejected"]] == ["Bash"]
    assert names["call"]["tool_name"] == "Bash" and {row["speaker"] for row in names["said"]} == {"person"}
    assert names["turns"][0]["speaker"] == "person" and names["costs"].cost_usd.sum() > 0
    assert "end_turn" in set(names["stops"].stop_reason)
    assert set(names["hits"].project) == {SHOP}
    [by_model], [matches] = blocks("docs/usage.md", "sql"), blocks("docs/schema.md", "sql")
    assert box.column(by_model)[0] == "claude-opus-4-6"
    assert box.sql(matches)


# What each command of the skill must find, in order.
EXPECTED = [
    *["Fix orders paid twice"] * 4,
    "Keep the database",
    "9d41b07",
    "9d41b07",
    "Why orders were paid twice",
    "0014_seen_events.sql",
    "claude-opus-4-6",
    "Keep the database",
    "pytest",
    "[]",
]


def test_each_command_in_the_skill_finds_what_it_should_in_little_output(box):
    [(event, session)] = box.sql("SELECT id, substr(session_id, 1, 8) FROM events WHERE subtype = 'rejection'")
    env = {"EVENT": str(event), "SESSION": session, "PROJECT": SHOP}
    env["PATH"] = f"{Path(CLAWGS).parent}:{box.env['PATH']}"
    script = re.sub("^(?=clawgs |echo )", "echo NEXT; ", "".join(blocks(SKILL, "sh")), flags=re.MULTILINE)
    commands = script.split("echo NEXT; ")[1:]
    assert all("--mask" in command for command in commands if not command.startswith("clawgs usage"))
    assert all("--project ." in command or ":project" in command for command in commands if " show " not in command)
    script = script.replace("--project .", '--project "$PROJECT"')
    done = subprocess.run(["bash", "-euo", "pipefail", "-c", script], env=box.env | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for output, expected in zip(done.stdout.split("NEXT\n")[1:], EXPECTED, strict=True):
        assert expected in output
        assert len(output) < 4000


def test_the_skill_names_only_columns_that_exist(box):
    rows = re.findall(r"^\| `(\w+)` \| (.*) \|$", (TOP / SKILL).read_text(encoding="utf-8"), re.MULTILINE)
    assert rows
    for table, columns in rows:
        assert box.sql(f"SELECT {columns} FROM {table}") or table == "live_sessions"
