"""What was run: commands inside shells and scripts, their commits and pull requests, and what counts as failed."""

import json
import random
import subprocess

import pytest

from clawgs_store.agents import shell
from clawgs_store.agents.shell_syntax import runs
from transcripts import CWD, Claude, Codex, Gemini, Pi

COMMITS = "SELECT sha, subject FROM commits ORDER BY event_id, subject"
SHELL_CALLS = "SELECT command, outcome FROM tool_calls WHERE kind = 'shell' ORDER BY event_id"
PRINTED = "[main 1a2b3c4] Round the tax\n 1 file changed, 1 insertion(+)\n"
ROUNDED = [("1a2b3c4", "Round the tax")]
URL = "https://github.com/acme/shop/pull/30"


@pytest.mark.parametrize(
    ("command", "checks"),
    [
        ("zsh -lc 'source ~/.zshrc && pytest -q && git commit -m \"It works\"'", {"validation", "commit"}),
        ("/usr/bin/env CI=1 bash --login -c \"sh -c 'go test ./...'\"", {"validation"}),
        ("bash -c 'pytest' | tail", set()),
        ("bash -c 'pytest; true'", set()),
        ("pytest && git commit -F - <<'EOF' && git push\ngit status; x | y\nEOF", {"validation", "commit"}),
        ("echo 'git commit' \"$(pytest)\"  # && git status", set()),
        ("ship() { git commit; }", set()),
        ("pytest &", set()),
        ("! pytest", set()),
        ("pytest; [ -f log ]", set()),
        ("for name in a b; do pytest $name; done", set()),
        ("export CI=1 && pytest", {"validation"}),
        ("fnm exec --using=24 corepack pnpm test", {"validation"}),
        ("git -C 'a b' -c x=y commit --dry-run", set()),
    ],
)
def test_what_exit_status_0_proves(command, checks):
    assert shell.meaning(command).checks == checks


def test_any_text_can_be_parsed():
    pieces = [*"'\"`$(){}<>|&;\\\n\0é#", " ", "<<E", "\nE\n", "git commit ", "sh -c ", "cd ", "if ", "env ", "\ud800"]
    chance = random.Random(1)
    for _ in range(1500):
        command = "".join(chance.choices(pieces, k=chance.randrange(40)))
        assert all(run.words for run in runs(command))


@pytest.mark.parametrize(
    "command",
    [
        "git commit -m 'Round the tax'",
        "sh -c 'git commit -m \"Round the tax\" | cat'",
        "git commit -qm 'Round the tax' && git log --oneline --decorate",
        "git commit -q --message='Round the tax' && git log -1",
        "git commit -q -F - <<'EOF'\nRound the tax\n\nBecause.\nEOF\ngit rev-parse HEAD",
        "git commit -m \"$(cat <<'EOF'\nRound the tax\nEOF\n)\" | tail -1; git show --oneline --stat",
        "git commit -q --amend --no-edit && git log --oneline -1",
        "git commit -qm Other && git revert --no-edit HEAD",
        "git commit -qm Other && git branch side && git reset -q --hard HEAD~ && git cherry-pick side",
        "git -c alias.save='commit -m Saved' save",
    ],
)
def test_a_commit_is_found_in_what_real_git_prints(stored, tmp_path, command):
    def run(script):
        env = {f"GIT_{role}_{key}": "a@b.c" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}
        script = " ".join(["export", *(f"{name}={value}" for name, value in env.items())]) + f"\n{script}"
        return subprocess.run(["sh", "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True).stdout

    run("git init -q shop && cd shop && echo 1 >a && git add a && git commit -qm First && echo 2 >a && git add a")
    output = run(f"cd shop\n{command}")
    head, subject = run("git -C shop log -1 --format='%H %s'").strip().split(" ", 1)
    found = stored(Claude().user("Commit").run(command, output)).sql(COMMITS)
    assert [(sha[:7], words) for sha, words in found] == [(head[:7], subject)]


def test_a_quiet_commit_is_named_by_a_push_or_a_later_log(imported):
    claude = Claude().user("Go").run("git commit -qm One").run("git commit -qm Refused", "hook failed", 1)
    claude.run("git commit -qm Two && git push", "To example.com:shop\n   1111111..2222222  main -> main")
    claude.run("git log --oneline", "2222222 Two\n1111111 One\n0000000 Refused")
    assert imported(claude).sql(COMMITS) == [("1111111", "One"), ("2222222", "Two")]


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("cd logs && cat old.txt | head", PRINTED),
        ("git show HEAD:notes.txt", PRINTED),
        ("git commit -m 'Round the tax'; git log --oneline -1", "nothing to commit\n1a2b3c4 Round the tax"),
    ],
)
def test_an_old_commit_is_not_made_again_by_showing_it(stored, command, output):
    assert stored(Claude().user("Go").run(command, output)).sql(COMMITS) == []


