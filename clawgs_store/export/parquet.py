"""The public tables as Parquet, a batch at a time: `TABLE/month=2026-03/STORE-0.parquet`."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from clawgs_store import __version__
from clawgs_store.db.connection import Store
from clawgs_store.errors import ClawgsError
from clawgs_store.export import columns
from clawgs_store.export.destination import export_folder
from clawgs_store.export.masker import Masker
from clawgs_store.export.session import masking_note
from clawgs_store.reports import listing, notes
from clawgs_store.utils import times
from clawgs_store.utils.text import require_among

try:
    import pyarrow as pa
    import pyarrow.dataset
    import pyarrow.parquet
except ImportError as error:
    raise ClawgsError("Parquet needs pyarrow. In the clone, install clawgs-store again as '.[parquet]'.") from error

# A batch ends at whichever comes first. These bound the memory that an export takes.
BATCH_ROWS, BATCH_CHARACTERS = 20_000, 4 << 20
OPEN_FILES = 64
ROWS_IN_A_FILE = 1_000_000
NO_MONTH = "unknown"
COMPRESSION = "zstd"

Row = dict[str, Any]


def write_tables(
    db: Store,
    folder: str | os.PathLike[str],
    tables: Iterable[str],
    filters: listing.Filters,
    mask: bool,
    replace: bool,
) -> tuple[dict[str, int], list[str]]:
    """Write the tables as of one commit. Return the rows in each, and notes."""
    masker = Masker(mask)
    if filters.project is not None and not listing.projects_named(db, filters.project):
        raise ClawgsError(f"no session belongs to a project called {filters.project!r}. `clawgs sessions` lists them.")
    manifest: Row = {"clawgs": __version__, "exported_at": times.now()}
    with export_folder(Path(folder), replace, manifest) as draft, db.reading():
        store_id = db.execute("SELECT id FROM store").fetchone()[0]
        condition, parameters = listing.conditions(db, filters)
        where = f"WHERE session_id IN (SELECT session_id FROM sessions AS s WHERE {condition})" if parameters else ""
        counts = {}
        for table in dict.fromkeys(require_among("table", name, columns.TABLES) for name in tables or columns.TABLES):
            # Event ids are unique only in their store, so a team's exports are joined on this too.
            rows = db.execute(f"SELECT *, ? AS store_id FROM {table} {where}", (store_id, *parameters))
            counts[table] = _write_table(rows, masker, columns.TABLES[table], draft / table, store_id)
        manifest.update(store_id=store_id, masked_secrets=masker.count if masker.is_on else None, rows=counts)
    return counts, [*notes.left_out(db), masking_note(masker)]


def _write_table(rows: sqlite3.Cursor, masker: Masker, dated_by: str | None, folder: Path, store_id: str) -> int:
    schema = pa.schema([(name, _type_of(name)) for name, *_ in rows.description])
    partitioned = schema.append(pa.field("month", pa.string())) if dated_by else schema
    counts: list[int] = []
    pyarrow.dataset.write_dataset(
        (_record_batch(batch, partitioned, dated_by) for batch in _batches(map(masker.row, rows))),
        folder,
        schema=partitioned,
        format="parquet",
        file_options=pyarrow.dataset.ParquetFileFormat().make_write_options(compression=COMPRESSION),
        basename_template=f"{store_id}-{{i}}.parquet",
        partitioning=["month"] if dated_by else None,
        partitioning_flavor="hive" if dated_by else None,
        use_threads=False,
        max_partitions=BATCH_ROWS,
        max_open_files=OPEN_FILES,
        max_rows_per_file=ROWS_IN_A_FILE,
        max_rows_per_group=BATCH_ROWS,
        file_visitor=lambda file: counts.append(file.metadata.num_rows),
    )
    if not counts:
        # Without a file, a query of this table would fail and not just find nothing.
        place = folder / f"month={NO_MONTH}" if dated_by else folder
        place.mkdir(parents=True, exist_ok=True)
        pyarrow.parquet.write_table(schema.empty_table(), place / f"{store_id}-0.parquet", compression=COMPRESSION)
    return sum(counts)


def _type_of(name: str) -> Any:
    if name in columns.TIMES:
        return pa.timestamp("ms", "UTC")
    if name in columns.FLAGS:
        return pa.bool_()
    return pa.int64() if name in columns.INTEGERS else pa.float64() if name in columns.REALS else pa.string()


def _batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    batch: list[Row] = []
    size = 0
    for row in rows:
        batch.append(row)
        size += len(row.get("text") or row.get("command") or "")
        if len(batch) >= BATCH_ROWS or size >= BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _record_batch(rows: list[Row], schema: Any, dated_by: str | None) -> Any:
    values = {name: [row[name] for row in rows] for name in rows[0]}
    if dated_by:
        values["month"] = [time[:7] if time else NO_MONTH for time in values[dated_by]]
    return pa.record_batch([_array(values[field.name], field) for field in schema], schema=schema)


def _array(values: list[Any], field: Any) -> Any:
    if field.name in columns.TIMES:
        # The snapshots' times are as the agent spelled them.
        return pa.array(map(times.normalized, values), pa.string()).cast(field.type)
    if field.name in columns.FLAGS:
        return pa.array(values, pa.int64()).cast(field.type)
    return pa.array(values, field.type)
