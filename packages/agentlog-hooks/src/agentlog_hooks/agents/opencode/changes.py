"""What a step changed: its editing tools' reports, and the rest of what its snapshots show."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from agentlog_format import Event, FileChange, Record, ToolCall
from agentlog_format.ids import change_id
from agentlog_format.jsonl import LineDecoder
from agentlog_format.times import from_ms, to_ms
from agentlog_hooks.adapting.diffs import diff_of_patch, diff_of_texts, file_change
from agentlog_hooks.agents.opencode import wire
from agentlog_hooks.agents.opencode.approvals import approvals
from agentlog_hooks.agents.opencode.calls import OPS, absolute, calls_of, edits_of
from agentlog_hooks.agents.opencode.change_times import Span, changed_outside, running_at_change
from agentlog_hooks.agents.opencode.conversation import Conversation, StoredMessage
from agentlog_hooks.agents.opencode.overlaps import as_difference, remainder, unindented
from agentlog_hooks.agents.opencode.snapshots import Difference, Snapshots
from agentlog_hooks.worktree.commands import brings_content
from agentlog_hooks.worktree.harmless import changes_nothing
from agentlog_hooks.worktree.head_moves import Brought, brought_files
from agentlog_hooks.worktree.judgement import MAX_LISTED, listed
from agentlog_hooks.worktree.reports import run_of, with_runs
from agentlog_hooks.worktree.scripts import input_text
from agentlog_writer.home import Home

# The id of an event that a session has once at most.
NO_SNAPSHOT = "no-snapshot"

_UNTIMED = "these files last changed while no command is known to have run"
_NEVER_RAN = ("rejected", "invalid call")
# The plugin may hear of an approval only after the command has begun.
_APPROVAL_LAG_MS = 250
_UNKNOWN_LINES = Difference("modified", None)
_SUMMARIES = LineDecoder[wire.TurnSummary](wire.TurnSummary)


class Workplace(NamedTuple):
    """What the steps of a session and its subagents share."""

    family: list[Conversation]
    snapshots: Snapshots


class Step:
    """One request's calls."""

    def __init__(
        self, home: Home, entry: StoredMessage, conversation: Conversation, workplace: Workplace
    ) -> None:
        self._home = home
        self._entry, self._conversation, self._workplace = entry, conversation, workplace
        self.calls = calls_of(entry, conversation.session.directory)
        self.edits = edits_of(entry, self.calls, conversation.session.directory)
        self._span = entry.created, entry.message.time.completed or entry.created

    @cached_property
    def _runners(self) -> list[ToolCall]:
        """Without one of these, whatever else differs is the user's doing, or a subagent's."""
        snapshot = self._entry.message.snapshot
        if snapshot and snapshot.start and snapshot.start == snapshot.end:
            return []
        return [call for call in self.calls.values() if _may_write(call)]

    @cached_property
    def _runs(self) -> list[Span]:
        """When the runners ran, without their wait for approval."""
        noted = approvals(
            self._home, self._workplace.family[0].session.id, self._conversation.session.id
        )
        return [
            (max([began, *(at - _APPROVAL_LAG_MS for at in noted if at <= ended)]), ended)
            for began, ended in map(self._span_of, self._runners)
        ]

    def _span_of(self, call: ToolCall) -> Span:
        return to_ms(call.t), to_ms(call.ended) if call.ended else self._span[1]

    def _is_anothers(self, path: str, found: Difference, *, is_shared: bool) -> bool:
        """Tell whether the file changed while none of the step's commands ran."""
        editors = {edit.call for edit in self.edits if edit.file == path}
        edits = [self._span_of(call) for call in self.calls.values() if call.id in editors]
        edits += [self._span] if is_shared else []
        return changed_outside(path, found.op, self._span, self._runs, edits)

    def changes(self) -> list[Record]:
        """Return all that a finished step changed, each line once."""
        needs_lines = self._runners or any(edit.lines_added is None for edit in self.edits)
        is_1x = self._entry.message.model_id
        if not (needs_lines or (is_1x and any(edit.op == "modified" for edit in self.edits))):
            return list(self.edits)
        differences = self._differences(by_name=bool(needs_lines))
        edits = [self._measured(edit, differences or {}) for edit in self.edits]
        if not self._runners:
            return list(edits)
        if differences is None:
            has_shell = any(call.family == "shell" for call in self._runners)
            unknown = self._unknown(NO_SNAPSHOT, "OpenCode took no snapshot")
            return [*edits, unknown] if has_shell else [*edits]
        if differences and self._brings_content():
            reason = "git brought in files during the same step"
            return [*edits, self._unknown(f"{self._entry.key}:changes", reason)]
        return [*edits, *self._by_commands(differences, edits)]

    def _brings_content(self) -> bool:
        shells = (call for call in self._runners if call.family == "shell")
        return any(brings_content((call.input or {})["command"]) for call in shells)

    def _measured(self, edit: FileChange, differences: dict[str, Difference]) -> FileChange:
        """The snapshot has what `write` replaced, and the indentation that 1.x leaves out."""
        found = differences.get(edit.file)
        is_alone = sum(other.file == edit.file for other in self.edits) == 1
        if not (is_alone and found and found.diff and found.op == edit.op):
            return edit
        if edit.lines_added is not None and unindented(edit.diff) != unindented(found.diff.text):
            return edit
        call = next(call for call in self.calls.values() if call.id == edit.call)
        if self._runners and edit.lines_added is None:
            # A command of the same step may have added its output.
            given = set(map(str.strip, input_text(call).split("\n")))
            if any(
                line[0] == "+" and line[1:] not in given
                for line in unindented(found.diff.text)
                if line
            ):
                return edit
        return file_change(call, edit.file, edit.op, found.diff)

    def _by_commands(
        self, differences: dict[str, Difference], edits: list[FileChange]
    ) -> Iterator[Record]:
        if not differences:
            return
        brought = {
            path
            for file in brought_files(self._top(), *self._span)
            if _explains(file, differences.get(path := absolute(file.name, self._top())))
        }
        others = list(self._credited_elsewhere(differences, *self._span))
        last = max(self._runners, key=lambda call: call.ended or call.t)
        doubtful = []
        moved = {path for edit in edits if edit.moved_from for path in (edit.file, edit.moved_from)}
        runs = [run_of(c, ended - began) for c, (began, ended) in zip(self._runners, self._runs)]
        for path, found in differences.items():
            own = [as_difference(edit) for edit in edits if edit.file == path]
            theirs = [other for file, other in others if file == path]
            rest = remainder(found, own, theirs) if own or theirs else found
            if not rest or path in moved or path in brought:
                continue
            if self._is_anothers(path, found, is_shared=bool(theirs)):
                doubtful.append(path)
            else:
                change = file_change(last, path, rest.op, rest.diff, via="client")
                # Snapshots are per step, so of several commands none can be named.
                if len(self._runners) > 1:
                    change.call, change.id = None, change_id(self._entry.key, path)
                running = [runs[n] for n in running_at_change(path, found.op, self._runs)]
                reported = with_runs(change, running or runs, runs)
                reported.is_timed, reported.message = bool(running), self._entry.key
                yield reported
        yield from self._doubts(doubtful)

    def _doubts(self, paths: list[str]) -> Iterator[Event]:
        """Name every file: an undo or a fork has the step read again, when their times are lost."""
        key, top = self._entry.key, absolute("", self._top()) + "/"
        names = listed([path.removeprefix(top) for path in paths])
        for first in range(0, len(names), MAX_LISTED):
            event = self._unknown(f"{key}:changes-{first}", _UNTIMED)
            event.data.update(files=names[first : first + MAX_LISTED], messageId=key)
            yield event

    def _credited_elsewhere(
        self, mine: dict[str, Difference], began: float, ended: float
    ) -> Iterator[tuple[str, Difference]]:
        """Parents and subagents share a working tree. A command's work goes to the first to end."""
        for step in self._steps_elsewhere(began, ended):
            for edit in step.edits:
                if began <= to_ms(edit.t) <= ended:
                    yield edit.file, as_difference(edit)
                    if edit.moved_from:
                        yield edit.moved_from, Difference("deleted", None)
            their_end = step._entry.message.time.completed or 0
            their_id, my_id = step._conversation.session.id, self._conversation.session.id
            is_first = began <= their_end and (their_end, their_id) < (ended, my_id)
            if step._runners and is_first:
                for path, found in (step._differences() or {}).items():
                    if path not in mine or step._is_anothers(path, found, is_shared=False):
                        continue
                    if not found.after or found.after != mine[path].before:
                        yield path, found

    def _steps_elsewhere(self, began: float, ended: float) -> Iterator[Step]:
        for other in self._workplace.family:
            if other is self._conversation or other.session.created > ended:
                continue
            times = [header.created for header in other.headers]
            # From the one before the last that began earlier: a queued prompt may lie between.
            for index in range(max(bisect_right(times, began) - 2, 0), bisect_right(times, ended)):
                entry = other.entry(index)
                if entry and (entry.message.time.completed or began) >= began:
                    yield Step(self._home, entry, other, self._workplace)

    def _differences(self, *, by_name: bool = True) -> dict[str, Difference] | None:
        """Return what differs after the step, by absolute path, or None if nothing tells."""
        snapshot, session = self._entry.message.snapshot, self._conversation.session
        if not snapshot:
            return None
        if snapshot.start and snapshot.start == snapshot.end:
            return {}
        top = self._top()
        found = self._workplace.snapshots.differences(session.project or "", top, snapshot)
        if found is None:
            return self._named_differences(top) if by_name else None
        return {absolute(path, top): difference for path, difference in found.items()}

    def _named_differences(self, top: str) -> dict[str, Difference]:
        """Snapshots last a week. The names stay, and in 1.x the net diff of each turn."""
        names = _names(self._entry, top)
        if not (names and self._entry.message.model_id):
            return dict.fromkeys(names, _UNKNOWN_LINES)
        turn = self._conversation.turn_of(self._entry)
        summary = bytes(turn[0].message.summary)
        summaries = _SUMMARIES.decode(summary) if summary.startswith(b"{") else []
        net = {absolute(diff.file, top): diff for found in summaries for diff in found.diffs}
        steps = Counter(path for entry in turn for path in _names(entry, top)) if net else Counter()
        return {
            path: _of_turn(net[path]) if path in net and steps[path] == 1 else _UNKNOWN_LINES
            for path in names
        }

    def _top(self) -> str:
        paths, session = self._entry.message.path, self._conversation.session
        return (paths and paths.root) or session.top or ""

    def _unknown(self, event_id: str, reason: str) -> Event:
        entry = self._entry
        at = from_ms(entry.message.time.completed or entry.created)
        return Event(t=at, id=event_id, kind="changes-unknown", data={"reason": reason})


def _may_write(call: ToolCall) -> bool:
    if call.cause in _NEVER_RAN:
        return False
    if call.family == "shell":
        return not changes_nothing((call.input or {})["command"])
    return call.family == "other" or bool(call.server)


def _explains(file: Brought, found: Difference | None) -> bool:
    if not (found and found.before and found.after):
        return True
    before, after = (blob if blob.strip("0") else "" for blob in (found.before, found.after))
    # The reflog counts whole seconds, so the move may have come just before or after the step.
    return after == file.new if file.is_reset else before != file.new and after != file.old


def _names(entry: StoredMessage, top: str) -> list[str]:
    snapshot = entry.message.snapshot
    return [absolute(path, top) for path in snapshot.files] if snapshot else []


def _of_turn(net: wire.TurnDiff) -> Difference:
    diff = diff_of_texts(net.before, net.after) if net.patch is None else diff_of_patch(net.patch)
    return Difference(OPS.get(net.status, "modified"), diff if diff.text else None)
