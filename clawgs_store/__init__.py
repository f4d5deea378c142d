"""The history and live state of coding agents, in one SQLite database."""

import sys

__version__ = "0.5.0"

# Every command starts by importing this module, so it loads nothing, not even `typing`, until a name is used.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from clawgs_store.errors import *  # noqa: F403
    from clawgs_store.extract.discovery import *  # noqa: F403
    from clawgs_store.extract.library import *  # noqa: F403
    from clawgs_store.extract.types import *  # noqa: F403
    from clawgs_store.history import History as History
    from clawgs_store.history import connect as connect
    from clawgs_store.history import search as search

_EXPORTS = {
    "errors": "ClawgsError StoreError UnknownEvent",
    "history": "History connect search",
    "extract.library": "extract extract_jsonl_str",
    "extract.discovery": """resolve_input infer_tool_from_file discover_auto discover_for_tool
        discover_claude_path discover_claude_paths discover_claude_path_excluding
        discover_codex_path discover_codex_paths discover_codex_path_excluding""",
    "extract.types": "ExtractOptions ExtractOutput Source Snapshot Stats Action CommitSignal ActionCue",
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names.split()}
__all__ = list(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


class _Package(type(sys)):  # type: ignore[misc]
    def __setattr__(self, name: str, value: object) -> None:
        """Keep the folders `search` and `extract` from hiding the functions of those names when they are imported."""
        if not (name in _MODULES and isinstance(value, type(sys))):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
