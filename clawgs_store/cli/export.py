"""`clawgs export`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from clawgs_store.cli.options import complete_project, complete_session, db_option
from clawgs_store.errors import ClawgsError
from clawgs_store.export.columns import TABLES
from clawgs_store.reports.session_ids import resolve

if TYPE_CHECKING:
    from clawgs_store.db.connection import Store
    from clawgs_store.export.masker import Masker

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
    from clawgs_store.cli.output import note
    from clawgs_store.cli.store import current_store
    from clawgs_store.export.masker import Masker
    from clawgs_store.utils.text import counted

    output = None if str(output) == "-" else output
    kind = kind or SUFFIXES.get(output.suffix.lower() if output else "", "markdown")
    masker = Masker(not no_mask, for_display=kind == "markdown")
    if kind == "parquet":
        if turns or copies:
            raise click.UsageError("--turns and --copies are for Markdown and JSON.")
        if not output:
            raise click.UsageError("Parquet needs a folder. Name one with -o.")
        _export_tables(db_path, session, project, tables, masker, output, force)
    else:
        if project is not None or tables:
            raise click.UsageError("--project and --table need --format parquet.")
        if session is None:
            raise click.UsageError("name a session, or export all with --format parquet -o FOLDER.")
        if turns and copies:
            raise click.UsageError("--turns and --copies do not go together.")
        db = current_store(db_path)
        with db.reading():
            _export_session(db, _chosen(db, session, subagents, copies), kind, turns, copies, masker, output, force)
    note("Secrets were not masked." if no_mask else f"Masked {counted(masker.count, 'secret')}.")


def _chosen(db: Store, typed: str, subagents: bool, copies: bool) -> list[str]:
    """The sessions to write. Says what that leaves out."""
    from clawgs_store.cli.output import note
    from clawgs_store.reports import listing
    from clawgs_store.utils.text import counted

    session_id, *helpers = listing.family(db, resolve(db, typed))
    if helpers and not subagents:
        note(f"Left out {counted(len(helpers), 'subagent')}; --subagents adds them.")
    if not copies and listing.sessions_by_id(db, [session_id])[session_id]["forked_from"]:
        note("This is a fork. --copies adds any history that it copied from another session.")
    return [session_id, *helpers] if subagents else [session_id]


def _export_session(
    db: Store, ids: list[str], kind: str, turns: bool, copies: bool, masker: Masker, output: Path | None, force: bool
) -> None:
    from clawgs_store.export import destination, markdown, session

    parts = session.read(
        db, ids, masker, "turns" if turns else "all", copies, None if kind == "json" else markdown.COLUMNS
    )
    pieces = session.as_json(parts, masker) if kind == "json" else markdown.as_markdown(parts)
    if output:
        destination.write_file(output, pieces, force)
    else:
        sys.stdout.buffer.writelines(map(str.encode, pieces))
        sys.stdout.flush()


def _export_tables(
    db_path: str | None,
    session: str | None,
    project: str | None,
    tables: tuple[str, ...],
    masker: Masker,
    folder: Path,
    force: bool,
) -> None:
    from clawgs_store.cli.store import current_store, note_left_out_history
    from clawgs_store.export.parquet import write_tables
    from clawgs_store.reports import listing
    from clawgs_store.utils.text import counted, printable

    db = current_store(db_path)
    if project is not None and not (project and listing.projects_named(db, project)):
        raise ClawgsError(f"no session belongs to a project called {project!r}. `clawgs sessions` lists them.")
    filters = listing.Filters(project=project, session_id=None if session is None else resolve(db, session))
    counts = write_tables(db, folder, dict.fromkeys(tables or TABLES), filters, masker, force)
    print(printable(f"Wrote {counted(sum(counts.values()), 'row')} of {counted(len(counts), 'table')} to {folder}."))
    note_left_out_history(db)
