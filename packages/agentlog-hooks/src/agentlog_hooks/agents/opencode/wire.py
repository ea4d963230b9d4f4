"""OpenCode's messages as stored. One struct fits 1.x and 2.x; comments say which has a field."""

from typing import Annotated, Any, Optional

import msgspec

from agentlog_format.times import FIRST_MS, LAST_MS
from agentlog_hooks.adapting.wire import Wire, field_of

# What the client derives from an odd report of usage can be null, or negative.
Count = Optional[Annotated[int, msgspec.Meta(le=2**40)]]
# Epoch milliseconds. The client writes 0 for a time that it lacks.
Time = Annotated[float, msgspec.Meta(ge=0, le=LAST_MS)]


class Times(msgspec.Struct, frozen=True, gc=False):
    created: Optional[Time] = None
    completed: Optional[Time] = None
    # 1.x
    start: Optional[Time] = None
    end: Optional[Time] = None
    # 2.x
    ran: Optional[Time] = None
    streamed: Optional[Time] = None

    def __post_init__(self) -> None:
        if any(at and at < FIRST_MS for at in msgspec.structs.astuple(self)):
            raise ValueError("a time is too early to be true")


class Cache(msgspec.Struct, frozen=True, gc=False):
    read: Count = 0
    write: Count = 0


class TokenCounts(msgspec.Struct, frozen=True, gc=False):
    total: Count = None
    input: Count = 0
    output: Count = 0
    reasoning: Count = 0
    cache: Cache = Cache()


class CallMetadata(msgspec.Struct, frozen=True, gc=False):
    """A plugin's tool may put anything under these names."""

    exit: Any = None
    files: Any = None
    answers: Any = None
    # 1.x
    exists: Any = None
    filediff: Any = None
    diff: Any = None
    child: Any = msgspec.field(default=None, name="sessionId")
    # 2.x
    child_v2: Any = msgspec.field(default=None, name="sessionID")


class CallOutput(Wire):
    type: str = ""
    text: Optional[str] = None
    mime: str = ""


class ToolState(Wire):
    status: str = ""
    input: Any = None
    # A text in 1.x, {type, message} in 2.x.
    error: Any = None
    metadata: Optional[CallMetadata] = None
    # 1.x
    output: Optional[str] = None
    time: Times = Times()
    # 2.x
    content: list[CallOutput] = []


class Part(Wire):
    type: str = ""
    text: str = ""
    time: Times = Times()
    state: Optional[ToolState] = None
    # 1.x
    tool: Optional[str] = None
    call_id: Optional[str] = msgspec.field(default=None, name="callID")
    synthetic: bool = False
    # Shown to the user, and never sent to the model.
    ignored: bool = False
    snapshot: Optional[str] = None
    files: list[str] = []
    tokens: Optional[TokenCounts] = None
    mime: str = ""
    filename: Optional[str] = None
    auto: bool = False
    command: Optional[str] = None
    prompt: str = ""
    attempt: Optional[int] = None
    error: Any = None
    metadata: Any = None
    # 2.x
    # True if the model's provider ran the call. 1.x has that as `metadata.providerExecuted`.
    executed: Optional[bool] = None
    id: Optional[str] = None
    name: Optional[str] = None


class Snapshot(Wire):
    """The trees before and after a step, and the files that differ."""

    start: Optional[str] = None
    end: Optional[str] = None
    files: list[str] = []


class Paths(Wire):
    root: Optional[str] = None


class PromptAttachment(Wire):
    mime: str = ""
    name: Optional[str] = None


class Message(Wire):
    # 1.x has it as "role". 2.x has it in a column, from where it is filled in.
    type: str = msgspec.field(default="", name="role")
    time: Times = Times()
    agent: Optional[str] = None
    model: Any = None
    tokens: Optional[TokenCounts] = None
    cost: Optional[Annotated[float, msgspec.Meta(ge=0, le=2**40)]] = None
    error: Any = None
    # 1.x: true on a compaction's reply, and a `TurnSummary` on a prompt. 2.x: a compaction's text.
    summary: msgspec.Raw = msgspec.Raw(b"null")
    # 1.x
    mode: Optional[str] = None
    model_id: Optional[str] = msgspec.field(default=None, name="modelID")
    provider_id: Optional[str] = msgspec.field(default=None, name="providerID")
    path: Optional[Paths] = None
    # 2.x. For 1.x, `content` and `snapshot` are filled in from the parts.
    content: list[Part] = []
    snapshot: Optional[Snapshot] = None
    text: str = ""
    files: list[PromptAttachment] = []
    name: Optional[str] = None
    command: str = ""
    output: Any = None
    status: Optional[str] = None
    reason: Optional[str] = None
    outcome: Optional[str] = None
    previous: Any = None
    metadata: Any = None
    # What the provider said of its response.
    native: Any = None


class Compaction(Wire):
    summary: str = ""


class TurnDiff(Wire):
    file: str = ""
    status: str = "modified"
    patch: Optional[str] = None
    # Before 1.2.
    before: str = ""
    after: str = ""


class TurnSummary(Wire):
    diffs: list[TurnDiff] = []


def error_text(error: Any) -> str:
    """Return what went wrong, without the response's headers and body."""
    if not isinstance(error, dict):
        return str(error or "")
    details = error["data"] if isinstance(error.get("data"), dict) else error
    return str(details.get("message") or error.get("name") or error.get("type") or "")


def is_abort(error: Any) -> bool:
    name = field_of(error, "name") or field_of(error, "type")
    return name in ("MessageAbortedError", "aborted")
