"""How each file differs between two snapshots, and how much of that git accounts for."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from agentlog_hooks.adapting.diffs import Diff
from agentlog_hooks.adapting.stamps import change_time
from agentlog_hooks.worktree._hashed_lines import SNIFFED_BYTES, KnownLines
from agentlog_hooks.worktree._history import Step, has_step, steps_by_path
from agentlog_hooks.worktree._lines import diff_all, find_renames
from agentlog_hooks.worktree._scan import (
    MAX_FILE_BYTES,
    MAX_TOTAL_BYTES,
    read_content,
    stamp_of,
    without_ours,
)
from agentlog_hooks.worktree.git import Attributes, Git, object_id
from agentlog_hooks.worktree.snapshots import HASHES_SUFFIX, Snapshot, Stamp, Tree
from agentlog_writer.home import Home
from agentlog_writer.privacy.secrets import is_secret_file


class Version(NamedTuple):
    """A file in one snapshot or commit. Its content is in git's `blob`, in `copy` or nowhere."""

    blob: str | None = None
    copy: Path | None = None
    stamp: Stamp | None = None


@dataclass
class Difference:
    """One path between two snapshots. A version is None where the file does not exist."""

    path: str
    old: Version | None
    new: Version | None
    steps: list[Step]
    is_as_committed: bool
    # True if a commit had it at the first snapshot and git still tracks it, or if that is true of
    # the file that it was moved from.
    is_tracked: bool = False
    # The last time at which it can have changed, in epoch ms, and whether it did change then.
    changed_at: float = 0
    is_time_exact: bool = False
    # True if the file is older than its place in the tree: moved with a folder, or once ignored.
    is_newly_seen: bool = False
    is_same: bool = False
    # None if its lines cannot be had.
    diff: Diff | None = None
    brought: list[Diff] = field(default_factory=list)
    moved_from: str | None = None
    diff_from_former: Diff | None = None
    is_content_in_git: bool = False


