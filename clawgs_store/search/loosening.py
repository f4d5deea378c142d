"""Finding what else in the store may stand for each typed word: its forms, longer names, hashes and near spellings."""

import re
from itertools import groupby

from clawgs_store.ingest import names
from clawgs_store.ingest.searchable import SEPARATOR, spaced
from clawgs_store.search import english
from clawgs_store.search.lookup import Index
from clawgs_store.search.words import Query, Term, folded, phrase_of, terms_of

# Of a longer query, the later keywords count only toward the phrase.
MOST_KEYWORDS = 32
# A part of more names than this is a common word, and not half of a name that someone remembers.
MOST_NAMES = 60
SHORTEST_PART = 4
SHORTEST_HASH = 7
# Hexadecimal, and neither a word nor a small number.
_HASH = rf"(?=.*\d)(?=.*[a-f]|.{{{SHORTEST_HASH}}})[0-9a-f]{{4,64}}"
# Shorter words are all one letter apart from another.
SHORTEST_MISSPELLING = 5
MOST_CORRECTIONS = 3
LETTERS = "abcdefghijklmnopqrstuvwxyz"


def loosen(index: Index, query: Query) -> None:
    """Narrow a query's keywords to those that say something, and give each the other spellings that the store has."""
    keywords = list(map(_trimmed, query.telling))
    keywords = [term for number, term in enumerate(dict.fromkeys(keywords)) if number < MOST_KEYWORDS or term.is_fixed]
    keywords = keywords or query.terms[:MOST_KEYWORDS]
    forms, query.stems = english.forms({term.text for term in keywords if re.fullmatch("[a-z]{2,}", term.text)})
    guesses = {term: _guesses(term, forms.get(term.text, [])) for term in keywords}
    present = index.present(set(keywords).union(*guesses.values()))
    query.keywords = {term: [each for each in dict.fromkeys(guesses[term]) if each in present] for term in keywords}
    for term, others in query.keywords.items():
        # In a question, a plain word is sought inside names only where it was said, and `messages_fts` does that.
        if not (term.is_fixed or term.literal) and (query.is_few or term.text not in forms or term not in present):
            others += [name for name in longer_names(index, names.split(term.text)) if name not in (term, *others)]
    query.stretches = _stretches(query)

    for term, others in query.keywords.items():
        if term in present or others or index.titled(term):
            continue
        if not term.is_fixed and len(query.absent) + len(query.corrected) < MOST_CORRECTIONS:
            others += _near_spellings(index, term.text)
            if not others and term.text in forms and index.messages(term.expression):
                # A form that was not guessed, such as `notarize` for `notarization`.
                others.append(Term(query.stems[term.text].removesuffix("i"), is_prefix=True))
        (query.corrected if others else query.absent).append(term)


def _trimmed(term: Term) -> Term:
    """Drop the punctuation and the `'s` around a word, and the case of one that is no camelCase name."""
    if term.is_fixed or term.literal:
        return term
    text = re.sub(r"^[\W_]+|(?:['’]s)?[!-/:-@\[-`{-~’…]*$", "", term.text) or term.text
    return Term(text.lower() if text.isascii() and len(names.split(text)) == 1 else text)


def _guesses(term: Term, forms: list[str]) -> list[Term]:
    """List the spellings that might stand for a term, whether or not the store has them."""
    if not term.text.isascii():
        return [term._replace(text=text) for text in _normal_forms(term.text) if text != term.text]
    if term.is_fixed:
        return []
    if term.literal:
        number = term.literal.removeprefix("#")
        return [Term(f"{word} {number}") for word in ("pr", "pull", "issue", "issues") if number.isdecimal()]
    if re.fullmatch(_HASH, term.text):
        shorter = [Term(term.text[:length]) for length in range(SHORTEST_HASH, len(term.text))]
        return [Term(term.text, is_prefix=True), *shorter]
    file = re.sub(r"(?<=\w)[:(]\d.*", "", term.text)
    if file.count("/") > 1 or (file != term.text and "." in file):
        return [Term("/".join(file.split("/")[-2:]))]  # The same file, at another line or in another checkout.
    parts = names.split(term.text)
    restyled = [Term(gap.join(parts).lower()) for gap in (" ", "")]
    if len(parts) > 1 and term.text.isalnum():
        # `names` lacks those that are only deep in tool output, but the index finds them by their start.
        return [restyled[0], Term(term.text.lower(), is_prefix=True)]
    return [*map(Term, forms), *(each for each in restyled if each.tokens != term.tokens)]


