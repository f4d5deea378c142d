"""Hides secrets in text that is about to leave the machine, for a model or in an export.

A secret is known by its shape (`ghp_...`) or by its place (`password=...`). Every pattern starts with a literal, which
`re` finds many times faster than an alternation, and each either consumes what it reads or reads a bounded amount, so
time is linear.
"""

import re
from collections.abc import Iterator

MASK = "[masked]"
_LONGEST_VALUE = 16_000  # Twice an 8192-bit RSA key.

_BODY = "[A-Za-z0-9_-]"
# A service's prefix, and what follows it in that service's keys.
_KEY_SHAPES = {
    "sk": rf"-(?={_BODY}{{0,60}}[A-Z0-9]){_BODY}{{20,}}|_(?:live|test)_\w{{16,}}",
    "rk_live_": r"\w{16,}",
    "gsk_": r"\w{40,}",
    "gh": r"[pousr]_\w{20,}",
    "github_pat_": r"\w{20,}",
    "glpat-": rf"{_BODY}{{16,}}",
    "xox": r"[a-z][-.][A-Za-z0-9.-]{10,}",
    "xa": r"pp-\d-[A-Za-z0-9-]{16,}|i-[A-Za-z0-9]{32,}",
    "A": rf"(?:KIA|SIA)[A-Z0-9]{{16}}\b|Iza{_BODY}{{30,}}|GE-SECRET-KEY-1\w{{40,}}",
    "ya29.": rf"{_BODY}{{20,}}",
    "GOCSPX-": rf"{_BODY}{{20,}}",
    "SG.": rf"{_BODY}{{16,32}}\.{_BODY}{{20,}}",
    "hf_": r"[A-Za-z0-9]{30,}",
    "npm_": r"[A-Za-z0-9]{30,}",
    "pypi-Ag": rf"{_BODY}{{30,}}",
    "whsec_": r"[A-Za-z0-9+/=]{20,}",
    "eyJ": rf"{_BODY}{{8,1000}}+\.{_BODY}{{8,}}+(?:\.{_BODY}*)?",
}
# A key starts a word, or follows an escape such as the `\n` of a JSON string or the end of a colour code.
_STARTS_WORD = r"(?:(?<![A-Za-z0-9]{0})|(?<=\\[nrt]{0})|(?<=[0-9\[]m{0})|(?<=%[0-9A-F]{{2}}{0}))"
_KEYS = [
    re.compile(f"{prefix}{_STARTS_WORD.format(prefix)}(?:{rest})", re.ASCII)
    for prefix, rest in zip(map(re.escape, _KEY_SHAPES), _KEY_SHAPES.values(), strict=True)
]

# The patterns from here on read lower-cased text, and their one group that matched is the secret.
_QUOTED = r"""\\"([^"\\\n]{3,2000}+)\\"|"((?:[^"\\\n]|\\.){3,2000}+)"|'([^'\n]{3,2000}+)'|`([^`\n]{3,2000}+)`"""
_VALUE = rf"""(?:{_QUOTED}|\\?["']?([^\s"'`\\=>:][^\s"'`\\]{{2,}}+))"""
_BREAK = r"(?:\s|\\[nr]){1,40}+"
_LINE_NUMBER = r"(?:\d{1,6}(?:[\s?:|]|\\t){1,8}+)?"
_KEY_LINE = rf"(?:(?:proc-type|dek-info|version|comment): [^\n\\]*+|{_LINE_NUMBER}[a-z0-9+/=]{{16,}}+)"
_LAST_KEY_LINE = rf"{_LINE_NUMBER}[a-z0-9+/=]++(?={_BREAK}{_LINE_NUMBER}-----)"
_PLACES = [
    re.compile(pattern, re.ASCII)
    for pattern in (
        rf"private key(?: block)?-----{_BREAK}({_KEY_LINE}(?:{_BREAK}{_KEY_LINE})*+(?:{_BREAK}{_LAST_KEY_LINE})?)",
        r"://[^\s/:@\"']{0,200}+:(?!\d+/)([^\s/\"']{1,200})@",
        r"://(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,})",
        r"://([a-z0-9]{20,200}+)@",
        r"bearer +(?=[a-z._~+/-]{0,40}\d)([\w.~+/=-]{12,})",
        r"authorization\\?[\"']?[:=] *\\?[\"']?(?:bearer|basic|token|bot|apikey) +([\w.~+/=:-]{6,})",
        r"cookie\\?[\"']?: *\\?[\"']?([\w.-]{1,100}+=[^\n\"'\\]{6,})",
        r"sig(?:nature)?=([\w%+/=-]{20,})",
        r"curl [^\n]{0,300}? (?:-u|--user)[ =]?[\"']?[^\s:]{0,100}+:([^\s\"'\\]+)",
        rf"mysql\w{{0,5}} (?:[^\n]{{0,200}}? )?-p{_VALUE}",
        rf"sshpass -p ?{_VALUE}",
    )
]

