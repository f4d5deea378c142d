"""What the shell offers from the store. A Tab must be quick and silent, so it imports and creates nothing."""

import re
import sqlite3
from collections.abc import Iterable
from contextlib import closing, suppress

from click.shell_completion import CompletionItem

from clawgs_store.db.connection import open_read_only
from clawgs_store.db.location import store_path
from clawgs_store.errors import ClawgsError
from clawgs_store.reports import listing
from clawgs_store.reports.session_ids import latest_starting_with
from clawgs_store.utils.text import one_line, project_name, single_line

MOST_SESSIONS = 20
TITLE_WIDTH = 60
FAILURES = (ClawgsError, sqlite3.Error, UnicodeEncodeError)


def sessions(db_path: str | None, typed: str) -> list[CompletionItem]:
    titles = {}
    with suppress(*FAILURES), closing(open_read_only(store_path(db_path))) as db:
        titles = latest_starting_with(db, typed, MOST_SESSIONS)
    return [CompletionItem(id, help=one_line(single_line(titles[id]), TITLE_WIDTH)) for id in _plain(titles)]


def projects(db_path: str | None, typed: str) -> list[CompletionItem]:
    names = set()
    with suppress(*FAILURES), closing(open_read_only(store_path(db_path))) as db:
        names = {project_name(project.path) for project in listing.projects(db)}
    return [CompletionItem(name) for name in _plain(sorted(names)) if name.startswith(typed)]


def _plain(words: Iterable[str]) -> list[str]:
    """Keep the words that need no quotes. bash adds none, and these words come from transcripts."""
    return [word for word in words if re.fullmatch(r"\w[\w.-]*", word)]
