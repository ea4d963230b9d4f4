"""One file's lines, joined to the logged changes that wrote them and the commits they are in."""

from __future__ import annotations

from bisect import bisect_left

from agentlog_query.provenance._changes import Logged, first_session_at, follow_back
from agentlog_query.provenance._fingerprinted import with_recovered_diffs
from agentlog_query.provenance._git import (
    Rename,
    Version,
    committed_versions,
    content_at,
    uncommitted_version,
)
from agentlog_query.provenance._hunks import Hunk, is_telling, keys_of, parse_hunks
from agentlog_query.provenance._matching import Credit, credit_lines
from agentlog_query.provenance._weave import Weave
from agentlog_query.warehouse import Warehouse
from agentlog_writer.home.checkouts import Checkout

# Keys, each with True if it was added and False if it was removed.
_Signed = set[tuple[bool, bytes]]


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
        self.names, changes = follow_back(warehouse, checkout, [path], renames)
        self.length = len(keys)
        self.weave = Weave(keys, versions)
        self.changes = with_recovered_diffs(changes, self.weave)

    def credits(self, keys: list[bytes]) -> dict[int, Credit]:
        return credit_lines(self.weave, self.changes, self.path, keys)

    def landings(self, changes: list[Logged]) -> dict[int, list[int]]:
        """Return the versions that each change, by its row, is part of."""
        hunks = {change.row: parse_hunks(change.diff or b"") for change in changes}
        added = [key for each in hunks.values() for hunk in each for key in hunk.added]
        found: dict[int, set[int]] = {}
        unclaimed = [_signed(version.hunks) for version in self.weave.versions]
        for line, (change, version) in self.credits(added).items():
            found.setdefault(change.row, set()).add(version)
            unclaimed[version].discard((True, self.weave.keys[line]))
        return {
            change.row: sorted(found.get(change.row, ()))
            or self._landing(change, _signed(hunks[change.row]), unclaimed)
            for change in changes
        }

    def _landing(self, change: Logged, own: _Signed, unclaimed: list[_Signed]) -> list[int]:
        """Place a change with no line of its own: it removed or moved some, or has no diff."""
        weave = self.weave
        later = range(bisect_left(weave.committed, change.began), len(weave.versions))
        if own:
            own = {each for each in own if is_telling(each[1])} or own
            return [n for n in later if 2 * len(own & unclaimed[n]) > len(own)][:1]
        if change.moved_from:
            return [n for n in later if weave.versions[n].renamed_from == change.moved_from][:1]
        # Only its time can tell, and a rebase keeps only the time of authoring.
        return [n for n in later if weave.authored[n] >= change.began][:1]


def _signed(hunks: list[Hunk]) -> _Signed:
    removed = {(False, key) for hunk in hunks for key in hunk.removed}
    return removed | {(True, key) for hunk in hunks for key in hunk.added}
