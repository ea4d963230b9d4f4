"""Claude Code's tool calls: their outcome, the user's words in it, and the files they changed."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

import msgspec

from agentlog_format import Event, FileChange, Op, ToolCall, ToolResult
from agentlog_format.times import to_ms
from agentlog_hooks.adapting.calls import ToolTable
from agentlog_hooks.adapting.diffs import (
    Diff,
    diff_of_hunks,
    diff_of_replacement,
    diff_of_texts,
    file_change,
    has_effect,
)
from agentlog_hooks.adapting.todos import todo, todos_event, whole_list_event
from agentlog_hooks.adapting.wire import field_of
from agentlog_hooks.agents.claude.wire import (
    Block,
    PatchHunk,
    Replacement,
    ReportedFile,
    ResultDetail,
    ShellReport,
    UserLine,
)
from agentlog_writer.home.checkouts import find_git_checkout

_TOOLS = ToolTable(
    {
        "shell": "bash powershell",
        "read": "read",
        "edit": "edit write multiedit notebookedit",
        "search": "grep glob",
        "web": "webfetch websearch web_fetch web_search",
        "subagent": "task agent",
        "skill": "skill",
        "todo": "todowrite taskcreate taskupdate",
        "plan": "exitplanmode",
        "question": "askuserquestion",
        "tool-search": "toolsearch",
        "wait": "monitor taskoutput",
    },
    path_arguments=("file_path", "notebook_path"),
)
_REFUSAL = "The user doesn't want to "
_DENIAL = "Permission for this tool use was denied"
# The client's wording is one line, so nothing that a tool printed can come before the words.
_REFUSAL_WITH_WORDS = re.compile(
    rf"(?:{_REFUSAL}|{_DENIAL})[^\n]*?"
    r"(?:[Tt]he user said:|following reason for the rejection:)"
)
_ADVICE_TO_MODEL = "\n\nNote: The user's next message may contain a correction"
# What the client says for a user who leaves a dialog of questions early. It lists the answers.
_LEFT_QUESTIONS = ("The user wants to clarify these", "The user has indicated they have provided")
_LISTED_ANSWER = re.compile(
    r'^  (?:Answer|User notes): (.*?)(?=\n- "|\n  User notes: |\Z)', re.M | re.S
)
_NO_OPTION_CHOSEN = "(notes only)"
_END_OF_ANSWERS = re.compile(r"\. (?:You can now continue with|Read the answers carefully)[^\n\"]*")
# The client's wordings for a call that it stopped or never ran, though nothing was wrong with it.
_CANCELLED = re.compile(
    r"(?:<tool_use_error>)?(?:Error: )?(?:Sibling tool call errored|Cancelled: parallel tool call"
    r"|Streaming fallback - tool execution discarded|Interrupted by user"
    r"|\[Request interrupted by user|\[Tool call (?:skipped|interrupted|did not|not|result not) ?)"
)
_EXIT_CODE = re.compile(r"(?:Error: )?Exit code (-?\d{1,10})\b")
_CREATED_TASK = re.compile(r"Task #(\w+) created")
# The client's own worktrees are mostly gone by the time their history is imported.
_OWN_WORKTREE = re.compile(r"[/\\]\.claude[/\\]worktrees[/\\][^/\\]+")


def in_main_checkout(path: str) -> str:
    return _OWN_WORKTREE.sub("", path, count=1) if ".claude" in path else path


def new_call(call_id: str, tool: str, arguments: Any, at: datetime) -> ToolCall:
    call = _TOOLS.new_call(call_id, tool, arguments, at)
    call.file = call.file and in_main_checkout(call.file)
    return call


def result_text(content: Any) -> str:
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    return "\n".join(
        str(part.get("text") or part.get("tool_name") or f"({part.get('type')})")
        for part in content
        if isinstance(part, dict)
    )


def finish_call(call: ToolCall, block: Block, line: UserLine, detail: ResultDetail | None) -> None:
    """Give a call the outcome that a result line states."""
    call.ended, call.result = line.timestamp, result_text(block.content)
    call.status = "error" if block.is_error else "completed"
    if block.is_error:
        was_stopped = line.tool_call_ended == "stopped_during_run" or _CANCELLED.match(call.result)
        if was_stopped or line.tool_denial_kind in ("interrupted", "cancelled"):
            call.cause = "aborted"
        elif line.tool_denial_kind or call.result.startswith((_REFUSAL, _DENIAL)):
            call.cause = "rejected"
        elif call.family == "shell" and (exited := _EXIT_CODE.match(call.result)):
            call.exit_code = int(exited[1])
    elif call.family == "shell":
        # The client also passes commands that still run, and a search that exits 1.
        unsure = detail and (detail.background_task_id or detail.return_code_interpretation)
        call.exit_code = None if unsure else 0


def finish_server_call(call: ToolCall, block: Block, at: datetime) -> None:
    """Give its outcome to a call that the API ran itself, such as one to the advisor."""
    content = block.content
    failed = isinstance(content, dict) and str(content.get("type")).endswith("_error")
    if isinstance(content, dict):
        content = content.get("text") or content.get("stdout") or content.get("error_code")
    call.ended, call.result = at, result_text(content)
    call.status = "error" if failed or block.is_error else "completed"


def result_without_call(block: Block, line: UserLine) -> ToolResult:
    """Return an outcome whose call is lost. Its text is left out: it may be a secret file's."""
    return ToolResult(
        t=line.timestamp,
        id=f"{block.tool_use_id}:result",
        call=block.tool_use_id,
        status="error" if block.is_error else "completed",
        result_chars=len(result_text(block.content)),
    )


