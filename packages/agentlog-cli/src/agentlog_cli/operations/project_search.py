"""Joining the warehouse's rows to the search for ties."""

from __future__ import annotations

import json
import os
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cached_property

from agentlog_format import ToolCall
from agentlog_format.times import from_ms
from agentlog_hooks.capture.projects.claims import Claimant, LoggedSession
from agentlog_hooks.capture.projects.evidence import event_folder, written_by_command
from agentlog_hooks.capture.projects.tying import ProjectSearch, follow_origin
from agentlog_query.sqlite import project_evidence, states
from agentlog_query.sqlite.session_places import session_places
from agentlog_query.warehouse import Warehouse
from agentlog_writer.errors import AgentlogError
from agentlog_writer.home.checkouts import checkout_state, find_checkout
from agentlog_writer.home.files import file_key
from agentlog_writer.home.paths import absolute, is_absolute, is_gone, is_within, real_path, upwards
from agentlog_writer.home.projects import Projects, SessionPlace, editing_projects, is_shared_folder


def search_for_ties(
    warehouse: Warehouse, refs: Mapping[str, str], on_progress: Callable[[int, int], None]
) -> list[str]:
    """Make the ties to some checkouts, and return what kept any of them from being searched.

    `refs` has a text for each root that differs once it has new commits. A folder is searched again
    only after that, or once its sessions have changed.
    """
    projects, problems, digests = Projects(warehouse.home), [], {}
    if projects.damage:
        return [str(projects.damage)]
    sessions = _Sessions(warehouse, projects)
    for folder, in_folder in sessions.elsewhere.items():
        if any(session.named for session in in_folder) and not projects.ties_of(folder):
            sessions.read_events()
            follow_origin(projects, folder, in_folder)
    for done, root in enumerate(refs):
        if root in sessions.claimants:
            name = states.SEARCHED + file_key(root)
            searched = set(json.loads(warehouse.state(name) or "[]"))
            try:
                digests[name] = _search(projects, sessions, root, refs[root], searched)
            except AgentlogError as error:
                problems.append(str(error))
        on_progress(done + 1, len(refs))
    # Not while searching, which is slow: a read may need the lock to note a checkout.
    with editing_projects(warehouse.home) as saved:
        saved.take_new_ties(projects)
    with warehouse.writing():
        for name, each in digests.items():
            warehouse.set_state(name, json.dumps(each))
    return problems


def _search(
    projects: Projects, sessions: _Sessions, root: str, refs: str, searched: set[str]
) -> list[str]:
    """Search what `searched` has no digest of, and return the digests of everything."""
    claimant, digests = sessions.claimants[root], []
    search = ProjectSearch(projects, claimant, sessions.claimants.values())

    def is_new(task: str, group: list[LoggedSession]) -> bool:
        ends = [sessions.facts[p.session].last_record_at for s in group for p in s.places]
        digests.append(file_key(f"{task} {claimant.project} {refs} {len(ends)} {sum(ends)}"))
        return bool(group) and digests[-1] not in searched

    # A folder comes before those inside it.
    new = [item for item in sorted(sessions.elsewhere.items()) if is_new(*item)]
    here = sessions.in_checkouts[root]
    older = [session for session in here if session.started_at < claimant.checkout.created_at]
    older = older if is_new("older", older) else []
    if new or older:
        sessions.read_events()
    for folder, in_folder in new:
        search.search_folder(folder, in_folder)
    if older:
        search.check_older_sessions(older)
    own = [s for s in sessions.with_strays if projects.project_of(s.places[0]) == claimant.project]
    if is_new("worktrees", own):
        search.find_worktrees(own)
    return digests


