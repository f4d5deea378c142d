"""What the store holds about a house's workers. A worker's transcripts are those in its home."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import groupby
from pathlib import Path
from sqlite3 import Row
from typing import NamedTuple

from clawgs_store.crew.config import Worker
from clawgs_store.crew.house import SESSIONS, House
from clawgs_store.crew.registry import read_record
from clawgs_store.errors import StoreError
from clawgs_store.ingest.catch_up import catch_up
from clawgs_store.ingest.opening import open_followed
from clawgs_store.maintenance import restore
from clawgs_store.sources import roots
from clawgs_store.utils.text import as_title

AGENT = "pi"
HANDOFF_TOOL = "message_main_claw"

_TRANSCRIPTS = """
SELECT t.id, t.last_activity_at, roots.path || '/' || files.path AS path
FROM roots JOIN files ON files.root_id = roots.id JOIN transcripts AS t ON t.file_id = files.id
WHERE roots.agent = :agent AND roots.path = :folder
    AND (:title IS NULL OR t.title = :title OR roots.path || '/' || files.path = :current_file)
"""

# Copies are included, since they set the scene for what follows. Text is read only where a report can need it.
_EXCHANGE = f"""
SELECT
    t.id AS transcript, t.session_id, e.position, e.position < t.copied_until AS is_copy, e.timestamp, e.event_type,
    e.subtype, c.tool_name IS :tool AS is_handoff_call,
    iif(e.event_type = 'assistant_message' OR e.subtype = 'handoff' OR c.tool_name = :tool,
        (SELECT text FROM texts WHERE id = e.id), '') AS text
FROM transcripts AS t
CROSS JOIN entries AS e ON e.id BETWEEN t.first_id AND t.last_id
LEFT JOIN calls AS c ON c.id = e.id
WHERE t.id IN (SELECT id FROM ({_TRANSCRIPTS})) AND e.event_type NOT IN ('thinking', 'tool_result')
ORDER BY t.id, e.id
"""

_LATEST = f"""
SELECT s.session_id, s.user_task, s.phase FROM uncut_snapshots AS s
WHERE s.transcript_id = (
    SELECT id FROM ({_TRANSCRIPTS}) WHERE path = :file OR :file IS NULL ORDER BY last_activity_at DESC LIMIT 1
)
"""

# Clawa's main session gets a Pulse as injected text, and its workers get one as a prompt.
_LAST_PULSE = """
SELECT e.id, e.session_id, e.timestamp FROM sessions AS s CROSS JOIN events AS e USING (session_id)
WHERE s.agent = :agent AND s.cwd = :home AND e.event_type IN ('user_message', 'system')
    AND instr(substr(e.text, 1, 20), 'Pulse: ') AND instr(e.text, 'Definition file: ' || :file || char(10))
ORDER BY e.timestamp DESC, e.id DESC LIMIT 1
"""

# A run ends where a message comes in after a reply. One that steers it part-way follows a tool's result instead.
_COST_OF_RUN = """
WITH later AS (
    SELECT id, speaker, lag(event_type = 'assistant_message' OR subtype IS 'error') OVER (ORDER BY id) AS is_after_reply
    FROM events WHERE session_id = :session_id AND id > :id
)
SELECT iif(count(cost_usd) = count(*), sum(cost_usd), NULL) FROM usage WHERE session_id = :session_id AND event_id > :id
    AND event_id < (SELECT coalesce(min(id), 9e18) FROM later WHERE is_after_reply AND speaker IN ('person', 'system'))
"""


class PulseRun(NamedTuple):
    started_at: str | None
    session_id: str
    cost_usd: float | None


class CrewHistory:
    """The store, as the crew reads it."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self.db, self.warn = open_followed(), warn

    def follow(self, house: House) -> list[roots.Source]:
        """Follow the workers' transcripts, and those of workers that Clawa makes later. Return the former."""
        later = roots.Source(AGENT, str(house.homes_dir), roots.EACH + SESSIONS)
        workers = [roots.Source(AGENT, _folder(house, worker)) for worker in house.config.clawas.workers]
        roots.follow(self.db, [later, *workers])
        return workers

    def catch_up(self, house: House, with_main: bool = False) -> None:
        """Import the workers' new bytes. The main session's are with the rest of Pi's, so `with_main` reads those."""
        sources = self.follow(house)
        if with_main:
            sources = [source for source in roots.sources(self.db) if source.agent == AGENT]
        for problem in catch_up(self.db, sources).problems:
            self.warn(str(problem))

    def restore(self, house: House, worker: Worker) -> str | None:
        """Bring back the worker's session file if it was deleted, and return its path.

        Pi would start another session under the same name, and that one's rows would replace the reports.
        """
        record = read_record(house, worker)
        if not record or os.path.lexists(record.path) or not (held := self.latest(house, worker, record.path)):
            return None
        items = restore.plan_for_folder(self.db, held["session_id"], _folder(house, worker)).items
        own = [item for item in items if item.full_path == os.path.realpath(record.path)]
        return record.path if house.home(worker).is_dir() and restore.write_absent(self.db, own) else None

    def exchanges(self, house: House, worker: Worker) -> Iterator[Iterator[list[Row]]]:
        """Yield each of the worker's transcripts, as the events of each record in order."""
        rows = self.db.execute(_EXCHANGE, _transcripts_of(house, worker) | {"tool": HANDOFF_TOOL})
        for _, events in groupby(rows, lambda row: row["transcript"]):
            yield (list(record) for _, record in groupby(events, lambda row: row["position"]))

    def latest(self, house: House, worker: Worker, session_file: str | None) -> Row | None:
        """Return the session, task and phase in this file, or else in the one that was active last."""
        file = session_file and os.path.realpath(session_file)
        row: Row | None = self.db.execute(_LATEST, _transcripts_of(house, worker) | {"file": file}).fetchone()
        return row

    def last_run(self, home: Path, pulse_file: str) -> PulseRun | None:
        """Find the last time that the Pulse in this file woke the owner of this home."""
        start = self.db.execute(_LAST_PULSE, {"agent": AGENT, "home": str(home), "file": pulse_file}).fetchone()
        if not start:
            return None
        return PulseRun(
            start["timestamp"], start["session_id"], self.db.execute(_COST_OF_RUN, dict(start)).fetchone()[0]
        )


def follow_and_restore(house: House, note: Callable[[str], None], opening: Iterable[Worker] = ()) -> None:
    """Have the store follow the workers, and restore the deleted sessions of those that are about to open."""
    try:
        history = CrewHistory(note)
        with closing(history.db):
            history.follow(house)
            for worker in opening:
                if path := history.restore(house, worker):
                    note(f"Restored {path}")
    except StoreError as error:
        note(f"warning: {error}")  # A store that cannot be written does not stop the crew.


def _transcripts_of(house: House, worker: Worker) -> dict[str, str | None]:
    """Give the parameters of `_TRANSCRIPTS`. Workers that share a home are told apart by their sessions' names."""
    is_shared = any(
        other != worker and house.home(other) == house.home(worker) for other in house.config.clawas.workers
    )
    record = read_record(house, worker) if is_shared else None
    return {
        "agent": AGENT,
        "folder": _folder(house, worker),
        "title": as_title(house.session_name(worker)) if is_shared else None,
        "current_file": os.path.realpath(record.path) if record else None,
    }


def _folder(house: House, worker: Worker) -> str:
    return os.path.realpath(house.sessions_dir(worker))
