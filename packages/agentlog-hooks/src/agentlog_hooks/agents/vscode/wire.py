"""A turn of a chat, in format version 3. VS Code calls it a request."""

from typing import Any, Optional

from msgspec import field

from agentlog_format import Count
from agentlog_hooks.adapting.wire import CamelWire

# The values of `modelState` once a turn is over.
COMPLETE, CANCELLED, FAILED = 1, 2, 3


class Call(CamelWire):
    id: str = ""
    name: str = ""
    # JSON.
    arguments: str = ""


class Thinking(CamelWire):
    # A text, or a list of them.
    text: Any = None


class Round(CamelWire):
    """One response of the model."""

    response: str = ""
    tool_calls: list[Call] = []
    thinking: Optional[Thinking] = None
    timestamp: Optional[float] = None


class Summary(CamelWire):
    text: str = ""
    model: Optional[str] = None
    usage: Any = None


class Metadata(CamelWire):
    """What Copilot adds to a result. Other participants of a chat add none of it."""

    tool_call_rounds: list[Round] = []
    tool_call_results: dict[str, Any] = {}
    resolved_model: Optional[str] = None
    # Of the last round.
    prompt_tokens: Optional[Count] = None
    output_tokens: Optional[Count] = None
    summary: Optional[Summary] = None
    summaries: list[Summary] = []


class Usage(CamelWire):
    """Of the last round."""

    prompt_tokens: Optional[Count] = None
    completion_tokens: Optional[Count] = None


class Error(CamelWire):
    message: str = ""
    code: Optional[str] = None


class Result(CamelWire):
    metadata: Metadata = field(default_factory=Metadata)
    usage: Usage = field(default_factory=Usage)
    error_details: Optional[Error] = None


class Part(CamelWire):
    """Something that the chat shows of a response. Markdown has no `kind`."""

    kind: Optional[str] = None
    value: Any = None
    inline_reference: Any = None
    uri: Any = None
    # Of a call.
    tool_id: str = ""
    tool_call_id: str = ""
    is_confirmed: Any = None
    invocation_message: Any = None
    tool_specific_data: Any = None
    result_details: Any = None
    # The `tool_call_id` of the call whose subagent did this.
    sub_agent_invocation_id: Optional[str] = None


class ModelState(CamelWire):
    value: int = 0


class Prompt(CamelWire):
    text: str = ""


class Turn(CamelWire):
    request_id: str
    message: Prompt
    timestamp: Optional[float] = None
    model_id: Optional[str] = None
    # The label of the button, if the user pressed one instead of typing.
    confirmation: Optional[str] = None
    is_system_initiated: bool = False
    response: Optional[list[Part]] = None
    result: Optional[Result] = None
    model_state: Optional[ModelState] = None
    is_canceled: bool = False
    # Of the last round, and of all rounds together.
    prompt_tokens: Optional[Count] = None
    completion_tokens: Optional[Count] = None
