"""A client that writes its file again for each message must not make each pass read all of it."""

import pytest

from agentlog_format import UserMsg
from agentlog_format.jsonl import LineDecoder
from agents.account import Account
from agents.session_writers import Cline, Cursor


@pytest.mark.parametrize("writer", [Cline, Cursor])
def test_each_message_is_decoded_once(sandbox, monkeypatch, writer):
    decoded, decode = [], LineDecoder.decode

    def counting(self, line):
        decoded.extend([line] if b'"role"' in line and b"first words" in line else [])
        return decode(self, line)

    monkeypatch.setattr(LineDecoder, "decode", counting)
    session = writer(sandbox.home, is_live=True)
    prompts = ["The first words", *["Again"] * 20]
    for prompt in prompts:
        session.prompt(prompt)
    assert len(decoded) == 1
    assert Account(sandbox.agentlog_home).texts(UserMsg) == prompts
