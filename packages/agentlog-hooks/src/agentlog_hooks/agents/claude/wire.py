"""The lines of a Claude Code transcript."""

from datetime import datetime
from typing import Any, Optional, Union

import msgspec
from msgspec import Raw, field

from agentlog_format import Count
from agentlog_format.jsonl import LineDecoder
from agentlog_hooks.adapting.wire import CamelWire, FallbackDecoder, Timestamped, Wire
from agentlog_hooks.agents.claude.known_names import IGNORED_RECORDS


class Block(Wire):
    type: str = ""
    text: str = ""
    thinking: str = ""
    id: str = ""
    name: str = ""
    server_name: str = ""
    input: Any = None
    tool_use_id: str = ""
    content: Any = None
    is_error: Optional[bool] = None


class UsageDetails(Wire):
    """Any of the objects inside a usage. Each has one of these counts."""

    ephemeral_1h_input_tokens: Optional[Count] = None
    thinking_tokens: Optional[Count] = None
    web_search_requests: Optional[Count] = None


class Usage(Wire):
    input_tokens: Optional[Count] = None
    output_tokens: Optional[Count] = None
    cache_read_input_tokens: Optional[Count] = None
    cache_creation_input_tokens: Optional[Count] = None
    cache_creation: Optional[UsageDetails] = None
    output_tokens_details: Optional[UsageDetails] = None
    server_tool_use: Optional[UsageDetails] = None
    speed: Optional[str] = None
    service_tier: Optional[str] = None
    # The model runs that the API made to answer the request. Each has a type and a model.
    iterations: "Optional[list[Usage]]" = None
    type: str = ""
    model: Optional[str] = None


class Message(Wire):
    id: Optional[str] = None
    model: Optional[str] = None
    content: Union[str, list[Block]] = ""
    usage: Optional[Usage] = None
    stop_reason: Optional[str] = None

    @property
    def blocks(self) -> list[Block]:
        content = self.content
        return [Block(type="text", text=content)] if isinstance(content, str) else content

    @property
    def text(self) -> str:
        content = self.content
        return content if isinstance(content, str) else "\n".join(b.text for b in content)


class ResultDetail(CamelWire):
    """A tool's structured result. Any tool may use these names, so their types are open."""

    type: Any = None
    structured_patch: Any = None
    content: Raw = Raw()
    user_modified: Any = None
    bash_edit_diff: Any = None
    agent_id: Any = None
    background_task_id: Any = None
    return_code_interpretation: Any = None
    search_count: Any = None
    results: Any = None
    answers: Any = None
    annotations: Any = None
    response: Any = None


class PatchHunk(CamelWire):
    lines: list[str]
    old_start: int = 0
    new_start: int = 0


class ReportedFile(CamelWire):
    file_path: str
    hunks: Optional[list[PatchHunk]] = None
    created: Optional[bool] = None
    deleted: Optional[bool] = None


class ShellReport(CamelWire):
    """What a command changed: the name of every file, and hunks for the first few."""

    files: Optional[list[ReportedFile]] = None
    changed_files: Optional[list[str]] = None
    created_files: Optional[list[str]] = None
    deleted_files: Optional[list[str]] = None


class Replacement(Wire):
    old_string: Optional[str] = None
    new_string: Optional[str] = None
    replace_all: Any = None


class ToolDefinition(Wire):
    name: str
    description: Optional[str] = None
    input_schema: Any = {}


class ForkedFrom(CamelWire):
    session_id: Optional[str] = None


class ConversationLine(Timestamped, kw_only=True, rename="camel"):
    """What every line of the conversation has."""

    timestamp: datetime
    uuid: str = ""
    session_id: Optional[str] = None
    agent_id: Optional[str] = None
    is_sidechain: Optional[bool] = None
    cwd: Optional[str] = None
    git_branch: Optional[str] = None
    version: Optional[str] = None
    entrypoint: Optional[str] = None
    request_session_id: Optional[str] = None
    forked_from: Optional[ForkedFrom] = None


