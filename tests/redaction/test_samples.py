"""Every rule finds its samples, wherever they stand."""

import re
from random import Random

import pytest

from agentlog_writer.privacy.secrets import Redactor
from agentlog_writer.privacy.secrets._rules import RULES
from redaction.made_up import SAMPLES, SURROUNDINGS, fill, leaks, through_a_line

each_sample = pytest.mark.parametrize(
    ("rule", "sample"), SAMPLES, ids=[f"{rule.kind}-{n}" for n, (rule, _) in enumerate(SAMPLES)]
)


def test_every_rule_has_a_sample():
    assert all(rule.samples for rule in RULES)


@each_sample
def test_only_the_secret_of_a_sample_is_replaced(rule, sample):
    text, secrets = fill(sample, Random(1))
    expected = text
    for secret in secrets:
        expected = expected.replace(secret, "§")
    redacted = Redactor().redact(text)
    assert re.sub(r"\[REDACTED:[a-z0-9-]+\]", "§", redacted) == expected
    if rule.recognisable:
        assert f"[REDACTED:{rule.kind}]" in redacted


@each_sample
def test_a_sample_is_found_in_any_surroundings_and_only_once(rule, sample):
    random = Random(2)
    for surround in SURROUNDINGS.values():
        text, secrets = fill(sample, random)
        text = surround(text)
        redacted = through_a_line(Redactor(), text)
        assert not any(leaks(secret, redacted) for secret in secrets), redacted
        assert redacted == Redactor().redact(text)
        assert redacted == Redactor().redact(redacted)
        assert redacted.count("\n") == text.count("\n")
