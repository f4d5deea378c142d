"""The scripted model, obeying the last line of the last message in place of a script.

`call TOOL {arguments}` is answered with that tool call, a tool's result with `Tool said: ...`, the rest with `Re: ...`.
"""

import json

from scripted_model import Call, ScriptedModel


def text_of(content):
    if isinstance(content, str):
        return content
    return "\n".join(part.get("text") or text_of(part.get("content", "")) for part in content)


class ObedientModel(ScriptedModel):
    @property
    def conversations(self):
        """The system prompt and each message of every request, as text."""
        return [
            [text_of(body["system"]), *(text_of(message["content"]) for message in body["messages"])]
            for body in self.requests
        ]

    def next_step(self, body):
        self.requests.append(body)
        last = body["messages"][-1]["content"]
        line = text_of(last).strip().rpartition("\n")[2]
        if not isinstance(last, str) and last[-1]["type"] == "tool_result":
            return f"Tool said: {line}"
        if not line.startswith("call "):
            return f"Re: {line}"
        _, name, arguments = line.split(" ", 2)
        return Call(name, json.loads(arguments))

    def heard(self, text):
        """The first conversation that ends in a message with this text."""
        return next((messages for messages in self.conversations if text in messages[-1]), None)
