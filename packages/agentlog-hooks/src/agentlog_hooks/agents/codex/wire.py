"""The lines of a Codex rollout. Fields that are not listed stay undecoded, for speed."""

from datetime import datetime
from typing import Any, Optional, Union

import msgspec
from msgspec import Raw

from agentlog_format import Count, Integer
from agentlog_format.jsonl import DECODE_ERRORS, LineDecoder
from agentlog_format.times import plausible

# Bookkeeping that says nothing about the conversation, or repeats it.
_IGNORED_LINES = "inter_agent_communication_metadata world_state"
_IGNORED_RESPONSES = """
    additional_tools compaction compaction_summary compaction_trigger configuration_update
    context_compaction ghost_snapshot
"""
_IGNORED_EVENTS = """
    agent_message agent_reasoning agent_reasoning_raw_content collab_agent_interaction_end
    collab_agent_spawn_end collab_close_end collab_resume_end collab_waiting_end context_compacted
    dynamic_tool_call_request dynamic_tool_call_response entered_review_mode exited_review_mode
    guardian_assessment image_generation_end thread_goal_updated thread_rolled_back
    thread_settings_applied undo_completed view_image_tool_call web_search_end
"""
_IGNORED_ITEMS = """
    ContextCompaction DynamicToolCall EnteredReviewMode ExitedReviewMode Extension
    FunctionCallOutput HookPrompt ImageGeneration ImageView Plan Sleep WebSearch
"""


class _Wire(msgspec.Struct, kw_only=True, gc=False):
    pass


class Ignored(_Wire):
    pass


class Git(_Wire):
    branch: Optional[str] = None


class Meta(_Wire):
    id: str
    timestamp: datetime
    cwd: Optional[str] = None
    cli_version: Optional[str] = None
    originator: Optional[str] = None
    source: Any = None
    git: Optional[Git] = None
    parent_thread_id: Optional[str] = None
    agent_path: Optional[str] = None
    agent_role: Optional[str] = None
    forked_from_id: Optional[str] = None
    # Set when the earlier history stays in another file, and so is not copied.
    history_base: Any = None

    def __post_init__(self) -> None:
        self.timestamp = plausible(self.timestamp)

    @property
    def subagent(self) -> Any:
        """A word such as `review`, or an object that says what started it."""
        return self.source.get("subagent") if isinstance(self.source, dict) else None


class TurnContext(_Wire):
    cwd: Optional[str] = None
    model: Optional[str] = None


class Usage(_Wire):
    input_tokens: Count = 0
    cached_input_tokens: Optional[Count] = None
    cache_write_input_tokens: Optional[Count] = None
    output_tokens: Count = 0
    reasoning_output_tokens: Optional[Count] = None
    total_tokens: Count = 0


class UsageRecord(_Wire):
    usage: Usage
    model: Optional[str] = None


class Compacted(_Wire):
    message: Optional[str] = None
    compaction_response_id: Optional[str] = None


class Letter(_Wire):
    """A message between agents, before it became a response item."""

    content: Optional[str] = None
    encrypted_content: Optional[str] = None
    trigger_turn: bool = False


class Part(_Wire):
    type: str = ""
    text: Optional[str] = None
    encrypted_content: Optional[str] = None


class Provenance(_Wire):
    content_item_kinds: Optional[list[str]] = None


class Message(_Wire, tag="message"):
    role: str
    content: list[Part]
    internal_chat_message_metadata_passthrough: Optional[Provenance] = None


class AgentMessage(_Wire, tag="agent_message"):
    content: list[Part]


class Thought(_Wire, tag="reasoning"):
    summary: Optional[list[Part]] = None
    content: Optional[list[Part]] = None


class Call(_Wire):
    """Each kind of call has its arguments in one of `arguments`, `input` and `action`."""

    call_id: Optional[str] = None
    name: Optional[str] = None
    namespace: Optional[str] = None
    arguments: Any = None
    input: Any = None
    action: Any = None
    status: Optional[str] = None


class Output(_Wire):
    call_id: Optional[str] = None
    output: Any = None
    tools: Optional[list[dict[str, Any]]] = None


class Report(_Wire):
    """The client's account of a call: an item with an `id`, or a legacy event with a `call_id`."""

    id: Optional[str] = None
    call_id: Optional[str] = None
    status: Optional[str] = None


class CommandReport(Report):
    command: list[str] = []
    exit_code: Optional[Integer] = None
    aggregated_output: Optional[str] = None


class Change(_Wire):
    type: str
    content: str = ""
    unified_diff: str = ""
    move_path: Optional[str] = None


class PatchReport(Report):
    changes: dict[str, Change] = {}
    success: bool = True
    stdout: Optional[str] = None
    stderr: Optional[str] = None


class Invocation(_Wire):
    server: str = ""
    tool: str = ""
    arguments: Any = None


class McpReport(Report):
    server: str = ""
    tool: str = ""
    arguments: Any = None
    invocation: Optional[Invocation] = None
    result: Optional[dict[str, Any]] = None
    error: Optional[dict[str, Any]] = None


class SpawnReport(Report):
    event_id: Optional[str] = None
    agent_thread_id: Optional[str] = None
    receiver_thread_ids: list[str] = []


class PromptItem(_Wire, tag="UserMessage"):
    content: list[Part]


class Streamed(_Wire):
    """The item that mirrors a reply or reasoning. It alone tells when that began."""


class PromptEvent(_Wire, tag="user_message"):
    message: str
    kind: Optional[str] = None
    images: Optional[list[Raw]] = None
    local_images: Optional[list[Raw]] = None


class TurnStarted(_Wire):
    turn_id: Optional[str] = None


