"""Pi: `--<cwd>--/<time>_<id>.jsonl` in its sessions folder, or `<time>_<id>.jsonl` in one that the user named."""

import json
import os
from collections.abc import Iterable, Mapping
from typing import Any

from clawgs_store.agents import omp
from clawgs_store.agents.base import Agent, Candidate, SourceFile, made_up_session_id, root_from
from clawgs_store.agents.extensions import SHARED_SKILLS, McpSettings
from clawgs_store.agents.reads import ReadTool

# In a working directory that keeps its own sessions, as a crew worker's home does.
OWN_SESSIONS = ".pi/sessions"


class Pi(Agent):
    name = "pi"
    title = "Pi"
    parts = ("",)  # A root is a sessions folder itself, since those can be anywhere.
    asks_approval = False
    process_names = ("pi",)
    live_class = "clawgs_store.agents.pi.live:PiLive"
    reader_class = "clawgs_store.agents.pi.reader:PiReader"
    read_tool = ReadTool(cut=r"^\[(?:Showing lines \d|Line \d+ is |\d+ more lines in file)|\ARead image file")
    # Without this exposure, the model is not told of the tools.
    mcp = McpSettings(("$PI_CODING_AGENT_DIR/mcp.json", "$HOME/.pi/agent/mcp.json"), options={"exposure": "direct"})
    skills = SHARED_SKILLS
    # Given the id of a session from another folder, Pi offers a fork instead.
    started_with = ("pi",)
    resumed_with = ("pi", "--session", "{path}")

    def roots(self, env: Mapping[str, str]) -> list[str]:
        def expanded(path: str) -> str:
            return env["HOME"] + path[1:] if path.startswith("~/") and env.get("HOME") else path

        agent_dirs = [expanded(folder) for folder in root_from(env, "PI_CODING_AGENT_DIR", ".pi/agent")]
        named = map(expanded, [env.get("PI_CODING_AGENT_SESSION_DIR", ""), *map(_session_dir_setting, agent_dirs)])
        # A relative folder is a different one in each project.
        return [*(os.path.join(folder, "sessions") for folder in agent_dirs), *filter(os.path.isabs, named)]

    def is_in_use(self, root: str) -> bool:
        return root.endswith(f"/{OWN_SESSIONS}") and os.path.isdir(root.removesuffix(OWN_SESSIONS))

    def writer_of(self, path: str) -> str:
        # oh-my-pi obeys Pi's variables too.
        return omp.OhMyPi.name if omp.wrote(path) else self.name

    def source(self, path: str) -> SourceFile | None:
        return SourceFile(path, id_in_name(path) or made_up_session_id(path)) if path.endswith(".jsonl") else None

    def recognizes(self, record: dict[str, Any]) -> bool:
        match record:
            case {"type": "session", "version": int(), "id": str(), "cwd": str()}:
                return True
            case {"type": "message", "timestamp": str(), "message": {"role": str(role)}}:
                return role in ("user", "assistant", "toolResult", "bashExecution", "system", "custom", "hookMessage")
        return False

    def candidates(self, root: str, cwds: list[str]) -> Iterable[Candidate]:
        from clawgs_store.agents.pi.discovery import candidates

        return candidates(root, cwds)


def id_in_name(path: str) -> str:
    """Return the id in a file's name. Old releases and Clawa put another there than the header's, which decides."""
    return os.path.basename(path).removesuffix(".jsonl").partition("Z_")[2]


def _session_dir_setting(agent_dir: str) -> str:
    try:
        with open(os.path.join(agent_dir, "settings.json"), "rb") as file:
            return str(json.load(file)["sessionDir"])
    except (OSError, ValueError, LookupError, TypeError):
        return ""
