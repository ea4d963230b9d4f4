"""Telling which lines of a transcript a fork copied, and from where."""

from __future__ import annotations

from agentlog_hooks.agents.claude.user_text import INTERRUPTED
from agentlog_hooks.agents.claude.wire import AssistantLine, ConversationLine, UserLine


def stated_origin(line: ConversationLine, session: str, *, is_subagent: bool) -> str | None:
    """Return the session that a line says it was first written in, if that is another.

    Newer clients say so on replies only. Older ones leave each line its `sessionId`.
    """
    origin = line.request_session_id or (None if is_subagent else line.session_id)
    return None if origin == session else origin


def is_copied_prompt(line: UserLine) -> bool:
    """Copying gives a prompt a new `promptId`, and leaves its `turnPromptId`."""
    return bool(line.turn_prompt_id and line.prompt_id and line.turn_prompt_id != line.prompt_id)


def is_still_copied(line: ConversationLine) -> bool | None:
    """Tell whether a line that names no origin is still a copy. Return None if it gives no sign."""
    if isinstance(line, AssistantLine):
        return None if line.message.model == "<synthetic>" else False
    if not isinstance(line, UserLine):
        return None
    if line.turn_prompt_id:
        return is_copied_prompt(line)
    # No session opens with a result or an interruption.
    content = line.message.content
    if isinstance(content, str):
        return content.startswith(INTERRUPTED)
    return any(b.type == "tool_result" or b.text.startswith(INTERRUPTED) for b in content)
