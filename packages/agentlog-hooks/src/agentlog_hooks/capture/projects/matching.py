"""Tying folders to stopped or stricter repositories. If in doubt, a folder is tied."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping
from enum import IntEnum

from agentlog_hooks.capture.projects.evidence import ProjectEvidence
from agentlog_hooks.capture.projects.history import GitHistory
from agentlog_writer.home.checkouts import find_checkout, origin_of
from agentlog_writer.home.repositories import Repository
from agentlog_writer.home.restrictions import Restrictions

# Each search reads part of a history, and a folder of an unrelated project never matches.
_MAX_SESSIONS_SEARCHED_FOR_EDITS = 8


class ProjectMatch(IntEnum):
    """How well evidence fits a project."""

    OTHER_PROJECT = -1
    UNKNOWN = 0
    # The session saw commits that the project has, as it would have in a fork.
    SHARED_HISTORY = 1
    SAME_PROJECT = 2


class KnownProject:
    """A repository's origin and commits. Once it is removed, only its remembered origin is left."""

    def __init__(self, repository: Repository, restrictions: Restrictions) -> None:
        self.repository, self._ties = repository, restrictions.ties
        checkout = find_checkout(restrictions.home, repository.root)
        is_there = checkout and checkout.root == repository.root and checkout.common_git_dir
        git_dir = checkout.common_git_dir if checkout and is_there else None
        self.history = GitHistory(repository.root, git_dir)
        self.origin = origin_of(checkout) if is_there else None

    def match(self, evidence: ProjectEvidence) -> ProjectMatch:
        """Judge by origin, pull requests and commits. Edits cost more: see `find_edits`."""
        if evidence.origin and self._has_address(evidence.origin):
            return ProjectMatch.SAME_PROJECT
        origin_differs = bool(evidence.origin and self._names_other_project(evidence.origin))
        if origin_differs and self.origin:
            return ProjectMatch.OTHER_PROJECT
        if any(map(self._has_address, evidence.addresses)) or self._has_made_commit(evidence):
            return ProjectMatch.SAME_PROJECT
        addresses_differ = evidence.addresses and all(
            map(self._names_other_project, evidence.addresses)
        )
        if (addresses_differ and self.origin) or (
            evidence.made_root_commit and self.history.git_dir
        ):
            return ProjectMatch.OTHER_PROJECT
        may_be_fork = origin_differs or addresses_differ or evidence.made_commits
        if not may_be_fork and self.history.has_any_commit(evidence.seen_commits):
            return ProjectMatch.SHARED_HISTORY
        return ProjectMatch.UNKNOWN

    def _has_made_commit(self, evidence: ProjectEvidence) -> bool:
        is_printed = self.history.has_any_commit(evidence.made_commits)
        return is_printed or bool(self.history.count_commits(evidence.logged_commits))

    def _has_address(self, address: str) -> bool:
        return address == self.origin or self.repository.key in self._ties.keys_for(address)

    def _names_other_project(self, address: str) -> bool:
        """Another host alone proves nothing, since SSH lets users give a host any name."""
        return address.partition("/")[2] != (self.origin or "").partition("/")[2]


class FolderMatcher:
    """Ties folders to restricted repositories, unless the evidence fits another one better."""

    def __init__(self, restrictions: Restrictions) -> None:
        self.restrictions = restrictions
        self._projects = {e.key: KnownProject(e, restrictions) for e in restrictions.known}
        self._restricted = [
            p for key, p in self._projects.items() if key in restrictions.restricted
        ]
        self._is_unknown = restrictions.is_unknown

    def tie(self, evidence: Mapping[str, list[ProjectEvidence]]) -> None:
        """Make each tie that the evidence supports, given by folder and then by session.

        Edits may tie another folder: the top of the checkout, or one that a session wrote into.
        """
        # A folder comes before those inside it, which then need no search of their own.
        for folder, sessions in sorted(evidence.items()):
            if not self.restrictions.keys_of(folder, 0):
                for project in self._restricted:
                    if top := self._folder_to_tie(folder, sessions, project):
                        self.restrictions.tie(top, project.repository.key)

    def _folder_to_tie(
        self, folder: str, sessions: list[ProjectEvidence], project: KnownProject
    ) -> str | None:
        if self._is_unknown(folder):
            if any(self._supports(evidence, project) for evidence in sessions):
                return folder
            sessions = [e for e in sessions if project.match(e) != ProjectMatch.OTHER_PROJECT]
        return self._folder_of_edits(sessions, project)

    def names_another_project(self, evidence: ProjectEvidence, key: str) -> bool:
        """Tell whether a session worked on another project, as when a tied path is reused."""
        if not (project := self._projects.get(key)):
            return False
        match = project.match(evidence)
        return match == ProjectMatch.OTHER_PROJECT or (
            match < ProjectMatch.SAME_PROJECT
            and self._has_rival(evidence, project, ProjectMatch.SAME_PROJECT)
        )

    def _supports(self, evidence: ProjectEvidence, project: KnownProject) -> bool:
        match = project.match(evidence)
        return match == ProjectMatch.SAME_PROJECT or (
            match == ProjectMatch.SHARED_HISTORY and not self._has_rival(evidence, project, match)
        )

    def _has_rival(
        self, evidence: ProjectEvidence, project: KnownProject, at_least: ProjectMatch
    ) -> bool:
        return any(
            other.match(evidence) >= at_least
            for other in self._projects.values()
            if self._may_be_rival(other, project)
        )

    def _may_be_rival(self, other: KnownProject, project: KnownProject) -> bool:
        if other.origin and other.origin == project.origin:
            return False
        # A fork that is restricted only by its config must not lose its sessions to a stop.
        only_one_is_stopped = project.repository.has_stops and not other.repository.has_stops
        return other not in self._restricted or only_one_is_stopped

    def _folder_of_edits(
        self, sessions: list[ProjectEvidence], project: KnownProject
    ) -> str | None:
        unplaced = [
            {f: e for f, e in evidence.edits.items() if self._is_unknown(posixpath.dirname(f))}
            for evidence in sessions
        ]
        for edits in sorted(unplaced, key=len, reverse=True)[:_MAX_SESSIONS_SEARCHED_FOR_EDITS]:
            if (found := project.history.find_edits(edits)) and self._is_unknown(found.top):
                return found.top
        return None
