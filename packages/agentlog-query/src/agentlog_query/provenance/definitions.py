"""Finding the lines of a function, class or type by its name, in any usual language.

Code is not parsed. A definition is known by a keyword or by its shape, and ends where its
indentation does.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from agentlog_query.errors import NotFoundError, QueryError

_KEYWORDS = (
    "class|def|defmodule|defp|enum|fn|fun|func|function|interface|macro|module|namespace|object"
    "|protocol|record|struct|sub|trait|type|union"
)
_NOT_A_TYPE = "await|case|else|for|if|new|return|switch|throw|while|yield"
# `{}` is the name. The first that matches anywhere is used, so no variable rivals a function.
_SHAPES = (
    # `async def NAME`, `func (s *Server) NAME`, `def self.NAME`
    rf"^(?:[\w()]+ )*?(?:{_KEYWORDS})\*? +(?:\([^()]*\) *|\w+\.)?{{}}(?![\w$])",
    # `const NAME = (a) =>`, `NAME: function`
    r"^(?:\w+ )*{}\s*(?::[^=]+)?[=:]\s*(?:async\s+)?(?:function\b|\w+\s*=>|\((?:.*=>|$))",
    # `static int NAME(int a)`, `NAME() {`. A call has no type before it and no brace after it.
    rf"^(?!(?:{_NOT_A_TYPE})\b)(?:[\w<>\[\],.:*&?]+ )+[*&]*(?:\w+::)*{{}}\s*(?:<.*>)?\([^;]*$",
    r"^{}\s*(?:<.*>)?\([^()]*\)[^;=]*\{$",
    r"^(?:export )?(?:const|let|var|val) +{}(?![\w$])",
)
_BEFORE_A_DEFINITION = ("@", "#", "//", "/*", "*", "--")
_LONGEST_LINE = 400


def definition_lines(path: str, lines: Sequence[str], name: str) -> range:
    """Return the numbers, from 1, of a definition's lines. `name` may be `Class.method`."""
    *owners, own = re.split(r"\.|::|#", name)
    found = list(_definitions(lines, own))
    if owners:
        bodies = list(_definitions(lines, owners[-1]))
        # Go and C++ name the owner in the method's own first line.
        names_owner = re.compile(rf"\b{re.escape(owners[-1])}\b.*\b{re.escape(own)}\b").search
        found = [
            each
            for each in found
            if names_owner(lines[each.start]) or any(each.start in body for body in bodies)
        ]
    # A constructor has the name of its class.
    found = [one for one in found if not any(one.start in other[1:] for other in found)]
    if not found:
        raise NotFoundError(f"{path} has no function or class {name!r}; give its lines instead")
    if found[1:]:
        places = ", ".join(f"{each.start + 1}-{each.stop}" for each in found[:8])
        raise QueryError(f"{path} defines {name!r} at lines {places}; give those, or Class.{own}")
    start = found[0].start
    while start and lines[start - 1].lstrip().startswith(_BEFORE_A_DEFINITION):
        start -= 1
    return range(start + 1, found[0].stop + 1)


def enclosing_name(lines: Sequence[str], index: int) -> str | None:
    """Return the name of the function or class around a line, if a keyword introduces it."""
    named, indent = re.compile(_SHAPES[0].replace("{}", r"([\w$]+)")).match, _LONGEST_LINE
    for line in reversed(lines[: index + 1]):
        if line.strip() and _indent(line) < indent:
            if found := named(line.strip()[:_LONGEST_LINE]):
                return found[1]
            # `) {` ends a signature that began on an earlier line.
            indent = _indent(line) + line.lstrip().startswith(")")
    return None


def _definitions(lines: Sequence[str], name: str) -> Iterator[range]:
    naming = [n for n, line in enumerate(lines) if name in line and len(line) < _LONGEST_LINE]
    for shape in _SHAPES:
        matches = re.compile(shape.replace("{}", re.escape(name))).match
        if starts := [n for n in naming if matches(lines[n].strip())]:
            yield from (range(start, _last_line(lines, start) + 1) for start in starts)
            return


def _last_line(lines: Sequence[str], start: int) -> int:
    indent, last = _indent(lines[start]), start
    has_brace = lines[start].rstrip().endswith("{")
    for number in range(start + 1, len(lines)):
        text = lines[number].strip()
        if text and _indent(lines[number]) <= indent:
            if text.endswith(("{", ":", "(", "=>")) and text.startswith(("{", ")", "]", "}")):
                has_brace |= text.endswith("{")
            elif re.match(r"[})\]]|end\b", text):
                return number
            # Within braces, a label or a raw string may stand further left.
            elif not has_brace:
                break
        last = number if text else last
    return last


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
