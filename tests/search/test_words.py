"""The query parser and the highlighter, against a real FTS5 index."""

import re
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clawgs_store.ingest.searchable import spaced
from clawgs_store.search.patterns import required_text
from clawgs_store.search.snippets import marked, snippet
from clawgs_store.search.words import BadQuery, Query, match_expression

SYNTAX = [*"\"'*-+^:(){}.,_ \t\n\0“”\\%", "AND", "OR", "NOT", "NEAR", "text", "\udcff", "\u200b", "\u0301"]
WORDS = ["foo", "Foo", "food", "bar", "a", "1", "café", "CAFE", "数", "据", "データ", "ΟΔΟΣ", "Привет", "й", "İ", "ß"]


def joined(parts, longest):
    return st.lists(parts, max_size=longest).map("".join)


def is_indexed_match(typed, text):
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE VIRTUAL TABLE t USING fts5 (text)")
        db.execute("INSERT INTO t VALUES (?)", (spaced(text) or text,))
        return bool(db.execute("SELECT 1 FROM t WHERE t MATCH ?", (match_expression(typed),)).fetchone())


@settings(max_examples=300)
@given(joined(st.sampled_from(SYNTAX + WORDS) | st.text(max_size=3), 10))
def test_nothing_typed_is_a_syntax_error(typed):
    assert not is_indexed_match(typed, "qqqqzzzz") or "q" in typed.lower()
    assert "".join(text for text, _ in marked(Query(typed), "some 数据 text")) == "some 数据 text"


@settings(max_examples=200)
@given(joined(st.sampled_from([*"'-+^:(){}., ", "AND", "NOT", *WORDS]), 8).filter(lambda text: re.search(r"\w", text)))
def test_pasted_text_finds_itself(text):
    assert is_indexed_match(text, f"before {text} after")
    assert is_indexed_match(f'"{text}"', f"before {text} after")


@settings(max_examples=300)
@given(joined(st.sampled_from([*'"*- ', *WORDS]), 4), joined(st.sampled_from([*"  -_.", *WORDS]), 12))
def test_the_highlighter_agrees_with_the_index(typed, text):
    assert Query(typed, "exact").is_in(text) == is_indexed_match(typed, text)


@pytest.mark.parametrize(
    ("typed", "text", "is_found"),
    [
        ("foo-bar", "use foo-bar here", True),
        ("foo-bar", "bar, then foo", False),
        ("don't", "I don't know", True),
        ("a.py", "edit src/a.py now", True),
        ("TODO: x", "# TODO: x", True),
        ("cats OR dogs", "cats", False),
        ("bar foo", "foo and bar", True),
        ('"bar foo"', "foo and bar", False),
        ("“bar foo”", "foo and bar", False),
        ('"bar foo', "foo and bar", True),
        ("migrat*", "two migrations", True),
        ("migrat", "two migrations", False),
        ('"two migr"*', "two migrations", True),
        ("foo -> bar", "foo bar", True),
        ("cafe", "Café", True),
        ("数据", "修改数据库的连接", True),
        ("据数", "修改数据库的连接", False),
        ("テスト", "このテストは失敗する", True),
        ("오류", "연결오류가 났다", True),
        ("parse_config", "请修改parse_config函数", True),
        ("config函数", "请修改parse_config函数", True),
    ],
)
def test_what_typed_words_find(typed, text, is_found):
    assert is_indexed_match(typed, text) == is_found


REGEX_PARTS = [
    *"abB.|()[]^$*+?{},-\\ é",
    "{2}",
    "{0,1}",
    "(?:",
    "(?!",
    "(?x)",
    r"\.",
    r"\b",
    r"\x61",
    r"\1",
    "ab",
    "[ab]",
]


@pytest.mark.filterwarnings("ignore::FutureWarning")
@settings(max_examples=500)
@given(joined(st.sampled_from(REGEX_PARTS), 6))
def test_a_scan_skips_no_text_that_its_pattern_matches(pattern):
    try:
        query = Query(pattern, "regex")
    except BadQuery:
        return
    alphabet = ["", *"aAb.É ]-,"]
    texts = {a + b + c for a in alphabet for b in alphabet for c in alphabet}
    part = required_text(pattern, "regex").lower()
    assert [text for text in texts if query.is_in(text) and part not in text.lower()] == []


def test_a_scan_is_narrowed_by_the_longest_literal():
    assert required_text(r"port 80\d+ (open|shut)", "regex") == "port 80"
    assert required_text(r"colou?r\.css", "regex") == "r.css"


def test_an_overlong_query_is_refused():
    with pytest.raises(BadQuery, match="at most 2,000"):
        Query("word " * 500)


def test_a_snippet_is_cut_where_the_words_are_together():
    text = "alpha alone. " + "filler " * 200 + "\nthen alpha\t\tmeets Beta " + "filler " * 200
    pieces = snippet(Query("beta alpha"), text, 60)
    assert [text for text, is_match in pieces if is_match] == ["alpha", "Beta"]
    line = "".join(text for text, _ in pieces)
    assert line.startswith("…then alpha meets Beta filler") and line.endswith("filler…") and len(line) <= 62


@given(st.text("ab \n\t", max_size=400), st.text("ab \n.", max_size=400), st.integers(30, 200))
def test_a_snippet_always_shows_its_match(before, after, width):
    assert ("needle", True) in snippet(Query("needle"), f"{before} needle {after}", width)