def _normal_forms(text: str) -> list[str]:
    import unicodedata  # Most queries are ASCII.

    forms = (unicodedata.normalize(form, text.replace(SEPARATOR, "")) for form in ("NFC", "NFD"))
    return [spaced(form) or form for form in forms]


def longer_names(index: Index, parts: list[str]) -> list[Term]:
    """Find the camelCase names that have these parts in a row. The last of several parts may be cut short."""
    letters = "".join(parts).lower()
    if not SHORTEST_PART <= len(letters) <= names.LONGEST_NAME or not letters.isascii():
        return []
    candidates = index.names_with(letters, 50 * MOST_NAMES if parts[1:] else MOST_NAMES + 1)
    if len(candidates) > MOST_NAMES and not parts[1:]:
        return []
    found = set()
    for name in candidates:
        for match in re.finditer(letters, name.lower()):
            start, end = match.span()
            if (not start or names.is_hump(name, start)) and (parts[1:] or not name[end : end + 1].islower()):
                found.add(name.lower())
    return [Term(name) for name in sorted(found, key=lambda name: (len(name), name))[:MOST_NAMES]]


def _near_spellings(index: Index, typed: str) -> list[Term]:
    """Find the commonest words that are one slip away, or else those that start alike and are two away."""
    word = folded(typed)
    if not re.fullmatch(f"[a-z]{{{SHORTEST_MISSPELLING},{names.LONGEST_NAME}}}", word):
        return []
    # The slip is at or before the first letter where no word of the store goes on as this one does.
    sound = next(
        (n for n in range(len(word)) if not index.word_after(word[: n + 1]).startswith(word[: n + 1])), len(word)
    )
    slips = set()
    for place in range(sound + 1):
        head, tail = word[:place], word[place:]
        slips.add(head + tail[1:2] + tail[:1] + tail[2:])
        # Another first letter makes another word, as `horse` does of `worse`, unless the word is long.
        if place or len(word) > 6:
            slips |= {head + letter + rest for letter in ("", *LETTERS) for rest in (tail, tail[1:])}
    found = index.present([Term(slip) for slip in slips - {word}]) or index.present(_alike(index, word, sound))
    counts = {term: len(index.events(term.expression, limit=1000)) for term in found}
    ranked = sorted(found, key=lambda term: (-counts[term], term))
    return [term for term in ranked[:3] if counts[term] * 10 >= counts[ranked[0]]]


def _alike(index: Index, word: str, sound: int) -> list[Term]:
    if len(word) < 9 or sound < 4:
        return []
    from difflib import get_close_matches  # It takes longer to load than most searches do.

    following = [index.word_after(word[:sound])]
    while len(following) < 40 and following[-1].startswith(word[:sound]):
        following.append(index.word_after(following[-1] + "0"))
    return [Term(each) for each in get_close_matches(word, following, 3, 1 - 2.5 / len(word)) if each != word]


def _stretches(query: Query) -> list[Term]:
    """Cut a pasted message at its numbers and paths, which change from one run to the next."""
    # In a message the quotes are the program's. Elsewhere they are the person's, and must be obeyed.
    terms = terms_of(query.text.replace('"', " ")) if ":" in query.text else query.typed_terms

    def varies(term: Term) -> bool:
        return not term.is_fixed and bool(re.search(r"\d|[/\\]|\w\.\w|^['`‘].*['`’]", term.text))

    stretches = [phrase_of(list(run)) for is_varied, run in groupby(terms, varies) if not is_varied]
    is_enough = sum(len(stretch.tokens) for stretch in stretches) >= 3 and any(each.tokens[1:] for each in stretches)
    return list(dict.fromkeys(stretches)) if is_enough and any(map(varies, terms)) else []
