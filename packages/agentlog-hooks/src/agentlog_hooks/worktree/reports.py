"""A client's own reports on commands, which list all that changed meanwhile, whoever did it.

An adapter hands each report to `attribute_report`. Capture applies other repositories' restrictions
to the candidates, as to any record, and then has `judge_reports` weigh the evidence.
"""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain
from typing import Any

from agentlog_format import Event, FileChange, Record, ToolCall
from agentlog_format.fingerprints import fingerprints_of
from agentlog_format.layout import FOLDER
from agentlog_format.times import from_ms
from agentlog_hooks.worktree.attribution import (
    MIXED_WITH_GIT,
    NO_COMMAND_RAN,
    Attribution,
    attribute,
)
from agentlog_hooks.worktree.evidence import files_given_output
from agentlog_hooks.worktree.git import split_at_nul
from agentlog_hooks.worktree.head_moves import moves_between_times
from agentlog_hooks.worktree.judgement import (
    MAX_LISTED,
    UNEXPLAINED,
    judge,
    names_for_event,
    without_removed_lines,
)
from agentlog_hooks.worktree.observations import (
    COARSE_CLOCK_SLACK_MS,
    CandidateChange,
    HeadMove,
    Observation,
    ObservedChange,
    time_of_change,
)
from agentlog_hooks.worktree.scripts import Scripts, command_of, input_text
from agentlog_writer.appending.places import Place
from agentlog_writer.home.git import try_git
from agentlog_writer.home.paths import on_disk

_PATHS_PER_LOOKUP = 200
# The snapshot that a client takes before a request may be this much older than the request.
_SNAPSHOT_LEAD_MS = 1000


def attribute_report(report: Observation, last_call: ToolCall) -> Attribution:
    """Add what git and the files themselves still show to a report, and attribute its changes."""
    _add_head_moves(report)
    for each in (report, *report.earlier_reports) if report.is_whole_request else ():
        for change in each.changes:
            _add_time(change, each)
    attribution = attribute(report)
    for candidate in attribution.candidates:
        candidate.t, candidate.origin = last_call.ended or last_call.t, last_call.origin
    return attribution


def _add_head_moves(report: Observation) -> None:
    by_path: dict[str, list[HeadMove]] = {}
    if report.top:
        for name, move in moves_between_times(report.top, report.began, report.ended):
            by_path.setdefault(os.path.normpath(os.path.join(report.top, name)), []).append(move)
    for change in report.changes if by_path else ():
        as_given, real = os.path.normpath(change.path), on_disk(change.path)
        change.head_moves = by_path.get(as_given) or by_path.get(real, [])


def _add_time(change: ObservedChange, report: Observation) -> None:
    """Take the time from the file itself, unless it has changed again since the report."""
    # A deletion leaves its time on a folder, where any later change hides it.
    is_exact, path = change.op != "deleted", change.path
    at = time_of_change(path) if is_exact else None
    while not (is_exact or at) and path != os.path.dirname(path):
        path = os.path.dirname(path)
        at = time_of_change(path)
    if not at or not report.began - _SNAPSHOT_LEAD_MS <= at <= report.ended:
        return
    # A file that is moved with its folder keeps its time.
    if change.op == "created" and at <= report.began:
        return
    runs = (*report.runs, *(edit.run for edit in change.edits))
    if at % 1000 or not any(run.was_running(at, COARSE_CLOCK_SLACK_MS) for run in runs):
        change.changed_at, change.is_time_exact = at, is_exact


def unknown_events(report: Observation, unknown: dict[str, list[str]]) -> Iterator[Event]:
    """Yield the events that say which of a whole request's changes have no known author."""

    def event(name: str, **data: Any) -> Event:
        at, event_id = from_ms(report.ended), f"{report.id}:{name}"
        return Event(t=at, id=event_id, kind="changes-unknown", data=data)

    if MIXED_WITH_GIT in unknown:
        yield event("changes", reason="git brought in files during the same step")
    # Every file is named: after an undo or a fork the request is read again, when the files' times
    # are lost, and the index then keeps to this first decision.
    names = names_for_event(
        [path.removeprefix(f"{report.top}/") for path in unknown[NO_COMMAND_RAN]]
    )
    reason = "these files last changed while no command is known to have run"
    for first in range(0, len(names), MAX_LISTED):
        files = names[first : first + MAX_LISTED]
        yield event(f"changes-{first}", reason=reason, files=files, messageId=report.id)


def judge_reports(
    records: list[Record], place: Place, cwd: str | None, logged: Callable[[], Iterable[Record]]
) -> list[Record]:
    """Return the records with the candidates of each report replaced by what is logged.

    An editing tool's diff can quote what an earlier command wrote, such as a generated password.
    In uncommitted files that a command wrote, such lines are hidden.

    `logged` returns the session's earlier records, in which the agent may have written a script.
    """
    top = place.worktree or place.root or ""
    calls = {record.id: record for record in records if isinstance(record, ToolCall)}
    reports: dict[str, list[CandidateChange]] = {}
    edits: dict[str, list[tuple[FileChange, ToolCall | None]]] = {}
    for record in records:
        if isinstance(record, CandidateChange):
            reports.setdefault(record.observation, []).append(record)
        elif isinstance(record, FileChange):
            path = place.relative(record.file, cwd)
            edits.setdefault(path, []).append((record, calls.get(record.call)))

    @cache
    def earlier() -> list[Record]:
        return [record for record in logged() if isinstance(record, (ToolCall, FileChange))]

    scripts = Scripts(top, lambda: chain(earlier(), records))
    judged: list[Record] = []
    for record in records:
        if not isinstance(record, CandidateChange):
            judged.append(record)
        elif report := reports.pop(record.observation, None):
            judged += _judge_report(report, scripts, place, cwd)
    quoting = [path for path, pairs in edits.items() if any(_untyped_marks(*p) for p in pairs)]
    # Git is asked first, because reading the session takes longer as it grows.
    if uncommitted := set(quoting) - _listed_by_git(top, quoting, "ls-tree", "--name-only", "HEAD"):
        for path in _written_by_commands(uncommitted, chain(earlier(), judged)):
            for change, call in edits[path]:
                _hide_quoted_output(change, call)
    return judged


