"""The command group. Each command is `command` in a module of its own, imported only when it runs."""

import importlib
from typing import Any

import click
from click.exceptions import NoSuchCommand

from clawgs_store import __version__
from clawgs_store.cli.options import db_option
from clawgs_store.cli.running import INTERRUPTED, closed_pipe_allowed, fail

# `--help` is made from these two tables alone, so that it loads no command.
MAIN_COMMANDS = {
    "serve": "Import your history, and open it in the browser.",
    "search": "Find a session by a question, a few words or an error.",
    "blame": "Show the conversation behind each line of a file.",
    "usage": "See the tokens used, and what they cost.",
    "setup": "Keep the store current, and let your agents use it.",
}

OTHER_COMMANDS = {
    "Read history": ["sessions", "show", "report", "query", "export", "mcp"],
    "Trace code": ["why", "recover"],
    "Running agents": ["status", "jump", "resume", "hooks", "crew"],
    "Fill the store": ["import", "watch", "sources", "merge", "embed"],
    "Look after it": ["backup", "restore", "forget", "secrets", "doctor", "rebuild"],
    "For 0.3's clients": ["extract", "emit", "tmux-emit", "tmux-notify", "defaults", "demo", "claude-hook-notify"],
}

EXAMPLES = """\
`clawgs COMMAND --help` explains any command.

\b
Examples:
  clawgs serve --demo
  clawgs search how did we fix the flaky login test
  clawgs blame src/cart.py -L 40,60
  clawgs usage --by project --since 30d
"""


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*MAIN_COMMANDS, *(name for names in OTHER_COMMANDS.values() for name in names)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = "import_" if cmd_name == "import" else cmd_name.replace("-", "_")
        command: click.Command = importlib.import_module(f"{__package__}.{module}").command
        return command

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[Any]:
        """Offer commands by their names alone. click would load each one for its help."""
        from click.shell_completion import CompletionItem

        names = [name for name in self.list_commands(ctx) if name.startswith(incomplete)]
        offers = [CompletionItem(name, help=MAIN_COMMANDS.get(name)) for name in names]
        return offers + click.Command.shell_complete(self, ctx, incomplete)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] == "help" and not ctx.resilient_parsing:
            args = [*args[1:], "--help"]
        try:
            return super().resolve_command(ctx, args)
        except NoSuchCommand as error:
            # click suggests only among the commands that are loaded.
            raise NoSuchCommand(error.command_name, possibilities=self.list_commands(ctx), ctx=ctx) from None

    def invoke(self, ctx: click.Context) -> object:
        with closed_pipe_allowed():  # click would exit 1.
            return super().invoke(ctx)
        return None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Start here"):
            formatter.write_dl(list(MAIN_COMMANDS.items()))
        with formatter.section("More commands"):
            formatter.write_dl([(job, ", ".join(names)) for job, names in OTHER_COMMANDS.items()])

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Not indented, or the examples would seem to belong to the last section."""
        formatter.write_paragraph()
        formatter.write_text(self.epilog or "")


@click.group("clawgs", cls=LazyGroup, epilog=EXAMPLES, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, "-V", "--version", message="clawgs %(version)s")
@db_option
def clawgs(db_path: str | None) -> None:
    """The history and live state of your coding agents, in one searchable SQLite database."""


def dispatch() -> int | None:
    """Run the command that the arguments name, and return its exit code."""
    try:
        status: int | None = clawgs.main(prog_name="clawgs", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except (click.MissingParameter, click.NoSuchOption, NoSuchCommand) as error:
        command = error.ctx.command_path if error.ctx else "clawgs"
        return fail(f"{error.format_message()} See `{command} --help`.", error.exit_code)
    except click.ClickException as error:
        return fail(error.format_message(), error.exit_code)
    except click.Abort:
        return INTERRUPTED
    return status
