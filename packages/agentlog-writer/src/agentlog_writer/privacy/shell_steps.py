"""The programs that a shell command line runs, read without running anything.

`simple_commands` splits a line. `shell_steps` also sees through wrappers such as `sudo`.
"""

from __future__ import annotations

import re
from typing import NamedTuple

# Stands in a word for what only the shell could know: a variable, or a command's output.
UNKNOWN = "\0"
_MAX_NESTING = 20
# In `SimpleCommand.spans`, marks the lines of a here-document.
BODY = "body"
_EXPANSION = r"(?P<inner>\$\()|(?P<variable>\$(?:\w+|\{[^{}\n]*\}|[@*?]))"

_TOKEN = re.compile(
    r"(?P<space>[ \t\r]+|\\\r?\n)|(?P<process>[<>]\()"
    r"|(?P<redirect>\d?(?:<<<|<<-?|[<>]&|>>?|<)|&>>?)"
    r"|(?P<end>&&|\|\||\|&?|[;&\n()`])|\$?'(?P<single>[^']*)'?|(?P<quote>\")"
    r"|@(?P<here_string>['\"])\r?\n"
    rf"|\\(?P<escaped>[^\w.])|{_EXPANSION}|(?P<plain>[^\s<>&|;()`'\"\\$]+|.)",
    re.DOTALL,
)
_QUOTED = re.compile(
    rf"(?P<quote>\")|\\(?P<escaped>[\"\\$`])|{_EXPANSION}|(?P<plain>[^\"\\$]+|.)", re.DOTALL
)
_HAS_SYNTAX = re.compile(r"[<>&|;()`'\"\\$\n#]").search
# `$(...)` and backticks in text. One level of brackets inside is enough to see what is run.
_SUBSTITUTION = r"\\.|\$\(((?:[^()]+|\([^()]*\)?)*)|`([^`]*)"

# What a wrapper takes before the program: `NAME=value`, an option, or a duration such as `30s`.
_IS_WRAPPER_ARGUMENT = re.compile(r"\w+=|-|\d[\d.]*[smhd]?$").match
_SUFFIX = re.compile(r"(?:\.(?:exe|cmd|bat)|(?<=.)@[\w.^~-]+)$")
_SHELLS = ("bash", "sh", "zsh", "dash", "pwsh", "powershell")
# Programs and keywords that run the rest of their words, and their options that take a value.
_WRAPPERS = {
    **dict.fromkeys(("!", "{", "if", "then", "elif", "else", "do", "time", "exec"), ""),
    **dict.fromkeys(("nohup", "setsid", "nice", "stdbuf", "bunx", "pnpx"), ""),
    "sudo": "-u -g",
    "env": "-u -C",
    "timeout": "-s -k",
    "xargs": "-I -d",
    "npx": "-p --package",
    "uvx": "--with --from --python -p",
    "uv run": "--with --python -p --project --directory --package --extra --group",
    **dict.fromkeys(("poetry run", "pdm run", "pipenv run", "pipx run", "coverage run"), ""),
    **dict.fromkeys(("npm exec", "pnpm exec", "pnpm dlx", "yarn dlx", "bundle exec"), ""),
    **dict.fromkeys(("python -m", "python3 -m", "py -m"), ""),
}


class SimpleCommand:
    """Words without their quotes, and where their input comes from and their output goes."""

    # The text of a here-document or here-string, as it was written.
    text: str | None = None
    is_piped_to = reads_file = writes_file = in_background = False
    # It follows a `)`, so its redirections and its pipe belong to the commands in the brackets.
    follows_bracket = False
    # The operator after it, such as `&&`, `|` or a line break; empty at the end of the text.
    ended_by = ""
    # The command whose words hold this one, as `$(...)`, `<(...)` or in backticks.
    outer: SimpleCommand | None = None

    def __init__(self, words: list[str]) -> None:
        self.words = words
        # The files of its redirections.
        self.files: list[str] = []
        # All that it redirects output to. Unlike `files`, this has `> $name` too, as UNKNOWN.
        self.outputs: list[str] = []
        # More that the shell evaluates: substitutions inside its text, and `${NAME:-default}`.
        self.scripts: list[str] = []
        # Where each word stands in the line, with the redirection operator before it or "".
        self.spans: list[tuple[str, int, int]] = []


