"""What kind of work one step of a command line does, as far as its words tell."""

from __future__ import annotations

import re

from agentlog_writer.privacy.shell_steps import UNKNOWN, Step, shell_steps, simple_commands, unwrap


def _words(words: str) -> frozenset[str]:
    return frozenset(words.split())


_HARMLESS = _words(
    """: [ [[ ack ag basename bat cat cd cmp column comm cut date df diff dirname done du echo egrep
    exit export false fgrep fi file for grep head hexdump id jq ls md5sum nl od printenv printf ps
    pwd read readlink realpath rg seq set sha256sum shasum sleep stat strings tac tail tr true type
    uname wc which whoami Get-ChildItem Get-Content Select-String Start-Sleep"""
)
_GIT_VERBS = """add blame branch cat-file check-ignore describe diff fetch grep log ls-files
    ls-remote ls-tree merge-base reflog remote rev-list rev-parse shortlog show status tag"""
_HARMLESS_GIT = re.compile(
    rf"(?:-[cC] \S+ |--[\w-]+ )*(?:{'|'.join(_GIT_VERBS.split())}|(?:stash|worktree) (?:list|show))"
    r"(?: (?!--output)\S*)*"
)
# These are harmless with some arguments only. A project's own script may be called `test`.
_HARMLESS_WITH = {
    "git": _HARMLESS_GIT,
    "gh": re.compile(r"(?:pr|issue|run) (?:checks|diff|list|status|view|watch)\b.*"),
    "find": re.compile(r"(?!.*-(?:delete|exec|ok|fprint|fls)).*"),
    "sed": re.compile(r"-n (?:[\d,$]+p;?)+(?: [^-\s]\S*)*"),
    "test": re.compile(r"(?:! )?-[a-z] \S+"),
    "uniq": re.compile(r"(?:-\w+ ?)*"),
    **dict.fromkeys(("sort", "tree"), re.compile(r"(?!(?:.* )?--?\w*o).*")),
}
# They take no time, and write no file's content.
QUICK = _words("mkdir chmod while until case esac } break continue local")

_FILE_TOOLS = _words(
    """rm rmdir unlink mv cp ln touch tee truncate dd install rsync sponge dos2unix unix2dos ed ex
    sd rename Set-Content Add-Content Out-File New-Item Remove-Item Move-Item Copy-Item
    Rename-Item"""
)
# They write files that their arguments do not name.
_UNPACKERS = _words("patch apply_patch tar unzip gunzip 7z find fastmod comby")
FILTERS = _words("sed gsed awk gawk sort yq")
# A variable, a substitution, or an option or command by which sed or perl gets text from elsewhere.
_GETS_OTHER_TEXT = re.compile(
    rf"{UNKNOWN}|\$[A-Za-z_({{]|\.\.\w+\}}|^-f$|(?:^|[\d/$;{{])\s*[rR] |[/|#][gims]*e[gimse]*$"
)
SHELLS = _words("sh bash zsh dash source .")
INTERPRETERS = SHELLS | _words("python python3 py node ruby perl php tsx ts-node Rscript lua")

_PYTHON, _C = "py pyi ipynb", "c h cc cpp cxx hpp m mm cu proto"
_WEB = "js jsx mjs cjs ts tsx mts cts vue svelte astro json jsonc css scss less"
_FORMATTERS = {
    **dict.fromkeys(_words("black isort autopep8 yapf autoflake pyupgrade docformatter"), _PYTHON),
    "rustfmt": "rs",
    **dict.fromkeys(_words("jscodeshift codemod"), _WEB),
    "stylua": "lua",
    "swiftformat": "swift",
    "mdformat": "md",
    "google-java-format": "java",
    "pint": "php",
}
# These rewrite files only when they are told to, as by `--fix` or `format`.
_LINTERS = {
    "prettier": f"{_WEB} html md mdx yaml yml graphql",
    **dict.fromkeys(_words("eslint biome oxlint stylelint standard xo deno"), _WEB),
    **dict.fromkeys(_words("go golangci-lint gofmt gofumpt goimports golines"), "go"),
    **dict.fromkeys(_words("rubocop standardrb"), "rb rake gemspec"),
    **dict.fromkeys(_words("terraform tofu"), "tf tfvars"),
    **dict.fromkeys(_words("markdownlint markdownlint-cli2"), "md"),
    "ruff": _PYTHON,
    "cargo": "rs",
    **dict.fromkeys(_words("clang-format clang-tidy"), _C),
    "shfmt": "sh bash",
    "dotnet": "cs fs vb",
    "dart": "dart",
    "mix": "ex exs heex",
    "ktlint": "kt kts",
    "swiftlint": "swift",
    "php-cs-fixer": "php",
}
_FIXERS = _words(
    """pyupgrade autopep8 autoflake pint rubocop standardrb biome dotnet swiftformat jscodeshift
    codemod"""
)
_CHECKERS = _words(
    """pytest unittest tox nox jest vitest mocha ava karma cypress playwright rspec phpunit pest
    ctest bats gotestsum mypy pyright pylint flake8 tsc staticcheck shellcheck git gh glab wait"""
)
# What they "create" or "init" is no source file.
_SERVICES = _words("docker docker-compose podman kubectl terraform aws gcloud az psql mysql")
_READERS = _SERVICES | _words(
    """helm ansible-playbook curl http ssh uvicorn gunicorn flask streamlit nodemon java javac gcc
    g++ cc clang rustc make cmake act less more open xdg-open code cursor subl vi vim nvim nano
    emacs"""
)
_GENERATORS = _words(
    """protoc mockgen mockery stringer cookiecutter copier yo hygen plop alembic swag venv
    virtualenv shadcn degit"""
)
_PACKAGE_MANAGERS = _words(
    """npm pnpm yarn bun deno pip pip3 uv poetry pdm pipenv cargo go bundle composer dotnet dart
    flutter mix swift mise"""
)

