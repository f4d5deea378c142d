"""How a change came about: what was asked, what was turned down, and which checks ran."""

from typing import Any, NamedTuple

from clawgs_store.reports.authorship.context import Context


class Call(NamedTuple):
    timestamp: str
    event_id: int
    session_id: str


def tell(context: Context, calls: list[Call]) -> dict[str, Any]:
    """Gather the story of some calls of one session and its subagents, given in order."""
    prompts = (context.prompt(call.session_id, call.event_id, call.timestamp) for call in calls)
    return {"requests": list({prompt["event_id"]: prompt for prompt in prompts if prompt}.values())}
