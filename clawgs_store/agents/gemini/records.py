"""The fields of Gemini CLI's records that we read."""

from typing import Any

from msgspec import Struct, field

from clawgs_store.agents.reader import Count, Timed


class FunctionResponse(Struct, gc=False):
    id: str | None = None
    response: Any = None


class Picture(Struct, gc=False):
    """Its presence is all that is read."""


class Part(Struct, gc=False, rename="camel"):
    text: str | None = None
    thought: bool | None = None
    function_response: FunctionResponse | None = None
    inline_data: Picture | None = None


Content = str | Part | list[str | Part] | None


class Thought(Struct, gc=False):
    subject: str | None = None
    description: str | None = None


class Usage(Struct, gc=False):
    input: Count | None = None  # includes `cached`
    cached: Count | None = None
    tool: Count | None = None  # prompt tokens of the API's own tools, beside `input`
    output: Count | None = None  # excludes `thoughts`
    thoughts: Count | None = None
    total: Count | None = None


class Display(Struct, gc=False, rename="camel"):
    file_diff: str | None = None


class ToolCall(Timed, gc=False, rename={"result_display": "resultDisplay"}):
    id: str | None = None
    name: str | None = None
    args: Any = None
    status: str | None = None
    result: Content = None
    result_display: Display | str | list[Any] | None = None


class Message(Timed, gc=False, rename="camel"):
    id: str | None = None
    type: str | None = None
    content: Content = None
    display_content: Content = None
    model: str | None = None
    thoughts: list[Thought] | None = None
    tokens: Usage | None = None
    tool_calls: list[ToolCall] | None = None


class Header(Message, gc=False, rename="camel"):
    """A log's first line, the fields that `$set` replaces, or the whole of a `.json` file."""

    session_id: str | None = None
    kind: str | None = None
    summary: str | None = None
    messages: list[Message] | None = None


class Patch(Struct, gc=False):
    """`removeIds` and `orderIds` only say what the model is still shown, so they are not read."""

    updates: list[Message] | None = None


class Record(Header, gc=False):
    changes: Header | None = field(default=None, name="$set")
    rewind_to: str | None = field(default=None, name="$rewindTo")
    patch: Patch | None = field(default=None, name="$patch")


def parts_of(content: Content) -> list[Part]:
    listed = content if isinstance(content, list) else [content] if content else []
    return [Part(part) if isinstance(part, str) else part for part in listed]


def texts_of(content: Content) -> list[str]:
    return [part.text for part in parts_of(content) if part.text and not part.thought]
