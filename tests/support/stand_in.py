"""A stand-in agent that runs real commands and logs them, without a client or its hooks' waits."""

import os
import subprocess
import time
from itertools import count

from agentlog_format import Event, FileChange, SessionStart, ToolCall, UserMsg, read_log
from agentlog_format.times import now
from agentlog_hooks.adapting.diffs import diff_of_texts, file_change
from agentlog_hooks.worktree.snapshot_changes import record_snapshot_changes
from agentlog_hooks.worktree.snapshots import take_snapshot
from agentlog_hooks.worktree.timings import note_run_time
from agentlog_writer.appending.places import open_place
from agentlog_writer.appending.recorder import Recorder
from agentlog_writer.home import default_home
from agentlog_writer.home.log_folder import prepare_log_folder
from agentlog_writer.home.repositories import start_recording

# Longer than the slack that is allowed around a call.
_APART_SECONDS = 0.04


def by_hand(sandbox, command):
    """Run a command as the user would, at a time when no call runs."""
    time.sleep(_APART_SECONDS)
    subprocess.run(["sh", "-ec", command], cwd=sandbox.repo, env=sandbox.env, check=True)
    time.sleep(_APART_SECONDS)


class StandIn:
    """One session, or with `parent` a subagent. Unless told `hook=False`, a call's hook runs."""

    def __init__(self, sandbox, name="main", parent=None):
        self._sandbox, self._root = sandbox, str(sandbox.repo)
        self.id = f"claude:{name}"
        self._hooked_id = parent.id if parent else self.id
        self._numbers = count()
        prepare_log_folder(self._root, gitignore=True)
        start_recording(default_home(), self._root, {})
        start = SessionStart(
            t=now(), agent="claude", session=name, session_id=self.id, parent=parent and parent.id
        )
        self._recorder = Recorder(default_home(), start, open_place(default_home(), self._root))

    def log(self, *records):
        self._recorder.write(records)

    def hook(self, phase):
        time.sleep(0.002)
        take_snapshot(default_home(), self._hooked_id, phase, self._root)
        record_snapshot_changes(
            default_home(),
            self._hooked_id,
            self._root,
            None if phase == "end" else time.time() * 1000,
        )
        time.sleep(0.002)

    def prompt(self, hook=True):
        if hook:
            self.hook("prompt")
        self.log(UserMsg(t=now(), id=self._next_id(), content="Go on."))

    def shell(self, command, hook=True, meanwhile=None, **outcome):
        """Run a command, then `meanwhile` while its call still runs. Return the call's id."""
        call = self._call("shell", input={"command": command})
        options = {"cwd": self._sandbox.repo, "env": self._sandbox.env, "capture_output": True}
        subprocess.run(["sh", "-c", command], check=False, **options)
        if meanwhile:
            meanwhile()
        return self._finish(call, [], hook, **outcome)

    def slow_shell(self, command, runs=None, meanwhile=None):
        """Log a call that took ten seconds, though only `runs`, or else the command, is run."""
        call = self._call("shell", input={"command": command})
        note_run_time(default_home(), self._hooked_id, call.id, 10_000)
        by_hand(self._sandbox, runs or command)
        if meanwhile:
            meanwhile()
        return self._finish(call, [], hook=True)

    def edit(self, name, text, hook=True):
        call, path = self._call("edit", file=name), self._sandbox.repo / name
        op, old = ("modified", path.read_text()) if path.exists() else ("created", "")
        path.write_text(text)
        return self._finish(call, [file_change(call, name, op, diff_of_texts(old, text))], hook)

    def turn(self, *commands, hooks=True):
        self.prompt()
        calls = [self.shell(command, hooks) for command in commands]
        self.hook("stop")
        return calls

    def records(self, kind):
        path = os.path.join(self._root, ".agentlog", "sessions", self._recorder.log_name)
        return [record for record in read_log(path) if isinstance(record, kind)]

    def found(self):
        """Return the changes that snapshots gave."""
        return [change for change in self.records(FileChange) if change.via == "snapshot"]

    def changes(self):
        return [(c.file, c.op, c.lines_added, c.lines_removed) for c in self.found()]

    def unknown(self):
        return [event.data for event in self.records(Event) if event.kind == "changes-unknown"]

    def _next_id(self):
        return f"{self.id}-{next(self._numbers)}"

    def _call(self, family, **fields):
        time.sleep(_APART_SECONDS)
        return ToolCall(t=now(), id=self._next_id(), tool=family, family=family, **fields)

    def _finish(self, call, changes, hook, **outcome):
        call.status, call.ended, call.cause = "completed", now(), outcome.get("cause")
        self.log(call, *changes)
        if hook:
            # Unlike a tool call's own hook, this one is never skipped to let the machine rest.
            self.hook("catch-up")
        return call.id