class Step(NamedTuple):
    """One program and its arguments, unquoted and without wrappers such as `sudo` or `uv run`."""

    program: str
    arguments: list[str]
    # What it reads: None for nothing, UNKNOWN for a pipe or a file, else a here-document's text.
    stdin: str | None = None
    is_piped_to: bool = False
    writes_file: bool = False
    in_background: bool = False


def shell_steps(command: str, depth: int = 0) -> list[Step]:
    """Return the steps of a command line, those of `$(...)` and `sh -c` included.

    >>> [step.program for step in shell_steps("cd api && uv run pytest -q 2>&1 | tail")]
    ['cd', 'pytest', 'tail']
    """
    steps = []
    for each in simple_commands(command):
        program, arguments = unwrap(each.words)
        script = inner_script(program, arguments) if depth < _MAX_NESTING else None
        if script is not None:
            inner = shell_steps(script, depth + 1)
            steps += [s._replace(in_background=True) if each.in_background else s for s in inner]
        elif program:
            flags = each.is_piped_to, each.writes_file, each.in_background
            steps.append(Step(program, arguments, _stdin(each), *flags))
    return steps


def inner_script(program: str, arguments: list[str]) -> str | None:
    """Return the line that a command such as `sh -c LINE` runs."""
    flag = arguments[-2].lower() if program in _SHELLS and len(arguments) > 1 else ""
    is_script = flag == "-command" or (flag.startswith("-") and flag.endswith("c"))
    return arguments[-1] if is_script else None


def names_file(command: str, path: str) -> bool:
    """Tell whether a file's name stands anywhere in a command line, as a whole word."""
    name = re.escape(path.rpartition("/")[2])
    return bool(re.search(rf"(?<![\w.-]){name}(?![\w.-])", command))


def _stdin(command: SimpleCommand) -> str | None:
    if command.text is not None:
        return re.sub(_EXPANSION, UNKNOWN, command.text)
    return UNKNOWN if command.is_piped_to or command.reads_file else None


def unwrap(words: list[str]) -> tuple[str, list[str]]:
    """Return the program that a command's words run, and its arguments."""
    options_with_value: list[str] = []
    index = 0
    while index < len(words):
        word = words[index]
        index += 1
        if _IS_WRAPPER_ARGUMENT(word):
            index += word in options_with_value
            continue
        name = _SUFFIX.sub("", word.replace("\\", "/").rpartition("/")[2])
        if name.startswith("python3."):
            name = "python3"
        if index < len(words) and (pair := f"{name} {words[index]}") in _WRAPPERS:
            name, index = pair, index + 1
        if name not in _WRAPPERS:
            return name, words[index:]
        options_with_value = _WRAPPERS[name].split()
    return "", []


def simple_commands(line: str, *, with_spans: bool = False) -> list[SimpleCommand]:
    """Return the commands of a line in order. One in `$(...)` comes before the one that holds it.

    >>> [command.words for command in simple_commands("cd 'my app' && echo $(date)")]
    [['cd', 'my app'], ['date'], ['echo', '\\x00']]
    """
    if with_spans or _HAS_SYNTAX(line):
        return _Scanner(line).commands
    return [SimpleCommand(line.split())]


def _substitutions(text: str) -> list[str]:
    found = re.findall(_SUBSTITUTION, text) if "`" in text or "$(" in text else ()
    return [dollar or backticks for dollar, backticks in found if dollar or backticks]


