"""What OpenCode saw change in a step: its editing tools' edits, and what its snapshots show."""

from __future__ import annotations

import hashlib
import os
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from agentlog_format import Event, FileChange, Op, Record, ToolCall
from agentlog_format.ids import full_id
from agentlog_format.jsonl import LineDecoder
from agentlog_format.times import from_ms, to_ms
from agentlog_hooks.adapting.diffs import diff_of_patch, diff_of_texts, file_change
from agentlog_hooks.agents import find_agent
from agentlog_hooks.agents.opencode import wire
from agentlog_hooks.agents.opencode.calls import OPS, absolute, calls_of, edits_of
from agentlog_hooks.agents.opencode.conversation import SessionMessages, StoredMessage
from agentlog_hooks.worktree.observations import (
    LoggedEdit,
    Observation,
    ObservedChange,
    ToolRun,
    edit_of,
    run_of,
)
from agentlog_hooks.worktree.reports import attribute_report, unknown_events
from agentlog_hooks.worktree.scripts import input_text
from agentlog_hooks.worktree.timings import Timings
from agentlog_writer.home import Home
from agentlog_writer.home.git import git_environment

if TYPE_CHECKING:
    from subprocess import Popen

# The id of an event that a session has once at most.
NO_SNAPSHOT = "no-snapshot"

_NEVER_RAN = ("rejected", "invalid call")
_SUMMARIES = LineDecoder[wire.TurnSummary](wire.TurnSummary)


_TREE = re.compile(r"[0-9a-f]{40,64}")
_ENTRY = re.compile(r":\d+ \d+ (\w+) (\w+) (\w)\d*\0([^\0]*)\0")
_BLOBS = re.compile(r"^index (\w+)\.\.(\w+)", re.MULTILINE)
_OPS: dict[str, Op] = {"A": "created", "D": "deleted"}
_DIFF_TREES = (
    # The working tree that the folder's settings name may be gone.
    *("git", "--git-dir=.", "--work-tree=."),
    # A larger file is logged with unknown lines, like a binary one.
    *("-c", "core.bigFileThreshold=2m"),
    # Without context, git may count lines otherwise than `--numstat` does.
    *("diff-tree", "--stdin", "-r", "--no-renames", "--full-index", "-z", "--raw", "-p", "-U1"),
)


class SharedTree(NamedTuple):
    """A session and its subagents, which work in one tree, and the snapshots of that tree."""

    home: Home
    family: list[SessionMessages]
    snapshots: Snapshots


