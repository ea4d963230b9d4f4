"""What a session's records show of the project that it worked on."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from agentlog_format import Event, FileChange, Record, ToolCall
from agentlog_format.times import to_ms
from agentlog_hooks.adapting.git_output import MADE_COMMIT, PULL_REQUEST, PUSHED_TO
from agentlog_writer.appending.used_paths import call_folder, steps_with_folders
from agentlog_writer.home.checkouts import project_address
from agentlog_writer.home.paths import absolute, is_absolute

# These bound the memory and the git work that one session costs.
_MAX_COMMITS = 100
_MAX_FILES = 30
_MAX_LINES_PER_FILE = 40
# Shorter lines, such as `return nil`, turn up in every project.
_MIN_LINE_CHARS = 16
# Agents write these files alike in unrelated projects.
is_boilerplate = re.compile(
    r"(?i)/(?:\.[^/]*|licen[sc]e[^/]*|copying|[^/]*[.-]lock(?:\.\w+)?|go\.sum|package\.json"
    r"|tsconfig[^/]*|[^/]*\.config\.\w+|agents\.md|claude\.md)$|/\.github/"
).search

# A full id, or a short one with its subject, as log, show, rev-parse and checkout print them.
_SEEN_COMMIT = re.compile(
    r"^(?:commit )?([0-9a-f]{40,64})\b()"
    r"|^(?:HEAD is now at |[*| ]{1,20})?([0-9a-f]{7,39}) (?:\(.{1,300}?\) )?(.+)",
    re.MULTILINE,
)
_ORIGIN = re.compile(r"^origin\t(\S+) \(fetch\)", re.MULTILINE)
# `cat <<END > file` or `cat > file <<END`, up to the end of its line.
_HERE_DOCUMENT = re.compile(
    r"""\bcat (?=[^\n|]{0,500}?<<-? ?['"]?(\w+))"""
    r"""[^\n>|]{0,500}>>? ?['"]?([^\s'"$<>]+)[^\n]{0,500}\n"""
)


class LoggedCommit(NamedTuple):
    """The epoch ms and the text of the call that made a commit."""

    at: int
    command: str


class AddedLines(NamedTuple):
    """Lines that a session added to one file, stripped, and the epoch ms of the first edit."""

    at: int
    lines: set[str]


class ProjectEvidence:
    """What one session showed of one folder."""

    def __init__(self) -> None:
        # The origin as the agent recorded it. `project_address` normalises all addresses.
        self.origin: str | None = None
        # Where it pushed or opened pull requests. From a fork, that may be the upstream project.
        self.addresses: set[str] = set()
        self.pushes: set[str] = set()
        # The commits that its log says it made. A log does not have their subjects.
        self.logged_commits: dict[str, LoggedCommit] = {}
        # Subjects by commit id. A short id could match by chance; a full one needs no subject.
        self.made_commits: dict[str, str] = {}
        self.made_root_commit = False
        # The folders that it gave to `git worktree add`.
        self.worktrees: set[str] = set()
        # Commits that were there already, which a fork would have too.
        self.seen_commits: dict[str, str] = {}
        # By absolute path.
        self.edits: dict[str, AddedLines] = {}

    def add_start_commit(self, commit: str) -> None:
        if re.fullmatch("[0-9a-f]{40,64}", commit):
            self.seen_commits[commit] = ""

    def add_pull_requests(self, text: str) -> None:
        urls = (scheme + repository for scheme, repository, _ in re.findall(PULL_REQUEST, text))
        self.addresses.update(filter(None, map(project_address, urls)))

    def add_event(self, kind: str, data: Mapping[str, Any], at: int, command: str = "") -> None:
        """Add a logged commit, push or pull request."""
        if kind == "pull_request":
            self.add_pull_requests(str(data.get("url")))
        elif kind == "push" and isinstance(remote := data.get("remote"), str):
            self.pushes.add(remote)
            self.addresses.add(remote)
        elif len(self.logged_commits) < _MAX_COMMITS:
            for commit in re.findall(r"\A[0-9a-f]{7,64}\Z", str(data.get("commit"))):
                self.logged_commits[commit] = LoggedCommit(at, command)

    def add_git_output(self, output: str) -> None:
        urls = PUSHED_TO.findall(output) + _ORIGIN.findall(output)
        self.addresses.update(filter(None, map(project_address, urls)))
        for branch, commit, subject in MADE_COMMIT.findall(output):
            self.made_root_commit |= branch.endswith("(root-commit)")
            if len(self.made_commits) < _MAX_COMMITS:
                self.made_commits[commit] = subject.strip()
        # The newest commits come first, and best tell a fork from its upstream.
        for full, _, short, subject in _SEEN_COMMIT.findall(output)[:5]:
            if len(self.seen_commits) < _MAX_COMMITS:
                self.seen_commits[full or short] = subject.strip()

    def add_diff(self, file: str, diff: str, at: int) -> None:
        if is_boilerplate(file) or (file not in self.edits and len(self.edits) >= _MAX_FILES):
            return
        added = (line[1:].strip() for line in diff.split("\n") if line.startswith("+"))
        if lines := [line for line in added if len(line) >= _MIN_LINE_CHARS]:
            kept = self.edits.setdefault(file, AddedLines(at, set())).lines
            kept.update(lines[: _MAX_LINES_PER_FILE - len(kept)])


class EvidenceByFolder(defaultdict[str, ProjectEvidence]):
    """Collects a session's evidence. A command's is about the folder in which it ran."""

    def __init__(self) -> None:
        super().__init__(ProjectEvidence)

    def add(self, record: Record, cwd: str) -> None:
        """Add what a record shows. Pass it before the policy has removed a call's output."""
        if isinstance(record, (ToolCall, FileChange)) and record.file and record.diff:
            self[cwd].add_diff(absolute(record.file, cwd), record.diff, to_ms(record.t))
        elif isinstance(record, Event) and record.kind in ("commit", "push", "pull_request"):
            if folder := event_folder(record.data, cwd):
                self[folder].add_event(record.kind, record.data, to_ms(record.t))
        elif isinstance(record, ToolCall):
            command = (record.input or {}).get("command")
            if isinstance(command, str) and re.search(r"\b(?:git|gh|glab)\b", command):
                self._add_command(command, record.result or "", call_folder(record, cwd))

    def _add_command(self, command: str, output: str, cwd: str) -> None:
        folders, opens_pull_request = set(), False
        for step, folder in steps_with_folders(command, cwd):
            if step.program == "git":
                folders.add(folder)
                if worktree := _added_worktree(step.arguments):
                    self[folder].worktrees.add(absolute(worktree, folder))
            # Any project's pull request can be viewed, or be opened with `--repo`.
            elif step.program in ("gh", "glab") and step.arguments[1:2] == ["create"]:
                folders.add(folder)
                opens_pull_request = not {"--repo", "-R"} & set(step.arguments)
        # With several folders, nothing says which of them a line of the output is about.
        if len(folders) == 1:
            evidence = self[folders.pop()]
            evidence.add_git_output(output)
            if opens_pull_request:
                evidence.add_pull_requests(output)


def event_folder(data: Mapping[str, Any], cwd: str) -> str:
    """Return the folder that a git event is about, or "". A client's own link has no call."""
    return str(data.get("folder", "" if "toolCallId" in data else cwd))


def written_by_command(call: ToolCall, cwd: str) -> Iterator[tuple[str, str]]:
    """Yield each file that a command wrote from a here-document, with its lines as a diff."""
    command, cwd = str((call.input or {}).get("command")), call_folder(call, cwd)
    position, changes_folder = 0, False
    while found := _HERE_DOCUMENT.search(command, position):
        changes_folder |= bool(re.search(r"\b(?:cd|pushd) ", command[position : found.end()]))
        if (position := command.find(f"\n{found[1]}", found.end() - 1)) < 0:
            return
        file = absolute(found[2], cwd)
        # Agents and tools keep their scratch files in hidden folders.
        if (is_absolute(found[2]) or not changes_folder) and "/." not in file.removeprefix(cwd):
            yield file, "+" + command[found.end() : position].replace("\n", "\n+")


def _added_worktree(arguments: list[str]) -> str | None:
    """Return the folder in the arguments of `git worktree add`."""
    words = arguments[2:] if arguments[:1] == ["-C"] else arguments
    if words[:2] == ["worktree", "add"]:
        for previous, word in zip(words[1:], words[2:]):
            if not word.startswith("-") and previous not in ("-b", "-B", "--reason"):
                return word
    return None
