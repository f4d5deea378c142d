"""Which tmux pane each process runs in."""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property

from clawgs_store.agents.live import Running
from clawgs_store.system import processes, tmux

# The lengths, in letters and digits, of the words that tie a screen to a conversation.
SHORTEST_QUOTE, LONGEST_QUOTE = 12, 40


class Panes:
    """The panes at one moment. Unless they are given, tmux is asked on first need, and may be missing."""

    def __init__(self, listed: Sequence[tmux.Pane] | None = None) -> None:
        self._listed = listed
        self._screens: dict[str, str] = {}

    @cached_property
    def _by_pid(self) -> dict[int, tmux.Pane]:
        with suppress(tmux.TmuxError):
            panes = tmux.list_panes() if self._listed is None else self._listed
            return {pane.pid: pane for pane in panes if not pane.dead}
        return {}

    def of_process(self, pid: int, claimed: str | None = None) -> tmux.Pane | None:
        """Return the pane that a process runs in.

        `claimed` is the pane id that the agent reported. It does not say on which tmux server, so the tree goes first.
        """
        lineage = processes.lineage(pid) if self._by_pid else {}
        pane = next((self._by_pid[ancestor] for ancestor in lineage if ancestor in self._by_pid), None)
        if pane or any(name.startswith("tmux") for name in lineage.values()):
            return pane
        return next((pane for pane in self._by_pid.values() if pane.id == claimed), None)

    def foremost(self, running: Iterable[Running]) -> dict[tmux.Pane, Running]:
        """Return the agent that the person sees in each pane: not a suspended one, nor one that another started."""
        placed = []
        for one in running:
            if one.pid and (pane := self.of_process(one.pid, one.pane)):
                lineage = list(processes.lineage(one.pid))
                depth = lineage.index(pane.pid) if pane.pid in lineage else math.inf
                placed.append(((processes.is_suspended(one.pid), depth, -one.pid), pane, one))
        return {pane: one for _, pane, one in sorted(placed, key=lambda entry: entry[0], reverse=True)}

    def shows(self, pane: tmux.Pane, messages: Sequence[str]) -> bool:
        """Return whether a pane shows the end of a conversation."""
        if pane.id not in self._screens:
            with suppress(tmux.TmuxError):
                self._screens[pane.id] = letters(tmux.run("capture-pane", "-p", "-J", "-t", pane.id))
        quotes: list[str] = []
        for message in reversed(messages):
            quotes.append(letters(message)[-LONGEST_QUOTE:])
            if len("".join(quotes)) >= SHORTEST_QUOTE:
                return all(quote in self._screens.get(pane.id, "") for quote in quotes)
        return False


def letters(text: str) -> str:
    """Return the letters and digits of a text. A screen wraps lines, draws boxes around them and renders Markdown."""
    return re.sub(r"[\W_]+", "", text)
