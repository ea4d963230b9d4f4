"""What a shell command is for, from the programs it runs."""

from __future__ import annotations

import re

from agentlog_query.model.label_values import (
    CHANGE_GIT,
    CHECK,
    INSPECT_GIT,
    INSTALL,
    PULL_REQUEST,
    READ,
    SERVICE,
    TEST,
    WAIT,
)
from agentlog_writer.privacy.shell_steps import Step

# A command with several steps takes the first of these purposes that one of its steps has.
_ACTIONS = (PULL_REQUEST, CHANGE_GIT, TEST, CHECK, INSTALL, SERVICE)
_PROGRAMS = {
    WAIT: "sleep until wait Start-Sleep",
    PULL_REQUEST: "gh glab",
    TEST: """pytest py.test unittest doctest tox nox nosetests jest vitest mocha ava karma cypress
        gotestsum ginkgo ctest rspec phpunit bats""",
    CHECK: """ruff mypy pyright basedpyright ty pyrefly flake8 pylint black isort bandit pre-commit
        py_compile compileall build tsc vue-tsc eslint prettier biome oxlint stylelint webpack
        esbuild rollup gofmt goimports golangci-lint staticcheck rustc rustfmt javac kotlinc scalac
        ktlint detekt scalafmt checkstyle shellcheck cmake ninja gcc g++ clang clang-format""",
    INSTALL: """venv virtualenv apt apt-get apk dnf yum pacman brew conda mamba micromamba rustup
        nvm pyenv asdf sdk corepack""",
    SERVICE: """curl wget http xh grpcurl docker docker-compose podman kubectl helm aws gcloud az
        terraform psql mysql sqlite3 duckdb redis-cli mongosh Invoke-WebRequest
        Invoke-RestMethod""",
    READ: """grep egrep fgrep rg ag ack find fd ls tree cat bat head tail less nl wc sed awk diff
        cmp stat file du Get-Content Get-ChildItem Select-String""",
}
_BY_PROGRAM = {name: purpose for purpose, names in _PROGRAMS.items() for name in names.split()}
# These do what the task or subcommand they are given says.
_RUNNERS = """npm pnpm yarn bun deno turbo nx vite next playwright pip pip3 pipx uv poetry pdm
    pipenv hatch go cargo mvn mvnw gradle gradlew sbt lein bazel dotnet make just task bundle
    mise rake composer mix swift flutter dart zig stack cabal pixi rye poe"""
_IS_RUNNER = frozenset(_RUNNERS.split())
_RUN_THE_PROJECT = ("go", "cargo", "dotnet", "swift", "dart", "flutter", "zig")
_BUILDERS = ("mvn", "mvnw", "gradle", "gradlew", "make")
_TASKS = (
    (TEST, r"tests?|t|e2e|nextest|pytest|jest|vitest|verify|\w+Test|test[A-Z]\w*"),
    (
        CHECK,
        r"build|check|lint|fmt|format|typecheck|types|tsc|eslint|prettier|vet|clippy|package"
        r"|(?:compile|assemble|spotless|ktlint|checkstyle|detekt)\w*|mypy|ruff",
    ),
    (INSTALL, r"install|i|ci|add|remove|uninstall|sync|lock|update|upgrade|venv|init|get|mod"),
)
_TASK_PATTERNS = [(purpose, re.compile(names).fullmatch) for purpose, names in _TASKS]
_PACKAGE_SUBCOMMANDS = ("add", "remove", "uninstall", "get")
# These say nothing about what a command line is for.
_HOUSEKEEPING = """cd pushd popd export set unset source . echo printf true : pwd done fi } for test
    [ [[ read exit"""
HOUSEKEEPING = frozenset(_HOUSEKEEPING.split())
_GIT_CHANGES = """add am apply checkout cherry-pick clean clone commit fetch init merge mv pull push
    rebase reset restore revert rm switch"""
_CHANGES_GIT = frozenset(_GIT_CHANGES.split())
# These only list when they have no arguments, or are given one of `_GIT_LISTING`.
_LISTS_OR_CHANGES = ("branch", "tag", "remote", "worktree", "submodule", "stash")
_GIT_LISTING = re.compile(
    r"list|show|status|get-url|-[alrv]+|--(?:list|all|show-current|contains|(?:no-)?merged|sort.*)"
).fullmatch


def purpose_of(steps: list[Step]) -> str | None:
    """Return what a command line is for, or None if the rules cannot tell."""
    steps = [step for step in steps if step.program not in HOUSEKEEPING]
    found = [step_purpose(step) for step in steps]
    if len(found) == 1:
        return found[0]
    if WAIT in found and (found[0] == WAIT or steps[0].program == "while"):
        return WAIT
    if action := next((action for action in _ACTIONS if action in found), None):
        return action
    # `./deploy.sh && cat log` is not for reading, and nor is `cat a | sort > b`.
    leading = {purpose for step, purpose in zip(steps, found) if not step.is_piped_to}
    if None in leading or any(step.writes_file for step in steps):
        return None
    return next((purpose for purpose in (INSPECT_GIT, READ, WAIT) if purpose in leading), None)


def step_purpose(step: Step) -> str | None:
    program, arguments = step.program, step.arguments
    if program == "git":
        return _git_purpose(arguments)
    if program in _IS_RUNNER:
        return _task_purpose(program, arguments)
    if program in ("node", "manage.py", "python", "python3"):
        is_test = "--test" in arguments or ("test" in arguments[:2] and program != "node")
        return TEST if is_test else None
    purpose = _BY_PROGRAM.get(program)
    if purpose == READ and (step.writes_file or _edits(program, arguments)):
        return None
    return purpose


def _edits(program: str, arguments: list[str]) -> bool:
    if program == "sed":
        return any(word.startswith(("-i", "--in-place")) for word in arguments)
    return program == "find" and "-delete" in arguments


def _task_purpose(program: str, arguments: list[str]) -> str | None:
    tasks = [word for word in arguments if not word.startswith(("-", "+"))][:4]
    if not tasks:
        return None if arguments else {"yarn": INSTALL, "make": CHECK}.get(program)
    if program in _RUN_THE_PROJECT and tasks[0] == "run":
        return None
    if tasks[0] in _PACKAGE_SUBCOMMANDS:
        return INSTALL
    names = [name for task in tasks for name in re.split("[:_-]", task)]
    if program in _BUILDERS:
        # Every task is run, and Maven's `install` is a build.
        found = {purpose for purpose, fits in _TASK_PATTERNS if any(map(fits, names))}
        found |= {CHECK} if INSTALL in found and program.startswith("mvn") else set()
        return next((action for action in _ACTIONS if action in found), None)
    return next((purpose for name in names for purpose, fits in _TASK_PATTERNS if fits(name)), None)


def git_subcommand(arguments: list[str]) -> tuple[str, list[str]]:
    """Return what follows git's own options: the subcommand, and its arguments."""
    index = 0
    while index < len(arguments) and arguments[index].startswith("-"):
        index += 2 if arguments[index] in ("-C", "-c") else 1
    verb, *rest = arguments[index:] or [""]
    return verb, rest


def _git_purpose(arguments: list[str]) -> str:
    verb, rest = git_subcommand(arguments)
    if verb in _LISTS_OR_CHANGES:
        lists = any(map(_GIT_LISTING, rest)) if rest else verb != "stash"
        return INSPECT_GIT if lists else CHANGE_GIT
    return CHANGE_GIT if verb in _CHANGES_GIT else INSPECT_GIT
