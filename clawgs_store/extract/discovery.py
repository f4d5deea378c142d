"""Chooses the transcript to extract from, and says whose it is. Errors are worded as in `clawgs` 0.3."""

import os
from collections.abc import Collection
from functools import partial
from stat import S_ISREG
from typing import Any

from clawgs_store.agents import AGENTS
from clawgs_store.agents.base import Candidate
from clawgs_store.agents.peek import first_records
from clawgs_store.errors import ClawgsError
from clawgs_store.extract.types import ResolvedInput
from clawgs_store.utils.text import require_among

Path = str | os.PathLike[str]

# `auto` keeps to the tools that `clawgs.v2` clients know. On a tie the first wins.
AUTO_TOOLS = ("claude", "codex")


def os_error(error: OSError) -> str:
    return f"{error.strerror} (os error {error.errno})" if error.errno else str(error)


def known_tool(tool: str) -> str:
    return require_among("tool", tool, AGENTS)


def resolve_input(selection: str, cwd: Path, input: Path | None = None) -> ResolvedInput:
    """Choose the file and the tool. `selection` is an agent's name or `auto`."""
    if input is None:
        return discover_auto(cwd) if selection == "auto" else discover_for_tool(cwd, selection)
    tool = infer_tool_from_file(input) if selection == "auto" else known_tool(selection)
    return ResolvedInput(tool, os.fspath(input), False)


def infer_tool_from_file(path: Path) -> str:
    try:
        # A look into a pipe would use up the lines that the snapshot needs.
        records = first_records(os.fspath(path)) if S_ISREG(os.stat(path).st_mode) else iter(())
        tool = next(filter(None, map(_inferred_tool, records)), None)
    except OSError as error:
        raise ClawgsError(f"failed to open input file for tool inference: {path}: {os_error(error)}") from error
    if not tool:
        raise ClawgsError(f"could not infer tool format from {path}. Pass --tool claude or --tool codex")
    return tool


def _inferred_tool(record: dict[str, Any]) -> str | None:
    """Apply the rules of `clawgs.v2`. They are looser than an import's, since the caller vouches for the file."""
    if record.get("type") in ("session_meta", "response", "response_item", "event_msg"):
        return "codex"
    if record.get("type") in ("user", "assistant") or "message" in record:
        return "claude"
    is_early_codex = "record_type" in record or record.keys() >= {"id", "timestamp", "instructions"}
    return "codex" if "payload" in record or is_early_codex else None


def discover_auto(cwd: Path) -> ResolvedInput:
    firsts = [(found, tool) for tool in AUTO_TOOLS for found in discover_candidates(cwd, tool)[:1]]
    if not firsts:
        raise ClawgsError(
            f"no Claude or Codex transcript JSONL found for cwd {cwd}.\n"
            "  Try: clawgs extract --input <path/to/session.jsonl>, "
            "or run `clawgs demo extract --tool codex` to see the snapshot format."
        )
    best, tool = max(firsts, key=lambda first: (first[0].is_main, first[0].mtime_ns))
    return ResolvedInput(tool, best.path, True)


def discover_for_tool(cwd: Path, tool: str) -> ResolvedInput:
    path = discover_path(tool, cwd)
    if not path:
        raise ClawgsError(
            f"no {tool} transcript JSONL found for cwd {cwd}.\n"
            f"  Try: clawgs extract --tool {tool} --input <path/to/session.jsonl>"
        )
    return ResolvedInput(tool, path, True)


def discover_paths(tool: str, cwd: Path) -> list[str]:
    return [candidate.path for candidate in discover_candidates(cwd, tool)]


def discover_path(tool: str, cwd: Path, excluded: Collection[Path] = ()) -> str | None:
    taken = {os.fspath(path) for path in excluded}
    return next((path for path in discover_paths(tool, cwd) if path not in taken), None)


def discover_candidates(cwd: Path, tool: str) -> list[Candidate]:
    """List the transcripts of a directory: main sessions before the rest, and the newest first."""
    agent = AGENTS[known_tool(tool)]
    spellings = list(dict.fromkeys([os.fspath(cwd), os.path.abspath(cwd), os.path.realpath(cwd)]))
    found = {candidate for root in agent.roots(os.environ) for candidate in agent.candidates(root, spellings)}
    return sorted(found, key=lambda candidate: (candidate.is_main, candidate.mtime_ns, candidate.path), reverse=True)


discover_claude_paths = partial(discover_paths, "claude")
discover_codex_paths = partial(discover_paths, "codex")
discover_claude_path = discover_claude_path_excluding = partial(discover_path, "claude")
discover_codex_path = discover_codex_path_excluding = partial(discover_path, "codex")
