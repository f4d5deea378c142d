"""Finds and hides credentials in text that is about to leave the machine.

A credential is known by its shape (`shapes`), by the name beside it (`names`), or by its place in an address, a header,
a command or a table (`places`). Each rule either consumes what it reads or reads a bounded amount, so time is linear.
Most patterns start with a literal, which `re` finds many times faster than an alternation.
"""

from clawgs_store.export.masking import names, places, shapes
from clawgs_store.export.masking.values import MASK, Secret

__all__ = ["MASK", "Secret", "find_secrets", "mask", "replace_secrets"]


def mask(text: str) -> str:
    """Return the text with each credential replaced by `[masked]`.

    Mask before you cut, wrap or highlight text, because a part of a credential no longer looks like one.
    """
    return replace_secrets(text, find_secrets(text))


def find_secrets(text: str) -> list[Secret]:
    """Return the credentials in the text, in order. Those that overlap are joined into one."""
    # With one ASCII character for each character, lowering the case keeps the offsets.
    text = text if text.isascii() else text.encode("ascii", "replace").decode()
    lowered = text.lower()
    found = [*shapes.find(text), *places.find(text, lowered), *names.find(text, lowered)]
    secrets: list[Secret] = []
    # The sort is stable, so a shape, which says the most, gives its kind to a value that also has a name.
    for secret in sorted(found, key=lambda secret: secret.start):
        if secrets and secret.start < secrets[-1].end:
            secrets[-1] = secrets[-1]._replace(end=max(secret.end, secrets[-1].end))
        else:
            secrets.append(secret)
    return secrets


def replace_secrets(text: str, secrets: list[Secret]) -> str:
    """Return the text with `[masked]` in place of what `find_secrets` found in it."""
    kept, position = [], 0
    for secret in secrets:
        kept.append(text[position : secret.start])
        position = secret.end
    return MASK.join([*kept, text[position:]])
