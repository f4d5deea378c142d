"""The to-do list that an agent keeps, read back from the stored text of its calls."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

CLOSED = ("completed", "cancelled", "deleted")


class TaskTools(NamedTuple):
    """An agent's tools for its to-do list. Each is named with the argument that words a task."""

    lists: Mapping[str, str] = {}  # These write the whole list.
    adds: Mapping[str, str] = {}  # These add a task, and their result gives its number as `#3`.
    updates: Mapping[str, str] = {}  # These change the task whose number is in `number_argument`.
    number_argument: str = ""

    def names(self) -> list[str]:
        return [*self.lists, *self.adds, *self.updates]

    def open_tasks(self, calls: Iterable[tuple[str, str, str]]) -> list[str]:
        """Replay the calls that succeeded, each a tool, its arguments and its result, and list the tasks left."""
        tasks: dict[str, str] = {}
        for tool, text, result in calls:
            statuses = _values(text, "status")
            if tool in self.lists:
                listed = zip(_values(text, self.lists[tool]), statuses, strict=False)
                tasks = {task: task for task, status in listed if status not in CLOSED}
            elif tool in self.adds:
                tasks.update(zip(re.findall(r"#(\d+)", result), _values(text, self.adds[tool])[-1:], strict=False))
            else:
                for number in _values(text, self.number_argument)[-1:]:
                    tasks.update((number, task) for task in _values(text, self.updates[tool]) if number in tasks)
                    if statuses and statuses[-1] in CLOSED:
                        tasks.pop(number, None)
        return list(tasks.values())


def _values(text: str, argument: str) -> list[str]:
    return re.findall(rf"^{argument}: (.*)", text, re.MULTILINE)
