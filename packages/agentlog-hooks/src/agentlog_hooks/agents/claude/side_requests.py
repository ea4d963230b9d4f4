"""Requests that Claude Code makes for itself, such as a compaction, which have their own file."""

from __future__ import annotations

import msgspec

from agentlog_format import Request
from agentlog_format.jsonl import complete_lines
from agentlog_hooks.agents.claude.usage import set_usage
from agentlog_hooks.agents.claude.wire import AttachmentLine, TranscriptDecoder, Usage
from agentlog_hooks.reading import Position, Reading


def read_side_requests(path: str, position: Position, reading: Reading) -> list[Request]:
    """Return the requests answered since `position`. One line has the model, a later the usage."""
    decoder, requests = TranscriptDecoder(), []
    sent: AttachmentLine | None = None
    with open(path, "rb") as stream:
        position.seek(stream)
        answered = position.offset
        for text, end in complete_lines(stream, position.offset):
            for line in decoder.decode(text):
                if not isinstance(line, AttachmentLine):
                    continue
                if isinstance(line.attachment.sent, dict):
                    sent = line
                elif isinstance(line.attachment.came, dict) and line.attachment.came.get("usage"):
                    requests.append(_request(sent, line))
                    answered = end
                    reading.damaged, decoder.damaged = reading.damaged + decoder.damaged, 0
        position.advance(stream, answered)
    return requests


def _request(sent: AttachmentLine | None, came: AttachmentLine) -> Request:
    source = str(came.attachment.source)
    request = Request(
        t=came.timestamp,
        message=came.uuid,
        model=sent.attachment.sent.get("model") if sent else None,
        started=sent.timestamp if sent else None,
        branch=came.git_branch or None,
        purpose="compaction" if source == "compact" else source,
    )
    set_usage(request, msgspec.convert(came.attachment.came["usage"], Usage))
    return request
