"""The service's definitions, run as they are written, and the steps that install them."""

import os
import plistlib
import shutil
import subprocess
import sys

import pytest

from clawgs_store.errors import ClawgsError
from clawgs_store.service import setup
from clawgs_store.system import services
from clawgs_store.system.generated_files import NotOurs
from clawgs_store.system.watchers import is_watched
from sandbox import CLAWGS, OUTER_PATH, eventually
from transcripts import Claude, write


class Job(services.Launchd):
    """Does with the property list what launchd would."""

    def __init__(self, box):
        super().__init__()
        self.box, self.process = box, None

    def is_available(self):
        return True

    def is_running(self):
        return bool(self.process and self.process.poll() is None)

    def start(self):
        self.stop()
        self.job = plistlib.loads(self.path.read_bytes())
        env = {"HOME": str(self.box.home), "PATH": "/usr/bin:/bin"} | self.job["EnvironmentVariables"]
        self.process = subprocess.Popen(self.job["ProgramArguments"], env=env, stderr=subprocess.DEVNULL)
        self.box.processes.append(self.process)

    def stop(self):
        if self.is_running():
            self.process.terminate()
            self.process.wait()


@pytest.fixture
def service(box, monkeypatch):
    job = Job(box)
    monkeypatch.setattr(setup, "user_service", lambda: job)
    return job


def install(notify=None):
    return next(setup.steps_to_install(None, notify)).run(False).changed


def test_the_service_sees_what_the_shell_does_and_no_other_variable(box, service, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(box.root / "work/.claude"))
    monkeypatch.setenv("CLAWGS_TMUX_BIN", "true")
    monkeypatch.setenv("API_KEY", "private")
    assert install()
    variables = service.job["EnvironmentVariables"]
    assert sorted(variables) == ["CLAUDE_CONFIG_DIR", "CLAWGS_DB", "CLAWGS_TMUX_BIN", "TMUX_TMPDIR"]
    assert variables["CLAWGS_TMUX_BIN"] == shutil.which("true")
    eventually(lambda: is_watched(str(box.db)))
    Claude().user("Hello").save(box.root / "work")
    eventually(lambda: box.column("SELECT title FROM sessions") == ["Hello"])


def test_it_is_started_again_only_if_it_changed_or_stopped_and_undo_stops_it(service):
    assert install(notify=True)
    assert not install()
    service.stop()
    assert install() and "--notify" in service.job["ProgramArguments"]
    assert install(notify=False) and "--notify" not in service.job["ProgramArguments"]
    next(setup.steps_to_undo()).run(False)
    assert not service.is_running() and not service.path.exists()


def test_a_persons_own_service_is_left_alone_but_is_an_error_while_stopped(service):
    install()
    service.path.write_bytes(own := plistlib.dumps(service.job))
    with pytest.raises(NotOurs):
        install()
    service.stop()
    with pytest.raises(ClawgsError, match="is not running") as raised:
        install()
    assert not isinstance(raised.value, NotOurs) and service.path.read_bytes() == own


@pytest.mark.skipif(sys.platform != "linux", reason="systemd is Linux's")
def test_what_systemctl_is_told(box):
    script = f"""#!/bin/sh
        case $2 in
            show-environment) ;;
            is-*) test -e {box.root}/running ;;
            *) echo "$*" >> {box.root}/calls; touch {box.root}/running ;;
        esac"""
    write(box.root / "bin/systemctl", script.encode()).chmod(0o755)
    env = {"PATH": f"{box.root}/bin:/usr/bin:/bin", "XDG_RUNTIME_DIR": str(box.root)}
    assert "--notify" in box.run("setup", "--yes", env=env).stderr
    unit = box.home / ".config/systemd/user/clawgs-watch.service"
    assert f'ExecStart="{CLAWGS}" "watch" "--until-upgrade"\n' in unit.read_text()
    assert box.run("setup", env=env).stdout == "Nothing to change.\n"
    assert "service: running" in box.run("doctor", "--quick", env=env).stdout
    box.run("setup", "--undo", "--yes", env=env)
    calls = ["daemon-reload", "enable clawgs-watch", "restart clawgs-watch", "disable --now clawgs-watch"]
    assert (box.root / "calls").read_text().splitlines() == [f"--user {call}" for call in calls]
    assert not unit.exists()


def test_the_watcher_makes_way_for_an_upgrade(box):
    (link := box.root / "clawgs").symlink_to(CLAWGS)
    box.processes.append(watcher := subprocess.Popen([link, "watch", "--until-upgrade"], stderr=subprocess.DEVNULL))
    eventually(lambda: is_watched(str(box.db)))
    link.unlink()
    link.symlink_to(box.root / "newer/clawgs")
    assert watcher.wait(20) == os.EX_TEMPFAIL


def test_systemd_accepts_a_unit_with_odd_paths(box):
    analyze = shutil.which("systemd-analyze", path=OUTER_PATH) or pytest.skip("systemd is not installed")
    (program := box.root / "100% of $HOME").symlink_to(CLAWGS)
    unit = box.root / "clawgs-watch.service"
    unit.write_text(services.Systemd().definition([str(program), "watch"], {"CLAWGS_DB": '/a "b"\n%z\\'}))
    env = box.env | {"XDG_RUNTIME_DIR": str(box.root)}
    done = subprocess.run([analyze, "--user", "verify", unit], env=env, capture_output=True)
    assert done.returncode == 0 and b"clawgs" not in done.stderr, done.stderr
