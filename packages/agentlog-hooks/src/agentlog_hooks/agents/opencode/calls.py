"""OpenCode's tool calls, and the changes that its editing tools report."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from agentlog_format import FileChange, Op, ToolCall
from agentlog_format.ids import full_id
from agentlog_format.times import from_ms, plausible
from agentlog_hooks.adapting.calls import ToolTable
from agentlog_hooks.adapting.diffs import (
    Diff,
    diff_of_patch,
    diff_of_texts,
    file_change,
    has_effect,
)
from agentlog_hooks.adapting.wire import field_of
from agentlog_hooks.agents.opencode import wire
from agentlog_hooks.agents.opencode.conversation import StoredMessage

OPS: dict[str, Op] = {
    "add": "created",
    "added": "created",
    "delete": "deleted",
    "deleted": "deleted",
}

_TOOLS = ToolTable(
    {
        "shell": "bash shell",
        "read": "read",
        "edit": "edit multiedit write patch apply_patch",
        "search": "grep glob list",
        "web": "webfetch websearch web_search codesearch",
        "subagent": "task subagent",
        "skill": "skill",
        "todo": "todowrite todoread",
        "plan": "plan_exit",
        "question": "question",
    },
    path_arguments=("filePath", "path"),
)
_REFUSALS = ("The user rejected permission", "The user declined", "The user dismissed")
_DENIED_BY_RULE = "The user has specified a rule"
_FEEDBACK = (
    "The user rejected permission to use this specific tool call with the following feedback: "
)
# 2.x gives this type to the user's reason for refusing, and to these messages of its own.
_REJECTED = "permission.rejected"
_AUTOMATIC_REJECTIONS = ("Permission denied: ", "This non-interactive run cannot ask the user")
_STOPPED = "User aborted the command"
_TIMED_OUT = "terminated command after exceeding timeout"
_NO_METADATA = wire.CallMetadata()
_FILE_IN_INPUT = re.compile(r"\*\*\* (?:Add|Update|Delete) File: (.+)")
_PATCHED_FILE = re.compile(r"Index: (.+)")


def absolute(path: str, folder: str | None) -> str:
    """Return one spelling of a path, whichever system wrote it."""
    folder = folder or ""
    if folder[1:2] == ":" or folder.startswith("\\\\"):
        path, folder = path.replace("\\", "/"), folder.replace("\\", "/")
    return posixpath.normpath(path if path[1:2] == ":" else posixpath.join(folder, path))


def calls_of(stored: StoredMessage, folder: str | None) -> dict[int, ToolCall]:
    """Return a message's calls, by their place among its parts."""
    calls: dict[int, ToolCall] = {}
    ids: set[str] = set()
    for place, part in enumerate(stored.message.content):
        if part.type == "tool" and part.state:
            # Some providers number their calls anew in each response, or give all the same id.
            call_id = f"{stored.key}:{part.call_id or part.id}"
            call_id = f"{call_id}-{len(ids)}" if call_id in ids else call_id
            ids.add(call_id)
            calls[place] = _call(call_id, part, part.state, stored, folder)
    return calls


def was_refused(state: wire.ToolState) -> bool:
    """Tell whether a person refused a call, as opposed to a rule."""
    return wire.error_text(state.error).startswith(_REFUSALS) or bool(_feedback(state))


def user_words(call: ToolCall, state: wire.ToolState) -> str:
    """Return the user's answers to the agent's questions, or what they said on refusing a call."""
    answers = (state.metadata or _NO_METADATA).answers
    if call.family == "question" and call.status == "completed" and isinstance(answers, list):
        chosen = (", ".join(map(str, labels)) for labels in answers if isinstance(labels, list))
        return "\n".join(filter(None, chosen)).strip()
    return _feedback(state) if call.cause == "rejected" else ""


def _feedback(state: wire.ToolState) -> str:
    text = wire.error_text(state.error)
    if field_of(state.error, "type") == _REJECTED:
        return "" if text.startswith((*_AUTOMATIC_REJECTIONS, _REJECTED)) else text.strip()
    return text.removeprefix(_FEEDBACK).strip() if text.startswith(_FEEDBACK) else ""


def _call(
    call_id: str, part: wire.Part, state: wire.ToolState, stored: StoredMessage, folder: str | None
) -> ToolCall:
    tool, metadata = part.tool or part.name or "", state.metadata or _NO_METADATA
    given = state.input if isinstance(state.input, dict) else {}
    is_invalid = tool == "invalid"
    if is_invalid:
        # The client's stand-in for a call that it could not make; the arguments are lost.
        tool, given = str(given.get("tool", tool)), {}
    at = from_ms(state.time.start or part.time.ran or part.time.created or stored.created)
    call = _TOOLS.new_call(call_id, tool, given, at, stored.key)
    if call.family == "shell" and not isinstance(given.get("command"), str):
        call.input = {**given, "command": ""}
    elif call.family == "edit" and (first := _FILE_IN_INPUT.search(str(given.get("patchText")))):
        call.file = first[1].strip()
    elif call.family == "subagent" and isinstance(
        child := metadata.child or metadata.child_v2, str
    ):
        call.child = full_id(stored.agent, child)
    if call.file is not None:
        call.file = absolute(call.file, folder)
    if state.status in ("completed", "error"):
        ended = state.time.end or part.time.completed
        call.ended = plausible(from_ms(ended)) if ended else None
        _finish(call, state, metadata)
        if is_invalid:
            call.status, call.cause = "error", "invalid call"
    return call