# How the names of secrets end. Each is followed by an assignment, or is a command's option followed by a space.
_NAME_ENDINGS = {
    "pass": r"(?:word|wd|phrase|(?<=[_.-]pass))",
    "pwd": r"(?<=[_;]pwd)",
    "secret": r"(?:_key_base)?",
    "token": "",
    "key": "(?:{})".format(
        "|".join(
            rf"(?<={kind}key)|(?<={kind}[_-]key)"
            for kind in ("api", "access", "secret", "private", "account", "signing", "encryption", "master", "role")
        )
    ),
    "credential": "s?",
    "auth": r"(?<=[_\"]auth)",
}
_ASSIGNS = r"""(?P<sign>\\?["']?\]?[ \t]{0,40}(?::=|=>|(?:: ?(?:str|string) ?)?=|:)[ \t]{0,40}| )"""
_NAMED = {word: re.compile(word + rest + _ASSIGNS, re.ASCII) for word, rest in _NAME_ENDINGS.items()}
_ASSIGNED_VALUE = re.compile(_VALUE, re.ASCII)
# Where an unquoted value gives way to the next parameter of a URL or a connection string, or to a bracket.
_VALUE_END = re.compile(r"[&;][a-z_ ]{1,30}=|(?<![,;)}])[,;)}]++$")
_OPTION_NAME = re.compile(r"--[a-z-]*$")
_PLACEHOLDER = re.compile(
    r"\[masked\]|\$[{(a-z_][\w{}().: -]*$|\$?\{.*\}$|\$[{(]|\{\{|<.*>$|[*x.]+$|--"
    r"|(?:true|false|null|none|nil|undefined|str|string|bytes|bool|boolean|int|number|required|optional|await|new)\W*$"
)
_CODE = re.compile(r"[a-z_][\w.?:]*[(\[<]|[a-z_]+(?:\??\.[a-z_]+)+\W*$|[(\[{]")

_KEY_FOOTER = re.compile(r"-----END [A-Z ]{0,20}PRIVATE KEY")
_KEY_LINES_BACKWARDS = re.compile(r" *\n\s*([A-Za-z0-9+/=]++(?:\s++[A-Za-z0-9+/=]{16,}+)*+(?:\s++[A-Za-z0-9+/=]++$)?)")


def mask(text: str) -> tuple[str, int]:
    """The text with each secret replaced by `[masked]`, and how many there were. Masking twice changes nothing."""
    kept, position = [], 0
    for start, end in sorted(_secrets(text)):
        if start >= position:
            kept.append(text[position:start])
        position = max(position, end)
    return MASK.join([*kept, text[position:]]), len(kept)


def _secrets(text: str) -> Iterator[tuple[int, int]]:
    # One byte for each character keeps the offsets, which `str.lower` alone does not.
    narrow = text if text.isascii() else text.encode("ascii", "replace").decode()
    lowered = narrow.lower()
    for pattern in _KEYS:
        for match in pattern.finditer(narrow):
            yield match.span()
    for pattern in _PLACES:
        for match in pattern.finditer(lowered):
            if not _PLACEHOLDER.match(match[match.lastindex or 0]):
                yield match.span(match.lastindex or 0)
    for word, pattern in _NAMED.items():
        yield from _named_values(word, pattern, narrow, lowered)
    yield from _beheaded_keys(narrow)


def _named_values(word: str, pattern: re.Pattern[str], text: str, lowered: str) -> Iterator[tuple[int, int]]:
    position = 0
    while name := pattern.search(lowered, position):
        position = name.end()
        if name["sign"] == " " and not _OPTION_NAME.search(lowered, max(0, name.start() - 30), name.start()):
            continue
        if not (value := _ASSIGNED_VALUE.match(lowered, position, position + _LONGEST_VALUE)):
            continue
        start, end = value.span(value.lastindex or 0)
        quoted = end < value.end()
        if not quoted and (cut := _VALUE_END.search(lowered, start, end)):
            end = cut.start()
        is_setting = text[name.start()].isupper() and text[name.start() + 1].isupper() and name["sign"] == "="
        if _is_secret(lowered[start:end], quoted or is_setting, any_word=word in ("pass", "pwd") or is_setting):
            yield start, end
        position = end


def _is_secret(value: str, literal: bool, any_word: bool) -> bool:
    """Tells a secret from the code that handles one, such as `token = read_token()` or `password: str`."""
    if not value or _PLACEHOLDER.match(value) or (not literal and _CODE.match(value)):
        return False
    if any_word:
        return literal or not any(name in value for name in ("password", "passwd", "pwd"))
    if len(value) < 8 or " " in value or value.isdigit():
        return False
    return literal or any(map(str.isdigit, value))


def _beheaded_keys(text: str) -> Iterator[tuple[int, int]]:
    """The lines before a private key's last one, for when its first has scrolled off a screen."""
    previous_end = 0
    for footer in _KEY_FOOTER.finditer(text):
        backwards = text[max(previous_end, footer.start() - _LONGEST_VALUE) : footer.start()][::-1]
        if lines := _KEY_LINES_BACKWARDS.match(backwards):
            yield footer.start() - lines.end(1), footer.start() - lines.start(1)
        previous_end = footer.end()
