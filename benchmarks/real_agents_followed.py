"""Runs the real OpenCode, Copilot CLI and Cline against a scripted model while `watch` follows them.

Run: python benchmarks/real_agents_followed.py PATH, where PATH lists the folders with `node` and the three programs.
It fails unless the followed store holds the script's turns and equals a fresh import. The agents try to reach their
makers' servers, so give it a network of its own that has only loopback, as `unshare -n` does.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from rows import public_rows
from sandbox import Sandbox, eventually
from scripted_model import Call, ScriptedModel
from transcripts import write

MODEL, KEY = "claude-sonnet-4-5", "made-up-key"
FIRST, SECOND = "Mend", "Recheck"
COMMIT = "git init -q && git add -A && git -c user.name=a -c user.email=a@example.com commit -m Fix"
SLOW = "sleep 6"


def opencode(box, url, file):
    provider = {"anthropic": {"options": {"baseURL": f"{url}/v1", "apiKey": KEY}}}
    settings = {"model": f"anthropic/{MODEL}", "provider": provider, "autoupdate": False}
    write(box.home / ".config/opencode/opencode.json", json.dumps(settings).encode())
    box.env["OPENCODE_DISABLE_MODELS_FETCH"] = "1"
    return (
        lambda prompt, session: ["opencode", "run", *(["-s", session] if session else []), prompt],
        lambda command: Call("bash", {"command": command, "description": "Run it"}),
        Call("read", {"filePath": file}),
        Call("edit", {"filePath": file, "oldString": "1", "newString": "2"}),
    )


def copilot(box, url, file):
    provider = {"BASE_URL": url, "TYPE": "anthropic", "API_KEY": KEY}
    box.env |= {f"COPILOT_PROVIDER_{name}": value for name, value in provider.items()} | {"COPILOT_MODEL": MODEL}
    return (
        lambda prompt, session: ["copilot", "--allow-all", *([f"--resume={session}"] if session else []), "-p", prompt],
        lambda command: Call("bash", {"command": command, "description": "Run it", "initial_wait": 60}),
        Call("view", {"path": file}),
        Call("edit", {"path": file, "old_str": "1", "new_str": "2"}),
    )


def cline(box, url, file):
    login = ["cline", "auth", "-p", "anthropic", "-k", KEY, "-m", MODEL]
    subprocess.run(login, env=box.env, check=True, capture_output=True)
    settings = box.home / ".cline/data/settings/providers.json"
    providers = json.loads(settings.read_text())
    providers["providers"]["anthropic"]["settings"]["baseUrl"] = f"{url}/v1"
    settings.write_text(json.dumps(providers))
    return (
        # The second prompt is a session of its own.
        lambda prompt, _: ["cline", "--act", f"{prompt} it"],
        lambda command: Call("run_commands", {"commands": [command]}),
        Call("read_files", {"files": [{"path": file}]}),
        Call("editor", {"path": file, "old_text": "1", "new_text": "2"}),
    )


def follow(agent, box, model):
    file = write(box.root / "shop/cart.py", b"total = 1\n")
    command, shell, read, edit = agent(box, model.url, str(file))
    model.script(FIRST, [read, shell("false")], edit, shell(SLOW), shell(COMMIT), "Mended.")
    model.script(SECOND, shell("git log -1"), "Checked.")
    box.run("import")
    box.start("watch")

    def start(prompt, session=None):
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
        box.processes.append(subprocess.Popen(command(prompt, session), env=box.env, cwd=file.parent, **quiet))
        return box.processes[-1]

    running = start(FIRST)
    eventually(lambda: box.sql("SELECT 1 FROM tool_calls WHERE command = ? AND outcome = 'unknown'", SLOW), 120)
    print(
        "  during a call:",
        [(one["agent"], one["state"], bool(one["session_id"])) for one in box.json("status", "--json")],
    )
    assert running.wait(120) == 0
    assert start(SECOND, *box.column("SELECT session_id FROM sessions")).wait(120) == 0
    time.sleep(2)

    followed = public_rows(box.db)
    box.run("import", "--home", box.home, "--db", box.root / "fresh.db")
    assert followed == public_rows(box.root / "fresh.db"), "the followed store differs from a fresh import"
    assert sorted(box.column("SELECT outcome FROM tool_calls")) == ["failed", *["ok"] * 5]
    assert box.column("SELECT file_path FROM file_edits") == [str(file)]
    assert box.column("SELECT subject FROM commits") == ["Fix"]
    assert box.sql("SELECT count(*), sum(input_tokens) FROM usage") == [(7, 7000)]
    print("  equals a fresh import:", {table: rows.total() for table, rows in followed.items() if rows})
    print("  unknown records:", box.sql("SELECT * FROM unknown_records"))


def main(path, *names):
    for agent in [agent for agent in (opencode, copilot, cline) if agent.__name__ in names or not names]:
        print(agent.__name__, flush=True)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as root, ScriptedModel() as model:
            box = Sandbox(Path(root).resolve())
            box.env["PATH"] = f"{path}:{box.env['PATH']}"
            try:
                follow(agent, box, model)
            finally:
                box.stop_all()


if __name__ == "__main__":
    main(*sys.argv[1:])
