import shlex

import pytest

from clawgs_store.errors import ClawgsError
from transcripts import Claude, Codex, Gemini, Pi, as_bytes, write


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
    session = Claude(cwd=project).user("Hi")
    here.holds(session, Claude(cwd=project, subagent="a1").user("Brief")).loses_its_files()
    done = box.run("resume", "agent-", env=agent_on_path(box, "claude"), status=7)
    assert done.stdout == f"{project}|--resume {session.id}|2\n"


def test_an_archived_codex_fork_is_unarchived_and_gets_the_file_that_it_points_into(box, here, project):
    origin = Codex(1, cwd=project).user("Hi")
    fork = Codex(2, cwd=project, meta={"forked_from_id": origin.id}).user("More")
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