def _finish(call: ToolCall, state: wire.ToolState, metadata: wire.CallMetadata) -> None:
    outputs = [_output_text(output) for output in state.content] or [state.output or ""]
    if state.status == "error":
        problem = wire.error_text(state.error)
        call.status, call.result = "error", "\n".join(filter(None, (problem, *outputs)))
        is_rejected = field_of(state.error, "type") == _REJECTED
        if is_rejected or problem.startswith((*_REFUSALS, _DENIED_BY_RULE)):
            call.cause = "rejected"
        elif wire.is_abort(state.error) or problem == "Tool execution aborted":
            call.cause = "aborted"
        return
    call.status, call.result = "completed", "\n".join(outputs)
    if call.family != "shell":
        return
    if type(metadata.exit) is int and abs(metadata.exit) < 2**32:
        call.exit_code = metadata.exit
        call.status = "error" if metadata.exit else "completed"
    elif _STOPPED in call.result[-200:]:
        call.status, call.cause = "error", "aborted"
    elif _TIMED_OUT in call.result[-600:]:
        call.status = "error"


def _output_text(output: wire.CallOutput) -> str:
    if output.text is not None:
        return output.text
    return "(image)" if output.mime.startswith("image/") else f"({output.type})"


def edits_of(
    stored: StoredMessage, calls: dict[int, ToolCall], folder: str | None
) -> list[FileChange]:
    """Return what a message's editing tools changed. A file written over has unknown lines."""
    edits: list[FileChange] = []
    for place, call in calls.items():
        state = stored.message.content[place].state
        if state and call.family == "edit" and call.status == "completed":
            changes = _edits(call, call.input or {}, state.metadata or _NO_METADATA, folder)
            edits += filter(has_effect, changes)
    return edits


def _edits(
    call: ToolCall, given: dict[str, Any], metadata: wire.CallMetadata, folder: str | None
) -> Iterator[FileChange]:
    if isinstance(metadata.files, list):
        for file in metadata.files:
            if isinstance(file, dict) and (file.get("filePath") or file.get("file")):
                yield _listed_edit(call, given, file, folder)
    elif call.file and "content" in given:
        is_new = metadata.exists is False or (call.result or "").startswith("Created")
        diff = diff_of_texts("", str(given["content"])) if is_new else None
        yield file_change(call, call.file, "created" if is_new else "modified", diff)
    elif call.file:
        report = metadata.filediff if isinstance(metadata.filediff, dict) else {}
        diff = _reported_diff({"diff": metadata.diff, **report}, given)
        if diff is None and "newString" in given:
            old, new = str(given.get("oldString", "")), str(given["newString"])
            diff = diff_of_texts(old, new, placed=False)
        is_new = given.get("oldString") == "" and not (diff and diff.removed)
        yield file_change(call, call.file, "created" if is_new else "modified", diff)


def _listed_edit(
    call: ToolCall, given: dict[str, Any], file: dict[str, Any], folder: str | None
) -> FileChange:
    source = absolute(str(file.get("filePath") or file["file"]), folder)
    target = absolute(str(file["movePath"]), folder) if file.get("movePath") else source
    # 2.x shows a move only by the name at the head of the patch.
    if "patchText" in given and "file" in file:
        header = _PATCHED_FILE.match(str(file.get("patch")))
        source = absolute(header[1], folder) if header else source
    op = OPS.get(str(file.get("type") or file.get("status")), "modified")
    is_moved = source != target and "*** Move to:" in str(given.get("patchText"))
    diff = _reported_diff(file, given)
    return file_change(call, target, op, diff, moved_from=source if is_moved else None)


def _reported_diff(report: dict[str, Any], given: dict[str, Any]) -> Diff | None:
    """Count from the patch: the client's own counts can be one too high."""
    if isinstance(patch := report.get("patch") or report.get("diff"), str):
        diff = diff_of_patch(patch)
        # Only 2.x reports a status.
        return diff if "status" in report else _reindented(diff, given)
    if isinstance(report.get("before"), str) and isinstance(report.get("after"), str):
        return diff_of_texts(report["before"], report["after"])
    return None


def _reindented(diff: Diff, given: dict[str, Any]) -> Diff:
    """Put back the indentation that 1.x strips from a patch; the call's input still has it."""
    if "patchText" in given:
        typed = [line[1:] for line in str(given["patchText"]).split("\n")]
    else:
        typed = f"{given.get('oldString')}\n{given.get('newString')}".split("\n")
    if not any(line.startswith((" ", "\t")) for line in typed):
        return diff
    shortest = {line.strip(): line for line in sorted(typed, key=len, reverse=True)}
    lines, lost = diff.text.split("\n"), ""
    for line in lines:
        text = line[1:]
        if line[:1] != "@" and text.strip():
            whole = shortest.get(text.strip(), "")
            # An input may open in the middle of a line, and so show less than was lost.
            if len(whole) - len(text) > len(lost) and whole.endswith(text):
                lost = whole.removesuffix(text)
    if not lost:
        return diff
    restored = (x[0] + lost + x[1:] if x[0] != "@" and x[1:].strip() else x for x in lines)
    return diff._replace(text="\n".join(restored))
