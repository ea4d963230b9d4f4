"""Work grows no faster than the text, and starting up does next to none."""

import re
import subprocess
import sys

import pytest

from agentlog_writer.privacy.secret_files.commands import withhold_from_command
from agentlog_writer.privacy.secrets import Redactor
from agentlog_writer.privacy.secrets._assignments import ASSIGNMENTS, SEPARATORS
from agentlog_writer.privacy.secrets._rules import RULES
from redaction.made_up import through_a_line

parser = getattr(re, "_parser", None) or __import__("sre_parse")


def can_fail(items):
    """Only repeats that may occur no times always match."""
    return any(str(op) != "MAX_REPEAT" or value[0] > 0 for op, value in items)


def can_run_away(items, can_fail_later=False):
    """An attempt is wasted without bound if something can fail after an unbounded repeat."""
    items = list(items)
    for number, (op, value) in enumerate(items):
        later = can_fail_later or can_fail(items[number + 1 :])
        if str(op).endswith("_REPEAT"):
            least, most, inner = value
            if most is parser.MAXREPEAT and (later or inner.getwidth() != (1, 1)):
                return True
            parts, later = [inner], later or least > 1
        elif str(op).startswith("ASSERT"):
            parts, later = [value[1]], True
        else:
            parts = {"SUBPATTERN": lambda v: [v[3]], "BRANCH": lambda v: v[1]}.get(
                str(op), lambda v: []
            )(value)
        if any(can_run_away(part, later) for part in parts):
            return True
    return False


@pytest.mark.parametrize("pattern", [r"a\w+b", r"(?:a+)+", r"(?=a*)", r"(a|b+)\b"])
def test_the_check_knows_a_pattern_that_can_run_away(pattern):
    assert can_run_away(parser.parse(pattern))


def test_no_rule_can_fail_after_reading_without_bound():
    patterns = [rule.pattern for rule in RULES]
    for rule in ASSIGNMENTS[1:]:
        patterns += [rule.value_pattern(separator) for _, _, separator in SEPARATORS]
    assert [pattern for pattern in patterns if can_run_away(parser.parse(pattern))] == []


@pytest.mark.parametrize("piece", ["ghp_", "sk-ant-", "eyJ", "a", "\\", '"', "://a:", "youra"])
def test_a_long_run_hides_no_secret_after_it(piece):
    """The run is longer than the pieces in which literals are searched for."""
    text = "password=" + piece * (300_000 // len(piece)) + "\nAPI_KEY=" + "k9Zq" * 4
    assert through_a_line(Redactor(), text).endswith("\nAPI_KEY=[REDACTED:api-key]")


def test_a_secret_across_two_pieces_of_a_search_is_found():
    for offset in range(2**18 - 5, 2**18 + 1):
        assert Redactor().redact(" " * offset + "ghp_" + "k9Zq" * 9).strip() == "[REDACTED:github]"


def test_a_command_with_a_huge_unclosed_quote_loses_its_content():
    command = 'tee .env <<< "' + "a b " * 200_000
    assert withhold_from_command(command) == "tee .env <<< [REDACTED:secret-file]"


def test_a_clean_line_compiles_no_pattern_and_loads_no_extra_library():
    script = (
        "import sys; from agentlog_writer.privacy.secrets import Redactor, _values\n"
        'Redactor().redact_lines([b\'{"content":"hello"}\'])\n'
        "assert _values.compiled.cache_info().currsize == 0 and 'regex' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
