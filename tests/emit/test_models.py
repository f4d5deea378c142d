import itertools
import json
import threading
import time
from email.utils import formatdate

import httpx
import psutil
import pytest

from clawgs_store.emit import backends
from emit.protocol import BUSY_SCREEN, cue, exchange, request, session, start_daemon, thoughts
from sandbox import eventually

WORKING = session(screen=BUSY_SCREEN)
SECRET = "Zq81mVx0Lp42Rt7YbN5cKd93Hs6WfJ0aEu2GiO4T"


def error_of(reply):
    return reply["metrics"].get("last_backend_error")


def test_openrouter_gets_the_key_and_one_user_message_past_any_proxy(sync, model, setenv, monkeypatch):
    monkeypatch.setattr(backends, "OPENROUTER_URL", httpx.URL(model.url))
    setenv(OPENROUTER_API_KEY=" key ", HTTP_PROXY=model.url, ALL_PROXY="socks5://127.0.0.1:1")
    sync(0, WORKING)
    message = {"role": "user", "content": model.prompts[0]}
    body = {"model": "openrouter/free", "max_tokens": 80, "messages": [message]}
    assert model.calls == [{"path": "/v1/chat/completions", "authorization": "Bearer key", "body": body}]


@pytest.mark.parametrize(("own_key", "sent"), [("", None), ("own", "Bearer own")])
def test_another_host_gets_its_own_key_and_never_openrouters(sync, model, setenv, own_key, sent):
    setenv(OPENROUTER_API_KEY="key", CLAWGS_MODEL_API_KEY=own_key)
    sync(0, WORKING)
    assert [call["authorization"] for call in model.calls] == [sent]


def test_a_redirect_is_not_followed(sync, model):
    model.respond = lambda body: (307, "moved", ("Location", f"{model.url}/elsewhere"))
    assert error_of(sync(0, WORKING)).endswith("HTTP 307: moved") and len(model.calls) == 1


def test_grok_is_not_handed_the_keys_of_other_hosts(sync, grok, setenv):
    grok('echo "keys:$OPENROUTER_API_KEY$CLAWGS_MODEL_API_KEY"')
    setenv(OPENROUTER_API_KEY="key", CLAWGS_MODEL_API_KEY="own")
    assert thoughts(sync(0, WORKING, backend="grok")) == {"a": "keys:"}


@pytest.mark.parametrize(
    ("key", "variable", "config", "thought", "error"),
    [
        ("", "", {}, None, None),
        ("key", "", {}, None, None),
        ("", "nonsense", {}, None, None),
        ("", "", {"model": "maker/small"}, None, "openrouter: OPENROUTER_API_KEY not set"),
        ("", "", {"model": "fast"}, "From Grok", None),
        ("key", "", {"model": "maker/small"}, "From OpenRouter", None),
        ("key", "", {"backend": "grok"}, "From Grok", None),
        ("key", "openrouter", {}, "From OpenRouter", None),
    ],
)
def test_a_key_or_a_grok_is_used_only_once_something_is_named(
    box, sync, model, grok, setenv, monkeypatch, key, variable, config, thought, error
):
    monkeypatch.setattr(backends, "OPENROUTER_URL", httpx.URL(model.url))
    model.respond = lambda body: "From OpenRouter"
    grok(f"touch {box.root}/ran; echo From Grok")
    setenv(CLAWGS_MODEL_BASE_URL="", OPENROUTER_API_KEY=key, CLAWGS_MODEL_BACKEND=variable, SWIMMERS_THOUGHT_MODEL="m")
    reply = sync(0, WORKING, **config)
    assert (thoughts(reply).get("a"), error_of(reply)) == (thought, error)
    assert len(model.calls) + (box.root / "ran").exists() == bool(thought)


def test_a_local_server_needs_no_key_and_may_answer_in_parts(sync, model):
    model.respond = lambda body: [{"type": "text", "text": " Testing "}, {"type": "image"}, {"text": "the cart"}]
    assert thoughts(sync(0, WORKING, backend="openrouter", model="small")) == {"a": "Testing the cart"}
    assert (model.calls[0]["authorization"], model.calls[0]["body"]["model"]) == (None, "small")


