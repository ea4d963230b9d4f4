"""Line tracing: which logged change wrote each line of a file, and in which commit it arrived.

Logs and git know nothing of each other, so they are joined by content and time.

key          A line's bytes without white space. Lines are compared by their keys.
distinctive  A line that says something, unlike a *generic* one such as `}` or `else:`.
weight       The number of distinctive lines in a block.
hunk         Neighbouring lines that a diff removes and adds.
version      The file at one commit, or in the working tree. They are numbered oldest first.
position     Where a line stands in one version, from 0.
line id      A number that a line keeps from version to version, even if moved or re-indented.
logged line  A line that a logged change added, known by its *index* among all those of the file.
candidate    Consecutive logged lines that equal consecutive lines of one version.
credit       The finding that one logged change wrote one line.

For example, at 10:00 a session logs a change that adds three lines, with the indexes 1 to 3. A
person commits them at 10:05, and at 11:00 commits a guard of their own above them:

    logged at 10:00      version 0, at 10:05      version 1, at 11:00
    1  if (expired) {    id 3  if (expired) {     id 0  if (!user) {
    2    refresh();      id 4    refresh();       id 1    return;
    3  }                 id 5  }                  id 2  }
                                                  id 3  if (expired) {
                                                  id 4    refresh();
                                                  id 5  }

1. `_line_history` undoes git's diffs, newest first, and so learns that version 1 added the line
   ids 0 to 2, and version 0 the ids 3 to 5.
2. `_logged_lines` lists the logged lines, and notes which were only moved or were later removed.
3. `_candidates` looks for each distinctive logged line among those that versions added after
   10:00, and widens each hit. That gives one candidate: indexes 1 to 3 in version 0, of weight 2.
4. `_matching` accepts candidates, the best first. Ids 3 to 5 are credited to the change. Id 2 also
   equals a logged line, but it is generic and in no candidate, so it stays blank.

Before that, `_former_names` finds renames that git cannot see, and `_partial_lines` and
`_fingerprinted` recover lines that the log holds only in part.
Afterwards, `_moves` follows code that came from another file.
"""

from __future__ import annotations

from collections.abc import Collection

from agentlog_query.provenance._changes import ChangeFinder, StoredChange
from agentlog_query.provenance._fingerprinted import with_recovered_diffs
from agentlog_query.provenance._former_names import unseen_renames
from agentlog_query.provenance._git import (
    Rename,
    Version,
    commit_before,
    committed_versions,
    content_at,
    uncommitted_version,
)
from agentlog_query.provenance._hunks import Hunk, is_distinctive, keys_of
from agentlog_query.provenance._line_history import VERSIONS_TRIED, LineHistory
from agentlog_query.provenance._matching import Credit, credit_lines
from agentlog_query.provenance._moves import MovesBetweenFiles
from agentlog_query.provenance._published import published_commits
from agentlog_query.sqlite.sql_parts import select_values

# A line such as `}` keeps its credit only this near a distinctive line of the same session.
_NEARBY = 12

# Keys, each with True if it was added and False if it was removed.
_SignedKeys = set[tuple[bool, bytes]]


