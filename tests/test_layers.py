"""The "knows nothing of" column of docs/architecture.md, as far as imports can show it."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import clawgs_store
from clawgs_store.agents import AGENTS

PACKAGE = Path(clawgs_store.__file__).parent
FORMATS = [f"agents.{name}" for name in AGENTS]
WRITING = ["ingest", "maintenance.forget", "maintenance.restore", "archive.cursors"]
TRANSCRIPTS = [*FORMATS, "agents.reader", "agents.peek", "utils.jsonl", "facts", "archive.chunks"]

FORBIDDEN = {
    "facts": [path.stem for path in PACKAGE.iterdir()],
    "agents": ["db", "archive", "sources", "ingest"],
    "db": [*FORMATS, "agents.reader"],
    "ingest": FORMATS,
    "extract": FORMATS,
    "export": FORMATS,
    "maintenance": FORMATS,
    "archive": FORMATS,
    "sources": FORMATS,
    "live": ["emit", "httpx"],
    "emit": TRANSCRIPTS,
    "web": WRITING + FORMATS,
    "crew": TRANSCRIPTS,
}


def imports_of(part):
    """Every dotted name that a part of the package imports, anywhere in its files, less the package's own name."""
    names = set()
    for file in [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]:
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{file} has a relative import"
                names.update(f"{node.module}.{alias.name}" for alias in node.names)
    return {name.removeprefix("clawgs_store.") for name in names}


PARTS = sorted({path.stem for path in PACKAGE.iterdir() if not path.name.startswith("__") and path.suffix != ".typed"})


@pytest.mark.parametrize("part", FORBIDDEN)
def test_a_part_imports_nothing_that_it_should_not_know(part):
    names = imports_of(part)
    assert names
    assert {name for name in names if f"{name}.".startswith(tuple(f"{other}." for other in FORBIDDEN[part]))} == set()


def test_only_commands_know_the_command_line():
    assert [part for part in PARTS if {"cli", "click"} & {name.partition(".")[0] for name in imports_of(part)}] == [
        "cli"
    ]


def test_dependencies_run_in_one_direction():
    uses = {part: {name.partition(".")[0] for name in imports_of(part)} & set(PARTS) - {part} for part in PARTS}
    assert list(TopologicalSorter(uses).static_order())[-1] == "cli"
