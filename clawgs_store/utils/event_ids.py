"""An event's id is `transcript << ID_BITS | number << WEIGHT_BITS | weight`. The SQL in `sql/` relies on this too."""

ID_BITS = 28
WEIGHT_BITS = 2
WEIGHT_MASK = (1 << WEIGHT_BITS) - 1

# How much a match in the event counts in search, the most first.
SAID, WORKED, OUTPUT, INJECTED = WEIGHTS = range(4)


def id_range(transcript_id: int) -> tuple[int, int]:
    """The first and last id that a transcript's events, calls, responses and actions can have."""
    return transcript_id << ID_BITS, (transcript_id + 1 << ID_BITS) - 1
