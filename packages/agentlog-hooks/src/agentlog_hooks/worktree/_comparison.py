"""What two of our own snapshots show: how each file differs, and what git did to it."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from agentlog_format import Op
from agentlog_hooks.worktree._hashed_lines import known_lines, restore_lines
from agentlog_hooks.worktree._lines import diff_all, find_renames
from agentlog_hooks.worktree._scan import (
    MAX_FILE_BYTES,
    MAX_TOTAL_BYTES,
    FileStamp,
    TreeEntry,
    read_content,
    read_hashes,
    read_tree,
    stamp_of,
    without_agentlog_files,
)
from agentlog_hooks.worktree.activity import Activity
from agentlog_hooks.worktree.git import Attributes, Git, object_id
from agentlog_hooks.worktree.git_commands import GitCommands
from agentlog_hooks.worktree.head_moves import moves_between_snapshots, stashed_paths
from agentlog_hooks.worktree.observations import (
    COARSE_CLOCK_SLACK_MS,
    LoggedEdit,
    Observation,
    ObservedChange,
    time_of_change,
)
from agentlog_hooks.worktree.snapshots import TreeSnapshot
from agentlog_writer.home import Home
from agentlog_writer.home.git import is_binary
from agentlog_writer.privacy.secret_files.names import is_secret_file


class FileVersion(NamedTuple):
    """A file in one snapshot or commit. Its content is in git's `blob`, in `copy` or nowhere.

    Of an untracked file there are only `hashes`.
    """

    blob: str | None = None
    copy: Path | None = None
    stamp: FileStamp | None = None
    hashes: bytes | None = None


class _VersionedChange(ObservedChange, kw_only=True):
    """A change with its two versions. A version is None where the file does not exist."""

    old: FileVersion | None
    new: FileVersion | None

    def versions(self) -> list[FileVersion | None]:
        """Return its old and its new version, and then those of each checkout."""
        blobs = (b for m in self.head_moves if m.kind == "checkout" for b in (m.old, m.new))
        return [self.old, self.new, *(FileVersion(blob) if blob else None for blob in blobs)]


class Comparison:
    """Two snapshots of one working tree."""

    def __init__(
        self, home: Home, before: TreeSnapshot, after: TreeSnapshot, activity: Activity
    ) -> None:
        self._home, self._before, self._after, self._activity = home, before, after, activity
        self._git = Git(after.top)
        self._old, self._new = read_tree(before.folder), read_tree(after.folder)
        self._old_hashes = read_hashes(before.folder, self._old)
        self._new_hashes = read_hashes(after.folder, self._new)
        self._moves = moves_between_snapshots(self._git, self._old, self._new)
        self._contents: dict[FileVersion, bytes] = {}
        self._attributes: dict[str, Attributes] = {}

    def observe(self) -> Observation:
        before, after = self._before, self._after
        commands = (run for run in self._activity.calls if run.command is not None)
        runs = [run for run in commands if run.overlaps(before.started, after.started)]
        asked = GitCommands([run.command or "" for run in runs if run.may_write])
        stashed = stashed_paths(self._git, self._old, self._new, any_stash=asked.applies_stash)
        found = [each for each in map(self._difference, self._paths()) if each]
        if found:
            self._load(found)
            self._find_renames(found)
            self._find_lines(found)
        if asked.may_copy_files:
            self._find_content_in_git(found)
        for each in found:
            each.edits, each.is_stashed = self._edits(each.path), each.path in stashed
        return Observation(
            via="snapshot",
            id=f"snapshot:{after.started}",
            top=after.top,
            began=before.started,
            ended=after.started,
            runs=runs,
            changes=list(found),
            was_merging=self._old.is_merging,
            is_merging=self._new.is_merging,
            ends_in_turn=after.phase in ("tool", "stop"),
            own_calls=[run for run in self._activity.calls if run.is_own],
        )

    def _paths(self) -> list[str]:
        """Return the paths that may have changed, leaving out what only followed HEAD."""
        old, new = self._old.entries, self._new.entries
        paths = {path for path in {*old, *new} if old.get(path) != new.get(path)}
        for path, moves in self._moves.items():
            if any(move.kind == "commit" for move in moves):
                paths.add(path)
        return without_agentlog_files(
            self._home, self._git.top, sorted(paths | self._created_and_deleted())
        )

    def _edits(self, path: str) -> list[LoggedEdit]:
        """Return a file's logged edits. One that ran during a snapshot may be on either side."""
        before, after = self._before, self._after
        return [
            edit
            if before.finished <= edit.run.started and edit.run.ended <= after.started
            else edit._replace(op=None, diff=None)
            for edit in self._activity.edits.get(path, ())
            if edit.run.overlaps(before.started, after.finished)
        ]

    def _find_content_in_git(self, found: list[_VersionedChange]) -> None:
        """Note which files hold a text that git has, and so may have put there."""
        blobs = {
            each.path: each.new.blob
            or object_id("blob", self._text(each.path, each.new) or b"", self._new.head or "")
            for each in found
            if each.new
        }
        present = self._git.sizes(blobs.values())
        for each in found:
            # Without its lines there is no telling.
            is_unreadable = each.exists and each.diff is None
            each.is_content_in_git = blobs.get(each.path) in present or is_unreadable

    def _created_and_deleted(self) -> set[str]:
        """Return the files that an editing tool created, but that neither snapshot has."""
        gone = {
            path
            for path in self._activity.edits
            if any(edit.op == "created" and edit.run.is_own for edit in self._edits(path))
            and not (os.path.isabs(path) or os.path.lexists(os.path.join(self._git.top, path)))
            and not (path in self._old.entries or path in self._new.entries)
            and not self._is_in_other_repository(path)
        }
        return gone - self._git.ignored(gone) if gone else gone

    def _is_in_other_repository(self, path: str) -> bool:
        folders = (os.path.join(self._git.top, folder) for folder in list(Path(path).parents)[:-1])
        return any(os.path.islink(f) or os.path.exists(os.path.join(f, ".git")) for f in folders)

    def _difference(self, path: str) -> _VersionedChange | None:
        moves = self._moves.get(path, [])
        was, now = self._old.entries.get(path), self._new.entries.get(path)
        committed = entry.committed if (entry := was or now) else None
        blobs = (moves[0].old, moves[-1].new) if moves else (committed, committed)
        old = _version(self._before, was, path, blobs[0], self._old_hashes.get(path))
        new = _version(self._after, now, path, blobs[1], self._new_hashes.get(path))
        stamp = (new and new.stamp) or stamp_of(self._git.top, path)
        changed_at = stamp.changed / 1e6 if stamp else None
        if old and stamp and old.stamp == stamp:
            return None  # Only staged or committed.
        if not new and changed_at and changed_at < self._after.started and not moves:
            return None  # Still there, but ignored now.
        op: Op = "modified" if bool(old) == bool(new) else "created" if new else "deleted"
        found = _VersionedChange(path, op, old=old, new=new, exists=bool(new), head_moves=moves)
        found.matches_head = not now
        was_tracked = was.is_tracked if was else bool(old)
        found.is_tracked = was_tracked and not (now and now.is_untracked)
        if new and changed_at and changed_at <= self._after.finished:
            found.changed_at = changed_at
            is_coarse = changed_at % 1000 == 0
            margin = COARSE_CLOCK_SLACK_MS if is_coarse else 20
            found.is_newly_seen = changed_at < self._before.started - margin
            found.is_time_exact = not (found.is_newly_seen or is_coarse)
        if not found.is_time_exact:
            found.changed_at = min(self._folder_time(found), self._after.finished)
        return found

    def _folder_time(self, found: _VersionedChange) -> float:
        """A file that was deleted, or moved with its folder, leaves a time on a folder above it."""
        if found.new and not found.is_newly_seen:
            return self._after.finished
        folder = found.path
        while folder:
            folder = posixpath.dirname(folder)
            at = time_of_change(os.path.join(self._git.top, folder))
            if at and at >= self._before.started and at % 1000:
                return at
        return self._after.finished

    def _load(self, found: list[_VersionedChange]) -> None:
        self._attributes = self._git.attributes([each.path for each in found])
        versions = [version for each in found for version in each.versions() if version]
        sizes = self._git.sizes({version.blob for version in versions if version.blob})
        wanted, bytes_left = [], MAX_TOTAL_BYTES
        for blob, size in sizes.items():
            if size <= min(bytes_left, MAX_FILE_BYTES):
                wanted.append(blob)
                bytes_left -= size
        blobs = self._git.contents(wanted)
        hashed: dict[FileVersion, bytes] = {}
        for version in versions:
            if version.blob in blobs:
                self._contents[version] = blobs[version.blob]
            elif version.hashes:
                hashed[version] = version.hashes
            elif version.copy and version.copy.exists():
                self._contents[version] = version.copy.read_bytes()
        if paths := [each.path for each in found if each.old in hashed or each.new in hashed]:
            known = known_lines(self._known_texts(paths))
            self._contents |= {v: restore_lines(hashes, known) for v, hashes in hashed.items()}

    def _known_texts(self, paths: list[str]) -> Iterator[bytes]:
        """Yield what git, the logs and the disk hold that may be lines of some files."""
        yield from self._contents.values()
        logged = [run.text for run in self._activity.calls if run.is_own]
        for edit in (edit for path in paths for edit in self._activity.edits.get(path, ())):
            text = re.sub(r"(?m)^.", "", edit.diff or "")
            # Claude Code reports a tab as two spaces, and several clients drop carriage returns.
            with_tabs = re.sub(r"(?m)^(?:  )+", lambda spaces: "\t" * (len(spaces[0]) // 2), text)
            for spelling in (text, with_tabs):
                logged += (spelling, spelling.replace("\n", "\r\n") + "\r")
        yield from (text.encode("utf-8", "replace") for text in logged)
        for path in paths:
            if (stamp := stamp_of(self._git.top, path)) and stamp.size <= MAX_FILE_BYTES:
                yield read_content(os.path.join(self._git.top, path)) or b""

    def _text(self, path: str, version: FileVersion | None) -> bytes | None:
        """Return a version's text as git would store it; None if it is secret, binary or large."""
        content = self._contents.get(version) if version else b""
        attributes = self._attributes[path]
        if content is None or is_binary(content) or is_secret_file(path):
            return None
        if attributes.is_binary or attributes.is_filtered:
            return None
        return content.replace(b"\r\n", b"\n") if attributes.converts_newlines else content

    def _identities(self, version: FileVersion) -> list[object]:
        """Return what a version shares with itself under another name."""
        known = (version.stamp and version.stamp[:3], version.blob, self._contents.get(version))
        return [identity for identity in known if identity]

    def _find_renames(self, found: list[_VersionedChange]) -> None:
        """Pair the files that moved unchanged, and then ask git for those that are similar."""
        gone = {each.path: each.old for each in found if each.old and not each.new}
        created_files = {each.path: each.new for each in found if each.new and not each.old}
        sources: dict[object, list[str]] = {}
        for path, version in reversed(gone.items()):
            for identity in self._identities(version):
                sources.setdefault(identity, []).append(path)
        moves = {}
        for path, version in created_files.items():
            for identity in self._identities(version):
                while path not in moves and sources.get(identity):
                    if gone.pop(source := sources[identity].pop(), None):
                        moves[path] = source
        deleted, created = (
            {p: text for p, v in side.items() if p not in moves and (text := self._text(p, v))}
            for side in (gone, created_files)
        )
        moves.update(find_renames(deleted, created, self._after.folder))
        tracked = {each.path for each in found if each.is_tracked}
        for each in found:
            each.moved_from = moves.get(each.path)
            each.is_tracked |= each.moved_from in tracked

    def _find_lines(self, found: list[_VersionedChange]) -> None:
        by_path = {each.path: each for each in found}
        # By path and role: 0 for the change itself, 1 and up for checkouts, "former" for a rename.
        pairs: dict[tuple[str, object], tuple[bytes, bytes]] = {}
        for each in found:
            path = each.path
            texts = [self._text(path, v) for v in each.versions()]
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
                by_path[path].diff_since_move = diff
            elif role == 0:
                by_path[path].diff = diff
            else:
                by_path[path].checkout_diffs.append(diff)

    def _is_same(self, old: FileVersion | None, new: FileVersion | None) -> bool:
        if not (old and new):
            return old == new
        content = self._contents.get(old)
        if content is not None and new in self._contents:
            return content == self._contents[new]
        return any(identity in self._identities(new) for identity in self._identities(old))


def _version(
    snapshot: TreeSnapshot,
    entry: TreeEntry | None,
    path: str,
    committed: str | None,
    hashes: bytes | None,
) -> FileVersion | None:
    if not entry:
        return FileVersion(committed) if committed else None
    copy = snapshot.folder / entry.copy_name(path)
    return FileVersion(entry.staged, copy, entry.stamp, hashes) if entry.stamp else None
