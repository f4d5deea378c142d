"""Making copied history count once.

The rule: of the rows that hold one thing, the first in a fixed order counts, and the rest are flagged `duplicate`.
So the order of import never matters. A new row is compared only with those that count, which keeps the cost linear.

Entries are compared inside a family of transcripts. An index over every entry would slow a large import by half.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Container, Iterable
from itertools import groupby
from operator import itemgetter
from typing import Any

from clawgs_store.db.connection import Store
from clawgs_store.ingest.rows import Rows
from clawgs_store.ingest.tables import COUNTS, LIST, listed
from clawgs_store.utils.event_ids import id_range

# A session's own transcript, then a record that no fork marks as copied, then one in the session that it names.
_IS_MARKED = "row.position < max(t.copied_until, t.imported_until)"
_ORDER = f"""t.fallback IS NOT NULL, {_IS_MARKED}, row.names_other, t.session_id,
    (SELECT replaced_at IS NOT NULL FROM files WHERE id = t.file_id), t.file_key, row.id"""

_ENTRIES = f"""
SELECT row.id, row.transcript_id, row.text_hash, row.uid, row.duplicate, {_IS_MARKED} AS is_marked
FROM entries AS row CROSS JOIN transcripts AS t ON t.id = row.transcript_id
WHERE row.id IN {LIST} ORDER BY {_ORDER}
"""
# An earlier version's response outlasts an entry that a later version has, and then gives way to that one's.
_RESPONSES = f"""
SELECT row.id, row.key, row.duplicate, {", ".join(COUNTS)},
    row.position >= t.copied_until
        AND NOT EXISTS (SELECT 1 FROM entries WHERE id = row.entry_id AND duplicate) AS may_count