def was_refused_by_person(call: ToolCall, line: UserLine) -> bool:
    """Deny rules and unattended runs reject calls too, in other words."""
    said_no = line.tool_denial_by_person or (call.result or "").startswith(_REFUSAL)
    return call.cause == "rejected" and bool(said_no)


def words_on_refusing(call: ToolCall, line: UserLine) -> str:
    """Return what the user typed on refusing a call or a plan."""
    result = call.result or ""
    if isinstance(line.user_feedback, str):
        words = line.user_feedback
    elif opening := _REFUSAL_WITH_WORDS.match(result):
        words = result[opening.end() :].partition(_ADVICE_TO_MODEL)[0]
    else:
        return ""
    words = words.strip()
    if words.startswith(_LEFT_QUESTIONS):
        return _one_per_line(_LISTED_ANSWER.findall(words))
    return words


def answers_to(call: ToolCall, detail: ResultDetail | None) -> str:
    """Return what the user chose or typed, a line for each answer. The call has the questions."""
    if not (detail and isinstance(detail.answers, dict)):
        return _one_per_line(_answers_in_text(call))
    annotations = detail.annotations if isinstance(detail.annotations, dict) else {}
    texts = []
    for question in {**detail.answers, **annotations}:
        answer = detail.answers.get(question)
        answer = ", ".join(map(str, answer)) if isinstance(answer, list) else answer
        notes = field_of(annotations.get(question), "notes")
        # Some releases repeat a typed answer as its note.
        is_repeat = str(notes).strip() == str(answer).strip()
        texts += [answer] if is_repeat else [answer, notes]
    return _one_per_line([*texts, detail.response])


def _answers_in_text(call: ToolCall) -> Iterator[str]:
    """The result reads `"question"="answer", ...` with no escapes, so split it at the questions."""
    asked = (call.input or {}).get("questions")
    objects = [each for each in asked if isinstance(each, dict)] if type(asked) is list else []
    if questions := [each.get("question") for each in objects]:
        headings = "|".join(f'(?:, )?"{re.escape(str(question))}"=' for question in questions)
        listed = _END_OF_ANSWERS.split(call.result or "")[0]
        for answer in re.split(headings, listed)[1:]:
            if answer.startswith('"'):
                yield answer[1:].rpartition('"')[0]


def _one_per_line(texts: Iterable[Any]) -> str:
    kept = (text.strip() for text in texts if isinstance(text, str) and text != _NO_OPTION_CHOSEN)
    return "\n".join(filter(None, kept))


def todo_events(call: ToolCall) -> list[Event]:
    """Return what a to-do call did. Only the result of creating a task has its id."""
    given, created = call.input or {}, _CREATED_TASK.match(call.result or "")
    if task_id := created[1] if created else given.get("taskId"):
        item = todo(task_id, given.get("subject"), "pending" if created else given.get("status"))
        return todos_event(call, [item], is_whole=False)
    return whole_list_event(call, "todos", "content")


