"""Datasette, set up for one large store that is still being written."""

from collections.abc import Callable

import yaml
from datasette.app import Datasette
from datasette.plugins import pm

from clawgs_store.system.shipped import shipped_path
from clawgs_store.web import assets, downloads, plugin
from clawgs_store.web.database import StoreDatabase
from clawgs_store.web.guard import App, Guard, Keys
from clawgs_store.web.spreadsheets import without_formulas
from clawgs_store.web.templating import TEMPLATES
from clawgs_store.web.visit import Importing

SETTINGS = {
    "allow_download": False,
    "default_cache_ttl": 0,
    "default_page_size": 50,
    "facet_time_limit_ms": 10_000,
    "max_csv_mb": 0,
    "num_sql_threads": 4,
    "sql_time_limit_ms": 10_000,
    "suggest_facets": False,
    "truncate_cells_html": 300,
}


def make_app(db_path: str, keys: Keys, importing: Importing, start_demo: Callable[[], str]) -> App:
    """`start_demo` serves the demo, and returns its address."""
    for hooks in (plugin, downloads):
        if not pm.is_registered(hooks):
            pm.register(hooks)
    with open(shipped_path("metadata.yml"), encoding="utf-8") as file:
        metadata = yaml.load(file, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    mounts = [(assets.ADDRESS.removeprefix("/"), str(assets.FOLDER))]
    datasette = Datasette(metadata=metadata, settings=SETTINGS, template_dir=str(TEMPLATES), static_mounts=mounts)
    datasette.remove_database("_memory")
    datasette.add_database(StoreDatabase(datasette, db_path), name=plugin.DATABASE)
    datasette.importing, datasette.start_demo = importing, start_demo
    return Guard(assets.with_cached_assets(without_formulas(datasette.app())), keys)
