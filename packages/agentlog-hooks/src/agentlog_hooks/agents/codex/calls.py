"""A thread's tool calls, each from the model's request to its outcome.

The outcome comes in a report, which is the client's own structured account of the call, or else in
the output that the model was given. A command that outlives its call is polled by later calls.
"""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import PureWindowsPath
from typing import Any, Optional, TypeVar

import msgspec

from agentlog_format import ToolCall
from agentlog_format.ids import full_id
from agentlog_hooks.adapting.builder import RecordBuilder
from agentlog_hooks.adapting.calls import answer_prompt, call_event, refusal_event
from agentlog_hooks.adapting.patch_text import changes_in_patch, patched_files
from agentlog_hooks.adapting.pending import PendingCalls
from agentlog_hooks.adapting.tail import Tail
from agentlog_hooks.adapting.text import checksum
from agentlog_hooks.adapting.todos import whole_list_event
from agentlog_hooks.agents.codex import scripts, tools, wire
from agentlog_hooks.agents.codex.tools import Outcome, outcome_of_output, outcome_of_report
from agentlog_hooks.agents.codex.user_text import answers_in

_Item = TypeVar("_Item", wire.FunctionCall, wire.FunctionOutput)

# The client keeps no more processes than this.
_MAX_PROCESSES = 64
# The client notes a command's start only after giving it 150 ms to exit.
_START_LAG = timedelta(milliseconds=250)
_SPAWNED = re.compile(r'"agent_id":\s*"([0-9a-f-]{36})"')
_REPORTED_TOOLS = ("exec_command", "shell_command", "apply_patch", "mcp__")


class CallNote(msgspec.Struct, omit_defaults=True, gc=False):
    """What is saved of a call that has no outcome yet. Its line begins at `offset`."""

    offset: int
    at: datetime
    message: str
    origin: Optional[str] = None
    # It is the only call of a script, and stands in that script's place.
    scripted: bool = False
    # Of any other script: how many of its calls the client reported, and how many as failed.
    reports: int = 0
    failures: int = 0
    child: Optional[str] = None
    # Of a command whose output gave no exit code: where and when that was written.
    output: Optional[tuple[int, datetime]] = None
    process: Optional[str] = None


class CallState(msgspec.Struct, omit_defaults=True):
    open: dict[str, CallNote] = {}
    cwd: Optional[str] = None
    # The response that made the latest call.
    message: Optional[str] = None
    # Checksums of commands that were left running at a turn's end. Their reports are not new calls.
    left_running: list[int] = []


