"""Searching by regular expression, in a process of its own.

A pattern that backtracks without end holds Python's lock. In the server it would stop every page and the watcher.
"""

import pickle
import signal
import subprocess
import sys
from typing import Any

from clawgs_store.db.connection import open_read_only
from clawgs_store.errors import ClawgsError
from clawgs_store.history import History
from clawgs_store.search import engine

LONGEST_SECONDS = 30


def search_apart(db_path: str, **question: Any) -> engine.Results:
    command = [sys.executable, "-P", "-m", __name__, db_path]
    done = subprocess.run(command, input=pickle.dumps(question), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    if done.returncode:
        reason = f"was stopped after {LONGEST_SECONDS} s" if done.returncode == -signal.SIGALRM else "failed"
        raise ClawgsError(f"the scan {reason}. Narrow it with a filter, or run `clawgs search --regex`.")
    answer: engine.Results | ClawgsError = pickle.loads(done.stdout)
    if isinstance(answer, ClawgsError):
        raise answer
    return answer


def _answer(db_path: str) -> engine.Results | ClawgsError:
    try:
        return History(open_read_only(db_path)).search(**pickle.load(sys.stdin.buffer))
    except ClawgsError as error:
        return error


if __name__ == "__main__":
    # The alarm ends it even if the server has gone.
    signal.alarm(LONGEST_SECONDS)
    pickle.dump(_answer(sys.argv[1]), sys.stdout.buffer)
