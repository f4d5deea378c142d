"""Clawa's report-back rules, applied to stored history instead of at the moment a run ends.

Each report depends only on what came before it, so later activity never changes or removes one.
"""

import re
from collections.abc import Iterable, Iterator
from sqlite3 import Row
from typing import Literal, NamedTuple

from clawgs_store.crew.config import MAIN_ALIAS, Worker
from clawgs_store.crew.history import CrewHistory
from clawgs_store.crew.house import House
from clawgs_store.utils.times import milliseconds_between

Kind = Literal["report", "handoff"]

MARKER = re.compile(r"\A\[clawas\](?:\s+|\Z)", re.IGNORECASE)
EPOCH = "1970-01-01T00:00:00Z"


class Report(NamedTuple):
    timestamp: str
    slot: int | None
    id: str
    title: str
    kind: Kind
    text: str
    session_id: str
    fingerprint: str


def all_reports(house: House, workers: Iterable[Worker], history: CrewHistory) -> list[Report]:
    """List the workers' reports and handoffs, oldest first."""
    history.catch_up(house)
    slots = {worker.id: slot for slot, worker in enumerate(house.workers, 1)}
    reports: dict[str, Report] = {}
    for worker in workers:
        for records in history.exchanges(house, worker):
            for kind, event, text in _reported(records, worker.report_mode or "auto"):
                if text and not event["is_copy"]:
                    moment = event["timestamp"] or ""
                    fingerprint = f"{MAIN_ALIAS}|{worker.id}|{milliseconds_between(EPOCH, moment) or 0}|{text}"
                    who = slots.get(worker.id), worker.id, worker.title
                    reports.setdefault(fingerprint, Report(moment, *who, kind, text, event["session_id"], fingerprint))
    return sorted(reports.values(), key=lambda report: report.timestamp)


def _reported(records: Iterable[list[Row]], mode: str) -> Iterator[tuple[Kind, Row, str]]:
    """Yield the events of one transcript that are reports, each with its kind and its text."""
    # All three are about the time since the last mail.
    was_typed_to = handed_off = False
    handoffs: set[str] = set()
    for record in records:
        for event in record:
            if event["subtype"] in ("mail", "brief"):
                was_typed_to, handed_off, handoffs = False, False, set()
            elif event["event_type"] == "user_message":
                was_typed_to = True
            # The call counts by itself, since Clawa records no delivery when nobody is listening.
            elif event["subtype"] == "handoff" or (event["is_handoff_call"] and not handed_off):
                handed_off |= event["subtype"] == "handoff"
                if (text := event["text"].strip()) not in handoffs:
                    handoffs.add(text)
                    yield "handoff", event, text
        if mode != "off" and not handed_off and (reply := _final_reply(record)):
            if mode == "auto" or was_typed_to:
                yield "report", record[0], reply
            elif MARKER.match(reply):
                yield "report", record[0], MARKER.sub("", reply)


def _final_reply(record: list[Row]) -> str:
    """Return the text of a response that ends a run, which is one that has no tool call and did not fail."""
    if any(event["event_type"] == "tool_use" or event["subtype"] == "error" for event in record):
        return ""
    return "\n".join(event["text"] for event in record if event["event_type"] == "assistant_message").strip()
