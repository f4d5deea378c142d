"""The text that a shell command puts in a file, as far as the command itself shows it."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator

from clawgs_store.reports.authorship.changes import Change, Hunk, changes_in

_HEREDOC = re.compile(
    r"""^([^\n]*?)(?<!<)<<-?[ \t]*\\?(['"]?)(\w+)\2([^\n]*)\n(.*?)^[ \t]*\3$""", re.MULTILINE | re.DOTALL
)
_TARGET = re.compile(r"""(?:(?<![\d&=>-])(>>?)|\btee( -a)? )[ \t]*(?:"([^"\n]+)"|'([^'\n]+)'|([^\s;&|<>()]+))""")
_PRINTED = re.compile(r"""\b(echo|printf)((?:[ \t]+(?:-[neE]+|'[^']*'|"(?:[^"\\]|\\.)*"))+)([ \t]*(?:>|\|)[^\n;&]*)""")
_QUOTED = re.compile(r"""'([^']*)'|"((?:[^"\\]|\\.)*)\"""")
_IN_PLACE = re.compile(r"\b(?:g?sed|perl)\b[^\n|;&]*? (?:-\w*i|--in-place)")
_SUBSTITUTION = re.compile(r"""(?<![\w/.-])[\d,$]*s([/|#@,!])((?:\\.|(?!\1)[^\\])+)\1((?:\\.|(?!\1)[^\\])*)\1""", re.S)
_SCRIPT_WRITES = re.compile(r"""\.write(?:_text|lines)?\(|writeFile(?:Sync)?\(""")
_STRING = re.compile(r"""('''|\"\"\"|`)(.*?)\1|(['"])((?:\\.|(?!\3)[^\\\n])*)\3""", re.DOTALL)
_PATH = re.compile(r"(?<![\w./~@-])[\w./~@-]*\w\.\w{1,10}(?![\w(])")
_PATCHES = re.compile(r"\bgit\b.* apply\b|\bpatch\b")
_ENTERS = re.compile(r"""\s*cd (['"]?)([^\n;&|$'"]+?)\1 *(?:&&|;|\n)""")
_ESCAPES = {"n": "\n", "t": "\t"}


def changes_by(command: str) -> list[Change]:
    """List what a command wrote through a here-document, `echo`, `printf`, `sed`, `perl`, a patch or a script."""
    changes: list[Change] = []
    rest = command
    if "<<" in command:
        for before, quote, _, after, body in _HEREDOC.findall(command):
            changes += _from_heredoc(f"{before} {after}", body, bool(quote))
        rest = _HEREDOC.sub(r"\1\4", command)
    for program, arguments, redirection in _PRINTED.findall(rest) if ">" in rest or "tee" in rest else ():
        words = [single or double for single, double in _QUOTED.findall(arguments)]
        text = " ".join(words) if program == "echo" else "\n".join(words[1:] or words)
        changes += _redirected(redirection, _unescaped(text) if program == "printf" or "-e" in arguments else text)
    if _IN_PLACE.search(rest):
        hunks = [Hunk(_signed("+", _unescaped(new))) for _, _, new in _SUBSTITUTION.findall(rest)]
        paths = dict.fromkeys(_PATH.findall(_SUBSTITUTION.sub(" ", rest)))
        changes += [Change(path, hunks, is_everywhere=True) for path in paths]
    changes += _from_script(rest)
    entered = _ENTERS.match(command)
    return [change._replace(path=posixpath.join(entered[2] if entered else "", change.path)) for change in changes]


def _from_heredoc(line: str, body: str, is_quoted: bool) -> Iterator[Change]:
    if re.search(r"\b(?:cat|tee)\b", line) and _TARGET.search(line):
        # The shell expands these in a here-document whose word is not quoted.
        is_literal = is_quoted or not re.search(r"[$`\\]", body)
        yield from _redirected(line, body, is_exact=is_literal and "|" not in line.partition("tee ")[0].rstrip("| "))
    elif _PATCHES.search(line):
        body = re.sub(r"^(?:diff --git .*\n(?:\w.*\n)*)?--- .*\n\+\+\+ (?:b/)?([^\t\n]*).*", r"\1", body, flags=re.M)
        yield from changes_in(body.removesuffix("\n"))
    else:
        yield from _from_script(body)


def _redirected(line: str, text: str, is_exact: bool = False) -> Iterator[Change]:
    for arrows, appends, *spellings in _TARGET.findall(line):
        is_whole_file = is_exact and arrows != ">>" and not appends
        yield Change("".join(spellings), [Hunk(_signed("+", text))], is_whole_file)


def _from_script(script: str) -> Iterator[Change]:
    """Take a script's strings as written to the files that it names.

    One that replaces text quotes the old beside the new, so a line that it holds twice was there before.
    """
    if not _SCRIPT_WRITES.search(script):
        return
    strings = [long or _unescaped(short) for _, long, _, short in _STRING.findall(script)]
    paths = [string for string in strings if _PATH.fullmatch(string)]
    texts = [string.split("\n") for string in strings if string not in paths]
    uses = Counter(line for lines in texts for line in set(lines))
    hunks = [Hunk([("+" if uses[line] == 1 else " ") + line for line in lines]) for lines in texts]
    yield from (Change(path, hunks) for path in dict.fromkeys(paths))


def _signed(sign: str, text: str) -> list[str]:
    return [sign + line for line in text.removesuffix("\n").split("\n")]


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text, flags=re.DOTALL)
