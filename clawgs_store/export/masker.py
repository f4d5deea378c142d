"""Masking the rows of an export, and counting what was masked."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from clawgs_store.export.masking import find_secrets, replace_secrets
from clawgs_store.utils.text import printable

# Half of a secret no longer looks like one, so a value that the store cut at this length loses its last word.
CUT_AT = {
    "title": 190,
    "last_prompt": 300,
    "user_task": 300,
    "awaiting_user_text": 300,
    "current_tool_detail": 100,
    "detail": 100,
    "asked_detail": 300,
}
SUMMARY_LENGTH = 160
_LAST_WORD = re.compile(r"(?<![!-~])[!-~]++…?$")
_ONE_LINE = str.maketrans("\n\t", "  ", "\r")

# Ids, names and paths come again in row after row.
_find_in_short = lru_cache(4096)(find_secrets)
_SHORT = 200


class Masker:
    """Masks rows and counts the secrets. With `for_display`, text also loses what a terminal would obey."""

    def __init__(self, is_on: bool = True, for_display: bool = False) -> None:
        self.is_on, self.for_display = is_on, for_display
        self.count = 0

    def row(self, row: Mapping[str, Any]) -> dict[str, Any]:
        """Return the row with each text column masked."""
        values = dict(row)
        for column, value in values.items():
            if isinstance(value, str) and column != "summary":
                values[column] = self.text(column, value)
        if self.is_on and values.get("summary"):
            values["summary"] = values["text"][:SUMMARY_LENGTH].translate(_ONE_LINE).strip(" ")
        return values

    def text(self, column: str, value: str) -> str:
        """Return one value of a column masked."""
        is_cut = column in CUT_AT and (len(value) >= CUT_AT[column] or value.endswith("…"))
        value = self._masked(value)
        # A control character may be all that marks a secret's start, or all that splits one. So look both ways.
        if self.for_display and (shown := printable(value)) != value:
            value = self._masked(shown)
        return _LAST_WORD.sub("…", value) if is_cut and self.is_on else value

    def _masked(self, value: str) -> str:
        if not self.is_on:
            return value
        secrets = _find_in_short(value) if len(value) < _SHORT else find_secrets(value)
        self.count += len(secrets)
        return replace_secrets(value, secrets) if secrets else value
