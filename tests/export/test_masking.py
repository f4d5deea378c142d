import base64
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clawgs_store.agents.edits import edit_text
from clawgs_store.export.masking import MASK, find_secrets, mask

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
    assert mask(place.format(key)) == place.format(MASK)


PLACES = [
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
    (f"1\t{BEGIN}\n2\t{{}}\n6\t{END}", KEY_BODY.replace("\n", "\n3\t")),
    (f"{BEGIN}\n{{}}", KEY_BODY[:100]),
    (f"{{}}\n{END}\n$ ", KEY_BODY[60:]),
    ("curl -u bob:{} https://example.test", "swordfish"),
    ("curl https://example.test \\\n  -u bob:{}", "swordfish"),
    ("curl -sSu 'bob:{}' host", "swordfish"),
    ("curl --user {}: host", RANDOM),
    ("smtp://bob@example.test:{}@smtp.example.test:587", "swordfish"),
    ("amqp://app:{}@queue", "sword/fish"),
    ("DB_PASSWORD_PROD={}", "swordfish"),
    ("DB_PASSWORD_REPLICA={}", "swordfish"),
    ("AZURE_OPENAI_KEY={}", RANDOM[:16]),
    ("password: {}", "Xk9(VDMf2h5M7q"),
    ("POSTGRES_PASSWORD: {}", "MyPassword2024!x"),
    ("DB_PASSWORD='{}'", "$ecretn8KUWYdF7q"),
    ("**Password:** `{}`", "swordfish"),
    ("**Password**: {}", "swordfish"),
    ("API Key: {}", RANDOM[:16]),
    ("- name: DB_PASSWORD\n  value: {}", "swordfish"),
    ('{{"name": "API_TOKEN",\n "value": "{}"}}', "abcdefghij"),
    ("password: |\n  {}\nuser: app", "swordfish"),
    ('SECRET_KEY = b"{}"', "abcdefghij"),
    ('var dbPassword string = "{}"', "swordfish"),
    ('char password[] = "{}";', "swordfish"),
    ('#define WIFI_PASSWORD "{}"', "swordfish"),
    ('private static final String STRIPE_KEY = "{}";', RANDOM),
    ("machine example.test login bob password {}", "swordfish"),
    ("machine example.test\n  login bob\n  password {}\n", "swordfish"),
    ("CREATE USER app IDENTIFIED BY '{}';", "swordfish"),
    ("CREATE USER app WITH PASSWORD '{}';", "swordfish"),
    ("<password>{}</password>", "swordfish"),
    ('<setting name="password" value="{}"/>', "swordfish"),
    ("docker login -u bob -p {} example.test", "swordfish"),
    ("docker login \\\n  -p {}", "swordfish"),
    ("sshpass -p '{}' ssh host", "swordfish"),
    ("The password for root is {} now", "sw0rdfish"),
    (" name | password\n------+---------\n bob  | {}\n(1 row)", "sw0rdfish"),
    ("id,password,role\n1,{},admin", "sw0rdfish"),
    (f"{BEGIN} {{}} {END}", KEY_BODY.replace("\n", " ")),
    (f'key = ("{BEGIN}\\n"\n  "{{}}\\n"\n  "{END}")', KEY_BODY.replace("\n", '\\n"\n  "')),
    ("key.pem\n{}", "MIIEvQ" + "IBADANBg" + KEY_BODY),
]
MARGINS = ["-", "+", "> ", "# ", "    12\t", "    12→", "conf/app.txt-12-", "conf/app.txt:12:", "    12\t+"]


@pytest.mark.parametrize(("place", "secret"), PLACES)
def test_a_secret_is_known_by_its_place(place, secret):
    assert mask(place.format(secret)) == place.format(MASK)
    assert find_secrets(place.format(MASK)) == []


def leaks(text, secret):
    return [part for part in re.findall(r"[\w=]{4,}", secret.replace("\\n", " ")) if part in text]


@pytest.mark.parametrize("margin", MARGINS)
def test_a_diff_or_a_listing_hides_no_secret(margin):
    for place, secret in [*PLACES, *(("{}", key) for key in KEYS)]:
        text = "".join(margin + line for line in place.format(secret).splitlines(keepends=True))
        assert not leaks(mask(f"app.txt\n{text}"), secret), text


def test_a_key_that_an_edit_replaces_is_masked_on_both_sides():
    new = KEY_BODY.swapcase()
    masked = mask(edit_text("key.pem", [(f"{BEGIN}\n{KEY_BODY}", f"{BEGIN}\n{new}"), (f"{new}\n{END}", END)]))
    assert not leaks(masked, f"{KEY_BODY} {new}")


def test_a_certificate_beside_a_key_is_left_alone():
    certificate = f"-----BEGIN CERTIFICATE-----\n{KEY_BODY}\n-----END CERTIFICATE-----\n"
    assert mask(f"{certificate}{BEGIN}\n{KEY_BODY}\n{END}\n{certificate}") == (
        f"{certificate}{BEGIN}\n{MASK}\n{END}\n{certificate}"
    )


@pytest.mark.parametrize(
    ("kind", "token"),
    [
        ("Anthropic key", "sk-ant-api03-" + RANDOM),
        ("Docker token", "dckr_pat_" + RANDOM),
        ("Vault token", "hvs." + RANDOM),
        ("Atlassian token", f"ATATT3{RANDOM}=0A1B2C3D"),
        ("DigitalOcean token", "dop_v1_" + "0a1b" * 16),
        ("Shopify token", "shpat_" + "0a1b" * 8),
        ("private key", base64.b64encode(f"{BEGIN}\n{KEY_BODY}".encode()).decode()),
    ],
)
def test_a_token_has_its_services_kind_even_beside_a_name(kind, token):
    assert find_secrets(f"TOKEN={token}") == [(6, 6 + len(token), kind)]
    assert mask(f"use {token}.") == f"use {MASK}."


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
        "PASSWORD_FILE=/run/secrets/db TOKEN_URL=https://example.test/v2/oauth2",
        "mysql -u root -p shop && mkdir -p build",
        "docker login example.test && docker run -u 1000:1000 -p 8080:80 shop",
        f"public_key = '{RANDOM}'",
        '["password", "username"]',
        "--- PASS: TestGetGitDirInPath_NotARepo (0.01s)",
        'print("password=" + password + "!")',
        "",
    ],
)
def test_code_and_prose_about_secrets_are_left_alone(text):
    assert mask(text) == text


def test_a_secret_that_two_rules_find_counts_once():
    assert len(find_secrets(f"API_KEY=sk-{RANDOM} and TOKEN=ghp_{RANDOM}")) == 2


def test_masked_json_is_still_json():
    document = json.dumps({"password": 'a"b\\c', "command": f'export TOKEN="{RANDOM}"\nls'})
    assert json.loads(mask(document)) == {"password": MASK, "command": f'export TOKEN="{MASK}"\nls'}


@given(st.text(), st.sampled_from(KEYS), st.text())
def test_no_surroundings_hide_a_key(before, key, after):
    assert key not in mask(f"{before} {key} {after}")
