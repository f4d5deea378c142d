"""The stand-up report: for each repository, what was asked and what came of it.

Sessions that continue one another, or that share a branch of their own, are one item of work.
"""

import json
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from itertools import chain
from typing import NamedTuple

from clawgs_store.reports import activity
from clawgs_store.reports.listing import Filters, Session, sessions_by_id
from clawgs_store.reports.requests import gist, is_request, substance
from clawgs_store.reports.usage import read_usage
from clawgs_store.reports.work import Ending, Row, Work
from clawgs_store.utils.spans import Span, seconds_covered
from clawgs_store.utils.text import one_line, project_names, single_line
from clawgs_store.utils.times import parse_when

SHARED_BRANCHES = (None, "main", "master", "trunk", "develop", "dev", "HEAD")
REQUESTS_KEPT = 3
# Of an item's sessions, this many of the longest are read for their requests.
SESSIONS_READ = 6
TITLES_KEPT = 3
WIDTH = 160
STOPS = {
    "interruption": "The last turn was interrupted",
    "error": "The last turn ended in an error",
    "question": "A question waits for an answer",
    "prompt": "The last prompt has no answer",
}
_PROSE = re.compile(r"^(?![ \t]*(?:[#|>]|```))[ \t]*(?:[-*] |\d+\. )?(\S.*)", re.MULTILINE)
_CODE_OR_EMPHASIS = re.compile(r"```.*?(?:```|\Z)|\*\*|\]\([^)\s]*\)|\[(?=[^\][\n]*\]\()", re.DOTALL)


class Report(NamedTuple):
    """Each repository has its `work`, the longest first, and `more`: the items beyond the limit, summed up."""

    since: str | None
    until: str | None
    totals: Row
    repositories: list[Row]
    notes: Sequence[str] = ()


def read_report(db: sqlite3.Connection, filters: Filters, limit: int | None = None) -> Report:
    """Report on the work in the filters' times. Only the `limit` longest items are read in full."""
    if not filters.since and not filters.session_id:
        filters = filters._replace(since=_last_working_day(db, filters))
    spans = activity.spans_by_session(db, filters)
    sessions = sorted(_outlines(db, spans), key=lambda session: (spans[session["session_id"]], session["session_id"]))
    costs = {row["session_id"]: row for row in read_usage(db, filters, by_day=False).by("session")}

    def totals(group: Iterable[Session]) -> Row:
        return _totals([session["session_id"] for session in group], spans, costs)

    items = sorted(((item, totals(item)) for item in _items(sessions)), key=lambda pair: -pair[1]["active_seconds"])
    places: dict[str, list[int]] = defaultdict(list)
    for rank, (item, _) in enumerate(items):
        places[item[0]["place"]].append(rank)
    names, repositories = project_names(list(places)), []
    for place, ranks in places.items():
        shown = [items[rank] for rank in ranks if limit is None or rank < limit]
        rest = [items[rank][0] for rank in ranks[len(shown) :]]
        titles = dict.fromkeys(item[0]["title"] for item in rest if is_request(item[0]["title"] or ""))
        more = {"count": len(rest), "titles": [_line(title, 70) for title in list(titles)[:TITLES_KEPT]]}
        repositories.append(
            {
                "name": single_line(names[place]) or "No project",
                "repository": place or None,
                **totals(session for rank in ranks for session in items[rank][0]),
                "work": [_read_item(db, item, filters, spans) | figures for item, figures in shown],
                "more": more | totals(chain.from_iterable(rest)) if rest else None,
            }
        )
    repositories.sort(key=lambda repository: -repository["active_seconds"])
    return Report(filters.since, filters.until, totals(sessions), repositories)


def _last_working_day(db: sqlite3.Connection, filters: Filters) -> str:
    """Find when the last day with work began, before today or `until`. So Monday's report covers Friday."""
    day = activity.last_active_day(db, filters._replace(until=filters.until or parse_when("today")))
    return parse_when((day or date.today()).isoformat())


def _outlines(db: sqlite3.Connection, session_ids: Iterable[str]) -> list[Session]:
    rows = db.execute(
        """SELECT session_id, title, git_branch, continued_from, coalesce(repository, project, '') AS place
        FROM json_each(?) CROSS JOIN sessions ON session_id = value""",
        (json.dumps(list(session_ids)),),
    )
    return [dict(row) for row in rows]


def _items(sessions: list[Session]) -> list[list[Session]]:
    """Group sessions, which are given as they started, into items of work."""
    items: list[list[Session]] = []
    item_of: dict[object, list[Session]] = {}
    for session in sessions:
        place, branch = session["place"], session["git_branch"]
        item = item_of.get((place, "branch", branch)) or item_of.get((place, session["continued_from"])) or []
        if not item:
            items.append(item)
        item.append(session)
        item_of[place, session["session_id"]] = item
        if branch not in SHARED_BRANCHES:
            item_of[place, "branch", branch] = item
    return items


