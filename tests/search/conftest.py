import pytest

import empty_store
from clawgs_store.ingest.opening import open_current


@pytest.fixture
def store(box):
    """Saves transcripts in the sandbox's home, and opens its store with them taken in."""
    opened = []

    def with_transcripts(*transcripts):
        for transcript in transcripts:
            transcript.save(box.home)
        empty_store.create_if_missing(box.db)
        opened.append(open_current())
        return opened[-1]

    yield with_transcripts
    for db in opened:
        db.close()
