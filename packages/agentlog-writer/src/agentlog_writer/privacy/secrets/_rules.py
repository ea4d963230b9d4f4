"""Running every built-in rule over a text in one pass."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from agentlog_writer.privacy.secrets._assignments import ASSIGNMENTS
from agentlog_writer.privacy.secrets._commands import COMMANDS
from agentlog_writer.privacy.secrets._contexts import CONTEXTS
from agentlog_writer.privacy.secrets._formats import FORMATS
from agentlog_writer.privacy.secrets._literals import Literals
from agentlog_writer.privacy.secrets._nearby import NEARBY
from agentlog_writer.privacy.secrets._private_keys import PRIVATE_KEY
from agentlog_writer.privacy.secrets._records import FORM_FIELD_KEYS
from agentlog_writer.privacy.secrets._rule import Rule, Span
from agentlog_writer.privacy.secrets._structures import STRUCTURES


class Found(NamedTuple):
    """The secrets in a text, by what gave them away."""

    by_form: list[Span]
    by_context: list[Span]
    by_guess: list[Span]

    def spans(self) -> list[Span]:
        """Return them all, the most certain first."""
        return self.by_form + self.by_context + self.by_guess


class _Doubt(Rule):
    """In encoded JSON, these call for decoding: an escape can spell any character, and some keys
    that no other literal covers have secret values.
    """

    def read(self, text: bytes, start: int, found: list[Span], encoded: bool) -> int:
        if encoded and not _is_escaped_backslash(text, start):
            found.append((start, start + 2, self.kind))
        return start


def _is_escaped_backslash(text: bytes, position: int) -> bool:
    """Such a backslash is the text's own, and decoding would only show the same escape again."""
    if not text.startswith(b"\\", position):
        return False
    before = text[max(0, position - 32) : position]
    return (len(before) - len(before.rstrip(b"\\"))) % 2 == 1


# Where two rules find the same text, the earlier one names its kind.
RULES = (*FORMATS, PRIVATE_KEY, *CONTEXTS, *COMMANDS, *ASSIGNMENTS, *STRUCTURES, *NEARBY)
_DOUBTFUL = ("\\u", "\\/", 'authorization"', 'pw"', 'pat"', *(f'"{k}":' for k in FORM_FIELD_KEYS))
_ALL = (*RULES, _Doubt("doubt", _DOUBTFUL, ""))
_RULE_OF_LITERAL = [number for number, rule in enumerate(_ALL) for _ in rule.literals]


@cache
def rule_literals() -> Literals:
    """Return the literals of all rules, to be looked for in lower-cased text."""
    return Literals([literal.encode() for rule in _ALL for literal in rule.literals])


def apply_rules(text: bytes, hits: Iterable[tuple[int, int, int]], encoded: bool = False) -> Found:
    """Return the secrets at the literals found.

    In `encoded` log lines, one find for each line is enough to have it decoded.
    """
    resume = [0] * len(_ALL)
    found: dict[int, list[Span]] = {}
    spans: list[Span] = []
    for literal, start, _ in hits:
        number = _RULE_OF_LITERAL[literal]
        if start >= resume[number]:
            resume[number] = _ALL[number].read(text, start, spans, encoded)
            if spans:
                if encoded:
                    # The rest of this line is skipped, so it must be the one that is decoded.
                    spans.append((start, start + 1, "doubt"))
                    resume = [text.find(b"\n", start) + 1 or len(text)] * len(_ALL)
                found.setdefault(number, []).extend(spans)
                spans.clear()
    by_form, by_context, by_guess = secrets = Found([], [], [])
    for number in sorted(found):
        rule = _ALL[number]
        group = by_form if rule.recognisable else by_guess if rule.guesses else by_context
        group.extend(found[number])
    return secrets
