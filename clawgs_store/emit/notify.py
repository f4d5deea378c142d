"""The sending end of the socket that wakes `tmux-emit`. Hooks load this, so it imports nothing slow."""

import _socket
import errno
import os
import re
import stat

TAG_LABELS = {
    "hook_event_name": "claude-code:",
    "session_id": "session=",
    "cwd": "cwd=",
    "transcript_path": "transcript=",
}


def default_socket_path() -> str:
    """In the home folder, where no other user can take the name first, and where the shipped snippets put it."""
    return os.path.expanduser("~/.tmux/clawgs-tmux.sock")


def socket_path(given: str | None = None) -> str:
    """`--socket`, else $CLAWGS_TMUX_SOCKET, else the default."""
    return given or os.environ.get("CLAWGS_TMUX_SOCKET", "").strip() or default_socket_path()


def send(path: str, text: str) -> None:
    """Send one datagram and never wait. Raises OSError unless a daemon of this user listens there."""
    found = os.stat(path)
    if not stat.S_ISSOCK(found.st_mode):
        raise OSError(errno.ENOTSOCK, "Not a socket", path)
    if found.st_uid != os.geteuid():
        raise PermissionError(errno.EPERM, "The socket belongs to another user", path)
    sender = _socket.socket(_socket.AF_UNIX, _socket.SOCK_DGRAM)
    try:
        sender.setblocking(False)
        sender.sendto(os.fsencode(text), path)
    except OSError as error:
        # A full queue means that a scan is due already. macOS reports it as ENOBUFS.
        if error.errno not in (errno.EAGAIN, errno.ENOBUFS):
            raise
    finally:
        sender.close()


def hook_tag(payload: dict[str, object]) -> str:
    """Return the datagram for a hook's payload, as clawgs 0.3 words it."""
    parts = {}
    for field, label in TAG_LABELS.items():
        value = payload.get(field)
        if not isinstance(value, str | None):
            return "claude-code:unknown"
        if value and field in ("cwd", "transcript_path"):
            value = value.rstrip("/").rpartition("/")[2]
        parts[label] = re.sub(r"[^A-Za-z0-9_.:-]", "_", (value or "").strip()[:64])
    parts["claude-code:"] = parts["claude-code:"] or "unknown"
    return " ".join(label + part for label, part in parts.items() if part)
