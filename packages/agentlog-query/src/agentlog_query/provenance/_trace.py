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

Before that, `_partial_lines` and `_fingerprinted` recover lines that the log holds only in part.
Afterwards, `_moves` follows code that came from another file.
"""

from __future__ import annotations

from agentlog_query.provenance._changes import (
    StoredChange,
    changes_through_renames,
    first_session_at,
)
from agentlog_query.provenance._fingerprinted import with_recovered_diffs
from agentlog_query.provenance._git import (
    Rename,
    Version,
    committed_versions,
    content_at,
    uncommitted_version,
)
from agentlog_query.provenance._hunks import Hunk, is_distinctive, keys_of, parse_hunks
from agentlog_query.provenance._line_history import LineHistory
from agentlog_query.provenance._matching import Credit, credit_lines
from agentlog_query.warehouse import Warehouse
from agentlog_writer.home.checkouts import Checkout

# Keys, each with True if it was added and False if it was removed.
_SignedKeys = set[tuple[bool, bytes]]


class Trace:
    """The file with `content` in the working tree, or else the file at a commit."""

    def __init__(
        self,
        warehouse: Warehouse,
        checkout: Checkout,
        path: str,
        content: bytes | None = None,
        commit: str = "HEAD",
    ) -> None:
        self.checkout, self.path = checkout, path
        top, has_git = checkout.top, bool(checkout.common_git_dir)
        versions = []
        if content is None:
            keys = keys_of((content_at(top, commit, path) if has_git else None) or b"")
        else:
            keys = keys_of(content)
            whole = Version(None, [Hunk(0, [], keys)], path)
            versions.append(uncommitted_version(top, path, keys) if has_git else whole)
        if has_git:
            name = (versions[0].renamed_from if versions else None) or path
            since = first_session_at(warehouse, checkout.root)
            versions += committed_versions(top, name, commit, since)
        renames = [
            Rename(v.renamed_from, v.path, v.commit.committed_at if v.commit else None)
            for v in versions
            if v.renamed_from
        ]
        self.names, changes = changes_through_renames(warehouse, checkout, [path], renames)
        self.length = len(keys)
        self.history = LineHistory(keys, versions)
        self.changes = with_recovered_diffs(changes, self.history)

    def credits(self, keys: list[bytes]) -> dict[int, Credit]:
        return credit_lines(self.history, self.changes, self.path, keys)

    def versions_holding(self, changes: list[StoredChange]) -> dict[int, list[int]]:
        """Return the versions that hold part of each change, by the change's row."""
        hunks = {change.row: parse_hunks(change.diff or b"") for change in changes}
        added = [key for each in hunks.values() for hunk in each for key in hunk.added]
        found: dict[int, set[int]] = {}
        unclaimed = [_signed(version.hunks) for version in self.history.versions]
        for line, (change, version) in self.credits(added).items():
            found.setdefault(change.row, set()).add(version)
            unclaimed[version].discard((True, self.history.keys[line]))
        return {
            change.row: sorted(found.get(change.row, ()))
            or self._guess_version(change, _signed(hunks[change.row]), unclaimed)
            for change in changes
        }

    def _guess_version(
        self, change: StoredChange, own: _SignedKeys, unclaimed: list[_SignedKeys]
    ) -> list[int]:
        """For a change credited with no line: it removed or moved some, or has no diff."""
        history = self.history
        later = history.versions_since(change.began)
        if own:
            own = {each for each in own if is_distinctive(each[1])} or own
            return [n for n in later if 2 * len(own & unclaimed[n]) > len(own)][:1]
        if change.moved_from:
            return [n for n in later if history.versions[n].renamed_from == change.moved_from][:1]
        # Only its time can tell, and a rebase keeps only the time of authoring.
        return [n for n in later if history.authored_at[n] >= change.began][:1]


def _signed(hunks: list[Hunk]) -> _SignedKeys:
    removed = {(False, key) for hunk in hunks for key in hunk.removed}
    return removed | {(True, key) for hunk in hunks for key in hunk.added}
