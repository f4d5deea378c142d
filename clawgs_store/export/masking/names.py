"""Credentials that are known by the name beside them, in settings, code, markup and prose."""

import re
from collections.abc import Iterator

from clawgs_store.export.masking.values import (
    NEXT_LINE,
    Secret,
    Value,
    is_code,
    is_mixed,
    is_placeholder,
    is_random,
    read_value,
)

# A word that the name of a credential holds, how the word may go on, and the credential's kind.
_WORDS = {
    "pass": (r"(?:word|wd|phrase|code|(?![a-z]))", "password"),
    "pw": (r"(?:d|(?<![a-z]pw)(?![a-z]))", "password"),
    "secret": ("", "secret"),
    "token": ("(?!iz|s)", "token"),
    "key": ("(?!word|board|s)", "key"),
    "credential": ("s?", "secret"),
    "auth": ("(?![a-z])", "secret"),
}
_REST_OF_NAME = r"(?P<suffix>[\w-]{0,40}+)"
_QUOTE = r"""\\?["'`]"""
_SPACE = r"(?:[ \t]|\\t|\x1b\[[\d;]{0,12}m){0,60}+"
_TYPE = r"(?:\[\d*\]|\??: ?&?(?:'static )?[\w.|\[\]? ]{1,24}?| string| text)"
# These say that the value belongs to the name.
_BINDS = "|".join(
    [
        rf"(?:{_QUOTE})?(?:,|/?>|</\w{{1,9}}>| \{{)?(?:{NEXT_LINE}|{_SPACE})(?:{_QUOTE}|<)?"
        rf"(?:\w{{0,12}}value|default|string(?=>))(?:{_QUOTE})?{_SPACE}[:=>]",  # A pair of a name and a value.
        rf"(?:{_QUOTE})?\]?\*{{0,2}}{_TYPE}?{_SPACE}(?::=|=>|\??=(?!=))",
        rf"(?:{_QUOTE})?\]?\*{{0,2}}{_SPACE}:(?!:)(?:-|\*\*(?!\*)| [|>][+-]?{NEXT_LINE})?",
        rf"(?:{_QUOTE})?>(?:<!\[cdata\[)?(?=[^<\s]{{3,2000}}+</)",  # An XML element.
    ]
)
# These only suggest it: a call's arguments, a sentence, a row of a table, a command's option, a `.netrc`.
_SUGGESTS = (
    rf"(?:{_QUOTE}\)?{_SPACE}(?:,|\|\||\?\?|or)|\(| (?:\|\||\?\?)){_SPACE}(?={_QUOTE})"
    r"|\*{0,2}(?: (?:for|of) \S{1,60}+)? (?:is|was|to)(?: now)?:? | for \S{1,60}: |[`*]{0,2}[ \t]{1,60}+(?:[|?] ++)?"
)
_NAMES = {
    re.compile(rf"{word}{ending}{_REST_OF_NAME}(?:(?P<binds>{_BINDS}){_SPACE}|{_SUGGESTS}(?![a-z]++\s[a-z]++\s))"): kind
    for word, (ending, kind) in _WORDS.items()
}
# What may follow the word and leave it as sure as before.
_QUALIFIER = re.compile(
    r"(?:[_-]?(?:prod|production|dev|development|staging|stage|test|live|local|qa|old|new|admin|root|value|key|base"
    r"|b64|base64|data|confirm|confirmation|v?\d+))*"
)
# What follows the word in the name of something else.
_OTHER_THING = re.compile(
    r"(?:file|path|dir|url|uri|endpoint|name|ids?|type|kind|length|len|size|count|limit|field|label|env|var|header"
    r"|prefix|ttl|at|mode|method|provider|policy|pattern|regex|ref|arn|hash|digest|fingerprint|error|required|enabled"
    r"|sock|audience|issuer|scopes?)$"
)
_SURE_KEY = re.compile(r"(?:api|access|secret|private|account|signing|encryption|master|role|license|client)[ _-]?$")
_PUBLIC_KEY = re.compile(
    r"(?:public|pub|publishable|cache|idempotency|primary|foreign|sort|partition|object|dedupe?|host|page|next)[ _-]?$"
)
_BEFORE_SPACE = re.compile(rf"(?:\s--?[a-z-]*|\benv \w*|#define \w*|\b(?:login|machine)\s+\S+(?:{NEXT_LINE}|\s+))$")
_PASSWORD_NAME = re.compile(r"[a-z_.]*(?:pass|pwd|secret)[a-z_]*\d?\W*$")


def find(text: str, lowered: str) -> Iterator[Secret]:
    """Find the values that have a credential's name."""
    for pattern, kind in _NAMES.items():
        position = 0
        while name := pattern.search(lowered, position):
            value = read_value(text, name.end())
            if not is_placeholder(value.text) and _is_credential(text, name, value, kind):
                yield Secret(value.start, value.end, kind)
                position = value.end
            else:
                # The value may hold another name, but a long one must not be read again for each name in it.
                position = max(name.end(), value.end - 200)


def _is_credential(text: str, name: re.Match[str], value: Value, kind: str) -> bool:
    """Say whether the value is a credential. The less sure its name is, the more the value must look like one."""
    before = name.string[max(0, name.start() - 100) : name.start()]
    word = text[name.start() : name.start("suffix")]
    if _OTHER_THING.search(name["suffix"]) or (kind in ("key", "token") and _PUBLIC_KEY.search(before[-14:])):
        return False
    if before.endswith("etc/") or (kind != "password" and value.text.startswith(("http://", "https://"))):
        return False
    is_variable = word.isupper() and name["binds"] == "="
    if not (value.is_quoted or is_variable) and is_code(value.text + ")" * text.startswith(")", value.end)):
        return False
    if not _is_sure(word, before, name["suffix"]):
        # A key with no other word in its name is most often a dictionary's.
        is_bare_key = kind == "key" and not before.endswith(("_", "?", "&")) and not word.isupper()
        if word in ("pass", "pwd", "pw") and name["binds"] and not name["suffix"] and not before[-1:].isalpha():
            return is_mixed(value.text) and not value.text.startswith(("/", "~"))
        return is_random(value.text) and not (is_bare_key and not value.text.isalnum())
    if not name["binds"] and not (name[0][-1] in " \t" and _BEFORE_SPACE.search(before) and not name["suffix"]):
        return is_mixed(value.text) if kind == "password" else is_random(value.text)
    if kind == "password" or is_variable:
        return value.is_quoted or is_variable or not _PASSWORD_NAME.match(value.text.lower())
    if len(value.text) < 8 or " " in value.text or value.text.isdigit():
        return False
    return value.is_quoted or is_mixed(value.text) or is_random(value.text)


def _is_sure(word: str, before: str, suffix: str) -> bool:
    """Say whether a name can hardly be anything but a credential's, given its telling word and what is around that."""
    if not _QUALIFIER.fullmatch(suffix) and not (word.isupper() and len(word) > 4 and suffix.startswith("_")):
        return False
    match word.lower():
        case "key":
            return bool(_SURE_KEY.search(before[-12:]))
        case "pass" | "pwd" | "pw":
            return before.endswith(("_", ".", ";", '"')) or (word.istitle() and before[-1:].isalpha())
        case "auth":
            return before.endswith(("_", '"')) and not suffix
        case _:
            return True
