"""A conversation as terminal text. What was said is whole, and the work in between is folded to a few lines."""

import textwrap
from collections.abc import Collection, Iterable, Iterator
from itertools import islice

from clawgs_store.cli import reading
from clawgs_store.cli.output import clipped, styled, terminal_width, width_of
from clawgs_store.reports.conversation import BATCH, Conversation, Event
from clawgs_store.reports.labels import kind_of, marks, speaker_label
from clawgs_store.search.snippets import marked
from clawgs_store.search.words import Query
from clawgs_store.utils.text import counted, path_end, printable, single_line
from clawgs_store.utils.times import local_time

FOLDED_LINES = 3
FOLDED_WIDTH = 200
NARROWEST = 20
# In a folded text that matches: the lines on each side of a matching one, and the most that are shown.
NEIGHBOURS = 2
MATCHING_LINES = 30


class Printer:
    """Lays out events. Those in `focus` are pointed out and unfolded: whole, or to the lines that match `query`."""

    def __init__(self, conversation: Conversation, full: bool, focus: Collection[int], query: Query | None) -> None:
        self.conversation, self.full, self.focus, self.query = conversation, full, focus, query
        self.columns = terminal_width()
        self.width = self.columns or FOLDED_WIDTH
        self.answered: set[int] = set()

    def lines(self, events: Iterable[Event]) -> Iterator[str]:
        was_said = True
        for event, result in self._with_results(iter(events)):
            if event.get("after_gap"):
                yield from ("", styled("⋮", dim=True))
                was_said = True
            if event["id"] in self.answered:
                self.answered.remove(event["id"])
                continue
            is_said = _is_said(event)
            if is_said or was_said:
                yield ""
            was_said = is_said
            yield from self._event(event)
            # Calls made together are answered later, so put each result under its own call.
            if result:
                self.answered.add(result["id"])
                was_said = _is_said(result)
                if was_said:
                    yield ""
                yield from self._event(result, is_under_call=True)

    def _with_results(self, events: Iterator[Event]) -> Iterator[tuple[Event, Event | None]]:
        """Pair each event with its result, if it is a call that has one."""
        while batch := list(islice(events, BATCH)):
            known = {event["id"]: event for event in batch}
            beyond = {event["result_event_id"] for event in batch} - known.keys()
            known |= {event["id"]: event for event in self.conversation.by_id(beyond)}
            for event in batch:
                yield event, known.get(event["result_event_id"]) if event["event_type"] == "tool_use" else None

    def _event(self, event: Event, is_under_call: bool = False) -> Iterator[str]:
        is_focus, is_said = event["id"] in self.focus, _is_said(event)
        if is_under_call and not is_said and not is_focus:
            yield from (f"    {line}" for line in self._result(event))
            return
        name = speaker_label(event)
        label = reading.coloured(name, event)
        notes = [word for word in (_outcome(event), *marks(event)) if word]
        remarks = "".join(" " + styled(f"({word})", fg="red") for word in notes)
        if is_said or is_focus:
            pointer = styled("▶ ", fg="red", bold=True) if is_focus else ""
            place = styled(f"{local_time(event['timestamp'])}  [{event['id']}]", dim=True)
            yield f"{pointer}{label}{remarks}  {place}"
            lines = list(_wrapped(_lines(event), self.columns)) if is_said and self.columns else _lines(event)
            body = self._whole(lines) if is_said or self.full or not self.query else self._matching(lines)
            yield from body if is_said else (f"    {line}" for line in body)
        else:
            used = width_of(name) + sum(len(word) + 3 for word in notes) + 4
            yield f"  {label}{remarks}  {self._opening(event, max(self.width - used, NARROWEST))}"
            if self.full:
                yield from (f"    {line}" for line in self._whole(_lines(event)[1:]))

    def _whole(self, lines: list[str]) -> list[str]:
        if not self.query or not lines:
            return lines
        return reading.highlighted(marked(self.query, "\n".join(lines))).split("\n")

    def _matching(self, lines: list[str]) -> Iterator[str]:
        assert self.query
        matching, number = [], 0
        for text, is_match in marked(self.query, "\n".join(lines)):
            if is_match:
                matching.append(number)
            number += text.count("\n")
        near = sorted({n + step for n in matching or [0] for step in range(-NEIGHBOURS, NEIGHBOURS + 1)})
        whole, at = self._whole(lines), 0
        for number in [n for n in near if 0 <= n < len(lines)][:MATCHING_LINES]:
            yield from _left_out(number - at)
            yield whole[number]
            at = number + 1
        yield from _left_out(len(lines) - at)

    def _opening(self, event: Event, width: int) -> str:
        if self.full:
            return self._whole(_lines(event)[:1])[0]
        start = event["text"][: FOLDED_WIDTH * 4]
        if event["event_type"] != "tool_use":
            return styled(clipped(single_line(start), width), dim=True)
        path = single_line(event["file_path"])
        if path and event["call_kind"] == "edit":
            added, removed = (event["text"].count(f"\n{sign}") for sign in "+-")
            change = f" +{added} -{removed}"
            return path_end(path, width - len(change)) + styled(change, dim=True)
        line = single_line((event["command"] or start)[: FOLDED_WIDTH * 4])
        if path and event["call_kind"] == "read" and width_of(line) > width:
            return path_end(path, width)
        return clipped(line, width)

    def _result(self, event: Event) -> list[str]:
        if self.full:
            return self._whole(_lines(event))
        if event["call_kind"] in ("edit", "read") and event["outcome"] == "ok":
            return []
        lines = list(filter(str.strip, _lines(event)))
        shown = lines if len(lines) == FOLDED_LINES + 1 else lines[:FOLDED_LINES]
        room = max(self.width - 4, NARROWEST)
        cut = [styled(clipped(line[: self.width].expandtabs(4), room), dim=True) for line in shown]
        return cut + _left_out(len(lines) - len(shown))


def _lines(event: Event) -> list[str]:
    return printable(event["text"]).strip("\n").split("\n")


def _wrapped(lines: list[str], columns: int) -> Iterator[str]:
    """Break prose between words. Code and tables stay as they are, so that they can be copied."""
    is_code = False
    for line in lines:
        text = line.lstrip()
        is_code ^= text.startswith("```")
        if is_code or len(line) <= columns or text.startswith("|") or line.startswith(("    ", "\t")):
            yield line
        else:
            yield from textwrap.wrap(line, columns, break_long_words=False, break_on_hyphens=False)


def _is_said(event: Event) -> bool:
    return kind_of(event) in ("prompt", "reply", "brief")


def _outcome(event: Event) -> str:
    if event["event_type"] == "tool_use" and event["outcome"] not in ("ok", "unknown"):
        return str(event["outcome"])
    return str(event["subtype"]) if event["subtype"] in ("answer", "rejection") else ""


def _left_out(count: int) -> list[str]:
    return [styled(f"… {counted(count, 'more line')}", dim=True)] if count else []


def outline_lines(outline: Iterable[Event]) -> Iterator[str]:
    day = None
    for row in outline:
        date, _, time = local_time(row["timestamp"]).partition(" ")
        if date != day:
            yield from ("", styled(date, bold=True))
            day = date
        is_typed = row["kind"] in ("prompt", "command")
        label = ("you" if is_typed else row["kind"].replace("_", " ")) + "".join(f" ({word})" for word in marks(row))
        place = f"{time:5} [{row['event_id']}]"
        text = "" if row["kind"] == "compaction" else reading.fitted(single_line(row["text"]), len(place + label) + 4)
        yield f"{styled(place, dim=True)}  {styled(label, fg='green' if is_typed else 'cyan')}  {text}".rstrip()
