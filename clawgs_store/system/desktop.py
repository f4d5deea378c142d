"""Desktop notifications."""

import shutil
import sys

# The text is an argument, so that nothing in it can be taken for AppleScript.
APPLESCRIPT = 'on run argv\ndisplay notification (item 1 of argv) with title "clawgs"\nend run'


def notification_command(text: str) -> list[str]:
    """Return the command that shows one line of plain text."""
    if sys.platform == "darwin":
        return ["osascript", "-e", APPLESCRIPT, text]
    return ["notify-send", "--app-name=clawgs", "--", text]


def missing_notifier() -> str | None:
    """Return the name of the program that notifications need, if it is not installed."""
    program = notification_command("")[0]
    return None if shutil.which(program) else program