class UserLine(ConversationLine, kw_only=True, tag="user"):
    message: Message
    prompt_id: Optional[str] = None
    turn_prompt_id: Optional[str] = None
    is_meta: Optional[bool] = None
    is_compact_summary: Optional[bool] = None
    origin: Optional[dict[str, Any]] = None
    tool_use_result: Union[ResultDetail, str, list[Raw], float, bool, None] = None
    tool_denial_kind: Optional[str] = None
    tool_denial_by_person: Optional[bool] = None
    tool_call_ended: Optional[str] = None
    user_feedback: Any = None
    interrupted_message_id: Optional[str] = None
    source_tool_use_id: Optional[str] = field(default=None, name="sourceToolUseID")

    @property
    def detail(self) -> Optional[ResultDetail]:
        return self.tool_use_result if isinstance(self.tool_use_result, ResultDetail) else None


class AssistantLine(ConversationLine, kw_only=True, tag="assistant"):
    message: Message
    is_api_error_message: Optional[bool] = None
    advisor_model: Optional[str] = None


class SystemLine(ConversationLine, kw_only=True, tag="system"):
    subtype: str = ""
    content: Any = None
    compact_metadata: Optional[dict[str, Any]] = None
    error: Any = None
    retry_attempt: Any = None
    original_model: Optional[str] = None
    fallback_model: Optional[str] = None


class SideRequest(Wire):
    """A request that the client made for itself, or the response to it."""

    model: Optional[str] = None
    usage: Optional[Usage] = None


class AttachedContext(CamelWire):
    """Context that the client gives the model."""

    type: str = ""
    prompt: Any = None
    origin: Any = None
    command_mode: Any = None
    is_meta: Any = None
    added_names: Any = None
    removed_names: Any = None
    readded_names: Any = None
    pending_mcp_servers: Any = None
    needs_auth_mcp_servers: Any = None
    failed_mcp_servers: Any = None
    entries: Any = None
    source: Any = None
    sent: Optional[SideRequest] = None
    came: Optional[SideRequest] = None


class AttachmentLine(ConversationLine, kw_only=True, tag="attachment"):
    attachment: AttachedContext


class Progress(CamelWire):
    type: str = ""
    agent_id: Optional[str] = None
    message: Raw = Raw()


class ProgressLine(CamelWire, tag="progress"):
    data: Optional[Progress] = None
    cwd: Optional[str] = None
    git_branch: Optional[str] = None
    version: Optional[str] = None
    call_id: Optional[str] = field(default=None, name="parentToolUseID")


class QueueLine(Timestamped, tag="queue-operation"):
    operation: str = ""
    content: Union[str, list[Block], None] = None


class GeneratedTitle(Wire, tag="ai-title"):
    text: str = field(default="", name="aiTitle")


class CustomTitle(Wire, tag="custom-title"):
    text: str = field(default="", name="customTitle")


class Summary(Wire, tag="summary"):
    text: str = field(default="", name="summary")
    leaf: Optional[str] = field(default=None, name="leafUuid")


class PullRequestLink(Wire, tag="pr-link"):
    url: str = field(default="", name="prUrl")


class Unknown(Wire):
    """A line of a type that is new to us."""

    type: str
    raw: Raw = Raw()


class SubagentMeta(CamelWire):
    agent_type: Optional[str] = None
    description: Optional[str] = None
    parent_agent_id: Optional[str] = None
    tool_use_id: Optional[str] = None


_TRANSLATED = (
    UserLine,
    AssistantLine,
    SystemLine,
    AttachmentLine,
    ProgressLine,
    QueueLine,
    GeneratedTitle,
    CustomTitle,
    Summary,
    PullRequestLink,
)
_TRANSLATED_TYPES = {shape.__struct_config__.tag for shape in _TRANSLATED}
_IGNORED = tuple(msgspec.defstruct("Ignored", [], tag=tag) for tag in IGNORED_RECORDS)
_LINE: Any = Union[_TRANSLATED + _IGNORED]


def new_decoder() -> LineDecoder[object]:
    return FallbackDecoder(_LINE, _unknown_line)


def _unknown_line(document: bytes) -> object:
    line = msgspec.json.decode(document, type=Unknown)
    if line.type in _TRANSLATED_TYPES:
        raise ValueError("the type is known, so the line is damaged")
    return Unknown(type=line.type, raw=Raw(document))
