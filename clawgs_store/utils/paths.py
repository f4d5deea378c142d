"""Paths as transcripts give them, which may be another machine's."""

import posixpath


def absolute(path: str, cwd: str | None) -> str:
    if path.startswith("/") and "/." not in path:
        return path
    return path if path[1:2] == ":" else posixpath.normpath(posixpath.join(cwd or "", path))
