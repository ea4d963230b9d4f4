"""Tying folders to repositories by the evidence of their sessions."""

from __future__ import annotations

import posixpath
from collections.abc import Collection, Iterable, Iterator

from agentlog_hooks.capture.projects.evidence import Evidence
from agentlog_hooks.capture.projects.project import Match, Project
from agentlog_writer.home import Home
from agentlog_writer.home.repositories import Repository
from agentlog_writer.home.ties import Ties, needs_evidence

# Each search reads part of a history, and a folder of an unrelated project never matches.
_MAX_SESSIONS_SEARCHED_FOR_EDITS = 8


class Matcher:
    """Judges evidence for the `wanted` repositories. The other `known` ones may fit it better."""

    def __init__(
        self, home: Home, known: Iterable[Repository], wanted: Collection[str], ties: Ties
    ) -> None:
        self._home = home
        self._projects = {entry.key: Project(home, entry, ties) for entry in known}
        self._wanted = [project for key, project in self._projects.items() if key in wanted]
        self._roots = [project.repository.root for project in self._wanted]

    def find_ties(self, folder: str, sessions: list[Evidence]) -> Iterator[tuple[str, str]]:
        """Yield (folder, repository key) for each tie that the sessions of one folder support.

        Their edits may tie another folder: the top of the checkout, or one that they wrote into.
        """
        is_unknown = needs_evidence(self._home, folder, self._roots)
        for project in self._wanted:
            key = project.repository.key
            if is_unknown and any(self._supports(evidence, project) for evidence in sessions):
                yield folder, key
                continue
            fitting = [
                e for e in sessions if not is_unknown or project.match(e) != Match.OTHER_PROJECT
            ]
            if top := self._folder_of_edits(fitting, project):
                yield top, key

    def names_another_project(self, evidence: Evidence, key: str) -> bool:
        """Tell whether a session was not a repository's, as when a tied path is used again."""
        if not (project := self._projects.get(key)):
            return False
        match = project.match(evidence)
        return match == Match.OTHER_PROJECT or (
            match < Match.SAME_PROJECT and self._has_rival(evidence, project, Match.SAME_PROJECT)
        )

    def _supports(self, evidence: Evidence, project: Project) -> bool:
        match = project.match(evidence)
        return match == Match.SAME_PROJECT or (
            match == Match.SHARED_HISTORY and not self._has_rival(evidence, project, match)
        )

    def _has_rival(self, evidence: Evidence, project: Project, at_least: Match) -> bool:
        return any(
            other.match(evidence) >= at_least
            for other in self._projects.values()
            if self._may_be_rival(other, project)
        )

    def _may_be_rival(self, other: Project, project: Project) -> bool:
        if other.origin and other.origin == project.origin:
            return False
        # A fork that is wanted only for its config must not lose its sessions to a stop.
        only_one_is_stopped = project.repository.has_stops and not other.repository.has_stops
        return other not in self._wanted or only_one_is_stopped

    def _folder_of_edits(self, sessions: list[Evidence], project: Project) -> str | None:
        unplaced = [
            {f: e for f, e in evidence.edits.items() if self._is_unknown(posixpath.dirname(f))}
            for evidence in sessions
        ]
        for edits in sorted(unplaced, key=len, reverse=True)[:_MAX_SESSIONS_SEARCHED_FOR_EDITS]:
            if (top := project.folder_of_edits(edits)) and self._is_unknown(top):
                return top
        return None

    def _is_unknown(self, folder: str) -> bool:
        return needs_evidence(self._home, folder, self._roots)
