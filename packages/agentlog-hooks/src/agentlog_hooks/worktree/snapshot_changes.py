"""Turning a session's snapshots into records, once its calls are in the log."""

from __future__ import annotations

import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from agentlog_format import Event, Record
from agentlog_format.times import from_ms, now_ms
from agentlog_hooks.worktree._comparison import Comparison
from agentlog_hooks.worktree.activity import Activity
from agentlog_hooks.worktree.attribution import attribute
from agentlog_hooks.worktree.judgement import MAX_LISTED, UNEXPLAINED, judge, names_for_event
from agentlog_hooks.worktree.observations import ToolRun
from agentlog_hooks.worktree.scripts import Scripts
from agentlog_hooks.worktree.snapshots import TreeSnapshot, list_snapshots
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


def record_snapshot_changes(
    home: Home, session_id: str, root: str, logged_until: float | None
) -> None:
    """Record what changed between a session's snapshots, and remove those that are used up.

    The log must hold every call that began before `logged_until`, in epoch ms. None says that the
    session has ended.
    """
    # One session of a repository at a time, so that each sees what the others have logged.
    with FileLock(home.open_sessions / f"{file_key(root)}.settling", _LOCK_WAIT_SECONDS):
        snapshots = list_snapshots(home, session_id)
        phases = [snapshot.phase for snapshot in snapshots if snapshot.phase in ("prompt", "end")]
        # A session that is resumed at once may have a new prompt before its end is handled.
        has_ended = logged_until is None and phases[-2:] != ["end", "prompt"]
        try:
            if snapshots:
                until = math.inf if has_ended else logged_until or now_ms()
                activity = Activity(home, session_id, root, snapshots[-1].top, snapshots[0].started)
                _ChangeWriter(home, root, activity).write_intervals(snapshots, until, has_ended)
        finally:
            if has_ended:
                home.snapshots.erase(session_id)


def note_missing_baseline(home: Home, session_id: str, root: str, top: str) -> None:
    """Say that a turn's shell changes are unknown, because no hook ran for its prompt."""
    at = now_ms()
    activity = Activity(home, session_id, root, top, since=at)
    # Snapshots are also missing once the session's end has used them up.
    if max(activity.ends, default=0) <= max(activity.prompts, default=0):
        _ChangeWriter(home, root, activity).note_missing_baseline(at)