def test_a_blank_answer_is_asked_for_again_without_reasoning(sync, model):
    model.respond = lambda body: "Testing" if body.get("reasoning") == {"effort": "none", "exclude": True} else None
    assert thoughts(sync(0, WORKING)) == {"a": "Testing"}


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        ((429, "slow down"), "HTTP 429: slow down"),
        ((200, "<p>"), "not a chat completion: <p>"),
        ((200, '{"choices": [{"message": {"content": "Fix"}, "error": {"code": 502}}]}'), 'broke off: {"code":502}'),
        ("", "was blank"),
    ],
)
def test_models_are_tried_in_order_and_the_last_failure_is_named(sync, model, setenv, answer, reason):
    setenv(SWIMMERS_THOUGHT_MODEL="first", SWIMMERS_THOUGHT_MODEL_3="last")
    model.respond = lambda body: answer
    error = error_of(sync(0, WORKING))
    assert error.startswith("openrouter: last: ") and error.endswith(reason)
    assert model.calls[0]["body"]["model"] == "first"


@pytest.mark.parametrize("variables", [{"CLAWGS_MODEL_BASE_URL": "nonsense"}, {"CLAWGS_MODEL_API_KEY": "two\nlines"}])
def test_a_bad_setting_is_back_end_trouble_and_not_an_error(sync, model, setenv, variables):
    setenv(**variables)
    error = error_of(sync(0, WORKING))
    assert error.startswith("openrouter: ") and "lines" not in error


def test_a_dripping_answer_is_cut_off(sync, model, monkeypatch):
    monkeypatch.setattr(backends.OpenRouter, "time_limit", 0.3)
    model.respond = lambda body: (200, (time.sleep(0.02) or " " for _ in itertools.count()))
    assert error_of(sync(0, WORKING)).endswith("no answer within 0.3 s")


def test_calls_run_side_by_side(sync, model):
    all_arrived = threading.Barrier(12, timeout=10)
    model.respond = lambda body: f"Number {all_arrived.wait()}"
    reply = sync(0, *(session(str(number), BUSY_SCREEN) for number in range(12)))
    assert (reply["metrics"]["llm_calls"], list(thoughts(reply))) == (12, [str(number) for number in range(12)])


@pytest.fixture
def slow_model(model, setenv):
    """It answers once the event is set."""
    setenv(CLAWGS_MODEL_DEADLINE_MS=50)
    release = threading.Event()
    model.respond = lambda body: release.wait(30) and "Late"
    yield release
    release.set()


def test_a_slow_model_holds_back_no_cue_and_its_thought_comes_later(sync, model, slow_model):
    sessions = WORKING, session("b", action_cues=[cue("awaiting_user")])
    first = sync(0, *sessions)
    assert (list(thoughts(first)), first["metrics"]["llm_calls"], error_of(first)) == (["b"], 0, None)
    assert sync(20, *sessions)["updates"] == []
    slow_model.set()
    [late] = eventually(lambda: sync(40, *sessions)["updates"])
    assert (late["thought"], late["objective_changed"], len(model.calls)) == ("Late", True, 1)


def test_a_late_thought_about_finished_work_is_dropped(sync, model, slow_model):
    sync(0, WORKING)
    eventually(lambda: model.calls)
    model.respond = lambda body: "Fresh"
    slow_model.set()
    assert thoughts(sync(1, WORKING | {"action_cues": [cue("awaiting_user")]})) == {"a": None}
    assert eventually(lambda: thoughts(sync(2, WORKING)).get("a")) == "Fresh"


def test_failures_back_off_and_the_error_is_steady_until_a_call_succeeds(sync, model):
    model.respond = lambda body: (500, "down")
    called_at = []
    for seconds in range(0, 460, 15):
        assert error_of(sync(seconds, WORKING, cadence_warm_ms=15_000, cadence_cold_ms=15_000)).endswith("down")
        called_at += [seconds] * (len(model.calls) - len(called_at))
    assert called_at == [0, 30, 90, 210, 450]
    model.respond = lambda body: "Back"
    reply = sync(1000, WORKING)
    assert (thoughts(reply), error_of(reply)) == ({"a": "Back"}, None)


@pytest.mark.parametrize(
    ("header", "next_call"),
    [
        (lambda: "1000", 1100),
        (lambda: formatdate(time.time() + 950, usegmt=True), 1000),
        (lambda: "1", 100),
        (lambda: "soon", 100),
        (lambda: "nan", 100),
    ],
    ids=["seconds", "date", "short", "words", "nan"],
)
def test_retry_after_is_honoured(sync, model, header, next_call):
    model.respond = lambda body: "Back" if model.calls[1:] else (429, "slow down", ("Retry-After", header()))
    for seconds in range(0, next_call, 100):
        assert error_of(sync(seconds, WORKING, cadence_cold_ms=45_000)).endswith("HTTP 429: slow down")
    assert len(model.calls) == 1
    assert thoughts(sync(next_call, WORKING, cadence_cold_ms=45_000)) == {"a": "Back"}


