"""Puts a session into words: its objective, the prompt for a model, and a thought that needs no model."""

import re
import zlib
from collections.abc import Sequence
from functools import lru_cache
from os.path import commonprefix

from clawgs_store.emit.protocol import Config
from clawgs_store.extract.types import Action, ExtractOptions, Snapshot
from clawgs_store.utils.text import one_line

AGENT_PROMPT = "You narrate the status of a coding agent for the person who runs it."
TERMINAL_PROMPT = "You narrate the status of a terminal session for the person who owns it."
CLOSING_RULES = (
    "Answer with one line of at most 60 characters, and nothing else. "
    "Name the aim of the work, not the tool or the command. Do not guess what comes next."
)

TASK_LENGTH, DETAIL_LENGTH, THOUGHT_LENGTH = 300, 100, 120
TAIL_LENGTH = 800  # of a screen
# Text is masked before it is cut, because half of a secret no longer looks like one. So we read more than we use.
SNAPSHOT_OPTIONS = ExtractOptions(max_task_chars=1000, max_detail_chars=600)
MASKED_SCREEN_LENGTH = 20_000

# The protocol's own rule, under which an unterminated sequence swallows the rest. `text.printable` would keep it.
_CONTROLS = re.compile(r"\x1b(?:\[[^A-Za-z~]*.?|\].*?(?:\x07|\x1b\\|\Z)|.?)|[\x00-\x08\x0b-\x1f\x7f-\x9f]", re.DOTALL)

_VERBS = {
    "Editing": "edit multiedit write notebookedit apply_patch write_file replace",
    "Reading": "read read_file read_many_files view_image ls list_directory",
    "Running": "bash shell exec exec_command shell_command local_shell run_shell_command",
    "Searching": "grep glob find search_file_content grep_search websearch web_search google_web_search",
    "Fetching": "webfetch web_fetch",
    "Delegating": "task agent spawn_agent",
    "Planning": "todowrite update_plan write_todos exitplanmode",
}
_VERB_OF_TOOL = {tool: verb for verb, tools in _VERBS.items() for tool in tools.split()}


def without_controls(text: str) -> str:
    return _CONTROLS.sub("", text)


def normalized(text: str) -> str:
    return " ".join(text.lower().split())


def as_thought(text: str) -> str:
    """Make the text one short line."""
    line = " ".join(without_controls(text).split())
    return line if len(line) <= THOUGHT_LENGTH else line[: THOUGHT_LENGTH - 3] + "..."


def new_characters(new: str, old: str) -> int:
    """Count the characters at the end of the new screen, white space aside, that are not those of the old one."""
    new, old = new[-TAIL_LENGTH:], old[-TAIL_LENGTH:]
    if new == old:
        return 0
    start = len(commonprefix([new, old]))  # noqa: RUF071
    new, old = new[start:][::-1], old[start:][::-1]
    return len("".join(new.removeprefix(commonprefix([new, old])).split()))  # noqa: RUF071


def fingerprint(transcript: Snapshot | None, screen: str) -> str:
    """Name the session's objective, in a way that is the same in every process."""
    if transcript is None:
        objective = _last_words(screen[-TAIL_LENGTH * 4 :])
    else:
        current = transcript.current_tool.tool if transcript.current_tool else ""
        recent = (action.tool for action in transcript.recent_actions[-3:])
        objective = normalized("|".join([transcript.user_task or "", current, *recent]))
    return str(zlib.crc32(objective.encode()))


@lru_cache(maxsize=1024)
def _last_words(screen: str) -> str:
    """Return the last six lines without what changes by itself: spinners, clocks, counters and progress bars."""
    lines = screen.removesuffix("\n").rsplit("\n", 6)[-6:]
    return " ".join(re.findall(r"\b[^\W\d_]{2,}\b", " ".join(lines).lower()))


def plain_thought(transcript: Snapshot) -> str | None:
    """Describe the transcript, as in `Editing cart.py: fix the discount`. That takes a task or a call."""
    call = transcript.current_tool
    return _plain_thought(call and call.tool, call and call.detail, transcript.user_task) or None


@lru_cache(maxsize=1024)
def _plain_thought(tool: str | None, detail: str | None, task: str | None) -> str:
    aim = _masked(task or "").strip()
    if not tool:
        return as_thought(f"Working on: {aim}") if aim else ""
    doing = f"{_VERB_OF_TOOL.get(tool.lower(), f'Using {tool}')} {one_line(_masked(detail or ''), 50)}".strip()
    return as_thought(f"{doing}: {aim}" if aim else doing)


def agent_prompt(config: Config, state: str, transcript: Snapshot, history: Sequence[str]) -> str:
    lines = []
    if transcript.user_task:
        lines.append(f"Task: {_for_model(transcript.user_task)[:TASK_LENGTH]}")
    if history:
        lines += ["Your last status lines:", *(f"- {_for_model(thought)}" for thought in history)]
    if transcript.recent_actions:
        lines += ["Recent actions:", *(f"- {_action(action)}" for action in transcript.recent_actions)]
    if transcript.current_tool:
        lines.append(f"Now: {_action(transcript.current_tool)}")
    return _prompt(config.agent_prompt or AGENT_PROMPT, state, lines)


def terminal_prompt(config: Config, state: str, screen: str, baseline: str) -> str:
    """Make the prompt for a screen. If `baseline`, which the model last saw, is on it, only what follows is sent."""
    tail, seen = (_for_model(text[-MASKED_SCREEN_LENGTH:])[-TAIL_LENGTH:] for text in (screen, baseline))
    new = tail.partition(seen[-200:])[2].strip() if seen and seen != tail else ""
    return _prompt(config.terminal_prompt or TERMINAL_PROMPT, state, ["New output:", new] if new else ["Screen:", tail])


def _prompt(preamble: str, state: str, lines: list[str]) -> str:
    return "\n".join([_masked(preamble), "", f"Session state: {state}", *lines, "", CLOSING_RULES])


def _action(action: Action) -> str:
    return f"{action.tool}: {_for_model(action.detail)[:DETAIL_LENGTH]}" if action.detail else action.tool


def _masked(text: str) -> str:
    from clawgs_store.export.masking import mask  # Compiling its patterns would delay `hello`.

    return mask(text)


def _for_model(text: str) -> str:
    """Mask secrets, and also whatever looks random, since a screen's edge may have cut a key from its prefix."""
    return re.sub(r"[A-Za-z0-9+]{16,}", lambda run: "[masked]" if _looks_random(run[0]) else run[0], _masked(text))


def _looks_random(run: str) -> bool:
    return len(re.findall(r"\d+", run)) >= 2
