"""Choosing the transcript and the parser."""

import os
from collections.abc import Collection
from stat import S_ISREG
from typing import Any

from clawgs_store.agents import AGENTS
from clawgs_store.agents.base import Candidate
from clawgs_store.errors import ClawgsError
from clawgs_store.extract.errors import os_error
from clawgs_store.extract.types import AgentTool, ResolvedInput, ToolSelection

Path = str | os.PathLike[str]

# `auto` keeps to the tools that `clawgs.v2` clients know. On a tie the first wins.
AUTO_TOOLS = (AgentTool.Claude, AgentTool.Codex)


def resolve_input(selection: ToolSelection | str, cwd: Path, input: Path | None = None) -> ResolvedInput:
    is_auto = ToolSelection(selection) is ToolSelection.Auto
    if input is None:
        return discover_auto(cwd) if is_auto else discover_for_tool(cwd, selection)
    return ResolvedInput(infer_tool_from_file(input) if is_auto else AgentTool(selection), os.fspath(input), False)


def infer_tool_from_file(path: Path) -> AgentTool:
    from clawgs_store.agents.peek import first_records

    try:
        # A look into a pipe would use up the lines that the snapshot needs.
        records = first_records(os.fspath(path)) if S_ISREG(os.stat(path).st_mode) else iter(())
        tool = next(filter(None, map(_inferred_tool, records)), None)
    except OSError as error:
        raise ClawgsError(f"failed to open input file for tool inference: {path}: {os_error(error)}") from error
    if not tool:
        raise ClawgsError(f"could not infer tool format from {path}. Pass --tool claude or --tool codex")
    return tool


def _inferred_tool(record: dict[str, Any]) -> AgentTool | None:
    """Apply the rules of `clawgs.v2`. They are looser than an import's, since the caller vouches for the file."""
    if record.get("type") in ("session_meta", "response", "response_item", "event_msg"):
        return AgentTool.Codex
    if record.get("type") in ("user", "assistant") or "message" in record:
        return AgentTool.Claude
    is_early_codex = "record_type" in record or record.keys() >= {"id", "timestamp", "instructions"}
    return AgentTool.Codex if "payload" in record or is_early_codex else None


def discover_auto(cwd: Path) -> ResolvedInput:
    firsts = [(found[0], tool) for tool in AUTO_TOOLS if (found := discover_candidates(cwd, tool))]
    if not firsts:
        raise ClawgsError(
            f"no Claude or Codex transcript JSONL found for cwd {cwd}.\n"
            "  Try: clawgs extract --input <path/to/session.jsonl>, "
            "or run `clawgs demo extract --tool codex` to see the snapshot format."
        )
    best, tool = max(firsts, key=lambda first: (first[0].is_main, first[0].mtime_ns))
    return ResolvedInput(tool, best.path, True)


def discover_for_tool(cwd: Path, tool: AgentTool | str) -> ResolvedInput:
    if not (paths := discover_paths(cwd, tool)):
        raise ClawgsError(
            f"no {tool} transcript JSONL found for cwd {cwd}.\n"
            f"  Try: clawgs extract --tool {tool} --input <path/to/session.jsonl>"
        )
    return ResolvedInput(AgentTool(tool), paths[0], True)


def discover_paths(cwd: Path, tool: AgentTool | str) -> list[str]:
    """The transcripts of a directory: main sessions before the rest, and the newest first."""
    return [candidate.path for candidate in discover_candidates(cwd, tool)]


def discover_path(cwd: Path, tool: AgentTool | str, excluding: Collection[Path] = ()) -> str | None:
    taken = {os.fspath(path) for path in excluding}
    return next((path for path in discover_paths(cwd, tool) if path not in taken), None)


def discover_candidates(cwd: Path, tool: AgentTool | str) -> list[Candidate]:
    agent = AGENTS[AgentTool(tool)]
    spellings = list(dict.fromkeys([os.fspath(cwd), os.path.abspath(cwd), os.path.realpath(cwd)]))
    found = {candidate for root in agent.roots(os.environ) for candidate in agent.candidates(root, spellings)}
    return sorted(found, key=lambda candidate: (candidate.is_main, candidate.mtime_ns, candidate.path), reverse=True)


def discover_claude_paths(cwd: Path) -> list[str]:
    return discover_paths(cwd, AgentTool.Claude)


def discover_codex_paths(cwd: Path) -> list[str]:
    return discover_paths(cwd, AgentTool.Codex)


def discover_claude_path(cwd: Path) -> str | None:
    return discover_path(cwd, AgentTool.Claude)


def discover_codex_path(cwd: Path) -> str | None:
    return discover_path(cwd, AgentTool.Codex)


def discover_claude_path_excluding(cwd: Path, excluded: Collection[Path]) -> str | None:
    return discover_path(cwd, AgentTool.Claude, excluded)


def discover_codex_path_excluding(cwd: Path, excluded: Collection[Path]) -> str | None:
    return discover_path(cwd, AgentTool.Codex, excluded)
