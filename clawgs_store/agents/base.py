"""What the rest of the program needs to know about an agent."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, runtime_checkable

from clawgs_store.agents.reads import ReadTool
from clawgs_store.agents.tasks import TaskTools
from clawgs_store.errors import ClawgsError

if TYPE_CHECKING:
    from clawgs_store.agents.extensions import McpSettings
    from clawgs_store.agents.hooks import Hooks
    from clawgs_store.agents.live import Live
    from clawgs_store.agents.reader import Reader


class SourceFile(NamedTuple):
    """What a path under an agent's root is."""

    name: str  # Its identity in the root. Two paths with one name are one file, moved or compressed.
    session_id: str  # The top-level session that it belongs to, or '' if many sessions share it.
    role: str = "transcript"  # Or 'side'.
    # 'lines' of JSON that grow, a JSON 'document' that is rewritten, a 'database' of many sessions, one plain 'text',
    # or 'opaque' bytes that are only archived. All the files of one database, such as its `-wal`, have its `name`.
    format: str = "lines"


class Database(Protocol):
    """An agent's own store of many sessions. Only the records that it gives are archived, never its files."""

    def versions(self) -> dict[str, str]:
        """Return each session's id, with a value that changes whenever its records do."""

    def records(self, session_id: str) -> Iterable[tuple[str, Any]]:
        """Return a session's records in order, each with a key that it keeps when it changes."""

    def close(self) -> None: ...


@runtime_checkable
class WithRecentRecords(Protocol):
    """A database that can give the end of a session alone, which makes a long one cheap to follow."""

    def recent_records(self, session_id: str) -> list[tuple[str, Any]]:
        """Return the first of a session's records, and then its last few."""


class Candidate(NamedTuple):
    """A transcript that discovery found for a working directory. One in a database has the path `DATABASE/ID`."""

    path: str
    mtime_ns: int
    is_main: bool


class Agent(ABC):
    """The light description of an agent: where its data is, and what can be done with it.

    Where the agent is installed, every command loads it. So it imports nothing slow, and its reader comes on need.
    """

    name: str
    title: str
    # The files and folders of a root that are read, as paths or glob patterns, or '' for all of it.
    parts: tuple[str, ...]
    reader_class: str  # As `module:Class`.
    side_reader_classes: tuple[tuple[str, str], ...] = ()  # For side files: a format, and the class that reads it.
    loose_format = "lines"  # That of a transcript which is known by its records alone, and not by its path.
    # If so, a transcript's first line has a fixed length and is written over in place. Its reader ignores that line.
    overwrites_first_line = False
    may_nest_subagents = True  # A subagent's records may be in its parent's file, so `forget` must blank them there.
    # With the names of its processes, it is seen live. The classes, as `module:Class`, add to that and give it hooks.
    process_names: tuple[str, ...] = ()
    live_class = "clawgs_store.agents.live:Live"
    hooks_class: str | None = None
    # Where `setup` lists our MCP server, and the folder of skills that it reads. See `extensions`.
    mcp: McpSettings | None = None
    skills: tuple[str, ...] = ()
    # The command that reopens a session, if there is one. `{id}` is its id, and `{path}` its transcript's full path.
    resumed_with: tuple[str, ...] = ()
    # If so, that command also works from the repository, once the session's own folder there is gone.
    resumes_from_repository = False
    # The command that opens a new session on a first prompt, which is added as its last word, if there is one.
    # The prompt asks it to read `{folder}/brief.md`.
    started_with: tuple[str, ...] = ()
    task_tools = TaskTools()
    # Without it, `recover` makes no use of the agent's reads.
    read_tool: ReadTool | None = None
    # The keys of a record that hold an ISO time, by which `import --since` dates a file without reading all of it.
    time_keys: tuple[str, ...] = ("timestamp",)
    # If not, a call with no result yet is running, and cannot be waiting for the person.
    asks_approval = True
    # Raise it when the reader's facts or state change. The agent's rows are then derived again from the archive.
    reader_version = 1

    @abstractmethod
    def roots(self, env: Mapping[str, str]) -> list[str]:
        """Return the folders where it keeps its files, given `HOME` and its own variables."""

    @abstractmethod
    def source(self, path: str) -> SourceFile | None:
        """Say what a path, relative to a root, is. Return None for a file that is left alone."""

    def writer_of(self, path: str) -> str:
        """Name the agent that wrote a file under one of its roots, given the full path. A fork may share a root."""
        return self.name

    def reader(self, source: SourceFile) -> type[Reader[Any, Any]]:
        """Load the reader for a source that is not opaque."""
        by_format = dict(self.side_reader_classes if source.role == "side" else ())
        return load_reader(by_format.get(source.format, self.reader_class))

    def live(self) -> Live:
        """Load what it tells of its running sessions."""
        live: Live = load_class(self.live_class)()
        return live

    def hooks(self) -> Hooks | None:
        """Load the description of its hooks, if it has any."""
        return load_class(self.hooks_class)() if self.hooks_class else None

    def recognizes(self, record: dict[str, Any]) -> bool:
        """Say whether a record has a shape that only this agent writes.

        It is asked about files that can be anything, so one common key, such as `message`, is not enough.
        """
        return False

    def resume_command(self, session_id: str, path: str) -> list[str]:
        """Return the command that reopens a session from its working directory, or refuse if there is none."""
        if not self.resumed_with:
            raise ClawgsError(f"{self.title} has no command that resumes a session. Read it with `clawgs show`.")
        return [word.format(id=session_id, path=path) for word in self.resumed_with]

    def load(self, data: bytes) -> Any:
        """Parse a source of the 'document' format. Raise `jsonl.Malformed` while it is half written."""
        from clawgs_store.utils import jsonl

        return jsonl.load(data)

    def records(self, document: Any) -> Iterable[tuple[str, Any]]:
        """Cut a document into records, each with a key that it keeps when the document is rewritten."""
        return [("", document)]

    def open_database(self, path: str) -> Database:
        """Open a source of the 'database' format, read-only."""
        raise NotImplementedError

    def is_in_use(self, root: str) -> bool:
        """Say whether this machine's disk shows that it works from this root, though `roots` does not name it."""
        return False

    def commands_before_resume(self, session_id: str, path: str) -> list[list[str]]:
        """Return what must run before `resume_command`, given the transcript's path relative to its root."""
        return []

    def needed_to_resume(self, name: str) -> Iterable[str]:
        """Name the shared files without which the agent does not find this transcript."""
        return ()

    def renew(self, root: str, path: str) -> bool:
        """Keep the agent from deleting a restored transcript as too old, and say whether that changed the file."""
        return False

    def candidates(self, root: str, cwds: list[str]) -> Iterable[Candidate]:
        """Find the transcripts of sessions in a directory, which `cwds` spells in several ways."""
        return ()


