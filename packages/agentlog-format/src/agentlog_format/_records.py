"""The record types of format version 1, and their JSON Schema. SPEC.md explains each field."""

from datetime import datetime
from typing import Annotated, Any, Literal, Optional, Union

import msgspec

from agentlog_format.times import plausible

# Above any real count, and so far below SQLite's largest integer that no sum overflows.
_LARGEST = 2**40
Count = Annotated[int, msgspec.Meta(ge=0, le=_LARGEST)]
Integer = Annotated[int, msgspec.Meta(ge=-_LARGEST, le=_LARGEST)]
Dollars = Annotated[float, msgspec.Meta(ge=0, le=_LARGEST)]
Op = Literal["created", "modified", "deleted"]
Status = Literal["completed", "error"]


class _Base(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    # A factory, because msgspec would leave a plain default out of the line.
    v: Literal[1] = msgspec.field(default_factory=lambda: 1)
    t: datetime
    id: Optional[str] = None
    origin: Optional[str] = None
    revision: Count = 0
    after: Optional[str] = None

    def __post_init__(self) -> None:
        self.t = plausible(self.t)


class SessionStart(_Base, kw_only=True, tag="session_start"):
    """The first record of a log: whose session it is and where it ran."""

    agent: str
    session: str
    session_id: Optional[str] = None
    cwd: Optional[str] = None
    root: Optional[str] = None
    worktree: Optional[str] = None
    remote: Optional[str] = None
    commit: Optional[str] = None
    root_commit: Optional[str] = None
    user: Optional[str] = None
    user_name: Optional[str] = None
    machine: Optional[str] = None
    version: Optional[str] = None
    scripted: bool = False
    agent_name: Optional[str] = None
    parent: Optional[str] = None
    parent_call: Optional[str] = None


class SessionEnd(_Base, kw_only=True, tag="session_end"):
    """The client left the session, which may be resumed later."""

    reason: Optional[str] = None


class Title(_Base, kw_only=True, tag="title"):
    """A name for the session. The last custom one wins, else the last generated one."""

    content: str = ""
    custom: bool = False


class Command(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    """The slash command that a message stands for."""

    name: str
    source: str = "typed"
    has_file: bool = False


class _Text(_Base, kw_only=True):
    content: str = ""
    chars: Optional[Count] = None
    message: Optional[str] = None
    branch: Optional[str] = None
    agent_name: Optional[str] = None


class UserMsg(_Text, kw_only=True, tag="user_msg"):
    """A prompt: the user's own words or, in a subagent's log, its task."""

    command: Optional[Command] = None


class HarnessMsg(_Text, kw_only=True, tag="harness_msg"):
    """Text that the client wrote itself, or input that it handled without the model."""

    kind: str = "injected"
    role: Optional[str] = None
    command: Optional[Command] = None
    command_line: Optional[str] = None


class AssistantMsg(_Text, kw_only=True, tag="assistant_msg"):
    """One block of the model's reply."""


class Reasoning(_Text, kw_only=True, tag="reasoning"):
    """One block of the model's reasoning."""


class Request(_Base, kw_only=True, tag="request"):
    """One model request and its usage. Token counts never overlap."""

    message: str
    model: Optional[str] = None
    started: Optional[datetime] = None
    ended: Optional[datetime] = None
    branch: Optional[str] = None
    agent_name: Optional[str] = None
    purpose: Optional[str] = None
    tokens_input: Optional[Count] = None
    tokens_output: Optional[Count] = None
    tokens_reasoning: Optional[Count] = None
    tokens_cache_read: Optional[Count] = None
    tokens_cache_write: Optional[Count] = None
    tokens_cache_write_1h: Optional[Count] = None
    output_is_partial: bool = False
    web_searches: Optional[Count] = None
    service_tier: Optional[str] = None
    cost: Optional[Dollars] = None

    def __post_init__(self) -> None:
        self.t = plausible(self.t)
        self.started = self.started and plausible(self.started)
        self.ended = self.ended and plausible(self.ended)


class _Outcome(_Base, kw_only=True):
    status: Optional[Status] = None
    ended: Optional[datetime] = None
    exit_code: Optional[Integer] = None
    cause: Optional[str] = None
    result: Optional[str] = None
    result_chars: Optional[Count] = None
    result_is_excerpt: bool = False
    child: Optional[str] = None
    sessions: Optional[list[str]] = None

    def __post_init__(self) -> None:
        self.t = plausible(self.t)
        self.ended = self.ended and plausible(self.ended)


class ToolCall(_Outcome, kw_only=True, tag="tool_call"):
    """One tool call, with its outcome and its change to `file` if those were known by then."""

    tool: str
    message: Optional[str] = None
    family: Optional[str] = None
    server: Optional[str] = None
    bare_name: Optional[str] = None
    input: Optional[dict[str, Any]] = None
    file: Optional[str] = None
    op: Optional[Op] = None
    lines_delta: Optional[Integer] = None
    lines_added: Optional[Count] = None
    lines_removed: Optional[Count] = None
    diff: Optional[str] = None
    process: Optional[str] = None


class ToolResult(_Outcome, kw_only=True, tag="tool_result"):
    """The outcome of a call that was logged while it still ran."""

    call: str


class FileChange(_Base, kw_only=True, tag="file_change"):
    """A change to one file that its call's own record does not hold."""

    file: str
    op: Op
    lines_delta: Integer
    lines_added: Optional[Count] = None
    lines_removed: Optional[Count] = None
    diff: Optional[str] = None
    fingerprints: Optional[str] = None
    moved_from: Optional[str] = None
    call: Optional[str] = None
    via: Optional[str] = None


class Event(_Base, kw_only=True, tag="event"):
    """Something that happened in the session and is no message, such as a compaction."""

    kind: str
    data: dict[str, Any] = {}
    raw: Optional[str] = None


class Withdrawal(_Base, kw_only=True, tag="withdrawal"):
    """The record with the same `id` was logged by mistake."""


Record = Union[
    SessionStart,
    SessionEnd,
    Title,
    UserMsg,
    HarnessMsg,
    AssistantMsg,
    Reasoning,
    Request,
    ToolCall,
    ToolResult,
    FileChange,
    Event,
    Withdrawal,
]


def load_schema() -> dict[str, Any]:
    """Return the packaged JSON Schema, which describes each record type of this release."""
    from importlib.resources import files

    return msgspec.json.decode((files("agentlog_format") / "schema.json").read_bytes(), type=dict)
