"""The lines of a Claude Code transcript. Fields that are not listed stay undecoded, for speed."""

from datetime import datetime
from typing import Any, Optional, Union

import msgspec
from msgspec import Raw, field

from agentlog_format import Count
from agentlog_format.jsonl import DECODE_ERRORS, LineDecoder
from agentlog_format.times import plausible
from agentlog_hooks.agents.claude.known_names import IGNORED_RECORDS


class _Wire(msgspec.Struct, kw_only=True, gc=False):
    pass


class Block(_Wire):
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


class CacheTiers(_Wire):
    ephemeral_1h_input_tokens: Optional[Count] = None


class OutputDetails(_Wire):
    thinking_tokens: Optional[Count] = None


class ServerToolUse(_Wire):
    web_search_requests: Optional[Count] = None


class Tokens(_Wire):
    input_tokens: Optional[Count] = None
    output_tokens: Optional[Count] = None
    cache_read_input_tokens: Optional[Count] = None
    cache_creation_input_tokens: Optional[Count] = None
    cache_creation: Optional[CacheTiers] = None
    output_tokens_details: Optional[OutputDetails] = None
    server_tool_use: Optional[ServerToolUse] = None


class Iteration(Tokens):
    """One of the model runs that the API made to answer a request."""

    type: str = ""
    model: Optional[str] = None


class Usage(Tokens):
    speed: Optional[str] = None
    service_tier: Optional[str] = None
    iterations: Optional[list[Iteration]] = None


class Message(_Wire):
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


class Detail(_Wire, rename="camel"):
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


class Hunk(_Wire, rename="camel"):
    lines: list[str]
    old_start: int = 0
    new_start: int = 0


class ChangedFile(_Wire, rename="camel"):
    file_path: str
    hunks: Optional[list[Hunk]] = None
    created: Optional[bool] = None
    deleted: Optional[bool] = None


class ShellReport(_Wire, rename="camel"):
    """What a command changed: the name of every file, and hunks for the first few."""

    files: Optional[list[ChangedFile]] = None
    changed_files: Optional[list[str]] = None
    created_files: Optional[list[str]] = None
    deleted_files: Optional[list[str]] = None


class Replacement(_Wire):
    old_string: Optional[str] = None
    new_string: Optional[str] = None
    replace_all: Any = None


class ToolDefinition(_Wire):
    name: str
    description: Optional[str] = None
    input_schema: Any = {}


class ForkedFrom(_Wire, rename="camel"):
    session_id: Optional[str] = None


class ConversationLine(_Wire, kw_only=True, rename="camel"):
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

    def __post_init__(self) -> None:
        self.timestamp = plausible(self.timestamp)


class UserLine(ConversationLine, kw_only=True, tag="user"):
    message: Message
    prompt_id: Optional[str] = None
    turn_prompt_id: Optional[str] = None
    is_meta: Optional[bool] = None
    is_compact_summary: Optional[bool] = None
    origin: Optional[dict[str, Any]] = None
    tool_use_result: Union[Detail, str, list[Raw], float, bool, None] = None
    tool_denial_kind: Optional[str] = None
    tool_denial_by_person: Optional[bool] = None
    tool_call_ended: Optional[str] = None
    user_feedback: Any = None
    interrupted_message_id: Optional[str] = None
    source_tool_use_id: Optional[str] = field(default=None, name="sourceToolUseID")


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


class Sent(_Wire):
    model: Optional[str] = None


class Came(_Wire):
    usage: Optional[Usage] = None


class Attachment(_Wire, rename="camel"):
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
    sent: Optional[Sent] = None
    came: Optional[Came] = None


class AttachmentLine(ConversationLine, kw_only=True, tag="attachment"):
    attachment: Attachment


class Progress(_Wire, rename="camel"):
    type: str = ""
    agent_id: Optional[str] = None
    message: Raw = Raw()


class ProgressLine(_Wire, rename="camel", tag="progress"):
    data: Optional[Progress] = None
    cwd: Optional[str] = None
    git_branch: Optional[str] = None
    version: Optional[str] = None
    call_id: Optional[str] = field(default=None, name="parentToolUseID")


class QueueLine(_Wire, tag="queue-operation"):
    operation: str = ""
    timestamp: Optional[datetime] = None
    content: Union[str, list[Block], None] = None

    def __post_init__(self) -> None:
        self.timestamp = self.timestamp and plausible(self.timestamp)


class GeneratedTitle(_Wire, tag="ai-title"):
    text: str = field(default="", name="aiTitle")


class CustomTitle(_Wire, tag="custom-title"):
    text: str = field(default="", name="customTitle")


class Summary(_Wire, tag="summary"):
    text: str = field(default="", name="summary")
    leaf: Optional[str] = field(default=None, name="leafUuid")


class PullRequestLink(_Wire, tag="pr-link"):
    url: str = field(default="", name="prUrl")


class Unknown(_Wire):
    type: str
    raw: Raw = Raw()


class SubagentMeta(_Wire, rename="camel"):
    agent_type: Optional[str] = None
    description: Optional[str] = None
    parent_agent_id: Optional[str] = None
    tool_use_id: Optional[str] = None


_MAPPED = (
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
_MAPPED_TYPES = {shape.__struct_config__.tag for shape in _MAPPED}
_IGNORED = tuple(msgspec.defstruct("Ignored", [], tag=tag) for tag in IGNORED_RECORDS)
_LINE: Any = Union[_MAPPED + _IGNORED]


class TranscriptDecoder(LineDecoder[object]):
    """Keeps lines of a type that is new to us in `unknown`, apart from damaged ones."""

    def __init__(self) -> None:
        super().__init__(_LINE)
        self.unknown: list[Unknown] = []

    def reject(self, document: bytes, reason: str) -> None:
        try:
            line = msgspec.json.decode(document, type=Unknown)
        except DECODE_ERRORS:
            line = None
        if line and line.type not in _MAPPED_TYPES:
            self.unknown.append(Unknown(type=line.type, raw=Raw(document)))
        else:
            self.damaged += 1
