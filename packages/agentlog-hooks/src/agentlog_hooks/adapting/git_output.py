"""What a shell call's output shows that its git, gh and glab commands made.

One rule serves every agent. Output can also quote what was only looked at, such as an old build
log, so a line counts only if a command of the same call prints such lines for what it makes.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from agentlog_format import ToolCall
from agentlog_writer.appending.used_paths import call_folder, steps_with_folders
from agentlog_writer.home.checkouts import project_address
from agentlog_writer.privacy.shell_steps import UNKNOWN, Step

# Progress messages end in a carriage return, and a client may put `Output: ` before the first line.
_START, _END = r"(?m)(?:^(?:\w+: )?|(?<=\r))", r"[ \t\r]*$"
# As in `[main 1a2b3c4] Add a login page`. The groups are the branch, the id and the subject.
MADE_COMMIT = re.compile(rf"{_START}\[([^\n\]]{{1,300}}) ([0-9a-f]{{7,64}})\] (.*)")
PUSHED_TO = re.compile(rf"{_START}To ([^\s]{{0,300}}[/:]\S{{1,300}}){_END}")
# The groups are the scheme, the repository without credentials, and the rest.
PULL_REQUEST = (
    r"(https?://)(?:[^/\s]{1,300}@)?([\w.:-]{1,100}/[\w./~%-]{1,300}?)"
    r"(/(?:pull|pulls|pull-requests|-/merge_requests)/\d{1,10})\b"
)
# As `git log --oneline` prints it.
_LISTED_COMMIT = re.compile(rf"{_START}([0-9a-f]{{7,64}}) (?:\(HEAD\b.{{0,300}}?\) )?(.+)")
_OPENED = re.compile(
    rf"{_START}(?<!already exists:\n)(?<!already exists:\r\n) *{PULL_REQUEST}{_END}"
)
_MAY_MAKE_SOMETHING = re.compile(r"\b(?:commit|cherry-pick|revert|rebase|push|create|new)\b").search
_OPTIONS_WITH_VALUE = ("-C", "-c", "--git-dir", "--work-tree", "--namespace")
_REPLAYS_COMMITS = ("cherry-pick", "revert", "rebase")
_MESSAGE_OPTION = re.compile(r"(?s)(?:-[a-z]*?m|--message=?)(.*)")
_NAMES_REPOSITORY = re.compile("--repo|-R|--git-dir|--work-tree").match


def may_make_something(call: ToolCall) -> bool:
    """A quick test, which spares most calls the parsing of their command line."""
    command = (call.input or {}).get("command")
    return isinstance(command, str) and bool(_MAY_MAKE_SOMETHING(command))


def made_by(call: ToolCall, cwd: str) -> Iterator[tuple[str, str, dict[str, str]]]:
    """Yield each commit, push and pull request of a call: its kind, id or address, and data.

    `cwd` is the folder that the agent worked in when it made the call.
    """
    command, output = str((call.input or {}).get("command")), call.result or ""
    located = list(steps_with_folders(command, call_folder(call, cwd)))
    for kind, field, actions, find in (
        ("commit", "commit", ("commit", *_REPLAYS_COMMITS), _commits),
        ("push", "remote", ("push",), _pushes),
        ("pull_request", "url", ("pr create", "pr new", "mr create", "mr new"), _pull_requests),
    ):
        if own := [(step, folder) for step, folder in located if _action(step) in actions]:
            where = _where(own)
            for value in dict.fromkeys(find(output, [step for step, _ in located], call)):
                yield kind, value, {field: value, **where, "toolCallId": str(call.id)}


def pull_request_url(text: str) -> str | None:
    """Return the address of the pull request that a text starts with, without any credentials."""
    found = re.match(PULL_REQUEST, text)
    return "".join(found.groups()) if found else None


def _action(step: Step) -> str:
    """Return git's subcommand, or the first two words of gh's or glab's. Else return ""."""
    if step.program not in ("git", "gh", "glab") or "--dry-run" in step.arguments:
        return ""
    pairs = zip(["", *step.arguments], step.arguments)
    words = [w for before, w in pairs if w[:1] != "-" and before not in _OPTIONS_WITH_VALUE]
    return " ".join(words[: 1 if step.program == "git" else 2])


def _where(located: list[tuple[Step, str]]) -> dict[str, str]:
    """With several folders, nothing says which of them a line of the output is about."""
    folder, *others = {folder for _, folder in located}
    is_elsewhere = any(any(map(_NAMES_REPOSITORY, step.arguments)) for step, _ in located)
    return {} if others or is_elsewhere or UNKNOWN in folder else {"folder": folder}


def _commits(output: str, steps: list[Step], call: ToolCall) -> list[str]:
    reported = [(commit, _letters(subject)) for _, commit, subject in MADE_COMMIT.findall(output)]
    if any(_action(step) in _REPLAYS_COMMITS for step in steps):
        return [commit for commit, _ in reported]
    subjects = set(_given_subjects(steps))
    if named := [commit for commit, subject in reported if subject in subjects]:
        return named
    if call.status != "completed" or re.search(
        "(?:nothing|no changes) (?:added )?to commit", output
    ):
        return []
    arguments = [word for step in steps if _action(step) == "commit" for word in step.arguments]
    if not any(re.fullmatch("-[a-z]*q[a-z]*|--quiet", word) for word in arguments):
        # The message came from elsewhere. Git's own line follows all that its hooks print.
        return [commit for commit, _ in reported[-1:]]
    # A quiet commit prints nothing, but is often listed afterwards, newest first.
    listed = _LISTED_COMMIT.findall(output)[:1]
    return [commit for commit, subject in listed if _letters(subject) in subjects]


def _given_subjects(steps: list[Step]) -> Iterator[str]:
    """Yield the first paragraph of each commit message in a command line, and of other texts."""
    texts = [step.stdin for step in steps if step.stdin]
    for words in (step.arguments for step in steps if _action(step) == "commit"):
        for word, following in zip(words, [*words[1:], ""]):
            if option := _MESSAGE_OPTION.fullmatch(word):
                texts.append(option[1] or following)
    return filter(None, (_letters(re.split(r"\n\s*\n", text.strip())[0]) for text in texts))


def _letters(text: str) -> str:
    """The shell and git both change a subject's quotes and spaces."""
    return re.sub(r"\W", "", text)


def _pushes(output: str, _steps: list[Step], _call: ToolCall) -> list[str]:
    return list(filter(None, map(project_address, PUSHED_TO.findall(output))))


def _pull_requests(output: str, _steps: list[Step], _call: ToolCall) -> list[str]:
    return ["".join(parts) for parts in _OPENED.findall(output)]
