import pytest

from clawgs_store import History
from clawgs_store.live.hook_state import MAX_DETAIL_LENGTH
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


def test_masked_sql_gets_no_piece_from_the_index_or_from_round_the_views(stored):
    said = "Log in with password=Zebra7QuiltMango9x"
    stored(Claude().user(said).run("cat notes", said + "\nand so on" * 200))
    queries = [
        "SELECT highlight(events_fts, 0, '<', '>') FROM events_fts('password')",
        "SELECT substr(text, 22) FROM events_fts WHERE text MATCH 'password'",
        "SELECT * FROM messages_fts",
        "SELECT term FROM events_fts_terms",
        "SELECT term FROM messages_fts_terms",
        "SELECT name FROM names UNION ALL SELECT name FROM names_fts UNION ALL SELECT name FROM main.names",
        "SELECT substr(text, 22) FROM main.texts",
        "SELECT substr(text, 22) FROM main.entry_texts",
        "SELECT substr(text, 22) FROM main.long_texts",
        "SELECT substr(text, 22) FROM main.events",
        "SELECT substr(data(id) ->> '$.message.content', 22) FROM events",
        "search_text",
    ]
    with History() as history, history.masked() as masked:

        def answer(reader, query):
            return str(list(reader.query(query, {"words": "password"}).rows)).lower()

        assert [query for query in queries if "quilt" not in answer(history, query)] == []
        assert [query for query in queries if "quilt" in answer(masked, query)] == []
        by_typo = "SELECT text FROM events WHERE id IN (SELECT value FROM json_each(search_ids('pasword')))"
        assert "password=[masked]" in answer(masked, "search_text")
        for reader in (history, masked):
            assert "log in with" in answer(reader, by_typo)


def test_a_command_that_a_hook_cut_in_a_credential_loses_that_piece(box):
    command = f"deploy {'x ' * 141}{TOKEN}"[:MAX_DETAIL_LENGTH]
    with History() as history:
        with history.db.writing():
            history.db.execute(
                """INSERT INTO running_agents (session_id, agent, state, source, cues, checked_at, asked_detail)
                VALUES ('a', 'claude', 'needs_input', 'hooks', '[]', '', ?)""",
                (command,),
            )
        with history.masked() as masked:
            assert "ghp_Zq7X" in history.live()[0]["current_tool_detail"]
            assert masked.live()[0]["current_tool_detail"].endswith("x x …")


def test_a_masked_history_still_only_reads_and_leaves_the_first_as_it_was(leaky):
    assert "only reads" in leaky.run("query", "--mask", "DELETE FROM entries", status=1).stderr
    with History() as history, history.masked() as masked:
        event = history.conversation("last").page().events[0]
        assert TOKEN in history.source(event["id"])
        assert "[masked]" in masked.source(event["id"])
