"""What to tell a person after an import."""

from collections.abc import Iterator
from typing import NamedTuple

from clawgs_store.db.connection import Store
from clawgs_store.sources.files import Job, Problem

# A transcript this large with no message in it is more likely a format that we misread than an empty session.
SUSPICIOUS_SIZE = 100_000
# A condition on a row of `files`.
GAVE_NOTHING = """role = 'transcript' AND NOT EXISTS (
    SELECT 1 FROM transcripts AS t JOIN entries ON entries.id BETWEEN t.first_id AND t.last_id
    WHERE t.file_id = files.id
)"""
# Another. The parser notes no damage in a file that is one value, since its end may be yet to come.
BAD_DOCUMENT = "format IN ('document', 'json') AND tail = 'malformed'"
NOT_JSON = "not valid JSON in UTF-8, or cut short; its last good version stands, and it is read again when it changes"


class Totals(NamedTuple):
    sessions: int
    bytes: int


def totals(db: Store) -> Totals:
    row = db.execute("SELECT (SELECT count(*) FROM sessions), (SELECT coalesce(sum(size), 0) FROM files)").fetchone()
    return Totals(*row)


def damage_in(db: Store, jobs: list[Job]) -> Iterator[Problem]:
    """Yield a warning for each of these files that has damage or gave nothing."""
    for job in jobs:
        row = db.execute(
            f"""SELECT max(count(position), malformed), min(position), reason, files.size >= ? AND {GAVE_NOTHING},
                {BAD_DOCUMENT}
            FROM files LEFT JOIN damage ON damage.file_id = files.id
            WHERE root_id = ? AND name = ? AND replaced_at IS NULL""",
            (SUSPICIOUS_SIZE, job.root_id, job.source.name),
        ).fetchone()
        count, position, reason, gave_nothing, is_bad_document = row
        if reason:
            lines = "a damaged line" if count == 1 else f"{count:,} damaged lines, the first"
            yield Problem(job.full_path, f"{lines} at byte {position:,}: {reason}", False)
        elif is_bad_document:
            yield Problem(job.full_path, NOT_JSON, False)
        elif gave_nothing:
            yield Problem(job.full_path, "archived, but no messages were found in it; `clawgs doctor` says more", False)
