"""Editing one table of another program's TOML settings.

This is not left to tomlkit, which deletes a table together with the comments above the next one.
"""

import json
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from clawgs_store.system.settings_file import SettingsFile
from clawgs_store.utils.jsonc import Keys


class TomlSettings(SettingsFile):
    """It edits tables that have a `[header]`, with values that JSON spells as TOML does. Other forms are refused."""

    def _validated(self, text: str, allows_comments: bool) -> str:
        tomllib.loads(text)
        return text

    @property
    def values(self) -> Any:
        return tomllib.loads(self.text)

    def put(self, keys: Keys, value: object) -> None:
        """Add a table, or set one value in a table."""
        end = "\r\n" if "\r\n" in self.text else "\n"
        if isinstance(value, dict):
            lines = [f"[{'.'.join(map(str, keys))}]", *(_assignment(*item) for item in value.items())]
            self.text += end * bool(self.text) + "".join(line + end for line in lines)
        else:
            line = _assignment(keys[-1], value) + end
            kept = [(found, text) for found, text in _statements(self.text) if found != keys]
            self.text = "".join(text + line * (found == keys[:-1]) for found, text in kept)
        self._require(keys, value)

    def remove(self, keys: Keys) -> None:
        """Remove a table, with the blank line that `put` adds above it. Comments on lines of their own stay."""
        kept: list[str] = []
        for found, text in _statements(self.text):
            if found == keys and kept and not kept[-1].strip():
                kept.pop()
            if found[: len(keys)] != keys:
                kept.append(text)
        self.text = "".join(kept)
        self._require(keys, None)

    def _require(self, keys: Keys, value: object) -> None:
        with suppress(ValueError, AttributeError):
            table = self.values
            for key in keys[:-1]:
                table = table.get(key, {})
            if table.get(keys[-1]) == value:
                return
        raise self.refusal(f"`{keys[0]}` is written inline, and only tables with a [header] can be edited")


def _assignment(key: object, value: object) -> str:
    return f"{key} = {json.dumps(value, ensure_ascii=False)}"


def _statements(text: str) -> Iterator[tuple[Keys, str]]:
    """Cut valid TOML into headers, assignments and other lines, each with the keys that it sets."""
    table: Keys = ()
    statement = ""
    for line in text.splitlines(keepends=True):
        statement += line
        try:
            parsed = tomllib.loads(statement)
        except ValueError:
            continue  # A value goes on in the next line.
        if statement.lstrip().startswith("["):
            table = ()
            while isinstance(parsed, dict) and parsed:
                [(key, parsed)] = parsed.items()
                table += (key,)
            yield table, statement
        else:
            yield (*table, *parsed) if parsed else (), statement
        statement = ""
    yield (), statement
