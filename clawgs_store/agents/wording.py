"""Rules about text that all agents share."""

import re
from collections.abc import Iterable
from datetime import date

# Unicode's White_Space. `str.strip()` also takes U+001C to U+001F, which `clawgs.v2` keeps.
WHITE_SPACE = (
    " \t\n\r\x0b\x0c\x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)

# Text that starts like this is neither a task nor a question, in any agent's transcript.
WRAPPERS = (
    "<system-reminder",
    "<system>",
    "<command-name",
    "<command-message",
    "<command-args",
    "<command-stdout",
    "<command-stderr",
    "<bash-input",
    "<bash-stdout",
    "<bash-stderr",
    "<local-command-",
    "<user-prompt-submit-hook",
)

# A shorter reply is no action in a snapshot.
SHORTEST_SAID = 6

# Stands for a prompt that is only a picture.
PICTURE = "[Image]"

# The wrappers that agents put in one text with what the person typed.
_CONTEXT_TAGS = "system-reminder|ide_[a-z_]+|local-command-caveat|local-command-stdout|user-prompt-submit-hook"
_LEADING_CONTEXT = re.compile(rf"\s*<({_CONTEXT_TAGS})>.*?</\1>\s*", re.DOTALL)
_PLAN_OPENING = re.compile(
    r"\s*(?:(?:please )?implement (?:the following|this) plan|A previous agent produced the plan below)", re.IGNORECASE
)
_SAYS_NOTHING = re.compile(
    r"(?:[\W\d_]++|[a-z]\b|(?:hi|hey|hello|there|yes|yep|no|ok|okay|and|please|thanks|continue|go on|image)\b)*+",
    re.IGNORECASE,
)
_HEADING = re.compile(r"^#{1,6}[ \t]+(\S.*)", re.MULTILINE)
_RFC3339 = re.compile(
    r"(\d{4}-\d\d-\d\d)[Tt ](?:[01]\d|2[0-3]):[0-5]\d:(?:[0-5]\d|60)(?:\.\d+)?(?:[Zz]|[+-](?:[01]\d|2[0-3]):[0-5]\d)",
    re.ASCII,
)


def trim(text: str) -> str:
    return text.strip(WHITE_SPACE)


def is_wrapper(trimmed: str) -> bool:
    return trimmed.startswith(WRAPPERS)


def is_context(piece: str) -> bool:
    """Tell whether a piece from `split_context` is a wrapper."""
    return bool(_LEADING_CONTEXT.match(piece))


def split_context(text: str) -> list[str]:
    """Cut the closed wrappers off both ends of a text, and return all the pieces in order."""
    if "</" not in text:
        return [text]
    pieces, start = [], 0
    while wrapper := _LEADING_CONTEXT.match(text, start):
        pieces.append(trim(wrapper[0]))
        start = wrapper.end()
    rest = text[start:]
    end = rest.find("\n<system-reminder>") if trim(rest).endswith("</system-reminder>") else -1
    pieces += [rest] if end < 0 else [rest[:end].rstrip("\n"), rest[end + 1 :]]
    pieces = [piece for piece in pieces if trim(piece)]
    return pieces if len(pieces) > 1 else [text]


def joined(texts: Iterable[str]) -> str:
    return " ".join(filter(None, map(trim, texts)))


def is_rfc3339(text: str) -> bool:
    try:
        return bool((match := _RFC3339.fullmatch(text)) and date.fromisoformat(match[1]))
    except ValueError:
        return False


def title_from_prompt(text: str) -> str:
    """Return the prompt, or its heading if it hands over a plan: all such prompts open with the same words."""
    heading = _PLAN_OPENING.match(text) and _HEADING.search(text)
    return heading[1] if heading else text


def says_nothing(prompt: str) -> bool:
    """Tell whether a prompt, such as `1` or `ok`, would make a title that helps nobody."""
    return bool(_SAYS_NOTHING.fullmatch(prompt))