def candidates_among(paths: Iterable[str], is_main: bool = True) -> Iterator[Candidate]:
    """Make a candidate of each of these files that exists."""
    for path in paths:
        with suppress(OSError):
            yield Candidate(path, os.stat(path).st_mtime_ns, is_main)


def candidates_naming(cwds: list[str], folder: str, patterns: Iterable[str], unless: str = "") -> Iterator[Candidate]:
    """Find the files that match a pattern in a folder, and whose first `cwd` is one of these.

    A record with the key `unless` is a subagent's.
    """
    from glob import iglob

    from clawgs_store.agents.peek import first_records

    for path in (os.path.join(folder, name) for pattern in patterns for name in iglob(pattern, root_dir=folder)):
        with suppress(OSError):
            header = next((record for record in first_records(path, 5) if "cwd" in record), {})
            if header.get("cwd") in cwds:
                yield from candidates_among([path], is_main=not header.get(unless))


def load_reader(name: str) -> type[Reader[Any, Any]]:
    """Import the reader that `module:Class` names."""
    reader: type[Reader[Any, Any]] = load_class(name)
    return reader


def load_class(name: str) -> Any:
    """Import the class that `module:Class` names."""
    module, _, class_name = name.partition(":")
    return getattr(import_module(module), class_name)


def root_from(env: Mapping[str, str], variable: str, folder_in_home: str) -> list[str]:
    """Return the folder that a variable names, or else its default under `HOME`."""
    if env.get(variable):
        return [env[variable]]
    return [os.path.join(env["HOME"], folder_in_home)] if env.get("HOME") else []


def is_uuid(text: str) -> bool:
    return len(text) == 36 and text[8] == text[13] == text[18] == text[23] == "-"


def made_up_session_id(path: str) -> str:
    """Make an id for a transcript that names none. Files of one name in different folders are different sessions."""
    import zlib

    stem = os.path.basename(path).partition(".json")[0]
    return f"{stem}-{zlib.crc32(os.fsencode(path)):08x}"
