"""What the rest of the program needs to know about an agent."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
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
        """Each session's id, with a value that changes whenever its records do."""

    def records(self, session_id: str) -> Iterable[tuple[str, Any]]:
        """A session's records in order, each with a key that it keeps when it changes."""

    def close(self) -> None: ...


class Candidate(NamedTuple):
    """A transcript that discovery found for a working directory."""

    path: str
    mtime_ns: int
    is_main: bool


class Agent(ABC):
    name: str
    title: str
    # The files and folders of a root that are read, or '' for all of it. Nothing else in it is opened.
    parts: tuple[str, ...]
    process_names: tuple[str, ...]
    # If not, a call with no result yet is running, and cannot be waiting for the person.
    asks_approval = True
    # Raise it when the reader's facts or state change. The agent's rows are then derived again from the archive.
    reader_version = 1

    @abstractmethod
    def roots(self, env: Mapping[str, str]) -> list[str]:
        """Where it keeps its files, given `HOME` and its own variables."""

    @abstractmethod
    def source(self, path: str) -> SourceFile | None:
        """What this path, relative to a root, is. None for a file that is left alone."""

    @abstractmethod
    def reader(self, source: SourceFile) -> type[Reader[Any, Any]]:
        """The reader for a source that is not opaque."""

    @abstractmethod
    def recognizes(self, record: dict[str, Any]) -> int:
        """How surely it wrote this record: 0 for no sign, up to 5 for a header that only it writes."""

    @abstractmethod
    def resume_command(self, session_id: str, path: str) -> list[str]:
        """The command that reopens a session, given its transcript's absolute path. It runs in the session's cwd."""

    def records(self, document: Any) -> Iterable[tuple[str, Any]]:
        """Cut a document into records, each with a key that it keeps when the document is rewritten."""
        return [("", document)]

    def open_database(self, path: str) -> Database:
        """Open a source of the 'database' format, read-only."""
        raise NotImplementedError

    def is_in_use(self, root: str) -> bool:
        """Whether this machine's disk shows that it works from this root, though `roots` does not name it."""
        return False

    def commands_before_resume(self, session_id: str, path: str) -> list[list[str]]:
        """What must run before `resume_command`, given the transcript's path relative to its root."""
        return []

    def needed_to_resume(self, name: str) -> Iterable[str]:
        """The shared files without which the agent does not find this transcript. Restore them if they are absent."""
        return ()

    def candidates(self, root: str, cwds: list[str]) -> Iterable[Candidate]:
        """The transcripts of sessions in a directory, which `cwds` spells in several ways."""
        return ()


def root_from(env: Mapping[str, str], variable: str, folder_in_home: str) -> list[str]:
    if env.get(variable):
        return [env[variable]]
    return [os.path.join(env["HOME"], folder_in_home)] if env.get("HOME") else []


def is_uuid(text: str) -> bool:
    return len(text) == 36 and text[8] == text[13] == text[18] == text[23] == "-"


def made_up_session_id(path: str) -> str:
    """An id for a transcript that names none. Files of one name in different folders are different sessions."""
    import zlib

    stem = os.path.basename(path).partition(".json")[0]
    return f"{stem}-{zlib.crc32(os.fsencode(path)):08x}"
