"""One exchange with the real engine and a canned model, the same on every run."""

from concurrent.futures import Future

from msgspec.structs import replace

from clawgs_store.emit.engine import Engine
from clawgs_store.emit.models import Models
from clawgs_store.emit.protocol import HELLO, Request, Session, cue_evidence, default_config, parse_instant
from clawgs_store.extract.types import ActionCue

SCREEN = """\
$ pytest tests/test_cart.py
tests/test_cart.py::test_discount_applies_once PASSED
tests/test_cart.py::test_discount_rounds_down PASSED
tests/test_cart.py::test_empty_cart_costs_nothing PASSED
3 passed in 0.21s
"""


class CannedModel(Models):
    may_call = True

    def ask(self, prompt: str) -> Future[str]:
        call: Future[str] = Future()
        call.set_result("Checking the cart's discount fix")
        return call


def exchange() -> dict[str, object]:
    cue = ActionCue("commit_ready", "active", "transcript", "deterministic", cue_evidence()["commit_ready"])
    session = Session(
        session_id="demo:codex:1",
        state="busy",
        exited=False,
        tool="codex",
        cwd="/demo/project-a",
        replay_text=SCREEN,
        token_count=144_379,
        context_limit=256_000,
        last_activity_at=parse_instant("2026-04-01T15:29:58Z"),
        commit_candidate=True,
        action_cues=[cue],
    )
    config = replace(default_config(), agent_prompt="", terminal_prompt="")
    request = Request("sync", "demo-sync-1", parse_instant("2026-04-01T15:30:00Z"), config, [session])
    response = Engine("demo-stream").sync(request, {}, CannedModel())
    return {"demo": "emit", "hello": HELLO, "request": request, "response": response}
