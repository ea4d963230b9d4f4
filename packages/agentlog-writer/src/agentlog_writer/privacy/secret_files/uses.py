"""Whether a shell command line reads or writes a secret file, or only has such a name in its text.

Every word counts as a file, unless it is known to be one of these:

- *Code*, given to an interpreter. Only its strings count: outside one, `config.pem` and `e.key`
  are members of an object.
- *Text*: what `echo` prints, a here-document given to `cat`, a search pattern, a commit message,
  or the names that `ls` lists. Text counts only if it reaches a *consumer*, a program that may run
  it or open the files that it names. It gets there by a pipe, by `$(...)`, or in a file that a
  later command names.

So `echo .env >> .gitignore` uses no secret file, and `echo .env | xargs cat` does.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from agentlog_writer.privacy.secret_files.names import (
    hints_at_secret_file,
    is_secret_file,
    secret_file_words,
)
from agentlog_writer.privacy.shell_steps import UNKNOWN, SimpleCommand, simple_commands, unwrap


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Programs that show and set nothing of the files that they name.
_TAKE_TEXT = _names(
    """echo printf write-output write-host ls dir rm rmdir touch chmod chown stat test [ [[ mkdir wc
    du cd venv virtualenv test-path get-childitem remove-item"""
) | {f"git {name}" for name in ("add", "rm", "commit", "status", "check-ignore", "ls-files")}
# Their first operand is a pattern or a script.
_TAKE_PATTERN = _names("grep egrep fgrep rg ag ack sed gsed awk gawk jq yq") | {"git grep"}
_TAKE_MESSAGE = _names("git gh glab jj hg")
_MESSAGE_OPTIONS = _names("-m -am --message -t --title -b --body --description --notes --grep -S")
_GROUP_ENDS = _names("} done fi esac")
# They show, save or pass on their input, and run none of it. A here-string alone has no program.
_PASS_TEXT_ON = {"", *_TAKE_TEXT, *_TAKE_PATTERN, *_TAKE_MESSAGE, *_GROUP_ENDS} | _names(
    "cat tee head tail sort uniq cut tr nl diff pbcopy set-content add-content out-file"
)
# They read source files, and run none of them.
_CHECKERS = _names(
    """prettier eslint biome tsc stylelint ruff black isort flake8 mypy pyright gofmt rustfmt
    clang-format shellcheck shfmt actionlint yamllint"""
)
_PATCHERS = _names("apply_patch applypatch patch") | {"git apply", "git am"}
_PATCH_HEADER = r"(?m)^(?:\*\*\*|---|\+\+\+|diff|rename|copy) .*"
_INTERPRETER = (
    r"python[\d.]*|py|ipython|node|nodejs|deno|bun|tsx|ts-node|ruby|rails|perl|php|lua|rscript"
    r"|julia|osascript|swift|mongosh|psql|mysql|sqlite3|duckdb"
)
_SCRIPT_OPTION = r"-\w{0,4}[ceE]|-[pr]|--eval|--print|eval"
_SHELL_RUNNERS = _names("sh bash zsh ssh xargs")
_SOURCE_FILE = (
    r".*\.(py|[cm]?[jt]sx?|vue|svelte|astro|html|rb|pl|php|lua|go|rs|java|kt|swift|cs|c|cpp|dart|sql|md"
    r"|exs?|tf|scala|s?css|erb|j2|jinja|hbs)"
)
_BACKTICKS_RUN = _names("perl pl ruby rb rails php")
# Build tools run these files without naming them.
_RUN_BY = {"make": "makefile", "just": "justfile"}
_PATTERN_OPTION = r"-[a-zA-Z]{0,5}e|--regexp|--expression"
# An option that holds the pattern, or says which file does.
_NO_PATTERN_OPERAND = r"-[a-zA-Z]{0,5}[ef]|--(?:regexp|expression|file|from-file|files)(?:=|$)"
_OPTION_WITH_VALUE = (
    r"-[a-zA-Z]{0,5}[ABCgmt]|--(?:i?glob|include|type|max-count|(?:after-|before-)?context)"
)
_LISTS_FILES_OPTION = r"-[rRinwEFIs]{0,5}[lL][rRinwEFIsZ0]{0,5}|--files-with-matches"
_OPTION_WITH_TWO_VALUES = r"--(?:arg|argjson|rawfile|slurpfile)"
# The commands of sed that read a file, write one, or run a program.
_SED_FILE_COMMAND = r"(?m)(?:^|[\d$/;{|#])\s?[gp]?[rRwWe] (.*)"
# The commands of SQL clients that do.
_CLIENT_COMMAND = r"(?m)^[ \t]{0,20}(?:\\(?:!|i|copy)|\.(?:read|import|shell|system))( .*)"
_STRING_IN_BRACKETS = r"""\(["']([^"'\n]{1,255})["']\)"""
_MAX_DEPTH = 6
_MAX_FOLDER_CHARS = 100

# A name at the end of a string. Quotes are not paired, since an apostrophe in a comment would turn
# the rest inside out. The name follows the opening quote, a slash, or Perl's mode as in "< .env".
_ENDS_STRING = (
    r"""(?:["'/\\]|["'][<>+]{1,3} ?|[(,=] ?`)(?P<name>[^\s"'`/\\()<>,;=]{1,255})(?=\\?["'`])"""
)
# A list of words in one string, as in ".env .env.local".split(), Ruby's %w[] or Perl's qw().
_WORD_LIST = r"""(?:["']|%[wWqQ]?[(\[{]|\bq[qw]?[(\[{])\s?(?P<name>\.[\w.-]{1,255})(?=[\s)\]}])"""
# What stands between braces in a string, as in f"{row.key}", is code again.
_INTERPOLATION = r"\{[^{}]*\}"
# Code that edits code has members in its strings too, as in `text.replace("row.key", "row.id")`.
_MEMBER = r"\w+\.(?:key|env|secrets?)"
_QUOTED_MEMBER = r"""(?<=["'])\w+(?:\.\w+){0,10}\.(?:key|env|secrets?)(?=\\?["'])"""
_LONG_STRING = r"""(?s)(\"\"\"|''')(.*?)(?:\1|\Z)"""
_BEFORE_EDITED_TEXT = (
    r"""(?<!\bos)\.(?:replace(?:All)?|g?subn?|includes|count|index(?:Of)?)"""
    r"""\((?:r?["'][^"']*["'], ?)?r?["']$"""
)
_WRITES = r"""(?i)write|appendFile|set_key|, ?["'][wa][bt+]?["']"""
_STARTS_PROGRAMS = (
    r"subprocess|child_process|\b(?:system|[pP]open\w{0,3}|exec(?:File)?Sync|spawn\w{0,4}|execa"
    r"|shell_exec|passthru|getline|qx|Open3|exec\.Command|Command::new)\b|(?<![.\w])exec\b|%x|\$`"
)
_STRING = (
    r"""(?s)\"\"\"(.*?)(?:\"\"\"|\Z)|'''(.*?)(?:'''|\Z)|(?:%x|\bqx)[({\[]([^)}\]]*)"""
    r"""|"((?:[^"\\\n]+|\\.)*)"?|'((?:[^'\\\n]+|\\.)*)'?|`([^`]*)"""
)

# Consumers. Any other is the name of an interpreter, or the ending of a source file.
_SHELL, _PATCH, _VARIABLE = "shell", "patch", "variable"


class _Invocation:
    def __init__(self, words: list[str]) -> None:
        program, arguments = unwrap(words)
        # What precedes the program: settings such as `FILE=.env`, and wrappers such as `xargs`.
        self.prefix = words[: len(words) - len(arguments) - bool(program)]
        # In lower case; for git, with its subcommand if that is one we know.
        self.program, self.arguments = program.lower(), arguments
        pair = " ".join([self.program, *arguments[:1]])
        if self.program == "git" and (pair in _PASS_TEXT_ON or pair in _PATCHERS):
            self.program, self.arguments = pair, arguments[1:]
        # The interpreter that it runs, also through another program as in `docker exec`.
        self.interpreter = _interpreter(self.program, self.arguments)


def uses_secret_file(line: str, depth: int = 0) -> bool:
    """Tell whether a command line may read or write a secret file."""
    if not hints_at_secret_file(line):
        return False
    if depth > _MAX_DEPTH:
        return bool(secret_file_words(line))
    commands = simple_commands(line)
    invocations = {command: _Invocation(command.words) for command in commands}
    for command, consumer in _with_consumers(invocations):
        if _command_uses_secret_file(command, invocations[command], consumer, depth + 1):
            return True
    if any(map(is_secret_file, _paths_after_cd(invocations.values()))):
        return True
    # A bracket starts a new command, so PowerShell's `ReadAllText('a.key')` looks like a program.
    in_brackets = set(re.findall(_STRING_IN_BRACKETS, line))
    return any(
        command.words[0] in in_brackets and secret_file_words(command.words[0])
        for command in commands
        if len(command.words) == 1
    )


def _paths_after_cd(invocations: Iterable[_Invocation]) -> Iterator[str]:
    """Some names are secret only in their folder, as in `cd ~/.aws && cat credentials`."""
    folder = ""
    for invocation in invocations:
        program, arguments = invocation.program, invocation.arguments
        if program == "cd" and arguments:
            folder = arguments[-1].rstrip("/")[-_MAX_FOLDER_CHARS:]
        elif folder and program not in _TAKE_TEXT:
            # One that is secret anywhere has been judged already, and may be a search pattern.
            names = (word for word in arguments if not is_secret_file(word))
            yield from (f"{folder}/{name}" for name in names if re.fullmatch(r"[\w./]+", name))


def _with_consumers(
    invocations: dict[SimpleCommand, _Invocation],
) -> Iterator[tuple[SimpleCommand, str | None]]:
    """Yield each command, last first, with the consumer of its output if it has one."""
    consumers: dict[SimpleCommand, str | None] = {}
    # By nesting: the consumer of the pipe that the next command reads.
    pipes: dict[SimpleCommand | None, str | None] = {}
    # The consumer of a group, as in `{ ...; } | sh`. All that precedes it is taken to be inside.
    of_group: str | None = None
    named_later: set[str] = set()
    for command, invocation in reversed(invocations.items()):
        consumer = pipes.pop(command.outer, None) or of_group
        if outer := command.outer:
            # A command in backticks follows the one that holds it, whose consumer is not known yet.
            holder = invocations[outer]
            takes_text = holder.program in _TAKE_TEXT or holder.program in _TAKE_MESSAGE
            consumer = consumer or (consumers.get(outer) if takes_text else _SHELL)
            if holder.interpreter and command.text:
                consumer = holder.interpreter
        saves = invocation.program in ("tee", "set-content", "add-content", "out-file")
        for file in map(_file_name, command.files + invocation.arguments * saves):
            if file in named_later or file.rpartition(".")[0] in named_later:
                source = re.fullmatch(_SOURCE_FILE, file)
                consumer = consumer or (source[1] if source else _SHELL)
        consumers[command] = consumer
        reader = _consumer_of_input(invocation, consumer)
        if command.is_piped_to:
            pipes[command.outer] = reader
        if command.follows_bracket or invocation.program in _GROUP_ENDS:
            # In `while read name; do ...; done < list`, the loop is the consumer.
            of_group, reader = consumer, _SHELL if command.reads_file else reader
        if reader and invocation.program not in _CHECKERS:
            named_later.update(filter(None, map(_file_name, command.words + command.files)))
            named_later.add(_RUN_BY.get(invocation.program, UNKNOWN))
        yield command, consumer


def _file_name(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2].lower()


def _interpreter(program: str, arguments: list[str]) -> str | None:
    if program in _PASS_TEXT_ON:
        return None
    names = [_file_name(word) for word in (program, *arguments)]
    # In `docker exec node sh -c ...`, node is a container.
    if not _SHELL_RUNNERS.isdisjoint(names):
        return None
    return next((name for name in names if re.fullmatch(_INTERPRETER, name)), None)


def _consumer_of_input(invocation: _Invocation, of_output: str | None) -> str | None:
    """Return the consumer of what a command reads, given that of what it prints."""
    if "xargs" in invocation.prefix:
        return of_output if invocation.program in _TAKE_TEXT else _SHELL
    if invocation.program in _PASS_TEXT_ON:
        return of_output
    # PowerShell's `$code = @'...'@`.
    if invocation.program == UNKNOWN and invocation.arguments[:1] == ["="]:
        return _VARIABLE
    return _PATCH if invocation.program in _PATCHERS else invocation.interpreter or _SHELL


def _command_uses_secret_file(
    command: SimpleCommand, invocation: _Invocation, consumer: str | None, depth: int
) -> bool:
    # `e.key` in a program's place is a piece of code; `./.envrc` is a file.
    paths = [word for word in command.words[:1] if word[:1] == "." or "/" in word]
    if any(map(secret_file_words, (*command.files, *invocation.prefix, *paths))):
        return True
    if any(uses_secret_file(script, depth) for script in command.scripts):
        return True
    if command.text and _text_uses_secret_file(
        command.text, _consumer_of_input(invocation, consumer), depth
    ):
        return True
    return any(
        _text_uses_secret_file(argument, its_consumer, depth)
        for argument, its_consumer in _arguments(invocation, consumer)
    )


def _arguments(invocation: _Invocation, consumer: str | None) -> Iterator[tuple[str, str | None]]:
    """Yield each argument with its own consumer. `consumer` is that of the command's output."""
    program, arguments = invocation.program, invocation.arguments
    patterns = _pattern_indexes(arguments) if program in _TAKE_PATTERN else set()
    # `ls | grep .env` prints names like its pattern. `grep -l` prints those of the files it read.
    prints_pattern = program not in ("jq", "yq") and not (
        patterns and any(re.fullmatch(_LISTS_FILES_OPTION, word) for word in arguments)
    )
    for index, (previous, argument) in enumerate(zip(("", *arguments), arguments)):
        option = argument.partition("=")[0] if argument[:2] == "--" else previous
        is_message = program in _TAKE_MESSAGE and option in _MESSAGE_OPTIONS
        if program in _TAKE_TEXT or is_message or option.startswith("--exclude"):
            yield argument, consumer
        elif index in patterns and program.endswith("awk"):
            yield argument, program
        elif index in patterns:
            yield argument, consumer if prints_pattern else None
            if program.endswith("sed"):
                yield from ((file, _SHELL) for file in re.findall(_SED_FILE_COMMAND, argument))
        elif invocation.interpreter and _is_code(previous, argument):
            yield argument, invocation.interpreter
        else:
            yield argument, _PATCH if program in _PATCHERS and "\n" in argument else _SHELL


def _is_code(previous: str, argument: str) -> bool:
    """Tell an interpreter's script from the files that follow it."""
    if re.search(r"[(;\n]|^(?i:select) ", argument):
        return True
    if not re.fullmatch(_SCRIPT_OPTION, previous):
        return False
    is_substitution = re.match(r"s[^\w\s.]", argument) is not None
    # A script's own `-c` may take a path, as in `python tool.py -c 'my app/.env'`.
    is_path = "/" in argument and re.fullmatch(r"[\w ./~-]+", argument) is not None
    return is_substitution or (" " in argument and not is_path)


def _pattern_indexes(arguments: list[str]) -> set[int]:
    """Return which arguments of grep, sed and the like are patterns or scripts."""
    if any(re.match(_NO_PATTERN_OPERAND, argument) for argument in arguments):
        return {n + 1 for n, word in enumerate(arguments) if re.fullmatch(_PATTERN_OPTION, word)}
    index = 0
    # The empty word is the backup ending in BSD's `sed -i ''`.
    while index < len(arguments) and (word := arguments[index])[:1] in ("-", ""):
        if not word and (not index or arguments[index - 1] != "-i"):
            break
        index += 1 + bool(re.fullmatch(_OPTION_WITH_VALUE, word))
        index += 2 * bool(re.fullmatch(_OPTION_WITH_TWO_VALUES, word))
    return {index}


def _text_uses_secret_file(text: str, consumer: str | None, depth: int) -> bool:
    if not (consumer and hints_at_secret_file(text)):
        return False
    if consumer == _PATCH:
        return any(map(secret_file_words, re.findall(_PATCH_HEADER, text)))
    if consumer == _SHELL:
        # A file's name, a list of them, or a command line of its own.
        names = (line for line in text.split("\n") if not re.search(r"[\s;(]", line.strip()))
        return any(map(secret_file_words, names)) or (
            bool(re.search(r"[\s;(]", text.strip())) and uses_secret_file(text, depth)
        )
    lines = [f"client{rest}" for rest in re.findall(_CLIENT_COMMAND, text)]
    # Code that starts a program may pass any of its strings to a shell.
    if re.search(_STARTS_PROGRAMS, text) or (consumer in _BACKTICKS_RUN and "`" in text):
        lines += (re.sub(r"""\\(["'])""", r"\1", "".join(s)) for s in re.findall(_STRING, text))
    return _code_names_secret_file(text) or any(uses_secret_file(line, depth) for line in lines)


def _code_names_secret_file(code: str) -> bool:
    """Tell whether a string in the code is the path of a secret file."""
    if not hints_at_secret_file(code):
        return False
    if not re.search(_STARTS_PROGRAMS, code):
        code = re.sub(_LONG_STRING, _without_members, code)
    for pattern in (_ENDS_STRING, _WORD_LIST):
        for found in re.finditer(pattern, code):
            # Some names, such as `.aws/credentials`, are secret only in their folder.
            before = code[max(found.start() - 80, 0) : found.start("name")]
            path = re.split(r"[^\w./\\-]", before)[-1].replace("\\\\", "/") + found["name"]
            if secret_file_words(re.sub(_INTERPOLATION, "x", path)) and not (
                re.fullmatch(_MEMBER, path) and re.search(_BEFORE_EDITED_TEXT, before)
            ):
                return True
    return False


def _without_members(string: re.Match[str]) -> str:
    """A script that writes code holds it in a long string, as with `<li :key="item.key">`."""
    text = string[2]
    return string[0] if re.fullmatch(r"[\w./-]*", text) else re.sub(_QUOTED_MEMBER, "", string[0])


def code_writes_secret_file(code: str) -> bool:
    return _code_names_secret_file(code) and re.search(_WRITES, code) is not None
