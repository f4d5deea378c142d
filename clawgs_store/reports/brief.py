"""A hand-over of one session, short enough to open another agent's prompt. It quotes, and uses no model."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clawgs_store.reports.listing import Session
from clawgs_store.reports.requests import is_objection, is_request
from clawgs_store.reports.session_ids import short_id
from clawgs_store.reports.work import Row, Work
from clawgs_store.utils.text import counted, one_line, path_end, printable, single_line
from clawgs_store.utils.times import local_time

# The promise is 2,000. The rest is for the words that `resume --with` adds, and for the error of `estimated_tokens`.
TOKENS = 1850
# How much is kept of each part, relative to the sizes in `_cut`. The first that fits is used.
SCALES = (2, 1.6, 1.3, 1, 0.85, 0.7, 0.55, 0.4, 0.25, 0.12, 0.05)

_TOKEN = re.compile(r"[A-Z]?[a-z]{1,5}|[A-Z]{1,2}|\d{1,2}|\s{2,8}|[^ ]")
_FAILURE = re.compile(r"\b(?:FAIL(?:ED)?|[1-9]\d* (?:failed|failing))\b")
_PLAN_HEADING = re.compile(r"^(?:\w+: )?#{1,3} +(\S.*)", re.MULTILINE)
# Copied history is read too, since a fork's goal is often in it.
_PERSONS_PART = """
SELECT e.event_type, e.subtype, e.text
FROM transcripts AS t CROSS JOIN entries ON entries.id BETWEEN t.first_id AND t.last_id
LEFT JOIN calls AS c ON c.id = entries.id
CROSS JOIN all_events AS e ON e.id = entries.id
WHERE t.session_id = ? AND t.kind IS NOT NULL AND NOT e.abandoned AND (
    entries.event_type IN ('user_message', 'command')
    OR entries.subtype IN ('brief', 'answer', 'rejection', 'interruption')
    OR c.kind = 'question' AND c.outcome = 'ok'
)
ORDER BY t.file_key, e.id"""


class Prompt(NamedTuple):
    text: str
    is_correction: bool


class Brief(NamedTuple):
    """Each list is cut to fit, and `left_out` counts what each one lost."""

    session_id: str
    short_id: str
    title: str
    agent: str
    cwd: str | None
    git_branch: str | None
    last_activity_at: str | None
    continued_from: str | None
    goal: str
    corrections: list[str]  # With the other later requests, in order.
    decisions: list[str]
    files: list[str]
    commits: list[str]
    pull_requests: list[str]
    last_test: Row | None
    open_tasks: list[str]
    last_prompt: str
    last_answer: str
    is_answered: bool  # If not, the last prompt came after the last answer.
    left_out: dict[str, int]

    def as_markdown(self) -> str:
        return "\n\n".join(self._blocks()) + "\n"

    def _blocks(self) -> Iterator[str]:
        facts = {
            "Session": f"{self.short_id} ({self.agent}), last active {local_time(self.last_activity_at)}",
            "Folder": self.cwd,
            "Branch": self.git_branch,
            "Continues": self.continued_from,
        }
        yield f"# Hand-over: {self.title}"
        yield "\n".join(f"- {name}: {one_line(single_line(fact), 160)}" for name, fact in facts.items() if fact)
        yield from _quoted("Goal", self.goal)
        yield from self._listed("Later requests and corrections", "corrections")
        yield from self._listed("Decisions", "decisions")
        yield from self._listed("Files changed", "files")
        yield from self._listed("Commits", "commits")
        yield from self._listed("Pull requests", "pull_requests")
        if test := self.last_test:
            verdict = "ran, with its exit status hidden" if test["result"] == "unknown" else test["result"]
            stale = f" {counted(test['files_changed_since'], 'file')} changed afterward."
            yield f"## Last test\n`{test['command']}` {verdict}.{stale if test['files_changed_since'] else ''}"
            yield from [_quote(test["output"])] if test["output"] else []
        yield from self._listed("Open tasks", "open_tasks")
        if self.is_answered:
            yield from _quoted("Last prompt", self.last_prompt)
        yield from _quoted("Last answer", self.last_answer)
        if not self.is_answered:
            yield from _quoted("Last prompt, with no final answer", self.last_prompt)

    def _listed(self, heading: str, name: str) -> Iterator[str]:
        items = getattr(self, name) + ([f"(and {self.left_out[name]:,} more)"] if name in self.left_out else [])
        if items:
            yield "\n- ".join([f"## {heading}", *items])


def _quoted(heading: str, text: str) -> Iterator[str]:
    if text:
        yield f"## {heading}\n{_quote(text)}"


def _quote(text: str) -> str:
    """Mark each line as quoted, so that none can pass for one of our headings."""
    return "\n".join(f"> {line}" for line in text.splitlines())


def estimated_tokens(text: str) -> int:
    """Count more tokens than the common tokenizers do. Outside ASCII they may need one for each byte."""
    return len(_TOKEN.findall(text)) + len(text.encode(errors="replace")) - len(text)


def read_brief(db: sqlite3.Connection, session: Session, tokens: int | None = None) -> Brief:
    """Read a session's hand-over, with as much of each part as fits."""
    work = Work(db, session)
    prompts, decisions = _persons_part(db, session["session_id"])
    first = next((index for index, prompt in enumerate(prompts) if is_request(prompt.text)), 0)
    later = [prompt for prompt in prompts[first + 1 : -1] if prompt.is_correction or is_request(prompt.text)]
    files, test, ending = work.files(), work.last_test(), work.ending()
    changed_since = [file for file in files if test and (file["last_edit_at"] or "") > (test.timestamp or "~")]
    origin = session.get("continued_from") or session["forked_from"]
    whole = Brief(
        **{name: session[name] for name in ("session_id", "agent", "cwd", "git_branch", "last_activity_at")},
        short_id=short_id(db, session["session_id"]),
        title=session["title"] or "(untitled)",
        continued_from=origin and short_id(db, origin),
        goal=prompts[first].text if prompts else "",
        corrections=[],
        decisions=decisions,
        files=[file["path"] for file in files],
        commits=[f"{commit['sha'][:8]} {commit['subject']}" for commit in work.commits()],
        pull_requests=work.pull_requests(),
        last_test=test._asdict() | {"files_changed_since": len(changed_since)} if test else None,
        open_tasks=work.open_tasks(),
        last_prompt=prompts[-1].text if len(prompts) > first + 1 else "",
        last_answer=ending.answer,
        is_answered=ending.is_answered,
        left_out={},
    )
    for scale in SCALES:
        brief = _cut(whole, later, scale)
        if estimated_tokens(brief.as_markdown()) <= (tokens or TOKENS):
            break
    return brief


