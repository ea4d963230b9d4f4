"""The remote is the truth about what was sent, so no failure loses a record or repeats one."""

import os
import random
import shutil
import signal
import subprocess

import pytest

from remotes.team import holds, prompts, push
from support.transcripts import Transcript
from support.waiting import wait_until

posix_only = pytest.mark.skipif(os.name != "posix", reason="the remote's hooks are shell scripts")


def start_push(member):
    options = {"cwd": member.repo, "env": member.env, "start_new_session": True}
    return subprocess.Popen(["agentlog", "push", "--yes"], stdin=subprocess.DEVNULL, **options)


@posix_only
def test_a_rejected_push_and_an_unreachable_remote_each_get_one_line(team, you):
    push(you)
    Transcript(you).prompt("waiting")
    hook = team.set_hook("pre-receive", "echo only branches are allowed; exit 1")
    (line,) = push(you, code=1).stderr.splitlines()
    assert "only branches are allowed" in line and "nothing is lost" in line
    hook.unlink()
    moved = team.remote.rename(team.folder / "unplugged")
    (line,) = push(you, code=1).stderr.splitlines()
    assert "cannot reach origin" in line
    moved.rename(team.remote)
    you.run("push")
    assert team.text().count("waiting") == 1


@posix_only
@pytest.mark.parametrize("hook_name", ["pre-receive", "post-receive"])
def test_a_killed_push_is_finished_by_the_next(team, you, hook_name):
    session, other = Transcript(you).prompt("first"), Transcript(you).prompt("to forget")
    push(you)
    session.prompt("second")
    you.run("sync")
    script = "echo $PPID >pid.tmp; mv pid.tmp pid; while [ -e pid ]; do sleep 0.02; done; exit 1"
    hook = team.set_hook(hook_name, script)
    with start_push(you) as process:
        wait_until((team.remote / "pid").exists)
        os.killpg(process.pid, signal.SIGKILL)
    hook.unlink()
    (team.remote / "pid").unlink()
    if hook_name == "pre-receive":
        you.run("forget", other.short, "--yes")
        assert not holds(you, "to forget")
    you.run("push")
    assert team.text().count('"content":"second"') == 1


@posix_only
def test_copies_of_one_home_can_push_at_the_same_moment(team, you, teammate):
    push(you)
    copy = team.member("copy", address="you@example.com")
    shutil.copy(you.agentlog_home / "destinations" / "machine", folder := copy.agentlog_home / "x")
    (copy.agentlog_home / "destinations").mkdir()
    folder.rename(copy.agentlog_home / "destinations" / "machine")
    machines = you, copy, teammate
    for machine in machines:
        Transcript(machine).prompt(f"from {machine.folder.name}")
        machine.run("sync")
    # No push ends until all three have begun.
    team.set_hook(
        "pre-receive", "echo >>begun; until [ $(wc -l <begun) -ge 3 ]; do sleep 0.02; done"
    )
    assert [process.wait() for process in list(map(start_push, machines))] == [0, 0, 0]
    assert len(team.refs()) == 2
    you.run("pull")
    assert prompts(you) == ["from copy", "from teammate", "from you"]


def test_two_clones_on_one_machine_share_a_ref(team, you, teammate):
    you.git("clone", "-q", team.remote, second := you.folder / "second")
    you.run("init", "--agent", "claude", cwd=second)
    for number, clone in enumerate((you.repo, second, you.repo)):
        Transcript(you, cwd=clone).prompt(f"number {number}")
        push(you, cwd=clone)
    teammate.run("pull")
    assert len(team.refs()) == 1 and prompts(teammate) == ["number 0", "number 1", "number 2"]


def test_a_deleted_ref_takes_nothing_from_teammates_and_is_pushed_again(team, you, teammate):
    Transcript(you).prompt("kept")
    push(you)
    teammate.run("pull")
    team.git("update-ref", "-d", *team.refs())
    teammate.run("pull")
    assert prompts(teammate) == ["kept"]
    you.run("push")
    assert "kept" in team.text()


def test_whatever_goes_wrong_in_between_both_sides_end_up_the_same(team, you, teammate):
    chance, sessions, commits = random.Random(7), [Transcript(you).prompt("start")], []

    def damage(member):
        for path in (member.agentlog_home / "remotes").glob("*/**/*"):
            if path.is_file() and chance.random() < 0.5:
                path.unlink()
                path.write_bytes(chance.choice([b"", b"damaged" * 500]))

    def forget():
        you.run("forget", sessions.pop(0).id, "--yes")
        sessions.append(Transcript(you).prompt("instead"))

    mishaps = [
        forget,
        lambda: damage(you),
        lambda: damage(teammate),
        lambda: shutil.rmtree(you.agentlog_home / "remotes"),
        lambda: shutil.rmtree(teammate.agentlog_home / "received"),
        lambda: team.git("update-ref", *team.refs(), chance.choice(commits[:-1] or commits)),
        lambda: team.git("update-ref", "-d", *team.refs()),
        lambda: team.git("repack", "-qadb"),
    ]
    for number, mishap in enumerate([lambda: None, *chance.sample(mishaps, len(mishaps)), forget]):
        mishap()
        sessions.append(Transcript(you))
        for session in {sessions[-1], chance.choice(sessions)}:
            session.prompt(f"turn {number}")
        push(you)
        commits.append(team.git("rev-parse", *team.refs()).decode().strip())
        teammate.run("pull")
        assert prompts(teammate) == prompts(you)