class OpenCodeStep:
    """One request's calls. OpenCode takes a snapshot before the request and after the calls."""

    def __init__(
        self, stored: StoredMessage, conversation: SessionMessages, tree: SharedTree
    ) -> None:
        self._stored, self._conversation, self._tree = stored, conversation, tree
        self.calls = calls_of(stored, conversation.session.directory)
        self.edits = edits_of(stored, self.calls, conversation.session.directory)
        self._began, self._ended = stored.created, stored.message.time.completed or stored.created

    def changes(self) -> list[Record]:
        """Return all that a finished step changed, each line once."""
        commands = self._commands
        needs_lines = bool(commands) or any(edit.lines_added is None for edit in self.edits)
        is_1x = self._stored.message.model_id
        if not (needs_lines or (is_1x and any(edit.op == "modified" for edit in self.edits))):
            return list(self.edits)
        found = self._observed_changes(by_name=needs_lines)
        by_path = {change.path: change for change in found or ()}
        edits = [self._completed(edit, by_path.get(edit.file)) for edit in self.edits]
        if found is None and any(call.family == "shell" for call in commands):
            name = find_agent(self._stored.agent).name
            at, data = from_ms(self._ended), {"reason": f"{name} took no snapshot"}
            return [*edits, Event(t=at, id=NO_SNAPSHOT, kind="changes-unknown", data=data)]
        if not (found and commands):
            return list(edits)
        report = self._report(found, edits)
        self._add_overlapping_steps(report)
        last_call = max(commands, key=lambda call: call.ended or call.t)
        candidates, unknown = attribute_report(report, last_call)
        return [*edits, *candidates, *unknown_events(report, unknown)]

    @cached_property
    def _commands(self) -> list[ToolCall]:
        """The calls that may have changed a file without reporting it."""
        snapshot = self._stored.message.snapshot
        if snapshot and snapshot.start and snapshot.start == snapshot.end:
            return []
        return [
            call
            for call in self.calls.values()
            if (call.family in ("shell", "other") or call.server)
            and call.cause not in _NEVER_RAN
            and run_of(call).may_write
        ]

    def _completed(self, edit: FileChange, found: ObservedChange | None) -> FileChange:
        """The snapshot has what `write` replaced, and the indentation that 1.x leaves out."""
        is_alone = sum(other.file == edit.file for other in self.edits) == 1
        if not (is_alone and found and found.diff and found.op == edit.op):
            return edit
        lines, call = _unindented(found.diff.text), self._call_of(edit)
        if edit.lines_added is not None and _unindented(edit.diff) != lines:
            return edit
        if self._commands and edit.lines_added is None:
            # A command of the same step may have added its output.
            given = set(map(str.strip, input_text(call).split("\n")))
            if any(line[:1] == "+" and line[1:] not in given for line in lines):
                return edit
        return file_change(call, edit.file, edit.op, found.diff)

    def _call_of(self, edit: FileChange) -> ToolCall:
        return next(call for call in self.calls.values() if call.id == edit.call)

    def _report(self, changes: list[ObservedChange], edits: list[FileChange]) -> Observation:
        root = full_id(self._stored.agent, self._tree.family[0].session.id)
        timings = Timings(self._tree.home, root, asker=self._conversation.session.id)
        runs = [
            run._replace(started=timings.start_after_wait(run.id, run.started, run.ended))
            for run in (run_of(call, self._ended) for call in self._commands)
        ]
        for edit in edits:
            run = run_of(self._call_of(edit), self._ended)
            # The diff of a move is from the old file, and so is no part of the new one's.
            _add_edit(
                changes, edit, LoggedEdit(run, edit.op) if edit.moved_from else edit_of(run, edit)
            )
        top, span = absolute("", self._top()), (self._began, self._ended)
        return Observation(
            "client", self._stored.key, top, *span, runs, changes, is_whole_request=True
        )

    def _add_overlapping_steps(self, report: Observation) -> None:
        """Parents and subagents share a working tree, so their edits are in our snapshots too."""
        meanwhile = ToolRun(self._began, self._ended, is_own=False)
        for step in self._steps_elsewhere(self._began, self._ended):
            for edit in step.edits:
                if self._began <= to_ms(edit.t) <= self._ended:
                    _add_edit(report.changes, edit, edit_of(meanwhile, edit))
            their_end = step._stored.message.time.completed or 0
            their_id, my_id = step._conversation.session.id, self._conversation.session.id
            is_first = self._began <= their_end and (their_end, their_id) < (self._ended, my_id)
            if is_first and step._commands:
                theirs = step._observed_changes(by_name=True) or []
                report.earlier_reports.append(step._report(theirs, step.edits))

    def _steps_elsewhere(self, began: float, ended: float) -> Iterator[OpenCodeStep]:
        for other in self._tree.family:
            if other is self._conversation or other.session.time_created > ended:
                continue
            times = [header.created for header in other.headers]
            # From the one before the last that began earlier: a queued prompt may lie between.
            for index in range(max(bisect_right(times, began) - 2, 0), bisect_right(times, ended)):
                stored = other.load(index)
                if stored and (stored.message.time.completed or began) >= began:
                    yield OpenCodeStep(stored, other, self._tree)

    def _observed_changes(self, *, by_name: bool) -> list[ObservedChange] | None:
        """Return what differs after the step, or None if nothing tells."""
        snapshot, session = self._stored.message.snapshot, self._conversation.session
        if not snapshot:
            return None
        if snapshot.start and snapshot.start == snapshot.end:
            return []
        top = self._top()
        found = self._tree.snapshots.changes(session.project_id or "", top, snapshot)
        return self._named_changes(top) if found is None and by_name else found

    def _named_changes(self, top: str) -> list[ObservedChange]:
        """OpenCode keeps snapshots for a week. The names stay, and in 1.x each turn's net diff."""
        names = dict.fromkeys(_names(self._stored, top))
        if not (names and self._stored.message.model_id):
            return [ObservedChange(path, "modified") for path in names]
        turn = self._conversation.turn_of(self._stored)
        summary = bytes(turn[0].message.summary)
        summaries = _SUMMARIES.decode(summary) if summary.startswith(b"{") else []
        net = {absolute(diff.file, top): diff for found in summaries for diff in found.diffs}
        steps = Counter(path for stored in turn for path in _names(stored, top))
        # The net diff is this step's only if no other step of the turn changed the file.
        own = {path: diff for path, diff in net.items() if steps[path] == 1}
        return [_from_turn_diff(path, own.get(path)) for path in names]

    def _top(self) -> str:
        paths, session = self._stored.message.path, self._conversation.session
        return (paths and paths.root) or session.top or ""


