"""One step decides whose change it was, whichever source observed it."""

import pytest

from agentlog_hooks.adapting.diffs import diff_of_texts
from agentlog_hooks.worktree.attribution import NO_COMMAND_RAN, attribute
from agentlog_hooks.worktree.git_commands import GitCommands
from agentlog_hooks.worktree.observations import LoggedEdit, Observation, ObservedChange, ToolRun

START_MS = 1_750_000_000_000

each_source = pytest.mark.parametrize("via", ["snapshot", "client"])


def second(number):
    return START_MS + number * 1000


def observed(via, command="./job", changed_in=3, lines="one\ntwo\n", edits=()):
    """A command runs from the 2nd to the 4th of ten seconds, and `a.txt` gains some lines."""
    change = ObservedChange("a.txt", "modified", diff_of_texts("", lines), edits=list(edits))
    change.changed_at, change.is_time_exact = second(changed_in), True
    runs = [ToolRun(second(2), second(4), "call", command, command)]
    return Observation(
        via, "id", "/top", second(0), second(10), runs, [change], is_whole_request=True
    )


def added(observation):
    return [(each.call, each.lines_added) for each in attribute(observation).candidates]


@each_source
def test_a_change_during_a_command_is_a_candidate(via):
    assert added(observed(via)) == [("call", 2)]


@each_source
def test_a_change_during_a_command_that_only_reads_is_someone_elses(via):
    assert attribute(observed(via, "ls | head")) == ([], {})


@each_source
def test_a_change_after_the_command_is_unknown(via):
    assert attribute(observed(via, changed_in=6)) == ([], {NO_COMMAND_RAN: ["a.txt"]})


@each_source
def test_a_logged_edit_is_not_counted_again(via):
    edit = LoggedEdit(
        ToolRun(second(5), second(7), "edit"), "modified", 1, 0, "@@ -0,0 +1,1 @@\n+two"
    )
    assert added(observed(via, changed_in=6, edits=[edit])) == [("call", 1)]


@pytest.mark.parametrize(("their_second", "count"), [(3, 1), (6, 2)])
def test_of_two_overlapping_reports_the_first_to_end_keeps_its_commands_lines(their_second, count):
    report = observed("client")
    report.earlier_reports = [observed("client", changed_in=their_second, lines="one\n")]
    assert added(report) == [("call", count)]


@pytest.mark.parametrize(
    ("command", "is_only_git"),
    [
        ('git stash && git commit -m "One; two\n\nThree"', True),
        ("cd src; git pull 2>&1", True),
        ("git pull; make", False),
        ('git show HEAD:a.txt > "$name"', False),
    ],
)
def test_a_line_that_runs_nothing_but_git_is_recognised(command, is_only_git):
    assert GitCommands([command]).are_all_that_ran == is_only_git
