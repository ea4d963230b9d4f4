"""Requests that Claude Code makes for itself, such as a compaction, which have their own file."""

from __future__ import annotations

from agentlog_format import Request
from agentlog_hooks.adapting.reading import Position, Reading
from agentlog_hooks.adapting.tail import Tail
from agentlog_hooks.agents.claude.usage import set_usage
from agentlog_hooks.agents.claude.wire import AttachmentLine, TranscriptDecoder, Usage


def read_side_requests(path: str, position: Position, reading: Reading) -> list[Request]:
    """Return the requests answered since `position`. One line has the model, a later the usage."""
    decoder, requests = TranscriptDecoder(), []
    sent: AttachmentLine | None = None
    tail, resume_at = Tail(reading, path, position, decoder), None
    for text, offset in tail:
        for line in decoder.decode(text):
            if not isinstance(line, AttachmentLine):
                continue
            if line.attachment.sent:
                sent, resume_at = line, offset
            elif line.attachment.came and line.attachment.came.usage:
                requests.append(_request(sent, line, line.attachment.came.usage))
                resume_at = None
    if resume_at is not None:
        tail.rewind(resume_at)
    return requests


def _request(sent: AttachmentLine | None, came: AttachmentLine, usage: Usage) -> Request:
    source = str(came.attachment.source)
    request = Request(
        t=came.timestamp,
        message=came.uuid,
        model=sent.attachment.sent.model if sent and sent.attachment.sent else None,
        started=sent.timestamp if sent else None,
        branch=came.git_branch or None,
        purpose="compaction" if source == "compact" else source,
    )
    set_usage(request, usage)
    return request
