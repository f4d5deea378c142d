"""Windows and sockets, with a real tmux and a stand-in for Pi."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from clawgs_store.crew import control, launch, panes, windows
from clawgs_store.crew.registry import Panel
from clawgs_store.errors import ClawgsError
from sandbox import eventually

SYNTAX = "-a $(touch owned) `touch owned` '\" #(touch owned) #{pid} #S ${id} ; kill-server ;"


def logged(crew, worker_id, name):
    return [json.loads(line) for line in (crew.root / "clawas" / worker_id / name).read_text().splitlines()]


def window_names(tmux):
    return tmux("list-panes", "-a", "-F", "#{window_name}")


def option(start, name):
    return start["args"][start["args"].index(name) + 1]


@pytest.fixture
def docs(crew, tmux, fake_pi):
    """A house with one running worker."""
    house = crew.hire({"id": "docs"})
    windows.ensure_open(house, house.workers[0])
    return house, house.workers[0]


def test_up_with_nothing_to_open_says_why(crew, tmux):
    assert "No workers yet" in crew.run("up").stderr
    crew.hire({"id": "docs", "autostart": False})
    assert "No worker has autostart" in crew.run("up").stderr


def test_up_opens_a_window_for_each_autostart_worker_and_then_adopts_it(crew, tmux, fake_pi):
    settings = {"model": "x/y", "thinking": "low", "reportMode": "off", "startupPrompt": "Logs are in /var."}
    crew.hire(
        {"id": "docs", "title": "Docs", "extensions": ["CLAW.md", "missing.ts"], **settings},
        {"id": "lazy", "autostart": False},
        {"id": "off", "enabled": False},
    )

    assert crew.run("up", env={"SOME_API_KEY": "s3cret", "PI_CODEX_FAST": "1"}).stdout == "docs: opened\n"
    assert crew.run("up").stdout == "docs: already running\n"

    assert window_names(tmux) == ["shell", "Docs"]
    [start], [mail], record = logged(crew, "docs", "starts"), logged(crew, "docs", "mail"), crew.registry()["docs"]
    assert start["args"] == [
        *("--extension", str(launch.OUR_EXTENSION), "--extension", f"{crew.root}/CLAW.md", "--session", record["path"]),
        *("--session-dir", f"{crew.root}/clawas/docs/.pi/sessions", "--name", "Clawas / Docs"),
        *("--model", "x/y", "--thinking", "low"),
    ]
    assert [start["env"].get(name) for name in ("PI_CLAWAS_REPORT_MODE", "PI_CODEX_FAST")] == ["off", None]
    assert (mail["message"], mail["intent"]) == ("Logs are in /var.", "for_context")
    assert record["panel"]["paneId"] == start["env"]["TMUX_PANE"]
    assert all(value and isinstance(value, str) for value in record["panel"].values())
    # A key reaches Pi, but is neither on a command line nor left in a file.
    assert start["env"]["SOME_API_KEY"] == "s3cret"
    assert "s3cret" not in str(tmux("list-panes", "-a", "-F", "#{pane_start_command}"))
    assert not any(path.is_file() for path in crew.house.socket_root.rglob("*"))


def test_jump_reopens_the_same_session_past_a_stale_socket(crew, tmux, docs):
    house, worker = docs
    tmux("kill-window", "-t", "docs")
    eventually(lambda: not windows.status_or_none(house, worker))
    assert (house.socket_dir / "docs.alias").exists()

    crew.run("jump", "DOCS")

    first, second = logged(crew, "docs", "starts")
    assert option(first, "--session") == option(second, "--session")
    assert tmux("display", "-p", "#{window_name}") == ["docs"]


def test_stop_closes_only_the_workers_pane(crew, tmux, docs):
    tmux("split-window", "-t", "docs", "cat")
    assert crew.run("stop").stdout == "docs: stopped\n"
    assert crew.run("stop", "1").stdout == "docs: not running\n"
    assert window_names(tmux) == ["shell", "docs"]
    assert "panel" not in crew.registry()["docs"]


def test_a_pane_id_that_another_process_now_has_is_left_alone(crew, tmux):
    house = crew.hire({"id": "docs"})
    pane_id, pane_pid, server_pid = tmux("display", "-p", "#{pane_id} #{pane_pid} #{pid}")[0].split()
    panel = Panel("tmux", pane_id, "s", pane_pid, panes.tmux_socket(), server_pid + "0")
    windows.update_record(house, "docs", path="s", panel=panel)
    assert not windows.stop(house, house.workers[0])
    assert window_names(tmux) == ["shell"]


def test_a_live_window_with_no_socket_is_an_error_and_gets_no_twin(tmux, docs):
    (docs[0].socket_dir / "docs.alias").unlink()
    with pytest.raises(ClawgsError, match="has a window but its socket does not answer"):
        windows.ensure_open(*docs)
    assert window_names(tmux) == ["shell", "docs"]


def test_a_socket_that_another_worker_serves_is_an_error(crew, docs):
    house = crew.hire({"id": "docs"}, {"id": "other"})
    (house.socket_dir / "other.alias").symlink_to(os.readlink(house.socket_dir / "docs.alias"))
    with pytest.raises(ClawgsError, match="served by docs"):
        windows.ensure_open(house, house.workers[1])


def test_two_commands_at_once_open_one_window(crew, tmux, fake_pi):
    house = crew.hire({"id": "docs"})
    with ThreadPoolExecutor() as pool:
        assert sorted(pool.map(windows.ensure_open, [house] * 2, house.workers * 2)) == [False, True]
    assert window_names(tmux) == ["shell", "docs"]


def test_a_pi_that_exits_is_reported_and_the_rest_still_open(crew, tmux, fake_pi):
    crew.hire({"id": "bad"}, {"id": "good"})
    (crew.root / "clawas/bad/mode").write_text("crash")
    assert crew.run("up", status=1).stderr == "error: Pi exited as bad started: Error: no such model\n"
    assert window_names(tmux) == ["shell", "good"]
    assert "panel" not in crew.registry()["bad"]


def test_a_session_from_another_folder_is_not_reopened_and_other_records_are_kept(crew, tmux, fake_pi):
    house = crew.hire({"id": "docs"})
    elsewhere = crew.root / "elsewhere.jsonl"
    elsewhere.write_text('{"type": "session", "cwd": "/elsewhere"}\n')
    other = {"path": "p", "panel": {"host": "herdr", "paneId": "1", "tabId": "2"}}
    house.registry_path.parent.mkdir()
    house.registry_path.write_text(json.dumps({"workers": {"docs": str(elsewhere), "other": other}}))
    windows.ensure_open(house, house.workers[0])
    assert Path(crew.registry()["docs"]["path"]).parent == house.sessions_dir(house.workers[0])
    assert crew.registry()["other"] == other


def test_shell_and_tmux_syntax_stays_text(crew, tmux, fake_pi):
    crew.hire({"id": "docs", "title": SYNTAX, "cwd": f"clawas/{SYNTAX}"})
    crew.run("up")
    crew.run("create", "--", SYNTAX)

    made = crew.house.workers[1].id
    assert window_names(tmux) == ["shell", SYNTAX, made]
    assert option(logged(crew, SYNTAX, "starts")[0], "--name") == f"Clawas / {SYNTAX}"
    assert logged(crew, made, "mail")[0]["message"] == SYNTAX
    assert SYNTAX in (crew.root / "clawas" / made / "CLAW.md").read_text()
    assert not list(crew.box.root.rglob("owned"))


@pytest.mark.parametrize("args", [["up"], ["jump", "1"], ["stop"], ["create", "More"], ["steer", "1", "Hello"]])
def test_outside_tmux_nothing_is_done(crew, fake_pi, args):
    crew.hire({"id": "docs"})
    before = crew.files()
    assert "not inside tmux" in crew.run(*args, status=1).stderr
    assert crew.files() == before


def test_create_makes_nothing_if_the_worker_could_not_be_opened(crew, fake_pi):
    before = crew.files()
    done = crew.run("create", "Docs", env={"TMUX": f"{crew.box.root}/gone,1,0"}, status=1)
    assert "--no-start" in done.stderr
    assert crew.files() == before


def test_steer_opens_a_stopped_worker_and_speaks_clawas_protocol(crew, tmux, fake_pi):
    crew.hire({"id": "docs", "autostart": False})
    crew.run("steer", "1", "Now")
    crew.run("steer", "docs", "-", "--follow-up", input="\ufeffLater,\r\nplease", env={"TMUX": ""})

    now, later = logged(crew, "docs", "mail")
    assert now == {
        "type": "send",
        "message": "Now",
        "mode": "steer",
        "sender": {"workerId": "main-claw", "workerTitle": "Clawa"},
        "kind": "instruction",
        "intent": "reply_requested",
        "visibility": "worker",
    }
    assert later == now | {"message": "Later,\nplease", "mode": "followUp"}


@pytest.mark.parametrize(("mode", "cause"), [("refuse", "not ready"), ("drop", "hung up"), ("garble", "malformed")])
def test_a_failed_delivery_is_an_error(crew, docs, mode, cause):
    (crew.root / "clawas/docs/mode").write_text(mode)
    with pytest.raises(ClawgsError, match=cause):
        control.send(*docs, control.mail(docs[0], "Hello"))


@pytest.mark.parametrize(("text", "cause"), [(" \n", "blank"), ("x" * 2**20, "1 MiB")], ids=["blank", "huge"])
def test_a_message_that_cannot_be_sent_is_refused(crew, text, cause):
    with pytest.raises(ClawgsError, match=cause):
        control.mail(crew.house, text)


def test_clawas_own_extension_is_used_where_pi_lists_it(crew, fake_pi):
    checkout = crew.box.home / "checkout"
    (checkout / "src").mkdir(parents=True)
    (checkout / "src/index.ts").touch()
    (checkout / "package.json").write_text('{"name": "@scope/pi-clawa"}')
    (crew.root / ".pi/settings.json").write_text('{"packages": ["npm:other", {"source": "../../checkout"}]}')
    assert launch.main_command(crew.house, []).args[1:] == ["--extension", str(checkout / "src/index.ts")]


def test_a_worker_with_the_discord_adapter_gets_its_switch_and_clawa_itself(crew, fake_pi):
    checkout = crew.box.home / "checkout"
    clawa, adapter = checkout / "src/index.ts", checkout / "packages/discord/index.ts"
    for file, package, name in ((clawa, checkout, "pi-clawa"), (adapter, adapter.parent, "pi-clawa-discord")):
        file.parent.mkdir(parents=True)
        file.touch()
        (package / "package.json").write_text(json.dumps({"name": f"@scope/{name}"}))
    house = crew.hire({"id": "chat", "extensions": ["../checkout/packages/discord/index.ts"]}, {"id": "docs"})
    chat, docs = (launch.worker_command(house, worker, "session") for worker in house.workers)
    assert chat.args[1:5] == ["--extension", str(clawa), "--extension", str(adapter)]
    assert (chat.env["PI_CLAWAS_DISCORD_ENABLED"], chat.env["PI_CLAW_PROJECT_ROOT"]) == ("1", str(crew.root))
    assert docs.args[2] == str(launch.OUR_EXTENSION) and "PI_CLAWAS_DISCORD_ENABLED" not in docs.env


def test_a_copy_of_a_house_leaves_the_originals_windows_alone(crew, tmux, fake_pi):
    crew.hire({"id": "docs"})
    crew.run("up")
    copy = shutil.copytree(crew.root, crew.root.with_name("copy"))
    assert crew.run("--house", copy, "stop").stdout == "docs: not running\n"
    assert crew.run("--house", copy, "up").stdout == "docs: opened\n"
    assert crew.run("up").stdout == "docs: already running\n"


@pytest.mark.parametrize("record", ["", {"path": "a\0b"}, {"path": "/a", "cwd": "a\0b"}])
def test_a_registry_entry_that_names_no_file_is_an_error_and_opens_nothing(crew, tmux, fake_pi, record):
    house = crew.hire({"id": "docs"})
    house.registry_path.parent.mkdir()
    house.registry_path.write_text(json.dumps({"workers": {"docs": record}}))
    assert "is not a valid registry" in crew.run("up", status=1).stderr
    assert tmux("list-windows", "-F", "#W") == ["shell"]
