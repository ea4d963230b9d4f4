"""Every type of line that a rollout may hold, and the shape that each is decoded into.

`codex app-server generate-internal-json-schema` lists the types of an installed client.
"""

from typing import Any, Union

import msgspec

from agentlog_format.jsonl import LineDecoder
from agentlog_hooks.adapting.wire import FallbackDecoder
from agentlog_hooks.agents.codex import wire
from agentlog_hooks.agents.codex.wire import Line

# Bookkeeping that says nothing about the conversation, or repeats it.
_IGNORED_LINES = """
    dynamic_tools_updated inter_agent_communication_metadata realtime_item retained_context
    security_risk_score world_state
"""
_IGNORED_RESPONSES = """
    additional_tools compaction compaction_summary compaction_trigger configuration_update
    context_compaction ghost_snapshot other
"""
_IGNORED_EVENTS = """
    agent_message agent_message_content_delta agent_reasoning agent_reasoning_raw_content
    agent_reasoning_section_break apply_patch_approval_request auth_recovery_completed
    auth_recovery_started collab_agent_interaction_begin collab_agent_interaction_end
    collab_agent_spawn_begin collab_agent_spawn_end collab_close_begin collab_close_end
    collab_resume_begin collab_resume_end collab_waiting_begin collab_waiting_end context_compacted
    deprecation_notice dynamic_tool_call_request dynamic_tool_call_response elicitation_abandoned
    elicitation_request environment_connected environment_disconnected exec_approval_request
    exec_command_begin exec_command_output_delta exited_review_mode guardian_assessment
    guardian_warning hook_completed hook_started image_generation_begin image_generation_end
    item_started mcp_startup_complete mcp_startup_update mcp_tool_call_begin model_reroute
    model_verification patch_apply_begin patch_apply_updated plan_delta plan_update
    raw_response_completed raw_response_item realtime_conversation_closed
    realtime_conversation_list_voices_response realtime_conversation_realtime
    realtime_conversation_sdp realtime_conversation_started reasoning_content_delta
    reasoning_raw_content_delta request_permissions request_user_input safety_buffering
    session_configured shutdown_complete stream_error terminal_interaction thread_queue_changed
    thread_rolled_back turn_diff turn_moderation_metadata undo_completed view_image_tool_call
    warning web_search_begin web_search_end
"""
_IGNORED_ITEMS = """
    ContextCompaction DynamicToolCall EnteredReviewMode ExitedReviewMode Extension
    FunctionCallOutput HookPrompt ImageGeneration ImageView Plan Sleep WebSearch
"""


def _tagged(base: type, tags: str, *fields: tuple[str, Any]) -> tuple[Any, ...]:
    """Return a subclass for each `type` that a shape is written under."""
    return tuple(
        msgspec.defstruct(base.__name__, fields, bases=(base,), tag=tag, kw_only=True)
        for tag in tags.split()
    )


def _union(shapes: tuple[Any, ...]) -> Any:
    return Union[shapes]


_ITEMS = (
    wire.PromptItem,
    *_tagged(wire.StreamedItem, "AgentMessage Reasoning"),
    *_tagged(wire.CommandReport, "CommandExecution"),
    *_tagged(wire.PatchReport, "FileChange"),
    *_tagged(wire.McpReport, "McpToolCall"),
    *_tagged(wire.SpawnReport, "CollabAgentToolCall SubAgentActivity"),
    *_tagged(wire.Ignored, _IGNORED_ITEMS),
)
_EVENTS = (
    *(wire.PromptEvent, wire.TurnAborted, wire.Failure, wire.Renamed, wire.TokenCount),
    *(wire.SettingsApplied, wire.GoalUpdated, wire.ReviewStarted),
    *_tagged(wire.ItemCompleted, "item_completed", ("item", _union(_ITEMS))),
    *_tagged(wire.TurnStarted, "task_started turn_started"),
    *_tagged(wire.TurnComplete, "task_complete turn_complete"),
    *_tagged(wire.CommandReport, "exec_command_end"),
    *_tagged(wire.PatchReport, "patch_apply_end"),
    *_tagged(wire.McpReport, "mcp_tool_call_end"),
    *_tagged(wire.SpawnReport, "sub_agent_activity"),
    *_tagged(wire.Ignored, _IGNORED_EVENTS),
)
_RESPONSES = (
    *(wire.Message, wire.AgentMessage, wire.Thought),
    *_tagged(wire.FunctionCall, "function_call custom_tool_call local_shell_call tool_search_call"),
    *_tagged(wire.FunctionCall, "web_search_call image_generation_call"),
    *_tagged(
        wire.FunctionOutput, "function_call_output custom_tool_call_output tool_search_output"
    ),
    *_tagged(wire.Ignored, _IGNORED_RESPONSES),
)
_LINES = (
    *_tagged(Line, "event_msg", ("payload", _union(_EVENTS))),
    *_tagged(Line, "response_item", ("payload", _union(_RESPONSES))),
    *_tagged(Line, "session_meta", ("payload", wire.SessionMeta)),
    *_tagged(Line, "turn_context", ("payload", wire.TurnContext)),
    *_tagged(Line, "token_usage_record", ("payload", wire.UsageRecord)),
    *_tagged(Line, "compacted", ("payload", wire.Compacted)),
    *_tagged(Line, "inter_agent_communication", ("payload", wire.AgentCommunication)),
    *_tagged(Line, _IGNORED_LINES, ("payload", wire.Ignored)),
)
_SHAPES = {"record": _LINES, "event_msg": _EVENTS, "response_item": _RESPONSES, "item": _ITEMS}
_BARE = msgspec.json.Decoder(_union(_RESPONSES))


def known_types(what: str) -> set[str]:
    """Return the types that a `record`, `event_msg`, `response_item` or `item` may have."""
    return {shape.__struct_config__.tag for shape in _SHAPES[what]}


def new_decoder() -> LineDecoder[Line]:
    return FallbackDecoder(_union(_LINES), _irregular_line)


def _irregular_line(document: bytes) -> Line:
    """Decode a line that the earliest clients wrote bare, or whose type is new to us."""
    fields = msgspec.json.decode(document, type=dict[str, Any])
    if fields.get("record_type") == "state":
        # Written before each request, as a turn's context later was.
        return Line(payload=wire.TurnContext())
    if "type" not in fields:
        return Line(payload=msgspec.convert(fields, wire.SessionMeta))
    if "timestamp" not in fields and fields["type"] in known_types("response_item"):
        return Line(payload=_BARE.decode(document))
    what, kind = _unknown_part(fields)
    line = msgspec.json.decode(document, type=Line)
    line.payload = wire.Unknown(what=what, type=kind, raw=document)
    return line


def _unknown_part(fields: dict[str, Any]) -> tuple[str, str]:
    """Raise KeyError if every type in a line is known, which makes it a damaged one."""
    if fields["type"] not in known_types("record"):
        return "record", fields["type"]
    payload = fields["payload"]
    if payload["type"] not in known_types(fields["type"]):
        return fields["type"], payload["type"]
    if payload["item"]["type"] not in known_types("item"):
        return "item", payload["item"]["type"]
    raise KeyError(payload["type"])
