"""Changes that only a hook's payload holds, whether their call is logged later or was already."""

from __future__ import annotations

import msgspec

from agentlog_format import FileChange, Record
from agentlog_format.ids import change_id
from agentlog_format.times import from_ms, now, to_ms
from agentlog_hooks.capture.spool import spool
from agentlog_hooks.worktree.activity import Activity
from agentlog_hooks.worktree.reports import judge_reports
from agentlog_writer.appending.current_turn import CurrentTurn
from agentlog_writer.appending.places import open_place
from agentlog_writer.appending.recorder import Recorder
from agentlog_writer.home import Home
from agentlog_writer.home.checkouts import Checkout
from agentlog_writer.home.locks import FileLock


def record_changes(
    home: Home, session_id: str, changes: list[FileChange], checkout: Checkout
) -> None:
    """Spool changes, and supply the lines of any that another hook has logged without them."""
    place = open_place(home, checkout.top)

    def read_logs() -> Activity:
        return Activity(home, session_id, checkout.root, checkout.top, since=to_ms(now()))

    # These are stored before the transcript is read, where restrictions apply otherwise.
    turn = CurrentTurn(home)
    allowed: list[Record] = [change for change in changes if turn.admit(change, checkout.top)]
    records = judge_reports(allowed, place, checkout.top, lambda: read_logs().own_records)
    spool(home, session_id, records, place)
    # A capture that began before the spooling has ended once its lock is free.
    with FileLock(home.cursors.of(session_id)):
        activity = read_logs()
    for change in (record for record in records if isinstance(record, FileChange)):
        file = place.relative(change.file, checkout.top)
        logged = [edit for edit in activity.edits[file] if edit.run.id == change.call]
        has_lines = change.diff or change.fingerprints
        if has_lines and logged and all(edit.op and edit.added is None for edit in logged):
            call, late_id = logged[0].run, f"{change_id(str(change.call), file)}:late"
            late = msgspec.structs.replace(change, t=from_ms(call.ended), id=late_id, file=file)
            Recorder(home, activity.starts[call.session], place).write([late])
