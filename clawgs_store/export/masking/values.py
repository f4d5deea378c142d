"""Reads a value from text, and tells a credential from a placeholder or from the code that handles one."""

import re
from typing import NamedTuple

MASK = "[masked]"
LONGEST_VALUE = 16_000  # Twice an 8192-bit RSA key.

# A line break, also as a JSON string spells it, and what a diff, `cat -n`, `grep`, a quote or a comment puts after it.
NEXT_LINE = (
    r"[ \t]{0,40}+(?:\r?\n|(?:\\r)?\\n)(?:[^\s\\]{1,200}?[:-]\d{1,6}[:-])?"
    r"(?:[ \t+>#?|-]|\\t|//|\d{1,6}+(?=[\s:?|\\]):?){0,80}+"
)

_QUOTED = re.compile(
    r"""(?:[bru@l]|br|rb)?(?:\\"((?:[^"\\\n]|\\\\\\"|\\\\\\\\|\\u)*+)\\"|"{3}([^"\n]++)"{3}"""
    r"""|"((?:[^"\\\n]|\\.)*+)"|'((?:[^'\\\n]|\\.|'')*+)'|`([^`\n]*+)`)""",
    re.IGNORECASE,
)
# A bare value ends at the next parameter of a URL or a connection string, or at a tag. It may start with a quote that
# lost its partner where the text was cut.
_BARE = re.compile(r"""(?:\\?["'`])?((?:[^\s"'`\\\x1b&;<]++|[&;](?![A-Za-z_ ]{1,30}=)|<(?!/)|\\u|\\[^a-z\s"'\\])*+)""")
_PLACEHOLDER = re.compile(
    r"\[masked\]|\$(?:[A-Z_][A-Z0-9_]*|[a-zA-Z_]+\d?|\d)(?:$|[-.:\[/])|[$#%]?\{.*\}$|\$[{(]|\{\{|<.*>$"
    r"|%\w*%$|%\(?\w*\)?s$|--|[\W_]*$|\s.*\s$"
    r"|(?i:(?:[a-z_]+[_-])?x+$|\[?(?:redacted|hidden|filtered)\]?$|your[-_ ][a-z_ -]+$|.{0,12}(?:\.\.\.|\*\*\*)$"
    r"|(?:true|false|null|none|nil|undefined|str|string|bytes|bool|boolean|int|number|required|optional|await|new"
    r"|any|unknown|text|yes|no)\W*$)"
)
_CODE = re.compile(
    r"[&*!]?[A-Za-z_][\w.?:!>-]*[(\[<]|[&*!]?[A-Za-z_]+\d?(?:(?:\??\.|::|->)[A-Za-z_]+\d?)+\W*$|[(\[{=>]"
)
_WORDS = re.compile(r"[A-Z][a-z]{2,}|[a-z]{4,}|[A-Z]{5,}")
_LETTER_BESIDE_DIGIT = re.compile(r"[A-Za-z]\d|\d[A-Za-z]")


class Secret(NamedTuple):
    """Where a credential is in a text, and what kind it is, such as `GitHub token` or `password`."""

    start: int
    end: int
    kind: str


class Value(NamedTuple):
    """A string or a bare word, without its quotes."""

    start: int
    end: int
    text: str
    is_quoted: bool


def read_value(text: str, position: int) -> Value:
    """Return the value that starts at the position. It is empty if there is none."""
    limit = position + LONGEST_VALUE
    if quoted := _QUOTED.match(text, position, limit):
        start, end = quoted.span(quoted.lastindex or 0)
        return Value(start, end, text[start:end], is_quoted=True)
    bare = _BARE.match(text, position, limit)
    start, word = (bare.start(1), bare[1].rstrip(",;)}")) if bare else (position, "")
    return Value(start, start + len(word), word, is_quoted=False)


def is_placeholder(value: str) -> bool:
    """Say whether the value only stands for a credential, as `$TOKEN`, `<yours>` and `***` do."""
    return len(value) < 3 or bool(_PLACEHOLDER.match(value))


def is_code(value: str) -> bool:
    """Say whether a bare value is an expression, such as `form.password` or `read(path)`, and not `Xk9(VDMf2h5`."""
    if not _CODE.match(value):
        return False
    is_left_open = sum(map(value.count, "([{<")) > sum(map(value.count, ")]}>"))
    return not (is_left_open and value[-1] not in "([{<" and is_mixed(value) and not _WORDS.match(value))


def is_mixed(value: str) -> bool:
    """Say whether the value is one word with both letters and digits, as most passwords and few other words are."""
    return len(value) >= 6 and " " not in value and any(map(str.isdigit, value)) and any(map(str.isalpha, value))


def is_random(value: str) -> bool:
    """Say whether the value looks generated: it is long, mixes cases or digits, and is not mostly words."""
    if len(value) < 16 or not re.fullmatch(r"(?![.~]*/[a-z]+/)(?:base64:)?[\w+/=.~-]+", value):
        return False
    share_of_words = sum(map(len, _WORDS.findall(value))) / len(value)
    if len(_LETTER_BESIDE_DIGIT.findall(value)) >= 2:
        return share_of_words < 0.7
    return share_of_words < 0.5 and value.lower() != value != value.upper()
