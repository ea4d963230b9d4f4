"""Looking for a session's commits and edits in a repository's history."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from agentlog_format.times import now_ms
from agentlog_hooks.capture.projects.evidence import AddedLines, LoggedCommit
from agentlog_writer.errors import AgentlogError
from agentlog_writer.home.git import GitError, run_git
from agentlog_writer.home.paths import upwards

# Lines that were committed before an edit were copied from the project, and not written for it.
_CLOCK_ERROR_SECONDS = 600
_DAY_SECONDS = 24 * 3600
_COMMITTED_WITHIN_SECONDS = 90 * _DAY_SECONDS
# A shorter id could match by chance, so it needs a second fact.
_UNIQUE_ID_CHARS = 12
# Fewer matching characters than this could be a coincidence.
_MIN_MATCHED_CHARS = 30
# This many matching files are enough, however much of a session's other work was dropped.
_ENOUGH_FILES = 4
# Keeps the command line within what Windows allows.
_MAX_PATHSPEC_CHARS = 24_000
_EVERY_COMMIT = ("--all", "--reflog", "--full-history", "--no-merges", "--no-renames")


class _Commit(NamedTuple):
    # When it was written and when it was committed, in epoch seconds.
    times: tuple[int, int]
    subject: str


class FoundEdits(NamedTuple):
    """Edits to /old/api/src/a.py that were committed to src/a.py have the `top` /old/api."""

    top: str
    # Only the first commit has them, which may be a copy of a template or another project.
    are_in_first_commit: bool
    # So it is if that commit came over a day later, or is only where a shallow clone ends.
    were_copied: bool


class GitHistory:
    """The commits of the checkout at `root`. With no `git_dir` it is gone, and has none."""

    def __init__(self, root: str, git_dir: str | None) -> None:
        self._root, self.git_dir = root, git_dir
        # By commit id as a session gave it; None if there is no such commit.
        self._commits: dict[str, _Commit | None] = {}
        self._loose: dict[str, float] | None = None

    def look_up(self, ids: Iterable[str]) -> None:
        """Ask git about many commits at once, ahead of the questions about each."""
        new = [commit for commit in dict.fromkeys(ids) if commit not in self._commits]
        if not (self.git_dir and new):
            return
        found, commits = self._commits_among(new), {}
        if found:
            printed = self._log(found.values(), "--no-walk", "--format=%H %at %ct %s")
            for full, written, committed, subject in (
                line.split(" ", 3) for line in printed.split("\n") if line
            ):
                commits[full] = _Commit((int(written or 0), int(committed or 0)), subject)
        self._commits.update({commit: commits.get(found.get(commit, "")) for commit in new})

    def has_any_commit(self, subjects: Mapping[str, str]) -> bool:
        """Tell whether one of these ids is a commit whose subject starts as given."""
        self.look_up(subjects)
        return any(
            (known := self._commits.get(commit)) and known.subject.startswith(subject[:20])
            for commit, subject in subjects.items()
        )

    def count_commits(self, logged: Mapping[str, LoggedCommit]) -> int:
        """Count those that are here, and fit the time or the message of the call that made them."""
        self.look_up(logged)
        return sum(
            len(commit) >= _UNIQUE_ID_CHARS
            or any(
                -_CLOCK_ERROR_SECONDS <= t - call.at // 1000 <= _DAY_SECONDS for t in found.times
            )
            or bool(found.subject and found.subject in call.command)
            for commit, call in logged.items()
            if (found := self._commits.get(commit))
        )

    def file_names(self, since: int) -> set[str]:
        """Return the files in HEAD, and those that any commit has changed since an epoch ms."""
        age = f"--max-age={max(since // 1000 - _CLOCK_ERROR_SECONDS, 0)}"
        changed = self._log((), *_EVERY_COMMIT, age, "--format=", "--name-only", "-z")
        return set(f"{changed}\0{self._git('ls-files', '-z', stdin=())}".split("\0")) - {""}

    def find_edits(self, edits: Mapping[str, AddedLines]) -> FoundEdits | None:
        """Return the checkout in which edits were made, if commits here have them."""
        if not (edits and self.git_dir):
            return None
        names = {file[len(top) + 1 :] for file in edits for top in _folders_above(file)}
        times = [edit.at // 1000 for edit in edits.values()]
        later, first, first_at = self._added_lines(names, times)
        if top := _top_of(edits, later):
            return FoundEdits(top, are_in_first_commit=False, were_copied=False)
        if top := _top_of(edits, {name: later[name] | first[name] for name in {*first, *later}}):
            is_late = first_at > max(times) + _DAY_SECONDS
            return FoundEdits(top, True, is_late or Path(self.git_dir, "shallow").exists())
        return None

    def _commits_among(self, ids: list[str]) -> dict[str, str]:
        """Return the full id of each object that is a commit, reachable or not."""
        printed = self._git("cat-file", "--batch-check", stdin=ids)
        answers = zip(ids, map(str.split, printed.splitlines()))
        return {given: words[0] for given, words in answers if words[1] == "commit"}

    def _added_lines(
        self, names: set[str], times: list[int]
    ) -> tuple[defaultdict[str, set[str]], defaultdict[str, set[str]], int]:
        """Return, by file, the lines that commits near these epoch seconds added.

        Those of commits with a parent come first, then those of any without one, then its time.
        """
        since = min(*times, now_ms() // 1000) - _CLOCK_ERROR_SECONDS
        pathspecs, room = [], _MAX_PATHSPEC_CHARS
        for name in sorted(names, key=len):
            if (room := room - len(name) - 1) > 0 and name.isprintable():
                pathspecs.append(name)
        options = [
            *(*_EVERY_COMMIT, "--format=commit %ct %P"),
            *(f"--max-age={since}", f"--min-age={max(times) + _COMMITTED_WITHIN_SECONDS}"),
            *("-U0", "--no-ext-diff", "--no-textconv", "--no-prefix"),
        ]
        printed = self._log(self._loose_commits(since), *options, "--", *pathspecs)
        later: defaultdict[str, set[str]] = defaultdict(set)
        first: defaultdict[str, set[str]] = defaultdict(set)
        added, name, first_at = later, "", 0
        for line in printed.split("\n") if pathspecs else ():
            if line.startswith("commit "):
                _, at, *parents = line.split()
                added, first_at = (later, first_at) if parents else (first, max(first_at, int(at)))
            elif line.startswith("+++ "):
                name = line[4:].rstrip("\t")
            elif line.startswith("+"):
                added[name].add(line[1:].strip())
        return later, first, first_at

    def _loose_commits(self, since: int) -> Iterable[str]:
        """No ref or reflog leads to a worktree's commits once it and its branch are deleted."""
        if self._loose is None:
            written = {}
            for path in Path(str(self.git_dir), "objects").glob("??/*"):
                try:
                    if path.name.isalnum():
                        written[path.parent.name + path.name] = path.stat().st_mtime
                except FileNotFoundError:
                    continue  # Git is packing it.
            commits = self._commits_among(list(written)) if written else ()
            self._loose = {commit: written[commit] for commit in commits}
        return [commit for commit, at in self._loose.items() if at >= since]

    def _log(self, commits: Iterable[str], *options: str) -> str:
        plain = ("--no-color", "--no-show-signature", "--ignore-missing")
        return self._git("log", *plain, "--stdin", *options, stdin=commits)

    def _git(self, *arguments: str, stdin: Iterable[str]) -> str:
        try:
            return run_git(
                self._root,
                *arguments,
                settings=["core.quotePath=false", "log.follow=false", "log.showRoot=true"],
                stdin="".join(f"{line}\n" for line in stdin).encode(),
                variables={"GIT_LITERAL_PATHSPECS": "1"},
            ).decode("utf-8", "replace")
        except GitError as error:
            raise AgentlogError(
                f"{error} in {self._root}, so it is unknown whether a removed folder was its"
                " worktree; run `agentlog sync` again once git works there"
            ) from None


def _folders_above(file: str) -> list[str]:
    return list(upwards(file))[1:]


def _top_of(edits: Mapping[str, AddedLines], committed: Mapping[str, set[str]]) -> str | None:
    files: Counter[str] = Counter()
    chars: Counter[str] = Counter()
    for file, edit in edits.items():
        for top in _folders_above(file):
            found = edit.lines & committed.get(file[len(top) + 1 :], set())
            if 2 * len(found) >= len(edit.lines):
                files[top] += 1
                chars[top] += sum(map(len, found))
    for top, count in files.most_common(1):
        edited_there = sum(file.startswith(f"{top}/") for file in edits)
        # One file that two projects share must not tie a session that wrote many.
        is_enough = count >= _ENOUGH_FILES or 2 * count >= edited_there
        if is_enough and chars[top] >= _MIN_MATCHED_CHARS:
            return top
    return None
