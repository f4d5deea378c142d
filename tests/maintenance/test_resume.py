import json
import shlex
from pathlib import Path

import pytest

from clawgs_store.agents import AGENTS
from clawgs_store.errors import ClawgsError
from clawgs_store.utils import times
from transcripts import Claude, Codex, Gemini, Pi, as_bytes, unshared, write


@pytest.fixture
def project(box):
    folder = box.root / "my shop; $(touch x)"
    folder.mkdir()
    return str(folder)


def agent_on_path(box, name):
    """A program that prints its folder, its arguments and how many transcripts it can see."""
    script = b'#!/bin/sh\necho "$PWD|$*|$(find "$HOME" -name "*.jsonl" | grep -c .)"\n[ "$1" = unarchive ] || exit 7\n'
    write(box.root / "bin" / name, script).chmod(0o755)
    return {"PATH": f"{box.root}/bin:/usr/bin:/bin"}


@pytest.mark.parametrize(
    ("kind", "command"),
    [
        (Claude, ["claude", "--resume", "{id}"]),
        (Codex, ["codex", "resume", "{id}"]),
        (Gemini, ["gemini", "--resume", "{id}"]),
        (Pi, ["pi", "--session", "{path}"]),
    ],
)
def test_print_shows_the_agents_own_command_and_writes_nothing(here, project, kind, command):
    session = kind(cwd=project).user("Hi")
    mark = {f"{session.folder}/.project_root": project.encode()} if kind is Gemini else {}
    result = here.holds(session, files=mark).loses_its_files().run("resume", session.id, "--print")
    words = [word.format(id=session.id, path=here.home / session.path) for word in command]
    assert shlex.split(result.stdout) == ["cd", project, "&&", *words]
    assert f"clawgs restore {session.id}" in result.stderr
    assert here.files() == {}


def test_a_deleted_subagent_resumes_its_parent_in_its_folder_with_the_agents_exit_status(box, here, project):
    session = Claude(unshared(1), cwd=project).user("Hi")
    here.holds(session, Claude(unshared(1), cwd=project, subagent="a1").user("Brief")).loses_its_files()
    done = box.run("resume", "agent-", env=agent_on_path(box, "claude"), status=7)
    assert done.stdout == f"{project}|--resume {session.id}|2\n"


def test_an_archived_codex_fork_is_unarchived_and_gets_the_file_that_it_points_into(box, here, project):
    origin = Codex(1, cwd=project).user("Hi")
    fork = Codex(unshared(2), cwd=project, meta={"forked_from_id": origin.id}).user("More")
    archived = f".codex/archived_sessions/{fork.path.rpartition('/')[2]}"
    here.holds(origin, files={archived: as_bytes(fork.records)}).loses_its_files()
    done = box.run("resume", fork.id, env=agent_on_path(box, "codex"), status=7)
    assert done.stdout == f"{project}|unarchive {fork.id}|2\n{project}|resume {fork.id}|2\n"


@pytest.mark.parametrize(("cwd", "reason"), [("/srv/gone", "/srv/gone is not on this machine"), ("/", "not on PATH")])
def test_what_is_missing_is_named_before_anything_is_restored(here, cwd, reason):
    here.holds(Claude(cwd=cwd).user("Hi")).loses_its_files()
    here.env["PATH"] = str(here.home)
    with pytest.raises(ClawgsError, match=reason):
        here.run("resume", "0")
    assert here.files() == {}


def test_an_id_cannot_become_an_option_of_the_agent(here):
    here.holds(Codex(cwd="/", meta={"id": "--yolo"}).user("Hi"))
    with pytest.raises(ClawgsError, match="taken for an option"):
        here.run("resume", "--print", "--", "--yolo")


def test_only_claude_is_started_in_the_repository_of_a_worktree_that_is_gone(here, project):
    write(Path(project, ".git/HEAD"), b"ref: refs/heads/main\n")
    worktree = f"{project}/.claude/worktrees/task"
    claude, codex = Claude(1, cwd=worktree).user("Hi"), Codex(2, cwd=worktree).user("Hi")
    here.holds(claude, codex)
    assert shlex.split(here.run("resume", claude.id, "--print").stdout)[:2] == ["cd", project]
    assert shlex.split(here.run("resume", codex.id, "--print").stdout)[:2] == ["cd", worktree]


@pytest.mark.parametrize(
    ("retention", "is_renewed"),
    [(None, False), ({}, True), ({"maxAge": "2w"}, True), ({"maxAge": "9999m"}, False), ({"enabled": False}, False)],
    ids=["never-run", "default", "short", "long", "off"],
)
def test_a_gemini_session_is_restored_with_todays_date_only_where_it_would_be_deleted(here, retention, is_renewed):
    session = Gemini(start="2020-01-01T09:00:00").user("Hi").say("Hello")
    here.holds(session).loses_its_files()
    if retention is not None:
        write(here.home / ".gemini/settings.json", json.dumps({"general": {"sessionRetention": retention}}).encode())
    before = times.now()
    assert ("dated today" in here.run("restore", session.id).stderr) == is_renewed
    restored = (here.home / session.path).read_bytes()
    assert restored.startswith(as_bytes(session.records))
    added = restored.removeprefix(as_bytes(session.records))
    assert json.loads(added)["$set"]["lastUpdated"] >= before if is_renewed else added == b""


def test_an_older_gemini_document_is_renewed_in_its_header_alone(box):
    document = {"sessionId": "s1", "lastUpdated": "2020-01-01T09:00:00.000Z", "messages": [{"lastUpdated": "theirs"}]}
    write(box.home / "installation_id", b"")
    path, before = write(box.home / "session-1.json", json.dumps(document).encode()), times.now()
    assert AGENTS["gemini"].renew(str(box.home), str(path))
    renewed = json.loads(path.read_text())
    assert renewed["lastUpdated"] >= before
    assert renewed["messages"] == document["messages"]
