"""Comparing what a session showed with a repository's origin and history."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from enum import IntEnum
from pathlib import Path

from agentlog_format.times import now_ms
from agentlog_hooks.capture.projects.evidence import AddedLines, ProjectEvidence
from agentlog_writer.errors import AgentlogError
from agentlog_writer.home.checkouts import find_checkout, origin_of
from agentlog_writer.home.git import GitError, run_git
from agentlog_writer.home.paths import upwards
from agentlog_writer.home.repositories import Repository
from agentlog_writer.home.restrictions import Restrictions

# Lines that were committed before an edit were copied from the project, and not written for it.
_CLOCK_ERROR_SECONDS = 600
_COMMITTED_WITHIN_SECONDS = 90 * 24 * 3600
# Fewer matching characters than this could be a coincidence.
_MIN_MATCHED_CHARS = 30
# This many matching files are enough, however much of a session's other work was dropped.
_ENOUGH_FILES = 4
# Keeps the command line within what Windows allows.
_MAX_PATHSPEC_CHARS = 24_000


class ProjectMatch(IntEnum):
    """How well evidence fits a project."""

    OTHER_PROJECT = -1
    UNKNOWN = 0
    # The session saw commits that the project has, as it would have in a fork.
    SHARED_HISTORY = 1
    SAME_PROJECT = 2


class ProjectHistory:
    """A repository's origin and commits. Once it is removed, only its remembered origin is left."""

    def __init__(self, repository: Repository, restrictions: Restrictions) -> None:
        self.repository, self._ties = repository, restrictions.ties
        checkout = find_checkout(restrictions.home, repository.root)
        is_there = checkout and checkout.root == repository.root and checkout.common_git_dir
        self._git_dir = checkout.common_git_dir if checkout and is_there else None
        self.origin = origin_of(checkout) if is_there else None
        # By commit id as a session gave it; None if there is no such commit.
        self._subjects: dict[str, str | None] = {}

    def match(self, evidence: ProjectEvidence) -> ProjectMatch:
        """Judge by origin, pull requests and commits. Edits cost more: see `folder_of_edits`."""
        if evidence.origin and self._has_address(evidence.origin):
            return ProjectMatch.SAME_PROJECT
        origin_differs = bool(evidence.origin and self._names_other_project(evidence.origin))
        if origin_differs and self.origin:
            return ProjectMatch.OTHER_PROJECT
        if any(map(self._has_address, evidence.addresses)) or self._has_any_commit(
            evidence.made_commits
        ):
            return ProjectMatch.SAME_PROJECT
        addresses_differ = evidence.addresses and all(
            map(self._names_other_project, evidence.addresses)
        )
        if (addresses_differ and self.origin) or (evidence.made_root_commit and self._git_dir):
            return ProjectMatch.OTHER_PROJECT
        may_be_fork = origin_differs or addresses_differ or evidence.made_commits
        if not may_be_fork and self._has_any_commit(evidence.seen_commits):
            return ProjectMatch.SHARED_HISTORY
        return ProjectMatch.UNKNOWN

    def folder_of_edits(self, edits: Mapping[str, AddedLines]) -> str | None:
        """Return the checkout in which edits were made, if this project's commits have them.

        Edits to /old/api/src/a.py that were committed to src/a.py were made in /old/api.
        """
        if not (edits and self._git_dir):
            return None
        tops = {file: list(upwards(file))[1:] for file in edits}
        names = {file[len(top) + 1 :] for file in edits for top in tops[file]}
        committed = self._added_lines(names, [edit.at // 1000 for edit in edits.values()])
        files: Counter[str] = Counter()
        chars: Counter[str] = Counter()
        for file, edit in edits.items():
            for top in tops[file]:
                found = edit.lines & committed.get(file[len(top) + 1 :], set())
                if 2 * len(found) >= len(edit.lines):
                    files[top] += 1
                    chars[top] += sum(map(len, found))
        for top, count in files.most_common(1):
            edited_there = sum(top in above for above in tops.values())
            # One file that two projects share must not tie a session that wrote many.
            is_enough = count >= _ENOUGH_FILES or 2 * count >= edited_there
            if is_enough and chars[top] >= _MIN_MATCHED_CHARS:
                return top
        return None

    def _has_address(self, address: str) -> bool:
        return address == self.origin or self.repository.key in self._ties.keys_for(address)

    def _names_other_project(self, address: str) -> bool:
        """Another host alone proves nothing, since SSH lets users give a host any name."""
        return address.partition("/")[2] != (self.origin or "").partition("/")[2]

    def _has_any_commit(self, commits: Mapping[str, str]) -> bool:
        new = [commit for commit in commits if commit not in self._subjects]
        if self._git_dir and new:
            found = self._commits_among(new)
            printed = self._log(found.values(), "--no-walk", "--format=%H %s") if found else ""
            subjects = dict(line.partition(" ")[::2] for line in printed.split("\n") if line)
            self._subjects.update({commit: subjects.get(found.get(commit, "")) for commit in new})
        return any(
            (known := self._subjects.get(commit)) is not None and known.startswith(subject[:20])
            for commit, subject in commits.items()
        )

    def _commits_among(self, ids: list[str]) -> dict[str, str]:
        """Return the full id of each object that is a commit, reachable or not."""
        printed = self._git("cat-file", "--batch-check", stdin=ids)
        answers = zip(ids, map(str.split, printed.splitlines()))
        return {given: words[0] for given, words in answers if words[1] == "commit"}

    def _added_lines(self, names: set[str], times: list[int]) -> dict[str, set[str]]:
        """Return the lines that commits near these epoch seconds added, by file."""
        since = min(*times, now_ms() // 1000) - _CLOCK_ERROR_SECONDS
        pathspecs, room = [], _MAX_PATHSPEC_CHARS
        for name in sorted(names, key=len):
            if (room := room - len(name) - 1) > 0 and name.isprintable():
                pathspecs.append(name)
        options = [
            *("--all", "--reflog", "--full-history", "--no-merges", "--format="),
            *(f"--max-age={since}", f"--min-age={max(times) + _COMMITTED_WITHIN_SECONDS}"),
            *("-U0", "--no-renames", "--no-ext-diff", "--no-textconv", "--no-prefix"),
        ]
        printed = self._log(self._loose_commits(since), *options, "--", *pathspecs)
        added: defaultdict[str, set[str]] = defaultdict(set)
        name = ""
        for line in printed.split("\n") if pathspecs else ():
            if line.startswith("+++ "):
                name = line[4:].rstrip("\t")
            elif line.startswith("+"):
                added[name].add(line[1:].strip())
        return added

    def _loose_commits(self, since: int) -> Iterable[str]:
        """No ref or reflog leads to a worktree's commits once it and its branch are deleted."""
        ids = []
        for path in Path(str(self._git_dir), "objects").glob("??/*"):
            try:
                if path.name.isalnum() and path.stat().st_mtime >= since:
                    ids.append(path.parent.name + path.name)
            except FileNotFoundError:
                continue  # Git is packing it.
        return self._commits_among(ids).values() if ids else ()

    def _log(self, commits: Iterable[str], *options: str) -> str:
        plain = ("--no-color", "--no-show-signature", "--ignore-missing")
        return self._git("log", *plain, "--stdin", *options, stdin=commits)

    def _git(self, *arguments: str, stdin: Iterable[str]) -> str:
        root = self.repository.root
        try:
            return run_git(
                root,
                *arguments,
                settings=["core.quotePath=false", "log.follow=false", "log.showRoot=true"],
                stdin="".join(f"{line}\n" for line in stdin).encode(),
                variables={"GIT_LITERAL_PATHSPECS": "1"},
            ).decode("utf-8", "replace")
        except GitError as error:
            raise AgentlogError(
                f"{error} in {root}, so it is unknown whether a removed folder was its worktree;"
                " run `agentlog sync` again once git works there"
            ) from None
