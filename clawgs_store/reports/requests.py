"""Telling a prompt that asks for something from one that only moves the work along, such as "yes, push it"."""

import re

from clawgs_store.agents.wording import title_from_prompt

# Words that say nothing of a task: agreement, politeness, grammar, and the routine around a commit.
_ROUTINE_TEXT = """
    a about again ahead all also alright am an and any are as at awesome back be both branch but by can change changes
    check clear commit commits committed compact continue cool could create did do does doing done draft everything exit
    fine first for from get git go good great ha haha have hello hey hi hmm i i'd i'll i'm if in is it it's its just k
    keep last let let's lets lgtm like looks main make me merge merged more my need new next nice no nope not now of oh
    ok okay on one open option or out perfect please pls pr proceed pull push pushed ready remote request
    resume retry right run see
    should so sorry sounds stage staged start stop sure thank thanks that that's the them then these this those to too
    try unstaged up us want we well what will with would y yea yeah yep yes you yup
"""
_ROUTINE = frozenset(_ROUTINE_TEXT.split())
# In Chinese and Japanese, which have no spaces, two characters stand for a word.
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\W\d_]+(?:'[a-z]+)?")
_OBJECTION = re.compile(
    r"\A\W*(?:no|nope|wait|stop|actually|but)\b"
    r"|\b(?:don'?t|do not|never|instead|rather|wrong|revert|undo|should(?:n'?t| not)|i meant?)\b",
    re.IGNORECASE,
)
# A bare command, one that only sets up the session, or one for the person's own shell.
_NOT_FOR_THE_MODEL = re.compile(
    r"/\S*\s*\Z|/(?:add-dir|config|effort|export|mcp|model|name|permissions|plugin|rename|resume|theme)\s|!"
)
# What a prompt is about shows in its opening. The rest is often pasted.
OPENING = 400


def substance(prompt: str) -> int:
    """Count the different words in a prompt's opening that say something of a task."""
    return len(set(_WORD.findall(prompt[:OPENING].lower().replace("\u2019", "'"))) - _ROUTINE)


def is_request(prompt: str) -> bool:
    """Tell whether a prompt means something to a reader who has not seen the reply before it."""
    return substance(prompt) >= 2 and not _NOT_FOR_THE_MODEL.match(prompt[:OPENING])


def is_objection(prompt: str) -> bool:
    return bool(_OBJECTION.search(prompt[:OPENING]))


def gist(prompt: str) -> str:
    """Return a prompt's opening, or the heading of the plan that it hands over."""
    return title_from_prompt(prompt)[:OPENING]