def changes_of(
    call: ToolCall, detail: ResultDetail | None, run_time: float | None = None
) -> Iterator[FileChange]:
    """Yield the changes of a call that succeeded. Only a hook knows its `run_time`, in ms."""
    if call.family == "edit" and call.file:
        if has_effect(change := file_change(call, call.file, *_edit(call, detail))):
            yield change
        return
    report = detail and detail.bash_edit_diff
    if isinstance(report, dict):
        yield from _shell_changes(call, msgspec.convert(report, ShellReport), run_time)


def _edit(call: ToolCall, detail: ResultDetail | None) -> tuple[Op, Diff | None]:
    given = call.input or {}
    if detail and detail.type == "create":
        # The user may have changed the content in the approval dialog.
        edited = detail.user_modified and detail.content
        content = msgspec.json.decode(detail.content) if edited else given.get("content", "")
        return "created", diff_of_texts("", str(content))
    if detail and isinstance(detail.structured_patch, list):
        diff = _with_tabs(_diff(msgspec.convert(detail.structured_patch, list[PatchHunk])), given)
        return "created" if given.get("old_string") == "" else "modified", diff
    # Without details, the input tells what changed, though not where in the file.
    if "content" in given and (call.result or "").startswith("File created"):
        return "created", diff_of_texts("", str(given["content"]))
    edits = msgspec.convert(given.get("edits") or [given], list[Replacement])
    if len(edits) == 1 and edits[0].old_string == "":
        return "created", diff_of_texts("", edits[0].new_string or "")
    if any(None in (edit.old_string, edit.new_string) or edit.replace_all for edit in edits):
        return "modified", None
    diffs = [diff_of_replacement(edit.old_string or "", edit.new_string or "") for edit in edits]
    texts, added, removed = zip(*diffs)
    return "modified", Diff("\n".join(filter(None, texts)), sum(added), sum(removed))


def _with_tabs(diff: Diff, given: dict[str, Any]) -> Diff:
    """The client's patch has two spaces for each leading tab. The call's input has the tabs."""
    texts = (str(given.get(name, "")) for name in ("old_string", "new_string", "content"))
    indented = {
        "  " * (len(line) - len(line.lstrip("\t"))) + line.lstrip("\t"): line
        for text in texts
        if "\t" in text
        for line in text.split("\n")
        if line.startswith("\t")
    }
    if not indented:
        return diff
    lines = (line[:1] + indented.get(line[1:], line[1:]) for line in diff.text.split("\n"))
    return diff._replace(text="\n".join(lines))


def _shell_changes(
    call: ToolCall, report: ShellReport, run_time: float | None
) -> Iterator[FileChange]:
    detailed = {file.file_path: file for file in report.files or ()}
    if not (paths := [*dict.fromkeys((*detailed, *(report.changed_files or ())))]):
        return
    # Most calls change no file, and need none of this.
    from agentlog_hooks.worktree.observations import Observation, ObservedChange, run_of
    from agentlog_hooks.worktree.reports import attribute_report

    created, deleted = set(report.created_files or ()), set(report.deleted_files or ())
    changes = []
    for path in paths:
        file = detailed.get(path) or ReportedFile(path)
        op: Op = "modified"
        if file.created or path in created:
            op = "created"
        elif file.deleted or path in deleted:
            op = "deleted"
        changes.append(ObservedChange(path, op, _diff(file.hunks) if file.hunks else None))
    checkout = find_git_checkout(os.path.dirname(paths[0]))
    top, span = checkout.top if checkout else "", (to_ms(call.t), to_ms(call.ended or call.t))
    runs = [run_of(call)._replace(run_time=run_time)]
    observation = Observation("client", str(call.id), top, *span, runs, changes)
    for change in attribute_report(observation, call).candidates:
        change.file = in_main_checkout(change.file)
        yield change


def _diff(hunks: list[PatchHunk]) -> Diff:
    return diff_of_hunks((hunk.old_start, hunk.new_start, hunk.lines) for hunk in hunks)
