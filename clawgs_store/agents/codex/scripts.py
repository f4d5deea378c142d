"""The commands in a script of Codex's `exec` tool, for the releases that do not record them as calls."""

import re
from typing import NamedTuple

# The closing quote may be missing, or each quote of a broken script would be read to its end.
_STRING = r"""(?:"(?:[^"\\\n]++|\\.)*+"?+|'(?:[^'\\\n]++|\\.)*+'?+|`(?:[^`\\]++|\\.)*+`?+)"""
# Strings and comments are matched too, so that a call which is only quoted in one is passed over.
_CALL = re.compile(
    rf"""{_STRING}|//[^\n]*
    |tools\.(exec_command|shell_command|write_stdin)\(\s*\{{((?:{_STRING}|[^{{}}"'`]++)*+)
    |(?:const|let|var)\s+(\w+)\s*=\s*({_STRING})(?=\s*[;\n])""",
    re.VERBOSE | re.DOTALL,
)
_FIELD = re.compile(rf"""["']?(\w++)["']?(?:\s*:\s*({_STRING}|\w+))?\s*(?:,|$)|{_STRING}|\w+""", re.DOTALL)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}


class ScriptCall(NamedTuple):
    """A command, or a look at the output of one that is still running."""

    command: str | None
    workdir: str | None
    polled_session: str | None


def calls_in(script: str) -> list[ScriptCall]:
    """List a script's calls to the shell. The command is None where the script computes it."""
    constants: dict[str, str] = {}
    calls = []
    for tool, fields, name, literal in _CALL.findall(script) if "_command" in script or "_stdin" in script else ():
        if name:
            constants[name] = literal
        elif tool:
            given = {key: constants.get(value or key, value) for key, value in _FIELD.findall(fields)}
            command = _string(given.get("cmd") or given.get("command"))
            calls.append(ScriptCall(command, _string(given.get("workdir")), given.get("session_id")))
    return calls


def _string(literal: str | None) -> str | None:
    if not literal or literal[0] not in "\"'`":
        return None
    text = _ESCAPE.sub(lambda m: chr(int(m[1][1:], 16)) if m[1][1:] else _ESCAPED.get(m[1], m[1]), literal[1:-1])
    # JavaScript writes a character beyond U+FFFF as two escapes.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
