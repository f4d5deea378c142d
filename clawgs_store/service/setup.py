"""The steps of `clawgs setup`, and those that undo it. Each can be tried without writing, and repeated."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from clawgs_store.agents import AGENTS
from clawgs_store.agents.extensions import McpSettings
from clawgs_store.db.location import default_path, store_path
from clawgs_store.errors import ClawgsError
from clawgs_store.live import hook_settings
from clawgs_store.maintenance import extensions
from clawgs_store.maintenance.extensions import McpEntry
from clawgs_store.sources.locations import agents_sources
from clawgs_store.system import generated_files, tmux
from clawgs_store.system.program import own_command
from clawgs_store.system.services import Service, user_service
from clawgs_store.system.settings_file import Change

# A service does not see the shell's variables. These move what it shares with commands, hooks and tmux.
SHARED_VARIABLES = ("XDG_DATA_HOME", "XDG_STATE_HOME", "TMUX_TMPDIR")


class Step(NamedTuple):
    piece: str  # service, hooks, mcp or skill
    title: str
    run: Callable[[bool], Change]  # Given `dry_run`.


def steps_to_install(db_path: str | None, notify: bool | None) -> Iterator[Step]:
    """Yield a step for each piece that fits this machine. With `notify` None, the service keeps what it has."""
    agents, service = extensions.present_agents(), user_service()
    named_store = store_path(db_path) if db_path or os.environ.get("CLAWGS_DB") else None
    moved_store = named_store or (default_path() if os.environ.get("XDG_DATA_HOME") else None)
    if service.is_available():
        yield Step("service", "the watcher as a service", partial(_install_service, service, named_store, notify))
    for agent in agents:
        if agent.hooks_class:
            yield Step("hooks", f"hooks for {agent.title}", partial(hook_settings.install, agent.name, named_store))
        if agent.mcp:
            yield Step("mcp", f"the MCP server for {agent.title}", partial(_install_mcp, agent.mcp, moved_store))
    for path in extensions.skill_paths(agents):
        yield Step("skill", "the skill", partial(extensions.install_skill, path))


def steps_to_undo() -> Iterator[Step]:
    yield Step("service", "the watcher as a service", partial(_uninstall_service, user_service()))
    for agent in AGENTS.values():
        if agent.hooks_class:
            yield Step("hooks", f"hooks for {agent.title}", partial(hook_settings.uninstall, agent.name))
        if agent.mcp:
            yield Step("mcp", f"the MCP server for {agent.title}", partial(_uninstall_mcp, agent.mcp))
    for path in extensions.skill_paths(AGENTS.values()):
        yield Step("skill", "the skill", partial(extensions.uninstall_skill, path))


def hook_problems() -> list[str]:
    """Return why hooks that are installed would not run yet."""
    problems = []
    for agent in hook_settings.agents_with_hooks():
        with suppress(ClawgsError):  # Its step has said so.
            problems.append(hook_settings.hooks_state(agent).problem)
    return list(filter(None, problems))


def _install_mcp(settings: McpSettings, store: str | None, dry_run: bool) -> Change:
    return McpEntry(settings).install(store, dry_run)


def _uninstall_mcp(settings: McpSettings, dry_run: bool) -> Change:
    return McpEntry(settings).uninstall(dry_run)


def _install_service(service: Service, store: str | None, notify: bool | None, dry_run: bool) -> Change:
    try:
        installed = generated_files.read(service.path) or ""
    except generated_files.NotOurs as error:
        if service.is_running():
            raise
        raise ClawgsError(
            f"{service.path} is your own, and is not running. Start it, or delete it to get ours."
        ) from error
    if notify is None:
        notify = "--notify" in installed
    command = [*own_command(), "watch", "--until-upgrade", *(["--notify"] if notify else [])]
    change = generated_files.write(service.path, service.definition(command, _service_environment(store)), dry_run)
    needs_start = change.changed or not service.is_running()
    if needs_start and not dry_run:
        service.start()
    return change._replace(changed=needs_start)


def _uninstall_service(service: Service, dry_run: bool) -> Change:
    if not dry_run and generated_files.read(service.path) and service.is_available():
        service.stop()
    return generated_files.remove(service.path, dry_run)


def _service_environment(store: str | None) -> dict[str, str]:
    """Return the variables that a watcher needs in order to see what it would in this shell."""
    env = extensions.environment()
    sources = agents_sources(env)
    # An agent's variable is one whose value moves its folders.
    names = [name for name in env if name != "HOME" and agents_sources(env | {name: ""}) != sources]
    values = {name: env.get(name) for name in sorted({*names, *SHARED_VARIABLES})}
    values |= {"CLAWGS_DB": store, "CLAWGS_TMUX_BIN": shutil.which(tmux.program())}
    return {name: value for name, value in values.items() if value}
