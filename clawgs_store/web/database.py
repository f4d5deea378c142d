"""The store as Datasette's database, with corrections to the statements that Datasette builds."""

import re
import sqlite3
from typing import Any

from datasette.database import Database

from clawgs_store.db.connection import Store, open_read_only
from clawgs_store.errors import BadValue
from clawgs_store.reports import functions
from clawgs_store.reports.canned import canned_queries
from clawgs_store.search import functions as search_functions

# A table page goes without its row count rather than wait longer for it.
COUNT_MS = 100
# For one value. Datasette's own time limit is looked at only between rows.
REGEXP_SECONDS = 1
FUNCTION_FAILED = "A SQL function failed. A pattern after REGEXP may be invalid, or too slow for one of the values."

Params = dict[str, Any]
_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?\s*", re.ASCII)
# One of a table page's filters: its column, its operator and its parameters.
_FILTER = re.compile(r'("\w+"|\w+(?= in | not in )) ([<>!]?=|[<>]|in|not in) (:p\d+|\(:p\d+(?:, :p\d+)*\))')
_SORTED_FIRST_PAGE = re.compile(r" from (\w+) .*order by \S+( desc)?(?= limit \d+$)", re.DOTALL)


class StoreDatabase(Database):  # type: ignore[misc]
    def connect(self, write: bool = False) -> sqlite3.Connection:
        """Read-only whatever is asked. Datasette's own would also misread a path with `#` or `?` in it."""
        db = self.connect_for_queries()
        # A time limit would stop a search's own statements, and Datasette would take that for a failure.
        search_functions.register(db, searched=open_read_only(self.path))
        return db

    def connect_for_queries(self) -> Store:
        db = open_read_only(self.path)
        functions.register(db, REGEXP_SECONDS)
        search_functions.register(db)
        return db

    async def table_counts(self, limit: int = 0) -> dict[str, None]:
        """No time limit can stop a bare `count(*)`, and the list of tables shows none."""
        return dict.fromkeys(await self.table_names())

    async def foreign_keys_for_table(self, table: str) -> list[Any]:
        """Only internal tables have any, and Datasette fails on those that name no column."""
        return []

    def corrected(self, sql: str, params: Params) -> tuple[str, Params]:
        """Make a table's filters compare numbers as numbers, and read a canned query's values as `query` does."""
        for query in canned_queries().values():
            if query.sql == sql:
                try:
                    return sql, query.values({name: params.get(name, "") for name in query.parameters})
                except BadValue as error:
                    raise sqlite3.OperationalError(str(error)) from error
        return _FILTER.sub(lambda found: _with_numbers(found, params), sql), params

    async def execute(self, sql: str, params: Any = None, **options: Any) -> Any:
        sql, params = self.corrected(sql, params)
        if sql.startswith("select count(*) from") and not options:
            options["custom_time_limit"] = COUNT_MS
        # A person's own query comes with `log_sql_errors`.
        if "log_sql_errors" not in options and (page := _SORTED_FIRST_PAGE.search(sql)):
            # Later pages break ties by the key. Unless the first does too, rows are skipped.
            keys = await self.primary_keys(page[1]) or ([] if page[1] in await self.view_names() else ["rowid"])
            sql = ", ".join([sql[: page.end()], *keys]) + sql[page.end() :]
        try:
            return await super().execute(sql, params, **options | {"log_sql_errors": False})
        except sqlite3.OperationalError as error:
            if str(error).startswith("user-defined function raised"):
                raise sqlite3.OperationalError(FUNCTION_FAILED) from error
            raise


def _with_numbers(found: re.Match[str], params: Params) -> str:
    """Reword a filter whose values look like numbers. Datasette binds them as text, which a computed column keeps."""
    column, operator, names = found[1], found[2], re.findall(r":p\d+", found[3])
    numbers = [f"{name} + 0" for name in names if _NUMBER.fullmatch(str(params.get(name[1:])))]
    if not numbers:
        return found[0]
    if operator[0] in "<>":
        return f"{column} {operator} {numbers[0]}"
    return f"{column} {'in' if operator in ('=', 'in') else 'not in'} ({', '.join(names + numbers)})"
