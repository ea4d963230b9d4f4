"""Tying folders to repositories by the evidence of their sessions."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping

from agentlog_hooks.capture.projects.evidence import ProjectEvidence
from agentlog_hooks.capture.projects.project import ProjectHistory, ProjectMatch
from agentlog_writer.home.restrictions import Restrictions

# Each search reads part of a history, and a folder of an unrelated project never matches.
_MAX_SESSIONS_SEARCHED_FOR_EDITS = 8


class FolderMatcher:
    """Ties folders to restricted repositories, unless the evidence fits another one better."""

    def __init__(self, restrictions: Restrictions) -> None:
        self.restrictions = restrictions
        self._projects = {e.key: ProjectHistory(e, restrictions) for e in restrictions.known}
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
        self, folder: str, sessions: list[ProjectEvidence], project: ProjectHistory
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

    def _supports(self, evidence: ProjectEvidence, project: ProjectHistory) -> bool:
        match = project.match(evidence)
        return match == ProjectMatch.SAME_PROJECT or (
            match == ProjectMatch.SHARED_HISTORY and not self._has_rival(evidence, project, match)
        )

    def _has_rival(
        self, evidence: ProjectEvidence, project: ProjectHistory, at_least: ProjectMatch
    ) -> bool:
        return any(
            other.match(evidence) >= at_least
            for other in self._projects.values()
            if self._may_be_rival(other, project)
        )

    def _may_be_rival(self, other: ProjectHistory, project: ProjectHistory) -> bool:
        if other.origin and other.origin == project.origin:
            return False
        # A fork that is restricted only by its config must not lose its sessions to a stop.
        only_one_is_stopped = project.repository.has_stops and not other.repository.has_stops
        return other not in self._restricted or only_one_is_stopped

    def _folder_of_edits(
        self, sessions: list[ProjectEvidence], project: ProjectHistory
    ) -> str | None:
        unplaced = [
            {f: e for f, e in evidence.edits.items() if self._is_unknown(posixpath.dirname(f))}
            for evidence in sessions
        ]
        for edits in sorted(unplaced, key=len, reverse=True)[:_MAX_SESSIONS_SEARCHED_FOR_EDITS]:
            if (top := project.folder_of_edits(edits)) and self._is_unknown(top):
                return top
        return None