class _Scanner:
    def __init__(self, text: str) -> None:
        self.commands: list[SimpleCommand] = []
        self._text, self._at = text, 0
        # Each one's closing word, whether the shell expands its text, and its command.
        self._here_documents: list[tuple[str, bool, SimpleCommand]] = []
        self._scan(0, None)

    def _scan(self, depth: int, outer: SimpleCommand | None) -> None:
        """Read to the end of the text, or to the bracket that closes a `$(`."""
        command, redirect, brackets, quoted = SimpleCommand([]), "", 0, False
        command.outer = outer
        before_backtick: SimpleCommand | None = None
        pieces: list[str] = []
        first_in_foreground, word_start = len(self.commands), 0
        while token := (_QUOTED if quoted else _TOKEN).match(self._text, self._at):
            self._at, kind = token.end(), str(token.lastgroup)
            text = token[kind]
            if kind in ("space", "redirect", "end"):
                if pieces:
                    self._add_word(command, redirect, pieces)
                    command.spans.append((redirect, word_start, token.start()))
                    pieces, redirect = [], ""
                if kind == "redirect":
                    redirect = text
                elif kind == "end":
                    command.ended_by = text
                    self.commands.append(command)
                    if text == "`":
                        before_backtick = None if before_backtick else command
                    # A pipeline may go on in the next line.
                    continues_pipeline = text in "\n(" and command.is_piped_to and not command.words
                    command = SimpleCommand([])
                    command.is_piped_to = continues_pipeline or text in ("|", "|&")
                    command.follows_bracket, command.outer = text == ")", before_backtick or outer
                    brackets += (text == "(") - (text == ")")
                    if depth and brackets < 0:
                        return
                    if text == "\n":
                        self._read_here_documents()
                    elif text == "&":
                        # It may end a pipeline, a list or a loop, so all before it may keep going.
                        for earlier in self.commands[first_in_foreground:]:
                            earlier.in_background = True
                        first_in_foreground = len(self.commands)
            elif kind == "plain" and text[0] == "#" and not (pieces or quoted):
                self._at = self._find("\n")
            elif kind == "here_string":
                self._read_here_string(command, text)
                command.spans.append(("<<<", token.start(), self._at))
            else:
                if not pieces:
                    word_start = token.start()
                quoted ^= kind == "quote"
                if kind in ("inner", "process") and depth < _MAX_NESTING:
                    self._scan(depth + 1, command)
                elif kind == "variable" and text[1] == "{" and not text[2:-1].isidentifier():
                    command.scripts.append("default " + re.sub(r"^\w*:?[-=+]", "", text[2:-1]))
                elif kind == "plain" and "`" in text:
                    command.scripts += _substitutions(text)
                known = kind in ("plain", "single", "escaped")
                pieces.append(text if known else "" if kind == "quote" else UNKNOWN)
        if pieces:
            self._add_word(command, redirect, pieces)
            command.spans.append((redirect, word_start, self._at))
        self.commands.append(command)

    def _add_word(self, command: SimpleCommand, redirect: str, pieces: list[str]) -> None:
        word = "".join(pieces)
        is_descriptor = redirect.endswith("&") and (word.isdigit() or word == "-")
        if ">" in redirect and not (is_descriptor or word.lower() in ("/dev/null", "nul")):
            command.outputs.append(word)
        if not redirect:
            command.words.append(word)
        elif redirect in ("<<", "<<-"):
            # The word, and the character on each side of it.
            written = self._text[max(self._at - len(word) - 2, 0) : self._at]
            is_quoted = any(mark in written for mark in "'\"\\")
            self._here_documents.append((word.lstrip("\\"), not is_quoted, command))
        elif redirect == "<<<":
            command.text = word
        elif not (redirect.endswith("&") or word.lower() in ("/dev/null", "nul", UNKNOWN)):
            command.files.append(word)
            command.reads_file |= "<" in redirect
            command.writes_file |= "<" not in redirect

    def _read_here_documents(self) -> None:
        for closing, is_expanded, command in self._here_documents:
            lines, start = [], self._at
            while self._at < len(self._text):
                end = self._find("\n")
                line, self._at = self._text[self._at : end], end + 1
                if line.strip() == closing:
                    break
                lines.append(line)
            command.text = "\n".join(lines)
            if lines:
                command.spans.append((BODY, start, start + len(command.text) + 1))
            if is_expanded:
                command.scripts += _substitutions(command.text)
        self._here_documents = []

    def _read_here_string(self, command: SimpleCommand, quote: str) -> None:
        """PowerShell's here-document runs from `@'` to a line that starts with `'@`."""
        end = self._find(f"\n{quote}@")
        command.text, self._at = self._text[self._at : end], end + 3
        if quote == '"':
            command.scripts += _substitutions(command.text.replace("`", "\\"))

    def _find(self, wanted: str) -> int:
        """Return where a text next occurs, or the end."""
        found = self._text.find(wanted, self._at)
        return len(self._text) if found < 0 else found
