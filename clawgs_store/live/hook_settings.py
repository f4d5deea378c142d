"""Adding our hooks to an agent's settings, and taking them out again."""

import os
import re
import shlex
from pathlib import Path
from typing import Any, NamedTuple

from clawgs_store.agents import AGENTS
from clawgs_store.agents.hooks import Hooks, Place
from clawgs_store.errors import ClawgsError
from clawgs_store.system.program import own_command
from clawgs_store.system.settings_file import Change, SettingsFile
from clawgs_store.utils import jsonc

Json = dict[str, Any]

WORD = r"""(?:"[^"]*"|'[^']*'|[^\s"';&|<>])+"""
# Our command alone, as any release or snippet has spelled it. A longer script that calls it is the user's own.
OUR_COMMAND = re.compile(
    rf"{WORD}(?: -P -m clawgs_store)? claude-hook-notify"
    rf"(?:(?P<socket> --socket[ =]{WORD})| --(?:db|pid)[ =]{WORD})*(?: 2>/dev/null \|\| true)?"
)


class HooksState(NamedTuple):
    state: str  # installed, partial or not installed
    settings: str
    missing_events: list[str]
    problem: str | None  # why hooks that are there would not run


def agents_with_hooks() -> list[str]:
    """Return the names of the agents that can run hooks. The first is the default of `clawgs hooks`."""
    return [name for name, agent in AGENTS.items() if agent.hooks()]


def hooks_state(agent: str) -> HooksState:
    """Return whether an agent has our hooks, and whether they would run."""
    hooks, file = _open(agent)
    ours = _our_hooks(file)
    missing = [event for event in hooks.events if all(place.event != event for place in ours)]
    state = "not installed" if not ours else "partial" if missing else "installed"
    programs = {shlex.split(_command_line(hook))[0] for hook in ours.values()}
    problem = hooks.problem(str(file.path.parent), file.values, list(ours)) if ours else None
    gone = sorted(program for program in programs if os.path.isabs(program) and not os.access(program, os.X_OK))
    if gone and not problem:
        problem = f"{gone[0]} is gone; run `clawgs hooks install --agent {agent}` again"
    return HooksState(state, str(file.path), missing, problem)


def install(agent: str, db_path: str | None = None, dry_run: bool = False) -> Change:
    """Add our hooks, or bring them up to date. With `db_path`, ended sessions go to that store."""
    hooks, file = _open(agent)
    ours, groups = _our_hooks(file), file.values.get("hooks", {})
    command = _hook_command(db_path, list(ours.values()))
    for event in hooks.events:
        hook = {"type": "command", "command": command} | hooks.options(event)
        places = [place for place in ours if place.event == event]
        place = next((place for place in places if groups[event][place.group].get("matcher", "") in ("", "*")), None)
        if not place:
            file.put(("hooks", event, len(groups.get(event, []))), {"matcher": "*", "hooks": [hook]})
        elif ours.pop(place) != hook:
            file.put(_keys(place), hook)
    _remove(file, list(ours))
    return file.save(dry_run)


def uninstall(agent: str, dry_run: bool = False) -> Change:
    """Remove our hooks, and nothing else."""
    _, file = _open(agent)
    _remove(file, list(_our_hooks(file)))
    return file.save(dry_run)


def _open(agent: str) -> tuple[Hooks, SettingsFile]:
    if not (hooks := AGENTS[agent].hooks()):
        raise ClawgsError(f"{AGENTS[agent].title} has no hooks")
    root = AGENTS[agent].roots({"HOME": str(Path.home()), **os.environ})[0]
    return hooks, SettingsFile(Path(root, hooks.settings_file), hooks.allows_comments)


def _hook_command(db_path: str | None, earlier: list[Json]) -> str:
    """Return the command. It is harmless if we are gone."""
    store = ["--db", os.path.abspath(os.path.expanduser(db_path))] if db_path else []
    matches = (OUR_COMMAND.fullmatch(_command_line(hook)) for hook in earlier)
    socket = next((match["socket"] for match in matches if match and match["socket"]), "")
    # The shell knows the agent's pid. Finding it ourselves would double the hook's time on macOS.
    return f'{shlex.join([*own_command(), "claude-hook-notify", *store])}{socket} --pid "$PPID" 2>/dev/null || true'


def _command_line(hook: Json) -> str:
    command, args = str(hook.get("command", "")), hook.get("args")
    return shlex.join([command, *map(str, args)]) if isinstance(args, list) else command.strip()


def _our_hooks(file: SettingsFile) -> dict[Place, Json]:
    """Find our hooks, in the order of the file. Settings of an odd shape are refused."""
    events, ours = file.values.get("hooks", {}), {}
    if not isinstance(events, dict):
        raise file.refusal("`hooks` is not an object")
    # Names of events are capitalized. Other keys there are settings, such as `enabled`.
    for event in filter(lambda key: key[:1].isupper(), events):
        if not (_is_object_list(events[event]) and all(_is_object_list(group.get("hooks")) for group in events[event])):
            raise file.refusal(f"`hooks.{event}` is not a list of groups, each with a list of hooks")
        for number, group in enumerate(events[event]):
            for position, hook in enumerate(group["hooks"]):
                if "clawgs" in _command_line(hook) and OUR_COMMAND.fullmatch(_command_line(hook)):
                    ours[Place(event, number, position)] = hook
    return ours


def _is_object_list(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _keys(place: Place) -> jsonc.Keys:
    return "hooks", place.event, place.group, "hooks", place.position


def _remove(file: SettingsFile, places: list[Place]) -> None:
    """Remove hooks, the last first so that the others keep their places. A group with nothing else in it goes too."""
    for place in reversed(places):
        group_keys = _keys(place)[:3]
        group, spelled = file.values["hooks"][place.event][place.group], jsonc.source(file.text, group_keys)
        has_more = len(group["hooks"]) > 1 or group.keys() - {"matcher", "hooks"}
        if has_more or jsonc.without_comments(spelled) != spelled:
            file.text = jsonc.remove(file.text, _keys(place))
        else:
            file.remove(group_keys)
