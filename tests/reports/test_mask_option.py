import pytest

from clawgs_store import History
from transcripts import Claude

TOKEN = "ghp_" + "Zq7Xw9Kv3Jm5" * 3
# Any part of it that a cut or a highlight could leave.
PARTS = ("ghp_", "Zq7X", "Kv3Jm5")


@pytest.fixture
def leaky(stored):
    """Sessions with a token across each length at which some text is cut."""
    sessions = []
    for number, length in enumerate((20, 55, 140, 185, 285, 385), 1):
        text = ("deploy the walrus " * 30)[:length] + f" {TOKEN} now"
        session = Claude(number, branch=f"b{number}").user(text).run(f"echo {text}", text)
        sessions.append(session.run("git commit", f"[main abc123{number}] {text}").say(text).user(f"Again {text}"))
    return stored(*sessions)


@pytest.mark.parametrize(
    "command",
    [
        ["search", "walrus", "-n", "0"],
        ["search", "walrus", "--json"],
        ["search", TOKEN],
        ["sessions"],
        ["sessions", "--json"],
        ["show", "last"],
        ["show", "last", "--outline"],
        ["show", "last", "--brief"],
        ["show", "last", "--find", "walrus", "--json"],
        ["report", "--since", "2026-03"],
        ["report", "--since", "2026-03", "--json"],
        ["query", "SELECT summary, substr(text, 1, 35), data(id) FROM events"],
        ["query", "SELECT title AS t, last_prompt AS p FROM sessions", "--csv"],
        ["query", "SELECT substr(command, 1, 40) FROM tool_calls"],
        ["query", "search_text", "-p", "words", "walrus"],
    ],
    ids=" ".join,
)
def test_no_part_of_a_credential_is_printed(leaky, command):
    assert "ghp_" in leaky.run(*command).stdout
    masked = leaky.run(*command, "--mask").stdout
    assert "deploy" in masked
    assert [part for part in PARTS if part in masked] == []


@pytest.mark.parametrize(
    "query",
    [
        ["search_text", "-p", "words", "password"],
        ["SELECT text, HIGHLIGHT(events_fts, 0, '<', '>') FROM events_fts('password')"],
        ["SELECT * FROM messages_fts"],
    ],
)
def test_the_search_index_gives_away_no_piece(stored, query):
    box = stored(Claude().user("Log in with password=Zebra7QuiltMango9x"))
    assert "Quilt" in box.run("query", *query).stdout
    masked = box.run("query", "--mask", *query).stdout
    assert "password=[masked]" in masked and "Quilt" not in masked


def test_a_masked_history_still_only_reads_and_leaves_the_first_as_it_was(leaky):
    assert "only reads" in leaky.run("query", "--mask", "DELETE FROM entries", status=1).stderr
    with History() as history, history.masked() as masked:
        event = history.conversation("last").page().events[0]
        assert TOKEN in history.source(event["id"])
        assert "[masked]" in masked.source(event["id"])
