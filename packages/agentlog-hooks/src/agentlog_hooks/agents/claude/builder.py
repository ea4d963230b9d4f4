"""The lines that the model did not write: the user's words, and all that the client adds."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path

import msgspec

from agentlog_format import Command, HarnessMsg
from agentlog_hooks.adapting.builder import RecordBuilder, TextRecord
from agentlog_hooks.adapting.text import split_context
from agentlog_hooks.agents.claude.calls import result_text
from agentlog_hooks.agents.claude.known_names import (
    CLIENT_COMMANDS,
    IGNORED_ATTACHMENTS,
    IGNORED_SYSTEM_SUBTYPES,
)
from agentlog_hooks.agents.claude.wire import (
    AttachmentLine,
    Block,
    ConversationLine,
    SystemLine,
    ToolDefinition,
    UserLine,
)

INTERRUPTED = "[Request interrupted by user"
_SKILL = "Base directory for this skill:"
NOTIFICATIONS = (
    "<local-command-",
    "<task-notification>",
    "<bash-notification>",
    "<agent-notification>",
    "<user-prompt-submit-hook>",
    "<teammate-message",
    "<cross-session-message",
    "<ci-monitor-event>",
    "<tick>",
    '{"task_id":',
    "Stop hook feedback:\n",
    "Unknown skill: ",
    "Unknown slash command: ",
)
# The client and its editor extensions put these before or after what was typed.
_CONTEXT_TAGS = (
    "system-reminder",
    "fork-boilerplate",
    "ide_opened_file",
    "ide_selection",
    "ide_diagnostics",
)
_CONTEXT_OPENINGS = tuple(f"<{tag}>" for tag in _CONTEXT_TAGS)
_TYPED_COMMAND = re.compile(r"/([\w:-]+)(?:\s+(.*))?", re.S)
# The arguments with which /plan and /goal send nothing to the model.
_SUBCOMMANDS = {("plan", "open"), ("plan", "share"), ("goal", "clear")}

_MODEL_SWITCHES = ("model_fallback", "model_refusal_fallback", "model_consent_fallback")
_COMPACTION_FACTS = ("trigger", "preTokens", "postTokens", "durationMs")


class ClaudeBuilder(RecordBuilder):
    """Also sorts the text of a line into prompts, commands, output and injected text."""

    line: ConversationLine

    def __init__(self, config_folder: Path) -> None:
        super().__init__()
        self._config_folder = config_folder

    def begin(self, line: ConversationLine) -> None:
        self.line, self.branch = line, line.git_branch or None
        self.time, self.key = line.timestamp, line.uuid

    def add_text(self, record: TextRecord) -> None:
        """Keeps blank text too, such as the output of a command that printed nothing."""
        if type(record) is HarnessMsg:
            record.role, record.branch = str(self.line.__struct_config__.tag), self.branch
        self.records.append(record)

    def user_line(self, line: UserLine, text: str) -> None:
        """Add the records for the text of a `user` line."""
        if line.is_compact_summary:
            self.harness("compaction", text)
        elif text.startswith(INTERRUPTED):
            self.harness("notice", text)
            self.event("interrupted", {"messageId": line.interrupted_message_id or self.key})
        elif text.startswith(_SKILL) and line.is_meta:
            self.harness("injected", text)
            folder = text.removeprefix(_SKILL).partition("\n")[0].strip().rstrip("/\\")
            name, call_id = re.split(r"[/\\]", folder)[-1], line.source_tool_use_id
            self.event("skill-loaded", {"name": name, "chars": len(text), "toolCallId": call_id})
        else:
            self.user_text(text, is_typed=not line.is_meta and is_human(line.origin))

    def user_text(self, text: str, *, is_typed: bool) -> None:
        """Add a typed command, its output, injected text or a prompt, whichever `text` is."""
        if text.startswith(("<command-name>", "<command-message>")):
            name = tagged(text, "command-name").removeprefix("/")
            # The client opens with the message only for a command that expands to a prompt, which
            # may have taken the name of a built-in one.
            is_for_model = text.startswith("<command-message>") or name not in CLIENT_COMMANDS
            self._command(name, tagged(text, "command-args"), is_typed and is_for_model)
        elif text.startswith("<bash-input>"):
            self.harness("command", f"!{tagged(text, 'bash-input')}")
        elif text.startswith(("<bash-stdout>", "<bash-stderr>")):
            streams = (tagged(text, "bash-stdout"), tagged(text, "bash-stderr"))
            self.harness("output", "\n".join(filter(None, streams)))
        elif not is_typed or text.startswith(NOTIFICATIONS):
            self.harness("injected", text)
        else:
            context, typed = split_context(text, _CONTEXT_TAGS)
            if context:
                self.harness("injected", context, ":context")
            if typed:
                self.prompt(typed)

    def system_line(self, line: SystemLine) -> None:
        if line.subtype == "compact_boundary":
            facts = line.compact_metadata or {}
            data = {name: facts[name] for name in _COMPACTION_FACTS if name in facts}
            self.event("compaction", data)
        elif line.subtype == "local_command":
            self.user_text(str(line.content or ""), is_typed=False)
        elif line.subtype == "api_error":
            data = {"error": _error_text(line.error), "retryAttempt": line.retry_attempt}
            self.event("error", data)
        elif line.subtype in _MODEL_SWITCHES:
            data = {"model": line.fallback_model, "previous": line.original_model}
            self.event("model-switched", data)
        elif line.subtype not in IGNORED_SYSTEM_SUBTYPES:
            self.unknown("system", line.subtype, line.version)

    def attachment_line(self, line: AttachmentLine) -> None:
        attachment = line.attachment
        if attachment.type == "queued_command":
            is_prompt = attachment.command_mode in (None, "prompt") and not attachment.is_meta
            is_typed = is_prompt and is_human(attachment.origin)
            self.user_text(result_text(attachment.prompt), is_typed=is_typed)
        elif attachment.type == "deferred_tools_delta":
            offered = {
                "added": attachment.added_names or [],
                "removed": attachment.removed_names or [],
                "surfaced": attachment.readded_names or [],
                "pendingServers": attachment.pending_mcp_servers,
                "needsAuthServers": attachment.needs_auth_mcp_servers,
                "failedServers": attachment.failed_mcp_servers,
            }
            self.event("tools-offered", offered)
        elif attachment.type == "deferred_tools_record":
            entries = msgspec.convert(attachment.entries or [], list[ToolDefinition])
            tools = [{"name": tool.name, "chars": _definition_chars(tool)} for tool in entries]
            self.event("tools-loaded", {"tools": tools})
        elif attachment.type not in IGNORED_ATTACHMENTS and not attachment.type.startswith("hook_"):
            self.unknown("attachment", attachment.type, line.version)

    def answer(self, words: str) -> None:
        """Add the user's words from a line's results. Any text of its own needs another id."""
        self.prompt(split_context(words, _CONTEXT_TAGS)[1])
        self.key += ":text"

    def queued_text(self, text: str) -> None:
        """Add the records for text from the client's queue, where a command is still as typed."""
        if typed := _TYPED_COMMAND.fullmatch(text.strip()):
            self._command(typed[1], typed[2] or "", typed[1] not in CLIENT_COMMANDS)
        else:
            self.user_text(text, is_typed=True)

    def _command(self, name: str, arguments: str, is_for_model: bool) -> None:
        """Words typed after a command are a prompt if the command passes them to the model."""
        cwd, file = self.line.cwd, name.replace(":", "/") + ".md"
        folders = (self._config_folder, *([Path(cwd, ".claude")] if cwd else []))
        has_file = any(os.path.isfile(os.path.join(top, "commands", file)) for top in folders)
        text, command = f"/{name} {arguments}".rstrip(), Command(name=name, has_file=has_file)
        if is_for_model and arguments and (name, arguments) not in _SUBCOMMANDS:
            self.prompt(text, command=command)
        else:
            self.harness("command", text, command=command)


def text_of(content: str | list[Block]) -> str:
    """Return a message's text, with inner blocks of context last, where they can be told apart."""
    if isinstance(content, str):
        return content
    parts = (block for block in content if block.type != "tool_result")
    blocks = [block.text if block.type == "text" else f"({block.type})" for block in parts]
    inner = [block for block in blocks[1:] if block.startswith(_CONTEXT_OPENINGS)]
    return "\n".join([block for block in blocks if block not in inner] + inner)


def is_human(origin: object) -> bool:
    return not isinstance(origin, dict) or origin.get("kind", "human") == "human"


def tagged(text: str, tag: str) -> str:
    """The client escapes nothing, so a command or its output may itself hold the closing tag."""
    return text.partition(f"<{tag}>")[2].rpartition(f"</{tag}>")[0].strip()


def _definition_chars(tool: ToolDefinition) -> int:
    schema = json.dumps(tool.input_schema, separators=(",", ":"), ensure_ascii=False)
    return len(tool.name) + len(tool.description or "") + len(schema)


def _error_text(error: object) -> str:
    """Return only the message, since the whole object can hold response headers."""
    if not isinstance(error, dict):
        return str(error)
    return str(error.get("formatted") or error.get("message") or error.get("status") or "API error")
