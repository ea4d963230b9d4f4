"""Telling the user's words from all that Claude Code writes in the user's name."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agentlog_format import Command, Event, HarnessMsg, Record, UserMsg
from agentlog_hooks.agents.claude.known_names import CLIENT_COMMANDS
from agentlog_hooks.agents.claude.wire import Block, ConversationLine, UserLine

INTERRUPTED = "[Request interrupted by user"
_SKILL = "Base directory for this skill:"
_SHELL_OUTPUT = ("<bash-stdout>", "<bash-stderr>")
_NOTIFICATIONS = (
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
_TYPED_COMMAND = re.compile(r"/([\w:-]+)(?:\s+(.*))?", re.S)
# The arguments with which /plan and /goal send nothing to the model.
_SUBCOMMANDS = {("plan", "open"), ("plan", "share"), ("goal", "clear")}


def text_of(content: str | list[Block]) -> str:
    """Return a message's text, with inner blocks of context last, where they can be told apart."""
    if isinstance(content, str):
        return content
    parts = (block for block in content if block.type != "tool_result")
    blocks = [block.text if block.type == "text" else f"({block.type})" for block in parts]
    openings = tuple(f"<{tag}>" for tag in _CONTEXT_TAGS)
    inner = [block for block in blocks[1:] if block.startswith(openings)]
    return "\n".join([block for block in blocks if block not in inner] + inner)


def user_records(line: UserLine, text: str, config_folder: Path) -> Iterator[Record]:
    """Yield the records for the text of a `user` line."""
    if line.is_compact_summary:
        yield harness(line, "compaction", text)
    elif text.startswith(INTERRUPTED):
        yield harness(line, "notice", text)
        yield event(line, "interrupted", {"messageId": line.interrupted_message_id or line.uuid})
    elif text.startswith(_SKILL) and line.is_meta:
        yield harness(line, "injected", text)
        folder = text.removeprefix(_SKILL).partition("\n")[0].strip().rstrip("/\\")
        name = re.split(r"[/\\]", folder)[-1]
        data = {"name": name, "chars": len(text), "toolCallId": line.source_tool_use_id}
        yield event(line, "skill-loaded", data)
    else:
        is_typed = not line.is_meta and is_human(line.origin)
        yield from text_records(line, text, config_folder, is_typed=is_typed)


def is_human(origin: Any) -> bool:
    return not isinstance(origin, dict) or origin.get("kind", "human") == "human"


def is_notification(text: str) -> bool:
    return text.startswith(_NOTIFICATIONS)


def text_records(
    line: ConversationLine, text: str, config_folder: Path, *, is_typed: bool
) -> Iterator[Record]:
    """Yield a typed command, its output, injected text or a prompt, whichever `text` is."""
    if text.startswith(("<command-name>", "<command-message>")):
        name = _tagged(text, "command-name").removeprefix("/")
        # The client opens with the message only for a command that expands to a prompt, which
        # may have taken the name of a built-in one.
        is_for_model = text.startswith("<command-message>") or name not in CLIENT_COMMANDS
        arguments = _tagged(text, "command-args")
        yield _command(line, name, arguments, config_folder, is_for_model=is_typed and is_for_model)
    elif text.startswith("<bash-input>"):
        yield harness(line, "command", f"!{_tagged(text, 'bash-input')}")
    elif text.startswith(_SHELL_OUTPUT):
        streams = (_tagged(text, "bash-stdout"), _tagged(text, "bash-stderr"))
        yield harness(line, "output", "\n".join(filter(None, streams)))
    elif not is_typed or is_notification(text):
        yield harness(line, "injected", text)
    else:
        context, typed = _split_context(text)
        if context:
            yield harness(line, "injected", context, suffix=":context")
        if typed:
            yield prompt(line, typed)


def queued_records(line: UserLine, config_folder: Path) -> Iterator[Record]:
    """Yield the records for text from the client's queue, where a command is still as typed."""
    text = text_of(line.message.content)
    if typed := _TYPED_COMMAND.fullmatch(text.strip()):
        name, arguments = typed[1], typed[2] or ""
        yield _command(
            line, name, arguments, config_folder, is_for_model=name not in CLIENT_COMMANDS
        )
    else:
        yield from text_records(line, text, config_folder, is_typed=True)


def _command(
    line: ConversationLine, name: str, arguments: str, config_folder: Path, *, is_for_model: bool
) -> UserMsg | HarnessMsg:
    """Words typed after a command are a prompt if the command passes them to the model."""
    text = f"/{name} {arguments}".rstrip()
    is_request = is_for_model and arguments and (name, arguments) not in _SUBCOMMANDS
    message = prompt(line, text) if is_request else harness(line, "command", text)
    message.command = Command(name=name, has_file=_has_file(name, line.cwd, config_folder))
    return message


def shell_line(line: UserLine) -> str:
    return _tagged(text_of(line.message.content), "bash-input")


def prompt(line: ConversationLine, text: str) -> UserMsg:
    return UserMsg(t=line.timestamp, id=line.uuid, content=text, branch=line.git_branch or None)


def harness(line: ConversationLine, kind: str, text: str, suffix: str = "") -> HarnessMsg:
    return HarnessMsg(
        t=line.timestamp,
        id=line.uuid + suffix,
        content=text,
        kind=kind,
        role=str(line.__struct_config__.tag),
        branch=line.git_branch or None,
    )


def event(line: ConversationLine, kind: str, data: dict[str, Any]) -> Event:
    return Event(t=line.timestamp, id=f"{line.uuid}:{kind}", kind=kind, data=data)


def _tagged(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].rpartition(f"</{tag}>")[0].strip()


def without_context(text: str) -> str:
    return _split_context(text)[1]


def _split_context(text: str) -> tuple[str, str]:
    """Return the tagged context at either end of a prompt, and the rest."""
    if "</" not in text:
        return "", text
    context: list[str] = []
    rest, found = text.strip(), True
    while found:
        found = False
        for tag in _CONTEXT_TAGS:
            opening, closing = f"<{tag}>", f"</{tag}>"
            if rest.startswith(opening) and closing in rest:
                part, _, rest = rest.partition(closing)
                context.append(part + closing)
            elif rest.endswith(closing) and f"\n{opening}" in rest:
                rest, _, part = rest.rpartition(opening)
                context.append(opening + part)
            else:
                continue
            rest, found = rest.strip(), True
    return "\n".join(context), rest if context else text


def _has_file(command: str, cwd: str | None, config_folder: Path) -> bool:
    folders = (config_folder, *([Path(cwd, ".claude")] if cwd else []))
    name = command.replace(":", "/") + ".md"
    return any(os.path.isfile(os.path.join(folder, "commands", name)) for folder in folders)