_TESTS = _words("test tests spec e2e bench verify")
_CHECKS = _TESTS | _words("check lint vet typecheck clippy build compile ci")
_FORMATS = _words("fmt format fix prettier autofix")
_MAY_FORMAT = _words("lint precommit pre lefthook prek")
# Tells tests to rewrite their expected output.
_UPDATES_EXPECTED = re.compile(r"-u$|--?(?:snapshot-)?update")
_FIX_OPTIONS = _words("--fix --write -w --apply --autocorrect -a -A -F -i")
_DRY_OPTIONS = _words("--check --dry-run --diff")
_GENERATES = _words(
    """g gen generate codegen regen scaffold new init create makemigrations migrations migrate
    startapp startproject proto"""
)
_INSTALLS = _words("i install add remove uninstall update upgrade get tidy mod require version use")

# By program: the subcommands that leave the files alone. Any other may replace them.
_OTHER_VERSION_CONTROL = {
    "jj": "st status log diff show describe desc commit ci bookmark b file evolog root config help",
    **dict.fromkeys(
        ("hg", "sl", "svn", "fossil", "bzr", "brz", "pijul", "darcs", "p4", "dvc"),
        "st status log diff show add commit ci record push cat blame annotate info root help",
    ),
    **dict.fromkeys(("gt", "stg", "but"), "log ls info status series show create submit refresh"),
}
_GIT_EXTENSIONS = _words("town branchless next prev sw sync move undo restack svn p4 subtree flow")


class ProgramKind:
    """What a step does that is neither harmless nor a file tool."""

    def __init__(self, step: Step) -> None:
        program, arguments, words = step.program, step.arguments, _task_words(step)
        self.script = _script_of(step)
        self.formatted_extensions = _formatted_extensions(step)
        # For a formatter: whether it may also rewrite code, as `eslint --fix` does.
        asked = words | {word.lstrip("-") for word in arguments}
        self.is_fixer = program in _FIXERS or not asked.isdisjoint(("fix", "autofix", "apply"))
        # A commit runs the repository's hooks, and a task called `lint` often formats too.
        is_commit = program == "git" and _subcommand(step) == "commit"
        self.may_reformat = is_commit or bool(words & _MAY_FORMAT)
        self.is_installer = program in _PACKAGE_MANAGERS and bool(words & _INSTALLS)
        # Most of a migration's time goes to the database, though it may write a schema file too.
        self.migrates = "migrate" in words
        # It serves, sends, runs or shows the files that it names.
        self.only_reads = program in _READERS
        is_linter = program in _LINTERS and program not in _PACKAGE_MANAGERS
        is_check = is_linter or program in _FORMATTERS or bool(words & _CHECKS)
        only_checks = is_check and self.formatted_extensions is None and not words & _GENERATES
        # It tests, checks or builds, and so only reads the files that it names.
        self.is_checker = program in _CHECKERS or bool(words & _TESTS) or only_checks
        if self.is_checker:
            self.is_generator = program != "git" and any(map(_UPDATES_EXPECTED.match, arguments))
        else:
            is_scaffold = any(word.startswith(("make:", "phx.gen.")) for word in arguments[:2])
            is_asked_to = bool(words & _GENERATES) and program not in _SERVICES
            self.is_generator = program in _GENERATORS or is_scaffold or is_asked_to


def changes_nothing(command: str) -> bool:
    """Tell whether a command line surely leaves the files of the working tree as they are.

    >>> changes_nothing("git status && ls src | head"), changes_nothing("ls > files.txt")
    (True, False)
    """
    steps = shell_steps(command)
    if not (steps and all(map(is_harmless, steps))):
        return False
    # Steps do not show `> $file`, the redirection of a group, or backticks within quotes.
    commands = simple_commands(command)
    return not any(each.outputs or (each.scripts and "`" in command) for each in commands)


def is_harmless(step: Step) -> bool:
    if step.writes_file:
        return False
    if allowed := _HARMLESS_WITH.get(step.program):
        words = (re.sub(rf"[\s{UNKNOWN}]", "_", word) for word in step.arguments)
        return bool(allowed.fullmatch(" ".join(words)))
    return step.program in _HARMLESS


