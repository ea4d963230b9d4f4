"""What is kept of a tool's output even when the output itself is not."""

from __future__ import annotations

import re

from agentlog_format import ToolCall

# Errors say what went wrong first; what follows is often the file or page itself.
_CAUSE_WINDOW = 600
_CAUSES = (
    ("rejected", r"doesn't want to proceed|user (?:rejected|declined)|has been denied"),
    ("aborted", r"interrupted|aborted|cancell?ed"),
    ("rate limited", r"rate.?limit|too many requests|\b429\b"),
    ("auth", r"unauthori[sz]ed|forbidden|authenticat|\b40[13]\b"),
    ("service unreachable", r"econnrefused|enotfound|connection (?:refused|reset|closed)"),
    ("output too large", r"exceeds? (?:the )?max|too (?:large|long)"),
    ("edit mismatch", r"string to replace|not been read|modified since|found \d+ matches"),
    ("environment", r"permission denied|eacces|no space left|read-only file system"),
    ("invalid call", r"validation|invalid|no such tool|required (?:parameter|property)"),
    ("missing target", r"does not exist|no such file|not found|enoent"),
)


def summarise_result(call: ToolCall) -> None:
    """Fill in the result's length and a failure's cause, unless the adapter knew better."""
    if call.result is None:
        return
    if call.result_chars is None:
        call.result_chars = len(call.result)
    if call.status == "error" and call.cause is None and call.family != "shell":
        call.cause = _failure_cause(call.result)


def _failure_cause(output: str) -> str | None:
    opening = output[:_CAUSE_WINDOW].lower()
    return next((cause for cause, wording in _CAUSES if re.search(wording, opening)), None)
