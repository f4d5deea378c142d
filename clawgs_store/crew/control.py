"""The client side of a worker's Unix socket: one JSON line out, one back."""

import os
import socket
from pathlib import Path
from typing import Any

import msgspec

from clawgs_store.crew.config import MAIN_ALIAS, Worker
from clawgs_store.crew.house import House
from clawgs_store.errors import ClawgsError

MAX_LINE_BYTES = 1 << 20  # Clawa drops the connection beyond this
OUR_EXTENSION = "clawgs"  # What it calls itself in a status. Clawa gives no name.
STATUS_SECONDS = 3
SEND_SECONDS = 30


class NotListening(ClawgsError):
    """There is no socket, or only one that a crash left behind."""


class Status(msgspec.Struct, rename="camel"):
    """A reply to `get_status`. Clawa 0.3 and older give the first two fields only."""

    is_idle: bool
    has_pending_messages: bool = False
    worker_id: str | None = None
    cwd: str | None = None
    session_file: str | None = None
    current_tool_name: str | None = None
    last_error: str | None = None
    extension: str | None = None


class Reply(msgspec.Struct):
    success: bool
    data: Any = None
    error: str = "no reason given"


def make_socket_dir(house: House) -> None:
    for folder in _socket_folders(house):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        _check_owner(folder)
    house.socket_root.chmod(0o700)


def _socket_folders(house: House) -> list[Path]:
    return [house.socket_root.parent, house.socket_root, house.socket_dir]


def _check_owner(path: Path) -> None:
    """Refuse another user's file. The sockets have no authentication, and may be in /tmp under a known name."""
    if path.lstat().st_uid != os.getuid():
        raise ClawgsError(f"{path} belongs to another user. Set XDG_RUNTIME_DIR to a folder of your own.")


def status(house: House, worker: Worker) -> Status | None:
    """Ask the worker for its status. Return None if it is not running."""
    try:
        answer = msgspec.convert(_request(house, worker, {"type": "get_status"}, STATUS_SECONDS), Status)
    except NotListening:
        return None
    except msgspec.ValidationError as error:
        raise ClawgsError(f"{worker.id} gave a status that cannot be read: {error}") from error
    is_elsewhere = answer.cwd and not worker.is_main and Path(answer.cwd).resolve() != house.home(worker)
    if is_elsewhere or answer.worker_id not in (None, worker.id):
        raise ClawgsError(f"the socket of {worker.id} is served by {answer.worker_id} in {answer.cwd}")
    return answer


def mail(house: House, text: str, sender: str | None = None, **fields: str) -> dict[str, Any]:
    """Make a `send` request. With no `sender` it is a person's, like Clawa's `/steer`; else it is from that agent."""
    if not text.strip():
        raise ClawgsError("the message is blank")
    author = house.worker(sender) if sender and sender != MAIN_ALIAS else house.main
    request = {
        "type": "send",
        "message": text,
        "mode": "steer",
        "sender": {"workerId": author.id, "workerTitle": author.title},
        "kind": "coordination" if sender else "instruction",
        "intent": "reply_requested",
        "visibility": "worker",
        **fields,
    }
    if len(msgspec.json.encode(request)) >= MAX_LINE_BYTES:
        raise ClawgsError("the message is larger than 1 MiB. Put it in a file and send the file's path.")
    return request


def send(house: House, worker: Worker, request: dict[str, Any]) -> None:
    """Send mail, and return once the worker has accepted it, which is before it answers."""
    receipt = _request(house, worker, request, SEND_SECONDS)
    if not (isinstance(receipt, dict) and receipt.get("delivered")):
        raise ClawgsError(f"{worker.id} did not confirm the delivery")


def _request(house: House, worker: Worker, request: dict[str, Any], seconds: float) -> Any:
    try:
        for folder in _socket_folders(house):
            _check_owner(folder)
        # The link's own path can be too long for a socket address.
        address = house.socket_dir / (house.socket_dir / f"{worker.id}.alias").readlink()
        _check_owner(address)
        with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as replies:
            connection.settimeout(seconds)
            connection.connect(str(address))
            connection.sendall(msgspec.json.encode(request) + b"\n")
            line = replies.readline(MAX_LINE_BYTES)
        if not line:
            raise ConnectionResetError
        reply = msgspec.json.decode(line, type=Reply)
    except (FileNotFoundError, ConnectionError) as error:
        raise NotListening(f"{worker.id} is not listening, or hung up without a reply") from error
    except TimeoutError as error:
        raise ClawgsError(f"{worker.id} did not reply within {seconds} seconds") from error
    except (OSError, msgspec.DecodeError) as error:
        raise ClawgsError(f"cannot talk to {worker.id}: {error}") from error
    if not reply.success:
        raise ClawgsError(f"{worker.id} refused: {' '.join(reply.error.split())}")
    return reply.data
