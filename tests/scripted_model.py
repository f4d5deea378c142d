"""A model on loopback that answers from a script, in the three protocols that the real agents speak.

    model.script("Tidy up", Call("Bash", {"command": "make clean"}), "All tidy.")

A request takes the next step of the script whose trigger came last in what the model was told. A step is a reply's
text, a `Call`, a list of calls, or a function that makes one of these from the request's body.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from uuid import uuid4

INPUT_TOKENS, OUTPUT_TOKENS = 1000, 10
# For the requests that an agent makes for itself, such as for a title or a summary, and for unscripted prompts.
OTHERWISE = "Noted."


class Call(NamedTuple):
    name: str
    arguments: dict
    namespace: str = ""  # Codex's, for the tools of an MCP server


class ScriptedModel(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []  # the body of each, in order
        self._scripts, self._lock = {}, threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        """An agent that is interrupted or killed hangs up."""

    def script(self, trigger, *steps):
        self._scripts[trigger] = list(steps)

    def heard(self, text):
        """The latest request in which a prompt or a tool's result holds the text, or None."""
        return next((body for body in reversed(self.requests) if text in told(body)), None)

    def next_step(self, body):
        with self._lock:
            self.requests.append(body)
            text = told(body)
            trigger = max((trigger for trigger in self._scripts if trigger in text), key=text.rfind, default=None)
            steps = self._scripts.get(trigger)
            step = steps.pop(0) if steps and body.get("tools") else OTHERWISE
        return step(body) if callable(step) else step


def told(body):
    """The prompts and tool results of a request, as JSON."""
    items = body.get("messages") or body.get("input") or body.get("contents") or []
    theirs = [item for item in items if item.get("role") not in ("assistant", "model")]
    return json.dumps([item for item in theirs if item.get("type") != "function_call"], ensure_ascii=False)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "count" in self.path:
            return self.send("application/json", json.dumps(dict.fromkeys(("input_tokens", "totalTokens"), 1000)))
        step = self.server.next_step(body)
        text, calls = (step, []) if isinstance(step, str) else ("", step if isinstance(step, list) else [step])
        protocol = responses if "/responses" in self.path else messages if "/messages" in self.path else gemini
        events = list(protocol(body.get("model"), text, calls))
        if ":generateContent" in self.path:
            return self.send("application/json", json.dumps(events[-1]))
        names = [f"event: {event['type']}\n" if "type" in event else "" for event in events]
        lines = (f"{name}data: {json.dumps(event)}\n\n" for name, event in zip(names, events, strict=True))
        return self.send("text/event-stream", "".join(lines))

    def send(self, content_type, text):
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *args):
        pass


def messages(model, text, calls):
    """Anthropic's Messages, for Claude Code and Pi."""
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    message = {"id": f"msg_{uuid4().hex}", "type": "message", "role": "assistant", "model": model, "content": []}
    yield {"type": "message_start", "message": message | {"usage": usage}}
    blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": text})] if text else []
    for call in calls:
        start = {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": call.name, "input": {}}
        blocks.append((start, {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}))
    for index, (start, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if calls else "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}


def responses(model, text, calls):
    """OpenAI's Responses, for Codex."""
    response = {"id": f"resp_{uuid4().hex}", "model": model}
    yield {"type": "response.created", "response": response}
    reply = {"type": "message", "role": "assistant", "phase": "final_answer"}
    items = [reply | {"id": f"msg_{uuid4().hex}", "content": [{"type": "output_text", "text": text}]}] if text else []
    for call in calls:
        item = {"type": "function_call", "id": f"fc_{uuid4().hex}", "call_id": f"call_{uuid4().hex}", "name": call.name}
        namespace = {"namespace": call.namespace} if call.namespace else {}
        items.append(item | namespace | {"arguments": json.dumps(call.arguments)})
    for index, item in enumerate(items):
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS}
    yield {"type": "response.completed", "response": response | {"status": "completed", "usage": usage}}


def gemini(_, text, calls):
    parts = [{"text": text}] if text else []
    parts += [{"functionCall": {"name": call.name, "args": call.arguments}} for call in calls]
    yield {
        "responseId": uuid4().hex,
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": INPUT_TOKENS,
            "candidatesTokenCount": OUTPUT_TOKENS,
            "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
        },
    }
