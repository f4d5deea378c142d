"""The main session's commands, keys and Pulses, in the real Pi."""

import json
import shlex

import psutil
import pytest

from clawgs_store.crew import windows
from sandbox import CLAWGS, eventually

pytestmark = pytest.mark.real_agents


class Main:
    """`clawgs crew main` in a tmux window."""

    def __init__(self, crew, tmux, *before, options=()):
        self.tmux = tmux
        environment = [f"{name}={value}" for name, value in crew.box.env.items()]
        start = shlex.join(["env", *environment, *before, CLAWGS, "crew", "main", "--", *options])
        tmux("new-window", "-n", "main", "-c", str(crew.root), f"exec {start}")

    def screen(self):
        return "\n".join(self.tmux("capture-pane", "-p", "-J", "-t", "main"))

    def shows(self, text):
        try:
            eventually(lambda: text in self.screen())
        except AssertionError:
            pytest.fail(f"{text!r} is not in:\n{self.screen()}")

    def press(self, *keys):
        self.tmux("send-keys", "-t", "main", *keys)

    def type(self, line):
        self.press("-l", f"{line} ")  # The space closes Pi's list of completions.
        self.shows(line)
        self.press("Enter")


def current_window(tmux):
    return tmux("display", "-p", "#{window_name}")[0]


def is_scheduler(process):
    try:
        return "attend" in process.cmdline()
    except psutil.NoSuchProcess:
        return False


def make_due(crew, *keys):
    """Say that these hourly Pulses were first seen long ago."""
    state = {"pulses": {key: {"firstSeenAt": 1_000_000_000_000} for key in keys}}
    (crew.root / ".pi/pulses.json").write_text(json.dumps(state))


def test_each_command_and_key(crew, tmux, model):
    crew.hire({"id": "docs", "title": "Release notes"}, {"id": "tests", "autostart": False})
    main = Main(crew, tmux)
    main.shows("[1] ◌ Release notes · idle")
    main.shows(" 2  ○ tests · stopped")
    main.shows("Clawas 1/2 live · active 1:Release notes")

    gate = crew.root / "gate"
    main.type(f'/steer call bash {{"command": "until [ -e {gate.name} ]; do sleep 0.05; done"}}')
    main.shows("◉ Release notes · streaming · call bash")
    (crew.root / "clawas/docs" / gate.name).touch()
    main.shows("[1] ◌ Release notes · idle")
    main.type("/steer release notes By title")
    assert "clawas/docs" in eventually(lambda: model.heard("[Clawa]\nBy title"))[0]
    main.type("/steer 7 Nobody")
    main.shows("no enabled worker has the slot, id or title '7'")

    main.press("M-E")
    main.shows("[2] ○ tests")
    main.type("/steer To the selected")
    assert "clawas/tests" in eventually(lambda: model.heard("[Clawa]\nTo the selected"))[0]
    main.type("/jump")
    eventually(lambda: current_window(tmux) == "tests")
    main.type("/jump 1")
    eventually(lambda: current_window(tmux) == "Release notes")

    main.press("M-Q")
    main.shows("[1] ◌ Release notes")
    main.press("M-W")
    eventually(lambda: "[1]" not in main.screen())
    main.shows("Clawas 2/2 live")
    # A terminal with extended keys spells them this way.
    main.press("-l", "\x1b[119;4u")
    main.shows("[1] ◌ Release notes")
    main.press("-l", "\x1b[113;4u")
    main.shows("[2] ◌ tests")

    main.type("/claw Watch the links")
    eventually(lambda: model.heard("[Clawa]\nWatch the links"))
    main.shows("Clawas 3/3 live")
    crew.run("stop", "docs")
    main.type("/new")
    main.shows("Clawas 2/3 live · active 1")
    main.type("/claw")
    main.shows("\n 1 ○ Release notes · stopped")

    crew.add_pulse("tidy", "manual", title="Tidy up")
    main.type("/pulse run tidy up")
    eventually(lambda: model.heard("Do tidy"))
    main.shows("Re: Do tidy")
    main.type("/pulse")
    main.shows("main:tidy · Tidy up · manual · last run 20")

    # Even a kill leaves no scheduler behind.
    pi = psutil.Process(int(tmux("display", "-p", "-t", "main", "#{pane_pid}")[0]))
    [helper] = filter(is_scheduler, pi.children())
    pi.kill()
    eventually(lambda: not is_scheduler(helper))


