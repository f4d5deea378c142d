"""Options that several commands share."""

from typing import TYPE_CHECKING

import click

from clawgs_store.errors import ClawgsError

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem


def _inherit_db(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    """`--db` works before the command's name as well as after it."""
    if value is not None:
        ctx.meta["db_path"] = value
    return ctx.meta.get("db_path")


db_option = click.option(
    "--db",
    "db_path",
    metavar="PATH",
    type=click.Path(readable=False),
    callback=_inherit_db,
    help="The store. Default: $CLAWGS_DB, else clawgs.db in your data folder.",
)

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON array.")
pretty_option = click.option("--pretty", is_flag=True, help="Indent the JSON.")


def complete_session(ctx: click.Context, param: click.Parameter, typed: str) -> "list[CompletionItem]":
    from clawgs_store.cli.completion import sessions

    return sessions(ctx.meta.get("db_path"), typed)


def complete_project(ctx: click.Context, param: click.Parameter, typed: str) -> "list[CompletionItem]":
    from clawgs_store.cli.completion import projects

    return projects(ctx.meta.get("db_path"), typed)


class When(click.ParamType[str]):
    """A date, a time or a span back from now, as a stored timestamp. With `end`, a date means the end of that day."""

    name = "when"

    def __init__(self, end: bool = False) -> None:
        self.end = end

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> str:
        from clawgs_store.utils.times import parse_when

        try:
            return parse_when(value, end=self.end)
        except ClawgsError as error:
            self.fail(str(error), param, ctx)
