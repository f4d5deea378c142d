"""`clawgs serve`."""

from contextlib import ExitStack

import click

from clawgs_store.cli.options import db_option
from clawgs_store.cli.output import note, warn
from clawgs_store.cli.running import until_stopped
from clawgs_store.cli.store import show_progress
from clawgs_store.db.connection import Store
from clawgs_store.db.location import store_path
from clawgs_store.ingest.opening import open_to_serve
from clawgs_store.reports import notes
from clawgs_store.service import serve


@click.command(
    epilog="""\b
Examples:
  clawgs serve
  clawgs serve --port 9000 --no-open
  clawgs serve --demo
"""
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help="The port on 127.0.0.1, or 0 for any free one. Default: 8417, or a free one if that is taken.",
)
@click.option("--no-open", is_flag=True, help="Print the address, but do not open a browser.")
@click.option("--demo", is_flag=True, help="Serve a made-up history from a throwaway store.")
@db_option
def command(port: int | None, no_open: bool, demo: bool, db_path: str | None) -> None:
    """Import, keep the store current, and browse it.

    The address goes to stdout. It holds the token that every page needs, which is new each time.
    """

    def offer_demo(db: Store) -> None:
        note(notes.where_we_looked(db))
        note("New ones will appear as they are written. To look around first, follow the page's link to a demo.")

    if demo and db_path:
        raise click.UsageError("--demo makes its own store, so it takes no --db.")
    with until_stopped(), ExitStack() as stack:
        listener = stack.enter_context(serve.listen(port))
        db = stack.enter_context(serve.demo_store()) if demo else open_to_serve(db_path, show_progress, warn)
        server = serve.Server(db, listener, warn, show_progress, offer_demo, is_demo=demo)
        print(server.url(server.keys.token), flush=True)
        what = "a made-up history" if demo else store_path(db_path)
        note(f"Serving {what}{' as it is, with nothing imported' if db.is_copy else ''}. Press Ctrl-C to stop.")
        server.run(open_browser=not no_open)
