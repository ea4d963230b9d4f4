"""Real full and read-only disks: `python -m faults.disks FOLDER CASE`, in a mount namespace."""

import subprocess
import sys
from contextlib import contextmanager, suppress

from faults.agent import Agent, listed, shown_prompts, status
from support.sandbox import Sandbox
from support.transcripts import Transcript

WORD = "zqopensesame"
LONG = "two " + "words " * 2000


def mount(*arguments):
    subprocess.run(["mount", *arguments], check=True)


@contextmanager
def full(folder):
    with (folder / "ballast").open("wb", 0) as ballast, suppress(OSError):
        while True:
            ballast.write(bytes(4096))
    yield
    (folder / "ballast").unlink()


@contextmanager
def read_only(folder):
    mount("-o", "remount,ro", folder)
    yield
    mount("-o", "remount,rw", folder)


def recording(sandbox, place):
    """Return a session with one turn, and the folder that has a small disk to itself."""
    disk = sandbox.agentlog_home if place == "home" else sandbox.repo / ".agentlog"
    disk.mkdir()
    mount("-t", "tmpfs", "-o", "size=4m,mode=700", "tmpfs", disk)
    sandbox.run("init", "--agent", "claude")
    agent = Agent(sandbox).say(WORD)
    sandbox.run("log")
    return agent, disk


def capture_waits(sandbox, fault, place):
    agent, disk = recording(sandbox, place)
    with fault(disk):
        agent.say(LONG)
        problems = status(sandbox)["problems"]
        assert any(fault.__name__.replace("_", "-") in problem for problem in problems), problems
        assert listed(sandbox) == {agent.id}
        assert len(sandbox.rows("search", WORD)) == 1
        assert sandbox.run("sync", code=1).stderr.count("\n") <= 2
    assert shown_prompts(sandbox, agent) == [WORD, LONG]
    sandbox.run("sync")
    found = status(sandbox)
    assert (found["last_error"], found["problems"]) == (None, [])
    assert found["stats"]["damaged_lines"] == 0
    # Nothing can be noted in a home that is read-only.
    assert found["past_error"] or (fault, place) == (read_only, "home")
    sandbox.run("doctor")


def removal_is_finished_later(sandbox, command):
    agent, disk = recording(sandbox, "repository")
    arguments = [agent.short, "--yes"] if command == "forget" else ["--secret", WORD]
    with read_only(disk):
        assert "still in" in sandbox.run(command, *arguments, code=1).stderr
        other = Transcript(sandbox, cwd=sandbox.folder).prompt("elsewhere")
        sandbox.run("sync", code=None)
        assert other.id in listed(sandbox, cwd=sandbox.folder)
    sandbox.run("log")
    assert sandbox.files_holding(WORD) == []


CASES = {
    "full home": lambda sandbox: capture_waits(sandbox, full, "home"),
    "full repository": lambda sandbox: capture_waits(sandbox, full, "repository"),
    "read-only home": lambda sandbox: capture_waits(sandbox, read_only, "home"),
    "read-only repository": lambda sandbox: capture_waits(sandbox, read_only, "repository"),
    "read-only forget": lambda sandbox: removal_is_finished_later(sandbox, "forget"),
    "read-only redact": lambda sandbox: removal_is_finished_later(sandbox, "redact"),
}

if __name__ == "__main__":
    CASES[sys.argv[2]](Sandbox(sys.argv[1]))
