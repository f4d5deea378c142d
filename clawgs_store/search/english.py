"""What search knows of English: the words that say nothing, and the forms of a word."""

import re
import sqlite3
from collections.abc import Collection
from contextlib import closing

_STOP_WORDS = """
a about after again all also am an and any are as at be because been before being both but by can could did do does
doing done for from had has have having he her here hers him his how i if in into is it its just me my no nor not of on
once only or other our out over own she should so some such than that the their them then there these they this those
through to too under until up us very was we were what when where which while who whom why will with would you your
aren couldn didn doesn don hadn hasn haven isn shouldn wasn weren won wouldn d ll m re s t ve
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

# The past forms that no rule of endings gives.
_IRREGULAR_VERBS = """
begin began begun, break broke broken, bring brought, build built, buy bought, catch caught, choose chose chosen,
come came, draw drew drawn, drive drove driven, eat ate eaten, fall fell fallen, feel felt, find found,
forget forgot forgotten, freeze froze frozen, get got, give gave given, go went gone, grow grew grown, hang hung,
hide hid hidden, hold held, keep kept, know knew known, leave left, lose lost, make made, mean meant, meet met,
overwrite overwrote overwritten, pay paid, rebuild rebuilt, rewrite rewrote rewritten, run ran, say said, see saw seen,
sell sold, send sent, show shown, sleep slept, speak spoke spoken, spend spent, stick stuck, take took taken,
teach taught, tell told, think thought, throw threw thrown, understand understood, write wrote written
"""
_IRREGULAR = {form: forms for forms in map(str.split, _IRREGULAR_VERBS.split(",")) for form in forms}


def _stems(words: Collection[str]) -> dict[str, str]:
    """Give each word's stem as `messages_fts` has it, by asking the same tokenizer."""
    listed = list(words)
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE VIRTUAL TABLE words USING fts5 (word, tokenize='porter unicode61', content='')")
        db.execute("CREATE VIRTUAL TABLE stems USING fts5vocab (words, instance)")
        db.executemany("INSERT INTO words (rowid, word) VALUES (?, ?)", enumerate(listed))
        return {listed[number]: stem for number, stem in db.execute("SELECT doc, term FROM stems")}


def forms(words: Collection[str]) -> tuple[dict[str, list[str]], dict[str, str]]:
    """Guess the other forms of each lower-case word, and give the stems of all. Some guesses are not words."""
    guesses = {word: _inflected(word) for word in words}
    stems = _stems(set(words).union(*guesses.values())) if words else {}
    found = {}
    for word in words:
        regular = {word, *(guess for guess in guesses[word] if stems[guess] == stems[word])}
        found[word] = sorted(regular.union(*(_IRREGULAR.get(form, ()) for form in regular)) - {word} - STOP_WORDS)
    return found, stems


def _inflected(word: str) -> set[str]:
    """Take off a word's ending, and put on each of the usual ones. Every guess costs a look at the index."""
    root = re.sub(r"(?<=..)(?:ions?|ings?|ies|ied|es|ed|ly|e|y|(?<!s)s)$", "", word)
    guesses = {root + ending for ending in ("", "e", "s", "es", "ed", "ing")} | {word + "s", word + "ed", word + "ing"}
    if word.endswith(("y", "ies", "ied", "ying")):
        guesses |= {root.removesuffix("y") + ending for ending in ("y", "ies", "ied", "ying")}
    if root.endswith(("at", "ct", "pt", "ss", "et", "ut", "rt")):
        guesses |= {root + "ion", root + "ions"}
    if root.endswith(("iz", "ur")):
        guesses.add(root + "ation")
    if root.endswith(("izat", "urat")):
        guesses |= {root[:-2] + ending for ending in ("e", "es", "ed", "ing")}
    if re.search(r"[^aeiou][aeiou][bglmnprt]$", root):
        guesses |= {root + root[-1] + "ed", root + root[-1] + "ing"}
    if root[-1] == root[-2]:
        guesses |= {root[:-1], root[:-1] + "s"}
    return guesses
