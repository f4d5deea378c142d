"""Times the Claude Code hook against a bare Python start, and `status`. Run: python benchmarks/hook.py"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from sandbox import CLAWGS, Sandbox
from transcripts import Claude

ROUNDS = 40
LIMIT = 2.5


def run(command, data, env):
    """One large write, as an agent makes. `subprocess.run` would spend longer on its 4 kB pieces than the hook does."""
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, env=env) as process:
        process.stdin.write(data)
    assert process.returncode == 0


def main():
    with tempfile.TemporaryDirectory() as folder:
        box = Sandbox(Path(folder))
        transcript = Claude().user("fix the discount").run("pytest", "1 passed")
        event = {"session_id": transcript.id, "transcript_path": str(transcript.save(box.home)), "cwd": transcript.cwd}
        result = event | {"hook_event_name": "PostToolUse", "tool_name": "Bash"}
        hook = [CLAWGS, "claude-hook-notify", "--pid", str(os.getpid())]
        cases = {
            "python -c pass": ([sys.executable, "-c", "pass"], {}),
            "hook, Stop": (hook, event | {"hook_event_name": "Stop"}),
            "hook, 30 kB of tool output": (hook, result | {"tool_response": "a line\n" * 4300}),
            "hook, 1 MB of tool output": (hook, result | {"tool_response": "a line\n" * 143_000}),
            "hook, 8 MB of tool output": (hook, result | {"tool_response": "a line\n" * 1_000_000}),
            "status --line": ([CLAWGS, "status", "--line"], {}),
        }
        samples = {name: [] for name in cases}
        payloads = {name: json.dumps(payload).encode() for name, (_, payload) in cases.items()}
        for _ in range(ROUNDS):  # in turn, so that a change in load falls on all alike
            for name, (command, _) in cases.items():
                start = time.perf_counter()
                run(command, payloads[name], box.env)
                samples[name].append(time.perf_counter() - start)
    medians = {name: statistics.median(times) for name, times in samples.items()}
    ratios = {name: median / medians["python -c pass"] for name, median in medians.items()}
    for name, median in medians.items():
        print(f"{name:28} {median * 1000:6.1f} ms  {ratios[name]:5.2f} x")
    if any(ratio > LIMIT for name, ratio in ratios.items() if name.startswith("hook")):
        sys.exit(f"a hook took more than {LIMIT} times a bare start")


if __name__ == "__main__":
    main()