class CallTranslator:
    def __init__(self, state: CallState, out: RecordBuilder, tail: Tail[wire.Line]) -> None:
        self._state, self._out, self._tail = state, out, tail
        self.pending = PendingCalls(out, state.open, self._read_again)

    def begin(self, call_id: str, item: wire.FunctionCall, note: CallNote) -> None:
        self._state.message = note.message
        call = self._build(call_id, item, note)
        # A script is logged only if the reports on its calls turn out not to cover it.
        self.pending.add(call, note, log=call.tool != scripts.TOOL)
        if not item.call_id:
            # The service ran it, so no output follows.
            self._finish(call, Outcome("", failed=item.status == "failed"), note.at)

    def take_output(self, item: wire.FunctionOutput, at: datetime) -> None:
        note = self._state.open.get(item.call_id or "")
        if not note:
            return
        call, outcome = self.pending.get(str(item.call_id)), outcome_of_output(item.output)
        if call.tool == scripts.TOOL and _is_covered_by_reports(call, note, outcome):
            self.pending.discard(str(call.id))
        elif outcome.exit_code is not None and (call.tool == "write_stdin" or self._polled(call)):
            self._take_poll(call, outcome, at)
        elif _is_still_running(call, note, outcome):
            note.output, note.process = (self._tail.offset, at), outcome.process
        elif call.family == "edit":
            self._finish_unreported_edit(call, note, outcome, at)
        else:
            if call.family == "subagent" and (spawned := _SPAWNED.search(outcome.text)):
                note.child = spawned[1]
            self._finish(call, outcome, at)
            self._out.records += whole_list_event(call, "plan", "step")
            questions = (call.input or {}).get("questions")
            if call.family == "question" and (answers := answers_in(outcome.text, questions)):
                self._out.records.append(answer_prompt(call, answers, ":answers"))
            if item.tools:
                loaded = {"tools": list(_tool_sizes(item.tools))}
                self._out.records.append(call_event(call, ":tools-loaded", "tools-loaded", loaded))

    def take_report(self, report: wire.CallReport, at: datetime, began: Optional[datetime]) -> None:
        if isinstance(report, wire.SpawnReport):
            self._take_spawn(report)
            return
        state, key = self._state, str(report.call_id or report.id)
        outcome = outcome_of_report(report)
        if key in state.open:
            call = self.pending.get(key)
        elif key.startswith(scripts.INNER_ID):
            tool, arguments = tools.reported(report)
            # The call may have been logged from its script.
            scripted = (self.pending.get(k) for k, note in state.open.items() if note.scripted)
            if found := next((c for c in scripted if _matches_report(c, tool, arguments)), None):
                call = found
            elif tool == tools.SHELL and checksum(arguments["command"]) in state.left_running:
                state.left_running.remove(checksum(arguments["command"]))
                return
            else:
                began = (began or at) - _START_LAG
                call = tools.new_call(key, tool, arguments, began, state.cwd)
                self._count_for_script(call, outcome)
        elif isinstance(report, wire.PatchReport):
            # The call's own line was damaged, which must not cost its changes too.
            call = tools.new_call(key, *tools.reported(report), at, state.cwd)
        else:
            return
        self._finish(call, outcome, at)
        if isinstance(report, wire.PatchReport) and not outcome.failed:
            self._out.records += tools.reported_changes(call, report)

    def end_turn(self) -> None:
        """End the open calls. A command that still runs did start; any other call was aborted."""
        state = self._state
        for call_id, note in list(state.open.items()):
            call = self.pending.get(call_id)
            if note.output:
                self._finish(call, self._first_output(call_id, note), note.output[1])
                if note.scripted and call.family == "shell":
                    state.left_running.append(checksum(_command(call)))
                    del state.left_running[:-_MAX_PROCESSES]
            else:
                self._finish(call, Outcome("", failed=True, cause="aborted"), note.at)

    def end_file(self) -> None:
        """End each command whose output gave no exit code, since no report on it can follow."""
        for call_id, note in list(self._state.open.items()):
            if note.output and not (note.process or note.scripted):
                outcome = self._first_output(call_id, note)
                self._finish(self.pending.get(call_id), outcome, note.output[1])

    def _build(self, call_id: str, item: wire.FunctionCall, note: CallNote) -> ToolCall:
        tool, arguments = tools.requested(item)
        if tool == scripts.TOOL and (inner := scripts.sole_call(str(arguments))):
            (tool, arguments), note.scripted = inner, True
        call = tools.new_call(call_id, tool, arguments, note.at, self._state.cwd)
        call.message, call.origin = note.message, note.origin
        return call

    def _read_again(self, call_id: str, note: CallNote) -> ToolCall:
        item = self._find(wire.FunctionCall, call_id, note.offset)
        return self._build(call_id, item or wire.FunctionCall(), note)

    def _first_output(self, call_id: str, note: CallNote) -> Outcome:
        item = self._find(wire.FunctionOutput, call_id, note.output[0]) if note.output else None
        return outcome_of_output(item and item.output)

    def _find(self, shape: type[_Item], call_id: str, offset: int) -> Optional[_Item]:
        items = (line.payload for line in self._tail.lines_at(offset))
        return next((i for i in items if isinstance(i, shape) and i.call_id == call_id), None)

    def _count_for_script(self, inner: ToolCall, outcome: Outcome) -> None:
        """Scripts run one at a time, so a report is about the oldest one that is open."""
        inner.message = self._state.message
        for call_id, note in self._state.open.items():
            if self.pending.get(call_id).tool == scripts.TOOL:
                note.reports += 1
                note.failures += outcome.failed
                inner.message, inner.t = note.message, max(inner.t, note.at)
                return

    def _take_poll(self, poll: ToolCall, outcome: Outcome, at: datetime) -> None:
        """The exit code in a poll's output belongs to the command that it polled."""
        self._finish(poll, Outcome(outcome.text), at)
        if call_id := self._polled(poll):
            text = self._first_output(call_id, self._state.open[call_id]).text + outcome.text
            self._finish(self.pending.get(call_id), outcome._replace(text=text), at)

    def _polled(self, poll: ToolCall) -> Optional[str]:
        """Return the id of the open call whose command or script `poll` waits for."""
        if poll.family != "wait":
            return None
        given = poll.input or {}
        names = (f"session ID {given.get('session_id')}", f"cell ID {given.get('cell_id')}")
        return next((key for key, call in self._state.open.items() if call.process in names), None)

    def _take_spawn(self, report: wire.SpawnReport) -> None:
        key = str(report.event_id or report.id)
        for call_id, note in self._state.open.items():
            is_its_call = call_id == key or (note.scripted and key.startswith(scripts.INNER_ID))
            if is_its_call and self.pending.get(call_id).family == "subagent":
                note.child = report.agent_thread_id or next(iter(report.receiver_thread_ids), None)
                return

    def _finish_unreported_edit(
        self, call: ToolCall, note: CallNote, outcome: Outcome, at: datetime
    ) -> None:
        """Older clients report no patch. Newer ones leave out those that do not fit their file."""
        applied = outcome.exit_code == 0 or outcome.text.startswith("Success.")
        mismatch = "Failed to find" in outcome.text and not applied
        cause = "edit mismatch" if mismatch else outcome.cause
        # A script may hide the error, but every client with scripts reports a patch that applied.
        failed = not applied and (outcome.failed or mismatch or note.scripted)
        self._finish(call, Outcome(outcome.text, failed, cause=cause), at)
        if applied:
            self._out.records += changes_in_patch(call, *tools.patch_of(call, self._state.cwd))

    def _finish(self, call: ToolCall, outcome: Outcome, at: datetime) -> None:
        note = self._state.open.get(str(call.id))
        if not self.pending.take(str(call.id)):
            self._out.records.append(call)  # It is known only from the client's report.
        call.status = "error" if outcome.failed else "completed"
        call.ended, call.result, call.cause = at, outcome.text, outcome.cause
        call.exit_code = outcome.exit_code
        if note and note.process:
            call.process = note.process.rpartition(" ")[2]
        if note and note.child:
            call.child = full_id("codex", note.child)
        if outcome.cause == "rejected":
            self._out.records.append(refusal_event(call, ":tool-rejected"))


