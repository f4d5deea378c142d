"""A folder of tasks, each cut into records.

`ui_messages.json` has the prompts and the usage, and `api_conversation_history.json` the calls and their results. The
two are replaced at different moments, so the first alone sets the order: a request is one record, with all that the
second says of it.
"""

import os
import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any
from zlib import crc32

from clawgs_store.agents.base import Candidate, candidates_among
from clawgs_store.agents.cline import HISTORY, ITEM, METADATA, SENT, SHOWN, messages
from clawgs_store.agents.sqlite import unknown_schema
from clawgs_store.utils import jsonl
from clawgs_store.utils.jsonl import embedded, member, objects

Json = dict[str, Any]

REQUEST = "api_req_started"
COUNTS = ("tokensIn", "tokensOut", "cacheReads", "cacheWrites", "cancelReason")
# The entries that show a response's calls. They count only where the API history lacks the response.
CALLS = ("tool", "command", "followup", "use_mcp_server")
_MODEL = re.compile(r"<model>([^<]+)</model>")
_CWD = re.compile(r"^# Current (?:Working|Workspace) Directory \((.+)\) Files", re.MULTILINE)


class TaskFolder:
    def __init__(self, path: str) -> None:
        self.path = Path(path)

    def versions(self) -> dict[str, str]:
        return {task: repr([self._listed.get(task), *self._stamps(task)]) for task in self._tasks()}

    def records(self, session_id: str) -> Iterator[tuple[str, Json]]:
        folder = self.path / session_id
        shown, sent = _load_list(folder / SHOWN), _load_list(folder / SENT)
        if not shown:
            return
        item = jsonl.load_file(folder / ITEM)
        # Cline names a task by the millisecond, which another home can share.
        opening = f"{shown[0].get('ts')} {shown[0].get('text')}".encode(errors="replace")
        own_id = f"{crc32(opening):08x}-{session_id}" if session_id.isdecimal() else session_id
        cwd = self._cwd(session_id) or _first_match(_CWD, sent[:1])
        yield "", {"type": "header", "id": own_id, "cwd": cwd, "parent": member(item, "parentTaskId")}
        models = objects(member(jsonl.load_file(folder / METADATA), "model_usage"))
        for record in _joined(shown, sent, models):
            yield str(record["ts"]), record

    def close(self) -> None:
        pass

    def candidates(self, cwds: list[str]) -> Iterator[Candidate]:
        return candidates_among(str(self.path / task / SHOWN) for task in self._tasks() if self._cwd(task) in cwds)

    def _tasks(self) -> list[str]:
        return sorted(file.parent.name for file in self.path.glob(f"*/{SHOWN}"))

    def _cwd(self, task: str) -> Any:
        return self._listed.get(task) or member(jsonl.load_file(self.path / task / ITEM), "workspace")

    @cached_property
    def _listed(self) -> dict[str, Any]:
        """Return each task's directory, from Cline's list. The rest of that list is other tasks' text."""
        items = objects(jsonl.load_file(self.path.parent / HISTORY))
        return {str(item.get("id")): item.get("cwdOnTaskInitialization") for item in items}

    def _stamps(self, task: str) -> Iterator[tuple[int, int]]:
        for name in (SHOWN, SENT, ITEM, METADATA):
            with suppress(FileNotFoundError):
                stat = os.stat(f"{self.path}/{task}/{name}")
                yield stat.st_size, stat.st_mtime_ns


def _load_list(file: Path) -> list[Json]:
    try:
        value = jsonl.load(file.read_bytes())
    except FileNotFoundError:
        return []
    except jsonl.Malformed as error:
        raise OSError(f"{file.name} is damaged, or is being written") from error
    if not isinstance(value, list):
        raise unknown_schema(f"{file.name} is not a list")
    return objects(value)


def _joined(shown: list[Json], sent: list[Json], models: list[Json]) -> list[Json]:
    """Return a record for each request, and for each entry that is no part of a response."""
    records: list[Json] = []
    requests: list[Json] = []
    for entry in shown:
        kind, text = entry.get("say") or entry.get("ask"), entry.get("text")
        time = entry["ts"] if isinstance(entry.get("ts"), int) else 0
        if kind == REQUEST:
            requests.append(_request(entry, time, models))
            records.append(requests[-1])
        elif kind in ("text", "reasoning") and requests:
            requests[-1][kind].append(str(text or ""))
        elif kind in CALLS and requests:
            requests[-1]["calls"] += messages.shown_call(kind, text, time)
        else:
            # In Roo, the prompt is a first entry of the kind `text`.
            kind = "task" if kind == "text" and not records else kind
            text = member(entry, "contextCondense", "summary") or text
            records.append({"type": f"{entry.get('type')} {kind}", "ts": time, "said": text})
    _add_responses(requests, sent)
    return records


def _request(entry: Json, time: int, models: list[Json]) -> Json:
    counts, info = embedded(entry.get("text")), entry.get("modelInfo")
    in_use = next((use for use in reversed(models) if isinstance(use.get("ts"), int) and use["ts"] <= time), None)
    return {name: member(counts, name) for name in COUNTS} | {
        "type": "request",
        "ts": time,
        "index": entry.get("conversationHistoryIndex"),
        "model": member(info, "modelId") or member(in_use or next(iter(models), None), "model_id"),
        "provider": member(info, "providerId") or member(in_use, "model_provider_id"),
        "text": [],
        "reasoning": [],
        "calls": [],
    }


def _add_responses(requests: list[Json], sent: list[Json]) -> None:
    """Put each response of the API history, with the results that follow it, in the request that it answers."""
    times = [request["ts"] for request in requests]
    # Older releases of Cline give no times, but each request says where in the history it started.
    by_place = {request["index"] + 2: request for request in requests if isinstance(request["index"], int)}
    in_order, answered, model = iter(requests), set(), None
    calls: list[Json] = []
    for place, message in enumerate(sent if requests else []):
        time = message.get("ts")
        if message.get("role") != "assistant":
            messages.add_results(calls, message)
            model = _first_match(_MODEL, [message]) or model
            continue
        if isinstance(time, int):
            request = requests[max(0, bisect_right(times, time) - 1)]
        else:
            request = by_place.get(place, {}) if by_place else next(in_order, {})
        if not request or message.get("isSummary"):
            calls = []
            continue
        texts, thoughts, calls = messages.response(message)
        request["calls"] = [*request["calls"], *calls] if request["ts"] in answered else calls
        request["text"] = request["text"] if any(request["text"]) else texts
        request["reasoning"] = request["reasoning"] or thoughts
        request["model"] = request["model"] or model
        answered.add(request["ts"])


def _first_match(pattern: re.Pattern[str], sent: list[Json]) -> str | None:
    """Search the details of the environment that the agent adds to a message."""
    texts = (str(part.get("text")) for message in sent for part in objects(message.get("content")))
    found = (pattern.search(text) for text in texts if text.startswith("<environment_details>"))
    return next((match[1] for match in found if match), None)
