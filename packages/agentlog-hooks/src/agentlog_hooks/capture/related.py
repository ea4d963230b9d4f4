"""The logged sessions that worked on a project, by the same evidence that `stop` goes by."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from agentlog_format.ids import full_id
from agentlog_format.layout import list_logs
from agentlog_hooks.adapting.reading import folder_of
from agentlog_hooks.agents import AGENTS
from agentlog_hooks.capture._survey import Survey, tie_folders
from agentlog_hooks.capture.cursor import Cursor, peek_cursor
from agentlog_hooks.capture.projects.matching import FolderMatcher
from agentlog_writer.home import Home
from agentlog_writer.home.repositories import Repository, all_repositories
from agentlog_writer.home.restrictions import Restrictions


class RelatedSessions(NamedTuple):
    """Full ids. A subagent that is logged with its parent counts as that parent."""

    # They ran in the project, in a worktree or in a clone of it.
    ran_in_it: set[str]
    # They started somewhere else, and used a path in it.
    used_it: set[str]


def related_sessions(home: Home, root: str) -> RelatedSessions:
    """Return the sessions that worked on the repository or folder at `root`. Nothing is saved."""
    known = all_repositories(home)
    project = next((e for e in known if e.root == root), Repository(root, [], {}, "unregistered"))
    only = _OneProject(home, [project, *(entry for entry in known if entry is not project)])
    only.tie_worktrees()
    folders = [home.sessions, *(entry.copies_folder(home) for entry in known)]
    logged = [Survey.of_log(log.path) for folder in folders for log in list_logs(folder)]
    surveys = [*logged, *_transcripts_in_unknown_folders(home, only)]
    tie_folders(FolderMatcher(only), surveys, surveys)
    parents = {key: start.parent for survey in logged for key, start in survey.starts.items()}
    related = RelatedSessions(set(), set())
    for session_id, turns in (item for survey in logged for item in survey.turns.items()):
        top, seen = session_id, {session_id}
        while (parent := parents[top]) and parent in parents and parent not in seen:
            seen.add(top := parent)
        at = round(turns.first * 1000)
        paths = (path for turn in turns.all for path in (*turn.certain, *turn.named))
        if top == session_id and only.keys_of(turns.folder, at):
            related.ran_in_it.add(top)
        elif any(only.keys_of(path, at) for path in (turns.folder, *paths)):
            related.used_it.add(top)
    return related._replace(used_it=related.used_it - related.ran_in_it)


class _OneProject(Restrictions):
    """Finds the folders of the first repository that it is given, as if only that were stopped."""

    def _is_restricted(self, entry: Repository) -> bool:
        return entry.key == self.known[0].key


def _transcripts_in_unknown_folders(home: Home, project: Restrictions) -> Iterator[Survey]:
    """They have the commits that a session made, which its log mostly lacks."""
    for agent in AGENTS:
        for source in agent.store.sources(None):
            starts = peek_cursor(home, full_id(source.agent, source.key)).starts.values()
            if any(project.is_unknown(folder_of(start)) for start in starts):
                # `sync` reports a transcript that cannot be read. Here its log is used instead.
                with suppress(Exception):
                    yield Survey.of_source(home, source, Cursor())