def _totals(session_ids: list[str], spans: dict[str, list[Span]], costs: dict[str, Row]) -> Row:
    rows = [costs[id] for id in session_ids if id in costs]
    dollars = [row["cost_usd"] for row in rows if row["cost_usd"] is not None]
    return {
        "session_count": len(session_ids),
        "active_seconds": seconds_covered(chain.from_iterable(spans[id] for id in session_ids)),
        "cost_usd": round(sum(dollars), 9) if dollars else None,
        "unpriced_models": sorted({model for row in rows for model in row["unpriced_models"]}),
    }


def _read_item(db: sqlite3.Connection, item: list[Session], filters: Filters, spans: dict[str, list[Span]]) -> Row:
    ids = [session["session_id"] for session in item]
    latest = max(reversed(ids), key=lambda id: spans[id][-1][1])
    longest = sorted(ids, key=lambda id: -seconds_covered(spans[id]))[:SESSIONS_READ]
    sessions = sessions_by_id(db, [latest, *longest])
    works = {id: Work(db, session, filters.since, filters.until) for id, session in sessions.items()}
    whole = Work(db, sessions[latest], filters.since, filters.until, others=ids)
    ending = whole.ending()
    answer = {"text": _opening(ending.answer), "session_id": latest, "event_id": ending.answer_event_id}
    return {
        "session_id": longest[0],
        "session_ids": ids,
        "branch": None if sessions[latest]["git_branch"] == "HEAD" else sessions[latest]["git_branch"],
        "agents": sorted({session["agent"] for session in sessions.values()}),
        "asked": _asked([works[id] for id in ids if id in longest]),
        "commits": whole.commits(),
        "pull_requests": whole.pull_requests(),
        "files": [file["path"] for file in whole.files()],
        "answer": answer if answer["text"] else None,
        "unfinished": _unfinished(whole, ending),
    }


def _asked(works: list[Work]) -> list[Row]:
    """Choose the requests that say most of the work: what opened each session, and then the fullest of the rest."""
    openings, later = [], []
    for work in works:
        session = work.session
        prompts = [
            {"text": gist(prompt["text"]), "session_id": session["session_id"], "event_id": prompt["event_id"]}
            for prompt in work.prompts()
        ]
        requests = [prompt for prompt in prompts if is_request(prompt["text"])]
        title = session["title"] or ""
        # A title says what the first prompt asked, and often better. It also recalls what a "go on" is about.
        began_now = session["started_at"] >= (work.values["since"] or "")
        if not requests or (began_now and substance(title) > 2):
            first = (requests or prompts or [{"session_id": session["session_id"], "event_id": None}])[0]
            requests[:1] = [first | {"text": title or "(untitled)"}]
        openings.append(requests[0])
        later += requests[1:]
    candidates = [*openings, *sorted(later, key=lambda prompt: -_clarity(prompt["text"]))]
    candidates.sort(key=lambda prompt: not is_request(prompt["text"]))
    chosen: dict[str, Row] = {}
    for prompt in candidates:
        if len(chosen) < REQUESTS_KEPT and (not chosen or is_request(prompt["text"])):
            text = _line(prompt["text"], WIDTH)
            chosen.setdefault(text[:60].lower(), prompt | {"text": text})
    return list(chosen.values())


def _clarity(prompt: str) -> float:
    """Rate how much a prompt's first line tells by itself. Pasted output, paths and replies to a list tell little."""
    line = prompt.strip().partition("\n")[0][:WIDTH]
    plain = sum(word.rstrip(",.?!").replace("'", "").isalpha() for word in line.split()) / (len(line.split()) or 1)
    return min(substance(line), 10) * plain**3 * (1 if line[:1].isalpha() else 0.3) * (1 if len(prompt) < 300 else 0.6)


def _opening(answer: str) -> str:
    """Take the first sentences of an answer that say something, without their Markdown."""
    lines = _PROSE.findall(_CODE_OR_EMPHASIS.sub("", answer[:2000]))
    sentences = [sentence for line in lines for sentence in re.split(r"(?<=[.!?]) +(?=[A-Z])", line)]
    # A sentence that ends in a colon only announces what follows.
    telling = [sentence for sentence in sentences if substance(sentence) >= 3 and not sentence.endswith(":")]
    return _line(" ".join((telling or sentences)[:2]), WIDTH)


def _unfinished(work: Work, ending: Ending) -> list[str]:
    found = [STOPS[ending.stopped_at]] if ending.stopped_at else []
    test = work.last_test()
    if test and test.result == "failed":
        found.append(f"Failed when last run: {_line(test.command, 80)}")
    return found + [_line(task, WIDTH) for task in work.open_tasks()]


def _line(text: str, width: int) -> str:
    return one_line(single_line(text[: width * 8]), width)
