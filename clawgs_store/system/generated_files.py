"""Whole files that `setup` writes. The last line holds a checksum, so one that a person wrote or edited is kept."""

import zlib
from pathlib import Path

from clawgs_store.errors import ClawgsError
from clawgs_store.system.files import replace_file
from clawgs_store.system.settings_file import Change


class NotOurs(ClawgsError):
    """The file is the person's own."""


def write(path: Path, text: str, dry_run: bool = False) -> Change:
    """Write a file, or bring ours up to date."""
    signed = _signed(path, text)
    changed = read(path) != signed
    if changed and not dry_run:
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, signed.encode())
    return Change(path, changed)


def remove(path: Path, dry_run: bool = False) -> Change:
    changed = read(path) is not None
    if changed and not dry_run:
        path.unlink()
    return Change(path, changed)


def read(path: Path) -> str | None:
    """Return the text of our file, or None if there is no file."""
    if not path.exists():
        return None
    text = path.read_text(encoding="utf-8", errors="replace")
    if text != _signed(path, "".join(text.splitlines(keepends=True)[:-1])):
        raise NotOurs(f"{path} was left alone, because you wrote or edited it. Delete it to get ours.")
    return text


def _signed(path: Path, text: str) -> str:
    mark = f"Written by `clawgs setup`, which leaves it alone once it is edited. {zlib.crc32(text.encode()):08x}"
    return text + (f"<!-- {mark} -->\n" if path.suffix in (".md", ".plist") else f"# {mark}\n")