def is_file_tool(step: Step) -> bool:
    """Tell whether it is a quick program whose whole job is to write, move or delete files."""
    if step.program in FILTERS or step.program in ("perl", "ruby"):
        return any(re.match(r"-[a-zA-Z0]{0,4}i|--in-?place|-o", word) for word in step.arguments)
    if step.program == "git":
        return _subcommand(step) in ("mv", "rm", "apply", "clean")
    return step.program in _FILE_TOOLS or step.program in _UNPACKERS


def writes_only_its_words(step: Step) -> bool:
    """Tell whether any text that a step writes is in its own arguments or here-document."""
    if step.program == "find" and "-exec" in step.arguments[:-1]:
        inner = step.arguments[step.arguments.index("-exec") + 1 :]
        return writes_only_its_words(Step(*unwrap(inner), is_piped_to=True))
    if step.program == "cat":
        return not step.arguments and UNKNOWN not in (step.stdin or UNKNOWN)
    if step.program in ("echo", "printf"):
        return not any(map(_GETS_OTHER_TEXT.search, step.arguments))
    # The last word is a file, often a loop's variable, unless `xargs` supplies the files.
    script = step.arguments if step.is_piped_to else step.arguments[:-1]
    is_editor = step.program in ("sed", "gsed", "perl", "sd") and is_file_tool(step)
    return is_editor and not any(map(_GETS_OTHER_TEXT.search, script))


def file_verb(step: Step) -> str:
    """Return a file tool's name, which for `git mv` is "mv"."""
    return _subcommand(step) if step.program == "git" else step.program


def writes_unnamed_files(step: Step) -> bool:
    """Tell whether a file tool writes files that its arguments do not name."""
    if step.program == "git":
        return _subcommand(step) in ("apply", "clean") or step.is_piped_to
    # A pipe into it means `xargs`, unless it reads its input, as PowerShell's commands do.
    reads_input = step.program in ("tee", "sponge", "dd") or step.program[:1].isupper()
    return step.program in _UNPACKERS or (step.is_piped_to and not reads_input)


def _script_of(step: Step) -> str | None:
    """Return the word that may name the script file that a step runs."""
    words = _operands(step)
    if step.program in ("go", "deno", "bun") and words[:1] == ["run"]:
        return next(iter(words[1:]), None)
    if step.program in INTERPRETERS:
        is_inline = not {"-c", "-e", "-"}.isdisjoint(step.arguments[:2])
        return None if is_inline else next(iter(words), None)
    return step.program


def _formatted_extensions(step: Step) -> list[str] | None:
    """Return the extensions of the files that a step reformats or fixes.

    The list is empty for a task such as `make fmt`, and None if the step is no formatter.
    """
    # The name of a known program, such as `clang-format`, does not ask it to write.
    words = _task_words(step._replace(program="") if step.program in _LINTERS else step)
    is_dry = "check" in words and not words.isdisjoint(("fmt", "format"))
    if is_dry or _DRY_OPTIONS.intersection(step.arguments):
        return None
    if step.program in _FORMATTERS:
        return _FORMATTERS[step.program].split()
    options = _FIX_OPTIONS if step.program in _LINTERS else {"--fix"}
    if step.program not in _CHECKERS and (words & _FORMATS or options & {*step.arguments}):
        return _LINTERS.get(step.program, "").split()
    return None


def checks_out_files(step: Step) -> bool:
    """Tell whether version control other than git's own commands may put stored files in place."""
    verb, words = _subcommand(step), _operands(step)
    if step.program == "git":
        return verb in _GIT_EXTENSIONS
    if step.program == "jj" and (words[:2] == ["git", "push"] or _jj_keeps_files(step)):
        return False
    if step.program in _OTHER_VERSION_CONTROL:
        return bool(verb) and verb not in _OTHER_VERSION_CONTROL[step.program].split()
    return step.program == "glab" and "checkout" in words


def _jj_keeps_files(step: Step) -> bool:
    """With no revision, `jj new` and `jj squash` keep the files as they are."""
    words = step.arguments
    rest = [w for before, w in zip(["", *words], words) if not {before, w} & {"-m", "--message"}]
    return rest in (["new"], ["squash"])


def _operands(step: Step) -> list[str]:
    words = step.arguments
    return [
        word
        for before, word in zip(["", *words], words)
        if not word.startswith("-") and before not in ("-C", "-c", "-R", "-m", "-k", "-run")
    ]


def _subcommand(step: Step) -> str:
    return next(iter(_operands(step)), "")


def _task_words(step: Step) -> set[str]:
    """Return the words that name a program, its script and its task, as `npm run lint:fix`."""
    script = (_script_of(step) or "").replace("\\", "/").rpartition("/")[2]
    tasks = (word for word in _operands(step)[:3] if re.fullmatch(r"[\w:@-]+", word))
    words: set[str] = set()
    for name in (step.program, script, *tasks):
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
        words.update(re.findall(r"[a-z][a-z0-9]*", spaced.lower()))
        if words & _TESTS:
            break  # The rest selects tests.
    return words
