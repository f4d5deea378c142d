"""Which back end and models the environment offers. Nothing here starts a program, so start-up never waits."""

import os
import re
import shutil

from clawgs_store.emit.protocol import BACKEND_NAMES

MODEL_VARIABLES = ("SWIMMERS_THOUGHT_MODEL", "SWIMMERS_THOUGHT_MODEL_2", "SWIMMERS_THOUGHT_MODEL_3")


def setting(name: str) -> str:
    return os.environ.get(name, "").strip()


def positive_setting(name: str, default: int) -> int:
    value = setting(name)
    return int(value) if re.fullmatch("[0-9]{1,9}", value) and int(value) else default


def grok_binary() -> str:
    return setting("CLAWGS_GROK_BIN") or "grok"


def named_backend(requested: str = "") -> str | None:
    """Return the back end that the client, or else the user, asked for by name."""
    return BACKEND_NAMES.get(requested or setting("CLAWGS_MODEL_BACKEND").lower())


def backend_for(model: str) -> str:
    """Choose the back end for a model that came without one. A name with a slash is OpenRouter's and never Grok's."""
    is_grok = "/" not in model and why_unusable("openrouter") and not why_unusable("grok")
    return "grok" if is_grok else "openrouter"


def why_unusable(backend: str) -> str | None:
    if backend == "grok":
        return None if shutil.which(grok_binary()) else "grok: grok binary not found"
    # A local server needs no key.
    if setting("OPENROUTER_API_KEY") or setting("CLAWGS_MODEL_BASE_URL"):
        return None
    return "openrouter: OPENROUTER_API_KEY not set"


def default_models(backend: str) -> list[str]:
    """Return the models to try, in order. For Grok, an empty name leaves the choice to it."""
    return list(filter(None, map(setting, MODEL_VARIABLES))) or ["" if backend == "grok" else "openrouter/free"]
