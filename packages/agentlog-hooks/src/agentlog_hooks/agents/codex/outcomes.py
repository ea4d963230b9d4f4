"""A call's outcome, from the client's report on it or else from the output that the model got."""

import re
from typing import Any, NamedTuple, Optional

import msgspec

from agentlog_format import Integer
from agentlog_hooks.adapting.wire import decode_or_none, field_of
from agentlog_hooks.agents.codex import wire

_SHELL_WORDS = r"""(?:[^'"\\\n]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")*"""
_HEADER_LINE = re.compile(
    r"(?:Exit code:|Process exited with code) (?P<exit_code>-?\d{1,10})\n"
    r"|(?:Process|Script) running with (?P<process>\w+ ID \w+)\n"
    r"|(?P<end>Output:(?:\n|$))"
    r"|(?:Chunk ID|Wall time|Original token count|Total output lines|Script [a-z]+"
    r"|Warning: truncated output)\b.*\n+"
    # The command may span lines, and quote a header. If it was cut short, its quotes do not match.
    rf"|Command: (?s:{_SHELL_WORDS}|.*?)\n(?=Chunk ID: |Wall time: )"
    # A field that is new to us.
    r"|[A-Z][\w ]{1,30}: .*\n(?=(?:[A-Z].*\n){0,8}Output:)"
)
# Outputs carry no flag for a failure: only the client's wording tells.
_FAILURE = re.compile(
    r"Script (?:failed|terminated)|unsupported (?:custom tool )?call|failed (?:to|in sandbox)\b"
    r"|unable to |err(?:or)?: |(?:execution|sandbox) error|command timed out|patch rejected"
    r"|[a-z][\w/ ]{0,30} (?:failed(?::| for )|is unavailable\b)|[a-z]+_[a-z_]+ must be "
    r"|approval policy is |This action was rejected|Automatic approval review "
    r"|[\w ]{1,20} blocked by PreToolUse|Full-history fork|`(?s:.*)` rejected: "
)
_SCRIPTED_EXIT = re.compile(r'\{"chunk_id":[^{}]*?"exit_code":(-?\d{1,10})[,}]')
_FAILURE_WINDOW = 300


class Outcome(NamedTuple):
    text: str
    failed: bool = False
    exit_code: Optional[int] = None
    cause: Optional[str] = None
    # The command or script outlived its call, and goes on as `session ID 7` or `cell ID 7`.
    process: Optional[str] = None


class _Exit(msgspec.Struct):
    exit_code: Integer


class _Wrapped(msgspec.Struct):
    """How earlier clients wrote a command's output."""

    output: str
    metadata: _Exit


def outcome_of_output(output: Any) -> Outcome:
    """Read one of several forms of header, then the output. An unknown form counts as success."""
    whole = _text_of(output)
    text, exit_code, process = _split_header(whole)
    if exit_code is None and text.startswith('{"output":'):
        if wrapped := decode_or_none(text, _Wrapped):
            text, exit_code = wrapped.output, wrapped.metadata.exit_code
    elif whole.startswith("Script completed") and (exited := _SCRIPTED_EXIT.match(text)):
        exit_code = int(exited[1])
    elif whole.startswith("Script failed") and exit_code == 0:
        exit_code = None  # It belongs to a command that ran before the script failed.
    if exit_code is not None or process:
        return Outcome(text, bool(exit_code), exit_code, process=process)
    if text.startswith("aborted") and len(text) < _FAILURE_WINDOW:
        return Outcome(text, True, cause="aborted")
    if "rejected by user" in text[:_FAILURE_WINDOW] and not whole.startswith("Script completed"):
        return Outcome(text, True, cause="rejected")
    return Outcome(text, bool(_FAILURE.match(whole)))


def outcome_of_report(report: wire.CallReport) -> Outcome:
    failed = report.status in ("failed", "declined")
    cause = "rejected" if report.status == "declined" else None
    if isinstance(report, wire.CommandReport):
        exit_code = None if cause else report.exit_code
        return Outcome(report.aggregated_output or "", failed or bool(exit_code), exit_code, cause)
    if isinstance(report, wire.PatchReport):
        text = (report.stdout or "") + (report.stderr or "")
        return Outcome(text, failed or not report.success, cause=cause)
    assert isinstance(report, wire.McpReport)
    result = report.result or {}
    error = result.get("Err") or (report.error or {}).get("message")
    answer = result.get("Ok", result)
    is_error = field_of(answer, "isError")
    return Outcome(str(error or _text_of(answer)), bool(failed or error or is_error))


def _split_header(whole: str) -> tuple[str, Optional[int], Optional[str]]:
    """Return the output, exit code and process. A script's header may precede its command's."""
    exit_code, process, start = None, None, 0
    while line := _HEADER_LINE.match(whole, start):
        exit_code = int(line["exit_code"]) if line["exit_code"] else exit_code
        process, start = line["process"] or process, line.end()
        if line["end"] and (exit_code is not None or process):
            break
    return whole[start:], exit_code, process


def _text_of(content: Any) -> str:
    if isinstance(content, dict):
        content = content.get("content")
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    texts = (part.get("text", "(image)") for part in content if isinstance(part, dict))
    return "\n".join(str(text).removesuffix("\n") for text in texts)
