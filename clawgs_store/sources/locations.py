"""Working out what to follow from the environment, a home folder or a path that a person named."""

import os
from collections.abc import Iterable, Mapping, Sequence

from clawgs_store.agents import AGENTS
from clawgs_store.errors import ClawgsError
from clawgs_store.sources.roots import LOOSE, Source


def parts_of(follow: Source) -> tuple[str, ...]:
    """The files and folders of its root that a follow takes in. '' is the whole root."""
    return (follow.part,) if follow.part or follow.agent == LOOSE else AGENTS[follow.agent].parts


def is_within(path: str, parts: Iterable[str]) -> bool:
    return any(not part or f"{path}/".startswith(f"{part}/") for part in parts)


def agents_sources(env: Mapping[str, str]) -> list[Source]:
    """Every agent's roots, whether or not they exist yet."""
    return [Source(name, os.path.realpath(root)) for name, agent in AGENTS.items() for root in agent.roots(env)]


def home_sources(home: str) -> list[Source]:
    if not os.path.isdir(home):
        raise ClawgsError(f"{home} is not a folder")
    return agents_sources({"HOME": home})


def path_sources(path: str, known: list[Source]) -> list[Source]:
    """A path may be a home, an agent's root, something inside one, or any other file or folder of transcripts."""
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
    """The agent's root that holds the path, with the path as its part."""
    for spelling in dict.fromkeys([os.path.abspath(path), os.path.realpath(path)]):
        for follow in [*known, *_roots_above(spelling)]:
            if follow.agent != LOOSE and f"{spelling}/".startswith(f"{follow.root}/"):
                part = spelling[len(follow.root) + 1 :]
                if not part or is_within(part, AGENTS[follow.agent].parts):
                    return Source(follow.agent, os.path.realpath(follow.root), part)
    return None


def _roots_above(path: str) -> list[Source]:
    """The roots that the agents would have if a folder above this path were a home."""
    homes = [path[:index] for index in range(1, len(path)) if path[index : index + 2] == "/."]
    return [
        Source(name, root) for home in homes for name, agent in AGENTS.items() for root in agent.roots({"HOME": home})
    ]


def _holds_transcripts(follow: Source) -> bool:
    return any(os.path.exists(os.path.join(follow.root, part)) for part in AGENTS[follow.agent].parts)


def sources_to_import(
    paths: Sequence[str], homes: Sequence[str], held: list[Source], env: Mapping[str, str], is_own_store: bool
) -> list[Source]:
    """What was named. With nothing named, all that the store follows, and the agents' roots if it is new or our own."""
    own = agents_sources(env)
    if not paths and not homes:
        return held + own if is_own_store or not held else held
    named = [follow for path in paths for follow in path_sources(path, own + held)]
    return named + [follow for home in homes for follow in home_sources(home)]
