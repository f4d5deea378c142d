"""Paths as transcripts give them, which may be another machine's."""

import posixpath
import re

_HOME = re.compile(r"/(?:home|Users)/[^/]+|/root(?=/|$)")


def absolute(path: str, cwd: str | None) -> str:
    if path.startswith("/") and "/." not in path:
        return path
    return path if path[1:2] == ":" else posixpath.normpath(posixpath.join(cwd or "", path))


def with_home(path: str, cwd: str | None) -> str:
    """Expand a leading `~`. Only the working directory says where the home was, so without one the path stays."""
    home = _HOME.match(cwd or "") if path == "~" or path.startswith("~/") else None
    return home[0] + path[1:] if home else path