class _ChangeWriter:
    """Writes to the logs of the session whose activity it is given, and of its subagents."""

    def __init__(self, home: Home, root: str, activity: Activity) -> None:
        self._home, self._activity, self._place = home, activity, open_place(home, root)

    def write_intervals(
        self, snapshots: list[TreeSnapshot], logged_until: float, has_ended: bool
    ) -> None:
        first = snapshots[0]
        if has_ended and first.phase != "prompt" and first.turn == first.started:
            # The client has left before the prompt's snapshot was finished.
            self.note_missing_baseline(first.started)
        bounds = _ready_boundaries(snapshots, self._activity, logged_until, has_ended)
        for before, after in zip(bounds, bounds[1:]):
            if calls := self._activity.own_commands(before.started, after.started):
                self._write(self._records(before, after, calls))
            for snapshot in snapshots[: snapshots.index(after)]:
                remove_folder(snapshot.folder)

    def note_missing_baseline(self, until: int) -> None:
        turn = max(self._activity.prompts, default=0)
        if calls := self._activity.own_commands(turn, until):
            self._write([_unknown(calls[0], turn, NO_BASELINE)])

    def _write(self, records: Iterable[tuple[str, Record]]) -> None:
        by_session: defaultdict[str, list[Record]] = defaultdict(list)
        for session, record in records:
            if record.id not in self._activity.own_ids:
                self._activity.own_ids.add(record.id)
                by_session[session].append(record)
        for session, new in by_session.items():
            Recorder(self._home, self._activity.starts[session], self._place).write(new)

    def _records(
        self, before: TreeSnapshot, after: TreeSnapshot, calls: list[ToolRun]
    ) -> Iterator[tuple[str, Record]]:
        """Yield the records of one interval, each with the session whose log it goes in."""
        activity = self._activity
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
            observation = Comparison(self._home, before, after, activity).observe()
        except GitError as error:
            yield _unknown(calls[0], before.turn, str(error))
            return
        candidates, unknown = attribute(observation, self._redact)
        for each in candidates:
            each.file = _printable(each.file)
            each.moved_from = each.moved_from and _printable(each.moved_from)
        judgement = judge(candidates, Scripts(after.top, lambda: activity.own_records))
        for change in judgement.credited:
            yield self._author(change.runs), change.as_record()
        named, counted = _reported_by_client(activity, calls)
        # Claude Code's report lists 200 files at most, so there may be more to count.
        summary = judgement.summary or {}
        if rest := Counter({op: summary.get(op, 0) for op in _OPS}) - counted:
            at, event_id = min(calls[-1].ended, after.started), f"changes-summary:{after.started}"
            data = {"folders": summary["folders"], **rest}
            event = Event(t=from_ms(at), id=event_id, kind="changes-summary", data=data)
            yield calls[-1].session, event
        unexplained = names_for_event([each.file for each in judgement.unexplained])
        if files := [path for path in unexplained if path not in named]:
            yield _unknown(judgement.unexplained[0].suspects[-1], after.started, UNEXPLAINED, files)
        for reason, paths in unknown.items():
            yield _unknown(
                calls[0], after.started, reason, names_for_event([*map(_printable, paths)])
            )

    def _author(self, runs: list[ToolRun]) -> str:
        """A change that either a session or its subagent may have made goes in the former's log."""
        top, is_shared = self._activity.session_id, len({run.session for run in runs}) > 1
        return top if is_shared and top in self._activity.starts else runs[-1].session

    def _redact(self, text: str) -> str:
        return make_redactor(self._home, self._place.policy.config).redact(text)


def _reported_by_client(activity: Activity, calls: list[ToolRun]) -> tuple[set[str], Counter[str]]:
    """Return the files that events from a client's reports name, and how many they sum up."""
    ids = {call.id for call in calls if call.id}
    named: set[str] = set()
    counted: Counter[str] = Counter()
    for event in activity.own_records:
        if isinstance(event, Event) and str(event.data.get("toolCallId")) in ids:
            named.update(event.data.get("files", ()))
            counted.update({op: event.data.get(op, 0) for op in _OPS})
    return named, counted


def _ready_boundaries(
    snapshots: list[TreeSnapshot], activity: Activity, logged_until: float, has_ended: bool
) -> list[TreeSnapshot]:
    """Return the snapshots that divide the session into intervals which are ready to judge."""
    bounds, ready = snapshots[:1], 1
    for snapshot in snapshots[1:]:
        during = activity.own_calls(snapshot.started, snapshot.finished)
        is_running = any(call.ended == math.inf for call in during)
        if snapshot.finished > logged_until or (is_running and not has_ended):
            break
        is_last = has_ended and snapshot == snapshots[-1]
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


def _is_boundary(snapshot: TreeSnapshot, previous: TreeSnapshot, during: list[ToolRun]) -> bool:
    """Tell whether a snapshot shows the tree between calls, rather than some call half done."""
    if snapshot.phase == "prompt":
        # It keeps the user's edits out, so only a prompt typed during a call is passed over.
        return not any(call.has_known_end and call.started < snapshot.started for call in during)
    # The next one may succeed, if the turn goes on.
    is_lone_failure = snapshot.failure and not previous.failure and snapshot.phase != "stop"
    return not (during or is_lone_failure or snapshot.started < previous.finished)


def _unknown(
    call: ToolRun, once_per: int, reason: str, files: list[str] | None = None
) -> tuple[str, Record]:
    """Events with the same reason and the same `once_per` share an id, so only one is logged."""
    data = {"reason": reason, **({"files": files[:MAX_LISTED]} if files else {})}
    record_id = f"changes-unknown:{once_per}:{file_key(reason)}"
    return call.session, Event(
        t=from_ms(call.started), id=record_id, kind="changes-unknown", data=data
    )


def _printable(path: str) -> str:
    return os.fsencode(path).decode("utf-8", "replace")
