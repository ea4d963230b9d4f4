"""The lines of a Copilot CLI transcript."""

from datetime import datetime
from typing import Annotated, Any, Optional

import msgspec
from msgspec import Raw

from agentlog_format import Count, Integer
from agentlog_format.jsonl import LineDecoder
from agentlog_format.times import plausible
from agentlog_hooks.adapting.wire import CamelWire, Timestamped

# Bookkeeping that says nothing about the conversation, or repeats it.
_IGNORED_TYPES = """
    assistant.turn_end assistant.turn_start mcp.oauth_recovery_completed
    session.auto_mode_resolved session.autopilot_objective_changed
    session.binary_asset session.compaction_start session.completion_receipt
    session.context_cleared session.handoff session.info session.mode_changed
    session.mode_notice_delivered session.model_deselected session.permission_recovery
    session.permissions_changed session.plan_changed session.remote_steerable_changed
    session.request_body_compression_disabled session.session_limits_changed
    session.task_complete session.truncation session.usage_checkpoint session.warning
    session.workspace_file_changed subagent.completed subagent.configured system.message
    tool_search.activated
"""
IGNORED = frozenset(_IGNORED_TYPES.split())
IGNORED_PREFIXES = (
    "assistant.fusion_",
    "external_tool.",
    "hook.",
    "model.",
    "permission.",
    "session.canvas.",
    "session.fusion_",
    "session.schedule_",
    "skill.context_",
)

# The client writes some counts and durations with a fraction.
_Amount = Annotated[float, msgspec.Meta(ge=0, le=2**38)]


class Line(Timestamped, kw_only=True, rename="camel"):
    type: str
    timestamp: datetime
    id: str = ""
    agent_id: Optional[str] = None
    # Meant for the screen only, though some hosts write such lines too.
    ephemeral: Optional[bool] = None
    data: Raw = Raw(b"{}")


class Context(CamelWire):
    cwd: Optional[str] = None
    branch: Optional[str] = None
    head_commit: Optional[str] = None
    # As `owner/name`.
    repository: Optional[str] = None
    host_type: Optional[str] = None


class Charge(CamelWire):
    total_nano_aiu: Optional[Annotated[float, msgspec.Meta(ge=0, le=2**60)]] = None


class Usage(CamelWire):
    model: Optional[str] = None
    api_call_id: Optional[str] = None
    interaction_type: Optional[str] = None
    input_tokens: Optional[_Amount] = None
    output_tokens: Optional[_Amount] = None
    reasoning_tokens: Optional[_Amount] = None
    cache_read_tokens: Optional[_Amount] = None
    cache_write_tokens: Optional[_Amount] = None
    duration: Optional[_Amount] = None
    time_to_first_token_ms: Optional[_Amount] = None
    copilot_usage: Optional[Charge] = None
    ai_credits_status: Optional[str] = None


class CompactionUsage(Usage):
    """Older releases (1.0.10) have other names for a compaction's counts."""

    input: Optional[_Amount] = None
    output: Optional[_Amount] = None
    cached_input: Optional[_Amount] = None

    def __post_init__(self) -> None:
        if self.input_tokens is None and self.output_tokens is None:
            self.input_tokens, self.output_tokens = self.input, self.output
            self.cache_read_tokens = self.cached_input


class ServerTools(CamelWire):
    """What the model's provider ran itself, in that provider's own format."""

    items: Optional[list[Any]] = None
    raw_content_blocks: Optional[list[Any]] = None


class TimelineEntry(Timestamped):
    type: str = ""
    text: Optional[str] = None


class LegacySession(CamelWire):
    """A session from before the client kept transcripts in this format."""

    timeline: list[TimelineEntry] = []
    selected_model: Optional[str] = None


class ModelMetrics(CamelWire):
    usage: Usage


class ToolRequest(CamelWire):
    tool_call_id: str = ""
    name: str = ""
    arguments: Any = None
    mcp_server_name: Optional[str] = None
    mcp_tool_name: Optional[str] = None


class ResultContent(CamelWire):
    """Of a call, or of a request for permission."""

    content: Optional[str] = None
    detailed_content: Optional[str] = None
    kind: Optional[str] = None
    feedback: Optional[str] = None


class FileEdit(CamelWire):
    path: str = ""
    kind: str = ""


class ShellExecution(CamelWire):
    exit_code: Optional[Integer] = None


class PromptAttachment(CamelWire):
    mime_type: Optional[str] = None


class Data(CamelWire):
    """The fields of every type of line that is translated."""

    start_time: Optional[datetime] = None
    copilot_version: Optional[str] = None
    context: Optional[Context] = None
    branch: Optional[str] = None

    content: Optional[str] = None
    source: Optional[str] = None
    is_autopilot_continuation: Optional[bool] = None
    attachments: Optional[list[PromptAttachment]] = None
    actor: Optional[str] = None
    legacy_session: Optional[LegacySession] = None

    usage: Optional[Usage] = None
    model: Optional[str] = None
    selected_model: Optional[str] = None
    current_model: Optional[str] = None
    model_metrics: Optional[dict[str, ModelMetrics]] = None
    api_call_id: Optional[str] = None
    output_tokens: Optional[_Amount] = None
    reasoning_text: Optional[str] = None
    tool_requests: Optional[list[ToolRequest]] = None
    server_tools: Optional[ServerTools] = None

    tool_call_id: str = ""
    parent_tool_call_id: Optional[str] = None
    arguments: Any = None
    mcp_server_name: Optional[str] = None
    mcp_tool_name: Optional[str] = None
    success: Optional[bool] = None
    is_user_requested: Optional[bool] = None
    result: Optional[ResultContent] = None
    error: Any = None
    shell_execution: Optional[ShellExecution] = None
    file_edits: Optional[list[FileEdit]] = None
    tool_usage: Optional[Usage] = None

    name: Optional[str] = None
    content_length: Optional[Count] = None
    agent_name: Optional[str] = None
    agent_type: Optional[str] = None
    agent_description: Optional[str] = None
    new_model: Optional[str] = None
    previous_model: Optional[str] = None
    message: Optional[str] = None
    reason: Optional[str] = None

    trigger: Optional[str] = None
    summary_content: Optional[str] = None
    pre_compaction_tokens: Optional[_Amount] = None
    post_compaction_tokens: Optional[_Amount] = None
    compaction_tokens_used: Optional[CompactionUsage] = None

    def __post_init__(self) -> None:
        self.start_time = self.start_time and plausible(self.start_time)


_DATA = LineDecoder[Data](Data)


def data_of(line: Line) -> Optional[Data]:
    """Decode a line's data, or return None if it is damaged. Most types of line never need it."""
    return next(iter(_DATA.decode(bytes(line.data))), None)
