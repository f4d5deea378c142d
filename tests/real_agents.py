"""The real agents, in a private tmux and the sandbox's home, with a scripted model. Tests get the fixture `real`."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from sandbox import CLAWGS, OUTER_PATH, eventually
from scripted_model import ScriptedModel
from transcripts import write

# Where .ci/run installs Node and the agents. Agents that are installed elsewhere are not used: they may be any release.
TOOLS = Path(__file__).parents[1] / ".tools"
PROGRAMS = TOOLS / "agents/node_modules/.bin"
KEY = "made-up-key-for-a-scripted-model"
# What each shows once it takes a prompt.
READY = {"claude": "? for shortcuts", "codex": "scripted default", "gemini": "Type your message", "pi": "scripted"}
SECONDS = 45
KEY_GAP_SECONDS = 0.8


class Terminal:
    """One pane."""

    def __init__(self, agents, pane):
        self.agents, self.pane = agents, pane

    def screen(self):
        return self.agents.tmux("capture-pane", "-p", "-J", "-t", self.pane)

    def wait_for(self, text):
        try:
            eventually(lambda: text in self.screen(), SECONDS)
        except AssertionError:
            pytest.fail(f"{text!r} never appeared on:\n{self.screen()}")

    def press(self, *keys):
        # Agents ignore a key just after a dialog opens, and take keys that come together for a paste or for Alt.
        time.sleep(KEY_GAP_SECONDS)
        self.agents.tmux("send-keys", "-t", self.pane, *keys)

    def enter(self, text):
        self.press("-l", text)
        self.wait_for(text)
        self.press("Enter")


class RealAgents:
    def __init__(self, box, model, runtime):
        self.box, self.model, self._socket = box, model, f"{runtime}/tmux-{os.getuid()}/default"
        self.folder = box.root.resolve() / "shop"
        self.folder.mkdir()
        os.mkdir(os.path.dirname(self._socket), 0o700)
        self._configured = set()
        tmux = shutil.which("tmux", path=OUTER_PATH) or pytest.skip("tmux is not installed")
        node = shutil.which("node", path=f"{TOOLS}/node/bin:{OUTER_PATH}") or pytest.skip("Node is not installed")
        folders = [str(PROGRAMS), os.path.dirname(node), os.path.dirname(CLAWGS), box.env["PATH"]]
        box.env |= {"PATH": ":".join(folders), "CLAWGS_TMUX_BIN": tmux, "TMUX_TMPDIR": runtime}
        box.env |= {"ANTHROPIC_BASE_URL": model.url, "GOOGLE_GEMINI_BASE_URL": model.url}
        box.env |= dict.fromkeys(("ANTHROPIC_API_KEY", "GEMINI_API_KEY", "SCRIPTED_KEY"), KEY)
        box.env |= {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "GEMINI_CLI_TRUST_WORKSPACE": "true"}
        box.env |= {"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1", "PI_TELEMETRY": "0"}
        # What they would fetch from elsewhere goes to the model's server, which refuses it.
        box.env |= {"HTTPS_PROXY": model.url, "https_proxy": model.url, "NO_PROXY": "127.0.0.1"}
        self.tmux("new-session", "-d", "-x", "160", "-y", "50", "cat")

    def configure(self, *names):
        """Point agents at the model, as on a machine where they have been used. One that is missing skips the test."""
        for name in set(names) - self._configured:
            if not (PROGRAMS / name).exists():
                pytest.skip(f"{name} is not installed in .tools; .ci/run shows how")
            for path, content in SETTINGS[name](self.model.url, str(self.folder)).items():
                write(self.box.home / path, (content if isinstance(content, str) else json.dumps(content)).encode())
            self._configured.add(name)

    def start(self, name, *args, cwd=None):
        """Start an agent in a new pane, and wait until it takes a prompt."""
        self.configure(name)
        terminal = self.terminal(name, *args, cwd=cwd)
        terminal.wait_for(READY[name])
        return terminal

    def terminal(self, *command, cwd=None):
        """Run any command in a new pane."""
        pane = self.tmux("new-window", "-dP", "-F", "#D", "-c", str(cwd or self.folder), "env", *command)
        return Terminal(self, pane.strip())

    def tmux(self, *args):
        command = [self.box.env["CLAWGS_TMUX_BIN"], "-u", "-f", os.devnull, "-S", self._socket, *args]
        return subprocess.run(command, env=self.box.env, capture_output=True, text=True, check=True).stdout

    def stop(self):
        """End the server and all that it started. Daemons leave its tree, but keep its socket in their environment."""
        started = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("TMUX", "").startswith(f"{self._socket},"):
                    started.append(process)
        self.tmux("kill-server")
        for process in started:
            with suppress(psutil.Error):
                process.kill()


def claude_settings(url, folder):
    approved = {"customApiKeyResponses": {"approved": [KEY[-20:]]}}
    trusted = {"projects": {folder: {"hasTrustDialogAccepted": True}}}
    return {
        ".claude.json": {"hasCompletedOnboarding": True, "hasSeenAutoDefaultNudge": True} | approved | trusted,
        ".claude/settings.json": {"permissions": {"defaultMode": "default"}},
    }


def codex_settings(url, folder):
    config = f"""\
model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
features.daemon_updates = false

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "SCRIPTED_KEY"

[projects."{folder}"]
trust_level = "trusted"
"""
    return {".codex/config.toml": config}


def gemini_settings(url, folder):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
        "model": {"name": "scripted"},
    }
    return {".gemini/settings.json": settings}


def pi_settings(url, folder):
    provider = {"baseUrl": url, "api": "anthropic-messages", "apiKey": KEY, "models": [{"id": "scripted"}]}
    return {
        ".pi/agent/models.json": {"providers": {"local": provider}},
        ".pi/agent/settings.json": {"defaultProvider": "local", "defaultModel": "scripted"},
    }


SETTINGS = {"claude": claude_settings, "codex": codex_settings, "gemini": gemini_settings, "pi": pi_settings}


@pytest.fixture
def real(box):
    # pytest's own folders are too long for a socket address.
    with ScriptedModel() as model, tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as runtime:
        agents = RealAgents(box, model, runtime)
        yield agents
        agents.stop()
