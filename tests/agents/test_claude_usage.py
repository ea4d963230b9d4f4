"""A response's tokens are counted once, at their final value, in buckets that never overlap."""

import pytest

from agents.account import warehouse_truth
from agents.claude_transcript import Transcript


@pytest.mark.parametrize("is_read_between", [True, False])
def test_the_last_line_of_a_response_has_its_usage(sandbox, is_read_between):
    transcript = Transcript(sandbox.home)
    usage = {
        "input_tokens": 5,
        "cache_read_input_tokens": 100,
        "cache_creation_input_tokens": 30,
        "cache_creation": {"ephemeral_5m_input_tokens": 10, "ephemeral_1h_input_tokens": 20},
    }
    final = {"output_tokens": 50, "output_tokens_details": {"thinking_tokens": 8}}
    for output in ({"output_tokens": 1}, final, final):
        message = {"id": "m", "model": "m", "content": "Text.", "usage": {**usage, **output}}
        transcript.spoken("assistant", message=message)
        if is_read_between:
            transcript.capture()
    sandbox.run("sync")
    truth = warehouse_truth(sandbox)
    assert (truth.requests, truth.replies, truth.tokens) == (1, 3, (5, 42, 8, 100, 30))
    assert sandbox.sql("SELECT tokens_cache_write_1h FROM message") == [(20,)]
