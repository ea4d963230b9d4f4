"""What a shell command line and its exit code prove, since its output is rarely logged."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from agentlog_query.model.label_values import CHANGE_GIT, CHECK, INSTALL, TEST
from agentlog_query.model.purposes import HOUSEKEEPING, git_subcommand, step_purpose
from agentlog_writer.privacy.shell_steps import (
    UNKNOWN,
    SimpleCommand,
    Step,
    inner_script,
    simple_commands,
    unwrap,
)

_MAX_NESTING = 5
_PIPES = frozenset(("|", "|&"))
# In a line with one of these, a step may have been skipped, or its exit code ignored or reversed.
_CONTROL_WORDS = ("if", "for", "while", "until", "case", "trap", "exit", "return", "!", "{")
_SETS_PIPEFAIL = re.compile(r"set(?: -\w+)* -\w*o pipefail").fullmatch
_RUNS_NO_CHECK = re.compile(
    r"--(?:help|version|collect-only|co|list[\w-]*|no-run|dry-run|fixtures)|-h|-list"
    r"|-D(?:skipTests|maven\.test\.skip).*|install|version"
).fullmatch
_MAY_REWRITE = re.compile(r"fmt|format|fix|write|black|isort|pre-commit|Apply|imports").search
_HARMLESS = ("sort", "uniq", "cut", "tr", "tee", "jq", "which", "date", "mkdir", "ps", "kill")
_KEEPS_FILES = ("add", "commit", "push", "fetch", "branch", "tag", "remote", "worktree")


class Action(NamedTuple):
    """One step of a command line."""

    step: Step
    purpose: str | None
    # True if the line can only exit 0 when this step ran and succeeded.
    is_decisive: bool
    # The last absolute path that the line changed to, if any.
    folder: str | None
    # The here-document in its words, as in `-m "$(cat <<EOF ...)"`.
    inner_text: str | None

    def option(self, pattern: str) -> str | None:
        """Return the first line of an option's text, or None if only the shell knew it."""
        words = self.step.arguments
        for word, following in zip(words, [*words[1:], ""]):
            name, equals, value = word.partition("=")
            if re.fullmatch(pattern, name):
                value = value if equals else following
                text = self.inner_text if value == UNKNOWN else value
                if name.endswith(("F", "--file")):
                    text = self.step.stdin
                line = (text or "").strip().partition("\n")[0]
                return line if line and UNKNOWN not in line else None
        return None

    @property
    def makes(self) -> str | None:
        """The kind of event that the step leads to: `commit` or `pull_request`."""
        program, arguments = self.step[:2]
        if "--dry-run" in arguments:
            return None
        if program in ("gh", "glab") and arguments[:2] in (["pr", "create"], ["mr", "create"]):
            return "pull_request"
        return "commit" if program == "git" and git_subcommand(arguments)[0] == "commit" else None

    @property
    def is_check(self) -> bool:
        """Whether it runs tests, a build or a linter. A formatter proves nothing."""
        if self.purpose not in (TEST, CHECK) or any(map(_RUNS_NO_CHECK, self.step.arguments)):
            return False
        if self.step.program == "go" and "-c" in self.step.arguments:
            return False  # It only compiles the tests.
        return self.purpose == TEST or not self.may_change_files

    @property
    def may_change_files(self) -> bool:
        program, arguments = self.step[:2]
        if self.purpose == CHANGE_GIT:
            verb, rest = git_subcommand(arguments)
            starts_branch = verb in ("checkout", "switch") and rest[:-1] in (["-b"], ["-c"])
            return not (verb in _KEEPS_FILES or starts_branch)
        if self.purpose in (TEST, CHECK):
            rewrites = self.purpose == CHECK and _MAY_REWRITE(" ".join((program, *arguments)))
            return bool(rewrites) and "--check" not in arguments
        if self.step.writes_file or (program == "tee" and _names_own_file(arguments)):
            return True
        if program in ("gh", "glab"):
            return "checkout" in arguments
        return self.purpose in (None, INSTALL) and program not in (*HOUSEKEEPING, *_HARMLESS)


def actions_of(line: str, depth: int = 0) -> Iterator[Action]:
    """Yield the steps of a command line.

    >>> [(each.step.program, each.is_decisive) for each in actions_of("pytest | tail")]
    [('pytest', False), ('tail', True)]
    """
    commands, folder = simple_commands(line), None
    decisive = set(_decisive([command for command in commands if command.outer is None]))
    inner_texts = {command.outer: command.text for command in commands if command.text}
    for command in commands:
        program, arguments = unwrap(command.words)
        if program == "cd" and arguments and re.match(r"/|\w:|-$", arguments[-1]):
            folder = arguments[-1]
        if depth < _MAX_NESTING and (script := inner_script(program, arguments)):
            for inner in actions_of(script, depth + 1):
                yield inner._replace(is_decisive=inner.is_decisive and command in decisive)
        elif program:
            writes = _names_own_file(command.outputs)
            step = Step(program, arguments, command.text, command.is_piped_to, writes)
            is_decisive, inner_text = command in decisive, inner_texts.get(command)
            yield Action(step, step_purpose(step), is_decisive, folder, inner_text)


def _names_own_file(words: list[str]) -> bool:
    return any(not word.startswith(("-", "/tmp/", "/dev/")) for word in words)


def _decisive(commands: list[SimpleCommand]) -> list[SimpleCommand]:
    """Return the commands that must have succeeded if the line did: its last ones, joined by `&&`.

    Before `;`, `|` or `||` a command may have failed, and after `||` it may not have run.
    """
    endings = {command.ended_by for command in commands}
    has_control_word = any(each.words[0] in _CONTROL_WORDS for each in commands if each.words)
    if has_control_word or ("(" in endings and endings & {"||", *_PIPES}):
        return []
    chain: list[SimpleCommand] = []
    operators: set[str] = set()
    has_pipefail = is_optional = False
    for command in commands:
        if command.words:
            if operators & _PIPES:
                del chain[len(chain) - (not has_pipefail) :]
            elif "&&" not in operators:
                chain, is_optional = [], "||" in operators
            else:
                is_optional = False
            if not is_optional:
                chain.append(command)
            if command.words[0] == "set":
                has_pipefail = bool(_SETS_PIPEFAIL(" ".join(command.words)))
            operators = set()
        operators.add(command.ended_by)
    return [] if "&" in operators else chain
