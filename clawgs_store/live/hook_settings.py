"""Adding our hooks to Claude Code's settings.json, and taking them out again, with all else left as it was."""

import codecs
import copy
import json
import os
import re
import shlex
import sys
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from clawgs_store.agents import AGENTS
from clawgs_store.errors import ClawgsError
from clawgs_store.system.files import replace_file
from clawgs_store.system.shipped import shipped_path

Json = dict[str, Any]

WORD = r"""(?:"[^"]*"|'[^']*'|[^\s"';&|<>])+"""
# Our command alone, as any release or snippet has spelled it. A longer script that calls it is the user's own.
OUR_COMMAND = re.compile(
    rf"{WORD}(?: -P -m clawgs_store)? claude-hook-notify"
    rf"(?:(?P<socket> --socket[ =]{WORD})| --db[ =]{WORD})*(?: 2>/dev/null \|\| true)?"
)


class HooksState(NamedTuple):
    state: str  # installed, partial or not installed
    settings: str
    missing_events: list[str]
    problem: str | None  # why hooks that are there would not run


class Change(NamedTuple):
    changed: bool
    backup: Path | None = None


def settings_path() -> Path:
    return Path(AGENTS["claude"].roots({"HOME": str(Path.home()), **os.environ})[0], "settings.json")


def hooks_state() -> HooksState:
    file = SettingsFile(settings_path())
    ours = _our_hooks(file.settings)
    missing = [event for event in _snippet() if event not in ours]
    state = "not installed" if not ours else "partial" if missing else "installed"
    programs = {shlex.split(_command_line(hook))[0] for hooks in ours.values() for hook in hooks}
    gone = sorted(program for program in programs if os.path.isabs(program) and not os.access(program, os.X_OK))
    problem = None
    if ours and file.settings.get("disableAllHooks"):
        problem = "disableAllHooks is set, so no hook runs"
    elif gone:
        problem = f"{gone[0]} is gone; run `clawgs hooks install` again"
    return HooksState(state, str(file.path), missing, problem)


def install(db_path: str | None = None) -> Change:
    """With `db_path`, ended sessions go to that store and not the default one."""
    file = SettingsFile(settings_path())
    settings = copy.deepcopy(file.settings)
    ours = _our_hooks(settings)
    command = _hook_command(db_path, [hook for hooks in ours.values() for hook in hooks])
    kept = []
    for event, (group,) in _snippet().items():
        hook = group["hooks"][0] | {"command": command}
        groups = settings.setdefault("hooks", {}).setdefault(event, [])
        if not _replace_in_place(groups, hook):
            groups.append(group | {"hooks": [hook]})
        kept.append(hook)
    _remove_ours(settings, but=kept)
    return file.save(settings)


def uninstall() -> Change:
    file = SettingsFile(settings_path())
    settings = copy.deepcopy(file.settings)
    _remove_ours(settings, but=[])
    return file.save(settings)


def _snippet() -> Json:
    hooks: Json = json.loads(Path(shipped_path("references/claude-code-hooks.json")).read_bytes())["hooks"]
    return hooks


def _hook_command(db_path: str | None, earlier: list[Json]) -> str:
    """A full path, because the agent's PATH may not be ours. It stays harmless if clawgs is removed."""
    script = Path(sys.argv[0]).absolute()
    program = [str(script)] if script.name == "clawgs" else [sys.executable, "-P", "-m", "clawgs_store"]
    store = ["--db", os.path.abspath(os.path.expanduser(db_path))] if db_path else []
    sockets = (match["socket"] for hook in earlier if (match := OUR_COMMAND.fullmatch(_command_line(hook))))
    socket = next(filter(None, sockets), "")
    return f"{shlex.join([*program, 'claude-hook-notify', *store])}{socket} 2>/dev/null || true"


def _command_line(hook: Json) -> str:
    command, args = str(hook.get("command", "")), hook.get("args")
    return shlex.join([command, *map(str, args)]) if isinstance(args, list) else command.strip()


def _is_ours(hook: Json) -> bool:
    line = _command_line(hook)
    return "clawgs" in line and bool(OUR_COMMAND.fullmatch(line))


def _our_hooks(settings: Json) -> dict[str, list[Json]]:
    return {
        event: ours
        for event, groups in settings.get("hooks", {}).items()
        if (ours := [hook for group in groups for hook in group["hooks"] if _is_ours(hook)])
    }


def _replace_in_place(groups: list[Json], hook: Json) -> bool:
    for group in groups:
        for position, old in enumerate(group["hooks"]):
            if _is_ours(old) and group.get("matcher", "") in ("", "*"):
                group["hooks"][position] = hook
                return True
    return False


def _remove_ours(settings: Json, but: list[Json]) -> None:
    """Also removes each container that this empties, but none that was empty before."""
    for event, ours in _our_hooks(settings).items():
        unwanted = {id(hook) for hook in ours} - {id(hook) for hook in but}
        groups = []
        for group in settings["hooks"][event]:
            left = [hook for hook in group["hooks"] if id(hook) not in unwanted]
            if left or not group["hooks"]:
                groups.append(group | {"hooks": left})
        settings["hooks"][event] = groups
        if not groups:
            del settings["hooks"][event]
        if not settings["hooks"]:
            del settings["hooks"]


class SettingsFile:
    """The file as it was read, so that it can be written back in the same style."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.original = self._read()
        try:
            self.text = (self.original or b"").decode("utf-8-sig")
            self.settings: Json = json.loads(self.text.strip() or "{}", object_pairs_hook=_without_repeats)
            _check_shape(self.settings)
        except (ValueError, RecursionError) as error:
            raise ClawgsError(f"{path} was left alone, because it is not valid settings: {error}") from None

    def _read(self) -> bytes | None:
        return self.path.read_bytes() if self.path.exists() else None

    def save(self, settings: Json) -> Change:
        if settings == self.settings:
            return Change(False)
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        backup = None
        if self.original is not None:
            if not os.access(self.path, os.W_OK):
                raise ClawgsError(f"{self.path} is read-only")
            backup = self.path.with_name(f"{self.path.name}.clawgs-{datetime.now():%Y%m%d-%H%M%S-%f}.bak")
            replace_file(backup, self.original)
        if self._read() != self.original:
            raise ClawgsError(f"{self.path} changed while it was being edited. Try again.")
        replace_file(self.path, self._render(settings))
        return Change(True, backup)

    def _render(self, settings: Json) -> bytes:
        indent = re.search(r"^[ \t]+(?=\")", self.text, re.MULTILINE)
        text = json.dumps(settings, indent=indent[0] if indent else 2, ensure_ascii=False)
        if not self.text.endswith("}"):
            text += "\n"
        if "\r\n" in self.text:
            text = text.replace("\n", "\r\n")
        mark = codecs.BOM_UTF8 if (self.original or b"").startswith(codecs.BOM_UTF8) else b""
        return mark + text.encode(errors="backslashreplace")


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    """Writing the file back would lose one of two equal keys."""
    fields: Json = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"the key {key!r} appears twice")
        fields[key] = value
    return fields


def _check_shape(settings: object) -> None:
    if not isinstance(settings, dict):
        raise ValueError("it is not a JSON object")
    if not isinstance(settings.get("hooks", {}), dict):
        raise ValueError("`hooks` is not an object")
    for event, groups in settings.get("hooks", {}).items():
        if not (_is_object_list(groups) and all(_is_object_list(group.get("hooks")) for group in groups)):
            raise ValueError(f"`hooks.{event}` is not a list of groups, each with a list of hooks")


def _is_object_list(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)
