import json

from click.testing import CliRunner

from clawgs_store.cli.group import clawgs
from transcripts import Claude

TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3
KEY_LINES = ["Zq81mVx0Lp42Rt7YbN5cKd93Hs6WfJ0aEu2GiO4T" + ending * 24 for ending in "AB"]
KEY = "\n".join([f"-----BEGIN PRIVATE KEY{'-' * 5}", *KEY_LINES, "-----END PRIVATE KEY-----"])


def secrets(*args):
    result = CliRunner().invoke(clawgs, ["secrets", *args], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def listed(*args):
    return json.loads(secrets("--json", *args).stdout)


def test_each_credential_is_listed_once_with_where_it_first_appeared(stored):
    session = Claude().user("Go").run("cat .env", f"GH_TOKEN={TOKEN}\nDB_PASSWORD=hunter2").say(f"It is {TOKEN}")
    stored(session)
    token, password = listed()
    expected = {"kind": "GitHub token", "preview": "ghp_a1…e5F6", "name": "GH_TOKEN", "count": 2, "session_count": 1}
    assert token.items() >= {**expected, "session_id": session.id, "event_type": "tool_result"}.items()
    assert token["first_at"] < token["last_at"] and token["event_id"] == password["event_id"]
    assert (password["kind"], password["preview"], password["name"]) == ("password", "…", "DB_PASSWORD")


def test_no_output_holds_a_credential(stored):
    stored(Claude().user(f"password: my_pass_phrase_x! PASSWORD=monkey {TOKEN}").edit(f"/{TOKEN}"))
    for result in (secrets(), secrets("--json")):
        assert "GitHub token" in result.stdout
        assert not [secret for secret in (TOKEN[6:-4], "monkey", "phrase") if secret in result.output]


def test_a_private_key_is_the_same_in_a_file_a_diff_and_json(stored):
    stored(Claude().user(KEY).say(KEY.replace("\n", "\n+")).say(json.dumps(KEY)))
    assert [(row["kind"], row["count"]) for row in listed()] == [("private key", 3)]


def test_filters_narrow_the_events(stored):
    first, second = Claude().user("password=hunter2"), Claude(2).user("Go").say("Done").user(TOKEN)
    stored(first, second)
    token, _ = listed()
    assert [row["kind"] for row in listed("--session", first.id)] == ["password"]
    assert [row["kind"] for row in listed("--since", token["first_at"])] == ["GitHub token"]
    assert [row["kind"] for row in listed("--until", token["first_at"])] == ["password"]
    assert listed("--agent", "codex") == []
    assert "No credentials" in secrets("--agent", "codex").stderr
