"""What is typed while Claude Code works. It waits in a queue, and may be written nowhere else."""

from zlib import crc32

from msgspec import Struct

from clawgs_store.agents.claude.records import Record, texts_of
from clawgs_store.agents.reader import remember
from clawgs_store.agents.wording import trim

LONGEST_QUEUE = 32


class Queue(Struct, omit_defaults=True):
    waiting: list[str] = []
    was_dequeued: bool = False
    # These are checksums of texts.
    stated: list[int] = []  # Prompts that were stated from the queue's rows, and may yet come as an attachment.
    counts: dict[int, int] = {}

    def apply(self, row: Record) -> str:
        """Apply a `queue-operation`. Return the text that the model was given in the middle of its turn, if any."""
        text = "\n".join(texts_of(row.content))
        if row.operation == "enqueue":
            self.waiting = [*self.waiting, text][-LONGEST_QUEUE:]
            return ""
        # Most rows do not say what left, and then it is the oldest.
        if text in self.waiting and text:
            self.waiting.remove(text)
        elif self.waiting and not (text and self.waiting[0]):
            text = self.waiting.pop(0)
        self.was_dequeued |= row.operation == "dequeue"
        # After `dequeue` the text is a prompt of its own, and `popAll` gives it back to the editor.
        if row.operation != "remove" or row.reason not in (None, "absorbed_mid_turn"):
            return ""
        self.stated = [*self.stated, _checksum(text)][-LONGEST_QUEUE:]
        return text

    def was_stated(self, text: str) -> bool:
        """Tell whether an attachment only repeats a row of the queue."""
        if _checksum(text) in self.stated:
            self.stated.remove(_checksum(text))
            return True
        if text in self.waiting:  # It came before its row, which must not state it again.
            self.waiting[self.waiting.index(text)] = ""
        return False

    def start_turn(self) -> None:
        """Note a prompt. If it did not come from the queue, what still waits there was lost when the program ended."""
        if not self.was_dequeued:
            self.waiting = []
        self.was_dequeued, self.stated = False, []

    def record_id(self, text: str) -> str:
        """Name a prompt alike in both its forms, since a fork copies the attachment and not the row."""
        checksum = _checksum(text)
        remember(self.counts, checksum, self.counts.get(checksum, 0) + 1, LONGEST_QUEUE)
        return f"queued/{checksum}/{self.counts[checksum]}"


def _checksum(text: str) -> int:
    return crc32(trim(text).encode(errors="replace"))
