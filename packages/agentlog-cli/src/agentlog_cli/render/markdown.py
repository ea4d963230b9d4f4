"""A session as Markdown, to paste into documents and comments."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator

from agentlog_cli.output import clean, clock, minute, one_line
from agentlog_cli.render.text import EXCERPT_LABEL, describe_change, describe_outcome
from agentlog_query.conversation import ConversationEntry
from agentlog_query.sessions import SessionInfo

_FENCE = re.compile(r" {0,3}(`{3,})[\w+#.-]*\s*")


def session_lines(session: SessionInfo, entries: Iterable[ConversationEntry]) -> Iterator[str]:
    kind = "Subagent" if session.parent else "Session"
    title = f": {session.title}" if session.title else ""
    yield _escaped(one_line(f"# {kind} {session.short_id}{title}"))
    yield ""
    yield f"{code_span(session.session)}, {minute(session.started_at)}"
    for entry in entries:
        yield ""
        yield from _entry_lines(entry)


def _entry_lines(entry: ConversationEntry) -> Iterator[str]:
    if call := entry.call:
        outcome = describe_outcome(call)
        ending = f": {_escaped(outcome)}" if outcome else ""
        yield f"### Tool {code_span(call.tool)} ({clock(entry.at)}){ending}"
        yield ""
        if call.family == "shell":
            yield code_block(call.subject, "sh")
        elif call.input and not any(change.diff for change in entry.changes):
            yield code_block(json.dumps(call.input, indent=2, ensure_ascii=False), "json")
        if call.result:
            if call.result_is_excerpt:
                yield from ("", f"{EXCERPT_LABEL}:", "")
            yield code_block(call.result, "text")
    else:
        yield f"## {entry.kind.capitalize()} ({clock(entry.at)})"
        yield ""
        yield from _quoted(entry.text)
    for change in entry.changes:
        yield code_block("\n".join(filter(None, (describe_change(change), change.diff))), "diff")


def _quoted(text: str) -> Iterator[str]:
    """Quote Markdown, keeping its code blocks but escaping HTML, links and images."""
    code: list[str] | None = None
    fence = ""
    for line in clean(text).split("\n") if text else ():
        marker = _FENCE.fullmatch(line)
        if code is None and marker:
            code, fence = [], marker[1]
        elif code is None:
            yield f"> {_escaped(line)}".rstrip()
        elif marker and line.strip().startswith(fence):
            yield _quoted_block(code)
            code = None
        else:
            code.append(line)
    if code:
        yield _quoted_block(code)


def _quoted_block(code: list[str]) -> str:
    return "> " + code_block("\n".join(code), "").replace("\n", "\n> ")


def _escaped(line: str) -> str:
    """Escape what opens a tag, a link or a code block."""
    return re.sub(r"[\\\[]|`(?=``)|~(?=~~)", r"\\\g<0>", line).replace("<", "&lt;")


def _longest_backticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def code_span(text: str) -> str:
    line = one_line(text) or " "
    ticks = "`" * (_longest_backticks(line) + 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line}`"


def code_block(text: str, language: str) -> str:
    text = clean(text)
    fence = "`" * max(3, _longest_backticks(text) + 1)
    return f"{fence}{language}\n{text}\n{fence}"
