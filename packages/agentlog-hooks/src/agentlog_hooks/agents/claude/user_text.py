"""Telling the user's words from all that Claude Code writes in the user's name."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agentlog_format import Command, Event, HarnessMsg, Record, UserMsg
from agentlog_hooks.agents.claude.wire import Spoken, UserLine

INTERRUPTED = "[Request interrupted by user"
_SKILL = "Base directory for this skill:"
_FEEDBACK = "the user said:\n"
_OUTPUT_OPENINGS = (
    "<local-command-",
    "<bash-stdout>",
    "<bash-stderr>",
    "<task-notification>",
    "<bash-notification>",
    "<agent-notification>",
    "<user-prompt-submit-hook>",
    "<teammate-message",
    "Stop hook feedback:\n",
    "Unknown skill: ",
    "Unknown slash command: ",
)
# The client and its editor extensions put these before or after what was typed.
_CONTEXT_TAGS = ("system-reminder", "ide_opened_file", "ide_selection", "ide_diagnostics")


def joined(blocks: list[str]) -> str:
    """Return a message's text, with inner blocks of context last, where they can be told apart."""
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


def text_records(
    line: Spoken, text: str, config_folder: Path, *, is_typed: bool
) -> Iterator[Record]:
    """Yield a typed command, injected text or a prompt, whichever `text` is."""
    if text.startswith(("<command-name>", "<command-message>")):
        name = _tagged(text, "command-name").removeprefix("/")
        message = harness(line, "command", f"/{name} {_tagged(text, 'command-args')}".rstrip())
        message.command = Command(name=name, has_file=_has_file(name, line.cwd, config_folder))
        yield message
    elif text.startswith("<bash-input>"):
        yield harness(line, "command", f"!{_tagged(text, 'bash-input')}")
    elif not is_typed or text.startswith(_OUTPUT_OPENINGS):
        yield harness(line, "injected", text)
    else:
        context, typed = _split_context(text)
        if context:
            yield harness(line, "injected", context, suffix=":context")
        if typed:
            yield prompt(line, typed)


def refusal_feedback(line: UserLine, result: str) -> Iterator[Record]:
    """What the user typed on refusing a call is recorded only inside that call's result."""
    if typed := result.partition(_FEEDBACK)[2].strip():
        yield prompt(line, _split_context(typed)[1])


def prompt(line: Spoken, text: str) -> UserMsg:
    return UserMsg(t=line.timestamp, id=line.uuid, content=text, branch=line.git_branch or None)


def harness(line: Spoken, kind: str, text: str, suffix: str = "") -> HarnessMsg:
    return HarnessMsg(
        t=line.timestamp,
        id=line.uuid + suffix,
        content=text,
        kind=kind,
        role=str(line.__struct_config__.tag),
        branch=line.git_branch or None,
    )


def event(line: Spoken, kind: str, data: dict[str, Any]) -> Event:
    return Event(t=line.timestamp, id=f"{line.uuid}:{kind}", kind=kind, data=data)


def _tagged(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].rpartition(f"</{tag}>")[0].strip()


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