def _persons_part(db: sqlite3.Connection, session_id: str) -> tuple[list[Prompt], list[str]]:
    """List what the person asked, and what they decided when the agent asked them."""
    prompts: list[Prompt] = []
    decisions: list[str] = []
    was_interrupted = False
    for event_type, subtype, text in db.execute(_PERSONS_PART, (session_id,)).fetchall():
        if subtype == "answer":
            decisions += text.splitlines() if " → " in text else [text]
        elif event_type == "tool_use":
            decisions += [f"Approved: {heading}" for heading in _PLAN_HEADING.findall(text)[:1]]
        elif subtype != "interruption" and (event_type != "command" or is_request(text)):
            objects = subtype == "rejection" or is_objection(text) or (was_interrupted and is_request(text))
            prompts.append(Prompt(text, objects))
        was_interrupted = subtype == "interruption"
    # A prompt that was sent again counts where it last stood.
    distinct = {prompt.text: prompt for prompt in reversed(prompts)}
    return list(reversed(distinct.values())), list(dict.fromkeys(decisions))


def _cut(whole: Brief, later: Sequence[Prompt], scale: float) -> Brief:
    def size(usual: int) -> int:
        return max(1, round(usual * scale))

    def line(text: str, usual: int = 200) -> str:
        # Fewer lines that can be read are of more use than many that cannot.
        return one_line(single_line(text[: usual * 16]), round(usual * scale**0.5))

    # Corrections are kept before other requests, and later ones before earlier.
    kept = sorted(range(len(later)), key=lambda index: (later[index].is_correction, index))[-size(9) :]
    lists = {
        "corrections": [line(later[index].text) for index in sorted(kept)],
        "decisions": [_ends(single_line(text), round(220 * scale**0.5), 0.4) for text in whole.decisions[-size(4) :]],
        "files": [path_end(single_line(path), round(100 * scale**0.5)) for path in whole.files[: size(10)]],
        "commits": [line(text, 100) for text in whole.commits[-size(6) :]],
        "pull_requests": [one_line(single_line(url), 120) for url in whole.pull_requests[-size(3) :]],
        "open_tasks": [line(text, 120) for text in whole.open_tasks[: size(8)]],
    }
    totals = {name: len(later if name == "corrections" else getattr(whole, name)) for name in lists}
    test = whole.last_test
    return whole._replace(
        title=line(whole.title, 90),
        goal=_ends(whole.goal, size(1200), 0.85),
        last_test=test and test | {"command": line(test["command"]), "output": _verdict(test["output"], size(200))},
        last_prompt=_ends(whole.last_prompt, size(350), 0.7),
        last_answer=_ends(whole.last_answer, size(1100), 0.65),
        left_out={name: totals[name] - len(shown) for name, shown in lists.items() if totals[name] > len(shown)},
        **lists,  # type: ignore[arg-type]
    )


def _verdict(output: str, width: int) -> str:
    """Keep the last lines of a test's output that tell of a failure, or else its end."""
    failures = [line for line in output.splitlines()[-2000:] if _FAILURE.search(line)]
    return _ends("\n".join(failures) or output[-width * 8 :], width, 0)


def _ends(text: str, width: int, share_of_start: float) -> str:
    """Cut the middle out of a long text, since a question or a conclusion is often at its end."""
    text = "\n".join(line.rstrip() for line in printable(text).splitlines() if line.strip())
    if len(text) <= width:
        return text
    start = round(width * share_of_start)
    head, tail = text[:start], text[len(text) - width + start :]
    head, tail = re.sub(r"\s\S{0,30}\Z", "", head), re.sub(r"\A\S{0,30}\s", "", tail)
    return f"{head} […] {tail}".strip()
