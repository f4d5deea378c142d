"""How a change came about: what was planned and asked, what was turned down, and which checks ran."""

import json
import sqlite3
from typing import Any

from clawgs_store.agents.shell import checks_run
from clawgs_store.reports.authorship.commits import Call
from clawgs_store.reports.authorship.context import Context
from clawgs_store.reports.listing import Session, family
from clawgs_store.reports.work import Work
from clawgs_store.utils.event_ids import id_range, transcript_of

_CALLS = """
SELECT e.id AS event_id, e.session_id, e.timestamp, c.tool_name, c.kind, c.outcome, c.command, c.file_path, e.summary,
    c.kind = 'edit' AND e.abandoned AS is_withdrawn,
    (SELECT text FROM all_events WHERE id = c.result_id AND subtype = 'rejection') AS words
FROM transcripts AS t CROSS JOIN calls AS c ON c.id BETWEEN t.first_id AND t.last_id
CROSS JOIN all_events AS e ON e.id = c.id
WHERE t.session_id IN (SELECT value FROM json_each(?)) AND e.timestamp BETWEEN ? AND ? AND NOT e.inherited
    AND (c.kind IN ('shell', 'edit') OR c.outcome = 'rejected')
ORDER BY e.timestamp, e.id"""


def tell(context: Context, calls: list[Call], ends_in_commit: bool) -> dict[str, Any]:
    """Gather the story of some calls of one session and its subagents, given in order."""
    db, head = context.db, context.head(calls[0].session_id)
    prompts = [prompt for call in calls if (prompt := context.prompt(call.session_id, call.event_id, call.timestamp))]
    requests = {said["event_id"]: said for prompt in prompts for said in (context.request(prompt), prompt) if said}
    members = json.dumps(family(db, head["session_id"]))
    # One turn can make several commits, and each has only the work since the last.
    query = "SELECT max(timestamp) FROM commits WHERE session_id IN (SELECT value FROM json_each(?)) AND timestamp < ?"
    previous = db.execute(query, (members, calls[0].timestamp)).fetchone()[0]
    since = max(min((said["timestamp"] or "" for said in requests.values()), default=""), f"{previous or ''} ")
    until = calls[-1].timestamp
    for last in () if ends_in_commit else (calls[-1].event_id, *(said["event_id"] for said in prompts[-1:])):
        query = "SELECT max(timestamp) FROM entries WHERE id BETWEEN ? AND ?"
        until = max(until, db.execute(query, (last, context.turn_end(last))).fetchone()[0] or "")
    steps = db.execute(_CALLS, (members, since, until)).fetchall()
    subagents = {call.session_id: call.event_id for call in calls if call.session_id != head["session_id"]}
    return {
        "plans": [_plan(db, session) for session in context.chain(head["session_id"], "continued_from")[:0:-1]],
        "requests": sorted(requests.values(), key=lambda said: (said["timestamp"] or "", said["event_id"])),
        "subagents": [
            {"session_id": session, "event_id": event, "task": (context.turn_start(event) or {}).get("text")}
            for session, event in subagents.items()
        ],
        "turned_down": [_turned_down(step) for step in steps if step["outcome"] == "rejected" or step["is_withdrawn"]],
        "checks": _checks(steps),
    }


def edits_before(db: sqlite3.Connection, commit: Call) -> list[Call]:
    """List the edits that a session made between its previous commit and this one."""
    query = """SELECT DISTINCT event_id, session_id, timestamp FROM file_edits WHERE event_id < ?2
        AND event_id > coalesce((SELECT max(call) FROM call_commits WHERE call >= ?1 AND call < ?2), ?1)"""
    return [Call.of(row) for row in db.execute(query, (id_range(transcript_of(commit.event_id))[0], commit.event_id))]


def _plan(db: sqlite3.Connection, session: Session) -> dict[str, Any]:
    prompts = [prompt for prompt in Work(db, session).prompts() if prompt["event_type"] != "command"]
    requests = [{name: prompt[name] for name in ("event_id", "timestamp", "text")} for prompt in prompts]
    return {"session_id": session["session_id"], "title": session["title"], "requests": requests}


def _turned_down(step: sqlite3.Row) -> dict[str, Any]:
    return {
        "event_id": step["event_id"],
        "how": "rejected" if step["outcome"] == "rejected" else "withdrawn",
        "tool_name": step["tool_name"],
        "detail": step["command"] or step["file_path"] or step["summary"],
        "words": step["words"],
    }


def _checks(steps: list[sqlite3.Row]) -> list[dict[str, Any]]:
    """List each test, build or lint command once, with how often it ran and failed, and how it last ended."""
    found: dict[str, dict[str, Any]] = {}
    for step in steps:
        checks = checks_run(step["command"] or "")
        if checks.commands and step["outcome"] in ("ok", "failed"):
            command = " && ".join(checks.commands)
            result = "unknown" if not checks.decides_status else "passed" if step["outcome"] == "ok" else "failed"
            earlier = found.pop(command, {"runs": 0, "failures": 0})
            counts = {"runs": earlier["runs"] + 1, "failures": earlier["failures"] + (result == "failed")}
            found[command] = {"event_id": step["event_id"], "command": command, "result": result, **counts}
    return list(found.values())
