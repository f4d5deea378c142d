"""Our styles, scripts and icon. Their address changes with their content, so a browser may keep them."""

from pathlib import Path
from typing import Any
from zlib import crc32

from clawgs_store.web.guard import App, Message, Send, adding_headers

FOLDER = Path(__file__).with_name("static")


def address_of(folder: Path) -> str:
    content = b"".join(file.read_bytes() for file in sorted(folder.rglob("*")) if file.is_file())
    return f"/-/assets/{crc32(content):x}"


ADDRESS = address_of(FOLDER)


def with_cached_assets(app: App) -> App:
    async def wrapped(scope: Message, receive: Any, send: Send) -> None:
        async def send_cached(message: Message) -> None:
            is_found = message.get("status") == 200
            await adding_headers({"cache-control": "private, max-age=86400"} if is_found else {}, send)(message)

        await app(scope, receive, send_cached if scope["path"].startswith(f"{ADDRESS}/") else send)

    return wrapped
