"""The two calls that make a `clawgs.v2` document."""

import io
import os
from contextlib import closing

from clawgs_store.extract.discovery import Path, known_tool, resolve_input
from clawgs_store.extract.snapshots import Snapshots, from_stream
from clawgs_store.extract.types import ExtractOptions, ExtractOutput, Source


def extract(
    tool: str = "auto",
    path: Path | None = None,
    cwd: Path | None = None,
    discovered: bool = False,
    options: ExtractOptions | None = None,
    *,
    db: str | None = None,
) -> ExtractOutput:
    """Make a transcript's snapshot. With no `path`, use the newest one of `cwd` or of the current directory."""
    cwd = os.getcwd() if cwd is None else os.fspath(cwd)
    found = resolve_input(tool, cwd, path)
    source = Source(tool=found.tool, path=found.path, discovered=discovered or found.discovered, cwd=cwd)
    with closing(Snapshots(db)) as snapshots:
        output = snapshots.read(source, options or ExtractOptions())
    # JSON cannot hold a name that is not UTF-8.
    source.path, source.cwd = (os.fsencode(name).decode(errors="replace") for name in (source.path, cwd))
    return output


def extract_jsonl_str(
    tool: str,
    source_path: Path,
    input: str,
    cwd: Path = "",
    discovered: bool = False,
    options: ExtractOptions | None = None,
) -> ExtractOutput:
    """Make the snapshot of a transcript given as text. `source_path` is only a label."""
    source = Source(tool=known_tool(tool), path=os.fspath(source_path), discovered=discovered, cwd=os.fspath(cwd))
    stream = io.BytesIO(input.encode(errors="surrogatepass"))
    return from_stream(stream, source, options or ExtractOptions(), unpack=False)
