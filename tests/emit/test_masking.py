import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clawgs_store.export.masking import MASK, mask

# Made-up keys are put together here, so that the repository holds nothing that looks like a real one.
RANDOM = "Zq81mVx0Lp42Rt7YbN5cKd93Hs6WfJ0aEu2GiO4T"
KEYS = [
    *(prefix + RANDOM for prefix in ("sk-", "sk-ant-api03-", "sk-or-v1-", "sk_live_", "ghp_", "github_pat_", "glpat-")),
    *(prefix + RANDOM for prefix in ("xoxb-1-", "xai-", "gsk_", "AIza", "hf_", "npm_", "pypi-Ag", "ya29.", "whsec_")),
    "AKIA" + RANDOM[:16].upper(),
    f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}",
]
KEY_BODY = "\n".join([RANDOM + RANDOM[:24]] * 3 + ["Qw=="])
BEGIN, END = (f"-----{edge} RSA PRIVATE KEY-----" for edge in ("BEGIN", "END"))


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("place", ["{}", "İ use {} here", '"line\\n{}"', "\x1b[1m{}\x1b[0m"])
def test_a_key_is_known_by_its_shape(key, place):
    assert mask(place.format(key)) == (place.format(MASK), 1)


@pytest.mark.parametrize(
    ("place", "secret"),
    [
        ("export DB_PASSWORD={} && run", "swordfish"),
        ("AWS_SECRET_ACCESS_KEY={}", "wJal/rXUtn+FEMI"),
        ("DEPLOY_TOKEN={}", "letmein"),
        ("password: {}\nuser: app", "swordfish"),
        ('password = "{}"', "correct horse battery"),
        ('api_key: str = "{}"', "abcdefghij"),
        ('{{"client_secret": "{}", "id": 1}}', "abcdefghij"),
        ('{{\\"apiKey\\": \\"{}\\"}}', "abcdefghij"),
        ("connect(password='{}')", "pässwörd"),
        ("https://host/?access_token={}&page=2", "a1b2c3d4e5"),
        ("Server=db;Pwd={};Database=shop", "sw0rdfish"),
        ("postgres://app:{}@db:5432/shop", "p@ss:w0rd"),
        ("redis://:{}@cache", "swordfish"),
        ("curl -H 'Authorization: Basic {}' host", "dXNlcjpwYXNz"),
        ("curl -H 'X-Api-Key: {}' host", "a1b2c3d4e5"),
        ("curl -s -u admin:{} host", "swordfish"),
        ("sent Bearer {}", RANDOM),
        ("Cookie: {}\nHost: shop", "sid=abc123; theme=dark"),
        ("tool login --password {} --verbose", "swordfish"),
        ("mysql -u root -p{} shop", "swordfish"),
        ("https://hooks.slack.com/services/{}", "T000/B000/" + RANDOM),
        (f"{BEGIN}\n{{}}\n{END}\n", KEY_BODY),
        (f"{BEGIN}\\n{{}}\\n{END}", KEY_BODY.replace("\n", "\\n")),
        (f"1\t{BEGIN}\n{{}}\n6\t{END}", "\n".join(f"{n}\t{line}" for n, line in enumerate(KEY_BODY.split(), 2))),
        (f"{BEGIN}\n{{}}", KEY_BODY[:100]),
        (f"{{}}\n{END}\n$ ", KEY_BODY[60:]),
    ],
)
def test_a_secret_is_known_by_its_place(place, secret):
    assert mask(place.format(secret)) == (place.format(MASK), 1)
    assert mask(place.format(MASK)) == (place.format(MASK), 0)


@pytest.mark.parametrize(
    "text",
    [
        "def login(user: str, password: str) -> None:",
        "token = read_token(path)",
        "self.password = password",
        "api_key = os.environ['API_KEY']",
        "password = form.password",
        "if token == expected_token_v2:",
        "max_tokens: 80, input_token: 123456789",
        "GITHUB_TOKEN=$TOKEN API_KEY=${API_KEY} SECRET=<yours>",
        "the password is checked, and a token expires",
        "PWD=/srv/app tests pass: 12345",
        "task-management-dashboard-component-2 sk-learn-compatible-estimators",
        "commit 3f786850e387550fdab836ed7e6dc881de23001b",
        "http://localhost:8000/users/@me ssh://git@host/repo",
        "",
    ],
)
def test_code_and_prose_about_secrets_are_left_alone(text):
    assert mask(text) == (text, 0)


def test_a_secret_that_two_rules_find_counts_once():
    assert mask(f"API_KEY=sk-{RANDOM} and TOKEN=ghp_{RANDOM}") == (f"API_KEY={MASK} and TOKEN={MASK}", 2)


def test_masked_json_is_still_json():
    document = json.dumps({"password": 'a"b\\c', "command": f'export TOKEN="{RANDOM}"\nls'})
    assert json.loads(mask(document)[0]) == {"password": MASK, "command": f'export TOKEN="{MASK}"\nls'}


@given(st.text(), st.sampled_from(KEYS), st.text())
def test_no_surroundings_hide_a_key(before, key, after):
    assert key not in mask(f"{before} {key} {after}")[0]
