"""Building requests and talking to a daemon."""

import json
import select
from datetime import UTC, datetime, timedelta
from pathlib import Path

import jsonschema

from clawgs_store.emit.protocol import cue_evidence, encode
from clawgs_store.system.shipped import shipped_path

SCHEMA = jsonschema.Draft202012Validator(
    json.loads(Path(shipped_path("references/clawgs.emit.v2.schema.json")).read_text())
)
BUSY_SCREEN = "$ make test\n" + "checking that the cart applies each discount once\n" * 4
START = datetime(2026, 6, 10, 9, tzinfo=UTC)


def at(seconds):
    return (START + timedelta(seconds=seconds)).isoformat().replace("+00:00", "Z")


def cue(kind):
    fixed = {"status": "active", "source": "transcript", "confidence": "deterministic"}
    return {"kind": kind, **fixed, "evidence": cue_evidence()[kind]}


def session(session_id="a", screen="$ ", **fields):
    counts = {"token_count": 0, "context_limit": 200_000}
    basics = {"state": "busy", "exited": False, "cwd": "/srv/shop", "last_activity_at": at(0)}
    return {"session_id": session_id, "replay_text": screen, **basics, **counts, **fields}


def request(seconds, *sessions, id="r", **config):
    cadences = {"cadence_hot_ms": 15_000, "cadence_warm_ms": 45_000, "cadence_cold_ms": 120_000}
    config = {"enabled": True, "model": "", **cadences, **config}
    return {"type": "sync", "id": id, "now": at(seconds), "config": config, "sessions": list(sessions)}


def checked(line):
    """A line of output, which must fit the shipped schema."""
    message = json.loads(line)
    SCHEMA.validate(message)
    return message


def reply_of(daemon, message):
    """From a `Daemon` in this process."""
    return checked(encode(daemon.answer(json.dumps(message).encode())))


def read_message(process, seconds=30):
    assert select.select([process.stdout], [], [], seconds)[0], f"no line in {seconds} s"
    return checked(process.stdout.readline())


def start_daemon(box, **options):
    process = box.start("emit", "--stdio", bufsize=0, **options)
    assert read_message(process)["protocol"] == "clawgs.emit.v2"
    return process


def exchange(process, message):
    process.stdin.write(json.dumps(message).encode() + b"\n")
    return read_message(process)


def thoughts(reply):
    return {update["session_id"]: update.get("thought") for update in reply["updates"]}