def _add_edit(changes: list[ObservedChange], record: FileChange, edit: LoggedEdit) -> None:
    for change in changes:
        if change.path == record.file:
            change.edits.append(edit)
        elif change.path == record.moved_from:
            change.edits.append(LoggedEdit(edit.run, "deleted"))


def _unindented(diff: str | None) -> list[str]:
    return [line[:1] + line[1:].strip() for line in (diff or "").split("\n") if line[:1] != "@"]


def _names(stored: StoredMessage, top: str) -> list[str]:
    snapshot = stored.message.snapshot
    return [absolute(path, top) for path in snapshot.files] if snapshot else []


def _from_turn_diff(path: str, net: wire.TurnDiff | None) -> ObservedChange:
    if not net:
        return ObservedChange(path, "modified")
    diff = diff_of_texts(net.before, net.after) if net.patch is None else diff_of_patch(net.patch)
    return ObservedChange(path, OPS.get(net.status, "modified"), diff if diff.text else None)


class Snapshots:
    """Keeps git running until `close`: starting it for each step would dominate an import."""

    def __init__(self, data_folder: str) -> None:
        self._data_folder = data_folder
        self._running: dict[str, Popen[bytes]] = {}

    def changes(
        self, project: str, top: str, snapshot: wire.Snapshot
    ) -> list[ObservedChange] | None:
        """Return what differs after a step, or None if its snapshots are gone."""
        folder = _git_folder(os.path.join(self._data_folder, "snapshot", project), top)
        trees = snapshot.start or "", snapshot.end or ""
        if not (folder and all(map(_TREE.fullmatch, trees))):
            return None
        question = " ".join(trees) + "\n"
        answer = self._ask(folder, question)
        return _parse(answer.removeprefix(question), top) if answer.startswith(question) else None

    def close(self) -> None:
        while self._running:
            with suppress(OSError):
                self._running.popitem()[1].communicate()

    def _ask(self, folder: str, question: str) -> str:
        from subprocess import DEVNULL, PIPE, Popen

        # git repeats a line that names no object, which tells where its answer ends.
        closing, lines = f"end-{os.urandom(8).hex()}\n".encode(), []
        with suppress(OSError):
            if folder not in self._running:
                self._running[folder] = Popen(
                    _DIFF_TREES,
                    cwd=folder,
                    env=git_environment(),
                    stdin=PIPE,
                    stdout=PIPE,
                    stderr=DEVNULL,
                )
            git = self._running[folder]
            assert git.stdin and git.stdout
            git.stdin.write(question.encode() + closing)
            git.stdin.flush()
            for line in git.stdout:
                lines.append(line.removesuffix(closing))
                if line.endswith(closing):
                    return b"".join(lines).decode("utf-8", "replace")
        # It exits on a snapshot that is only partly there. The next question starts it again.
        self.close()
        return ""


def _parse(answer: str, top: str) -> list[ObservedChange]:
    listing, _, patches = answer.partition("\0\0")
    diffs = {
        index.groups(): None if "\nBinary files " in patch else diff_of_patch(patch)
        for patch in patches.split("\ndiff --git ")
        if (index := _BLOBS.search(patch))
    }
    changes = []
    for old, new, status, path in _ENTRY.findall(listing + "\0"):
        if old != new:
            op, diff = _OPS.get(status, "modified"), diffs.get((old, new))
            blobs = None if op == "created" else old, None if op == "deleted" else new
            changes.append(ObservedChange(absolute(path, top), op, diff, blobs))
    return changes


def _git_folder(of_project: str, top: str) -> str | None:
    """Older releases keep one for the project, not one for each working tree."""
    name = hashlib.sha1(top.encode("utf-8", "replace"), usedforsecurity=False).hexdigest()
    folders = (os.path.join(of_project, name), of_project)
    return next((f for f in folders if os.path.isfile(os.path.join(f, "HEAD"))), None)
