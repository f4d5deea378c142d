import pytest

from rows import open_caught_up


@pytest.fixture
def store(box):
    """Saves transcripts in the sandbox's home, and opens its store with them taken in."""
    opened = []

    def with_transcripts(*transcripts):
        for transcript in transcripts:
            transcript.save(box.home)
        opened.append(open_caught_up())
        return opened[-1]

    yield with_transcripts
    for db in opened:
        db.close()
