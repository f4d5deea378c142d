import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from clawgs_store.emit import snapshot_cache
from clawgs_store.emit.daemon import Daemon
from clawgs_store.emit.models import Models
from emit.protocol import reply_of, request


@pytest.fixture
def sync(monkeypatch):
    """`sync(seconds, *sessions, **config)` asks a daemon in this process, which starts with the first call."""
    daemons = []
    for limit in ("SHORT_WAIT_SECONDS", "LONG_WAIT_SECONDS"):  # which a loaded machine could reach
        monkeypatch.setattr(snapshot_cache, limit, 30)

    def ask(seconds, *sessions, **config):
        if not daemons:
            daemons.append(Daemon(None, Models()))
        return reply_of(daemons[0], request(seconds, *sessions, **config))

    yield ask
    for daemon in daemons:
        daemon.close()


class ModelServer(ThreadingHTTPServer):
    """An OpenAI-style API on loopback. `respond(body)` gives the content, or a status, a raw body and headers."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), ModelHandler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.calls = []
        self.respond = lambda body: f"Thought {len(self.calls)}"

    @property
    def prompts(self):
        return [call["body"]["messages"][0]["content"] for call in self.calls]

    def handle_error(self, request, client_address):
        """Tests hang up on purpose."""


class ModelHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.calls.append({"path": self.path, "authorization": self.headers["Authorization"], "body": body})
        answer = self.server.respond(body)
        if not isinstance(answer, tuple):
            answer = 200, json.dumps({"choices": [{"message": {"content": answer}}]})
        self.send_response(answer[0])
        for header in answer[2:]:
            self.send_header(*header)
        self.end_headers()
        for piece in [answer[1]] if isinstance(answer[1], str) else answer[1]:
            self.wfile.write(piece.encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def setenv(box, monkeypatch):
    """Sets variables for this process and for commands alike."""

    def set_all(**variables):
        for name, value in variables.items():
            box.env[name] = str(value)
            monkeypatch.setenv(name, str(value))

    return set_all


@pytest.fixture
def model(setenv):
    with ModelServer() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        setenv(CLAWGS_MODEL_BASE_URL=server.url, CLAWGS_MODEL_DEADLINE_MS=60_000)
        yield server
        server.shutdown()


@pytest.fixture
def grok(box, setenv):
    """`grok(script)` installs a stand-in for the Grok command."""

    def install(script):
        program = box.root / "grok"
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
        setenv(CLAWGS_GROK_BIN=program, CLAWGS_MODEL_DEADLINE_MS=60_000)

    return install
