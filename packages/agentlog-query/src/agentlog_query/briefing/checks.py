"""The last state of tests. A run counts as passed only if nothing known puts that in doubt."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress

from agentlog_query.briefing.commands import Action
from agentlog_query.briefing.contents import Check
from agentlog_query.briefing.work import Activity, ShellCall
from agentlog_query.model.label_values import TEST
from agentlog_query.model.purposes import HOUSEKEEPING

_MAX_TESTS = 3
# File systems round the time of a change, some to two seconds.
_MTIME_SLACK_MS = 2000


def last_checks(activity: Activity, doubts: Mapping[str, int]) -> list[Check]:
    """Return the runs that say most about the code as it was left, newest first.

    They are the last run of tests, other tests since the last change, and the last build or lint.
    `doubts` are reasons, from outside the sessions, to think that the code changed at some time.
    """
    changed_at = max((change.at for change in activity.changes), default=0)
    tests: dict[object, ShellCall] = {}
    last_build = None
    for call in sorted(activity.calls, key=lambda call: -call.started_at):
        steps = tuple((each.step.program, *each.step.arguments) for each in _tests_in(call))
        if steps and (not tests or call.started_at > changed_at):
            tests.setdefault(steps, call)
        if not last_build and sum(action.is_check for action in call.actions) > len(steps):
            last_build = call
    chosen = [*tests.values()][:_MAX_TESTS]
    # Beside tests, a build from before the last change tells nothing.
    if (
        last_build
        and not _tests_in(last_build)
        and (not tests or last_build.started_at > changed_at)
    ):
        chosen.append(last_build)
    return [_judge(call, activity, doubts) for call in chosen]


def last_modified(folder: str | None, files: Iterable[str]) -> int:
    """Return when any of a folder's files was last written, or 0. The log misses edits by hand."""
    latest = 0
    for file in files if folder else ():
        with suppress(OSError, ValueError):
            latest = max(latest, os.stat(os.path.join(folder or "", file)).st_mtime_ns // 10**6)
    return max(latest - _MTIME_SLACK_MS, 0)


def _tests_in(call: ShellCall) -> list[Action]:
    return [action for action in call.actions if action.is_check and action.purpose == TEST]


def _judge(call: ShellCall, activity: Activity, doubts: Mapping[str, int]) -> Check:
    tests = _tests_in(call)
    judged = tests or [action for action in call.actions if action.is_check]
    outcome, caveat = "unknown", None
    if call.exit_code is None:
        caveat = "it did not finish" if call.status == "error" else "no exit code was logged"
    elif not all(action.is_decisive for action in judged):
        is_piped = any(action.step.is_piped_to for action in call.actions)
        caveat = f"{'a pipe' if is_piped else 'the rest of the line'} hid its exit code"
    elif call.exit_code:
        outcome, caveat = "failed", f"exit code {call.exit_code}"
        if sum(action.step.program not in HOUSEKEEPING for action in call.actions) > len(judged):
            caveat += " from one of its steps"
    else:
        outcome = "passed"
    if doubt := _doubt(call, judged[0], activity, doubts):
        caveat = f"{caveat or 'exit code 0'}; {doubt}"
        outcome = "outdated" if outcome == "passed" else outcome
    return Check(call.command, bool(tests), call.started_at, outcome, caveat)


def _doubt(
    call: ShellCall, check: Action, activity: Activity, doubts: Mapping[str, int]
) -> str | None:
    """Return the best reason to think that the code changed after a check began."""
    since = activity.between(call.started_at + 1, float("inf"))
    rest_of_line = call.actions[call.actions.index(check) + 1 :]
    # What a run itself writes, such as a report, does not count.
    own = None if any(action.may_change_files for action in rest_of_line) else call.id
    if files := {change.file for change in since.changes if not own or change.call != own}:
        return f"{len(files):,} file{'s' * (len(files) > 1)} changed afterwards"
    later = (action for each in since.calls for action in each.actions)
    is_unlisted = any(event.kind == "changes-unknown" for event in since.events)
    if not own or is_unlisted or any(action.may_change_files for action in later):
        return "a later command may have changed files"
    ended_at = call.ended_at or call.started_at
    return next((reason for reason, at in doubts.items() if at > ended_at), None)
