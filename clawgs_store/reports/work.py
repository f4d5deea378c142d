"""What a session was asked and what came of it. The brief and the report are both made from these readings."""

import json
import sqlite3
from collections.abc import Iterable
from itertools import chain
from typing import Any, NamedTuple

from clawgs_store.agents import AGENTS
from clawgs_store.agents.shell import checks_run
from clawgs_store.facts import UNKNOWN_DIRECTORY
from clawgs_store.reports.conversation import spans_of
from clawgs_store.reports.listing import Session, family

Row = dict[str, Any]

# The entries `e` of the session's transcripts `t` in the span of time. One with no time is in any span.
_OWN = "t.session_id = :session AND t.kind IS NOT NULL"
_IN_SPAN = "coalesce(e.timestamp >= :since, 1) AND coalesce(e.timestamp < :until, 1)"
_TURNS = f"""
SELECT e.id AS event_id, e.timestamp, e.event_type, e.text
FROM transcripts AS t
CROSS JOIN entries INDEXED BY entries_landmarks ON entries.id BETWEEN t.first_id AND t.last_id
CROSS JOIN all_events AS e ON e.id = entries.id
WHERE {_OWN} AND (entries.event_type IN ('user_message', 'command') OR entries.subtype IN ('brief', 'compaction'))
    AND NOT entries.duplicate AND e.subtype IS NOT 'compaction' AND NOT e.abandoned AND NOT e.inherited AND {_IN_SPAN}
ORDER BY t.file_key, e.id"""
_FAMILY = "t.session_id IN (SELECT value FROM json_each(:family))"
# Given only a list of sessions, SQLite reads all of a view.
_CALLS_IN = f"""SELECT call FROM transcripts AS t CROSS JOIN {{}} ON call BETWEEN t.first_id AND t.last_id
    WHERE {_FAMILY}"""

_LATEST_FIRST = f"""
SELECT e.id, e.event_type, CASE
    WHEN e.subtype IN ('interruption', 'error') THEN e.subtype
    WHEN (SELECT kind = 'question' AND result_id IS NULL FROM calls WHERE id = e.id) THEN 'question'
    WHEN e.event_type = 'user_message' THEN 'prompt'
END AS state
FROM all_events AS e
WHERE id BETWEEN :first AND :last AND {_IN_SPAN} AND NOT abandoned AND NOT inherited
    AND (event_type IN ('user_message', 'assistant_message', 'tool_use') OR subtype IN ('interruption', 'error'))
ORDER BY id DESC"""
TEMPORARY_FOLDERS = ("/tmp/", "/private/tmp/", "/var/tmp/", "/var/folders/", "/private/var/folders/")


class Ending(NamedTuple):
    answer_event_id: int | None
    answer: str
    is_answered: bool  # Whether that answer is to the last prompt.
    stopped_at: str | None  # 'interruption', 'error', 'question' or 'prompt', if the last event is one.


class Check(NamedTuple):
    event_id: int
    timestamp: str | None
    command: str  # Only the parts that check something.
    result: str  # 'passed', 'failed', or 'unknown' if the exit status was another program's, as after `| tail`.
    output: str


