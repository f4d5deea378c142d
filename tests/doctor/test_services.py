"""The shipped units and the manual's backup command, run as they are written."""

import configparser
import plistlib
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from clawgs_store.maintenance.doctor import examine
from clawgs_store.system.shipped import shipped_path
from clawgs_store.system.watchers import is_watched
from rows import assert_sound, public_rows, take_in
from sandbox import CLAWGS, OUTER_PATH, eventually
from transcripts import Claude, append

UNIT = shipped_path("references/clawgs-watch.service")
MANUAL = Path(__file__).parents[2] / "docs/doctor.md"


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


def test_a_backup_taken_during_writes_is_whole_private_and_can_take_over(box):
    env = box.env | {"PATH": f"{Path(program('sqlite3')).parent}:{box.env['PATH']}", "db": str(box.db)}
    [script] = re.findall(r"^\(umask 077; sqlite3 .*$", MANUAL.read_text(), re.MULTILINE)
    path = Claude().user("First").run("make", "word " * 400_000).save(box.home)
    watcher = box.start("watch")
    eventually(lambda: is_watched(str(box.db)) and box.column("SELECT 1 FROM sessions"))

    backing_up = subprocess.Popen(["sh", "-c", script], env=env, cwd=box.root, stdout=subprocess.DEVNULL)
    box.processes.append(backing_up)
    more = Claude()
    eventually(lambda: append(path, more.say("More").records[-1:]) or backing_up.poll() is not None)
    assert backing_up.returncode == 0

    backup = box.root / "backup.db"
    assert backup.stat().st_mode & 0o777 == 0o600
    found = dict(examine(str(backup)))
    assert "1 session" in found["store"].summary
    assert [found[check].status for check in ("database", "index", "archive")] == ["ok"] * 3
    watcher.terminate()
    assert take_in() == [] and box.run("import", "--db", backup).stderr == ""
    assert public_rows(backup) == public_rows(box.db)
    assert_sound(backup)
