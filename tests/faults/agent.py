"""A session that fires its hooks as Claude Code does, and checks that it notices nothing."""

import json
import os
import subprocess
import sys
from pathlib import Path

from agentlog_format import UserMsg
from agentlog_hooks.agents.claude import store
from agentlog_hooks.capture import Capturer
from agentlog_hooks.installing.hook_command import hook_command
from support.sandbox import SCRIPTS
from support.transcripts import Transcript


class Agent:
    def __init__(self, sandbox, cwd=None):
        self.sandbox, self.transcript = sandbox, Transcript(sandbox, cwd=cwd)
        self.id, self.short = self.transcript.id, self.transcript.short

    def say(self, text, **options):
        """Take one turn, and wait until its hook has finished."""
        self.transcript.prompt(text).reply("done")
        self.hook(**options)
        return self

    def said(self, text):
        """Take a turn that only sets the scene: it is captured at once, with no hook to await."""
        self.transcript.prompt(text).reply("done")
        for source in store.find(str(self.transcript.path)):
            Capturer().capture(source)
        return self

    def hook(self, *, cwd=None, env=None):
        cwd = cwd or self.transcript.cwd
        payload = {
            "hook_event_name": "Stop",
            "session_id": self.transcript.native,
            "transcript_path": str(self.transcript.path),
            "cwd": str(cwd),
        }
        # A hook that detaches keeps this pipe, which so ends with the last of the hook's work.
        ended, alive = os.pipe()
        done = subprocess.run(
            ["/bin/sh", "-c", hook_command("claude")],
            input=json.dumps(payload).encode(),
            env={**self.sandbox.env, **(env or {})},
            cwd=cwd,
            capture_output=True,
            pass_fds=[alive],
            timeout=60,
        )
        os.close(alive)
        os.read(ended, 1)
        os.close(ended)
        assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


def logged_prompts(sandbox):
    """Return the prompts in the logs themselves, with no command run to catch up."""
    return [record.content for record in sandbox.records() if isinstance(record, UserMsg)]


def shown_prompts(sandbox, session, **options):
    entries = sandbox.rows("show", session.id, **options)
    return [entry["text"] for entry in entries if entry["kind"] == "user"]


def listed(sandbox, **options):
    return {row["session"] for row in sandbox.rows("log", **options)}


def status(sandbox, **options):
    return sandbox.rows("status", **options)[0]


def run_module(sandbox, name, *arguments, under=()):
    """Run one of this folder's modules on a sandbox, and return what it prints."""
    done = subprocess.run(
        [*under, sys.executable, "-m", f"faults.{name}", sandbox.folder, *map(str, arguments)],
        env={**sandbox.env, "PYTHONPATH": str(Path(__file__).parent.parent)},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def start(sandbox, *arguments):
    """Start a command, and leave it running."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
    program = os.path.join(SCRIPTS, "agentlog")
    return subprocess.Popen(
        [program, *arguments], cwd=sandbox.repo, env=sandbox.env, encoding="utf-8", **pipes
    )


def finish(process):
    """Wait for a command that must succeed, and return its two outputs."""
    printed, errors = process.communicate(timeout=120)
    assert process.returncode == 0, errors
    return printed, errors
