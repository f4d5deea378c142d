"""What keeps the store current and lets agents use it: the pieces that `clawgs setup` installs."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from clawgs_store.agents import likely_agents
from clawgs_store.agents.base import Agent
from clawgs_store.agents.extensions import McpSettings
from clawgs_store.errors import ClawgsError
from clawgs_store.live.hook_settings import hooks_state
from clawgs_store.maintenance import extensions
from clawgs_store.maintenance.doctor.findings import Finding, Item
from clawgs_store.system import watchers
from clawgs_store.system.generated_files import NotOurs
from clawgs_store.system.services import user_service

RUN_SETUP = "Run `clawgs setup`."


def watcher(path: str) -> Finding:
    if watchers.is_watched(path):
        is_vouching = watchers.ask(path) is not None
        return Finding("ok", "a watcher is keeping the store current" + ", so commands skip their scan" * is_vouching)
    return Finding(
        "warning",
        "no watcher runs, so the store catches up only when you run a command",
        "Some agents delete transcripts after 30 days. Run `clawgs setup`, or keep `clawgs watch` running.",
    )


def service() -> Finding:
    found = user_service()
    if not found.is_available():
        return Finding("note", "there is no service manager here")
    if not found.path.exists():
        return Finding("note", "not installed", RUN_SETUP)
    if not found.is_running():
        return Finding("warning", f"{found.path} is not running, or not enabled", f"See `{found.log}`. {RUN_SETUP}")
    return Finding("ok", f"running from {found.path}; `{found.log}` shows its log")


def hooks() -> Finding:
    return _worst([partial(_hooks_of, agent.name) for agent in _agents() if agent.hooks_class])


def mcp() -> Finding:
    return _worst([partial(_mcp_entry, agent.mcp) for agent in _agents() if agent.mcp])


def skill() -> Finding:
    return _worst([partial(_skill_at, path) for path in extensions.skill_paths(_agents())])


def _agents() -> list[Agent]:
    """Return the agents that are here, but for any that has never been run."""
    return extensions.present_agents(likely_agents(extensions.environment()))


def _hooks_of(agent: str) -> Finding:
    state = hooks_state(agent)
    if state.problem:
        return Finding("warning", state.problem, f"See {state.settings}, then run `clawgs doctor` again.")
    if state.state == "partial":
        return Finding("warning", f"{state.settings} lacks the hooks for {', '.join(state.missing_events)}", RUN_SETUP)
    return _installed(state.state == "installed", state.settings)


def _mcp_entry(settings: McpSettings) -> Finding:
    entry = extensions.McpEntry(settings)
    if entry.command and not shutil.which(entry.command[0]):
        return Finding("warning", f"{entry.path} starts {entry.command[0]}, which is gone", RUN_SETUP)
    return _installed(bool(entry.command), str(entry.path))


def _skill_at(path: Path) -> Finding:
    try:
        if path.exists() and extensions.install_skill(path, dry_run=True).changed:
            return Finding("warning", f"{path} is from another release", RUN_SETUP)
    except NotOurs:
        return Finding("ok", f"your own is in {path}")
    return _installed(path.exists(), str(path))


def _installed(is_installed: bool, path: str) -> Finding:
    return (
        Finding("ok", f"installed in {path}")
        if is_installed
        else Finding("note", f"not installed in {path}", RUN_SETUP)
    )


def _worst(checks: list[Callable[[], Finding]]) -> Finding:
    """Check each agent, and return the worst finding with the others as its items."""
    findings = []
    for check in checks:
        try:
            findings.append(check())
        except (ClawgsError, OSError) as error:
            findings.append(Finding("warning", str(error), "Fix that file, then run `clawgs setup`."))
    if not findings:
        return Finding("note", "no agent here can use this")
    worst, *others = sorted(findings, key=lambda finding: ("warning", "note", "ok").index(finding.status))
    return worst._replace(items=[Item(None, finding.summary) for finding in others])
