import json

from hypothesis import given, settings
from hypothesis import strategies as st

from clawgs_store.utils import jsonc

NOISE = st.lists(st.sampled_from([" ", "\n", "\r\n", "\t", '// ], "x\n', "/* ,] // */"]), max_size=3).map("".join)
ITEMS = st.lists(st.text('a"\\/*,]é'), max_size=3)


def document(data, items, trailing_comma):
    array = [token for item in items for token in (json.dumps(item), ",")][: None if trailing_comma else -1]
    tokens = ["{", '"b"', ":", "[", "]", ",", '"a"', ":", "{", '"b"', ":", "[", *array, "]", ",", "}", "}", ""]
    return "".join(data.draw(NOISE) + token for token in tokens)


def comments(text):
    return [match[0] for match in jsonc.COMMENT.finditer(text) if not match.lastindex]


@settings(max_examples=200)
@given(ITEMS, st.booleans(), st.data())
def test_an_item_is_added_and_taken_out_wherever_comments_and_commas_are(items, trailing_comma, data):
    text, keys = document(data, items, trailing_comma), ("a", "b", len(items))
    added = jsonc.put(text, keys, {"new": "//"})
    assert jsonc.loads(added) == {"b": [], "a": {"b": [*items, {"new": "//"}]}}
    assert comments(added) == comments(text)
    removed = jsonc.remove(added, keys)
    assert (jsonc.loads(removed), comments(removed)) == (jsonc.loads(text), comments(text))
    # Only an array that was empty may have its spacing changed.
    assert removed == text or not items


@settings(max_examples=200)
@given(ITEMS.filter(bool), st.booleans(), st.data())
def test_any_item_is_removed_or_replaced_and_every_comment_stays(items, trailing_comma, data):
    text, index = document(data, items, trailing_comma), data.draw(st.integers(0, len(items) - 1))
    for edited, middle in (jsonc.remove(text, ("a", "b", index)), []), (jsonc.put(text, ("a", "b", index), 1), [1]):
        assert jsonc.loads(edited)["a"]["b"] == [*items[:index], *middle, *items[index + 1 :]]
        assert comments(edited) == comments(text)
