"""The command line and environment that make a Pi a member of the crew."""

import json
import os
import shutil
import sys
from pathlib import Path
from typing import Any, NamedTuple

from clawgs_store.crew.config import MAIN_ALIAS, Worker
from clawgs_store.crew.house import House
from clawgs_store.errors import ClawgsError

OUR_EXTENSION = Path(__file__).with_name("extension") / "index.js"
# These say which Pi the caller is in, and must not reach the one that it starts.
NOT_INHERITED = ("PI_CLAWAS_", "PI_SESSION_", "PI_CODEX_FAST")


class Command(NamedTuple):
    args: list[str]
    env: dict[str, str]
    cwd: Path


def worker_command(house: House, worker: Worker, session_file: str) -> Command:
    name = house.session_name(worker)
    args = ["--session", session_file, "--session-dir", str(house.sessions_dir(worker)), "--name", name]
    extensions = [(house.root / path).resolve() for path in worker.extensions if (house.root / path).exists()]
    for option, value in (("--model", worker.model), ("--thinking", worker.thinking)):
        if value:
            args += [option, value]
    env = {
        "PI_CLAWAS_ROLE": "worker",
        "PI_CLAWAS_WORKER_ID": worker.id,
        "PI_CLAWAS_SOCKET_ALIAS": worker.id,
        "PI_CLAWAS_WORKER_TITLE": worker.title,
        "PI_CLAWAS_REPORT_SESSION_ID": MAIN_ALIAS,
        "CLAWGS_SESSION_NAME": name,
        "PI_SKIP_VERSION_CHECK": "1",
    }
    if worker.report_mode:
        env["PI_CLAWAS_REPORT_MODE"] = worker.report_mode
    if worker.fast_mode is not None:
        env["PI_CODEX_FAST"] = str(int(worker.fast_mode))
    if worker.discord_enabled or any(_package_around(path, "pi-clawa-discord") for path in extensions):
        env["PI_CLAWAS_DISCORD_ENABLED"] = "1"  # Without it, the adapter of Clawa 0.3 and older adds no tool.
    return _command(house, args, env, house.home(worker), extensions)


def main_command(house: House, args: list[str]) -> Command:
    return _command(house, args, {}, house.root, [])


def find_pi() -> str:
    if not (pi := shutil.which("pi")):
        raise ClawgsError("pi is not on the PATH. Install it with `npm install -g @earendil-works/pi-coding-agent`.")
    return os.path.abspath(pi)


def _command(house: House, args: list[str], env: dict[str, str], cwd: Path, extensions: list[Path]) -> Command:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(NOT_INHERITED)}
    shared = {
        "PI_CLAW_PROJECT_ROOT": str(house.root),
        "PI_CWD": str(house.root),
        "PI_CLAWAS_CONTROL_SOCKET_ROOT": str(house.socket_root),
        "PI_CLAWAS_CONTROL_SOCKET_DIR": house.names.control_socket_dir,
        "CLAWGS_PYTHON": sys.executable,  # how our extension runs `clawgs crew`
    }
    # Clawa's add-ons, such as the Discord adapter, come in its checkout and need Clawa itself to serve the socket.
    candidates = [installed_clawa(house), *map(_clawa_around, extensions), OUR_EXTENSION]
    loaded = dict.fromkeys([next(filter(None, candidates)), *extensions])
    options = [word for extension in loaded for word in ("--extension", str(extension))]
    return Command([find_pi(), *options, *args], inherited | shared | env, cwd)


def installed_clawa(house: House) -> Path | None:
    """Find Clawa's own extension, if Pi's settings for the house or for the user list it."""
    agent_dir = Path(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent").expanduser()
    for folder in (house.root / ".pi", agent_dir):
        for source in _listed_sources(folder / "settings.json"):
            local = Path(os.path.normpath(folder / os.path.expanduser(source)))
            cloned = folder.glob("git/*/*/pi-clawa") if "pi-clawa" in source else ()
            for path in (local, *cloned):
                if path.exists() and (extension := _clawa_around(path)):
                    return extension
    return None


def _clawa_around(path: Path) -> Path | None:
    """Find Clawa's own extension, if this path is in a checkout of Clawa."""
    checkout = _package_around(path, "pi-clawa")
    return checkout / "src/index.ts" if checkout and (checkout / "src/index.ts").is_file() else None


def _package_around(path: Path, name: str) -> Path | None:
    """Find the folder of the npm package with this name, in any scope, at or just above the path."""
    for folder in (path, *path.parents[:3]):
        if str(_json_object(folder / "package.json").get("name")).rpartition("/")[2] == name:
            return folder
    return None


def _listed_sources(settings_path: Path) -> list[str]:
    settings = _json_object(settings_path)
    lists = (settings.get("packages"), settings.get("extensions"))
    entries = (entry for listed in lists if isinstance(listed, list) for entry in listed)
    return [str(entry.get("source") if isinstance(entry, dict) else entry) for entry in entries]


def _json_object(path: Path) -> dict[str, Any]:
    """Read one of Pi's JSON files. A missing or damaged one is empty, since Pi says what is wrong with it."""
    try:
        value = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}
