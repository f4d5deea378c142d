"""The watcher and the web server in one process. `web/` only reads; all writing is on the watcher's thread."""

import os
import socket
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from clawgs_store.db.connection import Store, open_store
from clawgs_store.db.migrations import Progress
from clawgs_store.demo import write_history
from clawgs_store.demo.board import DemoBoard
from clawgs_store.errors import ClawgsError, StoreError
from clawgs_store.ingest.summary import totals
from clawgs_store.live.board import Board
from clawgs_store.service.watch import Watcher
from clawgs_store.sources import roots
from clawgs_store.sources.locations import home_sources
from clawgs_store.web.guard import App, Keys
from clawgs_store.web.visit import Importing

ADDRESS = "127.0.0.1"
USUAL_PORT = 8417
# An import that is cut short loses nothing, so leaving does not wait for one.
PARTING_SECONDS = 1


def listen(port: int | None) -> socket.socket:
    try:
        listener = socket.create_server((ADDRESS, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        reason = os.strerror(error.errno or 0).lower()
        raise ClawgsError(f"cannot listen on port {port}: {reason}. Name another, or leave --port out.") from error
    # asyncio sets this only on sockets of its own making. Without it, each small answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def demo_store() -> Iterator[Store]:
    with tempfile.TemporaryDirectory(prefix="clawgs-demo-", ignore_cleanup_errors=True) as home:
        write_history(home)
        db = open_store(os.path.join(home, "clawgs.db"))
        roots.follow(db, home_sources(home))
        yield db


class Server:
    def __init__(
        self,
        db: Store,
        listener: socket.socket,
        warn: Callable[[str], None],
        progress: Progress,
        on_empty: Callable[[Store], None],
        is_demo: bool = False,
    ) -> None:
        self.keys = Keys()
        self._db, self._listener, self._progress, self._on_empty = db, listener, progress, on_empty
        self._importing = Importing(is_demo=is_demo)
        self._board = DemoBoard(db) if is_demo else Board(db)
        self._watcher = Watcher(db, warn, self._on_progress, self._on_tick, self._on_failure)
        self._warn = warn
        self._demo: Server | None = None
        self._demo_lock, self._held = threading.Lock(), ExitStack()
        self._failure: Exception | None = None

    def url(self, token: str) -> str:
        return f"http://{ADDRESS}:{self._listener.getsockname()[1]}/?token={token}"

    def run(self, open_browser: bool) -> None:
        """Serve until interrupted. If the watcher fails, so does this, since the pages would go stale unnoticed."""
        import uvicorn

        # An access log would hold the token and every search.
        config = uvicorn.Config(
            self._make_app,
            factory=True,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=PARTING_SECONDS,
        )
        self._http = uvicorn.Server(config)
        watching = threading.Thread(target=self._watch, daemon=True)
        if self._db.is_copy:
            self._importing.is_first = False
            self._importing.failure = "this store is a copy or cannot be written, so it is shown as it is."
        else:
            watching.start()
        if open_browser:
            threading.Thread(target=_open_in_browser, args=[self.url(self.keys.ticket())], daemon=True).start()
        try:
            self._http.run([self._listener])
        finally:
            self._watcher.stop()
            if watching.is_alive():
                watching.join(PARTING_SECONDS)
            self._held.close()
        if self._failure:
            raise self._failure

    def _make_app(self) -> App:
        """Load Datasette. That takes half a second, so the import is started first."""
        from clawgs_store.web.app import make_app

        return make_app(self._db.path, self.keys, self._importing, self._start_demo)

    def _start_demo(self) -> str:
        """Serve the demo on another port for as long as this server runs, and return its address."""
        with self._demo_lock:
            if not self._demo:
                db, listener = self._held.enter_context(demo_store()), self._held.enter_context(listen(0))
                self._demo = Server(db, listener, self._warn, lambda *_: None, lambda _: None, is_demo=True)
                threading.Thread(target=self._demo.run, args=[False], daemon=True).start()
                self._held.callback(self._demo._watcher.stop)
            return self._demo.url(self._demo.keys.token)

    def _watch(self) -> None:
        try:
            # What an earlier run left in `live_sessions` is stale. The watcher reports a store that cannot be written.
            with suppress(StoreError):
                self._board.refresh()
            self._watcher.run()
        except Exception as error:
            self._failure, self._http.should_exit = error, True

    def _on_progress(self, done: int, total: int) -> None:
        self._importing.done, self._importing.total = done, total
        self._progress(done, total)
        self._board.tick()

    def _on_failure(self, error: StoreError) -> None:
        self._importing.failure = str(error)

    def _on_tick(self) -> None:
        self._importing.unreadable = self._watcher.unreadable
        if not self._watcher.is_failing:
            self._importing.failure = None
        if self._importing.is_first and self._watcher.is_current.is_set():
            self._importing.is_first = False
            if not totals(self._db).sessions:
                self._on_empty(self._db)
        self._board.tick()


def _open_in_browser(url: str) -> None:
    import webbrowser

    # With no display, `webbrowser` would start a text browser on top of our own terminal.
    if sys.platform == "darwin" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
        webbrowser.open(url)
