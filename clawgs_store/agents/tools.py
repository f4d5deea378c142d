"""An agent's table of tools, which turns a call's name and arguments into what the store keeps of it."""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct

from clawgs_store.agents.edits import edit_text, patch_text, patched_paths, written_text
from clawgs_store.agents.wording import trim
from clawgs_store.facts import CallKind


class Use(Struct, gc=False):
    """What one call does."""

    kind: CallKind
    text: str
    detail: str | None = None  # The argument that best says what it does.
    command: str | None = None
    paths: list[str] = []
    directory: str | None = None  # Where a command runs, if the call says.
    is_quoted: bool = False  # An edit whose text quotes the old and the new, and is no diff yet.


class Tools(Struct, frozen=True, kw_only=True):
    """An agent's tools. From `main` on, each field lists names of arguments, and the first that a call has counts."""

    kinds: Mapping[str, CallKind]  # By the tool's name. Any other tool is 'other'.
    answered: tuple[str, ...] = ()  # The tools whose result is what the person typed.
    main: tuple[str, ...]  # Those that best say what a call does, including all of `command`, `path` and `patch`.
    command: tuple[str, ...] = ("command",)
    path: tuple[str, ...] = ("path",)
    old_text: tuple[str, ...] = ()
    new_text: tuple[str, ...] = ("content",)
    changes: tuple[str, ...] = ("edits",)  # A list of objects, each with an old and a new text.
    patch: tuple[str, ...] = ()  # In the format that opens with `*** Begin Patch`.
    content: tuple[str, ...] = ("content", "contents", "file_text")  # Those of `new_text` that are a whole file.
    everywhere: tuple[str, ...] = ("replace_all", "replaceAll", "allow_multiple")
    directory: tuple[str, ...] = ("workdir", "cwd", "dir_path", "directory")

    def use(self, name: str, arguments: Any) -> Use:
        """Work out what a call does."""
        kind = self.kinds.get(name, "other")
        key = _first_key(arguments, self.main, str)
        if key is None:
            return Use(kind, input_text(arguments))
        detail = arguments[key]
        if key in self.patch and (paths := patched_paths(detail)):
            return Use(kind, patch_text(detail), paths[0], None, paths)
        if key in self.path and kind == "edit":
            return Use(kind, self._edit_text(detail, arguments), detail, None, [detail], is_quoted=True)
        if key in self.path:
            return Use(kind, input_text(arguments, key), detail, None, [detail])
        if kind == "shell" and key in self.command:
            directory = arguments.get(_first_key(arguments, self.directory, str))
            return Use(kind, input_text(arguments, key), detail, detail, directory=directory)
        return Use(kind, input_text(arguments, key), detail)

    def _edit_text(self, path: str, arguments: dict[str, Any]) -> str:
        key = _first_key(arguments, self.new_text, str)
        if key and key in self.content and not _first_value(arguments, self.old_text):
            return written_text(path, arguments[key])
        return edit_text(path, self._changes(arguments), _first_value(arguments, self.everywhere) is True)

    def _changes(self, arguments: dict[str, Any]) -> Iterator[tuple[Any, Any]]:
        key = _first_key(arguments, self.changes, list)
        for change in arguments[key] if key else [arguments]:
            if isinstance(change, dict):
                yield _first_value(change, self.old_text), _first_value(change, self.new_text)


def _first_key(arguments: Any, keys: tuple[str, ...], value_type: type) -> str | None:
    if isinstance(arguments, dict):
        for key in keys:
            if isinstance(arguments.get(key), value_type):
                return key
    return None


def _first_value(arguments: dict[str, Any], keys: tuple[str, ...]) -> Any:
    for key in keys:
        if value := arguments.get(key):
            return value
    return None


def first_question(given: Any) -> str | None:
    """Return what a tool that asks the person is asking."""
    match given:
        case {"questions": [{"question": str(question)}, *_]}:
            return trim(question)
    return None


def input_text(value: Any, first: str | None = None) -> str:
    """Write a tool's input as lines, led by the bare value of the key `first`. JSON's escapes would hide words."""
    lines: list[str] = []
    if isinstance(value, dict) and first in value:
        value = dict(value)
        _add_lines(lines, value.pop(first), "")
    _add_lines(lines, value, "")
    return "\n".join(lines)


def _add_lines(lines: list[str], value: Any, label: str) -> None:
    if isinstance(value, str):
        lines.append(label + value)
    elif isinstance(value, dict):
        for key, item in value.items():
            _add_lines(lines, item, f"{key}: ")
    elif isinstance(value, list):
        for item in value:
            _add_lines(lines, item, label)
    elif value is not None:
        lines.append(f"{label}{str(value).lower() if isinstance(value, bool) else value}")