FROM responses AS row CROSS JOIN transcripts AS t ON t.id = row.transcript_id
WHERE row.id IN {LIST}
ORDER BY row.key, row.entry_id IS NOT NULL AND NOT EXISTS (SELECT 1 FROM entries WHERE id = row.entry_id), {_ORDER}
"""
# Each of these is in the family of all the others that it stands for, so one of each is enough.
_RELATED_FAMILIES = """
WITH relatives AS NOT MATERIALIZED (SELECT * FROM transcripts WHERE id != :id AND kind IS NOT NULL AND fallback IS NULL)
SELECT (SELECT family FROM relatives WHERE opening = :opening)
UNION SELECT family FROM relatives WHERE session_id = :session_id
UNION SELECT (SELECT family FROM relatives WHERE session_id = :forked_from)
UNION SELECT (SELECT family FROM relatives WHERE forked_from = :forked_from)
UNION SELECT (SELECT family FROM relatives WHERE forked_from = :session_id)
UNION SELECT (
    SELECT family FROM responses AS other CROSS JOIN transcripts AS t ON t.id = other.transcript_id
    WHERE other.key = own.key AND other.transcript_id != :id AND t.fallback IS NULL
)
FROM responses AS own WHERE own.id BETWEEN :first_response AND :last_id
"""
# An import does not name its original, which is known by holding its first prompt in the same directory.
_IMPORT_FAMILIES = """
WITH imports AS (
    SELECT id, family, (
        SELECT text_hash FROM entries WHERE id BETWEEN first_id AND last_id AND event_type = 'user_message' ORDER BY id
    ) AS first_prompt
    FROM transcripts WHERE imported_until > 0 AND cwd = :cwd
)
SELECT DISTINCT iif(imports.id = :id, original.family, imports.family) FROM imports
CROSS JOIN entries ON text_hash = first_prompt AND (event_type = 'user_message' OR event_type = 'command')
CROSS JOIN transcripts AS original ON original.id = transcript_id
WHERE :id IN (imports.id, original.id) AND original.cwd = :cwd AND original.fallback IS NULL
"""
_NEW_ENTRIES_IN_DOUBT = """
SELECT id, text_hash FROM entries AS new WHERE id BETWEEN ? AND ? AND (duplicate OR EXISTS (
    SELECT 1 FROM entries WHERE family = new.family AND text_hash = new.text_hash AND duplicate = 0 AND id != new.id
))
"""
# A copy's counts can be zero or provisional.
_TAKE_LARGEST_COUNTS = f"""
UPDATE responses SET ({", ".join(COUNTS)}) = (
    SELECT {", ".join(f"max({count})" for count in COUNTS)} FROM responses WHERE key = :key
) WHERE id = :id
"""


class Duplicates:
    """Gathers what a transaction changes, and sets the flags once at its end."""

    def __init__(self, db: Store) -> None:
        self.db = db
        self.first_new: dict[int, tuple[int, int]] = {}  # By transcript: the ids of its first new entry and response.
        self.freed_entries: set[int] = set()  # Duplicates of rows that have gone or changed.
        self.freed_responses: set[int] = set()

    def note_rows(self, transcript_id: int) -> None:
        """Note that any of a transcript's rows may have changed its place in the order."""
        first_id, _ = id_range(transcript_id)
        self.first_new[transcript_id] = first_id, first_id

    def note_revised(self, transcript_id: int, entry_id: int) -> None:
        """Note that the texts of a transcript's entries from this one on are about to change."""
        _, last_id = id_range(transcript_id)
        first_entry, first_response = self.first_new.get(transcript_id, (last_id, last_id))
        self.first_new[transcript_id] = min(first_entry, entry_id), first_response
        self._free_entries(entry_id, last_id)

    def note_new(self, transcript_id: int, rows: Rows) -> None:
        """Note the rows that were just added to a transcript."""
        first_id, last_id = id_range(transcript_id)
        first_entry, first_response = self.first_new.get(transcript_id, (last_id, last_id))
        if rows.entries:
            first_entry = min(first_entry, first_id + rows.entries[0].id)
        if rows.responses:
            # Its first response may have gone into a row that an earlier batch began.
            query = "SELECT id FROM responses WHERE transcript_id = ? AND key = ?"
            begun = self._ids(query, transcript_id, rows.responses[0].key)
            first_response = min(first_response, first_id + rows.responses[0].id, *begun)
        self.first_new[transcript_id] = first_entry, first_response

    def release(self, transcript_id: int, start: int = 0) -> None:
        """Note that a transcript's rows from `start` on are about to go or to change, so their duplicates may count."""
        first_id, last_id = id_range(transcript_id)
        self._free_entries(start or first_id, last_id)
        self.freed_responses.update(
            self._ids(
                """SELECT copy.id FROM responses AS own CROSS JOIN responses AS copy
                ON copy.key = own.key AND copy.duplicate = 1 WHERE own.id BETWEEN ? AND ? AND NOT own.duplicate""",
                start or first_id,
                last_id,
            )
        )

    def _free_entries(self, first_id: int, last_id: int) -> None:
        self.freed_entries.update(
            self._ids(
                """SELECT id FROM entries WHERE duplicate = 1 AND (family, text_hash) IN (
                    SELECT family, text_hash FROM entries WHERE id BETWEEN ? AND ? AND NOT duplicate
                )""",
                first_id,
                last_id,
            )
        )

    def flag(self, session_ids: set[str]) -> set[str]:
        """Set the flags, given the sessions that changed. Return other sessions whose rows that may have changed."""
        for transcript_id in sorted(self.first_new):
            self._join_family(transcript_id)
        changed_entries = [row for rows in self._rival_entries().values() for row in self._flag_entries(rows)]
        # When what counted changes, each copy may have a new origin.
        old = [row for row in changed_entries if row["id"] < self.first_new.get(row["transcript_id"], (2**63,))[0]]
        nested = self._nested_sessions({row["transcript_id"] for row in changed_entries})
        session_ids = session_ids | nested
        query = f"SELECT id FROM transcripts WHERE session_id IN {LIST} AND fallback IS NOT NULL"
        if fallbacks := self._ids(query, listed(session_ids)):
            changed_entries += self._flag_fallbacks(session_ids)
        self._flag_responses([row["id"] for row in changed_entries], fallbacks)
        query = f"""SELECT session_id FROM transcripts WHERE family IN (
            SELECT family FROM transcripts WHERE id IN {LIST}
        )"""
        return nested | {row[0] for row in self.db.execute(query, (listed({row["transcript_id"] for row in old}),))}

    def _nested_sessions(self, transcript_ids: set[int]) -> set[str]:
        """Return the subagents whose records are in these transcripts' files, and so are copies where those are."""
        query = f"""SELECT session_id FROM transcripts WHERE named_session != '' AND parent_session_id IS NOT NULL
            AND file_id IN (SELECT file_id FROM transcripts WHERE id IN {LIST})"""
        return {row[0] for row in self.db.execute(query, (listed(transcript_ids),))}

    def _join_family(self, transcript_id: int) -> None:
        db = self.db
        own = db.execute(
            """UPDATE transcripts
            SET opening = coalesce(opening, (SELECT uid FROM entries WHERE id BETWEEN first_id AND last_id ORDER BY id))
            WHERE id = ? AND fallback IS NULL RETURNING id, family, opening, session_id, forked_from, cwd, last_id""",
            (transcript_id,),
        ).fetchall()
        if not own:
            del self.first_new[transcript_id]
            return
        first_entry, first_response = self.first_new[transcript_id]
        related = self._ids(_RELATED_FAMILIES, names={**own[0], "first_response": first_response})
        related += self._ids(_IMPORT_FAMILIES, names={**own[0]})
        family, *others = sorted({own[0]["family"], *filter(None, related)})
        for other in others:
            for moved in self._ids("UPDATE transcripts SET family = ? WHERE family = ? RETURNING id", family, other):
                db.execute("UPDATE entries SET family = ? WHERE id BETWEEN ? AND ?", (family, *id_range(moved)))
                self.note_rows(moved)
        if family != transcript_id:  # New entries come in with their transcript's id for a family.
            bounds = first_entry, own[0]["last_id"]
            db.execute("UPDATE entries SET family = ?1 WHERE id BETWEEN ?2 AND ?3 AND family != ?1", (family, *bounds))

    def _rival_entries(self) -> dict[int, set[int]]:
        """Return by family the new and freed entries that are in doubt, with those that count and share their text."""
        db, in_doubt = self.db, set(self.freed_entries)
        for transcript_id, (first_entry, _) in self.first_new.items():
            in_doubt.update(self._ids(_NEW_ENTRIES_IN_DOUBT, first_entry, id_range(transcript_id)[1]))
        rivals: dict[int, set[int]] = defaultdict(set)
        query = f"""WITH in_doubt AS MATERIALIZED (SELECT * FROM entries WHERE id IN {LIST})
            SELECT family, id FROM in_doubt
            UNION ALL
            SELECT entries.family, id FROM (SELECT DISTINCT family, text_hash FROM in_doubt) AS text
            CROSS JOIN entries USING (family, text_hash) WHERE duplicate = 0"""
        for family, entry_id in db.execute(query, (listed(in_doubt),)):
            rivals[family].add(entry_id)
        return rivals

    def _flag_fallbacks(self, session_ids: set[str]) -> list[sqlite3.Row]:
        """Flag the entries of second records, which give way to all that their session's own transcripts cover."""
        query = f"""SELECT f.session_id, f.id, f.is_covered FROM {LIST} AS changed
            CROSS JOIN fallback_entries AS f ON f.session_id = changed.value"""
        changed = []
        for _, group in groupby(self.db.execute(query, (listed(session_ids),)).fetchall(), itemgetter(0)):
            covered = {entry_id: is_covered for _, entry_id, is_covered in group}
            changed += self._flag_entries(covered, {entry_id for entry_id in covered if covered[entry_id]})
        return changed

    def _flag_entries(self, entry_ids: Iterable[int], covered: Container[int] = ()) -> list[sqlite3.Row]:
        """Apply the rule to entries that may be copies of each other. Return those whose flag changed."""
        holders: dict[int, set[int]] = defaultdict(set)  # By text: the transcripts in which it counts.
        records, changed = set(), []
        for row in self.db.execute(_ENTRIES, (listed(entry_ids),)).fetchall():
            entry_id, transcript_id, text, uid, was_duplicate, is_marked = row
            # A marked copy may have been given new ids and times, so its text alone is compared.
            is_held_elsewhere = any(holder != transcript_id for holder in holders[text])
            is_duplicate = (text, uid) in records or (is_marked and is_held_elsewhere) or entry_id in covered
            records.add((text, uid))
            if not is_duplicate:
                holders[text].add(transcript_id)
            if is_duplicate != was_duplicate:
                changed.append(row)
        self._toggle("entries", [row["id"] for row in changed])
        return changed

    def _flag_responses(self, changed_entries: list[int], fallbacks: list[int]) -> None:
        """Apply the rule to responses, by their key. One that is marked, or whose entry is a copy, never counts."""
        db, in_doubt = self.db, set(self.freed_responses)
        in_doubt.update(self._ids(f"SELECT id FROM responses WHERE entry_id IN {LIST}", listed(changed_entries)))
        spans = [id_range(transcript_id) for transcript_id in fallbacks]
        has_copies = """SELECT last_id FROM transcripts AS t WHERE id = ? AND (
            copied_until OR EXISTS (SELECT 1 FROM transcripts WHERE family = t.family AND id != t.id)
        )"""
        for transcript_id, (_, first_response) in self.first_new.items():
            spans += [(first_response, last_id) for last_id in self._ids(has_copies, transcript_id)]
        for span in spans:
            in_doubt.update(self._ids("SELECT id FROM responses WHERE id BETWEEN ? AND ?", *span))
        counted = f"""SELECT id FROM responses WHERE duplicate = 0 AND key IN (
            SELECT key FROM responses WHERE id IN {LIST}
        )"""
        rivals = in_doubt.union(self._ids(counted, listed(in_doubt)))
        changed = []
        for key, group in groupby(db.execute(_RESPONSES, (listed(rivals),)).fetchall(), itemgetter("key")):
            rows = list(group)
            winner = next((row for row in rows if row["may_count"]), None)
            changed += [row["id"] for row in rows if row["duplicate"] == (row is winner)]
            if winner and (winner["id"] in in_doubt or any(row[n] > winner[n] for row in rows for n in COUNTS)):
                db.execute(_TAKE_LARGEST_COUNTS, {"key": key, "id": winner["id"]})
        self._toggle("responses", changed)

    def _toggle(self, table: str, ids: list[int]) -> None:
        if ids:
            update = f"UPDATE {table} SET duplicate = NOT duplicate WHERE id IN {LIST}"
            self.db.execute(update, (listed(ids),))

    def _ids(self, query: str, *values: object, names: dict[str, Any] | None = None) -> list[int]:
        return [row[0] for row in self.db.execute(query, names or values).fetchall()]