class Comparison:
    """Two snapshots of one working tree.

    `logged_texts` returns what the logs hold that may be lines of some files, given their paths.
    """

    def __init__(
        self,
        home: Home,
        before: Snapshot,
        after: Snapshot,
        logged_texts: Callable[[list[str]], Iterable[str]],
    ) -> None:
        self._home = home
        self._before, self._after, self._logged_texts = before, after, logged_texts
        self.git = Git(after.top)
        self.old, self.new = before.tree(), after.tree()
        self._steps = steps_by_path(self.git, self.old, self.new)
        self._contents: dict[Version, bytes] = {}
        self._attributes: dict[str, Attributes] = {}

    def differences(self, created_by_edits: Iterable[str]) -> list[Difference]:
        """Return the paths that may have changed, leaving out what only followed HEAD."""
        old, new = self.old.entries, self.new.entries
        paths = {path for path in {*old, *new} if old.get(path) != new.get(path)}
        paths.update(p for p, steps in self._steps.items() if has_step(steps, "committed"))
        paths.update(self._come_and_gone(created_by_edits))
        candidates = without_ours(self._home, self.git.top, sorted(paths))
        found = [each for each in map(self._difference, candidates) if each]
        if found:
            self._load(found)
            self._find_renames(found)
            self._find_lines(found)
        return found

    def note_content_in_git(self, differences: list[Difference]) -> None:
        """Note which files hold a text that git has, and so may have put there."""
        blobs = {
            each.path: each.new.blob
            or object_id("blob", self._text(each.path, each.new) or b"", self.new.head or "")
            for each in differences
            if each.new
        }
        present = self.git.sizes(blobs.values())
        for each in differences:
            # Without its lines there is no telling.
            is_unreadable = each.new is not None and each.diff is None
            each.is_content_in_git = blobs.get(each.path) in present or is_unreadable

    def _come_and_gone(self, paths: Iterable[str]) -> set[str]:
        gone = {
            path
            for path in paths
            if not (os.path.isabs(path) or os.path.lexists(os.path.join(self.git.top, path)))
            and not (path in self.old.entries or path in self.new.entries)
            and not self._is_in_other_repository(path)
        }
        return gone - self.git.ignored(gone) if gone else gone

    def _is_in_other_repository(self, path: str) -> bool:
        folders = (os.path.join(self.git.top, folder) for folder in list(Path(path).parents)[:-1])
        return any(os.path.islink(f) or os.path.exists(os.path.join(f, ".git")) for f in folders)

    def _difference(self, path: str) -> Difference | None:
        steps = self._steps.get(path, [])
        entry = self.old.entries.get(path) or self.new.entries.get(path)
        committed = entry.committed if entry else None
        old = _version(self._before, self.old, path, steps[0].old if steps else committed)
        new = _version(self._after, self.new, path, steps[-1].new if steps else committed)
        stamp = (new and new.stamp) or stamp_of(self.git.top, path)
        changed_at = stamp.changed / 1e6 if stamp else None
        if old and stamp and old.stamp == stamp:
            return None  # Only staged or committed.
        if not new and changed_at and changed_at < self._after.started and not steps:
            return None  # Still there, but ignored now.
        found = Difference(path, old, new, steps, is_as_committed=path not in self.new.entries)
        was, now = self.old.entries.get(path), self.new.entries.get(path)
        was_tracked = was.is_tracked if was else bool(old)
        found.is_tracked = was_tracked and not (now and now.is_untracked)
        if new and changed_at and changed_at <= self._after.finished:
            found.changed_at = changed_at
            # The margin is for file systems that round their times to two seconds.
            margin = 2000 if changed_at % 1000 == 0 else 20
            found.is_newly_seen = changed_at < self._before.started - margin
            found.is_time_exact = not found.is_newly_seen and margin < 1000
        if not found.is_time_exact:
            found.changed_at = min(self._folder_time(found), self._after.finished)
        return found

    def _folder_time(self, found: Difference) -> float:
        """A file that was deleted, or moved with its folder, leaves a time on a folder above it."""
        if found.new and not found.is_newly_seen:
            return self._after.finished
        folder = found.path
        while folder:
            folder = posixpath.dirname(folder)
            with suppress(OSError):
                at = change_time(os.lstat(os.path.join(self.git.top, folder))) / 1e6
                if at >= self._before.started and at % 1000:
                    return at
        return self._after.finished

    def _load(self, found: list[Difference]) -> None:
        self._attributes = self.git.attributes([each.path for each in found])
        versions = [v for each in found for v in (each.old, each.new, *_brought(each)) if v]
        sizes = self.git.sizes({version.blob for version in versions if version.blob})
        wanted, room = [], MAX_TOTAL_BYTES
        for blob, size in sizes.items():
            if size <= min(room, MAX_FILE_BYTES):
                wanted.append(blob)
                room -= size
        blobs, hashed = self.git.contents(wanted), set()
        for version in versions:
            if version.blob in blobs:
                self._contents[version] = blobs[version.blob]
            elif version.copy and version.copy.exists():
                self._contents[version] = version.copy.read_bytes()
                if version.copy.suffix == HASHES_SUFFIX:
                    hashed.add(version)
        if hashed:
            self._restore(hashed, [each.path for each in found if hashed & {each.old, each.new}])

    def _restore(self, hashed: set[Version], paths: list[str]) -> None:
        texts = [text for version, text in self._contents.items() if version not in hashed]
        texts += (text.encode("utf-8", "replace") for text in self._logged_texts(paths))
        for path in paths:
            if (stamp := stamp_of(self.git.top, path)) and stamp.size <= MAX_FILE_BYTES:
                texts.append(read_content(os.path.join(self.git.top, path)) or b"")
        known = KnownLines(texts)
        for version in hashed:
            self._contents[version] = known.restore(self._contents[version])

    def _text(self, path: str, version: Version | None) -> bytes | None:
        """Return a version's text as git would store it; None if it is secret, binary or large."""
        content = self._contents.get(version) if version else b""
        attributes = self._attributes[path]
        if content is None or b"\0" in content[:SNIFFED_BYTES] or is_secret_file(path):
            return None
        if attributes.is_binary or attributes.is_filtered:
            return None
        return content.replace(b"\r\n", b"\n") if attributes.converts_newlines else content

    def _identities(self, version: Version) -> list[object]:
        """Return what a version shares with itself under another name."""
        known = (version.stamp and version.stamp[:3], version.blob, self._contents.get(version))
        return [identity for identity in known if identity]

    def _find_renames(self, found: list[Difference]) -> None:
        gone = {each.path: each.old for each in found if each.old and not each.new}
        fresh = {each.path: each.new for each in found if each.new and not each.old}
        sources: dict[object, list[str]] = {}
        for path, version in reversed(gone.items()):
            for identity in self._identities(version):
                sources.setdefault(identity, []).append(path)
        moves = {}
        for path, version in fresh.items():
            for identity in self._identities(version):
                while path not in moves and sources.get(identity):
                    if gone.pop(source := sources[identity].pop(), None):
                        moves[path] = source
        deleted, created = (
            {p: text for p, v in side.items() if p not in moves and (text := self._text(p, v))}
            for side in (gone, fresh)
        )
        moves.update(find_renames(deleted, created, self._after.folder))
        tracked = {each.path for each in found if each.is_tracked}
        for each in found:
            each.moved_from = moves.get(each.path)
            each.is_tracked |= each.moved_from in tracked

    def _find_lines(self, found: list[Difference]) -> None:
        by_path = {each.path: each for each in found}
        pairs: dict[tuple[str, object], tuple[bytes, bytes]] = {}
        for each in found:
            path = each.path
            texts = [self._text(path, v) for v in (each.old, each.new, *_brought(each))]
            each.is_same = self._is_same(each.old, each.new) or (
                bool(each.old and each.new) and texts[0] is not None and texts[0] == texts[1]
            )
            known = [text for text in texts if text is not None]
            if len(known) == len(texts):
                pairs.update(
                    ((path, n), pair) for n, pair in enumerate(zip(known[::2], known[1::2]))
                )
                source = by_path.get(each.moved_from or "")
                if source and (former := self._text(source.path, source.old)) is not None:
                    pairs[path, "former"] = (former, known[1])
        for (path, role), diff in zip(pairs, diff_all(list(pairs.values()), self._after.folder)):
            if role == "former":
                by_path[path].diff_from_former = diff
            elif role == 0:
                by_path[path].diff = diff
            else:
                by_path[path].brought.append(diff)

    def _is_same(self, old: Version | None, new: Version | None) -> bool:
        if not (old and new):
            return old == new
        content = self._contents.get(old)
        if content is not None and new in self._contents:
            return content == self._contents[new]
        return any(identity in self._identities(new) for identity in self._identities(old))


def _version(snapshot: Snapshot, tree: Tree, path: str, committed: str | None) -> Version | None:
    entry = tree.entries.get(path)
    if not entry:
        return Version(committed) if committed else None
    copy = snapshot.folder / entry.copy_name(path)
    return Version(entry.staged, copy, entry.stamp) if entry.stamp else None


def _brought(difference: Difference) -> list[Version | None]:
    """Return the old and the new version of each step that git brought in, one after another."""
    steps = (step for step in difference.steps if step.kind == "brought")
    return [Version(blob) if blob else None for step in steps for blob in (step.old, step.new)]
