"""Datasette, set up for one large store that is still being written."""

import sqlite3
from typing import Any

import yaml
from datasette.app import Datasette
from datasette.database import Database
from datasette.plugins import pm

from clawgs_store.db.connection import open_read_only
from clawgs_store.system.shipped import shipped_path
from clawgs_store.web import plugin
from clawgs_store.web.guard import App, Guard, Keys
from clawgs_store.web.spreadsheets import without_formulas
from clawgs_store.web.templating import STATIC, TEMPLATES
from clawgs_store.web.visit import Importing

# A table page goes without its row count rather than wait longer for it.
COUNT_MS = 100
FUNCTION_FAILED = "A SQL function failed. A pattern after REGEXP may be invalid, or too slow for one of the values."
SETTINGS = {
    "allow_download": False,
    "default_cache_ttl": 0,
    "default_page_size": 50,
    "facet_time_limit_ms": 100,
    "num_sql_threads": 4,
    "sql_time_limit_ms": 10_000,
    "suggest_facets": False,
    "truncate_cells_html": 300,
}


class _Store(Database):  # type: ignore[misc]
    def connect(self, write: bool = False) -> sqlite3.Connection:
        """Read-only whatever is asked. Datasette's own would also misread a path with `#` or `?` in it."""
        return open_read_only(self.path)

    async def table_counts(self, limit: int = 0) -> dict[str, None]:
        """No time limit can stop a bare `count(*)`, and the list of tables shows none."""
        return dict.fromkeys(await self.table_names())

    async def execute(self, sql: str, *values: Any, **options: Any) -> Any:
        # A person's own query comes with `truncate`.
        if sql.startswith("select count(*) from") and not options:
            options["custom_time_limit"] = COUNT_MS
        try:
            return await super().execute(sql, *values, **options | {"log_sql_errors": False})
        except sqlite3.OperationalError as error:
            if str(error).startswith("user-defined function raised"):
                raise sqlite3.OperationalError(FUNCTION_FAILED) from error
            raise


def make_app(db_path: str, keys: Keys, importing: Importing) -> App:
    if not pm.is_registered(plugin):
        pm.register(plugin)
    with open(shipped_path("metadata.yml"), encoding="utf-8") as file:
        metadata = yaml.load(file, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    datasette = Datasette(
        metadata=metadata, settings=SETTINGS, template_dir=str(TEMPLATES), static_mounts=[("-/assets", str(STATIC))]
    )
    datasette.remove_database("_memory")
    datasette.add_database(_Store(datasette, db_path), name=plugin.DATABASE)
    datasette.importing = importing
    return Guard(without_formulas(datasette.app()), keys)
