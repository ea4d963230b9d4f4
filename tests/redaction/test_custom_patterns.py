"""Users can add patterns, and cannot write one that runs away."""

import re

import pytest

from agentlog_writer.privacy.secrets import Redactor
from redaction.made_up import through_a_line


@pytest.mark.parametrize(
    ("pattern", "text", "expected"),
    [
        (r"acme-\d{6}", "é acme-123456.", "é §."),
        (r'(?i)pin="(?P<secret>\d+)"', 'PIN="1234"', 'PIN="§"'),
        (r"^door \d+$", "a\ndoor 12\nmy door 12", "a\n§\nmy door 12"),
        (r"\Adoor \d+\z", "door 12", "§"),
        (r"(?s)BEGIN.*END", "+BEGIN\n+a\n-b END", "+§\n+§\n-§"),
        (r"[A-Z]{3,}", "ABC", "§"),
        (r"é\pL+\p{Greek}", "1éßΩ1", "1§1"),
        (r"\d[[:alpha:]]+[[:^ascii:]]", "1abéé", "§é"),
        (r"\bacme\w+", "密码acme1密码", "密码§密码"),
        (r"\Qa.*\E\x{e9}[\101]", "a.*éA ab", "§ ab"),
        (r"pin{e}", "pin{e} pan", "§ pan"),
        (r"(?U)<.+>", "<a> <b>", "§ §"),
    ],
)
def test_a_match_is_replaced_once(pattern, text, expected):
    redactor = Redactor(extra_patterns=[pattern])
    expected = expected.replace("§", "[REDACTED:custom]")
    assert through_a_line(redactor, text) == expected
    assert redactor.redact(expected) == expected


@pytest.mark.parametrize("pattern", ["acme-(", "(?<=a)b", r"(a)\1", "x*", ""])
def test_a_bad_pattern_is_named(pattern, capfd):
    with pytest.raises(ValueError, match=re.escape(f"'{pattern}'")):
        Redactor(extra_patterns=["good", pattern])
    assert capfd.readouterr().err == ""


def test_a_pattern_that_would_backtrack_for_ever_finishes():
    text = "a" * 100_000 + "!"
    assert Redactor(extra_patterns=["(a+)+$"]).redact(text) == text


def test_a_text_that_cannot_be_searched_in_time_is_replaced_whole():
    redactor = Redactor(extra_patterns=["(a+)+1"])
    assert redactor.redact("a" * 100_000 + " aa1") == "[REDACTED:custom-timeout]"
    assert redactor.redact("then aa1") == "then [REDACTED:custom]"
