"""Where the store looks, and what it could not make sense of there."""

import os

from clawgs_store.agents import AGENTS
from clawgs_store.agents.peek import unpacked
from clawgs_store.db.connection import Store
from clawgs_store.ingest.batches import READ_SIZE
from clawgs_store.ingest.opening import unfollowed_agents_sources
from clawgs_store.ingest.summary import BAD_DOCUMENT, GAVE_NOTHING, NOT_JSON, SUSPICIOUS_SIZE
from clawgs_store.maintenance.doctor.findings import Finding, Item
from clawgs_store.sources import roots
from clawgs_store.sources.files import Problem
from clawgs_store.sources.locations import agents_sources
from clawgs_store.sources.roots import Source
from clawgs_store.sources.scan import changed_files
from clawgs_store.utils.jsonl import wrong_format
from clawgs_store.utils.text import counted, megabytes

_FULL_PATH = "roots.path || '/' || files.path"
_FILES = "files JOIN roots ON roots.id = files.root_id"
_ADD_ROOTS = "If your transcripts are elsewhere, run `clawgs import PATH`, or set the variable that the agent uses."
_UPGRADE = "The bytes are archived. Upgrade clawgs-store and run `clawgs rebuild`; if that does not help, report it."


def own_roots() -> Finding:
    """List the agents' folders, for when there is no store to ask."""
    sources = agents_sources(os.environ)
    present = [source for source in sources if not roots.is_absent(source)]
    items = [Item(source.root, _describe(source)) for source in present or sources]
    return Finding("note", "an import would search these folders", _ADD_ROOTS, items)


def followed_roots(db: Store) -> Finding:
    followed = roots.sources(db)
    sources = roots.in_use(db, followed) or followed
    items = [Item(source.path, _describe(source) + _counts(db, source)) for source in sources]
    if lacking := [source for source in unfollowed_agents_sources(db) if os.path.isdir(source.root)]:
        items += [Item(source.root, f"{_describe(source)}, not followed yet") for source in lacking]
        return Finding("warning", "an agent has a folder that is not followed yet", "Run `clawgs import`.", items)
    if not any(os.path.exists(source.path) for source in sources):
        return Finding("warning", "no folder that the store follows exists", _ADD_ROOTS, items)
    return Finding("ok", f"the store follows {counted(len(sources), 'place')}", items=items)


def _describe(source: Source) -> str:
    agent = AGENTS[source.agent].title if source.agent in AGENTS else source.agent or "any agent"
    since = f", since {source.since[:10]}" if source.since else ""
    return agent + since + ("" if os.path.exists(source.path) else ", not there")


def _counts(db: Store, source: Source) -> str:
    facts = roots.describe(db, source)
    only_here = f", {facts['only_in_store']:,} now only in the store" if facts["only_in_store"] else ""
    return f", {counted(facts['transcripts'], 'transcript')}{only_here}" if facts["transcripts"] else ""


def unread(db: Store) -> Finding:
    """Report what an import would meet now, by the scan that it uses. A failed read leaves nothing in the store."""
    problems: list[Problem] = []
    sources = roots.in_use(db, roots.sources(db))
    changed = sorted({job.full_path for source in sources for job in changed_files(db, source, problems).jobs})
    for path in changed:
        try:
            _try_reading(path)
        except FileNotFoundError:
            continue
        except OSError as error:
            problems.append(Problem(path, error.strerror or str(error)))
    if items := [Item(problem.path, problem.reason) for problem in dict.fromkeys(problems) if problem.is_failure]:
        advice = "Put that right, then run `clawgs import`. Until then, what is new in them is not stored."
        return Finding("error", f"{counted(len(items), 'path')} cannot be read", advice, items)
    if changed:
        advice = "Run `clawgs import`. If a watcher runs, it does so in a moment."
        items = [Item(path, "new or changed") for path in changed]
        return Finding("note", f"the store is behind on {counted(len(changed), 'file')}", advice, items)
    return Finding("ok", "nothing is waiting to be read")


