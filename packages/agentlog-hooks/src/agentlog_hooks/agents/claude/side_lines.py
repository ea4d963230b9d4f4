"""Claude Code's `system` and `attachment` lines."""

from __future__ import annotations

import json

import msgspec

from agentlog_hooks.agents.claude.calls import result_text
from agentlog_hooks.agents.claude.known_names import IGNORED_ATTACHMENTS, IGNORED_SYSTEM_SUBTYPES
from agentlog_hooks.agents.claude.user_text import ClaudeBuilder, is_human
from agentlog_hooks.agents.claude.wire import AttachmentLine, SystemLine, ToolDefinition

_MODEL_SWITCHES = ("model_fallback", "model_refusal_fallback", "model_consent_fallback")
_COMPACTION_FACTS = ("trigger", "preTokens", "postTokens", "durationMs")


def add_system_line(out: ClaudeBuilder, line: SystemLine) -> None:
    if line.subtype == "compact_boundary":
        facts = line.compact_metadata or {}
        out.event("compaction", {name: facts[name] for name in _COMPACTION_FACTS if name in facts})
    elif line.subtype == "local_command":
        out.user_text(str(line.content or ""), is_typed=False)
    elif line.subtype == "api_error":
        out.event("error", {"error": _error_text(line.error), "retryAttempt": line.retry_attempt})
    elif line.subtype in _MODEL_SWITCHES:
        out.event("model-switched", {"model": line.fallback_model, "previous": line.original_model})
    elif line.subtype not in IGNORED_SYSTEM_SUBTYPES:
        out.unknown("system", line.subtype, line.version)


def add_attachment(out: ClaudeBuilder, line: AttachmentLine) -> None:
    attachment = line.attachment
    if attachment.type == "queued_command":
        is_prompt = attachment.command_mode in (None, "prompt") and not attachment.is_meta
        is_typed = is_prompt and is_human(attachment.origin)
        out.user_text(result_text(attachment.prompt), is_typed=is_typed)
    elif attachment.type == "deferred_tools_delta":
        offered = {
            "added": attachment.added_names or [],
            "removed": attachment.removed_names or [],
            "surfaced": attachment.readded_names or [],
            "pendingServers": attachment.pending_mcp_servers,
            "needsAuthServers": attachment.needs_auth_mcp_servers,
            "failedServers": attachment.failed_mcp_servers,
        }
        out.event("tools-offered", offered)
    elif attachment.type == "deferred_tools_record":
        entries = msgspec.convert(attachment.entries or [], list[ToolDefinition])
        tools = [{"name": tool.name, "chars": _definition_chars(tool)} for tool in entries]
        out.event("tools-loaded", {"tools": tools})
    elif attachment.type not in IGNORED_ATTACHMENTS and not attachment.type.startswith("hook_"):
        out.unknown("attachment", attachment.type, line.version)


def _definition_chars(tool: ToolDefinition) -> int:
    schema = json.dumps(tool.input_schema, separators=(",", ":"), ensure_ascii=False)
    return len(tool.name) + len(tool.description or "") + len(schema)


def _error_text(error: object) -> str:
    """Return only the message, since the whole object can hold response headers."""
    if not isinstance(error, dict):
        return str(error)
    return str(error.get("formatted") or error.get("message") or error.get("status") or "API error")