class Work:
    """A session with its subagents, from `since` and before `until`. Commits, files and tests include `others`."""

    def __init__(
        self,
        db: sqlite3.Connection,
        session: Session,
        since: str | None = None,
        until: str | None = None,
        others: Iterable[str] = (),
    ) -> None:
        self.db, self.session = db, session
        own = session["session_id"]
        everyone = [member for head in {own, *others} for member in family(db, head)]
        self.values = {"session": own, "family": json.dumps(everyone), "since": since, "until": until}

    def _rows(self, query: str, **values: object) -> list[Row]:
        return [dict(row) for row in self.db.execute(query, self.values | values)]

    def prompts(self) -> list[Row]:
        """List the prompts and commands that were not withdrawn."""
        return self._rows(_TURNS)

    def commits(self) -> list[Row]:
        """List the commits. Of several with one subject, as after an amend, the last stands.

        Those of scripts, or in a temporary folder outside the session's own, are left out: agents try things out so.
        """
        rows = self._rows(
            f"""SELECT sha, subject, event_id, timestamp, session_id, directory FROM commits AS e
            WHERE event_id IN ({_CALLS_IN.format("call_commits")}) AND {_IN_SPAN}
                AND NOT EXISTS (SELECT 1 FROM call_commits WHERE call = event_id AND directory = '{UNKNOWN_DIRECTORY}')
            ORDER BY timestamp, event_id"""
        )
        kept = [row for row in rows if not _is_scratch(row["directory"] or "", self.session["project"])]
        return list({row["subject"] or row["sha"]: row for row in kept}.values())

    def pull_requests(self) -> list[str]:
        rows = self._rows(
            f"""SELECT url FROM json_each(:family) CROSS JOIN pull_requests AS e ON session_id = value
            WHERE {_IN_SPAN} GROUP BY url ORDER BY min(timestamp)"""
        )
        return [row["url"] for row in rows]

    def files(self) -> list[Row]:
        """List the files that were changed: the project's own first, and then the most edited."""
        return self._rows(
            f"""SELECT relative_path AS path, count(*) AS edits, max(timestamp) AS last_edit_at FROM file_edits AS e
            WHERE event_id IN ({_CALLS_IN.format("call_edits")}) AND {_IN_SPAN}
            GROUP BY 1 ORDER BY relative_path LIKE '/%', 2 DESC, 1"""
        )

    def ending(self) -> Ending:
        """Find the last reply that closed a turn, or failing that the last reply, and how things stood at the end."""
        spans = reversed(spans_of(self.db, self.session["session_id"]))
        events = chain.from_iterable(
            self.db.execute(_LATEST_FIRST, self.values | {"first": first, "last": last}) for first, last in spans
        )
        last = last_reply = answer = None
        is_mid_turn = was_asked_again = False
        for event in events:
            last = last or event
            if event["event_type"] != "assistant_message":
                is_mid_turn = event["event_type"] != "user_message"
                was_asked_again |= not is_mid_turn
            elif not is_mid_turn:
                answer = event["id"]
                break
            else:
                last_reply = last_reply or event["id"]
        text = self.db.execute("SELECT text FROM texts WHERE id = ?", (answer or last_reply,)).fetchone()
        is_answered = not last or (bool(answer) and not was_asked_again)
        return Ending(answer or last_reply, text[0] if text else "", is_answered, last["state"] if last else None)

    def last_test(self) -> Check | None:
        """Get the last run of tests that came to an end, or else the last build or lint."""
        calls = self.db.execute(
            f"""SELECT c.id AS event_id, e.timestamp, c.command, c.outcome, c.result_id FROM transcripts AS t
            CROSS JOIN calls AS c ON c.id BETWEEN t.first_id AND t.last_id
            CROSS JOIN counted_entries AS e ON e.id = c.id
            WHERE {_FAMILY} AND {_IN_SPAN} AND c.kind = 'shell' AND c.outcome IN ('ok', 'failed')
            ORDER BY e.timestamp DESC, c.id DESC""",
            self.values,
        )
        found = None
        for call in calls.fetchall():
            checks = checks_run(call["command"] or "")
            if checks.commands and (checks.has_tests or not found):
                found = call, checks
            if checks.has_tests:
                break
        if not found:
            return None
        call, checks = found
        output = self.db.execute("SELECT text FROM texts WHERE id = ?", (call["result_id"],)).fetchone()
        result = "unknown" if not checks.decides_status else "passed" if call["outcome"] == "ok" else "failed"
        command = " && ".join(checks.commands)
        return Check(call["event_id"], call["timestamp"], command, result, output[0] if output else "")

    def open_tasks(self) -> list[str]:
        """List what was left on the agent's own to-do list at the end of the span."""
        if self.session["agent"] not in AGENTS:
            return []
        tools = AGENTS[self.session["agent"]].task_tools
        rows = self._rows(
            f"""SELECT c.tool_name, e.text, coalesce(result.text, '') AS result FROM transcripts AS t
            CROSS JOIN calls AS c ON c.id BETWEEN t.first_id AND t.last_id
            CROSS JOIN all_events AS e ON e.id = c.id LEFT JOIN texts AS result ON result.id = c.result_id
            WHERE {_OWN} AND c.tool_name IN (SELECT value FROM json_each(:tools)) AND NOT c.is_error
                AND NOT e.abandoned AND {_IN_SPAN}
            ORDER BY t.file_key, c.id""",
            tools=json.dumps(tools.names()),
            since=None,
        )
        return tools.open_tasks((row["tool_name"], row["text"], row["result"]) for row in rows)


def _is_scratch(directory: str, project: str | None) -> bool:
    return directory.startswith(TEMPORARY_FOLDERS) and not (project or "").startswith(TEMPORARY_FOLDERS)
