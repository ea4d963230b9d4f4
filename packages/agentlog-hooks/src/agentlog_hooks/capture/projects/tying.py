"""Tying folders and sessions to the project whose reads should show them.

One session with a claim that no other project here can match ties its folder. The folder's other
sessions follow, unless they name another project or changed only files that this one never had. In
a folder that many projects use, such as /app, each session needs a claim of its own.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence

from agentlog_hooks.capture.projects.claims import ORIGIN, Claim, Claimant, LoggedSession
from agentlog_writer.home.paths import is_gone, upwards
from agentlog_writer.home.projects import (
    EXCLUDED,
    LINKED,
    NOT_TYING,
    PATHS_ONLY,
    REMOVED,
    Projects,
    Tie,
    is_hosted,
    is_shared_folder,
)

# Each search reads part of a history, and a folder of an unrelated project never matches.
_MAX_SESSIONS_SEARCHED_FOR_EDITS = 8


def follow_origin(projects: Projects, folder: str, sessions: Sequence[LoggedSession]) -> None:
    """If a folder's sessions name just one origin, have the rest follow. This needs no checkout."""
    named = {session.named for session in sessions if session.named and is_hosted(session.named)}
    if len(named) != 1 or is_shared_folder(folder):
        return
    origin = named.pop()
    others = [session for session in sessions if session.named != origin]
    if others and not projects.was_removed(others[0].places[0], origin):
        roots = {p.root_commit for s in sessions if s.named == origin for p in s.places}
        projects.tie(folder, Tie(origin, ORIGIN, includes=tuple(sorted(filter(None, roots)))))
        for session in others:
            addresses = set(filter(is_hosted, session.evidence.addresses))
            if not session.named and addresses and origin not in addresses:
                _tie_session(projects, session, Tie(origin, EXCLUDED))


