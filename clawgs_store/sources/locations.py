"""Working out what to follow from the environment, a home folder or a path that a person named."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import chain

from clawgs_store.agents import AGENTS, likely_agents
from clawgs_store.agents.base import Agent
from clawgs_store.errors import ClawgsError
from clawgs_store.sources.files import expanded
from clawgs_store.sources.roots import LOOSE, Source


def parts_of(source: Source) -> tuple[str, ...]:
    """Return the files and folders of its root that a source covers. '' is the whole root."""
    return (source.part,) if source.part or source.agent not in AGENTS else AGENTS[source.agent].parts


def is_within(path: str, parts: Iterable[str]) -> bool:
    """Tell whether a path is one of these parts or inside one. A part with `*` is a pattern."""
    return any(
        fnmatchcase(f"{path}/", f"{part}/*") if "*" in part else not part or f"{path}/".startswith(f"{part}/")
        for part in parts
    )


def agents_sources(env: Mapping[str, str]) -> list[Source]:
    """Return every agent's roots, whether or not they exist yet."""
    return _roots_of(AGENTS.values(), env)


def likely_sources(env: Mapping[str, str]) -> list[Source]:
    """Return the roots of the agents that may be here. That includes every root that exists, and is quicker."""
    return _roots_of(likely_agents(env), env)


def _roots_of(agents: Iterable[Agent], env: Mapping[str, str]) -> list[Source]:
    return [Source(agent.name, os.path.realpath(root)) for agent in agents for root in agent.roots(env)]


def home_sources(home: str) -> list[Source]:
    if not os.path.isdir(home):
        raise ClawgsError(f"{home} is not a folder")
    return agents_sources({"HOME": home})


def path_sources(path: str, known: list[Source]) -> list[Source]:
    """Return the sources for a home, an agent's root, something inside one, or any other file or folder."""
    if not os.path.exists(path):
        raise ClawgsError(f"{path}: no such file or folder")
    if inside := enclosing_root(path, known):
        return [inside]
    real = os.path.realpath(path)
    if os.path.isfile(real):
        return [Source(LOOSE, *os.path.split(real))]
    as_home = agents_sources({"HOME": real})
    return as_home if any(map(_holds_transcripts, as_home)) else [Source(LOOSE, real)]


def enclosing_root(path: str, known: list[Source]) -> Source | None:
    """Return the agent's root that holds the path, with the path as its part."""
    for spelling in dict.fromkeys([os.path.abspath(path), os.path.realpath(path)]):
        for source in chain(known, _roots_above(spelling)):
            if source.agent in AGENTS and f"{spelling}/".startswith(f"{source.root}/"):
                part = spelling[len(source.root) + 1 :]
                if not part or is_within(part, AGENTS[source.agent].parts):
                    return Source(source.agent, os.path.realpath(source.root), part)
    return None


def _roots_above(path: str) -> Iterator[Source]:
    """Yield the roots that the agents would have if a folder above this path were a home."""
    homes = [path[:index] for index in range(1, len(path)) if path[index : index + 2] == "/."]
    for home in homes:
        yield from (Source(name, root) for name, agent in AGENTS.items() for root in agent.roots({"HOME": home}))


def _holds_transcripts(source: Source) -> bool:
    return any(os.path.exists(os.path.join(source.root, part)) for part in expanded(source.root, parts_of(source)))


def named_sources(paths: Sequence[str], homes: Sequence[str], known: list[Source]) -> list[Source]:
    """Return the sources for the paths and home folders that were given to `import`."""
    named = [source for path in paths for source in path_sources(path, known)]
    return named + [source for home in homes for source in home_sources(home)]
