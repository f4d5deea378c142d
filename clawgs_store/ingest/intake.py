"""Taking in a list of files, many to a transaction."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator

from clawgs_store.db.connection import Store
from clawgs_store.ingest.writer import Batch, writing
from clawgs_store.sources.lines import read_batches
from clawgs_store.sources.scan import Job, Problem

# Source bytes. This holds the write lock for about a tenth of a second, or longer after reading ahead.
TRANSACTION_SIZE = 16 << 20
# While another process writes, reading goes on up to this many times as far, so that no core waits for the lock.
READ_AHEAD = 2
# What a file, or each session of a shared one, costs beyond its bytes,
# so that thousands of tiny ones do not share a transaction.
FILE_OVERHEAD = 32 << 10


def import_files(db: Store, jobs: Iterable[Job], on_commit: Callable[[], None] = lambda: None) -> list[Problem]:
    """Bring the store up to date with these files. One that cannot be read is reported and stops no other."""
    intake = _Intake(db, on_commit)
    while jobs:
        for job in jobs:
            intake.read(job)
        intake.commit()
        # Another process got to these first. It may have stopped short, so look again.
        jobs, intake.overtaken = list(intake.overtaken), set()
    return intake.problems


class _Intake:
    def __init__(self, db: Store, on_commit: Callable[[], None]) -> None:
        self.db, self.on_commit = db, on_commit
        self.pending: deque[tuple[Job, Batch]] = deque()
        self.pending_size = 0
        self.overtaken: set[Job] = set()
        self.problems: list[Problem] = []

    def read(self, job: Job) -> None:
        for batch in self._batches(job):
            self.pending.append((job, batch))
            self.pending_size += FILE_OVERHEAD * max(1, len(batch.rows))
            self.pending_size += sum(chunk.size for chunk in batch.chunks)
            self.pending_size += len(batch.packed_piece[1]) if batch.packed_piece else 0
            if self._is_due():
                self.commit()
            if job in self.overtaken:
                return

    def _batches(self, job: Job) -> Iterator[Batch]:
        try:
            yield from read_batches(self.db, job)
        except FileNotFoundError:
            return
        except OSError as error:
            self.problems.append(Problem(job.full_path, error.strerror or str(error)))

    def _is_due(self) -> bool:
        transactions = self.pending_size / TRANSACTION_SIZE
        return transactions >= READ_AHEAD or (transactions >= 1 and self.db.is_free())

    def commit(self) -> None:
        if not self.pending:
            return
        with writing(self.db) as writer:
            # Rows are freed as soon as they are written, while the processor still has them at hand.
            while self.pending:
                job, batch = self.pending.popleft()
                if not writer.write(batch):
                    self.overtaken.add(job)
        self.pending_size = 0
        self.on_commit()