def test_retry_after_holds_back_other_models_and_queued_calls_though_one_call_succeeded(
    sync, model, setenv, monkeypatch
):
    monkeypatch.setattr(backends.OpenRouter, "calls_at_once", 1)
    setenv(SWIMMERS_THOUGHT_MODEL="first", SWIMMERS_THOUGHT_MODEL_2="second")
    model.respond = lambda body: (503, "busy", ("Retry-After", "300")) if len(model.calls) == 2 else "Fine"
    sessions = [session(name, BUSY_SCREEN) for name in "abc"]
    assert thoughts(sync(0, *sessions)) == {"a": "Fine"}
    sync(200, *sessions, model="third")
    assert len(model.calls) == 2
    assert thoughts(sync(400, *sessions)) == {"b": "Fine", "c": "Fine"}


def test_choosing_another_model_ends_the_back_off(sync, model):
    model.respond = lambda body: "Fine" if body["model"] == "good" else (404, "no such model")
    sync(0, WORKING, model="bad")
    assert thoughts(sync(15, WORKING, model="good")) == {"a": "Fine"}


@pytest.mark.parametrize(
    ("backend", "error"),
    [
        ("", None),
        ("openrouter", "openrouter: OPENROUTER_API_KEY not set"),
        ("Codex-CLI", "grok: grok binary not found"),
    ],
)
def test_without_a_model_health_never_flaps(sync, backend, error):
    replies = [sync(0, backend=backend), *(sync(seconds, WORKING, backend=backend) for seconds in (1, 2, 100))]
    assert {error_of(reply) for reply in replies} == {error}


@pytest.mark.parametrize(
    "screen",
    [
        f"{BUSY_SCREEN}export TOKEN=ghp_{SECRET}",
        f"{BUSY_SCREEN}password=\x1b[1m{SECRET[-12:]}\x1b[0m",
        f"password={SECRET[-12:]}" + " ok" * 262,
        f"{SECRET[9:]}\n{BUSY_SCREEN}",
    ],
    ids=["whole", "coloured", "cut by us", "cut by the client"],
)
def test_a_secret_on_the_screen_never_reaches_the_model(sync, model, screen):
    sync(0, session(screen=screen))
    assert "[masked]" in model.prompts[0] and SECRET[-8:] not in model.prompts[0]


def test_grok_gets_its_flags_and_a_private_prompt_that_is_then_deleted(box, sync, grok, setenv):
    grok(f'cd {box.root}; echo "$@" >args; ls -ld "$2" "${{2%/*}}" >modes; cat "$2" - >prompt; echo " Testing "')
    setenv(CLAWGS_GROK_MAX_TURNS="3", CLAWGS_GROK_WORKDIR="/srv/empty")
    assert thoughts(sync(0, WORKING, model="fast")) == {"a": "Testing"}
    flag, prompt_file, rest = (box.root / "args").read_text().split(maxsplit=2)
    assert flag == "--prompt-file" and not (box.root / prompt_file).parent.exists()
    assert rest == "--output-format plain --no-alt-screen --max-turns 3 --cwd /srv/empty -m fast\n"
    assert [line[:10] for line in (box.root / "modes").read_text().splitlines()] == ["drwx------", "-rw-------"]
    assert "make test" in (box.root / "prompt").read_text()


@pytest.mark.parametrize(
    ("script", "error"),
    [
        ("echo not signed in >&2; exit 3", "grok: exit status 3: not signed in"),
        ("true", "grok: the answer was blank"),
        ("sleep 60", "grok: no answer within 1 s"),
    ],
)
def test_groks_failures_are_named(sync, grok, monkeypatch, script, error):
    if "sleep" in script:
        monkeypatch.setattr(backends.Grok, "time_limit", 1)
    grok(script)
    assert error_of(sync(0, WORKING, backend="grok")) == error


def test_a_daemon_that_ends_takes_its_grok_calls_with_it(box, grok):
    grok("sleep 60")
    daemon = start_daemon(box, env={"CLAWGS_MODEL_DEADLINE_MS": "1", "CLAWGS_MODEL_BACKEND": "grok"})
    exchange(daemon, request(0, WORKING))
    children = eventually(psutil.Process(daemon.pid).children)
    assert daemon.communicate(json.dumps(request(1, WORKING)).encode(), timeout=30)[1] == b""
    assert not any(child.is_running() for child in children)
    assert list(box.root.glob("clawgs-grok-*")) == []