def test_a_commit_belongs_to_the_project_that_it_was_made_in(stored):
    codex = Codex().user("Go")
    for number, command in enumerate(["git -C ../blog", "cd /srv/wiki && git", "(cd /x; ls); git", "git -C src"]):
        codex.run(f"{command} commit -m x && git checkout -b b{number}", f"[main 000000{number}] x")
    codex.call("exec_command", {"cmd": "git commit -m x", "workdir": "/srv/docs"})
    codex.result("Exit code: 0\nOutput:\n[pages 0000005] x")
    box = stored(codex)
    assert box.sql("SELECT directory, project FROM commits ORDER BY sha") == [
        *(("/srv/blog", "/srv/blog"), ("/srv/wiki", "/srv/wiki"), (None, CWD)),
        *((f"{CWD}/src", CWD), ("/srv/docs", "/srv/docs")),
    ]
    assert box.column("SELECT git_branch FROM sessions") == ["b3"]


@pytest.mark.parametrize("agent", [Codex, Pi, Gemini])
def test_a_session_that_makes_a_branch_has_it(stored, agent):
    session = agent().user("Go").run("git switch -c refunds", "Switched to a new branch 'refunds'")
    session.run("git checkout -b taken", "fatal: it already exists", 128)
    assert stored(session).column("SELECT git_branch FROM sessions") == ["refunds"]


def test_what_a_running_command_prints_counts_at_once(imported):
    codex = Codex().user("Ship").edit("a.py").call("exec_command", {"cmd": "git commit -am x && gh pr create; sleep 9"})
    codex.result(f"Process running with session ID 7\nOutput:\n{PRINTED}")
    codex.call("write_stdin", {"session_id": 7}).result(f"Process running with session ID 7\nOutput:\n{URL}\n")
    box = imported(codex)
    assert box.sql(COMMITS) == ROUNDED
    assert box.column("SELECT url FROM pull_requests") == [URL]
    assert box.column("SELECT commit_seen FROM commit_signals") == [1]


@pytest.mark.parametrize(
    ("command", "output", "code", "urls"),
    [
        ("zsh -lc 'gh pr create --fill'", f"See {URL}1 too\n{URL}\n", 0, [URL]),
        ('url=$(gh -R acme/shop pr create) && echo "$url" && false', URL, 1, [URL]),
        ("gh api repos/acme/shop/pulls -f title=x", f'{{"html_url": "{URL}"}}', 0, [URL]),
        ("gh api repos/acme/shop/pulls", f'[{{"html_url": "{URL}"}}]', 0, []),
        ("gh pr create", f"a pull request for this branch already exists:\n{URL}", 1, []),
    ],
)
def test_pull_requests(stored, command, output, code, urls):
    assert stored(Codex().user("Go").run(command, output, code)).column("SELECT url FROM pull_requests") == urls


@pytest.mark.parametrize(
    ("command", "output", "code", "outcome"),
    [
        ("rg refund", "", 1, "ok"),
        ("cd src && git log | grep refund", "", 1, "ok"),
        ("ls; grep refund a.py", "a.py", 1, "ok"),
        ("grep refund missing.py", "grep: missing.py: No such file", 2, "failed"),
        ("rg refund *.go", "zsh:1: no matches found: *.go", 1, "failed"),
        ("gh pr list | rg refund", "error connecting", 1, "failed"),
        ("pytest >log && grep passed log", "", 1, "failed"),
        ("grep -q refund a.py; false", "", 1, "failed"),
    ],
)
def test_a_search_that_finds_nothing_has_not_failed(stored, command, output, code, outcome):
    sessions = [agent(number).user("Go").run(command, output, code) for number, agent in enumerate([Claude, Codex], 1)]
    sessions.append(Gemini(3).user("Go").run(command, output or "(empty)", code))
    sessions.append(Pi(4).user("Go").run(command, f"{output or '(no output)'}\n\nCommand exited with code {code}", 1))
    assert stored(*sessions).column("SELECT outcome FROM tool_calls") == [outcome] * 4


