"""The layout of an event's id: its transcript, then its place in that transcript, then its weight in search.

SQL takes the same layout from the columns `transcripts.first_id` and `last_id`.
"""

ID_BITS = 28
WEIGHT_BITS = 2
WEIGHT_MASK = (1 << WEIGHT_BITS) - 1

# How much a match in the event counts in search, the most first.
SAID, WORKED, OUTPUT, INJECTED = WEIGHTS = range(4)


def id_range(transcript_id: int) -> tuple[int, int]:
    """Return the first and last id that a transcript's events, calls, responses and actions can have."""
    return transcript_id << ID_BITS, ((transcript_id + 1) << ID_BITS) - 1


def transcript_of(event_id: int) -> int:
    return event_id >> ID_BITS
