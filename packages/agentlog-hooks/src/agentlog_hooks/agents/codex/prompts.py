"""Finding what the user typed in a prompt that the app or the editor extension put together.

They put attached files, the selection and other context first, then a heading, then the request:

    # Files mentioned by the user:

    ## plan.md: /work/plan.md

    ## My request:
    Follow the plan
"""

import re
from collections.abc import Iterator
from typing import Optional

import msgspec

from agentlog_hooks.adapting.builder import RecordBuilder
from agentlog_hooks.adapting.text import inside_tag
from agentlog_hooks.adapting.wire import decode_or_none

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
_QUESTION_REPLY = "<send_user_message_question_reply>"


class _Annotation(msgspec.Struct):
    annotation: Optional[str] = None


class _QuestionReply(msgspec.Struct):
    answer: str


class _Choices(msgspec.Struct):
    answers: list[str]


class _Answers(msgspec.Struct):
    answers: dict[str, _Choices]


def add_prompt(out: RecordBuilder, text: str) -> None:
    typed, context = _split(text)
    if typed.strip():
        out.prompt(typed)
    if context:
        out.harness("injected", context, ":context")


def answers_in(output: str) -> str:
    """Return what the user chose or typed in answer to `request_user_input`, one a line."""
    decoded = decode_or_none(output, _Answers)
    choices = decoded.answers.values() if decoded else ()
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
    if opening.startswith(_QUESTION_REPLY):
        replies = decode_or_none(
            inside_tag(text, _QUESTION_REPLY.strip("<>")), list[_QuestionReply]
        )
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
    for item in (
        decode_or_none(inside_tag(context, "response-annotations"), list[_Annotation]) or ()
    ):
        if item.annotation:
            yield item.annotation.strip()
    for block in _COMMENT_BLOCK.split(context)[1:]:
        if found := _COMMENT.search(block):
            yield found[1].strip()
