"""What Gemini CLI's terminal title says. It starts with a sign of its state, as in `✋  Action Required (shop)`."""

from clawgs_store.agents.live import Live, State

SIGNS: dict[str, State] = {"✋": "needs_input", "✦": "busy", "◇": "idle"}


class GeminiLive(Live):
    def state_in_title(self, title: str) -> State | None:
        return SIGNS.get(title[:1])