def test_a_refused_spawn_has_failed(stored):
    codex = Codex().user("Go").call("spawn_agent", {"message": "a"}).result('{"agent_id": "x"}')
    codex.call("spawn_agent", {"message": "b"}).result("Agent depth limit reached. Solve the task yourself.")
    assert stored(codex).column("SELECT outcome FROM tool_calls ORDER BY event_id") == ["ok", "failed"]


def script(codex, source, *printed, header="Script completed"):
    codex.last_call = f"call_{codex.new_id()}"
    codex.item("custom_tool_call", name="exec", call_id=codex.last_call, input=source)
    return codex.result(script_output(header, *printed))


def script_output(header, *printed):
    texts = [f"{header}\nWall time 1 seconds\nOutput:\n"]
    texts += [part if isinstance(part, str) else json.dumps({"chunk_id": "a", **part}) for part in printed]
    return [{"type": "input_text", "text": text} for text in texts]


def test_the_commands_in_a_script_are_calls(imported):
    codex = Codex().user("Go")
    source = "const cmd = 'make \\u00e9';\ntext(await tools.exec_command({cmd}));\n"
    source += 'text(await tools.exec_command({workdir: "/srv", "cmd": `pytest "}"`, yield_time_ms: 9}))'
    script(codex, source, {"exit_code": 2, "output": "no rule"}, {"session_id": 7, "output": ""})
    script(codex, "text(await tools.write_stdin({session_id: 7}))", {"exit_code": 0, "output": "passed"})
    script(codex, """text("tools.exec_command({cmd: 'quoted'})")""")
    script(
        codex, 'text((await tools.exec_command({cmd: "git commit"})).output)', header="Script running with cell ID 3"
    )
    codex.call("wait", {"cell_id": "3"}).result(script_output("Script completed", PRINTED))
    box = imported(codex)
    assert box.sql(SHELL_CALLS) == [("make é", "failed"), ('pytest "}"', "ok"), ("git commit", "unknown")]
    assert box.sql(COMMITS) == ROUNDED


def test_a_command_that_codex_recorded_is_not_also_taken_from_its_script(imported):
    codex = script(Codex().user("Go"), 'await tools.exec_command({cmd: "make"})')
    output = codex.records.pop()
    codex.event("item_completed", item={"type": "CommandExecution", "id": "x", "command": "make", "exit_code": 2})
    assert imported(codex.raw(output)).sql(SHELL_CALLS) == [("make", "failed")]


def test_the_reason_for_a_command_and_an_advisors_answer_are_kept(stored):
    codex = Codex(1).user("Go").call("exec_command", {"cmd": "make", "justification": "to reach the mirror"})
    claude = Claude(2).user("Go").assistant({"type": "server_tool_use", "id": "s", "name": "advisor", "input": {}})
    claude.assistant({"type": "advisor_tool_result", "tool_use_id": "s", "content": {"text": "Ask the mirror"}})
    box = stored(codex, claude)
    assert box.column("SELECT text FROM events WHERE text LIKE '%mirror'") == [
        "make\nto reach the mirror",
        "Ask the mirror",
    ]
    assert box.column("SELECT outcome FROM tool_calls WHERE tool_name = 'advisor'") == ["ok"]


def test_a_script_s_commit_has_no_project_unless_the_script_was_given_its_message(stored):
    session = Claude().user("Test the hooks")
    for command, printed in {
        "./try-hooks.sh": "abc1234] Initial commit",
        "./save 'Fix tax'": "def5678] Fix tax",
    }.items():
        session.run(command, f"[main {printed}\n 1 file changed, 1 insertion(+)")
    box = stored(session)
    assert box.sql("SELECT sha, directory, project FROM commits") == [("abc1234", None, None), ("def5678", None, CWD)]
    report = box.run("report", "--since", "2026-01").stdout
    assert ("abc1234" in report, "def5678" in report) == (False, True)
