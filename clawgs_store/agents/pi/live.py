"""Pi overwrites its arguments and holds no file open, so only its screen shows which session it has resumed."""

import os
from contextlib import suppress

from clawgs_store.agents.live import Live
from clawgs_store.utils import jsonl

TAIL_BYTES = 64 * 1024


class PiLive(Live):
    hides_arguments = True

    def last_words(self, path: str) -> list[str]:
        lines, words = [], []
        with suppress(OSError), open(path, "rb") as file:
            file.seek(max(0, os.path.getsize(path) - TAIL_BYTES))
            lines = file.readlines()
        for line in lines:
            with suppress(jsonl.Malformed):
                match jsonl.load(line):
                    case {"message": {"role": "user" | "assistant", "content": list(parts)}}:
                        words += [str(part["text"]) for part in parts if isinstance(part, dict) and "text" in part]
        return words
