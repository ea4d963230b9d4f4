"""Running every built-in rule over a text in one pass."""

from __future__ import annotations

from typing import NamedTuple

from agentlog_writer.privacy.secrets._assignments import ASSIGNMENTS
from agentlog_writer.privacy.secrets._commands import COMMANDS
from agentlog_writer.privacy.secrets._contexts import CONTEXTS
from agentlog_writer.privacy.secrets._formats import FORMATS
from agentlog_writer.privacy.secrets._literals import Literals
from agentlog_writer.privacy.secrets._nearby import NEARBY
from agentlog_writer.privacy.secrets._records import FORM_FIELD_KEYS
from agentlog_writer.privacy.secrets._rule import Rule, Span
from agentlog_writer.privacy.secrets._structures import PRIVATE_KEY, STRUCTURES


class Found(NamedTuple):
    """The secrets in a text, by what identified them."""

    by_form: list[Span]
    by_context: list[Span]
    by_guess: list[Span]

    def spans(self) -> list[Span]:
        """Return them all, the most certain first."""
        return self.by_form + self.by_context + self.by_guess


class _NeedsDecoding(Rule):
    """Flags a log line that must be decoded, though no other rule found anything in it.

    An escape can spell any character, and some keys that no other literal covers hold secrets.
    """

    def read(self, text: bytes, start: int, found: list[Span], encoded: bool) -> int:
        # After an odd number of backslashes, one belongs to the text and begins no escape.
        before = text[max(0, start - 32) : start] if text.startswith(b"\\", start) else b""
        if encoded and (len(before) - len(before.rstrip(b"\\"))) % 2 == 0:
            found.append((start, start + 2, self.kind))
        return start


# Where two rules find the same text, the earlier one names its kind.
RULES = (*FORMATS, PRIVATE_KEY, *CONTEXTS, *COMMANDS, *ASSIGNMENTS, *STRUCTURES, *NEARBY)
_HIDDEN_BY_ENCODING = (
    "\\u",
    "\\/",
    'authorization"',
    'pw"',
    'pat"',
    *(f'"{k}":' for k in FORM_FIELD_KEYS),
)
_ALL = (*RULES, _NeedsDecoding("decode", _HIDDEN_BY_ENCODING, ""))
_RULES_BY_LITERAL: dict[bytes, list[int]] = {}
for _number, _rule in enumerate(_ALL):
    for _literal in _rule.literals:
        _RULES_BY_LITERAL.setdefault(_literal.encode().lower(), []).append(_number)

# The low five bits of a byte tell the letters apart. Digits, quotes and `!` would pass for common
# letters, so they are read as rare characters.
_AS_RARE = bytes.maketrans(b'0123456789"!', b"qqqqqqqqqq[^")
_LITERALS = Literals(bytes(byte % 32 for byte in _AS_RARE), offsets=[1, 3])
_LITERALS.add(_RULES_BY_LITERAL)


def apply_rules(text: bytes, encoded: bool = False) -> Found:
    """Return the secrets that the rules find in a text.

    In `encoded` log lines, one find for each line is enough to have it decoded.
    """
    hits = _LITERALS.find(text.lower())
    if not hits:
        return Found([], [], [])
    resume = [0] * len(_ALL)
    found: dict[int, list[Span]] = {}
    spans: list[Span] = []
    for literal, start in hits:
        for number in _RULES_BY_LITERAL[literal]:
            if start >= resume[number]:
                resume[number] = _ALL[number].read(text, start, spans, encoded)
            if spans:
                if encoded:
                    # The rest of this line is skipped, so it must be the one that is decoded.
                    spans.append((start, start + 1, "decode"))
                    resume = [text.find(b"\n", start) + 1 or len(text)] * len(_ALL)
                found.setdefault(number, []).extend(spans)
                spans.clear()
    by_form, by_context, by_guess = secrets = Found([], [], [])
    for number in sorted(found):
        rule = _ALL[number]
        group = by_form if rule.recognisable else by_guess if rule.guesses else by_context
        group.extend(found[number])
    return secrets
