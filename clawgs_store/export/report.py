"""The stand-up report in words, which the terminal, Markdown and the page share."""

from collections.abc import Iterator
from datetime import time, timedelta
from typing import Any, NamedTuple

from clawgs_store.export.markdown import escaped
from clawgs_store.reports.standup import Report
from clawgs_store.utils.text import cost, counted, duration, path_end, single_line
from clawgs_store.utils.times import local

Row = dict[str, Any]

COMMITS_SHOWN, FILES_SHOWN, UNFINISHED_SHOWN = 3, 3, 2


class Detail(NamedTuple):
    label: str
    text: str
    place: Row | None = None  # With the `session_id` and the `event_id` that it comes from.


def period(report: Report) -> str:
    """Word the report's times. A day that it covers to its end is named without a time."""
    ends = []
    for stamp, is_end in ((report.since, False), (report.until, True)):
        if stamp and local(stamp).time() == time():
            ends.append(f"{local(stamp).date() - timedelta(is_end):%a %Y-%m-%d}")
        else:
            ends.append(f"{local(stamp):%a %Y-%m-%d %H:%M}" if stamp else "now" if is_end else "The start")
    return " to ".join(dict.fromkeys(ends))


def figures(row: Row) -> list[str]:
    priced = [cost(row)] if row["cost_usd"] is not None else []
    return [counted(row["session_count"], "session"), duration(row["active_seconds"]), *priced]


def details(item: Row) -> Iterator[Detail]:
    """Yield each line under an item's first request."""
    commits, files, unfinished = item["commits"], item["files"], item["unfinished"]
    # Commits say what was done better than prompts do.
    for request in item["asked"][1 : 2 if commits else None]:
        yield Detail("asked", request["text"], request)
    for commit in commits[:COMMITS_SHOWN]:
        more = _and_more(commits, COMMITS_SHOWN) if commit is commits[:COMMITS_SHOWN][-1] else ""
        yield Detail("commit", single_line(f"{commit['sha'][:7]} {commit['subject']}") + more, commit)
    if files and not commits:
        names = ", ".join(path_end(single_line(path).rpartition("/")[2], 40) for path in files[:FILES_SHOWN])
        yield Detail("changed", names + _and_more(files, FILES_SHOWN))
    for url in item["pull_requests"]:
        yield Detail("PR", single_line(url))
    if item["answer"] and not commits:
        yield Detail("answer", item["answer"]["text"], item["answer"])
    if unfinished:
        yield Detail("open", "; ".join(unfinished[:UNFINISHED_SHOWN]) + _and_more(unfinished, UNFINISHED_SHOWN))


def the_rest(repository: Row) -> str:
    """Word the items that are beyond the limit."""
    more = repository["more"]
    titles = " | ".join(more["titles"])
    if not repository["work"]:
        return titles or counted(more["count"], "item")
    return ": ".join(filter(None, [f"{more['count']:,} more, {duration(more['active_seconds'])}", titles]))


def _and_more(values: list[Any], shown: int) -> str:
    return f" (+{len(values) - shown:,} more)" if len(values) > shown else ""


def as_markdown(report: Report) -> Iterator[str]:
    """Yield lines in which all markup is ours."""
    yield from (f"# {period(report)}", "", escaped(" · ".join(figures(report.totals))))
    for repository in report.repositories:
        yield from ("", f"## {escaped(repository['name'])}", "", escaped(" · ".join(figures(repository))), "")
        for item in repository["work"]:
            facts = ", ".join(filter(None, [single_line(item["branch"]), *figures(item)]))
            yield f"- **{escaped(item['asked'][0]['text'])}** ({escaped(facts)})"
            yield from (f"  - {label}: {escaped(text)}" for label, text, _ in details(item))
        if repository["more"]:
            yield f"- {escaped(the_rest(repository))}"
