"""Putting an export in place: owner-only, only once it is whole, and never over something else unasked."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from clawgs_store.errors import ClawgsError

# Spark passes over names that start with an underscore.
MANIFEST, PARTIAL = "_export.json", "_partial"


def write_file(path: Path, pieces: Iterable[str], replace: bool) -> None:
    if os.path.lexists(path):
        if not path.is_file() or _is_database(path):
            raise ClawgsError(f"{path} is not a file that an export can replace. Name another.")
        if not replace:
            raise ClawgsError(f"{path} exists. Name another file, or replace it with --force.")
    if not path.parent.is_dir():
        raise ClawgsError(f"{path.parent} is not a folder")
    if not os.access(path.parent, os.W_OK):
        raise ClawgsError(f"{path.parent} cannot be written. Name a file in another folder.")
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".clawgs-") as folder:
        draft = Path(folder, "draft")
        draft.touch(0o600)
        with draft.open("w", encoding="utf-8") as file:
            file.writelines(pieces)
        draft.replace(path)


def _is_database(path: Path) -> bool:
    if path.name.endswith(("-wal", "-shm")):
        return True
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


@contextmanager
def export_folder(folder: Path, replace: bool, manifest: dict[str, Any]) -> Iterator[Path]:
    """Give a folder to write in. Its contents then move to `folder`, with `manifest` last as the sign of success."""
    _require_ours(folder, replace)
    is_new = not folder.exists()
    folder.mkdir(0o700, parents=True, exist_ok=True)
    draft = folder / PARTIAL
    draft.mkdir(0o700)
    try:
        yield draft
        (draft / MANIFEST).write_text(json.dumps(manifest | {"files": _files_in(draft)}, indent=2) + "\n")
        for path in draft.rglob("*"):
            path.chmod(0o700 if path.is_dir() else 0o600)
    except BaseException:
        shutil.rmtree(folder if is_new else draft)
        raise
    (folder / MANIFEST).unlink(missing_ok=True)
    for earlier in folder.iterdir():
        if earlier != draft and earlier.is_dir():
            shutil.rmtree(earlier)
    for path in sorted(draft.iterdir(), key=lambda path: path.name == MANIFEST):
        path.rename(folder / path.name)
    draft.rmdir()


def _require_ours(folder: Path, replace: bool) -> None:
    if not os.path.lexists(folder):
        return
    if not folder.is_dir():
        raise ClawgsError(f"{folder} is not a folder")
    if (folder / PARTIAL).exists():
        raise ClawgsError(f"another export is writing to {folder}, or was killed. If none runs, delete that folder.")
    if not any(folder.iterdir()):
        return
    try:
        ours = {MANIFEST, *json.loads((folder / MANIFEST).read_bytes())["files"]}
    except (OSError, ValueError, LookupError, TypeError):
        raise ClawgsError(f"{folder} is not empty, and is not an earlier export. Name a new folder.") from None
    if not replace:
        raise ClawgsError(f"{folder} holds an earlier export. Name a new folder, or replace it with --force.")
    if foreign := [name for name in _files_in(folder) if name not in ours and not name.endswith(".DS_Store")]:
        raise ClawgsError(f"{folder / foreign[0]} is no part of the earlier export, so nothing was replaced.")


def _files_in(folder: Path) -> list[str]:
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
