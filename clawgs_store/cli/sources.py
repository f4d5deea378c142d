"""`clawgs sources`."""

from contextlib import closing

import click

from clawgs_store.cli.options import db_option, json_option
from clawgs_store.cli.output import note, print_json, print_table
from clawgs_store.cli.store import current_store
from clawgs_store.db.connection import open_to_change
from clawgs_store.db.location import require_if_named, store_path
from clawgs_store.errors import ClawgsError
from clawgs_store.ingest.opening import open_followed
from clawgs_store.sources import roots
from clawgs_store.utils.text import printable


@click.group(
    invoke_without_command=True,
    epilog="""\b
Examples:
  clawgs sources
  clawgs sources remove /mnt/old-laptop
""",
)
@click.option("--all", "with_absent", is_flag=True, help="Include the folders of absent agents, as --json does.")
@json_option
@db_option
def command(with_absent: bool, as_json: bool, db_path: str | None) -> None:
    """List the files and folders that the store follows.

    `clawgs import PATH` adds one.
    """
    if click.get_current_context().invoked_subcommand:
        return
    with closing(current_store(db_path, sources=[])) as db:
        followed = roots.sources(db)
        shown = followed if with_absent or as_json else roots.in_use(db, followed) or followed
        rows = [roots.describe(db, source) for source in shown]
    if as_json:
        print_json(rows)
    elif rows:
        cells = [
            [row["agent"] or "any", row["transcripts"], row["only_in_store"], (row["since"] or "")[:10], _place(row)]
            for row in rows
        ]
        print_table(["agent", "transcripts", "only in store", "since", "path"], cells, keep=["path"])
    else:
        note("The store follows nothing. `clawgs import PATH` adds a source.")


@command.command(
    epilog="""\b
Examples:
  clawgs sources remove ~/.gemini
"""
)
@click.argument("path", type=click.Path(readable=False))
@db_option
def remove(path: str, db_path: str | None) -> None:
    """Stop following each source at or under PATH.

    Their sessions stay in the store; `clawgs forget` erases those. `clawgs import PATH` follows one again.
    """
    require_if_named(db_path)
    open_followed(db_path).close()
    with closing(open_to_change(store_path(db_path))) as db:
        removed = roots.unfollow(db, path)
    if not removed:
        raise ClawgsError(f"no source is at or under {path}. `clawgs sources` lists them.")
    for source in removed:
        print(f"No longer following {printable(source.path)}")


def _place(row: dict[str, object]) -> str:
    return f"{row['path']}{'' if row['exists'] else ' (not there)'}"
