"""The adapter in the guide to adding an agent works as the guide says."""

import json
import re
import sys
from pathlib import Path
from types import ModuleType

import pytest

from agentlog_format import Event, FileChange, HarnessMsg, Request, ToolCall, UserMsg
from agentlog_hooks.adapting.contracts import Source
from agentlog_hooks.adapting.reading import Reading
from agentlog_writer.home import default_home

GUIDE = Path(__file__).parents[2] / "docs" / "agents" / "adding.md"
LINES = [
    {"type": "user", "cwd": "/srv/app", "text": "<editor_state>a.py</editor_state>\nFix it"},
    {"type": "assistant", "text": "On it.", "input_tokens": 30, "cached_tokens": 20},
    {"type": "call", "tool": "edit", "arguments": {"path": "a.py"}},
    {"type": "user", "text": ["of the wrong type"]},
    {"type": "result", "call": "2", "text": "Edited", "patch": "@@ -1 +1 @@\n-a\n+b"},
    {"type": "from-a-later-client"},
]


@pytest.fixture
def adapter(monkeypatch):
    module = ModuleType("example_adapter")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    (code,) = re.findall(r"^```python\n(.*?)^```", GUIDE.read_text("utf-8"), re.M | re.S)
    exec(code, vars(module))
    return module


def read_in_passes(adapter, path, ends):
    """Return the records of one pass for each of `ends`, which are numbers of lines written."""
    records, state, starts, damaged = [], b"", {}, 0
    for end in ends:
        lines = (
            {"id": str(number), "timestamp": f"2027-01-02T08:00:0{number}Z", **line}
            for number, line in enumerate(LINES[:end])
        )
        path.write_text("".join(json.dumps(line) + "\n" for line in lines))
        source = Source("example", "session", str(path), "", ())
        reading = Reading(default_home(), source, state, starts, final=True)
        for batch in adapter.read(reading):
            starts[batch.start.session_id] = batch.start
            records += batch.records
        assert reading.bug is None
        state, damaged = reading.encoded_state(), damaged + reading.damaged
        assert b"a.py" not in state
    assert [(key, start.cwd) for key, start in starts.items()] == [("example:session", "/srv/app")]
    assert damaged == 1
    return records


def test_each_line_gives_its_records(adapter, tmp_path):
    context, prompt, request, reply, call, change, unknown = read_in_passes(
        adapter, tmp_path / "session.jsonl", [6]
    )
    assert (type(context), context.content) == (HarnessMsg, "<editor_state>a.py</editor_state>")
    assert (type(prompt), prompt.content, reply.content) == (UserMsg, "Fix it", "On it.")
    assert (type(request), request.tokens_input, request.tokens_cache_read) == (Request, 10, 20)
    assert (type(call), call.family, call.status) == (ToolCall, "edit", "completed")
    assert (type(change), change.file, change.lines_added) == (FileChange, "a.py", 1)
    assert (type(unknown), unknown.kind) == (Event, "unknown")


def test_a_call_whose_result_comes_in_a_later_pass_is_given_again_complete(adapter, tmp_path):
    at_once = read_in_passes(adapter, tmp_path / "once.jsonl", [6])
    in_steps = read_in_passes(adapter, tmp_path / "steps.jsonl", range(1, 7))
    running = in_steps.pop(4)
    assert (running.id, running.status) == ("2", None)
    assert in_steps == at_once
