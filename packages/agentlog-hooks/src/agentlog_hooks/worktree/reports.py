"""A client's own reports on commands, which list all that changed meanwhile, by whoever's hand."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain
from typing import Any, Optional

from agentlog_format import Event, FileChange, Record, ToolCall
from agentlog_format.layout import FOLDER
from agentlog_format.times import to_ms
from agentlog_hooks.worktree._edited_output import hide_edited_output
from agentlog_hooks.worktree.evidence import Run
from agentlog_hooks.worktree.git import fields
from agentlog_hooks.worktree.judgement import MAX_LISTED, UNEXPLAINED, Seen, judge, listed
from agentlog_hooks.worktree.scripts import Scripts, input_text
from agentlog_writer.appending.places import Place
from agentlog_writer.home.git import try_git

_PATHS_PER_LOOKUP = 200


class ReportedChange(FileChange, kw_only=True):
    """A reported change with the calls around it, where its call's record does not tell enough.

    It is never logged: `judge_reports` turns it into a plain record. The fields are `Seen`'s.
    """

    suspects: list[Run]
    runs: list[Run]
    is_timed: bool = True
    # The id of the request, if the report is on all its calls.
    message: Optional[str] = None


def with_runs(change: FileChange, suspects: list[Run], runs: list[Run]) -> ReportedChange:
    return ReportedChange(**_fields(change), suspects=suspects, runs=runs)


def _fields(change: FileChange) -> dict[str, Any]:
    return {name: getattr(change, name) for name in FileChange.__struct_fields__}


def run_of(call: ToolCall, milliseconds: float | None = None) -> Run:
    """Return a call as a run, which by default lasted from its start to its end."""
    if milliseconds is None:
        milliseconds = to_ms(call.ended) - to_ms(call.t) if call.ended else float("inf")
    return Run(input_text(call), to_ms(call.t), milliseconds, is_shell=call.family == "shell")


def judge_reports(
    records: list[Record], place: Place, cwd: str | None, logged: Callable[[], Iterable[Record]]
) -> list[Record]:
    """Return the records with each report replaced by what may be logged of it.

    Editing tools' changes lose the lines that quote a command's output.

    `logged` returns the session's earlier records, in which the agent may have written a script.
    """
    top = place.worktree or place.root or ""
    calls = {record.id: record for record in records if isinstance(record, ToolCall)}
    reports: dict[str | None, list[FileChange]] = {}
    edits: dict[str, list[tuple[FileChange, ToolCall | None]]] = {}
    for record in records:
        if isinstance(record, FileChange) and record.via == "client":
            reports.setdefault(_subject(record), []).append(record)
        elif isinstance(record, FileChange):
            path = place.relative(record.file, cwd)
            edits.setdefault(path, []).append((record, calls.get(record.call)))

    @cache
    def earlier() -> list[Record]:
        return [record for record in logged() if isinstance(record, (ToolCall, FileChange))]

    scripts = Scripts(top, lambda: chain(earlier(), records))
    judged: list[Record] = []
    for record in records:
        if not (isinstance(record, FileChange) and record.via == "client"):
            judged.append(record)
        elif report := reports.pop(_subject(record), None):
            call = calls.get(record.call)
            judged += _judge_report(report, [run_of(call)] if call else [], scripts, place, cwd)
    hide_edited_output(
        edits, lambda paths: _committed(top, "HEAD", paths), lambda: chain(earlier(), judged)
    )
    return judged


def _subject(change: FileChange) -> str | None:
    return (isinstance(change, ReportedChange) and change.message) or change.call


def _judge_report(
    report: list[FileChange], runs: list[Run], scripts: Scripts, place: Place, cwd: str | None
) -> Iterator[Record]:
    first = report[0]
    # Where git does not ignore the logs, a client sees them grow.
    report = [
        change for change in report if FOLDER not in place.relative(change.file, cwd).split("/")
    ]
    paths = [place.relative(change.file, cwd) for change in report]
    existing = [path for path, c in zip(paths, report) if c.op != "created" and c.diff]
    began = min((run.started for run in getattr(first, "runs", runs)), default=to_ms(first.t))
    tracked = _tracked(scripts.top, existing, began)
    seen = []
    for path, change in zip(paths, report):
        plain = FileChange(**_fields(change))
        plain.file = path
        # Without lines there is no text to keep out, so git is not asked.
        is_tracked = path in tracked or not (change.diff or change.op == "created")
        if isinstance(change, ReportedChange):
            seen.append(Seen(plain, is_tracked, change.suspects, change.runs, change.is_timed))
        else:
            seen.append(Seen(plain, is_tracked, runs, runs))
    judgement = judge(seen, scripts)
    # Capture makes paths relative itself, and keeps those that a log has already.
    given = dict(zip(paths, (change.file for change in report)))
    for change in judgement.changes:
        change.file = given[change.file]
        yield change
    subject = str(_subject(first))
    about: dict[str, Any] = {"toolCallId": subject} if subject == first.call else {}
    if not about and all(change.lines_added is None for change in report):
        # The client has deleted its snapshots. An earlier reading may have known better.
        about["byNameOnly"] = True

    def event(kind: str, data: dict[str, Any]) -> Event:
        event_id, data = f"{subject}:{kind}", {**data, **about}
        return Event(t=first.t, id=event_id, origin=first.origin, kind=kind, data=data)

    if judgement.summary:
        yield event("changes-summary", judgement.summary)
    if files := listed(judgement.unexplained)[:MAX_LISTED]:
        yield event("changes-unknown", {"reason": UNEXPLAINED, "files": files})


def _tracked(top: str, paths: list[str], at: float) -> set[str]:
    """Return the paths that a commit had at a time, less those that are now untracked files."""
    if not (paths and _is_checkout(top)):
        return set()
    # A shallow clone or a rewritten history may have no commit that old.
    commit = try_git(top, "rev-list", "-1", f"--min-age={int(at // 1000)}", "HEAD") or b"HEAD"
    committed = _committed(top, commit.decode().strip(), paths)
    return committed - _listed_by_git(top, sorted(committed), "ls-files", "--others")


def _committed(top: str, commit: str, paths: list[str]) -> set[str]:
    paths = [path for path in paths if not os.path.isabs(path) and "\0" not in path]
    lookup = ("ls-tree", "--name-only", commit)
    return _listed_by_git(top, paths, *lookup) if paths and _is_checkout(top) else set()


def _is_checkout(top: str) -> bool:
    return os.path.isabs(top) and os.path.exists(os.path.join(top, ".git"))


def _listed_by_git(top: str, paths: list[str], verb: str, *options: str) -> set[str]:
    command = ("--literal-pathspecs", verb, "-z", *options, "--")
    return {
        path
        for first in range(0, len(paths), _PATHS_PER_LOOKUP)
        for path in fields(try_git(top, *command, *paths[first : first + _PATHS_PER_LOOKUP]) or b"")
    }
