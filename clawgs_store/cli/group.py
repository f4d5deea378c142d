"""The command group. Each command is `command` in a module of its own, imported only when it runs."""

import importlib

import click
from click.exceptions import NoSuchCommand

from clawgs_store import __version__
from clawgs_store.cli.options import db_option
from clawgs_store.cli.running import INTERRUPTED, closed_pipe_allowed, fail
from clawgs_store.utils.log import log_to_stderr

SECTIONS = {
    "Import and browse": ["setup", "serve", "import", "watch", "sources", "embed"],
    "Read your history": ["search", "sessions", "show", "report", "usage", "query", "mcp"],
    "Trace code to its conversation": ["blame", "why", "recover"],
    "Live sessions": ["status", "jump", "resume", "hooks"],
    "Look after the store": ["backup", "restore", "forget", "merge", "export", "secrets", "rebuild", "doctor"],
    "For clients of clawgs 0.3": [
        "extract",
        "emit",
        "tmux-emit",
        "tmux-notify",
        "claude-hook-notify",
        "defaults",
        "demo",
    ],
    "Clawa specialists": ["crew"],
}

EXAMPLES = """\b
Examples:
  clawgs setup
  clawgs serve
  clawgs search "connection refused" --since 30d
  clawgs sessions --file src/cart.py
  clawgs usage --by month
"""


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in SECTIONS.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = "import_" if cmd_name == "import" else cmd_name.replace("-", "_")
        command: click.Command = importlib.import_module(f"{__package__}.{module}").command
        return command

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
        for section, names in SECTIONS.items():
            commands = {name: self.get_command(ctx, name) for name in names}
            with formatter.section(section):
                formatter.write_dl([(name, cmd.get_short_help_str(90)) for name, cmd in commands.items() if cmd])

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
    log_to_stderr()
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
