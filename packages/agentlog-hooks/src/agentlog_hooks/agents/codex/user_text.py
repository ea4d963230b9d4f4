"""Telling the user's words from all that Codex writes in the user's name."""

from __future__ import annotations

import re

from agentlog_hooks.adapting.builder import RecordBuilder
from agentlog_hooks.adapting.text import inside_tag
from agentlog_hooks.agents.codex.wire import Message, Part

# Sent with every conversation, like the system prompt, so they are not logged.
_BOILERPLATE = (
    "<environment_context>",
    "<user_instructions>",
    "<recommended_plugins>",
    "# AGENTS.md instructions",
)
# Needed for clients that do not yet mark where a message came from.
_INJECTED = (
    "<skill>",
    "<turn_aborted>",
    "<user_shell_command>",
    "<user_action>",
    "<subagent_notification>",
    "<hook_prompt",
    "<goal_context>",
    "<codex_internal_context",
    "Warning: apply_patch was requested via",
)
_TASK = "Message Type: NEW_TASK"
_CIPHERTEXT = re.compile(r"[\w+/=-]{80,}")
_COMMAND_END = re.compile(r"</command>\s*<result>")
_FOLDER = re.compile(r"<cwd>(.+)</cwd>|Current working directory: (.+)")


def text_of(parts: list[Part]) -> str:
    return "\n".join(filter(None, map(_text_of_part, parts)))


def _text_of_part(part: Part) -> str | None:
    if part.encrypted_content:
        return readable(part.encrypted_content)
    medium = part.type.rpartition("_")[2]
    return f"({medium})" if medium in ("image", "audio") else part.text


def readable(body: str) -> str:
    """OpenAI's service encrypts what agents tell each other; other providers do not."""
    return "(encrypted)" if _CIPHERTEXT.fullmatch(body) else body


def is_boilerplate(text: str) -> bool:
    return text.startswith(_BOILERPLATE)


def folder_in(context: str) -> str | None:
    found = _FOLDER.search(context)
    return found[1] or found[2] if found else None


def is_injected(message: Message, text: str) -> bool:
    provenance = message.internal_chat_message_metadata_passthrough
    kinds = [kind for kind in (provenance and provenance.content_item_kinds) or () if "." in kind]
    if kinds:
        return not any(kind.startswith("user.") for kind in kinds)
    return text.startswith(_INJECTED)


def task_in(message: str) -> str | None:
    """Return the task that a message between agents gives, if it gives one."""
    return message.partition("Payload:")[2].strip() if message.startswith(_TASK) else None


def add_injected(out: RecordBuilder, text: str) -> None:
    if text.startswith("<user_shell_command>"):
        _add_shell_command(out, text)
        return
    out.harness("notice" if text.startswith("<turn_aborted>") else "injected", text)
    if text.startswith("<skill>"):
        data = {"name": inside_tag(text, "name"), "chars": len(text), "toolCallId": None}
        out.event("skill-loaded", data, ":skill")


def _add_shell_command(out: RecordBuilder, text: str) -> None:
    """Nothing between the tags is escaped, so the command or its output may hold one."""
    before, *after = _COMMAND_END.split(text, maxsplit=1)
    if after:
        command = before.partition("<command>")[2].strip()
        result = after[0].rsplit("</result>", 1)[0].strip()
        out.harness("command", f"!{command}")
        out.harness("output", result, ":output", command_line=command)
    else:
        out.harness("output", text)
