"""What a rule is, and the pieces that patterns share.

Rules read bytes, and must find a secret however often its text was JSON-encoded. That covers
JSON inside a string, and lets a log line be checked without decoding it.

No rule can take more than linear time: it is tried only where one of its literals occurs, a failed
attempt reads a bounded number of bytes, and the rule does not read again what it has matched.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Callable

from agentlog_writer.privacy.secrets._values import compiled, is_password

QUOTE = r"""\\{0,15}["'`]"""
SPACE = r"(?:[ \t]|\\{1,8}t)"
LINE_BREAK = r"(?:[\r\n]|\\{1,8}[rn])"
# An escape such as \n, %20 or a colour code ends in a letter or digit, yet a new word follows it.
WORD_START = (
    r"(?:(?<![A-Za-z0-9])|(?<=\\[nrtbf])|(?<=%[0-9A-Fa-f]{2})|(?<=[0-9\[][mK])"
    r"|(?<=\\u00[0-9A-Fa-f]{2}))"
)
# A character of a value without quotes. A backslash counts unless it begins an escape.
BARE = r"""(?:[^\x00-\x20"'`\\]|\\{1,8}(?![\x00-\x20\\nrtu"'`]|$))"""
VALUE = (
    rf"(?:(?P<quote>{QUOTE})(?P<quoted>(?!{QUOTE})[^\r\n]{{1,300}}?)(?<!\\)(?P=quote)"
    rf"|(?:{QUOTE})?(?P<bare>{BARE}{{1,300}}))"
)

Span = tuple[int, int, str]
"""Where a secret starts and ends, and its kind."""


class Rule:
    """A pattern that is tried where one of its literals starts.

    `literals` are found in any case. The secret is the last group that matched, or the whole
    match, provided that `accepts` agrees. `before` is how far ahead of the literal a match may
    start. A secret that is `recognisable` without its context need not be learned, and one from
    a rule that `guesses` is learned only if it cannot be a name.

    In a sample, `{a20}` stands for 20 random letters and digits; likewise h is hex, d digits,
    u upper case and digits, w URL-safe base64 and b base64. `«»` enclose the secret if it is not
    the whole sample.
    """

    def __init__(
        self,
        kind: str,
        literals: Sequence[str],
        pattern: str,
        *samples: str,
        accepts: Callable[[bytes], bool] = is_password,
        before: int = 0,
        recognisable: bool = False,
        guesses: bool = False,
    ) -> None:
        self.kind, self.literals, self.samples = kind, literals, samples
        self.pattern, self.accepts, self.before = pattern.encode(), accepts, before
        self.recognisable, self.guesses = recognisable, guesses

    def read(self, text: bytes, start: int, found: list[Span], encoded: bool) -> int:
        """Add the secrets at a literal to `found`, and return where this rule resumes.

        In `encoded` text, escapes can disguise a value. So any value with one counts as found,
        which makes the caller decode the line and look again.
        """
        if self.before:
            nearby = compiled(self.pattern).finditer(text, max(0, start - self.before), start + 200)
            # A later match has a literal of its own, and may lie in another record.
            match = next((each for each in nearby if each.start() <= start < each.end()), None)
        else:
            match = compiled(self.pattern).match(text, start)
        if match is None:
            return start
        group = match.lastindex or 0
        if self.accepts(match[group]) or (encoded and b"\\" in match[group]):
            found.append((*match.span(group), self.kind))
        return match.end()
