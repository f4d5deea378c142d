"""Editing another program's JSON settings, with all that is not ours left exactly as it was."""

import json
import os
import stat
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from clawgs_store.errors import ClawgsError
from clawgs_store.system.files import replace_file
from clawgs_store.utils import jsonc


class Change(NamedTuple):
    path: Path
    changed: bool
    backup: Path | None = None


class SettingsFile:
    """A JSON object on disk. `put` and `remove` change `text`, and `save` writes it. A missing file is `{}`."""

    def __init__(self, path: Path, allows_comments: bool = False) -> None:
        self.path, self._original = path, _read(path)
        try:
            self.text = self._validated((self._original or b"").decode(), allows_comments)
            if not isinstance(self.values, dict):
                raise ValueError("it is not a JSON object")
        except (ValueError, RecursionError) as error:
            raise self.refusal(error) from None
        self._unchanged_text = self.text

    def _validated(self, text: str, allows_comments: bool) -> str:
        text = text if jsonc.without_comments(text).strip() else text + "{}\n"
        if not allows_comments:
            json.loads(text.removeprefix("\ufeff"))
        return text

    @property
    def values(self) -> Any:
        return jsonc.loads(self.text, object_pairs_hook=_without_repeats)

    def refusal(self, reason: object) -> ClawgsError:
        return ClawgsError(f"{self.path} was left alone, because it is not valid settings: {reason}")

    def put(self, keys: jsonc.Keys, value: object) -> None:
        """Set a value, making the objects and arrays above it that are missing. A position past an array's end adds."""
        for depth in range(1, len(keys)):
            try:
                jsonc.source(self.text, keys[:depth])
            except KeyError:
                self.text = jsonc.put(self.text, keys[:depth], [] if isinstance(keys[depth], int) else {})
        self.text = jsonc.put(self.text, keys, value)

    def remove(self, keys: jsonc.Keys) -> None:
        """Remove a value, and each container above it that then holds nothing, not even a comment."""
        self.text = jsonc.remove(self.text, keys)
        if len(keys) > 1 and not jsonc.source(self.text, keys[:-1])[1:-1].strip():
            self.remove(keys[:-1])

    def save(self, dry_run: bool = False) -> Change:
        """Write the file if it has changed, after a backup. With `dry_run`, only say whether it would be written."""
        changed = self.text != self._unchanged_text
        if changed and self._original is not None and not os.access(self.path, os.W_OK):
            raise ClawgsError(f"{self.path} is read-only")
        if dry_run or not changed:
            return Change(self.path, changed)
        if _read(self.path) != self._original:
            raise ClawgsError(f"{self.path} changed while it was being edited. Try again.")
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        backup = None
        if self._original is not None:
            backup = self.path.with_name(f"{self.path.name}.clawgs-{datetime.now():%Y%m%d-%H%M%S-%f}.bak")
            replace_file(backup, self._original)
        replace_file(self.path, self.text.encode(errors="backslashreplace"))
        return Change(self.path, True, backup)


def _read(path: Path) -> bytes | None:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise ClawgsError(f"{path} was left alone, because it is not a file")
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise ClawgsError(f"{path} was left alone, because it cannot be read: {error.strerror}") from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuse two equal keys, since removing one would bring the other into force."""
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"the key {key!r} appears twice")
        fields[key] = value
    return fields
