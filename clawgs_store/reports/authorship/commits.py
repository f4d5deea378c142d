"""The stored calls that made a commit or opened a pull request, and the events that only held its text."""

import json
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from clawgs_store.reports.authorship.edits import IN_REPOSITORY, Checkout, any_of, phrase_of
from clawgs_store.reports.authorship.matching import bare
from clawgs_store.system.git import Commit
from clawgs_store.utils.event_ids import id_range, transcript_of
from clawgs_store.utils.times import shifted

# A commit that was made anew keeps its author's time, which is within this long of the call that first made it.
SAME_COMMIT = timedelta(minutes=15)
# A branch's name may be used again after this long.
BRANCH_LIFE = timedelta(days=30)
TRUNKS = ("main", "master", "develop", "trunk", "HEAD", "")


class Call(NamedTuple):
    timestamp: str
    event_id: int
    session_id: str

    @classmethod
    def of(cls, row: sqlite3.Row) -> "Call":
        return cls(row["timestamp"] or "", row["event_id"], row["session_id"])


def with_hash(db: sqlite3.Connection, sha: str) -> list[sqlite3.Row]:
    """List the rows of `commits` with this hash. Either may be cut short."""
    query = """SELECT * FROM commits
        WHERE event_id IN (SELECT call FROM call_commits WHERE sha BETWEEN ?2 AND ?2 || 'g')
        AND substr(sha, 1, length(?1)) = substr(?1, 1, length(sha)) AND sha != '' ORDER BY timestamp"""
    return db.execute(query, (sha, sha[:4])).fetchall()


def that_made(db: sqlite3.Connection, checkout: Checkout, commit: Commit) -> Iterator[tuple[Call, str]]:
    """Yield the calls that made a commit or an earlier form of it, each with the evidence."""
    for row in with_hash(db, commit.sha):
        yield Call.of(row), "commit hash"
    rows = db.execute(
        """SELECT c.*, s.project, s.repository FROM commits AS c JOIN sessions AS s USING (session_id)
        WHERE event_id IN (SELECT call FROM call_commits WHERE subject = ?1) AND subject = ?1
            AND timestamp BETWEEN ?2 AND ?3""",
        (commit.subject, shifted(commit.authored_at, -SAME_COMMIT), shifted(commit.authored_at, SAME_COMMIT)),
    )
    for row in rows.fetchall():
        # Many repositories have a "wip" or a "fix tests" on one afternoon.
        if checkout.holds(row["project"], row["repository"]) or len(commit.subject.split()) > 3:
            yield Call.of(row), "commit subject and time"


def that_held(
    db: sqlite3.Connection, checkout: Checkout, texts: list[list[str]], types: tuple[str, ...], since: str, until: str
) -> list[Call]:
    """List the events of these types by which a session had held half the lines of some text, the latest first."""
    phrases = any_of(phrase_of(line) for lines in texts for line in lines)
    rows = db.execute(
        f"""SELECT e.id AS event_id, e.timestamp, t.session_id, x.text
        FROM sessions AS s CROSS JOIN transcripts AS t ON t.session_id = s.session_id
        CROSS JOIN events_fts ON events_fts MATCH :words AND events_fts.rowid BETWEEN t.first_id AND t.last_id
        CROSS JOIN entries AS e ON e.id = events_fts.rowid CROSS JOIN texts AS x ON x.id = e.id
        WHERE s.last_activity_at >= :since AND s.started_at <= :until AND s.kind != 'review' AND {IN_REPOSITORY}
            AND e.timestamp BETWEEN :since AND :until AND e.event_type IN (SELECT value FROM json_each(:types))""",
        {"words": phrases, "places": checkout.places(db), "types": json.dumps(types), "since": since, "until": until},
    )
    wanted = [set(bare(lines)) for lines in texts if lines]
    seen: dict[str, set[bytes]] = defaultdict(set)
    found: dict[str, Call] = {}
    for row in rows:
        session, [text] = row["session_id"], bare([row["text"].replace("\n", " ")])
        seen[session] |= {line for lines in wanted for line in lines if line in text}
        if any(2 * len(lines & seen[session]) >= len(lines) for lines in wanted):
            found.setdefault(session, Call.of(row))
    return sorted(found.values(), reverse=True)


def pull_requests(db: sqlite3.Connection, number: int) -> dict[str, list[sqlite3.Row]]:
    """Get the rows of `pull_requests` with this number, by the address of their repository."""
    found = defaultdict(list)
    query = "SELECT * FROM pull_requests WHERE rtrim(url, '/') GLOB ? AND event_id IS NOT NULL ORDER BY timestamp"
    for row in db.execute(query, (f"*/{number}",)):
        found[repository_of(row["url"])].append(row)
    return found


def repository_of(url: str) -> str:
    """Cut a pull request's address down to its repository, as `github.com/acme/shop`."""
    return re.sub(r"^\w+://(?:www\.)?|(?:/-)?/[\w-]+/\d+/?$", "", url).lower()


def of_pull_request(db: sqlite3.Connection, opening: Call) -> list[sqlite3.Row]:
    """List the rows of `commits` on the branch from which a pull request was opened.

    Where that is not known, they are the session's own since its last pull request.
    """
    branch = _branch_at(db, opening.event_id)
    if branch in TRUNKS or not opening.timestamp:
        query = """SELECT * FROM commits WHERE session_id = ?1 AND timestamp <= ?2 AND timestamp > coalesce(
            (SELECT max(timestamp) FROM pull_requests WHERE session_id = ?1 AND timestamp < ?2), '')"""
        return db.execute(query, (opening.session_id, opening.timestamp)).fetchall()
    nearby = db.execute(
        """SELECT s.session_id FROM sessions AS own, sessions AS s WHERE own.session_id = ?
            AND (s.repository = own.repository OR s.project = own.project)
            AND s.last_activity_at >= ? AND s.started_at <= ?""",
        (opening.session_id, shifted(opening.timestamp, -BRANCH_LIFE), shifted(opening.timestamp, BRANCH_LIFE)),
    )
    query = "SELECT * FROM commits WHERE session_id IN (SELECT value FROM json_each(?)) ORDER BY timestamp"
    rows = db.execute(query, (json.dumps([row[0] for row in nearby]),)).fetchall()
    return [row for row in rows if _branch_at(db, row["event_id"]) == branch]


def _branch_at(db: sqlite3.Connection, event_id: int) -> str:
    """Get the branch that was checked out just after an event, or else just before it."""
    first, last = id_range(transcript_of(event_id))
    for span, order in (((event_id + 1, last), "ASC"), ((first, event_id), "DESC")):
        query = f"SELECT git_branch FROM responses WHERE entry_id BETWEEN ? AND ? ORDER BY entry_id {order} LIMIT 1"
        if row := db.execute(query, span).fetchone():
            return str(row[0] or "")
    return ""
