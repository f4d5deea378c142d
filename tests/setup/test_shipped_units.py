"""The shipped units, run as they are written."""

import configparser
import plistlib
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from clawgs_store.system.shipped import shipped_path
from clawgs_store.system.watchers import is_watched
from sandbox import CLAWGS, OUTER_PATH, eventually
from transcripts import Claude

UNIT = shipped_path("references/clawgs-watch.service")


def program(name):
    return shutil.which(name, path=OUTER_PATH) or pytest.skip(f"{name} is not installed")


def systemd_command(home):
    unit = configparser.ConfigParser(interpolation=None)
    unit.read(UNIT)
    return shlex.split(unit["Service"]["ExecStart"].replace("%h", str(home)))


def launchd_command(home):
    (home / "Library/Logs").mkdir(parents=True)
    return plistlib.loads(Path(shipped_path("references/clawgs-watch.plist")).read_bytes())["ProgramArguments"]


@pytest.fixture
def installed(box):
    (box.home / ".local/bin").mkdir(parents=True)
    (box.home / ".local/bin/clawgs").symlink_to(CLAWGS)
    return box


@pytest.mark.parametrize("command", [systemd_command, launchd_command])
def test_a_unit_keeps_the_store_current_and_stops_cleanly(installed, command):
    box = installed
    service = subprocess.Popen(command(box.home), env=box.env, stderr=subprocess.DEVNULL)
    box.processes.append(service)
    eventually(lambda: is_watched(str(box.db)))
    Claude().user("Hello").save(box.home)
    eventually(lambda: box.column("SELECT title FROM sessions") == ["Hello"])
    service.terminate()
    assert service.wait(20) == 0


def test_systemd_accepts_the_unit(installed):
    env = installed.env | {"XDG_RUNTIME_DIR": str(installed.root)}
    done = subprocess.run([program("systemd-analyze"), "--user", "verify", UNIT], env=env, capture_output=True)
    assert done.returncode == 0 and b"clawgs" not in done.stderr, done.stderr
