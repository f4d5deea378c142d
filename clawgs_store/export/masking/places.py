"""Credentials that are known by their place in an address, a header, a statement, a command or a table."""

import re
from collections.abc import Iterator

from clawgs_store.export.masking.values import Secret, is_code, is_mixed, is_placeholder, is_random, read_value

_QUOTE = r"""(?:\\?["'])?"""
# Each pattern reads lower-cased text, and its one group that matched is the credential.
_PLACES = [
    (kind, re.compile(pattern))
    for kind, pattern in (
        (
            "credential in an address",
            r"""://(?:[^\s/:"']{0,200}+:(?!\d+[/?#])([^\s/"']{1,200})@|([a-z0-9]{20,200}+)@"""
            r"""|[^\s/:@"'\[]{1,200}+:(?!\d+\b)([^\s@"']{1,100}+)@[\w.-]"""
            r"|(?:hooks\.slack\.com/(?:services|workflows|triggers)|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,}))",
        ),
        ("signature", r"sig(?:nature)?=([\w%+/=-]{20,})"),
        ("token", r"bearer +(?=[a-z._~+/-]{0,40}\d)([\w.~+/=|-]{12,})"),
        (
            "authorization header",
            rf"authorization{_QUOTE}\]? ?(?:[:=,]|=>) *{_QUOTE}"
            r"(?:(?:bearer|basic|token|bot|apikey|key) +([\w.~+/=:|-]{6,})|(?=[a-z_-]{0,40}\d)([\w+/=-]{16,}+)(?! \w))",
        ),
        ("cookie", rf"""cookie{_QUOTE}[: ] *{_QUOTE}([\w.-]{{1,100}}+=[^\n"'\\]{{6,}})"""),
        ("password", r"""identified (?:with \w{1,40} )?by\s+(?:'([^'\n]{3,200})'|\\?"([^"\\\n]{3,200})\\?")"""),
        ("password", r"""password(?:(?<=[ (]password) e?|\()'([^'\s]{3,200})'(?!\w)"""),
    )
]

# The commands that take a password after a short option.
_COMMANDS = {
    "-u": ("curl",),
    "-U": ("curl", "smbclient"),
    "--user": ("curl",),
    "--proxy-user": ("curl",),
    "-p": ("mysql", "mariadb", "sshpass", " login ", "mongo"),
    "-P": ("sqlcmd", "zip ", "mosquitto"),
    "-a": ("redis-cli", "valkey-cli"),
    "-w": ("ldap",),
}
_OPTION = re.compile(r"-(?<![\w-]-)(?:(?P<long>-(?:proxy-)?user)[ =]|(?P<short>[sSfLkvi]{0,5}[uU]|[pPaw])) *")
_COMMAND_END = re.compile(r"(?<!\\)(?<!\\\r)\n|&&|[|;] ")
_LONGEST_COMMAND = 2000

_PASSWORD_COLUMN = re.compile(r"password(?=[ *\"]{0,40}+[|,\t\r\n])")
_LONGEST_HEADER = 500


def find(text: str, lowered: str) -> Iterator[Secret]:
    """Find the values that stand where a credential does."""
    for kind, pattern in _PLACES:
        for match in pattern.finditer(lowered):
            start, end = match.span(match.lastindex or 0)
            if not is_placeholder(text[start:end]):
                yield Secret(start, end, kind)
    yield from _in_commands(text)
    yield from _in_tables(text, lowered)


def _in_commands(text: str) -> Iterator[Secret]:
    """Find the passwords in commands such as `curl -u` and `docker login -p`."""
    position = 0
    while option := _OPTION.search(text, position):
        position = option.end()
        flag = "-" + (option["long"] or option["short"][-1])
        earliest = max(0, option.start() - _LONGEST_COMMAND)
        start, command = max((text.rfind(name, earliest, option.start()), name) for name in _COMMANDS[flag])
        has_user = _COMMANDS[flag][0] == "curl"
        # `user:password` is telling enough by itself, and a request's body may run over many lines before it.
        if start < 0 or (not has_user and _COMMAND_END.search(text, start, option.start())):
            continue
        if command in ("mysql", "mariadb") and option[0].endswith(" "):
            continue  # It asks for the password, and the next word is the database.
        value = read_value(text, position)
        position, password = value.end, value.text
        if has_user:
            user, _, password = password.partition("%" if command == "smbclient" else ":")
            if not password and is_random(user):
                yield Secret(value.start, value.start + len(user), "key")
        if not is_placeholder(password) and not re.fullmatch(r"[\d.]+:[\d.:]+", password):
            yield Secret(value.end - len(password), value.end, "password")


def _in_tables(text: str, lowered: str) -> Iterator[Secret]:
    """Find the cells under a heading that says `password`, in Markdown, CSV or a database client's output."""
    position = 0
    while heading := _PASSWORD_COLUMN.search(lowered, position):
        earliest = max(0, heading.start() - _LONGEST_HEADER)
        start = max(earliest, text.rfind("\n", earliest, heading.start()) + 1)
        position = _line_end(text, heading.end())
        header = text[start:position]
        separator = max("|,\t", key=header.count)
        if separator not in header or re.search(r"[(){}=;]", header):
            continue
        column = text.count(separator, start, heading.start())
        while position < len(text):
            row = text[position + 1 : _line_end(text, position + 1)]
            cells = row.split(separator)
            if len(cells) == header.count(separator) + 1:
                cell = cells[column].strip(" \r`*\"'")
                if is_mixed(cell) and not is_placeholder(cell) and not is_code(cell):
                    offset = position + 1 + sum(map(len, cells[:column])) + column + cells[column].index(cell)
                    yield Secret(offset, offset + len(cell), "password")
            elif "---" not in row:
                break
            position += len(row) + 1


def _line_end(text: str, position: int) -> int:
    end = text.find("\n", position)
    return len(text) if end < 0 else end