class _Sessions:
    """The logged sessions by where they ran, and the checkouts that may claim them."""

    def __init__(self, warehouse: Warehouse, projects: Projects) -> None:
        self._warehouse, self._projects, self._has_events = warehouse, projects, False
        self._user_home, home = real_path("~"), warehouse.home
        self.facts = project_evidence.session_facts(warehouse)
        present = {
            r: c for r, c in projects.checkouts.items() if checkout_state(home, r) == c.state
        }
        self.elsewhere: defaultdict[str, list[LoggedSession]] = defaultdict(list)
        self.in_checkouts: defaultdict[str, list[LoggedSession]] = defaultdict(list)
        self._by_id: dict[str, LoggedSession] = {}
        self._gone: dict[str, bool] = {}
        chains: dict[tuple[str, str], LoggedSession] = {}
        for place in sorted(session_places(warehouse), key=lambda place: place.started_at):
            if place.received_in or place.was_committed or not is_absolute(place.root or ""):
                continue
            checkout, named = projects.checkout_of(place), projects.named_project(place)
            folder, cwd = absolute(str(place.root)), absolute(place.cwd or str(place.root))
            is_here = bool(checkout and present.get(checkout.root) == checkout)
            # A checkout that holds the user's home folder says nothing of a project that is gone.
            if is_here and is_within(self._user_home, folder) and self._is_gone(cwd, place):
                folder, named, is_here = cwd, None, False
            if not (session := chains.get(key := (folder, self.facts[place.session].top_session))):
                session = chains[key] = LoggedSession(folder, cwd, named, self._read)
                if is_here:
                    self.in_checkouts[str(place.root)].append(session)
                elif place.root in present or self._is_gone(folder, place):
                    self.elsewhere[folder].append(session)
            session.places.append(place)
            session.evidence.add_start_commit(self.facts[place.session].start_commit or "")
            self._by_id[place.session] = session
        everything = list(chains.values())
        self.claimants = {
            root: Claimant(str(projects.project_at(root)), checkout, git_dir, everything)
            for root, checkout in present.items()
            if (found := find_checkout(home, root)) and (git_dir := found.common_git_dir)
        }

    @cached_property
    def with_strays(self) -> list[LoggedSession]:
        """The sessions that may have edited files in a worktree which is not known as one."""
        ids = project_evidence.sessions_with_stray_folders(self._warehouse)
        return list(
            dict.fromkeys(
                session
                for session_id, session in self._by_id.items()
                if session_id in ids
                or (session.cwd != session.folder and self._is_gone(session.cwd, session.places[0]))
            )
        )

    def read_events(self) -> None:
        for event in () if self._has_events else project_evidence.git_events(self._warehouse):
            if session := self._by_id.get(event.session):
                ran_in = event_folder(event.data, session.cwd)
                if ran_in == session.cwd or ran_in in upwards(session.folder):
                    session.evidence.add_event(event.kind, event.data, event.at, event.call)
                elif ran_in.startswith(f"{session.folder}/"):
                    session.evidence_below.add_event(event.kind, event.data, event.at, event.call)
        self._has_events = True

    def _is_gone(self, folder: str, place: SessionPlace) -> bool:
        """A path that an imported log names is never looked at."""
        if not place.is_received and folder not in self._gone:
            is_ours = is_within(self._user_home, folder) or os.path.lexists(f"{folder}/.git")
            self._gone[folder] = not is_ours and (is_shared_folder(folder) or is_gone(folder))
        return place.is_received or self._gone[folder]

    def _read(self, session: LoggedSession, with_lines: bool) -> dict[str, bool]:
        files: dict[str, bool] = {}
        for place in session.places:
            root = absolute(str(place.root))
            changes = project_evidence.changes_of(
                self._warehouse, place.session, with_diffs=with_lines
            )
            for path, existed, at, diff in changes:
                files.setdefault(file := absolute(path, root), existed)
                session.evidence.add_diff(file, diff or "", at)
        # Some agents write every file with the shell, which logs no change.
        for place in () if files else session.places:
            for at, given in project_evidence.here_document_calls(self._warehouse, place.session):
                call = ToolCall(t=from_ms(at), tool="", input=given)
                for file, diff in written_by_command(call, session.cwd):
                    files[file] = False
                    session.evidence.add_diff(file, diff if with_lines else "", at)
        return files
