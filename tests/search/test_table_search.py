"""The search box of Datasette's `events` table."""

from urllib.parse import urlencode

from sandbox import eventually
from served import Served
from transcripts import Claude


def test_the_box_finds_what_the_command_does_and_raw_mode_keeps_fts5s_syntax(box):
    Claude(1).user("hello").say("two migrations call computeCartTotal").say("请修改数据库").save(box.home)
    served = Served(box)

    def texts(words, **more):
        rows = served.get(f"/clawgs/events.json?{urlencode({'_search': words, '_shape': 'array', **more})}").json()
        return [row["text"] for row in rows]

    eventually(lambda: texts("hello"))
    for words in ("migration", "CartTotal", "migratoins", "which migration calls the cart total?"):
        assert texts(words) == ["two migrations call computeCartTotal"]
    assert texts("数据") == ["请修改数据库"]
    assert (len(texts(" ")), texts("giraffe")) == (3, [])
    assert len(texts("hello OR migrat*", _searchmode="raw")) == 2
