"""A house, a private tmux server, and for some tests the real Pi with a scripted model."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from clawgs_store.crew.house import House
from clawgs_store.crew.scaffold import init_house
from crew.scripted_model import ObedientModel
from real_agents import PROGRAMS, TOOLS
from sandbox import OUTER_PATH

PI_PATH = os.pathsep.join([str(TOOLS / "node/bin"), str(PROGRAMS), OUTER_PATH])


class Crew:
    """Runs `clawgs crew` in a new house."""

    def __init__(self, box, monkeypatch):
        self.box, self.monkeypatch = box, monkeypatch
        self.root = box.home / "house"
        self.config = self.root / ".pi/claw.jsonc"
        init_house(self.root)

    @property
    def house(self):
        return House(self.root)

    def setenv(self, **values):
        for name, value in values.items():
            self.box.env[name] = str(value)
            self.monkeypatch.setenv(name, str(value))

    def hire(self, *workers):
        """Make these config entries the crew, each with an empty home."""
        entries = [{"cwd": f"clawas/{worker['id']}"} | worker for worker in workers]
        self.config.write_text(json.dumps({"clawas": {"workers": entries}}))
        for entry in entries:
            (self.root / entry["cwd"]).mkdir(parents=True, exist_ok=True)
        return self.house

    def add_pulse(self, name, schedule, owner=None, **settings):
        folder = (self.root / "clawas" / owner if owner else self.root) / "pulses" / name
        folder.mkdir(parents=True, exist_ok=True)
        lines = [f"{key}: {value}" for key, value in ({"title": name, "schedule": schedule} | settings).items()]
        (folder / "PULSE.md").write_text("\n".join(["---", *lines, "---", "", f"Do {name}", ""]))

    def run(self, *args, **options):
        return self.box.run("crew", *args, cwd=self.root, **options)

    def json(self, *args):
        return json.loads(self.run(*args, "--json").stdout)

    def registry(self):
        return json.loads(self.house.registry_path.read_text())["workers"]

    def files(self):
        return {path: path.is_file() and path.read_bytes() for path in self.root.rglob("*")}


@pytest.fixture
def crew(box, monkeypatch):
    # pytest's own folders are too long for a socket address.
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as runtime:
        crew = Crew(box, monkeypatch)
        crew.setenv(XDG_RUNTIME_DIR=runtime)
        yield crew


@pytest.fixture
def tmux(crew):
    """Runs a command on a private server, which `clawgs` takes itself to be inside."""
    if not (binary := shutil.which("tmux", path=OUTER_PATH)):
        pytest.skip("tmux is not installed")
    socket = f"{crew.box.env['XDG_RUNTIME_DIR']}/tmux"

    def run(*args):
        command = [binary, "-u", "-f", os.devnull, "-S", socket, *args]
        return subprocess.run(command, env=crew.box.env, capture_output=True, text=True, check=True).stdout.splitlines()

    run("new-session", "-d", "-x", "120", "-y", "40", "-n", "shell", "cat")
    crew.setenv(TMUX=f"{socket},1,0", CLAWGS_TMUX_BIN=binary)
    yield run
    run("kill-server")


@pytest.fixture
def fake_pi(crew):
    """Puts `fake_pi.py` on the PATH as `pi`."""
    program = crew.box.root / "bin/pi"
    program.parent.mkdir()
    program.write_text(f"#!/bin/sh\nexec '{sys.executable}' -S '{Path(__file__).with_name('fake_pi.py')}' \"$@\"\n")
    program.chmod(0o755)
    crew.setenv(PATH=f"{program.parent}:{crew.box.env['PATH']}")


@pytest.fixture
def model(crew):
    """The only model that the real Pi knows."""
    programs = [shutil.which(name, path=PI_PATH) for name in ("node", "pi")]
    if not all(programs):
        pytest.skip("Pi is not installed; .ci/run shows how")
    path = os.pathsep.join([*map(os.path.dirname, programs), crew.box.env["PATH"]])
    crew.setenv(PATH=path, PI_OFFLINE=1, PI_SKIP_VERSION_CHECK=1, PI_TELEMETRY=0)
    with ObedientModel() as model:
        provider = {"baseUrl": model.url, "api": "anthropic-messages", "apiKey": "none", "models": [{"id": "script-1"}]}
        agent_dir = crew.box.home / ".pi/agent"
        agent_dir.mkdir(parents=True)
        (agent_dir / "models.json").write_text(json.dumps({"providers": {"local": provider}}))
        (agent_dir / "settings.json").write_text(json.dumps({"defaultProvider": "local", "defaultModel": "script-1"}))
        yield model
