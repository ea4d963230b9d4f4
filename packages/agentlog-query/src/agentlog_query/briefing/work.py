"""What sessions did to the code: the files they changed, their commits and their pull requests."""

from __future__ import annotations

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from agentlog_query.briefing.commands import Action, actions_of
from agentlog_query.briefing.contents import ChangedFile, Published
from agentlog_query.sqlite.sql_parts import select_values
from agentlog_query.warehouse import Warehouse
from agentlog_writer.home.git import try_git

# Text past this length is only data.
_COMMAND_CHARS = 100_000
_CALLS = f"""
    SELECT id, started_at, ended_at, status, exit_code, CASE WHEN json_valid(input_json)
        THEN substr(json_extract(input_json, '$.command'), 1, {_COMMAND_CHARS}) END
    FROM tool_call WHERE session_id IN ({{}}) AND family = 'shell'
        AND logged_cause IS NOT 'rejected' ORDER BY started_at
"""
_CHANGES = """
    SELECT at, tool_call_id, path, op, lines_added, lines_removed FROM file_change
    WHERE session_id IN ({}) ORDER BY at, rowid
"""
_EVENTS = """
    SELECT at, kind, data_json FROM event WHERE session_id IN ({})
        AND kind IN ('commit', 'pull_request', 'changes-unknown') ORDER BY at
"""
_MAX_LOOKUPS = 100
_IS_HASH = re.compile("[0-9a-f]{7,64}").fullmatch
_IS_ABSOLUTE = re.compile(r"/|[A-Za-z]:[/\\]").match
_IS_TEMPORARY = re.compile(
    r"(?i)(?:/private)?/(?:tmp|var/folders)\b|.*\WAppData\WLocal\WTemp"
).match
# For each kind of event: the field with its name, and the options that give its title.
_PUBLISHING = {
    "commit": ("commit", r"-[a-zA-Z]*[mF]|--message|--file"),
    "pull_request": ("url", "-t|--title"),
}


class ShellCall(NamedTuple):
    id: str
    started_at: int
    ended_at: int | None
    status: str
    exit_code: int | None
    command: str
    actions: list[Action]


class Change(NamedTuple):
    at: int
    call: str | None
    file: str
    op: str
    lines_added: int | None
    lines_removed: int | None


class Event(NamedTuple):
    at: int
    kind: str
    data: dict[str, Any]


class Activity(NamedTuple):
    """What some sessions did in their project, in order."""

    calls: list[ShellCall]
    changes: list[Change]
    events: list[Event]

    def between(self, since: float, until: float) -> Activity:
        return Activity(
            [call for call in self.calls if since <= call.started_at < until],
            [change for change in self.changes if since <= change.at < until],
            [event for event in self.events if since <= event.at < until],
        )

    def files(self) -> list[ChangedFile]:
        """Return the changed files, the most changed first. One that came and went is left out."""
        by_file = defaultdict(list)
        for change in self.changes:
            by_file[change.file].append(change)
        files = []
        for file, changes in by_file.items():
            is_new, is_gone = changes[0].op == "created", changes[-1].op == "deleted"
            added = _sum([change.lines_added for change in changes])
            removed = _sum([change.lines_removed for change in changes])
            if not (is_new and is_gone):
                op = "deleted" if is_gone else "created" if is_new else "modified"
                files.append(ChangedFile(file, op, added, removed))
        return most_changed_first(files)

    def published(self, kind: str) -> list[Published]:
        """Return the commits or pull requests, oldest first."""
        found = sorted(self._published(kind), key=lambda each: each[0])
        # A client may link a pull request that a call opened, which adds an event with no title.
        titled = {name for _, name, title in found if title}
        found = [(at, name, title) for at, name, title in found if title or name not in titled]
        # An amended commit repeats its subject.
        return list({title or name: Published(name, title) for _, name, title in found}.values())

    def _published(self, kind: str) -> Iterator[tuple[int, str | None, str | None]]:
        """Events have the hash or address, and the commands that led to them have the title."""
        field, title_options = _PUBLISHING[kind]
        names = defaultdict(list)
        for event in self.events:
            if event.kind == kind and isinstance(event.data.get(field), str):
                names[str(event.data.get("toolCallId"))].append((event.at, event.data[field]))
        for call in self.calls:
            actions = [action for action in call.actions if action.makes == kind]
            if len(names[call.id]) == len(actions):
                for (at, name), action in zip(names.pop(call.id), actions):
                    yield at, name, action.option(title_options)
            elif not names[call.id] and call.exit_code == 0:
                # A quiet command prints no name.
                titles = (action.option(title_options) for action in actions if action.is_decisive)
                yield from ((call.started_at, None, title) for title in titles if title)
        yield from ((at, name, None) for each in names.values() for at, name in each)


def read_activity(warehouse: Warehouse, session_ids: Sequence[str], folder: str | None) -> Activity:
    """Read what sessions did, but for experiments in a temporary folder other than `folder`."""

    def is_scratch(path: object) -> bool:
        return bool(_IS_TEMPORARY(str(path))) and not (folder and str(path).startswith(folder))

    db, ids = warehouse.db, select_values(session_ids)
    calls = []
    for row in db.execute(*ids.inside(_CALLS)):
        actions = actions_of(row[-1] or "")
        calls.append(ShellCall._make((*row, [a for a in actions if not is_scratch(a.folder)])))
    changes = map(Change._make, db.execute(*ids.inside(_CHANGES)))
    rows = db.execute(*ids.inside(_EVENTS))
    events = (Event(at, kind, json.loads(data)) for at, kind, data in rows)
    return Activity(
        calls,
        [change for change in changes if not _IS_ABSOLUTE(change.file)],
        [event for event in events if not is_scratch(event.data.get("folder"))],
    )


def with_subjects(commits: list[Published], folder: str | None) -> list[Published]:
    """Ask git for the subjects that no command line gave, as after a rebase or `--no-edit`."""
    names = [name for name, title in commits if name and not title and _IS_HASH(name)]
    if not (names and folder and os.path.isdir(folder)):
        return commits
    options = ("--no-walk", "--ignore-missing", "--no-show-signature", "--format=%H %s")
    listed = (try_git(folder, "log", *options, *names[-_MAX_LOOKUPS:], "--") or b"").splitlines()
    known = [line.decode(errors="replace").partition(" ") for line in listed]
    subjects = {name: text for name in names for full, _, text in known if full.startswith(name)}
    return [Published(name, title or subjects.get(name or "")) for name, title in commits]


def most_changed_first(files: Iterable[ChangedFile]) -> list[ChangedFile]:
    return sorted(files, key=lambda file: -(file.lines_added or 0) - (file.lines_removed or 0))


def _sum(counts: list[int | None]) -> int | None:
    return None if None in counts else sum(filter(None, counts))