class ProjectSearch:
    """Makes the ties to one checkout's project. `rivals` are checkouts of the other projects."""

    def __init__(self, projects: Projects, claimant: Claimant, rivals: Iterable[Claimant]) -> None:
        self._projects, self._claimant, self._project = projects, claimant, claimant.project
        self._rivals = {rival.project: rival for rival in rivals if rival.project != self._project}

    def search_folder(self, folder: str, sessions: Sequence[LoggedSession]) -> None:
        """Tie a folder that is gone, or those of its sessions that belong to the project."""
        projects, project = self._projects, self._project
        sessions = [s for s in sessions if self._may_take(s)]
        tie = next((t for t in projects.ties_of(folder) if t.reason not in NOT_TYING), None)
        if tie and tie.project == project:
            self._complete(folder, sessions, tie)
        elif not (tie and tie.reason == LINKED):
            self._search_untied(folder, sessions, tie)

    def _search_untied(
        self, folder: str, sessions: Sequence[LoggedSession], other: Tie | None
    ) -> None:
        is_shared = is_shared_folder(folder)
        won = self._wins(sessions, one_by_one=is_shared or bool(other))
        covering = [claim for claim in won.values() if claim.covers_folder]
        if covering and not is_shared and (not other or self._replaces(other, sessions, won)):
            best = max(covering, key=lambda claim: claim.strength)
            tie = Tie(self._project, best.reason, includes=_named(won))
            self._complete(folder, sessions, tie, best.top)
            return
        for session, claim in won.items():
            if not other or other.project in self._rivals or other.reason == ORIGIN:
                _tie_session(self._projects, session, Tie(self._project, claim.reason))
                self._note_top(claim.top or self._claimant.top_around(folder, [session]))

    def _complete(
        self, folder: str, sessions: Sequence[LoggedSession], tie: Tie, top: str | None = None
    ) -> None:
        """Save a folder's tie, with the top of its checkout and the sessions that do not follow."""
        projects, claimant = self._projects, self._claimant
        includes = {*tie.includes, *claimant.checkout.root_commits}
        if tie.reason != LINKED:
            others = [s for s in sessions if s.named not in (None, self._project, *includes)]
            includes.update(_named(self._wins(others, one_by_one=False)))
        tie = tie._replace(includes=tuple(sorted(includes - {self._project})))
        followers = [s for s in sessions if s.named in (None, self._project, *includes)]
        top = folder if tie.is_top else top or claimant.top_around(folder, followers)
        projects.tie(folder, tie._replace(is_top=top == folder))
        if top and top != folder:
            if is_shared_folder(top) or projects.ties_of(top) or tie.reason == LINKED:
                self._note_top(top)
            else:
                projects.tie(top, tie._replace(is_top=True))
        for session in followers if tie.reason != LINKED else ():
            if not session.named and not claimant.quick_claim(session):
                unknown = claimant.changed_only_unknown_files(session)
                self._exclude(session, unknown or claimant.names_another(session))

    def check_older_sessions(self, sessions: Sequence[LoggedSession]) -> None:
        """Exclude those from before a checkout existed, if its path then held another project."""
        claimant = self._claimant
        is_other = (
            any(map(claimant.changed_only_unknown_files, sessions))
            and not any(map(claimant.known_files, sessions))
            and not any(os.path.lexists(file) for session in sessions for file in session.files)
            and not any(claimant.history.count_commits(s.evidence.logged_commits) for s in sessions)
        )
        for session in filter(self._may_take, sessions):
            ties = self._projects.ties_of(session.folder)
            self._exclude(session, is_other and not any(tie.reason == LINKED for tie in ties))

    def find_worktrees(self, sessions: Iterable[LoggedSession]) -> None:
        """Find the other checkouts, now gone, in which the project's own sessions edited files."""
        projects, claimant = self._projects, self._claimant
        searches: defaultdict[str, int] = defaultdict(int)
        for session in sessions:
            place = session.places[0]._replace(project=self._project)
            paths = {file: projects.path_in_checkout(place, file) for file in session.files}
            strays = (file for file, path in paths.items() if path not in claimant.files)
            for top in sorted({top for file in strays for top in claimant.tops_of(file)}):
                if searches[top] < _MAX_SESSIONS_SEARCHED_FOR_EDITS and is_gone(top):
                    searches[top] += 1
                    edits = {f: e for f, e in session.edits.items() if f.startswith(f"{top}/")}
                    # The folder that it started in is known to be the project's already.
                    if top in upwards(session.cwd) and "worktree" in top:
                        self._note_top(top)
                    elif (found := claimant.history.find_edits(edits)) and not found.were_copied:
                        self._note_top(found.top)

    def _may_take(self, session: LoggedSession) -> bool:
        """What the user decided stands, and so does another project that is checked out here."""
        tie = self._projects.tie_of(place := session.places[0])
        if tie and tie.reason == LINKED:
            return tie.project == self._project
        is_removed = self._projects.was_removed(place, self._project)
        return not is_removed and session.named not in self._rivals

    def _wins(
        self, sessions: Sequence[LoggedSession], *, one_by_one: bool
    ) -> dict[LoggedSession, Claim]:
        """Return the claims that beat all others: every one, or one for each project named."""
        claimant, won = self._claimant, {}
        groups: defaultdict[object, list[LoggedSession]] = defaultdict(list)
        for session in sessions:
            groups[session if one_by_one else session.named].append(session)
        for group in groups.values():
            quick = [session for session in group if claimant.quick_claim(session)]
            winner = next((s for s in quick if self._is_won(s)), None)
            if not winner:
                rest = [s for s in group if s not in quick and claimant.known_files(s)]
                rest.sort(key=claimant.known_files, reverse=True)
                winner = next(filter(self._is_won, rest[:_MAX_SESSIONS_SEARCHED_FOR_EDITS]), None)
            if winner and (claim := claimant.claim(winner)):
                won[winner] = claim
        return won

    def _is_won(self, session: LoggedSession) -> bool:
        return all(_beats(self._claimant, rival, session) for rival in self._rivals.values()) and (
            bool(self._claimant.claim(session))
        )

    def _replaces(
        self, other: Tie, sessions: Sequence[LoggedSession], won: dict[LoggedSession, Claim]
    ) -> bool:
        """Tell whether a folder's tie to another project was a mistake, such as to a fork."""
        if not (rival := self._rivals.get(other.project)):
            return other.project in _named(won)
        return other.reason != ORIGIN and not any(
            _beats(rival, self._claimant, s) for s in sessions
        )

    def _note_top(self, top: str | None) -> None:
        if top:
            own = (tie for tie in self._projects.ties_of(top) if tie.project == self._project)
            tie = next(own, Tie(self._project, PATHS_ONLY))
            if tie.reason != REMOVED:
                self._projects.tie(top, tie._replace(is_top=True))

    def _exclude(self, session: LoggedSession, is_excluded: bool) -> None:
        tie = Tie(self._project, EXCLUDED)
        for place in session.places:
            own = [t for t in self._projects.ties_of(place.session) if t.project == self._project]
            if is_excluded and not own:
                self._projects.tie(place.session, tie)
            elif not is_excluded and own == [tie]:
                self._projects.untie(place.session, self._project)


def _beats(one: Claimant, other: Claimant, session: LoggedSession) -> bool:
    if not (claim := one.claim(session)):
        return False
    # Edits are the weakest evidence, and the slowest to look for.
    rival = other.quick_claim(session) if claim.strength > (2,) else other.claim(session)
    return not rival or claim.strength > rival.strength


def _named(sessions: Iterable[LoggedSession]) -> tuple[str, ...]:
    return tuple(sorted({session.named for session in sessions if session.named}))


def _tie_session(projects: Projects, session: LoggedSession, tie: Tie) -> None:
    for place in session.places:
        projects.tie(place.session, tie)
