"""`clawgs export`."""

import sys
from pathlib import Path
from typing import Any

import click

from clawgs_store.cli.options import complete_project, complete_session, db_option
from clawgs_store.cli.output import note
from clawgs_store.cli.reading import open_history
from clawgs_store.export.columns import TABLES
from clawgs_store.utils.text import counted, printable

SUFFIXES = {".json": "json", ".parquet": "parquet"}


@click.command(
    epilog="""\b
Examples:
  clawgs export 3f2a9c1e -o session.md
  clawgs export 3f2a9c1e --format json --subagents
  clawgs export --format parquet -o history/
  clawgs export --format parquet -o costs/ --project shop --table usage
"""
)
@click.argument("session", metavar="[ID]", required=False, shell_complete=complete_session)
@click.option(
    "--format",
    "kind",
    type=click.Choice(["markdown", "json", "parquet"]),
    help="Default: as the output's name ends, else markdown.",
)
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), help="A file, or for Parquet a folder. Default: stdout."
)
@click.option("--force", is_flag=True, help="Replace the file, or an earlier export in the folder.")
@click.option("--no-mask", is_flag=True, help="Leave secrets as they are.")
@click.option("--turns", is_flag=True, help="Markdown and JSON: only the prompts and the final answers.")
@click.option("--subagents", is_flag=True, help="Markdown and JSON: the session's subagents too.")
@click.option("--copies", is_flag=True, help="Markdown and JSON: also the history that a fork copied.")
@click.option(
    "--project", metavar="NAME|PATH", shell_complete=complete_project, help="Parquet: only this project's sessions."
)
@click.option(
    "--table",
    "tables",
    type=click.Choice(list(TABLES)),
    metavar="NAME",
    multiple=True,
    help="Parquet: only this table. Can be repeated.",
)
@db_option
def command(
    session: str | None,
    kind: str | None,
    output: Path | None,
    force: bool,
    no_mask: bool,
    turns: bool,
    subagents: bool,
    copies: bool,
    project: str | None,
    tables: tuple[str, ...],
    db_path: str | None,
) -> None:
    """Write a session as Markdown or JSON, or the tables as Parquet.

    Secrets are masked. Masking knows them by shape and by label, so read an export before you share it.
    """
    output = None if str(output) == "-" else output
    kind = kind or SUFFIXES.get(output.suffix.lower() if output else "", "markdown")
    options: dict[str, Any] = {"mask": not no_mask, "replace": force}
    if kind == "parquet":
        if turns or copies:
            raise click.UsageError("--turns and --copies are for Markdown and JSON.")
        if not output:
            raise click.UsageError("Parquet needs a folder. Name one with -o.")
        history = open_history(db_path)
        rows, notes = history.export_tables(output, tables, project=project, session=session, **options)
        print(printable(f"Wrote {counted(sum(rows.values()), 'row')} of {counted(len(rows), 'table')} to {output}."))
    else:
        if project is not None or tables:
            raise click.UsageError("--project and --table need --format parquet.")
        if session is None:
            raise click.UsageError("name a session, or export all with --format parquet -o FOLDER.")
        if turns and copies:
            raise click.UsageError("--turns and --copies do not go together.")
        options |= {"format": kind, "view": "turns" if turns else "all", "copies": copies, "subagents": subagents}
        notes = open_history(db_path).export(session, output or sys.stdout.buffer, **options)
    note(*notes)
