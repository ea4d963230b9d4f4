"""Logged text as Markdown that can be pasted into a pull request, and does nothing there.

Emphasis, lists and code stay. No tag, link, image, heading or table is left. Addresses, `@names`
and `#numbers` become code, so that they notify nobody and "fixes #12" closes no issue.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from agentlog_cli.output import clean
from agentlog_cli.render.markdown import code_block, code_span

_FENCE = re.compile(r"\s*(`{3,}|~{3,})[\w+#.-]*\s*").fullmatch
# Under another line, a line of these would make that a heading or a table.
_IS_RULE = re.compile(r"[\s>*+=:|_-]*").fullmatch
_HEADING = re.compile(r"\s*#{1,6} +(.*)").fullmatch
# What may stand before a block inside a list or a quotation.
_BLOCK_START = re.compile(r"^([\s>*+\d.)-]*)(?=#)")
# A code span, a run of printable ASCII without backticks, or a backtick that opens no span.
_TOKEN = re.compile(
    r"(?<!`)(?P<ticks>`{1,3})(?!`)(?P<code>.{1,1000}?)(?<!`)(?P=ticks)(?!`)|[!-_a-~]+|`"
)
_IS_ACTIVE = re.compile(r"(?i)@\w|#\d|gh-\d|://|www\.").search
_SYNTAX = re.compile(r"[\\`<]|\](?=[(\[:])|~(?=~~)|&(?=#?\w+;)")


def inline(text: str) -> str:
    """Return text on one line, to follow other words."""
    lines = clean(text).splitlines()
    kept = (_without_heading(line) for line in lines if not (_FENCE(line) or _IS_RULE(line)))
    return _escaped(" ".join(" ".join(kept).split()))


def block_quote(text: str) -> Iterator[str]:
    """Yield the lines of a quotation. Nothing in it can reach past its end."""
    return (f"> {line}".rstrip() for block in _blocks(text) for line in block.split("\n"))


def _blocks(text: str) -> Iterator[str]:
    code: list[str] | None = None
    for line in clean(text).splitlines():
        if code is not None and _FENCE(line):
            yield code_block("\n".join(code), "")
            code = None
        elif code is not None:
            code.append(line)
        elif _FENCE(line):
            code = []
        elif not _IS_RULE(line):
            yield _BLOCK_START.sub(r"\1\\", _escaped(_without_heading(line)))
    if code:
        yield code_block("\n".join(code), "")


def _without_heading(line: str) -> str:
    heading = _HEADING(line)
    return f"**{heading[1].replace('**', '').strip()}**" if heading else line


def _escaped(line: str) -> str:
    previous_end = -1

    def replace(token: re.Match[str]) -> str:
        nonlocal previous_end
        word, before, code, after = token[0], "", token["code"], ""
        if not code and not _IS_ACTIVE(word):
            return _SYNTAX.sub(r"\\\g<0>", word)
        if not code:
            code = word.lstrip("(*").rstrip(")*.,:;!?")
            before, _, after = word.partition(code)
        # Two spans that touch would be read as one longer run of backticks.
        before = before or " " * (token.start() == previous_end)
        previous_end = -1 if after else token.end()
        return before + code_span(code) + after

    return _TOKEN.sub(replace, line)
