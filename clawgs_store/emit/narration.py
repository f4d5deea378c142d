"""Words about a session: what its objective is, what a model is asked, and what we say without one."""

import re
import zlib
from collections.abc import Sequence
from functools import lru_cache

from clawgs_store.emit.screen import TAIL_LENGTH, fold, last_words, tidy
from clawgs_store.emit.wire import Config
from clawgs_store.extract.types import Action, ExtractOptions, Snapshot
from clawgs_store.utils.text import one_line

AGENT_PROMPT = "You narrate the status of a coding agent for the person who runs it."
TERMINAL_PROMPT = "You narrate the status of a terminal session for the person who owns it."
CLOSING_RULES = (
    "Answer with one line of at most 60 characters, and nothing else. "
    "Name the aim of the work, not the tool or the command. Do not guess what comes next."
)

TASK_LENGTH, DETAIL_LENGTH = 300, 100
# Text is masked before it is cut, because half of a secret no longer looks like one. So we read more than we use.
SNAPSHOT_OPTIONS = ExtractOptions(max_task_chars=1000, max_detail_chars=600)
MASKED_SCREEN_LENGTH = 20_000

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


def fingerprint(transcript: Snapshot | None, screen: str) -> str:
    """A name for the session's objective that is the same in every process."""
    if transcript is None:
        return _screen_fingerprint(screen[-TAIL_LENGTH * 4 :])
    current = transcript.current_tool.tool if transcript.current_tool else ""
    recent = (action.tool for action in transcript.recent_actions[-3:])
    return _digest(fold("|".join([transcript.user_task or "", current, *recent])))


@lru_cache(maxsize=1024)
def _screen_fingerprint(screen: str) -> str:
    return _digest(last_words(screen))


def _digest(text: str) -> str:
    return str(zlib.crc32(text.encode()))


def plain_thought(transcript: Snapshot) -> str:
    """Such as `Editing cart.py: fix the discount`. Empty if the transcript has no task and no call yet."""
    call = transcript.current_tool
    return _plain_thought(call and call.tool, call and call.detail, transcript.user_task)


@lru_cache(maxsize=1024)
def _plain_thought(tool: str | None, detail: str | None, task: str | None) -> str:
    aim = _masked(task or "").strip()
    if not tool:
        return aim and tidy(f"Working on: {aim}")
    doing = f"{_VERB_OF_TOOL.get(tool.lower(), f'Using {tool}')} {one_line(_masked(detail or ''), 50)}".strip()
    return tidy(f"{doing}: {aim}" if aim else doing)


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
    """`baseline` is the screen that the model last saw. If it can be found, only what follows it is sent."""
    tail, seen = (_for_model(text[-MASKED_SCREEN_LENGTH:])[-TAIL_LENGTH:] for text in (screen, baseline))
    new = tail.partition(seen[-200:])[2].strip() if seen and seen != tail else ""
    return _prompt(config.terminal_prompt or TERMINAL_PROMPT, state, ["New output:", new] if new else ["Screen:", tail])


def _prompt(preamble: str, state: str, lines: list[str]) -> str:
    return "\n".join([_masked(preamble), "", f"Session state: {state}", *lines, "", CLOSING_RULES])


def _action(action: Action) -> str:
    return f"{action.tool}: {_for_model(action.detail)[:DETAIL_LENGTH]}" if action.detail else action.tool


def _masked(text: str) -> str:
    from clawgs_store.export.masking import mask  # Compiling its patterns would delay `hello`.

    return mask(text)[0]


def _for_model(text: str) -> str:
    """A screen's edge may have cut a key from its prefix, so whatever looks random goes too. No status needs it."""
    return re.sub(r"[A-Za-z0-9+]{16,}", lambda run: "[masked]" if _looks_random(run[0]) else run[0], _masked(text))


def _looks_random(run: str) -> bool:
    return len(re.findall(r"\d+", run)) >= 2
