"""The made-up transcripts of `demo extract`, and what it prints for them."""

from clawgs_store.extract.library import extract_jsonl_str
from clawgs_store.extract.types import ExtractOptions

CLAUDE = """\
{"type":"user","timestamp":"2026-04-01T15:29:40Z","message":{"role":"user","content":"Round the cart total to cents"}}
{"type":"assistant","timestamp":"2026-04-01T15:29:44Z","message":{"role":"assistant","content":[{"type":"tool_use",\
"id":"edit-1","name":"Edit","input":{"file_path":"/demo/claude-project/cart.py"}}]}}
{"type":"user","message":{"role":"user","content":[{"type":"tool_result","tool_use_id":"edit-1","content":"Edited"}]}}
{"type":"assistant","timestamp":"2026-04-01T15:29:51Z","message":{"role":"assistant","stop_reason":"end_turn",\
"usage":{"input_tokens":4,"cache_read_input_tokens":18200},"content":[{"type":"text","text":"Shall I run the tests?"}]}}
"""

CODEX = """\
{"type":"session_meta","payload":{"id":"demo","cwd":"/demo/codex-project"}}
{"type":"event_msg","payload":{"type":"user_message","message":"Find out why the cart test fails"}}
{"type":"event_msg","payload":{"type":"token_count","info":{"last_token_usage":{"input_tokens":9400}}}}
{"type":"response_item","timestamp":"2026-04-01T15:29:58Z","payload":{"type":"function_call","name":"exec_command",\
"call_id":"run-1","arguments":"{\\"cmd\\":\\"pytest tests/test_cart.py\\"}"}}
"""

SAMPLES = {"claude": CLAUDE, "codex": CODEX}
DEFAULT_SAMPLE = "codex"


def example(tool: str, options: ExtractOptions) -> dict[str, object]:
    path = f"embedded:examples/demo/{tool}-sample.jsonl"
    output = extract_jsonl_str(tool, path, SAMPLES[tool], f"/demo/{tool}-project", options=options)
    return {"demo": "extract", "tool": tool, "input_path": path, "input_jsonl": SAMPLES[tool], "output": output}
