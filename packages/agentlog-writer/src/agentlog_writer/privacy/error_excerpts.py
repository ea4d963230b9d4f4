"""The few lines of a failed call's output that state its error.

A compiler states the cause first, a traceback last, and a test runner anywhere among the tests
that passed. So lines are chosen by their wording, from both ends inwards, for as long as they fit:

    collected 214 items                        …
    tests/test_cart.py .......F......          >       assert total == 30
    >       assert total == 30           →     E       assert 29 == 30
    E       assert 29 == 30                    …
    (200 lines of captured output)             1 failed, 213 passed
    1 failed, 213 passed

The wordings are English. If no line has one, the excerpt is the first line and the last ones.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import chain

from agentlog_format import ToolCall, ToolResult

MAX_EXCERPT_CHARS = 1000
_LINE_CHARS = 300
_LAST_LINES = 2
_GAP = "…"
# `TypeError: ...`, `error[E0308]: ...`, `main.go:3:7: ...`, and how test runners open a failure.
_STATES_ERROR = (
    r"(?i:error|exception|fatal|panic)(?:\[\w{1,20}\]| [A-Z]{1,4}\d{1,6})?(?::\s|>)|panicked at"
    r"|\.\w{1,6}(?::\d{1,7}){1,2}: (?!warning|note|in )\S"
    r"|^E {3}|^\s{0,20}(?:--- FAIL|not ok|[✗✕×●])"
)
_MENTIONS_ERROR = (
    r"(?i)\b(?:err(?:ors?)?|fatal|fail(?:s|ed|ures?)?|cannot|can't|could not|couldn't|unable to"
    r"|not found|no such|denied|refused|timed out|undefined|(?:un)?expected|invalid|conflict"
    r"|segmentation fault|traceback)\b"
)
# A test that passed, or a stack frame, can have any word in its name.
_NOT_AN_ERROR = r"^\s*(?:ok\s|=== [A-Z]+ |(?:--- )?PASS|[✓✔√]|at \S)|\bPASSED\b|\.\.\. ok$"


def is_failure(outcome: ToolCall | ToolResult) -> bool:
    """A call that was refused or interrupted has no error to remember."""
    return outcome.status == "error" and outcome.cause not in ("rejected", "aborted")


def without_colours(output: str) -> str:
    """A colour code would run into the next word, which no search could then find."""
    return re.sub(r"\x1b\[[0-9;]*[mK]", "", output)


def error_excerpt(output: str, limit: int = MAX_EXCERPT_CHARS) -> str:
    """Return at most `limit` characters of the output, with `…` for what is left out."""
    if len(output) <= limit:
        return output
    lines = [line.rstrip() for line in output.splitlines() if line.strip()]
    # Each line may need a line break, and a line with `…` before it.
    overhead, room = len(f"\n{_GAP}\n"), limit - len(_GAP)
    width = min(max(_LINE_CHARS, room // (len(lines) or 1) - overhead), room - overhead)
    chosen: dict[int, str] = {}
    seen = set()
    for number in _by_importance(lines) if width > 2 * len(_GAP) else ():
        line = _shortened(lines[number], width)
        # A compiler repeats one message for many places.
        wording = re.sub(r":\d+", "", line)
        if wording not in seen and len(line) + overhead <= room:
            seen.add(wording)
            chosen[number] = line
            room -= len(line) + overhead
    excerpt = []
    for number in sorted(chosen):
        excerpt += [_GAP] * (number > 0 and number - 1 not in chosen) + [chosen[number]]
    return "\n".join(excerpt + [_GAP] * (len(lines) - 1 not in chosen))


def _by_importance(lines: list[str]) -> Iterator[int]:
    """Yield the numbers of the lines that are worth keeping. A number may come twice."""
    states, mentions = re.compile(_STATES_ERROR).search, re.compile(_MENTIONS_ERROR).search
    is_noise = re.compile(_NOT_AN_ERROR).search
    numbers = [number for number, line in enumerate(lines) if not is_noise(line)]
    stating = _from_both_ends([number for number in numbers if states(lines[number])])
    mentioning = _from_both_ends([number for number in numbers if mentions(lines[number])])
    if not (stating or mentioning):
        yield from chain(range(len(lines))[:1], reversed(range(len(lines))))
        return
    yield from stating[:1]
    yield from reversed(numbers[-_LAST_LINES:])
    yield from chain(stating, mentioning)
    # The line after an error often completes it, and the one before says where it happened.
    plain = set(numbers)
    for step in (1, -1):
        yield from (number + step for number in stating or mentioning if number + step in plain)


def _from_both_ends(numbers: list[int]) -> list[int]:
    """Return the last, the first, the last but one, and so on."""
    return list(chain.from_iterable(zip(reversed(numbers), numbers)))[: len(numbers)]


def _shortened(line: str, width: int) -> str:
    """Return the part of a long line around its error, or else its end. Words stay whole."""
    if len(line) <= width:
        return line
    width -= 2 * len(_GAP)
    error = re.search(_STATES_ERROR, line) or re.search(_MENTIONS_ERROR, line)
    start = len(line) - width
    start = max(min(error.start() - width // 3, start), 0) if error else start
    part, before, after = line[start : start + width], "", ""
    # `redact` and `export --share` would not recognise half a secret or half an address.
    if start:
        part, before = part.partition(" ")[2] or part, _GAP
    if start + width < len(line):
        part, after = part.rpartition(" ")[0] or part, _GAP
    return before + part + after
