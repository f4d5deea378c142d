"""Checks the `Host` and the token of every request, and adds the headers that keep a page to itself.

A browser remembers the token as an HTTP Basic password, which it sends to one port only. A cookie would go to every
port of 127.0.0.1, and no header can show whether it is the browser or another server that sends it back.
"""

import base64
import re
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

Message = dict[str, Any]
Send = Callable[[Message], Awaitable[None]]
App = Callable[[Message, Any, Send], Awaitable[None]]

# Any port, since a tunnel may forward from another one.
LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
HEADERS = {
    # Inline styles are for Datasette's own pages and the charts. With nothing remote allowed, they can send nothing.
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
    "x-dns-prefetch-control": "off",
}
# A browser sends a password unasked only within the folder of the path that asked for it, so this is in the top one.
LOGIN_PATH = "/login"
NO_TOKEN = "This page wants a token. Open the address that `clawgs serve` printed; it is new each time that starts."


class Keys:
    """The token of one run of the server, and at most one ticket."""

    def __init__(self) -> None:
        self.token = secrets.token_urlsafe(24)
        self._ticket: str | None = None

    def ticket(self) -> str:
        """Make a token that works once, for a browser's command line, which other users of the machine can read."""
        self._ticket = secrets.token_urlsafe(24)
        return self._ticket

    def admit(self, offered: str) -> bool:
        if self._ticket and secrets.compare_digest(offered.encode(), self._ticket.encode()):
            self._ticket = None
            return True
        return secrets.compare_digest(offered.encode(), self.token.encode())


class Guard:
    def __init__(self, app: App, keys: Keys) -> None:
        self._app, self._keys = app, keys

    async def __call__(self, scope: Message, receive: Any, send: Send) -> None:
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        send = adding_headers(HEADERS, send)
        host = headers.get("host", "")
        if not LOOPBACK_HOST.fullmatch(host):
            return await _answer(send, 403, "This server answers only to 127.0.0.1 and localhost.")
        is_visit = (
            headers.get("sec-fetch-mode") == "navigate" and headers.get("sec-fetch-dest", "document") == "document"
        )
        # A browser also adds the password to what another site's page asks of us, such as an image or a frame.
        if not is_visit and headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
            return await _answer(send, 403, "This server does not answer other sites' pages.")

        in_address, query = _take_token(scope["query_string"])
        is_login = scope["path"] == LOGIN_PATH
        if not any(map(self._keys.admit, [*in_address, _token_in(headers.get("authorization", ""))])):
            # Asking for a password elsewhere would open a dialog in each tab that is left from an earlier run.
            challenge = 'Basic realm="clawgs"' if is_login else "Bearer"
            return await _answer(send, 401, NO_TOKEN, {"www-authenticate": challenge})
        if scope["method"] not in ("GET", "HEAD"):
            return await _answer(send, 405, "This server only reads.", {"allow": "GET, HEAD"})
        # Logging in takes two redirects. The first hands the browser the password, with which it answers the challenge
        # above. The second leads back, to an address that holds no token.
        if is_login:
            page = query.decode("latin-1").lstrip("/")
            return await _answer(send, 303, "", {"location": f"http://{host}/{page}"})
        if in_address and is_visit:
            page = (scope["raw_path"] + (b"?" + query if query else b"")).decode("latin-1")
            login = f"http://clawgs:{self._keys.token}@{host}{LOGIN_PATH}?{page}"
            return await _answer(send, 303, "", {"location": login})
        return await self._app(scope | {"query_string": query}, receive, send)


def _take_token(query: bytes) -> tuple[list[str], bytes]:
    """Split a query string into its tokens and the rest. Datasette would take `token` for a column to filter by."""
    pairs = query.split(b"&")
    tokens = [unquote(pair.removeprefix(b"token=")) for pair in pairs if pair.startswith(b"token=")]
    return tokens, b"&".join(pair for pair in pairs if not pair.startswith(b"token="))


def _token_in(authorization: str) -> str:
    """Return the bearer token or the Basic password in an `Authorization` header."""
    if authorization.startswith("Basic "):
        with suppress(ValueError):
            return base64.b64decode(authorization.removeprefix("Basic ")).decode().partition(":")[2]
    return authorization.removeprefix("Bearer ")


def adding_headers(headers: dict[str, str], send: Send) -> Send:
    async def with_headers(message: Message) -> None:
        if message["type"] == "http.response.start":
            added = [(name.encode(), value.encode("latin-1")) for name, value in headers.items()]
            message = message | {"headers": [*message.get("headers", []), *added]}
        await send(message)

    return with_headers


async def _answer(send: Send, status: int, text: str, headers: dict[str, str] | None = None) -> None:
    usual = {"content-type": "text/plain; charset=utf-8", "cache-control": "no-store"}
    send = adding_headers(usual | (headers or {}), send)
    await send({"type": "http.response.start", "status": status})
    await send({"type": "http.response.body", "body": f"{text}\n".encode()})