class Trace:
    """The file with `content` in the working tree, or else the file at a commit."""

    def __init__(
        self, finder: ChangeFinder, path: str, content: bytes | None = None, commit: str = "HEAD"
    ) -> None:
        self.finder, self.path, self._revision = finder, path, commit
        self._others: dict[tuple[str, str], Trace] = {}
        _, top, has_git = finder.checkout
        versions = []
        if content is None:
            keys = keys_of((content_at(top, commit, path) if has_git else None) or b"")
        else:
            keys = keys_of(content)
            whole = Version(None, [Hunk(0, [], keys)], path)
            versions.append(uncommitted_version(top, path, keys) if has_git else whole)
        if has_git:
            name = (versions[0].renamed_from if versions else None) or path
            versions += committed_versions(top, name, commit, finder.logged_since)
        renames = [Rename(old, v.path, v.committed_at) for v in versions if (old := v.renamed_from)]
        self.keys, self.history = keys, LineHistory(keys, versions)
        self.names, changes = finder.through_renames([path], renames)
        if unseen := list(unseen_renames(finder, self.history, changes)):
            self.names, changes = finder.through_renames([path], renames + unseen)
        self.changes = with_recovered_diffs(changes, self.history)
        self._note_published_versions()

    def _note_published_versions(self) -> None:
        numbers = {v.commit: n for n, v in enumerate(self.history.versions) if v.commit}
        tops = select_values({change.top_session for change in self.changes})
        sessions = tops.inside("s.root_session_id IN ({})")
        for top, _, commit in published_commits(self.finder.warehouse, sessions, [*numbers]):
            self.history.published.add((top, numbers[commit]))

    def own_changes(self) -> list[StoredChange]:
        """After a rename the old name is another file's, except on a branch merged later."""
        after_rename = [change for change in self.changes if change.at > self.names[change.name]]
        landed = self.versions_holding([change for change in after_rename if change.diff])
        of_another_file = {change.row for change in after_rename if not landed.get(change.row)}
        return [change for change in self.changes if change.row not in of_another_file]

    def line_credits(self, wanted: Collection[int] | None = None) -> dict[int, Credit]:
        """Return who wrote each line that has a known author, by its position; or some lines."""
        keys, history = self.keys, self.history
        wanted = range(len(keys)) if wanted is None else [n for n in wanted if n < len(keys)]
        credits = credit_lines(history, self.changes, self.path, keys) if wanted else {}
        authors = [credits[n].change if n in credits else None for n in range(len(keys))]
        # Following code into other files is slow, so it is done only for the lines that matter.
        near = set(wanted)
        for n in wanted if len(near) < len(keys) else ():
            near.update(() if is_distinctive(keys[n]) else range(n - _NEARBY, n + _NEARBY + 1))
        moves = MovesBetweenFiles(self.finder, self._other_file)
        writers = {credits[n].change.row for n in near if n in credits and n < len(keys)}
        moves.follow_logged(keys, authors, writers)
        if self.finder.checkout.common_git_dir:
            unexplained = [n for n in range(len(keys)) if n not in credits]
            versions = {history.first_version(n) for n in near.intersection(unexplained)}
            lines = [n for n in unexplained if history.first_version(n) in versions]
            moves.follow_committed(keys, authors, lines, history)
        sessions = [c.session if c and is_distinctive(k) else None for c, k in zip(authors, keys)]
        return {
            n: Credit(change, credits[n].version if n in credits else history.first_version(n) or 0)
            for n in wanted
            if (change := authors[n])
            and change.session in sessions[max(n - _NEARBY, 0) : n + _NEARBY + 1]
        }

    def _other_file(self, path: str, at: int) -> tuple[LineHistory, list[StoredChange]]:
        _, top, has_git = self.finder.checkout
        if not (commit := has_git and commit_before(top, self._revision, at)):
            return LineHistory([], []), []
        if (path, commit) not in self._others:
            self._others[path, commit] = Trace(self.finder, path, commit=commit)
        return self._others[path, commit].history, self._others[path, commit].changes

    def versions_holding(self, changes: list[StoredChange]) -> dict[int, list[int]]:
        """Return the versions that hold part of each change, by the change's row."""
        if not changes:
            return {}
        hunks = {change.row: change.hunks() for change in changes}
        added = [key for each in hunks.values() for hunk in each for key in hunk.added]
        found: dict[int, set[int]] = {}
        reached = set(self.history.published)
        unclaimed = [_signed(version.hunks) for version in self.history.versions]
        credits = credit_lines(self.history, self.changes, self.path, added)
        for line, (change, version) in credits.items():
            found.setdefault(change.row, set()).add(version)
            unclaimed[version].discard((True, self.history.keys[line]))
            reached.add((change.top_session, version))
        return {
            change.row: sorted(found.get(change.row, ()))
            or self._guess_version(change, _signed(hunks[change.row]), unclaimed, reached)
            for change in changes
        }

    def _guess_version(
        self,
        change: StoredChange,
        own: _SignedKeys,
        unclaimed: list[_SignedKeys],
        reached: set[tuple[str, int]],
    ) -> list[int]:
        """For a change credited with no line: it removed or moved some, or has no diff.

        `reached` has each top-level session with the versions that hold other work of its own.
        """
        history = self.history
        later = history.versions_since(change.began)
        if own:
            own = {each for each in own if is_distinctive(each[1])} or own
            # Much later, someone else may well remove the same lines.
            likely = (
                n
                for n in later
                if n in later[:VERSIONS_TRIED] or (change.top_session, n) in reached
            )
            return [n for n in likely if 2 * len(own & unclaimed[n]) > len(own)][:1]
        if change.moved_from:
            return [n for n in later if history.versions[n].renamed_from == change.moved_from][:1]
        # Only its time can tell, and a rebase keeps only the time of authoring.
        return [n for n in later if history.authored_at[n] >= change.began][:1]


def _signed(hunks: list[Hunk]) -> _SignedKeys:
    removed = {(False, key) for hunk in hunks for key in hunk.removed}
    return removed | {(True, key) for hunk in hunks for key in hunk.added}
