"""JSON files that an agent writes anew at each change. Only the records that changed are archived."""

import io
import os
from collections.abc import Iterator

import zstandard

from clawgs_store.agents import AGENTS
from clawgs_store.archive import cursors, forgotten
from clawgs_store.archive.cursors import Stamp
from clawgs_store.db.connection import Store
from clawgs_store.sources.changes import Change, change_to_log, file_for, quick_change
from clawgs_store.sources.files import Job, size_and_times
from clawgs_store.utils import jsonl

LARGEST_DOCUMENT = 128 << 20
RECENT_RECORDS = 16


def changes(db: Store, job: Job) -> Iterator[Change]:
    """Yield what the document has gained. While it is torn, its last good version stands."""
    agent, file, held = AGENTS[job.agent], file_for(job), cursors.current(db, job.root_id, job.source.name)
    with open(job.full_path, "rb") as raw:
        stamp = Stamp(*size_and_times(os.fstat(raw.fileno())))
        if held and (held["path"], cursors.stamp_of(held)) == (job.path, stamp):
            return
        if forgotten.has_file(db, file, stamp.mtime_ns, is_new=not held):
            return
        if stamp.disk_size > LARGEST_DOCUMENT:
            raise OSError(f"a JSON document over {LARGEST_DOCUMENT >> 20} MB is not read")
        data = raw.read()
    try:
        records = list(agent.records(agent.load(data)))
    except jsonl.Malformed:
        if held and (held["format"] == file.format or held["tail"] == "record"):
            file.format = held["format"]
            yield Change(file, held, stamp, is_torn=True)
        else:  # It has never been whole, so its bytes are all that there is to keep.
            file.format = "json"
            yield Change(file, held, stamp, io.BytesIO(data), starts_over=bool(held))
        return
    recent = records[:1] + records[1:][-RECENT_RECORDS:]
    change = quick_change(db, file, held, stamp, lambda: recent) if job.is_quick else None
    change = change or change_to_log(db, file, held, stamp, records)
    change.original = io.BytesIO(zstandard.ZstdCompressor(level=1, write_checksum=True).compress(data))
    yield change
