"""The lines of Qwen Code's chat files."""

from datetime import datetime
from typing import Any, Optional

import msgspec

from agentlog_format import Count
from agentlog_hooks.adapting.wire import CamelWire, Timestamped, Wire

# Lines about the client's own state, which say nothing of the conversation.
SILENT_SUBTYPES = frozenset(
    """
    agent_bootstrap agent_launch_prompt agent_retry agent_session_ready at_command
    attribution_snapshot background_notification_delivery background_task_completed
    branch_checkpoint code_mode_tool_result file_history_snapshot goal_runtime goal_state
    goal_turn_end input_rejected memory_catalog_snapshot microcompaction omni_recall parent_session
    permission_context_snapshot rewind session_approval_mode session_artifact_event
    session_artifact_snapshot session_automatic_memory session_clear session_execution_engine
    session_model session_source session_sources_snapshot session_workflow_mode tool_loop_end
    turn_attempt turn_result user_text_elements
    """.split()  # noqa: SIM905
)


class FunctionCall(Wire):
    id: str = ""
    name: str = ""
    args: Any = None


class FunctionResponse(Wire):
    id: str = ""
    response: Any = None


class Part(CamelWire):
    text: str = ""
    thought: bool = False
    function_call: Optional[FunctionCall] = None
    function_response: Optional[FunctionResponse] = None
    inline_data: msgspec.Raw = msgspec.Raw()


class Message(Wire):
    parts: list[Part] = []


class Usage(CamelWire):
    prompt_token_count: Optional[Count] = None
    candidates_token_count: Optional[Count] = None
    thoughts_token_count: Optional[Count] = None
    cached_content_token_count: Optional[Count] = None
    total_token_count: Optional[Count] = None


class CallResult(CamelWire):
    status: Optional[str] = None
    # A text, or an object that depends on the tool.
    result_display: Any = None


class Telemetry(Wire):
    name: str = msgspec.field(default="", name="event.name")
    model: Optional[str] = None
    prompt_id: str = ""
    subagent_name: Optional[str] = None
    error_message: Optional[str] = None
    input_token_count: Optional[Count] = None
    output_token_count: Optional[Count] = None
    thoughts_token_count: Optional[Count] = None
    cached_content_token_count: Optional[Count] = None
    total_token_count: Optional[Count] = None

    @property
    def usage(self) -> Usage:
        return Usage(
            self.input_token_count,
            self.output_token_count,
            self.thoughts_token_count,
            self.cached_content_token_count,
            self.total_token_count,
        )


class Payload(CamelWire):
    ui_event: Optional[Telemetry] = None
    custom_title: str = ""
    title_source: Optional[str] = None
    # Of a slash command.
    phase: Optional[str] = None
    raw_command: str = ""
    sent_to_model: bool = False
    # Of a compaction.
    info: Any = None
    compressed_history: list[Message] = []


class ForkedFrom(CamelWire):
    session_id: str


class Lineage(CamelWire):
    """What a line says of the session that it was copied from."""

    uuid: str
    forked_from: Optional[ForkedFrom] = None


class Line(Timestamped, kw_only=True, rename="camel"):
    type: str
    uuid: str
    timestamp: datetime
    subtype: Optional[str] = None
    provenance: Optional[str] = None
    cwd: Optional[str] = None
    version: Optional[str] = None
    git_branch: Optional[str] = None
    agent_name: Optional[str] = None
    model: Optional[str] = None
    forked_from: Optional[ForkedFrom] = None
    message: Message = msgspec.field(default_factory=Message)
    usage_metadata: Optional[Usage] = None
    tool_call_result: CallResult = msgspec.field(default_factory=CallResult)
    system_payload: Payload = msgspec.field(default_factory=Payload)
