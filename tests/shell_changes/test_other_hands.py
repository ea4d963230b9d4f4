"""The agent is never credited with the work of the user or of another session."""

import shutil
import time

from agentlog_format import Event, Request, ToolCall
from agentlog_format.times import now
from agentlog_hooks.worktree import _scan
from agentlog_hooks.worktree.snapshot_changes import NO_BASELINE
from support.stand_in import StandIn

ONE_LINE = [("a.txt", "modified", 1, 0)]


def test_uncommitted_work_and_edits_between_turns_are_the_users(user, agent, hooks):
    user("echo mine >> a.txt; echo mine > notes; git add notes")
    agent.turn("echo first >> a.txt", hooks=hooks)
    user("echo again >> a.txt; rm b.txt")
    agent.turn("echo second >> a.txt", hooks=hooks)
    assert [c.diff.split("\n")[1:] for c in agent.found()] == [["+first"], ["+second"]]
    assert agent.unknown() == []


def test_what_the_user_edits_while_the_model_thinks_is_the_users(user, agent, hooks):
    agent.prompt()
    user("echo mine >> b.txt; rm src/c.txt")
    agent.shell("echo x >> a.txt", hooks)
    user("echo mine > notes")
    agent.shell("ls", hooks)
    agent.hook("stop")
    assert agent.changes() == ONE_LINE


def test_an_interrupted_turn_is_settled_at_the_next_prompt(user, agent):
    agent.prompt()
    agent.shell("echo x >> a.txt", hook=False, cause="aborted")
    agent.log(Event(t=now(), kind="interrupted"))
    user("echo mine >> b.txt; rm src/c.txt")
    agent.prompt()
    assert agent.changes() == ONE_LINE
    assert agent.unknown()[0]["files"] == ["b.txt", "src/c.txt"]


def test_a_call_that_was_closed_long_after_its_client_was_killed_gets_nothing(user, agent):
    agent.prompt()
    agent.shell("true", hook=False, meanwhile=lambda: user("echo mine >> b.txt"), cause="aborted")
    agent.prompt()
    assert agent.changes() == []


def test_a_rejected_call_gets_nothing(user, agent):
    agent.prompt()
    agent.shell("true", meanwhile=lambda: user("echo mine >> b.txt"), cause="rejected")
    assert (agent.changes(), agent.unknown()) == ([], [])


def test_a_server_in_the_background_is_not_credited_with_later_edits(user, agent):
    def go_on():
        time.sleep(1.05)
        agent.log(Request(t=now(), message="next"))
        user("echo mine >> b.txt")

    agent.prompt()
    agent.shell("echo x >> a.txt", meanwhile=go_on)
    assert agent.changes() == ONE_LINE


def test_a_prompt_typed_during_a_call_does_not_split_its_change(agent):
    agent.prompt()
    agent.shell("echo x >> a.txt", meanwhile=agent.prompt)
    assert agent.changes() == ONE_LINE


def test_a_call_that_never_ended_holds_nothing_back_at_the_end(agent):
    agent.prompt()
    agent.shell("echo x >> a.txt", hook=False)
    agent.log(ToolCall(t=now(), id="hung", tool="Bash", family="shell", input={"command": "cat"}))
    agent.hook("end")
    assert agent.changes() == ONE_LINE


def test_another_sessions_work_is_its_own(sandbox, agent, hooks):
    other = StandIn(sandbox, "other")
    agent.prompt()
    agent.shell("ls", hooks)
    other.prompt()
    other.edit("a.txt", "rewritten\n")
    other.shell("echo theirs >> a.txt; rm b.txt; echo theirs > new.txt")
    agent.shell("echo ours >> a.txt", hooks)
    agent.hook("stop")
    other.hook("stop")
    assert agent.changes() == ONE_LINE
    assert agent.found()[0].diff.endswith("\n+ours")
    assert other.changes() == [*ONE_LINE, ("b.txt", "deleted", 0, 10), ("new.txt", "created", 1, 0)]


def test_of_two_commands_that_run_at_once_only_one_that_names_a_file_gets_it(sandbox, agent):
    other = StandIn(sandbox, "other")
    agent.prompt()
    other.prompt()
    theirs = "echo x >> b.txt; echo x | tee -a src/*"
    agent.shell("echo x >> a.txt", meanwhile=lambda: other.shell(theirs, hook=False))
    other.hook("stop")
    assert agent.changes() == ONE_LINE
    assert other.changes() == [("b.txt", "modified", 1, 0)]
    assert agent.unknown()[0]["files"] == other.unknown()[0]["files"] == ["src/c.txt"]


def test_a_subagents_command_is_credited_in_its_own_log(sandbox, agent):
    helper = StandIn(sandbox, "helper", parent=agent)
    agent.turn()
    call = helper.shell("echo x >> a.txt")
    assert (agent.changes(), helper.changes(), helper.found()[0].call) == ([], ONE_LINE, call)


def test_a_turn_whose_prompt_had_no_hook_is_unknown(user, agent):
    agent.turn("ls")
    user("echo mine >> a.txt")
    agent.prompt(hook=False)
    agent.shell("echo x >> a.txt")
    assert (agent.changes(), agent.unknown()) == ([], [{"reason": NO_BASELINE}])


def test_a_command_that_outruns_the_baseline_is_unknown(agent, monkeypatch):
    scan = _scan.scan

    def slow_scan(*arguments):
        agent.shell("echo x >> b.txt", hook=False)
        return scan(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(_scan, "scan", slow_scan)
        agent.prompt()
    agent.shell("echo x >> a.txt")
    assert (agent.changes(), agent.unknown()) == (ONE_LINE, [{"reason": NO_BASELINE}])


def test_without_git_each_turn_with_a_command_says_so_once(sandbox, agent):
    shutil.rmtree(sandbox.repo / ".git")
    agent.turn("rm a.txt", "rm b.txt")
    agent.turn()
    agent.turn("ls")
    assert agent.unknown() == [{"reason": "this is not a git repository"}] * 2


def test_too_many_untracked_files_make_changes_unknown(agent, monkeypatch):
    monkeypatch.setattr(_scan, "MAX_FILES", 2)
    agent.turn("touch 1 2 3")
    assert agent.unknown() == [{"reason": "over 2 files are neither committed nor ignored"}]
