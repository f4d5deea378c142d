"""Agents that other packages add, through entry points in the group `clawgs.agents`.

`importlib.metadata` would add 30 ms to every command, and opening every package's metadata a few more. So this reads
`entry_points.txt` itself, and only of packages with `clawgs` in their name.
"""

import os
import sys
from collections.abc import Container, Iterator
from contextlib import suppress

from clawgs_store.agents.base import Agent, load_class

GROUP = "clawgs.agents"


def load_plugins(taken: Container[str]) -> dict[str, Agent]:
    """Load the agents of other packages, by name. One that is faulty is reported, and stops nothing else."""
    agents: dict[str, Agent] = {}
    for target in dict.fromkeys(_targets()):
        try:
            agent = load_class(target)()
            if not isinstance(agent, Agent):
                raise TypeError("it is no subclass of Agent")
            if agent.name in taken or agents.setdefault(agent.name, agent) is not agent:
                raise ValueError(f"another agent is named {agent.name}")
        except Exception as error:
            print(f"warning: the agent {target} was not loaded: {error!r}", file=sys.stderr)
    return agents


def _targets() -> Iterator[str]:
    """Yield the `module:Class` of each entry point."""
    library = os.path.dirname(os.__file__)
    for folder in sys.path:
        # A relative folder may be anyone's checkout, and the standard library's have no packages' metadata.
        if not os.path.isabs(folder) or folder in (library, f"{library}/lib-dynload"):
            continue
        with suppress(OSError):
            names = [name for name in os.listdir(folder) if name.endswith("-info") and "clawgs" in name.lower()]
            for name in sorted(names):
                yield from _targets_in(os.path.join(folder, name, "entry_points.txt"))


def _targets_in(path: str) -> list[str]:
    with suppress(OSError), open(path, "rb") as file:
        section = ("\n" + file.read().decode(errors="replace")).partition(f"\n[{GROUP}]")[2].partition("\n[")[0]
        return [line.partition("=")[2].strip() for line in section.splitlines() if "=" in line]
    return []
