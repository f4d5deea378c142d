"""Options that several commands share."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem


def _inherit_db(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    """Let `--db` work before the command's name as well as after it."""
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
mask_option = click.option("--mask", is_flag=True, help="Print [masked] in place of each credential.")
pretty_option = click.option("--pretty", is_flag=True, help="Indent the JSON.")


def limit_option(help: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return click.option("-n", "--limit", type=click.IntRange(0, 2**31), metavar="N", help=f"{help} 0 is all.")


def complete_session(ctx: click.Context, param: click.Parameter, typed: str) -> "list[CompletionItem]":
    from clawgs_store.cli.completion import sessions

    return sessions(ctx.meta.get("db_path"), typed)


def complete_project(ctx: click.Context, param: click.Parameter, typed: str) -> "list[CompletionItem]":
    from clawgs_store.cli.completion import projects

    return projects(ctx.meta.get("db_path"), typed)
