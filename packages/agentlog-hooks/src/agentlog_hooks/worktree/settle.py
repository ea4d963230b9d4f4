"""Turning a session's snapshots into records, once its calls are in the log."""

from __future__ import annotations

import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterator

from agentlog_format import Event, FileChange, Record
from agentlog_format.ids import change_id
from agentlog_format.times import from_ms, now_ms
from agentlog_hooks.worktree._credit import Credit, Doubt, Interval
from agentlog_hooks.worktree.activity import Activity, Call
from agentlog_hooks.worktree.judgement import MAX_LISTED, UNEXPLAINED, Seen, judge, listed
from agentlog_hooks.worktree.scripts import Scripts
from agentlog_hooks.worktree.snapshots import (
    Snapshot,
    list_snapshots,
)
from agentlog_writer.appending.places import open_place
from agentlog_writer.appending.recorder import Recorder
from agentlog_writer.home import Home
from agentlog_writer.home.files import file_key, remove_folder
from agentlog_writer.home.git import GitError
from agentlog_writer.home.locks import FileLock
from agentlog_writer.home.policies import make_redactor

NO_BASELINE = "no snapshot of the working tree was ready before the command ran"
OTHER_TREE = "the session moved to another working tree"

_OPS = ("created", "modified", "deleted")
# A transcript may lack the calls of a response that is still streaming, but not for this long.
_CERTAINLY_LOGGED_MS = 5 * 60_000
_LOCK_WAIT_SECONDS = 60


def settle(home: Home, session_id: str, root: str, logged_until: float | None) -> None:
    """Record what changed between a session's snapshots, and remove those that are used up.

    The log must hold every call that began before `logged_until`, in epoch ms. None says that the
    session has ended.
    """
    # One session of a repository at a time, so that each sees what the others have claimed.
    with FileLock(home.open_sessions / f"{file_key(root)}.settling", _LOCK_WAIT_SECONDS):
        snapshots = list_snapshots(home, session_id)
        phases = [snapshot.phase for snapshot in snapshots if snapshot.phase in ("prompt", "end")]
        has_ended = logged_until is None and phases[-2:] != ["end", "prompt"]
        try:
            if snapshots:
                until = math.inf if has_ended else logged_until or now_ms()
                _Ledger(home, session_id, root, snapshots).settle(until, has_ended=has_ended)
        finally:
            if has_ended:
                home.snapshots.erase(session_id)


def note_missing_baseline(home: Home, session_id: str, root: str, top: str) -> None:
    """Say that a turn's shell changes are unknown, because no hook ran for its prompt."""
    at = now_ms()
    activity = Activity(home, session_id, root, top, since=at)
    # Snapshots are also missing once the session's end has used them up.
    if max(activity.ends, default=0) <= max(activity.prompts, default=0):
        _Ledger(home, session_id, root, []).note_missing_baseline(activity, at)


class _Ledger:
    def __init__(self, home: Home, session_id: str, root: str, snapshots: list[Snapshot]) -> None:
        self._home = home
        self._session_id, self._root, self._snapshots = session_id, root, snapshots
        self._place = open_place(home, root)

    def settle(self, logged_until: float, *, has_ended: bool) -> None:
        first, last = self._snapshots[0], self._snapshots[-1]
        activity = Activity(self._home, self._session_id, self._root, last.top, since=first.started)
        if has_ended and first.phase != "prompt" and first.turn == first.started:
            # The client has left before the prompt's snapshot was finished.
            self.note_missing_baseline(activity, first.started)
        bounds = self._bounds(activity, logged_until, has_ended)
        for before, after in zip(bounds, bounds[1:]):
            if calls := activity.own_commands(before.started, after.started):
                self._write(activity, list(self._records(before, after, activity, calls)))
            for snapshot in self._snapshots[: self._snapshots.index(after)]:
                remove_folder(snapshot.folder)

    def note_missing_baseline(self, activity: Activity, until: int) -> None:
        turn = max(activity.prompts, default=0)
        if calls := activity.own_commands(turn, until):
            self._write(activity, [_unknown(calls[0], turn, NO_BASELINE)])

    def _write(self, activity: Activity, records: list[tuple[str, Record]]) -> None:
        by_session: defaultdict[str, list[Record]] = defaultdict(list)
        for session, record in records:
            if record.id not in activity.own_ids:
                activity.own_ids.add(record.id)
                by_session[session].append(record)
        for session, new in by_session.items():
            Recorder(self._home, activity.starts[session], self._place).write(new)

    def _bounds(self, activity: Activity, logged_until: float, has_ended: bool) -> list[Snapshot]:
        """Return the snapshots that divide the session into intervals which are ready to judge."""
        bounds, ready = self._snapshots[:1], 1
        for snapshot in self._snapshots[1:]:
            during = activity.own_calls(snapshot.started, snapshot.finished)
            is_running = any(call.ended == math.inf for call in during)
            if snapshot.finished > logged_until or (is_running and not has_ended):
                break
            is_last = has_ended and snapshot == self._snapshots[-1]
            if not (is_last or _is_boundary(snapshot, bounds[-1], during)):
                continue
            # Until the log shows a command in an interval, its transcript may just be late.
            is_old = snapshot.finished < logged_until - _CERTAINLY_LOGGED_MS
            if is_old or activity.own_commands(bounds[-1].started, snapshot.started):
                ready = len(bounds) + 1
            elif bounds[-1].phase == "prompt":
                ready = len(bounds)
            bounds.append(snapshot)
        return bounds[:ready]

    def _records(
        self, before: Snapshot, after: Snapshot, activity: Activity, calls: list[Call]
    ) -> Iterator[tuple[str, Record]]:
        # After a turn's end, the user's edits lie between that snapshot and the next prompt.
        was_prompted = any(before.finished < at < calls[-1].started for at in activity.prompts)
        if before.phase == "stop" and was_prompted:
            yield _unknown(calls[0], after.started, NO_BASELINE)
            return
        if reason := before.failure or after.failure or (before.top != after.top and OTHER_TREE):
            yield _unknown(calls[0], before.turn, reason)
            return
        if before.phase == "prompt" and any(
            before.started <= call.started < before.finished for call in calls
        ):
            yield _unknown(calls[0], before.turn, NO_BASELINE)
        try:
            verdicts = list(Interval(self._home, before, after, activity, self._redact).judge())
        except GitError as error:
            yield _unknown(calls[0], before.turn, str(error))
            return
        doubts: defaultdict[str, list[str]] = defaultdict(list)
        for verdict in verdicts:
            if isinstance(verdict, Doubt):
                doubts[verdict.reason].append(_printable(verdict.path))
        credits = {_printable(v.difference.path): v for v in verdicts if isinstance(v, Credit)}
        moved = {credit.difference.moved_from for credit in credits.values()}
        seen = [_seen(c, after, was_moved=c.difference.path in moved) for c in credits.values()]
        judgement = judge(seen, Scripts(after.top, lambda: activity.own_records))
        for change in judgement.changes:
            yield self._author(credits[change.file], activity), change
        named, counted = _reported_by_client(activity, calls)
        # Claude Code's report lists 200 files at most, so there may be more to count.
        summary = judgement.summary or {}
        if rest := Counter({op: summary.get(op, 0) for op in _OPS}) - counted:
            at, event_id = min(calls[-1].ended, after.started), f"changes-summary:{after.started}"
            data = {"folders": summary["folders"], **rest}
            event = Event(t=from_ms(at), id=event_id, kind="changes-summary", data=data)
            yield calls[-1].session, event
        if files := [path for path in listed(judgement.unexplained) if path not in named]:
            credit = credits[judgement.unexplained[0]]
            yield _unknown((credit.running or credit.calls)[-1], after.started, UNEXPLAINED, files)
        for reason, files in doubts.items():
            yield _unknown(calls[0], after.started, reason, listed(files))

    def _author(self, credit: Credit, activity: Activity) -> str:
        """A change that either a session or its subagent may have made goes in the former's log."""
        last = credit.calls[-1]
        is_shared = any(call.session != last.session for call in credit.calls)
        return (
            self._session_id if is_shared and self._session_id in activity.starts else last.session
        )

    def _redact(self, text: str) -> str:
        return make_redactor(self._home, self._place.policy.config).redact(text)