def _try_reading(path: str) -> None:
    """Open a file, and read a compressed one through, since it may be damaged anywhere."""
    with open(path, "rb") as file:
        if path.endswith(".jsonl.zst"):
            stream = unpacked(file, path)
            while stream.read(READ_SIZE):
                pass


def skipped(db: Store) -> Finding:
    rows = db.execute(
        """SELECT roots.path || '/' || p.path, active_at FROM skipped_files AS p JOIN roots ON roots.id = p.root_id
        WHERE disk_size AND (p.root_id, p.path) NOT IN (SELECT root_id, path FROM files) ORDER BY active_at, 1"""
    )
    passed = [(path, active_at) for path, active_at in rows if os.path.exists(path)]
    strangers = [Item(path, _why_strange(path)) for path, active_at in passed if not active_at]
    old = [Item(path, f"last active on {active_at[:10]}, before --since") for path, active_at in passed if active_at]
    if not passed:
        return Finding("ok", "no file was skipped")
    advice = ["`clawgs import` without --since adds the older sessions, before their agent deletes them."] * bool(old)
    advice += ["A transcript must be UTF-8 with one record to a line, as its agent wrote it."] * bool(strangers)
    return Finding("note", f"{counted(len(passed), 'file')} skipped", " ".join(advice), strangers + old)


def _why_strange(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return wrong_format(file.read(100)) or "no agent that we know wrote it"
    except OSError as error:
        return error.strerror or str(error)


def damage(db: Store) -> Finding:
    query = f"""SELECT {_FULL_PATH}, reason, position FROM {_FILES} JOIN damage ON file_id = files.id
        UNION ALL SELECT {_FULL_PATH}, ?, 0 FROM {_FILES} WHERE replaced_at IS NULL AND {BAD_DOCUMENT} ORDER BY 1, 3"""
    if not (items := [Item(*row) for row in db.execute(query, (NOT_JSON,))]):
        return Finding("ok", "no transcript has a damaged line")
    return Finding(
        "warning",
        f"{counted(len(items), 'damaged line')} in {counted(len({item.path for item in items}), 'file')}",
        "Usually nothing: the rest of each file was read, and the line is archived. "
        "To see one, run `tail -c +$((BYTE + 1)) FILE | head -n 1`. If you fix a file, it is read again.",
        items,
    )


def unknown_records(db: Store) -> Finding:
    rows = db.execute(
        f"""SELECT files.agent, type, sum(count), min({_FULL_PATH}), count(*)
        FROM {_FILES} JOIN unknown_records ON file_id = files.id GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2"""
    )
    items = [
        Item(path, f"{agent} type {kind!r}: {counted(records, 'record')} in {counted(files, 'file')}")
        for agent, kind, records, path, files in rows
    ]
    if not items:
        return Finding("ok", "every type of record is known")
    advice = f"Most new types are bookkeeping. If messages are missing: {_UPGRADE}"
    return Finding("note", f"{counted(len(items), 'unknown type')} of record", advice, items)


def without_messages(db: Store) -> Finding:
    rows = db.execute(
        f"""SELECT {_FULL_PATH}, size, records, (
            SELECT type FROM unknown_records WHERE file_id = files.id ORDER BY count DESC LIMIT 1
        )
        FROM {_FILES} WHERE replaced_at IS NULL AND size AND {GAVE_NOTHING} ORDER BY size DESC"""
    ).fetchall()
    if not rows:
        return Finding("ok", "every transcript gave messages")
    items = [
        Item(path, f"{megabytes(size)}, {counted(records, 'record')}" + (f"; {kind!r} is unknown" if kind else ""))
        for path, size, records, kind in rows
    ]
    summary = f"{counted(len(rows), 'transcript')} gave no messages"
    if rows[0]["size"] < SUSPICIOUS_SIZE:
        return Finding("note", summary, "Nothing: one this small is usually a session left before a prompt.", items)
    return Finding("warning", summary, f"A large one may be in a format that is new to us. {_UPGRADE}", items)
