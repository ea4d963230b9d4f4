"""The labels that need no model: `purpose`, `cause`, `failure`, `recovery` and `initiator`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import lru_cache

from agentlog_query.model.label_values import CHECK, TEST
from agentlog_query.model.purposes import purpose_of, step_purpose
from agentlog_query.model.rows import CallRow, LabelRow, SessionRow
from agentlog_query.model.texts import shell_command
from agentlog_query.model.turns import Turn
from agentlog_writer.privacy.outcomes import REAL_RESULT, failure_cause
from agentlog_writer.privacy.shell_steps import Step, shell_steps

_FAILURE_BY_CAUSE = {
    REAL_RESULT: REAL_RESULT,
    "rejected": "none",
    "aborted": "none",
    "timeout": "timeout",
    "auth": "permission",
    "invalid call": "command mistake",
    "missing target": "command mistake",
    "edit mismatch": "command mistake",
}
# The shell's own exit codes, and those of `timeout` and of Ctrl+C.
_CAUSE_BY_EXIT_CODE = {124: "timeout", 126: "environment", 127: "environment", 130: "aborted"}
# With these programs, and these arguments of git, exit code 1 only means "no".
_CHECKS = ("grep", "egrep", "fgrep", "rg", "ag", "diff", "cmp", "test", "[", "[[", "which", "pgrep")
_GIT_CHECKS = frozenset({"grep", "check-ignore", "--exit-code", "--quiet", "--is-ancestor"})


def initiator_label(session: SessionRow) -> LabelRow:
    initiator = "human" if session.origin == "interactive" else "agent"
    return LabelRow("session", session.id, "initiator", initiator, session.started_at)


def call_labels(turn: Turn, outputs: Mapping[str, str]) -> Iterator[LabelRow]:
    """Label a turn's calls. `outputs`, by call id, explain failures that have no logged cause.

    A failure is recovered if a later call in the turn, of the same tool and purpose, succeeds.
    """
    last_success: dict[tuple[str, str | None], tuple[int, int]] = {}
    failed = []
    for message, calls in turn:
        for call in calls:
            purpose = _steps_and_purpose(shell_command(call))[1] if call.family == "shell" else None
            if purpose:
                yield LabelRow("tool_call", call.id, "purpose", purpose, call.started_at)
            kind, moment = (call.name, purpose), (message.seq, call.started_at)
            if call.status == "error":
                failed.append((call, kind, moment))
            elif call.status == "completed" and moment >= last_success.get(kind, moment):
                last_success[kind] = moment
    for call, kind, moment in failed:
        recovery = "recovered" if last_success.get(kind, moment) > moment else "not recovered"
        for name, value in (*_diagnosis(call, outputs.get(call.id)), ("recovery", recovery)):
            if value:
                yield LabelRow("tool_call", call.id, name, value, call.started_at)


@lru_cache(maxsize=256)
def _steps_and_purpose(command: str) -> tuple[list[Step], str | None]:
    steps = shell_steps(command)
    return steps, purpose_of(steps)


def _diagnosis(call: CallRow, output: str | None) -> list[tuple[str, str | None]]:
    cause = call.logged_cause
    if cause is None and output:
        cause = failure_cause(output, call.family, call.exit_code)
    if call.family != "shell":
        return [("cause", cause)]
    cause = cause or _CAUSE_BY_EXIT_CODE.get(call.exit_code or 0)
    failure = _FAILURE_BY_CAUSE.get(cause, "environment") if cause else _failure_by_command(call)
    return [("cause", None if cause == REAL_RESULT else cause), ("failure", failure)]


def _failure_by_command(call: CallRow) -> str | None:
    """Judge a failure by its command, when the rules recognise nothing in its output."""
    steps, _ = _steps_and_purpose(shell_command(call))
    was_killed = call.exit_code is not None and not 0 <= call.exit_code <= 128
    if not steps or was_killed:
        return None
    if any(step_purpose(step) in (TEST, CHECK) for step in steps):
        return REAL_RESULT
    last = steps[-1]
    is_git_check = last.program == "git" and _GIT_CHECKS & set(last.arguments)
    is_check = is_git_check or last.program in _CHECKS
    return "none" if is_check and call.exit_code == 1 else None
