"""A small made-up history, for trying clawgs without one's own."""

import json
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

from clawgs_store.demo.stories import STORIES
from clawgs_store.demo.transcripts import Transcript

SYSTEM_PROMPT_TOKENS = 21_000
# The stories abridge what an agent reads and writes, so their text is counted several times over.
TOKENS_PER_CHARACTER = 3


def write_history(home: str | os.PathLike[str], now: datetime | None = None) -> None:
    """Write Claude Code's and Codex's folders under `home`. The newest session ends shortly before `now`."""
    end = (now or datetime.now(UTC)).astimezone(UTC).replace(tzinfo=None, microsecond=0)
    for hours_ago, story in STORIES:
        for transcript in story((end - timedelta(hours=hours_ago)).isoformat()):
            _count_tokens(transcript)
            ended = transcript.clock.replace(tzinfo=UTC).timestamp()
            os.utime(transcript.save(Path(home)), (ended, ended))


def _count_tokens(transcript: Transcript) -> None:
    """Give the transcript token counts that grow with the conversation, as real ones do."""
    cached, fresh, total = 0, SYSTEM_PROMPT_TOKENS, 0
    for record in transcript.records:
        payload = record.get("payload", {})
        size = TOKENS_PER_CHARACTER * len(json.dumps(record.get("message", {}).get("content") or payload))
        if record["type"] == "assistant":
            record["message"]["usage"] = {
                "input_tokens": 3,
                "cache_read_input_tokens": cached,
                "cache_creation_input_tokens": fresh,
                "cache_creation": {"ephemeral_1h_input_tokens": fresh},
                "output_tokens": size,
            }
            cached, fresh = cached + fresh, size
        elif payload.get("type") == "token_count":
            output = min(fresh, 6000) // 3
            total += cached + fresh + output
            last = {"input_tokens": cached + fresh, "cached_input_tokens": cached, "output_tokens": output}
            payload["info"] = {"last_token_usage": last, "total_token_usage": {"total_tokens": total}}
            cached, fresh = cached + fresh, output
        elif record.get("subtype") == "compact_boundary":
            cached, fresh = SYSTEM_PROMPT_TOKENS, 0
        else:
            fresh += size