class TurnComplete(_Wire):
    error: Optional[dict[str, Any]] = None


class TurnAborted(_Wire, tag="turn_aborted"):
    reason: Optional[str] = None


class Failure(_Wire, tag="error"):
    message: str = ""


class Renamed(_Wire, tag="thread_name_updated"):
    thread_name: Optional[str] = None


class Totals(_Wire):
    total_token_usage: Usage
    last_token_usage: Usage


class TokenCount(_Wire, tag="token_count"):
    info: Optional[Totals] = None


class Unknown(_Wire):
    what: str
    type: str
    raw: bytes


class Metadata(_Wire):
    compaction_output: Any = None


class Line(_Wire):
    """The earliest clients wrote payloads bare, with no time; the decoder wraps those."""

    payload: Any = None
    timestamp: Optional[datetime] = None
    metadata: Optional[Metadata] = None

    def __post_init__(self) -> None:
        self.timestamp = self.timestamp and plausible(self.timestamp)


def _tagged(base: type, tags: str, *fields: tuple[str, Any]) -> tuple[Any, ...]:
    """Return a subclass for each `type` that a shape is written under."""
    return tuple(
        msgspec.defstruct(base.__name__, fields, bases=(base,), tag=tag, kw_only=True)
        for tag in tags.split()
    )


def _union(shapes: tuple[Any, ...]) -> Any:
    return Union[shapes]


_ITEMS = (
    PromptItem,
    *_tagged(Streamed, "AgentMessage Reasoning"),
    *_tagged(CommandReport, "CommandExecution"),
    *_tagged(PatchReport, "FileChange"),
    *_tagged(McpReport, "McpToolCall"),
    *_tagged(SpawnReport, "CollabAgentToolCall SubAgentActivity"),
    *_tagged(Ignored, _IGNORED_ITEMS),
)


class ItemCompleted(_Wire):
    item: Any = None
    started_at_ms: Optional[int] = None


_EVENTS = (
    *(PromptEvent, TurnAborted, Failure, Renamed, TokenCount),
    *_tagged(ItemCompleted, "item_completed", ("item", _union(_ITEMS))),
    *_tagged(TurnStarted, "task_started turn_started"),
    *_tagged(TurnComplete, "task_complete turn_complete"),
    *_tagged(CommandReport, "exec_command_end"),
    *_tagged(PatchReport, "patch_apply_end"),
    *_tagged(McpReport, "mcp_tool_call_end"),
    *_tagged(SpawnReport, "sub_agent_activity"),
    *_tagged(Ignored, _IGNORED_EVENTS),
)
_RESPONSES = (
    *(Message, AgentMessage, Thought),
    *_tagged(Call, "function_call custom_tool_call local_shell_call tool_search_call"),
    *_tagged(Call, "web_search_call image_generation_call"),
    *_tagged(Output, "function_call_output custom_tool_call_output tool_search_output"),
    *_tagged(Ignored, _IGNORED_RESPONSES),
)
_LINES = (
    *_tagged(Line, "event_msg", ("payload", _union(_EVENTS))),
    *_tagged(Line, "response_item", ("payload", _union(_RESPONSES))),
    *_tagged(Line, "session_meta", ("payload", Meta)),
    *_tagged(Line, "turn_context", ("payload", TurnContext)),
    *_tagged(Line, "token_usage_record", ("payload", UsageRecord)),
    *_tagged(Line, "compacted", ("payload", Compacted)),
    *_tagged(Line, "inter_agent_communication", ("payload", Letter)),
    *_tagged(Line, _IGNORED_LINES, ("payload", Ignored)),
)
_BARE = msgspec.json.Decoder(_union(_RESPONSES))


class RolloutDecoder(LineDecoder[Line]):
    """Tells bare lines and lines of a type that is new to us from damaged ones."""

    def __init__(self) -> None:
        super().__init__(_union(_LINES))
        self._irregular: list[Line] = []

    def decode(self, line: bytes) -> list[Line]:
        lines = super().decode(line)
        if self._irregular:
            lines, self._irregular = lines + self._irregular, []
        return lines

    def reject(self, document: bytes, reason: str) -> None:
        try:
            self._irregular.append(_irregular_line(document))
        except (*DECODE_ERRORS, KeyError, TypeError):
            self.damaged += 1


def _irregular_line(document: bytes) -> Line:
    fields = msgspec.json.decode(document, type=dict[str, Any])
    if fields.get("record_type") == "state":
        # Written before each request, as a turn's context later was.
        return Line(payload=TurnContext())
    if "type" not in fields:
        return Line(payload=msgspec.convert(fields, Meta))
    if "timestamp" not in fields and fields["type"] in _tags(_RESPONSES):
        return Line(payload=_BARE.decode(document))
    what, kind = _unknown_part(fields)
    line = msgspec.json.decode(document, type=Line)
    line.payload = Unknown(what=what, type=kind, raw=document)
    return line


def _unknown_part(fields: dict[str, Any]) -> tuple[str, str]:
    """Raise KeyError if every type in a line is known, which makes it a damaged one."""
    if fields["type"] not in _tags(_LINES):
        return "record", fields["type"]
    payload = fields["payload"]
    known = {"event_msg": _EVENTS, "response_item": _RESPONSES}[fields["type"]]
    if payload["type"] not in _tags(known):
        return fields["type"], payload["type"]
    if payload["item"]["type"] not in _tags(_ITEMS):
        return "item", payload["item"]["type"]
    raise KeyError(payload["type"])


def _tags(shapes: tuple[Any, ...]) -> set[str]:
    return {shape.__struct_config__.tag for shape in shapes}
