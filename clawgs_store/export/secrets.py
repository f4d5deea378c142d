"""Lists the credentials that are in the history, so that they can be replaced."""

import re
import sqlite3
from typing import Any

from clawgs_store.export.masking import Secret, find_secrets, mask
from clawgs_store.export.masking.shapes import PRIVATE_KEY, TOKENS
from clawgs_store.reports.listing import Filters, conditions

_NAME = re.compile(r"""(?<![\w.-])-*([A-Za-z_][A-Za-z_.-]*)[\s"'`*:=>\]\\]+(?:[Bb]earer |[Bb]asic |value: )?$""")
_KEY_LINE = re.compile(r"(?<!\\)[A-Za-z0-9/][A-Za-z0-9+/]{39,}")


def list_secrets(db: sqlite3.Connection, filters: Filters) -> list[dict[str, Any]]:
    """Return a row for each distinct credential, with how often and where it first appeared, and never its value.

    Those with a service's own shape come first, since they are the likeliest to be real. Then the latest come first.
    """
    found: dict[str, dict[str, Any]] = {}
    sessions: dict[str, set[str]] = {}
    for event_id, session_id, timestamp, text in _events(db, filters):
        for secret in find_secrets(text):
            value = _identity(text, secret)
            row = found.setdefault(value, {"kind": secret.kind, "preview": _preview(value, secret.kind), "count": 0})
            row["count"] += 1
            sessions.setdefault(value, set()).add(session_id)
            row["last_at"] = max(row.get("last_at") or "", timestamp or "") or None
            if "first_at" not in row or (timestamp and timestamp < (row["first_at"] or "~")):
                row.update(name=_name(text, secret), first_at=timestamp, session_id=session_id, event_id=event_id)
    for value, row in found.items():
        row.update(session_count=len(sessions[value]), **_origin(db, row["event_id"]))
        if row["name"] in found:
            row["name"] = None
    return sorted(found.values(), key=lambda row: (row["kind"] in TOKENS, row["first_at"] or ""), reverse=True)


def _events(db: sqlite3.Connection, filters: Filters) -> sqlite3.Cursor:
    where, values = conditions(db, filters)
    for test, time in (("timestamp >= ?", filters.since), ("timestamp < ?", filters.until)):
        if time:
            where, values = f"{where} AND e.{test}", [*values, time]
    return db.execute(
        f"""SELECT e.id, e.session_id, e.timestamp, e.text FROM sessions AS s CROSS JOIN events AS e USING (session_id)
        WHERE e.text > '' AND {where}""",
        values,
    )


def _origin(db: sqlite3.Connection, event_id: int) -> dict[str, Any]:
    row = db.execute(
        """SELECT s.agent, s.project, e.event_type, e.tool_name, e.file_path
        FROM events AS e JOIN sessions AS s USING (session_id) WHERE e.id = ?""",
        (event_id,),
    ).fetchone()
    return {column: value and mask(value) for column, value in dict(row).items()}


def _identity(text: str, secret: Secret) -> str:
    """Return what makes two credentials the same. A private key is the same in a file, a diff and a JSON string."""
    value = text[secret.start : secret.end]
    return "".join(_KEY_LINE.findall(value)) or value if secret.kind == PRIVATE_KEY else value


def _preview(value: str, kind: str) -> str:
    """Return enough of a long token to recognise it, which is at most a quarter. A password shows nothing."""
    if len(value) < 16 or kind in ("password", "credential in an address", PRIVATE_KEY):
        return "…"
    end = 4 if len(value) >= 32 else 2
    return f"{value[: min(8, len(value) // 4 - end)]}…{value[-end:]}"


def _name(text: str, secret: Secret) -> str | None:
    """Return the name that the credential has, such as `DB_PASSWORD`. Other words near it may be secrets too."""
    name = _NAME.search(text, max(0, secret.start - 80), secret.start)
    if not name or secret.kind == PRIVATE_KEY:
        return None
    return name[1] if re.search("pass|pw|secret|token|key|auth|cred|cookie", name[1].lower()) else None
