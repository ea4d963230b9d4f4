"""The lines of a Codex rollout."""

from datetime import datetime
from typing import Any, Optional

import msgspec
from msgspec import Raw

from agentlog_format import Count, Integer
from agentlog_format.times import from_ms, plausible
from agentlog_hooks.adapting.wire import Timestamped, Wire, field_of
from agentlog_writer.appending.headers import full_commit_id
from agentlog_writer.home.checkouts import project_address

_INTERNAL_THREADS = ("guardian", "guardian_review", "memory_consolidation", "compact")


class Ignored(Wire):
    pass


class GitInfo(Wire):
    branch: Optional[str] = None
    repository_url: Optional[str] = None
    commit_hash: Optional[str] = None

    def __post_init__(self) -> None:
        # The cursor keeps this, and a URL can hold a token.
        self.repository_url = project_address(self.repository_url or "")
        self.commit_hash = full_commit_id(self.commit_hash)


class SessionMeta(Wire):
    id: str
    timestamp: datetime
    cwd: Optional[str] = None
    cli_version: Optional[str] = None
    originator: Optional[str] = None
    source: Any = None
    thread_source: Any = None
    git: Optional[GitInfo] = None
    parent_thread_id: Optional[str] = None
    agent_path: Optional[str] = None
    agent_role: Optional[str] = None
    forked_from_id: Optional[str] = None
    # Set when the earlier history stays in another file, and so is not copied.
    history_base: Any = None

    def __post_init__(self) -> None:
        self.timestamp = plausible(self.timestamp)
        # The cursor keeps this and must hold no text, so only a known value stays.
        if self.thread_source not in _INTERNAL_THREADS:
            self.thread_source = None

    @property
    def branch(self) -> Optional[str]:
        return self.git.branch if self.git else None

    @property
    def subagent(self) -> Any:
        """A word such as `review`, or an object that says what started it."""
        return field_of(self.source, "subagent") or field_of(self.source, "internal")

    @property
    def is_internal(self) -> bool:
        """Whether the client runs the thread for itself, on prompts that quote other threads."""
        started_by = self.subagent
        name = started_by.get("other") if isinstance(started_by, dict) else started_by
        return name in _INTERNAL_THREADS or self.thread_source in _INTERNAL_THREADS


class TurnContext(Wire):
    cwd: Optional[str] = None
    model: Optional[str] = None


class Settings(Wire):
    service_tier: Optional[str] = None


class SettingsApplied(Wire, tag="thread_settings_applied"):
    thread_settings: Settings = msgspec.field(default_factory=Settings)


class Goal(Wire):
    objective: str


class GoalUpdated(Wire, tag="thread_goal_updated"):
    goal: Goal
    # None if the user changed the goal.
    turn_id: Optional[str] = msgspec.field(default=None, name="turnId")


class ReviewStarted(Wire, tag="entered_review_mode"):
    pass


class Usage(Wire):
    input_tokens: Count = 0
    cached_input_tokens: Optional[Count] = None
    cache_write_input_tokens: Optional[Count] = None
    output_tokens: Count = 0
    reasoning_output_tokens: Optional[Count] = None
    total_tokens: Count = 0


class UsageRecord(Wire):
    usage: Usage
    model: Optional[str] = None


class Compacted(Wire):
    message: Optional[str] = None
    compaction_response_id: Optional[str] = None


class AgentCommunication(Wire):
    """A message between agents, before it became a response item."""

    content: Optional[str] = None
    encrypted_content: Optional[str] = None
    trigger_turn: bool = False


class Part(Wire):
    type: str = ""
    text: Optional[str] = None
    encrypted_content: Optional[str] = None


class Provenance(Wire):
    content_item_kinds: Optional[list[str]] = None


class Message(Wire, tag="message"):
    role: str
    content: list[Part]
    internal_chat_message_metadata_passthrough: Optional[Provenance] = None


class AgentMessage(Wire, tag="agent_message"):
    content: list[Part]


class Thought(Wire, tag="reasoning"):
    summary: Optional[list[Part]] = None
    content: Optional[list[Part]] = None


class FunctionCall(Wire):
    """Each kind of call has its arguments in one of `arguments`, `input` and `action`."""

    call_id: Optional[str] = None
    name: Optional[str] = None
    namespace: Optional[str] = None
    arguments: Any = None
    input: Any = None
    action: Any = None
    status: Optional[str] = None

    @property
    def is_web_search(self) -> bool:
        """The service bills for a search, but not for opening a page or looking in one."""
        is_search = field_of(self.action, "type") == "search"
        is_hosted = self.__struct_config__.tag == "web_search_call"
        return is_hosted and is_search and self.status != "failed"


class FunctionOutput(Wire):
    call_id: Optional[str] = None
    output: Any = None
    tools: Optional[list[dict[str, Any]]] = None


class CallReport(Wire):
    """The client's account of a call: an item with an `id`, or a legacy event with a `call_id`."""

    id: Optional[str] = None
    call_id: Optional[str] = None
    status: Optional[str] = None


class CommandReport(CallReport):
    command: list[str] = []
    exit_code: Optional[Integer] = None
    aggregated_output: Optional[str] = None


class PatchedFile(Wire):
    type: str
    content: str = ""
    unified_diff: str = ""
    move_path: Optional[str] = None


class PatchReport(CallReport):
    changes: dict[str, PatchedFile] = {}
    success: bool = True
    stdout: Optional[str] = None
    stderr: Optional[str] = None


class McpReport(CallReport):
    server: str = ""
    tool: str = ""
    arguments: Any = None
    # A legacy event has those three in here.
    invocation: Optional["McpReport"] = None
    result: Optional[dict[str, Any]] = None
    error: Optional[dict[str, Any]] = None


class SpawnReport(CallReport):
    event_id: Optional[str] = None
    agent_thread_id: Optional[str] = None
    receiver_thread_ids: list[str] = []


class PromptItem(Wire, tag="UserMessage"):
    content: list[Part]


class StreamedItem(Wire):
    """The item that mirrors a reply or reasoning. Only it has the time when that began."""


class PromptEvent(Wire, tag="user_message"):
    message: str
    kind: Optional[str] = None
    images: Optional[list[Raw]] = None
    local_images: Optional[list[Raw]] = None


class TurnStarted(Wire):
    turn_id: Optional[str] = None


class TurnComplete(Wire):
    error: Optional[dict[str, Any]] = None


class TurnAborted(Wire, tag="turn_aborted"):
    reason: Optional[str] = None


class Failure(Wire, tag="error"):
    message: str = ""


class Renamed(Wire, tag="thread_name_updated"):
    thread_name: Optional[str] = None


class RunningTotals(Wire):
    total_token_usage: Usage
    last_token_usage: Usage


class TokenCount(Wire, tag="token_count"):
    info: Optional[RunningTotals] = None


class ItemCompleted(Wire):
    item: Any = None
    started_at_ms: Optional[int] = None

    @property
    def started_at(self) -> Optional[datetime]:
        try:
            return plausible(from_ms(self.started_at_ms)) if self.started_at_ms else None
        except (OverflowError, ValueError):
            return None


class Unknown(Wire):
    what: str
    type: str
    raw: bytes


class LineMetadata(Wire):
    compaction_output: Any = None


class Line(Timestamped):
    """The earliest clients wrote payloads bare, with no time; the decoder wraps those."""

    payload: Any = None
    metadata: Optional[LineMetadata] = None
