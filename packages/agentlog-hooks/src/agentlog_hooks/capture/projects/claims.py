"""How strong a claim a checkout here has to a session that ran somewhere else."""

from __future__ import annotations

import posixpath
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from agentlog_hooks.capture.projects.evidence import AddedLines, ProjectEvidence, is_boilerplate
from agentlog_hooks.capture.projects.history import GitHistory
from agentlog_writer.home.checkouts import has_same_path
from agentlog_writer.home.paths import is_absolute, upwards
from agentlog_writer.home.projects import KnownCheckout, SessionPlace, is_hosted

ORIGIN, ADDRESS, COMMITS, EDITS = "origin", "push or pull request", "commits", "edits"


class LoggedSession:
    """What the logs hold of a session, with those of its subagents that ran in the same `folder`.

    `read` returns the files that it changed, by absolute path, each with whether it existed before.
    With `with_lines`, it also adds the edits to `evidence`. Most sessions never need that.
    """

    def __init__(
        self,
        folder: str,
        cwd: str,
        named: str | None,
        read: Callable[[LoggedSession, bool], dict[str, bool]],
    ) -> None:
        self.folder, self.cwd, self._read = folder, cwd, read
        # The project that its header or its checkout gives.
        self.named = named
        self.places: list[SessionPlace] = []
        # Of the commands that ran in its folder or above, and of those that ran below.
        self.evidence, self.evidence_below = ProjectEvidence(), ProjectEvidence()

    @property
    def started_at(self) -> int:
        return min(place.started_at for place in self.places)

    @cached_property
    def files(self) -> dict[str, bool]:
        return {
            f: existed for f, existed in self._read(self, False).items() if not is_boilerplate(f)
        }

    @cached_property
    def edits(self) -> dict[str, AddedLines]:
        self._read(self, True)
        return self.evidence.edits


class Claim(NamedTuple):
    """Of two claims to one session, the one with the greater `strength` wins."""

    reason: str
    strength: tuple[int, ...]
    # The top of the checkout, if edits show it.
    top: str | None = None
    # False if the evidence may be of a checkout somewhere below the session's folder.
    covers_folder: bool = True


