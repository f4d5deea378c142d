"""Writes schema.md from the schema and metadata.yml. Run it after changing either."""

from contextlib import closing
from pathlib import Path

import yaml

from clawgs_store.db.connection import open_scratch
from clawgs_store.system.shipped import shipped_path

PAGE = Path(__file__).with_name("schema.md")

INTRODUCTION = """\
# Schema

<!-- Made by docs/make_schema.py from sql/ and metadata.yml. -->

The store is plain SQLite: `sqlite3`, pandas and DuckDB read these tables and views with no extension. Any other table
is internal and may change. Times are ISO 8601 in UTC, such as `2026-03-01T09:30:00.000Z`, so they sort as text.
`session_id` joins to `sessions`, and `event_id` to `events.id`.

`events_fts` is the FTS5 index of `events.text`:

```sql
SELECT session_id, timestamp, summary FROM events
WHERE id IN (SELECT rowid FROM events_fts WHERE events_fts MATCH 'webhook AND retr*')
```

In `clawgs query`, `clawgs serve` and `clawgs_store.connect()`, `data(event_id)` gives the JSON record that an event
came from.
"""

QUERIES = """\
## Canned queries

Each is a page, `/clawgs/NAME`, under `clawgs serve`. Its SQL is in [metadata.yml](../metadata.yml), which also works
with Datasette alone if the store's file is named `clawgs.db`. That has no token, so keep it on loopback. Turn suggested
facets off, or they add about a second to a page of `events`.

```sh
datasette clawgs.db -m metadata.yml --setting suggest_facets off
```

| Name | Question | Notes |
|---|---|---|"""


def page() -> str:
    described = yaml.safe_load(Path(shipped_path("metadata.yml")).read_text(encoding="utf-8"))["databases"]["clawgs"]
    public = {name: table for name, table in described["tables"].items() if not table.get("hidden")}
    lines = [INTRODUCTION, " · ".join(f"[{name}](#{name})" for name in public), ""]
    with closing(open_scratch()) as db:
        for name, table in public.items():
            columns = [column["name"] for column in db.execute(f"PRAGMA table_info({name})")]
            lines += [f"## {name}", "", table["description"], "", "| Column | Meaning |", "|---|---|"]
            lines += [*(f"| `{column}` | {table['columns'][column]} |" for column in columns), ""]
    lines.append(QUERIES)
    lines += [f"| `{name}` | {each['title']} | {each['description']} |" for name, each in described["queries"].items()]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