def _seen(credit: Credit, after: Snapshot, *, was_moved: bool) -> Seen:
    found, diff, last = credit.difference, credit.diff, credit.calls[-1]
    text = diff and diff.text
    # A rename counts as git's deletion and creation, but its diff holds only what was edited.
    if credit.op == "deleted" and was_moved:
        text = None
    moved_from = found.moved_from if credit.op == "created" else None
    if moved_from and diff == found.diff:
        text = found.diff_from_former and found.diff_from_former.text
    change = FileChange(
        t=from_ms(min(last.ended, after.started)),
        id=change_id(f"snapshot:{after.started}", found.path),
        file=_printable(found.path),
        op=credit.op,
        lines_delta=diff.added - diff.removed if diff else 0,
        lines_added=diff.added if diff else None,
        lines_removed=diff.removed if diff else None,
        diff=text or None,
        moved_from=moved_from and _printable(moved_from),
        call=last.id if len(credit.calls) == 1 else None,
        via="snapshot",
    )
    return Seen(
        change,
        is_tracked=found.is_tracked,
        suspects=credit.runs(credit.running or credit.calls),
        runs=credit.runs(credit.calls),
        is_timed=bool(credit.running),
        is_credited=credit.is_logged,
    )


def _reported_by_client(activity: Activity, calls: list[Call]) -> tuple[set[str], Counter[str]]:
    """Return the files that events from a client's reports name, and how many they sum up."""
    ids = {call.id for call in calls if call.id}
    named: set[str] = set()
    counted: Counter[str] = Counter()
    for event in activity.own_records:
        if isinstance(event, Event) and str(event.data.get("toolCallId")) in ids:
            named.update(event.data.get("files", ()))
            counted.update({op: event.data.get(op, 0) for op in _OPS})
    return named, counted


def _is_boundary(snapshot: Snapshot, previous: Snapshot, during: list[Call]) -> bool:
    """Tell whether a snapshot shows the tree between calls, rather than some call half done."""
    if snapshot.phase == "prompt":
        # It keeps the user's edits out, so only a prompt typed during a call is passed over.
        return not any(call.is_timed and call.started < snapshot.started for call in during)
    # The next one may succeed, if the turn goes on.
    is_lone_failure = snapshot.failure and not previous.failure and snapshot.phase != "stop"
    return not (during or is_lone_failure or snapshot.started < previous.finished)


def _unknown(
    call: Call, once_per: int, reason: str, files: list[str] | None = None
) -> tuple[str, Record]:
    data = {"reason": reason, **({"files": files[:MAX_LISTED]} if files else {})}
    record_id = f"changes-unknown:{once_per}:{file_key(reason)}"
    return call.session, Event(
        t=from_ms(call.started), id=record_id, kind="changes-unknown", data=data
    )


def _printable(path: str) -> str:
    return os.fsencode(path).decode("utf-8", "replace")
