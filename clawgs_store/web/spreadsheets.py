"""Datasette's CSV, with transcript text kept from acting as a formula. It has no hook for this."""

import csv
import io
import re
from typing import Any

from clawgs_store.utils.text import spreadsheet_text
from clawgs_store.web.guard import App, Message, Send

_NEGATIVE_NUMBER = re.compile(r"-\d+(\.\d+)?(e[-+]\d+)?")


def without_formulas(app: App) -> App:
    # The default refuses a cell of more than 128 kB, and tool output is often longer.
    csv.field_size_limit(2**31 - 1)

    async def wrapped(scope: Message, receive: Any, send: Send) -> None:
        async def send_defused(message: Message) -> None:
            # Datasette sends each row as a message of its own.
            await send(message | {"body": _defused(message["body"])} if message.get("more_body") else message)

        await app(scope, receive, send_defused if scope["path"].endswith(".csv") else send)

    return wrapped


def _defused(rows: bytes) -> bytes:
    written = io.StringIO()
    csv.writer(written).writerows(
        [cell if _NEGATIVE_NUMBER.fullmatch(cell) else spreadsheet_text(cell) for cell in row]
        for row in csv.reader(io.StringIO(rows.decode(), newline=""))
    )
    return written.getvalue().encode()
