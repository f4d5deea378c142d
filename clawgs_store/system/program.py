"""This program as it is installed: how to start it, and which code it runs."""

import os
import sys
from collections.abc import Callable

import clawgs_store


def own_command() -> list[str]:
    """Return the words that start it, by its full path because another program's PATH may not be ours."""
    script = os.path.abspath(sys.argv[0])
    return [script] if os.path.basename(script) == "clawgs" else [sys.executable, "-P", "-m", "clawgs_store"]


def installed_code() -> str:
    """Return a value that changes whenever the package is upgraded, reinstalled or removed."""
    try:
        stat = os.stat(clawgs_store.__file__)
    except OSError:
        return ""
    return f"{stat.st_dev}-{stat.st_ino}-{stat.st_mtime_ns}"


RUNNING_CODE = installed_code()


def upgrade_check() -> Callable[[], bool]:
    """Return a test for new code. Some installers keep the old files, and only point the command's link elsewhere."""
    program = own_command()[0]
    target = os.path.realpath(program)
    return lambda: installed_code() != RUNNING_CODE or os.path.realpath(program) != target
