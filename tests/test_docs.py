"""The manual stays true: its reference is current, its links lead somewhere, and its examples run."""

import re
import runpy
import shlex
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from clawgs_store.cli.group import clawgs
from clawgs_store.demo import write_history

TOP = Path(__file__).parents[1]
PAGES = [TOP / "README.md", *sorted(TOP.glob("docs/*.md")), *sorted(TOP.glob("references/*.md"))]
REFERENCE = runpy.run_path(str(TOP / "docs/make_commands.py"))
# The others serve until stopped, change things, or need an id or a file of the reader's own. They are only parsed.
RUN = {"search", "sessions", "usage", "query", "defaults", "demo", "doctor", "rebuild"}


def blocks(page, languages):
    return re.findall(f"^```(?:{languages})\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def examples():
    """The arguments of each `clawgs` line in the pages' shell blocks and in `--help`, up to any pipe."""
    texts = [block for page in PAGES if page.name != "SKILL.md" for block in blocks(page, "sh")]
    texts += [context.command.epilog or "" for context in REFERENCE["contexts"]()]
    for text in texts:
        for line in re.findall(r"""(?:^ *|\| )clawgs ((?:"[^"]*"|'[^']*'|\\\n|[^\n|<>#&;])*)""", text, re.MULTILINE):
            yield tuple(shlex.split(line.replace("\\\n", " ")))


def test_the_command_reference_is_current():
    # In a new process, since click remembers the help option of a command that another test ran without its group.
    code = "import runpy, sys; print(end=runpy.run_path(sys.argv[1])['page']())"
    page = subprocess.check_output([sys.executable, "-c", code, TOP / "docs/make_commands.py"], encoding="utf-8")
    assert REFERENCE["PAGE"].read_text() == page, "run docs/make_commands.py"


def test_every_command_has_help_and_an_example():
    used = {example[0] for example in examples()}
    assert [name for name in clawgs.list_commands(None) if name not in used] == []
    assert [context.command_path for context in REFERENCE["contexts"]() if not context.command.help] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall("^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_each_example_names_real_commands_and_options():
    for arguments in examples():
        command, rest = clawgs, list(arguments)
        while isinstance(command, click.Group) and rest and not rest[0].startswith("-"):
            command = command.get_command(click.Context(command), rest.pop(0))
            assert command, arguments
        command.make_parser(click.Context(command)).parse_args(rest)


def test_the_examples_that_only_read_run_on_the_demo_history(box, monkeypatch):
    write_history(box.home)
    monkeypatch.chdir(box.home)
    for arguments in dict.fromkeys(examples()):
        if arguments[0] in RUN and "--session" not in arguments:
            result = CliRunner().invoke(clawgs, arguments, input="SELECT 1")
            assert result.exit_code == 0, (arguments, result.output, result.exception)


def without_event_ids(text):
    return re.sub(r"\[\d{9,}\]", "[EVENT]", text).split()


def test_the_output_in_the_guides_is_what_the_demo_history_gives(box):
    write_history(box.home, datetime(2026, 3, 6, 17, tzinfo=UTC))
    box.run("import")
    text = "".join(block for page in PAGES for block in blocks(page, "console"))
    pattern = r"^\$ clawgs ((?:search|sessions|show|usage|report|query) .*)\n((?:(?!\$ ).*\n)*)"
    shown = re.findall(pattern, text, re.MULTILINE)
    assert shown
    for command, output in shown:
        assert without_event_ids(box.run(*shlex.split(command)).stdout) == without_event_ids(output), command


def test_the_library_example_runs():
    [example] = blocks(TOP / "references/schema-v2.md", "python")
    names = {}
    exec(example, names)
    assert names["output"].stats.events_seen == 1


def test_ci_runs_the_test_command_of_the_readme():
    [command] = [block.strip() for block in blocks(TOP / "README.md", "sh") if "pytest" in block]
    assert command in (TOP / ".ci/run").read_text()
