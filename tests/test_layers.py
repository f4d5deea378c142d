"""The "knows nothing of" column of docs/architecture.md."""

import ast
import re
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import clawgs_store
from clawgs_store.agents import AGENTS

PACKAGE = Path(clawgs_store.__file__).parent
PARTS = sorted({path.stem for path in PACKAGE.iterdir() if not path.name.startswith("__") and path.suffix != ".typed"})
FRONT_ENDS = ["cli", "web", "mcp"]
KNOW_AGENTS = ["agents", "extract", "emit", "crew", "demo"]
WRITING = ["ingest.writer", "ingest.intake", "maintenance.forget", "archive.cursors"]
TRANSCRIPTS = ["agents.reader", "agents.peek", "facts", "archive.chunks"]

FORBIDDEN = {
    "facts": PARTS,
    "utils": [part for part in PARTS if part not in ("utils", "errors")],
    "agents": ["db", "archive", "sources", "ingest"],
    "db": ["agents", "facts", "archive"],
    "archive": ["agents", "ingest"],
    "sources": ["ingest"],
    "live": ["emit", "httpx"],
    "emit": TRANSCRIPTS,
    "web": WRITING,
    "crew": TRANSCRIPTS,
}


def files_of(part):
    return [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]


@cache
def imported_by(file):
    """Every dotted name that a file imports, anywhere in it, less the package's own name."""
    names = set()
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{file} has a relative import"
            names.update(f"{node.module}.{alias.name}" for alias in node.names)
    return {name.removeprefix("clawgs_store.") for name in names}


def imports_of(part):
    return {name for file in files_of(part) for name in imported_by(file)}


def code_of(file):
    """The names and strings in a file. Docstrings and examples in help are for people, and may say anything."""
    tree = ast.parse(file.read_text())
    prose = [node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)]
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            if node not in prose and "Examples:" not in node.value:
                yield node.value
        else:
            yield from filter(None, (getattr(node, field, None) for field in ("id", "attr", "module", "name", "arg")))


@pytest.mark.parametrize("part", FORBIDDEN)
def test_a_part_imports_nothing_that_it_should_not_know(part):
    names = imports_of(part)
    assert names
    assert {name for name in names if f"{name}.".startswith(tuple(f"{other}." for other in FORBIDDEN[part]))} == set()


def test_only_commands_know_the_command_line():
    assert [part for part in PARTS if {"cli", "click"} & {name.partition(".")[0] for name in imports_of(part)}] == [
        "cli"
    ]


def test_parts_depend_on_each_other_in_one_direction():
    uses = {part: {name.partition(".")[0] for name in imports_of(part)} & set(PARTS) - {part} for part in PARTS}
    assert list(TopologicalSorter(uses).static_order())[-1] == "cli"


def test_the_front_ends_hold_no_sql():
    sql = re.compile(r"\b(SELECT .*FROM|INSERT .*INTO|UPDATE .*SET|DELETE FROM|PRAGMA)\b", re.DOTALL)
    files = [file for part in FRONT_ENDS for file in files_of(part)]
    assert [(file.name, text) for file in files for text in code_of(file) if sql.search(text)] == []


def test_only_the_parts_about_agents_name_one():
    # `claude-hook-notify` is the name of a command, and a cursor is also a place in a file or a list.
    names = "|".join(re.escape(name) for name in AGENTS if name != "cursor")
    named = re.compile(rf"(?<![a-z])({names})(?![a-z]|.hook.notify)", re.IGNORECASE)
    # These commands are the front ends of the parts that may.
    leaves = tuple(KNOW_AGENTS)
    files = [file for part in PARTS if part not in KNOW_AGENTS for file in files_of(part)]
    texts = [(file, text) for file in files if not file.name.startswith(leaves) for text in code_of(file)]
    assets = [*PACKAGE.glob("web/*/*.html"), *PACKAGE.glob("web/static/*"), *PACKAGE.parent.glob("sql/views/*")]
    texts += [(file, line) for file in assets for line in file.read_text().splitlines()]
    assert [(str(file.relative_to(PACKAGE.parent)), text) for file, text in texts if named.search(text)] == []
