"""Files that live at the top of the repository and also ship inside the wheel."""

import os

_PACKAGE = os.path.dirname(os.path.dirname(__file__))


def shipped_path(name: str) -> str:
    """The path of `sql`, `metadata.yml`, `references/...` or the like."""
    in_wheel = os.path.join(_PACKAGE, "shipped")
    return os.path.join(in_wheel if os.path.isdir(in_wheel) else os.path.dirname(_PACKAGE), name)
