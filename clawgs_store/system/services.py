"""Running a command as a user service, under systemd or launchd."""

import os
import plistlib
import pwd
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path

from clawgs_store.errors import ClawgsError

NAME = "clawgs-watch"
RESTART_SECONDS = 10
TIME_LIMIT_SECONDS = 30


class Service(ABC):
    path: Path  # Of its definition.
    log: str  # The command that shows its log.

    @abstractmethod
    def is_available(self) -> bool:
        """Tell whether a service manager runs for this home folder."""

    @abstractmethod
    def definition(self, command: Sequence[str], env: Mapping[str, str]) -> str:
        """Return the file that runs a command from login on, and again whenever it fails."""

    @abstractmethod
    def is_running(self) -> bool:
        """Tell whether it runs now, and will at the next login."""

    @abstractmethod
    def start(self) -> None:
        """Start it anew from its definition."""

    @abstractmethod
    def stop(self) -> None:
        """Stop it for good."""


class Systemd(Service):
    log = f"journalctl --user -u {NAME}"

    def __init__(self) -> None:
        self.path = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", f"systemd/user/{NAME}.service")

    def is_available(self) -> bool:
        return bool(os.environ.keys() & {"XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"}) and _succeeds(
            "systemctl", "--user", "show-environment"
        )

    def definition(self, command: Sequence[str], env: Mapping[str, str]) -> str:
        # Variables are expanded in the arguments, but not in the program's path.
        words = [command[0], *(word.replace("$", "$$") for word in command[1:])]
        lines = [
            "[Unit]",
            "Description=Keep the clawgs store current",
            "StartLimitIntervalSec=0",
            "\n[Service]",
            f"ExecStart={' '.join(map(_quoted, words))}",
            *(f"Environment={_quoted(f'{name}={value}')}" for name, value in env.items()),
            "Restart=on-failure",
            f"RestartSec={RESTART_SECONDS}",
            "UMask=0077",
            "\n[Install]",
            "WantedBy=default.target",
        ]
        return "\n".join(lines) + "\n"

    def is_running(self) -> bool:
        return all(_succeeds("systemctl", "--user", question, NAME) for question in ("is-active", "is-enabled"))

    def start(self) -> None:
        for words in (["daemon-reload"], ["enable", NAME], ["restart", NAME]):
            _run("systemctl", "--user", *words)

    def stop(self) -> None:
        _run("systemctl", "--user", "disable", "--now", NAME)


class Launchd(Service):
    def __init__(self) -> None:
        self.path = Path.home() / f"Library/LaunchAgents/{NAME}.plist"
        self._log_path = Path.home() / f"Library/Logs/{NAME}.log"
        self.log = f"tail ~/Library/Logs/{NAME}.log"
        self._domain = f"gui/{os.getuid()}"

    def is_available(self) -> bool:
        # launchd would start a service from any folder, but finds it again at login only in the account's own home.
        return pwd.getpwuid(os.getuid()).pw_dir == str(Path.home()) and _succeeds("launchctl", "print", self._domain)

    def definition(self, command: Sequence[str], env: Mapping[str, str]) -> str:
        job = {
            "Label": NAME,
            "ProgramArguments": list(command),
            "EnvironmentVariables": dict(env),
            "StandardErrorPath": str(self._log_path),
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "ThrottleInterval": RESTART_SECONDS,
            "Umask": 0o077,
        }
        return plistlib.dumps(job).decode()

    def is_running(self) -> bool:
        return _succeeds("launchctl", "print", f"{self._domain}/{NAME}")

    def start(self) -> None:
        self.stop()
        self._log_path.parent.mkdir(parents=True, exist_ok=True)
        _run("launchctl", "bootstrap", self._domain, str(self.path))

    def stop(self) -> None:
        if self.is_running():
            _run("launchctl", "bootout", f"{self._domain}/{NAME}")
        # `bootout` returns before the job is gone, and until then `bootstrap` fails.
        deadline = time.monotonic() + TIME_LIMIT_SECONDS
        while self.is_running() and time.monotonic() < deadline:
            time.sleep(0.1)


def user_service() -> Service:
    return Launchd() if sys.platform == "darwin" else Systemd()


def _quoted(word: str) -> str:
    for special, escaped in (("\\", "\\\\"), ('"', '\\"'), ("%", "%%"), ("\n", "\\n")):
        word = word.replace(special, escaped)
    return f'"{word}"'


def _run(*command: str) -> None:
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=TIME_LIMIT_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ClawgsError(f"`{' '.join(command)}` failed: {error}") from error
    if done.returncode:
        raise ClawgsError(f"`{' '.join(command)}` failed: {' '.join(done.stderr.split())}")


def _succeeds(*command: str) -> bool:
    try:
        _run(*command)
    except ClawgsError:
        return False
    return True
