import pytest

from rows import assert_sound, take_in
from transcripts import append, write


@pytest.fixture(params=["whole", "by record"])
def imported(request, box, stored):
    """Like `stored`, once with whole files and once with an import after each record."""

    def by_record(*transcripts):
        for transcript in transcripts:
            path = write(box.home / transcript.path, b"")
            for record in transcript.records:
                append(path, [record])
                assert take_in() == []
        assert_sound(box.db)
        return box

    return stored if request.param == "whole" else by_record
