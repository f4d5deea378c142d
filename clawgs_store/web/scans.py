"""Work with a person's regular expression, in a process of its own.

A pattern that backtracks without end holds Python's lock. In the server it would stop every page and the watcher.
"""

import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from typing import Any, TypeVar

from clawgs_store.db.connection import open_read_only
from clawgs_store.errors import ClawgsError
from clawgs_store.history import History
from clawgs_store.web.visit import Moved

LONGEST_SECONDS = 30
Answer = TypeVar("Answer")


def apart(work: Callable[..., Answer], history: History, /, **options: Any) -> Answer:
    """Return `work(history, **options)`, or raise its `ClawgsError` or `Moved`."""
    command = [sys.executable, "-P", "-m", __name__, history.db.path]
    asked = pickle.dumps((work, options))
    done = subprocess.run(command, input=asked, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    if done.returncode:
        reason = f"was stopped after {LONGEST_SECONDS} s" if done.returncode == -signal.SIGALRM else "failed"
        raise ClawgsError(f"the scan {reason}. Narrow it with a filter, or run `clawgs search --regex`.")
    answer: Answer | Exception = pickle.loads(done.stdout)
    if isinstance(answer, Exception):
        raise answer
    return answer


def _answer(db_path: str) -> object:
    work, options = pickle.load(sys.stdin.buffer)
    try:
        return work(History(open_read_only(db_path)), **options)
    except (ClawgsError, Moved) as error:
        return error


if __name__ == "__main__":
    # The alarm ends it even if the server has gone.
    signal.alarm(LONGEST_SECONDS)
    pickle.dump(_answer(sys.argv[1]), sys.stdout.buffer)
