"""Our styles, scripts and icon. Their address changes with their content, so a browser may keep them."""

from pathlib import Path
from typing import Any
from zlib import crc32

from clawgs_store.web.guard import App, Message, Send, adding_headers

FOLDER = Path(__file__).with_name("static")
ADDRESS = f"/-/assets/{crc32(b''.join(file.read_bytes() for file in sorted(FOLDER.glob('*.*')))):x}"


def with_cached_assets(app: App) -> App:
    async def wrapped(scope: Message, receive: Any, send: Send) -> None:
        if scope["path"].startswith(f"{ADDRESS}/"):
            send = adding_headers({"cache-control": "private, max-age=86400"}, send)
        await app(scope, receive, send)

    return wrapped