def test_outside_tmux_jump_warns_and_does_nothing(crew, tmux, model):
    crew.hire({"id": "docs", "autostart": False})
    main = Main(crew, tmux, "TMUX=")
    main.shows("[1] ○ docs")
    main.type("/jump")
    main.shows("not inside tmux")
    assert tmux("list-windows", "-F", "#{window_name}") == ["shell", "main"]


def test_pulses_reach_an_idle_a_busy_and_a_stopped_worker_and_the_main_session(crew, tmux, model):
    settings = crew.box.home / ".pi/agent/models.json"
    settings.write_text(settings.read_text().replace('{"id": "script-1"}', '{"id": "script-1"}, {"id": "gpt-4o"}'))
    house = crew.hire({"id": "idle", "model": "local/gpt-4o"}, {"id": "busy"}, {"id": "stopped", "autostart": False})
    crew.run("steer", "idle", "Before")
    crew.run("steer", "busy", 'call bash {"command": "until [ -e gate ]; do sleep 0.05; done"}')
    eventually(lambda: windows.status_or_none(house, house.workers[1]).current_tool_name)
    for name in ("idle", "busy", "stopped"):
        crew.add_pulse(f"for-{name}", "every 1h", owner=name)
    crew.add_pulse("for-main", "every 1h")
    make_due(crew, "idle:for-idle", "busy:for-busy", "stopped:for-stopped", "main:for-main")

    Main(crew, tmux)
    for name in ("main", "idle", "stopped"):
        eventually(lambda name=name: model.heard(f"Do for-{name}"))
    crew.box.start("crew", "--house", str(crew.root), "pulses", "--watch")
    assert windows.status_or_none(house, house.workers[1]).has_pending_messages and not model.heard("Do for-busy")
    (crew.root / "clawas/busy/gate").touch()
    assert eventually(lambda: model.heard("Do for-busy"))[-2].startswith("Tool said")

    crew.run("steer", "idle", "After")
    eventually(lambda: "Re: After" in crew.run("reports").stdout)
    rows = {row["owner"]: row for row in crew.json("pulses")}
    assert all(row["last_session_id"] and row["last_run_at"] < row["next_at"] for row in rows.values())
    costs = crew.box.column("SELECT cost_usd FROM usage WHERE model = 'gpt-4o'")
    assert len(costs) == 3 and rows["idle"]["last_cost_usd"] == costs[1] > 0
    assert sorted(m[-1].rpartition("\n")[2] for m in model.conversations if m[-1].startswith("[Pulse]")) == [
        f"Do for-{name}" for name in ("busy", "idle", "main", "stopped")
    ]


def test_watch_fires_pulses_with_no_main_session(crew, tmux, model):
    crew.hire({"id": "docs"})
    crew.add_pulse("job", "every 1h", owner="docs")
    make_due(crew, "docs:job")
    crew.box.start("crew", "--house", str(crew.root), "pulses", "--watch")
    assert "Trigger: schedule every 1h" in eventually(lambda: model.heard("Do job"))[-1]


def test_clawas_commands_are_left_alone_however_it_was_loaded(crew, tmux, model):
    crew.hire({"id": "docs"})
    extension = crew.box.home / ".pi/agent/extensions/clawa.js"
    extension.parent.mkdir()
    names = "pi.getCommands().map(({ name }) => name).filter((name) => /claw|steer|jump|pulse/.test(name))"
    handler = f"(_, ctx) => ctx.ui.notify(`Commands: ${{{names}}}.`)"
    extension.write_text(f'export default (pi) => pi.registerCommand("claw", {{ handler: {handler} }});')
    main = Main(crew, tmux)
    main.shows("clawa.js")
    main.type("/claw")
    main.shows("Commands: claw.")
    assert not list(crew.house.socket_dir.iterdir())
