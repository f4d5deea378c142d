"""Making a house, and making a worker in one. Each step is undone if a later one fails."""

import re
import shutil
from contextlib import ExitStack
from itertools import count
from os.path import lexists, relpath
from pathlib import Path
from string import Template

from clawgs_store.crew.config import Worker
from clawgs_store.crew.house import CONFIG_FILE, House
from clawgs_store.errors import ClawgsError
from clawgs_store.system.files import replace_file
from clawgs_store.utils import jsonc
from clawgs_store.utils.text import printable

TEMPLATES = Path(__file__).with_name("templates")
OWN_FILES = ("AGENTS.md", "CLAW.md", "CURIOUS.md", "TOOLS.md")
SHARED_FILES = ("HUMAN.md", "CLAWAS.md")
MAX_ID_STEM = 56
MAX_PURPOSE_CHARS = 10_000
PLACEHOLDER_LINE = re.compile(r"^- \*\*`?\[clawa-name\]`?\*\*[^\r\n]*", re.MULTILINE)
CREW_HEADING = "## Home crew"


def init_house(root: Path) -> House:
    """Make a house in the folder. Files that are already there are kept."""
    if lexists(root / CONFIG_FILE):
        raise ClawgsError(f"{root} is already a house")
    with ExitStack() as undo:
        _make_folder(root / ".pi", undo)
        for name in (*OWN_FILES, *SHARED_FILES):
            _add_file(root / name, _template("house", name), undo)
        _add_file(root / CONFIG_FILE, _template("house", "claw.jsonc"), undo)
        undo.pop_all()
    return House(root)


def create_worker(house: House, purpose: str) -> tuple[House, Worker]:
    """Make a worker's home and config entry. Return the house as it then is, and the worker."""
    if len(purpose) > MAX_PURPOSE_CHARS:
        raise ClawgsError(f"the purpose is longer than {MAX_PURPOSE_CHARS:,} characters")
    if not (purpose := " ".join(printable(purpose).split())):
        raise ClawgsError("the purpose is blank")
    with house.locked(), ExitStack() as undo:
        house = House(house.root)  # another command may have added a worker while we waited
        worker_id = _free_id(house, purpose)
        cwd = Path(house.config.clawas.base_dir, worker_id)
        _make_home(house, house.root / cwd, {"id": worker_id, "purpose": purpose}, undo)
        _rewrite(house.root / "CLAWAS.md", with_crew_line(_read(house.root / "CLAWAS.md"), worker_id, purpose), undo)
        entry = {"id": worker_id, "title": worker_id, "emoji": "🛠️", "cwd": str(cwd)}
        settings = {"enabled": True, "autostart": True, "thinking": "medium"}
        config = _read(house.config_path)
        position = len(jsonc.loads(config)["clawas"]["workers"])
        config = jsonc.put(config, ("clawas", "workers", position), entry | settings)
        _rewrite(house.config_path, config, undo)
        house = House(house.root)
        undo.pop_all()
    return house, house.worker(worker_id)


def id_for(purpose: str) -> str:
    stem = re.sub("[^a-z0-9]+", "-", purpose.lower()).strip("-")
    if len(stem) > MAX_ID_STEM:
        stem = stem[:MAX_ID_STEM].rpartition("-")[0] or stem[:MAX_ID_STEM]
    return stem if stem.endswith("-clawa") else f"{stem or 'new'}-clawa"


def _free_id(house: House, purpose: str) -> str:
    taken = {worker.id.lower() for worker in house.config.clawas.workers}
    first = id_for(purpose)
    candidates = (first if number == 1 else f"{first}-{number}" for number in count(1))
    return next(name for name in candidates if name not in taken and not lexists(house.homes_dir / name))


def with_crew_line(crew_map: str, worker_id: str, purpose: str) -> str:
    name = f"**`{worker_id}`**"
    line = f"- {name} — {purpose}"
    if name in crew_map:
        return crew_map
    if PLACEHOLDER_LINE.search(crew_map):
        return PLACEHOLDER_LINE.sub(lambda _: line, crew_map, count=1)
    newline = "\r\n" if "\r\n" in crew_map else "\n"
    body = crew_map.rstrip()
    heading = [] if CREW_HEADING in body else ["", CREW_HEADING]
    follows_list = not heading and body.rpartition("\n")[2].startswith("- ")
    return newline.join([body, *heading, *([] if follows_list else [""]), line, ""])


def _make_home(house: House, home: Path, fields: dict[str, str], undo: ExitStack) -> None:
    _make_folder(home, undo)
    for name in OWN_FILES:
        _add_file(home / name, Template(_template("worker", name)).substitute(fields), undo)
    for name in SHARED_FILES:
        _add_file(house.root / name, _template("house", name), undo)
        (home / name).symlink_to(relpath(house.root / name, home.resolve()))


def _template(kind: str, name: str) -> str:
    """Read a template. Its suffix keeps agents that work on this code from taking `AGENTS.md` as their own."""
    return _read(TEMPLATES / kind / f"{name}.in")


def _read(path: Path) -> str:
    """Read a file so that its line ends, and bytes that are not UTF-8, survive `_rewrite`."""
    return path.read_bytes().decode(errors="surrogateescape")


def _rewrite(path: Path, text: str, undo: ExitStack) -> None:
    before = path.read_bytes()
    replace_file(path, text.encode(errors="surrogateescape"))
    undo.callback(replace_file, path, before)


def _make_folder(path: Path, undo: ExitStack) -> None:
    for folder in reversed((path, *path.parents)):
        if not folder.is_dir():
            folder.mkdir()
            undo.callback(shutil.rmtree, folder)


def _add_file(path: Path, text: str, undo: ExitStack) -> None:
    if not lexists(path):
        undo.callback(path.unlink, missing_ok=True)
        path.write_text(text, "utf-8")