def _is_still_running(call: ToolCall, note: CallNote, outcome: Outcome) -> bool:
    """A command whose output does not say how it ended waits for a report or a poll that does."""
    if outcome.failed or outcome.exit_code is not None:
        return False
    return call.family == "shell" or (note.scripted and bool(outcome.process))


def _is_covered_by_reports(script: ToolCall, note: CallNote, outcome: Outcome) -> bool:
    """Tell whether each of a script's calls is logged, so that the script would add nothing."""
    named = scripts.tools_named(_command(script))
    all_reported = all(name.startswith(_REPORTED_TOOLS) for name in named)
    ended_as_reported = not outcome.failed or (note.failures and outcome.cause == "rejected")
    return all_reported and note.reports >= max(len(named), 1) and bool(ended_as_reported)


def _matches_report(call: ToolCall, tool: str, arguments: Any) -> bool:
    if tool == tools.SHELL:
        return bool(_command(call) == arguments["command"])
    if call.server:
        # Names in a script are identifiers, whatever the server calls its tools.
        return re.sub(r"\W", "_", tool).lower() == call.tool.lower()
    if (call.family, tool) != ("edit", tools.PATCH):
        return False
    # Of patches that are sent together, one that does not fit its file gets no report.
    patched = _file_names(patched_files(*tools.patch_of(call, None)))
    return not arguments["files"] or bool(patched & _file_names(arguments["files"]))


def _file_names(paths: list[str]) -> set[str]:
    return {PureWindowsPath(path).name for path in paths}


def _command(call: ToolCall) -> str:
    return str((call.input or {}).get("command"))


def _tool_sizes(definitions: list[dict[str, object]]) -> Iterator[dict[str, object]]:
    for definition in definitions:
        if isinstance(members := definition.get("tools"), list):
            yield from _tool_sizes([member for member in members if isinstance(member, dict)])
        else:
            yield {"name": definition.get("name"), "chars": len(msgspec.json.encode(definition))}
