"""Finding the agents among the user's own processes."""

import os
import re
import time
from collections.abc import Collection, Iterable
from itertools import dropwhile, pairwise
from typing import NamedTuple

from clawgs_store.agents import AGENTS
from clawgs_store.system import processes

INTERPRETER = re.compile(r"node(js)?|bun|deno|python[\d.]*|(ba|da|z)?sh", re.IGNORECASE)
# A first argument that makes an agent's program a service, which can outlive every terminal.
SERVICE_COMMANDS = {"app-server", "mcp-server", "mcp", "daemon"}
# A young process may yet exec an agent, and any may later or pass its pid on, so verdicts expire.
YOUNG_SECONDS = 5
VERDICT_SECONDS = 60


class AgentProcess(NamedTuple):
    agent: str
    pid: int
    parent: int
    started: float
    cwd: str
    args: tuple[str, ...]
    is_script: bool  # run by an interpreter, and so perhaps only a launcher
    # The finder fills these in, for the processes that it must pair.
    open_files: Collection[str] = ()
    sessions_in_title: Collection[str] = ()


class ProcessScanner:
    """Finds agents' processes. It remembers which pids are none, so that a repeated scan costs little."""

    def __init__(self) -> None:
        self._agent_by_name: dict[str, str] = {}
        self._no_agent_until: dict[int, float] = {}

    def scan(self, agents: Iterable[str]) -> list[AgentProcess]:
        """Return these agents' processes. Of any other, no more is read than tells that it is none of them."""
        wanted = {name: agent for agent in agents for name in AGENTS[agent].process_names}
        if wanted != self._agent_by_name:
            self._agent_by_name, self._no_agent_until = wanted, {}
        now, found, verdicts = time.time(), [], {}
        for pid in processes.all_pids() if wanted else ():
            if self._no_agent_until.get(pid, 0) > now:
                verdicts[pid] = self._no_agent_until[pid]
            elif process := self._identify(pid):
                found.append(process)
            elif now - (processes.started_at(pid) or 0) >= YOUNG_SECONDS:
                verdicts[pid] = now + VERDICT_SECONDS
        self._no_agent_until = verdicts
        return _without_launchers(found)

    def _identify(self, pid: int) -> AgentProcess | None:
        name, args, is_script = _command(pid)
        program = os.path.basename(args[0]) if args else ""
        agent = self._agent_by_name.get(os.path.splitext(program)[0] if is_script else program)
        agent = agent or self._agent_by_name.get(name)
        if not agent or SERVICE_COMMANDS.intersection(args[1:2]):
            return None
        args = [word for arg in args for word in (arg.split("=", 1) if arg.startswith("--") else [arg])]
        if not set(args).isdisjoint(AGENTS[agent].live().service_options):
            return None
        started, cwd = processes.started_at(pid), processes.working_folder(pid)
        if not (started and cwd):
            return None
        for option, value in pairwise(args):
            if option in AGENTS[agent].live().folder_options:
                cwd = os.path.realpath(os.path.join(cwd, value))
        cwd = cwd.encode(errors="replace").decode()  # SQLite cannot hold every name that a folder can have.
        return AgentProcess(agent, pid, processes.parent(pid) or 0, started, cwd, tuple(args[1:]), is_script)


def is_service(pid: int) -> bool:
    return bool(SERVICE_COMMANDS.intersection(_command(pid)[1][1:2]))


def has_command_since(pid: int, moment: float) -> bool:
    """Return whether an agent has started a process since then. What a shared service starts may be another's."""
    return any(
        (processes.started_at(child) or 0) + processes.START_SLACK_SECONDS >= moment or has_command_since(child, moment)
        for child in processes.children(pid)
        if not is_service(child)
    )


def _command(pid: int) -> tuple[str, list[str], bool]:
    """Return a process's name, its arguments from its program or script on, and whether it is a script."""
    name, args = processes.own_command(pid) or ("", [])
    if args and INTERPRETER.fullmatch(os.path.basename(args[0])):
        return name, list(dropwhile(lambda arg: arg.startswith("-"), args[1:])), True
    return name, args, False


def _without_launchers(found: list[AgentProcess]) -> list[AgentProcess]:
    """Leave out each script that only starts the agent proper."""
    # One that starts it much later is an agent at work, running another as a tool.
    started = {(process.agent, process.pid): process.started for process in found if process.is_script}
    launchers = {
        process.parent
        for process in found
        if process.started - started.get((process.agent, process.parent), 0) < YOUNG_SECONDS
    }
    return [process for process in found if process.pid not in launchers]
