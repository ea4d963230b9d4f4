"""The last state of tests. A run counts as passed only if nothing known puts that in doubt."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress

from agentlog_query.briefing.commands import Action
from agentlog_query.briefing.contents import Check
from agentlog_query.briefing.work import Activity, ShellCall
from agentlog_query.model.label_values import TEST
from agentlog_query.model.purposes import HOUSEKEEPING

_MAX_CHECKS = 4
# File systems round the time of a change, some to two seconds.
_MTIME_SLACK_MS = 2000

# Reasons from outside a session to think that the code changed, each with a test of whether it
# holds after a given moment.
Doubts = Mapping[str, Callable[[int], bool]]


def last_checks(activity: Activity, doubts: Doubts) -> list[Check]:
    """Return the runs that say most about the code as it was left: failures, then the newest.

    They are the last run of tests, other tests since the last change, and the last build or lint.
    """
    changed_at = max((change.at for change in activity.changes), default=0)
    tests: dict[str, ShellCall] = {}
    last_build = None
    for call in sorted(activity.calls, key=lambda call: -call.started_at):
        steps = [" ".join((each.step.program, *each.step.arguments)) for each in _tests_in(call)]
        if steps:
            tests.setdefault(" ".join(steps), call)
        if not last_build and sum(action.is_check for action in call.actions) > len(steps):
            last_build = call
    last = next(iter(tests), "")
    chosen = [
        call
        for words, call in tests.items()
        # A shorter command runs more tests, as a rule, so a later pass does not undo its failure.
        if words == last
        or call.started_at > changed_at
        or (call.exit_code and len(words) < len(last))
    ]
    # Beside tests, a build from before the last change tells nothing.
    is_current = last_build and (not tests or last_build.started_at > changed_at)
    if last_build and is_current and not _tests_in(last_build):
        chosen.append(last_build)
    failures_first = sorted(chosen, key=lambda call: not call.exit_code)
    return [_judge(call, activity, doubts) for call in failures_first[:_MAX_CHECKS]]


def is_newer(folder: str | None, files: Iterable[str], at: int) -> bool:
    """Tell whether a file in a folder was written after a moment. The log misses edits by hand."""
    for file in files if folder else ():
        with suppress(OSError, ValueError):
            if os.stat(os.path.join(folder or "", file)).st_mtime * 1000 > at + _MTIME_SLACK_MS:
                return True
    return False


def _tests_in(call: ShellCall) -> list[Action]:
    return [action for action in call.actions if action.is_check and action.purpose == TEST]


def _judge(call: ShellCall, activity: Activity, doubts: Doubts) -> Check:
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


def _doubt(call: ShellCall, check: Action, activity: Activity, doubts: Doubts) -> str | None:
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
    return next((reason for reason, holds_after in doubts.items() if holds_after(ended_at)), None)