def _hide_quoted_output(change: FileChange, call: ToolCall | None) -> None:
    """Keep only the lines of an editing tool's change that its call holds."""
    marks = _untyped_marks(change, call)
    if change.diff and "+" in marks:
        change.fingerprints = fingerprints_of(change.diff)
    elif change.diff and marks:
        change.diff = without_removed_lines(change.diff) or None


def _untyped_marks(change: FileChange, call: ToolCall | None) -> set[str]:
    """Return "+" if the call's input lacks an added line, and "-" if it lacks a removed one."""
    if change.op == "created" or not change.diff:
        return set()
    typed = {line.strip() for line in input_text(call).split("\n")} if call else set()
    # A patch has a mark before each line.
    typed |= {line[1:].strip() for line in typed if line[:1] in ("+", "-")} | {""}
    lines = (line for line in change.diff.split("\n") if line[:1] in ("+", "-"))
    return {line[0] for line in lines if line[1:].strip() not in typed}


def _written_by_commands(paths: set[str], records: Iterable[Record]) -> set[str]:
    names = {posixpath.basename(path) for path in paths}
    written: set[str] = set()
    for record in records:
        if isinstance(record, FileChange) and record.op == "created" and record.fingerprints:
            written.add(posixpath.basename(record.file))
        # A snapshot may not have been compared yet, and it does not see ignored files.
        elif isinstance(record, ToolCall) and any(name in command_of(record) for name in names):
            written.update(map(posixpath.basename, files_given_output(command_of(record))))
    return {path for path in paths if posixpath.basename(path) in written}


def _judge_report(
    report: list[CandidateChange], scripts: Scripts, place: Place, cwd: str | None
) -> Iterator[Record]:
    first = report[0]
    # Capture makes paths relative itself, and keeps those that a log has already.
    as_given = {}
    for change in report:
        path = place.relative(change.file, cwd)
        as_given[path], change.file = change.file, path
    # Where git does not ignore the logs, a client sees them grow.
    report = [change for change in report if FOLDER not in change.file.split("/")]
    edited = [change.file for change in report if change.op != "created" and change.diff]
    tracked = _tracked(scripts.top, edited, first.runs[0].started)
    for change in report:
        # Without lines there is no text to keep out, so git is not asked.
        change.is_tracked = change.file in tracked or not (change.diff or change.op == "created")
    judgement = judge(report, scripts)
    unexplained = names_for_event([change.file for change in judgement.unexplained])[:MAX_LISTED]
    for change in judgement.credited:
        change.file = as_given[change.file]
        yield change.as_record()
    subject = first.observation
    about: dict[str, Any] = {"toolCallId": subject} if subject == first.call else {}
    if not about and all(change.lines_added is None for change in report):
        # The client has deleted its snapshots. An earlier reading may have known better.
        about["byNameOnly"] = True

    def event(kind: str, data: dict[str, Any]) -> Event:
        event_id, data = f"{subject}:{kind}", {**data, **about}
        return Event(t=first.t, id=event_id, origin=first.origin, kind=kind, data=data)

    if judgement.summary:
        yield event("changes-summary", judgement.summary)
    if unexplained:
        yield event("changes-unknown", {"reason": UNEXPLAINED, "files": unexplained})


def _tracked(top: str, paths: list[str], at: float) -> set[str]:
    """Return the paths that a commit had at a time, less those that are now untracked files."""
    if not (paths and _is_checkout(top)):
        return set()
    # A shallow clone or a rewritten history may have no commit that old.
    commit = try_git(top, "rev-list", "-1", f"--min-age={int(at // 1000)}", "HEAD") or b"HEAD"
    committed = _listed_by_git(top, paths, "ls-tree", "--name-only", commit.decode().strip())
    return committed - _listed_by_git(top, sorted(committed), "ls-files", "--others")


def _is_checkout(top: str) -> bool:
    return os.path.isabs(top) and os.path.exists(os.path.join(top, ".git"))


def _listed_by_git(top: str, paths: list[str], verb: str, *options: str) -> set[str]:
    paths = [path for path in paths if not os.path.isabs(path) and "\0" not in path]
    if not (paths and _is_checkout(top)):
        return set()
    command = ("--literal-pathspecs", verb, "-z", *options, "--")
    batches = (paths[n : n + _PATHS_PER_LOOKUP] for n in range(0, len(paths), _PATHS_PER_LOOKUP))
    return set(split_at_nul(b"".join(try_git(top, *command, *each) or b"" for each in batches)))