class Claimant:
    """A checkout here, which may be of the project that some of `sessions` worked on."""

    def __init__(
        self, project: str, checkout: KnownCheckout, git_dir: str, sessions: Sequence[LoggedSession]
    ) -> None:
        self.project, self.checkout, self._sessions = project, checkout, sessions
        self.history = GitHistory(checkout.root, git_dir)
        self._own_ids = {project, checkout.project, *checkout.former_projects}
        self._claims: dict[LoggedSession, Claim | None] = {}

    @cached_property
    def files(self) -> set[str]:
        return self.history.file_names(min(session.started_at for session in self._sessions))

    def names_another(self, session: LoggedSession) -> bool:
        """Tell whether a session's origin, first commit, pushes or pull requests rule this out."""
        named, origin = session.named, self.checkout.state.origin
        if not named or named in self._own_ids:
            return not named and self._address_is_ours(session.evidence) is False
        if is_hosted(named):
            if is_hosted(self.project):
                return not has_same_path(named, self.project)
            # A mirror on this machine may be of any origin. With none, it may be from a template.
            return not (origin or self._has_name_of(named))
        if is_absolute(named):
            return bool(origin) and named != session.folder and not is_hosted(self.project)
        return bool(self.checkout.root_commits) and named not in self.checkout.root_commits

    def claim(self, session: LoggedSession) -> Claim | None:
        """Return the claim that costs least to find, from a session's origin to its edits."""
        if session not in self._claims:
            self._claims[session] = self.quick_claim(session) or self._claim_by_edits(session)
        return self._claims[session]

    def quick_claim(self, session: LoggedSession) -> Claim | None:
        """Return a claim by anything but edits."""
        if session.named in self._own_ids and is_hosted(self.project):
            return Claim(ORIGIN, (4,))
        if self.names_another(session):
            return None
        if self._address_is_ours(session.evidence):
            return Claim(ADDRESS, (3, bool(self._own_ids & session.evidence.pushes)))
        if self._may_be_inherited(session):
            return None
        for evidence in (session.evidence, session.evidence_below):
            if commits := self.history.count_commits(evidence.logged_commits):
                strength = 2, commits, not self._inherited_until
                return Claim(COMMITS, strength, covers_folder=evidence is session.evidence)
        # An origin that cannot be compared with ours, as with an alias for its host. Neither its
        # name nor a shared commit would be enough alone.
        has_name = session.named and is_hosted(session.named) and self._has_name_of(session.named)
        if has_name and self.history.has_any_commit(session.evidence.seen_commits):
            return Claim(ORIGIN, (0,))
        return None

    def known_files(self, session: LoggedSession) -> int:
        """Count the files that a session changed and that this project has had, under any top."""
        return sum(any(self.tops_of(file)) for file in session.files)

    def tops_of(self, file: str) -> Iterable[str]:
        """Yield each folder from which a file's path is that of a file here."""
        return (top for top in list(upwards(file))[1:] if file[len(top) + 1 :] in self.files)

    def top_around(self, folder: str, sessions: Iterable[LoggedSession]) -> str | None:
        """Return the top of the checkout that a folder was in, by the names of changed files."""
        above, files = set(upwards(folder)), {f for session in sessions for f in session.files}
        votes = Counter(top for file in files for top in self.tops_of(file) if top in above)
        # A longer path is less likely to match by chance.
        return max(votes, key=lambda top: (votes[top], -len(top)), default=None)

    def changed_only_unknown_files(self, session: LoggedSession) -> bool:
        """Tell whether it changed several files that were there, and none that we have had."""
        inside = [
            was for file, was in session.files.items() if file.startswith(session.folder + "/")
        ]
        return sum(inside) > 1 and bool(self.files) and not self.known_files(session)

    def _claim_by_edits(self, session: LoggedSession) -> Claim | None:
        if not session.files or self.names_another(session) or self._may_be_inherited(session):
            return None
        if not self.known_files(session):
            return None
        found, folder = self.history.find_edits(session.edits), session.folder
        if not found or found.were_copied:
            return None
        strength = 1, not found.are_in_first_commit, not self._inherited_until
        if found.top in upwards(folder):
            return Claim(EDITS, strength, found.top)
        # It started above the checkout. Most of what it wrote there must be this project's.
        below = [file for file in session.edits if file.startswith(f"{folder}/")]
        if below and 2 * sum(file.startswith(f"{found.top}/") for file in below) > len(below):
            return Claim(EDITS, strength, found.top, covers_folder=False)
        return None

    def _address_is_ours(self, evidence: ProjectEvidence) -> bool | None:
        """Return None if it names none that compares. From a fork, pull requests go upstream."""
        for addresses in (evidence.pushes, evidence.addresses):
            if not self._own_ids.isdisjoint(addresses):
                return True
            # Another host may be where the project is deployed, or an alias.
            host = self.project.partition("/")[0]
            if is_hosted(self.project) and any(a.startswith(f"{host}/") for a in addresses):
                return False
        return None

    def _has_name_of(self, address: str) -> bool:
        name = re.escape(posixpath.basename(address))
        own = f"{posixpath.basename(self.checkout.root)} {self.checkout.state.origin}".lower()
        return bool(re.search(rf"(?<![\w-]){name}(?![\w-])", own))

    def _may_be_inherited(self, session: LoggedSession) -> bool:
        is_alias = bool(session.named and has_same_path(session.named, self.project))
        return session.started_at <= self._inherited_until and not is_alias

    @cached_property
    def _inherited_until(self) -> int:
        """Up to this epoch ms the history was another project's, as a fork's is. Else 0.

        That shows when sessions which name another origin made commits that are here, and none
        names this one.
        """
        sessions = self._sessions
        self.history.look_up(
            commit
            for session in sessions
            for evidence in (session.evidence, session.evidence_below)
            for commit in (*evidence.logged_commits, *evidence.seen_commits)
        )
        if any(s.named in self._own_ids or self._address_is_ours(s.evidence) for s in sessions):
            return 0
        others = (s for s in sessions if is_hosted(s.named or "/") or not s.named)
        return max(
            (
                session.started_at
                for session in others
                if self.names_another(session)
                and self.history.count_commits(session.evidence.logged_commits)
            ),
            default=0,
        )
