"""A session of the made-up agent is one document, with its folder, start time and prompts."""

import json
from pathlib import Path

from agentlog_format import SessionStart, UserMsg
from agentlog_format.ids import full_id, short_id
from agentlog_format.times import from_ms
from agentlog_hooks.adapting.reading import Batch

TESTED_VERSION = "1.0"


def read(reading):
    key, document = reading.source.key, json.loads(Path(reading.source.path).read_bytes())
    at = from_ms(document["at"])
    start = SessionStart(
        t=at,
        id="start",
        agent="notepad",
        session=short_id(key),
        session_id=full_id("notepad", key),
        cwd=document["cwd"],
    )
    state = reading.state(dict)
    prompts = list(enumerate(document["prompts"]))[state.get("read", 0) :]
    state["read"] = len(document["prompts"])
    yield Batch(start, [UserMsg(t=at, id=f"prompt-{n}", content=text) for n, text in prompts])
