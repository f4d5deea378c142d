"""What the shell offers from the store. A Tab must be quick and silent, so it imports and creates nothing."""

import re
import sqlite3
from contextlib import closing

from click.shell_completion import CompletionItem

from clawgs_store.db.connection import open_read_only
from clawgs_store.db.location import store_path
from clawgs_store.errors import ClawgsError
from clawgs_store.reports.listing import project_name
from clawgs_store.utils.text import one_line, single_line

MOST_SESSIONS = 20
TITLE_WIDTH = 60
# bash puts a completion on the command line unquoted, and these names come from transcripts.
PLAIN_WORD = r"\w[\w.-]*"


def sessions(db_path: str | None, typed: str) -> list[CompletionItem]:
    """The latest sessions whose ids start that way, with their titles. Subagents and reviews come last."""
    rows = _rows(
        db_path,
        """SELECT session_id, coalesce(title, last_prompt) FROM sessions WHERE instr(session_id, ?) = 1
        ORDER BY kind != 'main', last_activity_at DESC LIMIT ?""",
        typed,
        MOST_SESSIONS,
    )
    return [
        CompletionItem(id, help=one_line(single_line(title), TITLE_WIDTH))
        for id, title in rows
        if re.fullmatch(PLAIN_WORD, id)
    ]


def projects(db_path: str | None, typed: str) -> list[CompletionItem]:
    names = {project_name(row[0]) for row in _rows(db_path, "SELECT DISTINCT project FROM sessions")}
    return [CompletionItem(name) for name in sorted(names) if name.startswith(typed) and re.fullmatch(PLAIN_WORD, name)]


def _rows(db_path: str | None, sql: str, *values: object) -> list[sqlite3.Row]:
    try:
        with closing(open_read_only(store_path(db_path))) as db:
            return db.execute(sql, values).fetchall()
    except (ClawgsError, sqlite3.Error, UnicodeEncodeError):
        return []
