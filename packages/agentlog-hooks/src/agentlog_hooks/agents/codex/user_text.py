"""Telling the user's words from all that Codex writes in the user's name.

The app and the editor extension put attached files, the selection and other context first, then a
heading, then the request:

    # Files mentioned by the user:

    ## plan.md: /work/plan.md

    ## My request:
    Follow the plan
"""

import re
from collections.abc import Iterator
from typing import Optional, Union

import msgspec

from agentlog_hooks.adapting.builder import RecordBuilder
from agentlog_hooks.adapting.text import inside_tag
from agentlog_hooks.adapting.wire import decode_or_none, field_of
from agentlog_hooks.agents.codex.wire import AgentCommunication, AgentMessage, Message, Part

# Sent with every conversation, like the system prompt, so they are not logged.
BOILERPLATE = (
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
_REQUEST = re.compile(r"^## My request( for Codex)?:", re.M)
# A user's own document may have the shorter heading too. The app starts each of its sections on a
# new line, which a typed prompt never begins with; these are for clients that trim that away.
_OPENING = re.compile(
    r"\n[#<]|\s*(?:<in-app-browser-context|<page-comment-context|The attached pasted text"
    r"|##? (?:Context from my IDE|\w+ (?:mentioned|pasted) by the user|Selected text|Chrome tabs"
    r"|(?:Diff|Browser) comments|Response annotations|Review findings|In app browser"
    r"|Failing PR checks|Pull request (?:fix|merge)|Auto resolve merge|Code review guidelines"
    r"|Prior conversation|Referenced [Cc]hat|Worktree instructions|(?:MCP app|Page) context))"
)
# A section that quotes text, which may hold the request's heading.
_QUOTING_SECTION = re.compile(
    r"^#.*(?:select|comment|annotation|conversation|finding|check|context:)", re.M | re.I
)
_COMMENT_BLOCK = re.compile(r"^## (?:User )?Comment \d+.*$", re.M)
_COMMENT = re.compile(r"^Comment:(.*?)(?=^# [^\n]*:$|^</?[a-z-]+-context\b|\Z)", re.M | re.S)
_IMAGE_CAPTION = re.compile(r"^The next image .*Comment \d+.*\n?", re.M)
# A request that came by voice, or from another thread.
_DELEGATIONS = ("<realtime_delegation>", "<codex_delegation>")
_QUESTION_REPLY = "send_user_message_question_reply"


class _Annotation(msgspec.Struct):
    annotation: Optional[str] = None


class _QuestionReply(msgspec.Struct):
    answer: str


class _Choices(msgspec.Struct):
    answers: list[str]


class _Answers(msgspec.Struct):
    answers: dict[str, _Choices]


def text_of(parts: list[Part]) -> str:
    return "\n".join(filter(None, map(_text_of_part, parts)))


def _text_of_part(part: Part) -> Optional[str]:
    if part.encrypted_content:
        return _readable(part.encrypted_content)
    medium = part.type.rpartition("_")[2]
    return f"({medium})" if medium in ("image", "audio") else part.text


def _readable(body: str) -> str:
    """OpenAI's service encrypts what agents tell each other; other providers do not."""
    return "(encrypted)" if _CIPHERTEXT.fullmatch(body) else body


def folder_in(context: str) -> Optional[str]:
    found = _FOLDER.search(context)
    return found[1] or found[2] if found else None


def is_injected(message: Message, text: str) -> bool:
    provenance = message.internal_chat_message_metadata_passthrough
    kinds = [kind for kind in (provenance and provenance.content_item_kinds) or () if "." in kind]
    if kinds:
        return not any(kind.startswith("user.") for kind in kinds)
    return text.startswith(_INJECTED)


def from_other_agent(message: Union[AgentMessage, AgentCommunication]) -> tuple[str, bool]:
    """Return the text of a message between agents, and whether it gives a task."""
    if isinstance(message, AgentCommunication):
        return message.content or _readable(message.encrypted_content or ""), message.trigger_turn
    text = text_of(message.content)
    task = text.partition("Payload:")[2].strip() if text.startswith(_TASK) else None
    return task or text, bool(task)


def add_injected(out: RecordBuilder, text: str) -> None:
    if not text.startswith("<user_shell_command>"):
        out.harness("notice" if text.startswith("<turn_aborted>") else "injected", text)
    elif shell := _COMMAND_END.search(text):
        # Nothing between the tags is escaped, so the command or its output may hold one.
        command = text[: shell.start()].partition("<command>")[2].strip()
        result = text[shell.end() :].rsplit("</result>", 1)[0].strip()
        out.harness("command", f"!{command}")
        out.harness("output", result, ":output", command_line=command)
    else:
        out.harness("output", text)
    if text.startswith("<skill>"):
        data = {"name": inside_tag(text, "name"), "chars": len(text), "toolCallId": None}
        out.event("skill-loaded", data, ":skill")


def add_prompt(out: RecordBuilder, text: str) -> None:
    typed, context = _split(text)
    if typed.strip():
        out.prompt(typed)
    if context:
        out.harness("injected", context, ":context")


def answers_in(output: str, questions: object) -> str:
    """Return what the user chose or typed in answer to `request_user_input`, one a line."""
    decoded = decode_or_none(output, _Answers)
    by_id = dict(decoded.answers) if decoded else {}
    # The client writes them in random order.
    asked = [str(field_of(each, "id")) for each in questions] if isinstance(questions, list) else []
    choices = [*(by_id.pop(key) for key in asked if key in by_id), *by_id.values()]
    return "\n".join(text.removeprefix("user_note: ") for each in choices for text in each.answers)


def _split(text: str) -> tuple[str, str]:
    """Return the user's words, and what the client added to them."""
    if heading := _request_heading(text):
        context, request = text[: heading.start()].removesuffix("\n"), text[heading.end() :]
        if comments := list(_comments(context)):
            request = _IMAGE_CAPTION.sub("", request)
        return "\n\n".join(filter(None, (*comments, request.strip()))) or "(attachment)", context
    opening = text.lstrip()
    if opening.startswith(_DELEGATIONS) and (request := inside_tag(text, "input")):
        return request.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"), text
    if opening.startswith(f"<{_QUESTION_REPLY}>"):
        replies = decode_or_none(inside_tag(text, _QUESTION_REPLY), list[_QuestionReply])
        if replies:
            return "\n".join(reply.answer for reply in replies), text
    return text, ""


def _request_heading(text: str) -> Optional[re.Match[str]]:
    headings = list(_REQUEST.finditer(text))
    if not headings:
        return None
    names_codex = headings[0][1] and text.lstrip().startswith(("#", "<"))
    if not (names_codex or _OPENING.match(text) or headings[0].start() == 0):
        return None
    return headings[-1 if _QUOTING_SECTION.search(text, 0, headings[0].start()) else 0]


def _comments(context: str) -> Iterator[str]:
    """Yield the user's comments on lines of a diff, on a web page or on an earlier reply."""
    notes = decode_or_none(inside_tag(context, "response-annotations"), list[_Annotation])
    yield from (note.annotation.strip() for note in notes or () if note.annotation)
    for block in _COMMENT_BLOCK.split(context)[1:]:
        if found := _COMMENT.search(block):
            yield found[1].strip()
