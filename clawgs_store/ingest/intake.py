"""Importing a list of files, many to a transaction. A file that fails is reported, and stops no other."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator

from clawgs_store.archive import cursors, forgotten
from clawgs_store.db.connection import Store
from clawgs_store.db.failures import is_store_failure
from clawgs_store.errors import StoreError
from clawgs_store.ingest.batches import batches
from clawgs_store.ingest.blanking import missed_a_subagent
from clawgs_store.ingest.derive import FILE_OVERHEAD, TRANSACTION_SIZE, derive_or_report
from clawgs_store.ingest.writer import Batch, Writer, writing
from clawgs_store.sources import databases, documents, lines
from clawgs_store.sources.files import Job, Problem, failure

# An entry, and a character of its text, take as long to write as this many bytes of a usual transcript.
ENTRY_COST, CHARACTER_COST = 2000, 2
# While another process writes, reading goes on up to this many transactions ahead, so that no core waits for the lock.
READ_AHEAD = 2
# The kinds of source. Any other format grows at its end, as lines do.
_CHANGES = {"document": documents.changes, "database": databases.changes}


def import_files(db: Store, jobs: Iterable[Job], on_commit: Callable[[], None] = lambda: None) -> list[Problem]:
    """Bring the store up to date with these files, and return what went wrong."""
    intake = _Intake(db, on_commit)
    intake.run(jobs)
    # The rows of some file in a transaction could not be written. Storing bytes and rows apart shows which.
    suspects, intake.suspects, intake.archive_only = intake.suspects, {}, True
    for job in suspects:
        intake.run([job])
    return intake.problems + [failure(job.full_path, error) for job, error in intake.suspects.items()]


def write_and_derive(writer: Writer, batch: Batch, problems: list[Problem]) -> bool:
    """Write a batch as `Writer.write` does. After the last one of a file that has only bytes, derive its rows."""
    if not writer.write(batch):
        return False
    if not batch.cursor.reader_version and batch.cursor.disk_size >= 0:
        written = cursors.current(writer.db, batch.file.root_id, batch.file.name)
        problems += derive_or_report(writer, written["id"]) if written else []
    return True


def _size_to_write(batch: Batch) -> int:
    """Return a batch's size, or more if its bytes give unusually many rows or much text."""
    size = sum(chunk.size for chunk in batch.chunks) + (len(batch.original[1]) if batch.original else 0)
    lengths = [entry.text_length for rows in batch.rows.values() for entry in rows.entries]
    rows_cost = ENTRY_COST * len(lengths) + CHARACTER_COST * sum(lengths)
    return FILE_OVERHEAD * max(1, len(batch.rows)) + max(size, rows_cost)


class _Intake:
    def __init__(self, db: Store, on_commit: Callable[[], None]) -> None:
        self.db, self.on_commit = db, on_commit
        self.archive_only = False
        self.pending: deque[tuple[Job, Batch]] = deque()
        self.pending_size = 0
        self.overtaken: set[Job] = set()
        self.suspects: dict[Job, Exception] = {}
        self.problems: list[Problem] = []

    def run(self, jobs: Iterable[Job]) -> None:
        while jobs:
            for job in jobs:
                self._read(job)
            self._commit()
            # Another process got to these first. It may have stopped short, so look again.
            jobs, self.overtaken = [job for job in self.overtaken if job not in self.suspects], set()

    def _read(self, job: Job) -> None:
        for batch in self._batches(job):
            if missed_a_subagent(self.db, batch):
                with self.db.writing():
                    forgotten.add_subagents_of(self.db, [batch.file.session_id])
                self.overtaken.add(job)  # So that it is read again, and blanked.
                return
            self.pending.append((job, batch))
            self.pending_size += _size_to_write(batch)
            transactions = self.pending_size / TRANSACTION_SIZE
            if transactions >= READ_AHEAD or (transactions >= 1 and self.db.is_free()):
                self._commit()
            if job in self.overtaken or job in self.suspects:
                return

    def _batches(self, job: Job) -> Iterator[Batch]:
        try:
            for change in _CHANGES.get(job.source.format, lines.changes)(self.db, job):
                if change.warning:
                    self.problems.append(Problem(job.full_path, change.warning, is_failure=False))
                yield from batches(self.db, change, self.archive_only)
        except FileNotFoundError:
            return
        except StoreError:
            raise
        except OSError as error:
            self.problems.append(failure(job.full_path, error))
        except Exception as error:
            self.suspects[job] = error

    def _commit(self) -> None:
        if not self.pending:
            return
        jobs = [job for job, _ in self.pending]
        try:
            with writing(self.db) as writer:
                # Rows are freed as soon as they are written, while the processor still has them at hand.
                while self.pending:
                    job, batch = self.pending.popleft()
                    if not write_and_derive(writer, batch, self.problems):
                        self.overtaken.add(job)
        except Exception as error:
            if is_store_failure(error):
                raise
            self.suspects |= dict.fromkeys(jobs, error)
            self.pending.clear()
        self.pending_size = 0
        self.on_commit()
