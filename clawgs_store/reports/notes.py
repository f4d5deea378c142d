"""What a person should know beside a result: what it leaves out, and why it is empty."""

from typing import TYPE_CHECKING

from clawgs_store import reports
from clawgs_store.db.connection import Store
from clawgs_store.sources import roots
from clawgs_store.utils.text import counted
from clawgs_store.utils.times import local_time

if TYPE_CHECKING:
    from clawgs_store.reports.listing import Filters

PLACES_NAMED = 2
PROJECTS_NAMED = 8


def about(db: Store, filters: "Filters", is_empty: bool) -> list[str]:
    return (_why_empty(db, filters) if is_empty else []) + left_out(db)


def left_out(db: Store) -> list[str]:
    since = roots.left_out_before(db)
    if not since:
        return []
    return [f"Sessions last active before {since[:10]} are left out. `clawgs import` without --since adds them."]


def where_we_looked(db: Store) -> str:
    followed = roots.sources(db)
    if not followed:
        return f"{db.path} follows no folders yet. Add some with `clawgs import --db {db.path}`."
    lines = [f"  {source.path}" for source in places_to_name(db, followed)]
    if others := len(followed) - len(lines):
        lines.append(f"  and {counted(others, 'folder')} of agents that are absent. `clawgs sources --all` lists them.")
    return "\n".join(["No transcripts were found. Looked in:", *lines])


def places_to_name(db: Store, followed: list[roots.Source]) -> list[roots.Source]:
    """Return the sources that are in use, or else the first few, as examples."""
    return roots.in_use(db, followed) or followed[:PLACES_NAMED]


def _why_empty(db: Store, filters: "Filters") -> list[str]:
    extent = reports.listing.extent(db)
    if not extent.session_count:
        return [where_we_looked(db)]
    if filters.project and not reports.listing.projects_named(db, filters.project):
        latest = ", ".join(project.name for project in reports.listing.projects(db)[:PROJECTS_NAMED])
        return [f"No project matches {filters.project!r}. The latest are: {latest}."]
    if filters.since or filters.until:
        # This shows up dates the wrong way round, and `3m` meant as months.
        asked = f"{local_time(filters.since) or 'the start'} to {local_time(filters.until) or 'now'}"
        held = f"{local_time(extent.first)} to {local_time(extent.last)}"
        return [f"You asked for {asked}. The history runs from {held}."]
    return []
