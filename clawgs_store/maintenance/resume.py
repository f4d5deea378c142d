"""Going back into a session with its agent's own command."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, NoReturn

from clawgs_store.agents import AGENTS
from clawgs_store.archive import forgotten, session_files
from clawgs_store.db.connection import Store
from clawgs_store.errors import ClawgsError
from clawgs_store.maintenance import restore
from clawgs_store.reports.listing import Session
from clawgs_store.system.files import replace_file
from clawgs_store.system.folders import state_folder

# A fork that copied nothing, and so points into the file of the session that it came from.
_LEANS_ON = """
SELECT forked_from FROM sessions WHERE session_id = ?1 AND NOT EXISTS (
    SELECT 1 FROM transcripts AS t CROSS JOIN all_events AS e ON e.id BETWEEN t.first_id AND t.last_id
    WHERE t.session_id = ?1 AND t.fallback IS NULL AND e.inherited
)
"""
_HAND_OVER = (
    "You are taking over from an earlier session. Read its record, which is cut short, in the file {path} now. "
    "Check it against the files, say what is left to do, and ask me before you go on."
)


class Resumption(NamedTuple):
    session_id: str
    cwd: str | None
    commands: list[list[str]]
    items: list[restore.Item]

    def as_shell(self) -> str:
        return " && ".join(map(shlex.join, [["cd", self.cwd], *self.commands] if self.cwd else self.commands))


def plan(db: Store, session_id: str, env: Mapping[str, str]) -> Resumption:
    """Work out what to restore and to run. A subagent is resumed through the session that started it."""
    session_id = _chain(db, "SELECT parent_session_id FROM sessions WHERE session_id = ?", session_id)[-1]
    items = restore.plan_for_agent(db, session_id, env).items
    own = "SELECT file_id FROM transcripts WHERE session_id = ? AND kind IS NOT NULL AND fallback IS NULL"
    file_ids = {row[0] for row in db.execute(own, (session_id,))}
    transcripts = [item for item in items if item.file["role"] == "transcript"]
    transcript = max(transcripts, key=lambda item: (item.file["id"] in file_ids, item.file["name"]), default=None)
    if not transcript:
        raise ClawgsError(f"the store has no transcript of {session_id}, only its side files.")
    for origin in _chain(db, _LEANS_ON, session_id)[1:]:
        with suppress(ClawgsError):
            items += [item for item in restore.plan_for_agent(db, origin, env).items if item.state == "absent"]
    row = db.execute("SELECT agent, cwd, project FROM sessions WHERE session_id = ?", (session_id,)).fetchone()
    commands = _commands(transcript.file["agent"], session_id, transcript.root, transcript.path)
    items = list({item.full_path: item for item in items}.values())
    return Resumption(session_id, _folder(*row) if row else None, commands, items)


def hand_over(session: Session, brief: str, agent_name: str) -> Resumption:
    """Work out how to start a new session of any agent on a brief, which must be masked already.

    The brief goes into an owner-only file, since other users can read a command's arguments.
    """
    agent = AGENTS[agent_name]
    if not agent.started_with:
        raise ClawgsError(f"{agent.title} cannot be started on a prompt. Use `clawgs show ID --brief --mask`.")
    # A worktree may be gone, and a session from another machine has no folder here at all.
    folder = next((path for path in (session["cwd"], session["project"]) if path and os.path.isdir(path)), None)
    # The agent may be let into this folder, so each session has its own.
    own = os.path.join(briefs_folder(), forgotten.digest(session["session_id"]).hex()[:16])
    os.makedirs(own, 0o700, exist_ok=True)
    replace_file(Path(own, "brief.md"), brief.encode())
    command = [*(word.format(folder=own) for word in agent.started_with), _HAND_OVER.format(path=f"{own}/brief.md")]
    return Resumption(session["session_id"], folder, [command], [])


def briefs_folder() -> str:
    return os.path.join(state_folder(), "briefs")


def shell_command(db: Store, session: Session) -> str | None:
    """Word the command that reopens a session, if one does. Unlike `plan`, this reads no file."""
    session_id = session["session_id"]
    row = db.execute(
        "SELECT root, path FROM latest_transcripts WHERE session_id = ? AND store_id = (SELECT id FROM store)",
        (session_id,),
    ).fetchone()
    if session["kind"] != "main" or session["agent"] not in AGENTS:
        return None
    try:
        commands = _commands(session["agent"], session_id, *(row or ("", "")))
    except ClawgsError:
        return None
    if session["source_missing"] or not row:
        return shlex.join(["clawgs", "resume", "--", session_id])  # Ours restores the files first.
    folder = _folder(session["agent"], session["cwd"], session["project"])
    return Resumption(session_id, folder, commands, []).as_shell()


def renew_restored(items: list[restore.Item]) -> list[str]:
    """Keep an agent from deleting again the transcripts that were just restored. Return a note for each one changed."""
    restored = [item for item in items if item.state == "absent" and item.file["role"] == "transcript"]
    return [
        f"{item.full_path} is now dated today, or its agent would delete it again as too old."
        for item in restored
        if AGENTS[item.file["agent"]].renew(item.root, item.full_path)
    ]


def _folder(agent: str, cwd: str | None, project: str | None) -> str | None:
    """Return where the agent is to start: in the session's folder, or in its repository if a worktree is gone."""
    is_gone = cwd and not os.path.isdir(cwd)
    return project if is_gone and AGENTS[agent].resumes_from_repository and os.path.isdir(project or "") else cwd


def _commands(agent_name: str, session_id: str, root: str, path: str) -> list[list[str]]:
    if session_id.startswith("-"):
        raise ClawgsError(f"the id {session_id!r} would be taken for an option, so it cannot be resumed.")
    agent = AGENTS[agent_name]
    return [*agent.commands_before_resume(session_id, path), agent.resume_command(session_id, os.path.join(root, path))]


def _chain(db: Store, query: str, session_id: str) -> list[str]:
    """List the session, then each that the query leads on to, for as long as the store has its files."""
    chain = [session_id]
    while (row := db.execute(query, (chain[-1],)).fetchone()) and row[0] not in (None, *chain):
        if not session_files.files_of(db, [row[0]]):
            break
        chain.append(row[0])
    return chain


def require_runnable(resumption: Resumption) -> None:
    if resumption.cwd and not os.path.isdir(resumption.cwd):
        raise ClawgsError(
            f"the session's folder {resumption.cwd} is not on this machine. Make it, or check the project out there."
        )
    program = resumption.commands[-1][0]
    if not shutil.which(program):
        raise ClawgsError(f"`{program}` is not on PATH.")


def start(resumption: Resumption) -> NoReturn:
    """Put the agent in this process's place, so that it has the terminal and gives the exit status."""
    # Found before the folder changes, so that a relative entry in PATH cannot pick a program from the project.
    *before, last = ([os.path.abspath(shutil.which(name) or name), *rest] for name, *rest in resumption.commands)
    if resumption.cwd:
        os.chdir(resumption.cwd)
        os.environ["PWD"] = resumption.cwd
    for command in before:
        if subprocess.run(command, check=False).returncode:
            raise ClawgsError(f"`{shlex.join(command)}` failed.")
    os.execv(last[0], [resumption.commands[-1][0], *last[1:]])
