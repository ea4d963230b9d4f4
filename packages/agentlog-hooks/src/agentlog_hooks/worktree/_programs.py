"""What kind of work one step of a command line does, as far as its words tell."""

from __future__ import annotations

import re

from agentlog_writer.privacy.shell_steps import UNKNOWN, Step, unwrap


def _words(words: str) -> frozenset[str]:
    return frozenset(words.split())


_FILE_TOOLS = _words(
    """rm rmdir unlink mv cp ln touch tee truncate dd install rsync sponge dos2unix unix2dos ed ex
    sd rename Set-Content Add-Content Out-File New-Item Remove-Item Move-Item Copy-Item
    Rename-Item"""
)
# They write files that their arguments do not name.
_UNPACKERS = _words("patch apply_patch tar unzip gunzip 7z find fastmod comby")
_FILTERS = _words("sed gsed awk gawk sort yq")
# A variable, a substitution, or an option or command by which sed or perl gets text from elsewhere.
_GETS_OTHER_TEXT = re.compile(
    rf"{UNKNOWN}|\$[A-Za-z_({{]|\.\.\w+\}}|^-f$|(?:^|[\d/$;{{])\s*[rR] |[/|#][gims]*e[gimse]*$"
)
_INTERPRETERS = _words("python python3 py node ruby perl php tsx ts-node Rscript lua")
SHELLS = _words("sh bash zsh dash source .")

_PYTHON, _C = "py pyi ipynb", "c h cc cpp cxx hpp m mm cu proto"
_WEB = "js jsx mjs cjs ts tsx mts cts vue svelte astro json jsonc css scss less"
_FORMATTERS = {
    **dict.fromkeys(_words("black isort autopep8 yapf autoflake pyupgrade docformatter"), _PYTHON),
    **dict.fromkeys(_words("rustfmt"), "rs"),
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


def is_file_tool(step: Step) -> bool:
    """Tell whether it is a quick program whose whole job is to write, move or delete files."""
    if step.program in _FILTERS or step.program in ("perl", "ruby"):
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


def is_filter(step: Step) -> bool:
    return step.program in _FILTERS


def writes_unnamed_files(step: Step) -> bool:
    """Tell whether a file tool writes files that its arguments do not name."""
    if step.program == "git":
        return _subcommand(step) in ("apply", "clean") or step.is_piped_to
    # A pipe into it means `xargs`, unless it reads its input, as PowerShell's commands do.
    reads_input = step.program in ("tee", "sponge", "dd") or step.program[:1].isupper()
    return step.program in _UNPACKERS or (step.is_piped_to and not reads_input)


def is_interpreter(step: Step) -> bool:
    return step.program in _INTERPRETERS or step.program in SHELLS


def script_of(step: Step) -> str | None:
    """Return the word that may name the script file that a step runs."""
    words = _operands(step)
    if step.program in ("go", "deno", "bun") and words[:1] == ["run"]:
        return next(iter(words[1:]), None)
    if is_interpreter(step):
        is_inline = not {"-c", "-e", "-"}.isdisjoint(step.arguments[:2])
        return None if is_inline else next(iter(words), None)
    return step.program


def formatted_extensions(step: Step) -> list[str] | None:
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


def is_fixer(step: Step) -> bool:
    """For a formatter: tell whether it may also rewrite code, as `eslint --fix` does."""
    words = _task_words(step) | {word.lstrip("-") for word in step.arguments}
    return step.program in _FIXERS or not words.isdisjoint(("fix", "autofix", "apply"))


def may_reformat(step: Step) -> bool:
    """A commit runs the repository's hooks, and a task called `lint` often formats too."""
    is_commit = step.program == "git" and _subcommand(step) == "commit"
    return is_commit or bool(_task_words(step) & {"lint", "precommit", "pre", "lefthook", "prek"})


def is_generator(step: Step) -> bool:
    if is_checker(step):
        # Tests that are told to rewrite their expected output.
        updates = any(re.match(r"-u$|--?(?:snapshot-)?update", word) for word in step.arguments)
        return updates and step.program != "git"
    if any(word.startswith(("make:", "phx.gen.")) for word in step.arguments[:2]):
        return True
    is_asked_to = bool(_task_words(step) & _GENERATES) and step.program not in _SERVICES
    return step.program in _GENERATORS or is_asked_to


def migrates(step: Step) -> bool:
    """Most of a migration's time goes to the database, though it may write a schema file too."""
    return "migrate" in _task_words(step)


def only_reads(step: Step) -> bool:
    """Tell whether it serves, sends, runs or shows the files that it names."""
    return step.program in _READERS


def is_installer(step: Step) -> bool:
    return step.program in _PACKAGE_MANAGERS and bool(_task_words(step) & _INSTALLS)


def is_checker(step: Step) -> bool:
    """Tell whether it tests, checks or builds. Such a step only reads the files that it names."""
    if step.program in _CHECKERS or _task_words(step) & _TESTS:
        return True
    is_check = step.program in _LINTERS and step.program not in _PACKAGE_MANAGERS
    is_check = is_check or step.program in _FORMATTERS or bool(_task_words(step) & _CHECKS)
    return is_check and formatted_extensions(step) is None and not _task_words(step) & _GENERATES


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
    script = (script_of(step) or "").replace("\\", "/").rpartition("/")[2]
    tasks = (word for word in _operands(step)[:3] if re.fullmatch(r"[\w:@-]+", word))
    words: set[str] = set()
    for name in (step.program, script, *tasks):
        words.update(
            re.findall(r"[a-z][a-z0-9]*", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
        )
        if words & _TESTS:
            break  # The rest selects tests.
    return words
