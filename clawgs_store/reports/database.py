"""The store as a sqlite-utils `Database`. Our public tables are views, to which it gives no `get` or `search`."""

from collections.abc import Generator, Iterable
from typing import Any

from sqlite_utils.db import Column, Database, Table

from clawgs_store.ingest.searchable import spaced

# The columns that identify a row of each view that has them.
KEYS = {
    "events": ["id"],
    "all_events": ["id"],
    "tool_calls": ["event_id"],
    "file_edits": ["event_id", "file_path"],
    "commits": ["event_id", "sha"],
    "snapshots": ["session_id"],
}


class ViewAsTable(Table):
    def exists(self) -> bool:
        return True

    @property
    def columns(self) -> list[Column]:
        places = {name: place for place, name in enumerate(KEYS[self.name], 1)}
        return [column._replace(is_pk=places.get(column.name, 0)) for column in super().columns]


class Events(ViewAsTable):
    def detect_fts(self) -> str:
        return "events_fts"

    def search(self, q: str, *args: Any, **options: Any) -> Generator[dict[str, Any], None, None]:
        """Search in FTS5's syntax, with Chinese, Japanese and Korean cut into words as the index has them."""
        return super().search(spaced(q) or q, *args, **options)

    def search_sql(
        self,
        columns: Iterable[str] | None = None,
        order_by: str | None = None,
        limit: int | None = None,
        offset: int | None = None,
        where: str | None = None,
        include_rank: bool = False,
    ) -> str:
        """Join the index on `id`. sqlite-utils would join it on `rowid`, which a view lacks."""
        names = [*(columns or self.columns_dict), *(["rank"] if include_rank else [])]
        return f"""SELECT {", ".join(f"[{name}]" for name in names)}
        FROM (SELECT rowid AS hit_id, rank FROM events_fts WHERE events_fts MATCH :query)
        CROSS JOIN {self.name} ON id = hit_id WHERE {where or 1}
        ORDER BY {order_by or "rank"} LIMIT {-1 if limit is None else limit:d} OFFSET {offset or 0:d}"""


class StoreDatabase(Database):
    def __getitem__(self, table_name: str) -> Any:
        return self.table(table_name) if table_name in KEYS else super().__getitem__(table_name)

    def table(self, table_name: str, **options: Any) -> Table:
        if table_name not in KEYS:
            return super().table(table_name, **options)
        return Events(self, table_name) if KEYS[table_name] == ["id"] else ViewAsTable(self, table_name)
