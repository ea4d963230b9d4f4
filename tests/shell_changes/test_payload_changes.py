"""A patch that only a hook's payload holds is logged even if that hook comes second."""

from agentlog_format import FileChange, ToolCall
from agentlog_format.times import now
from agentlog_hooks.adapting.diffs import diff_of_texts, file_change
from agentlog_hooks.capture.payload_changes import record_changes
from agentlog_writer.home import default_home
from agentlog_writer.home.checkouts import find_checkout
from support.stand_in import StandIn


def test_lines_are_supplied_once_for_a_change_that_was_logged_without_them(sandbox, agent):
    agent.prompt()
    call = ToolCall(t=now(), id="write", tool="Write", family="edit", status="completed")
    call.file, call.op, call.lines_delta = "a.txt", "modified", 0
    StandIn(sandbox, "helper", parent=agent).log(call)
    for _ in range(2):
        change = file_change(call, f"{sandbox.repo}/a.txt", "modified", diff_of_texts("a", "b\nc"))
        record_changes(
            default_home(), agent.id, [change], find_checkout(default_home(), sandbox.repo)
        )
    assert sum(isinstance(record, FileChange) for record in sandbox.records()) == 1
    assert sandbox.sql("SELECT path, lines_added, lines_removed FROM file_change") == [
        ("a.txt", 2, 1)
    ]
