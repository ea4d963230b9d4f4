"""The lines of a Gemini CLI chat."""

from datetime import datetime
from typing import Any, Optional, Union

from msgspec import Raw, field

from agentlog_format import Count
from agentlog_format.times import plausible
from agentlog_hooks.adapting.wire import CamelWire, Timestamped


class Part(CamelWire):
    text: str = ""
    thought: Any = None
    inline_data: Raw = Raw()
    file_data: Raw = Raw()
    function_response: Raw = Raw()


Content = Union[str, Part, list[Union[str, Part]], None]


class Response(CamelWire):
    id: Optional[str] = None
    response: Optional[dict[str, Any]] = None


class ResultPart(CamelWire):
    text: str = ""
    function_response: Optional[Response] = None


class Display(CamelWire):
    """What the client showed of a call. Any tool may use these names, so their types are open."""

    file_diff: Any = None
    file_path: Any = None
    is_new_file: Any = None


class RecordedCall(Timestamped, rename="camel"):
    id: str = ""
    name: str = ""
    args: Optional[dict[str, Any]] = None
    status: str = ""
    result: Union[str, ResultPart, list[Union[str, ResultPart]], None] = None
    result_display: Union[str, Display, list[Raw], None] = None
    agent_id: Optional[str] = None


class Answers(CamelWire):
    """The result of `ask_user`, by the number of the question."""

    answers: dict[str, Optional[str]] = {}


class Thought(CamelWire):
    subject: Optional[str] = None
    description: Optional[str] = None


class TokenCounts(CamelWire):
    input: Count = 0
    output: Count = 0
    cached: Count = 0
    thoughts: Count = 0
    tool: Count = 0


class Update(CamelWire):
    content: Content = None


class Patch(CamelWire):
    updates: list[Update] = []


class Line(Timestamped, rename="camel"):
    """A header, a message or an operation: only its fields tell which."""

    session_id: Optional[str] = None
    start_time: Optional[datetime] = None
    summary: Optional[str] = None
    # The older single document is a header that holds its messages.
    messages: list[Raw] = []

    id: Optional[str] = None
    type: Optional[str] = None
    content: Content = None
    display_content: Content = None
    model: Optional[str] = None
    thoughts: Optional[list[Thought]] = None
    tokens: Optional[TokenCounts] = None
    tool_calls: Optional[list[RecordedCall]] = None

    settings: Optional["Line"] = field(default=None, name="$set")
    patch: Optional[Patch] = field(default=None, name="$patch")
    rewind_to: Optional[str] = field(default=None, name="$rewindTo")

    def __post_init__(self) -> None:
        self.start_time = self.start_time and plausible(self.start_time)
        super().__post_init__()


def parts_of(content: Content) -> list[Part]:
    parts = content if isinstance(content, list) else [content] if content else []
    return [Part(text=part) if isinstance(part, str) else part for part in parts]


def text_of(content: Content) -> str:
    """Return what a message says, without its thoughts."""
    if isinstance(content, str):
        return content
    return "".join(part.text for part in parts_of(content) if not part.thought)
