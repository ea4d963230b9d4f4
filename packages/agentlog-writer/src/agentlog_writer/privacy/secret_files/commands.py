"""Taking what a shell command writes into a secret file out of the command's text.

This reads commands as agents write them, broken ones and PowerShell included. It is no shell:
a file whose name is worked out at run time goes unnoticed.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from agentlog_writer.privacy.secret_files.names import (
    WITHHELD,
    hints_at_secret_file,
    is_secret_file,
)
from agentlog_writer.privacy.secret_files.uses import code_writes_secret_file, uses_secret_file
from agentlog_writer.privacy.shell_steps import BODY, SimpleCommand, simple_commands

_PRINTERS = frozenset({"echo", "printf", "write-output"})
_EDITORS = frozenset(
    {"tee", "sed", "perl", "yq", "dd", "sponge", "dotenv", "set-content", "add-content", "out-file"}
)
# The word after one of these is a program.
_BEFORE_PROGRAM = ("", "{", "sudo", "do", "then", "else")
_GROUP_ENDS = (")", "}", "done", "fi")
_FLAG = r"--?[A-Za-z][A-Za-z.-]{0,15}|''"
# As in: ssh host "sh -c '...'"
_MAX_QUOTING_DEPTH = 3


class _Word(NamedTuple):
    """A word with its quotes, or the lines of a here-document."""

    text: str
    start: int
    redirection: str
    # Neither a program's name, nor a flag, nor a redirection's file.
    is_argument: bool


def names_secret_file(command: str, depth: int = 0) -> bool:
    """Tell whether a shell command may read or write the content of a secret file."""
    if depth > _MAX_QUOTING_DEPTH or not hints_at_secret_file(command):
        return False
    return uses_secret_file(command) or _has_secret_body(command, depth)


def withhold_from_command(command: str, depth: int = 0) -> str:
    """Return a command without the text that it writes into secret files."""
    if not names_secret_file(command, depth):
        return command
    pipelines = [(words, _writes_secret_file(words)) for words in _pipelines(command)]
    # In `{ echo A; echo B; } > .env`, the content stands in the steps before the redirection.
    firsts = [words[0] for words, writes in pipelines if writes]
    in_group = any(first.redirection or first.text in _GROUP_ENDS for first in firsts)
    replacements = []
    for words, writes in pipelines:
        prints = in_group and any(word.text.lower() in _PRINTERS for word in words[:2])
        withholds = writes or (prints and not any(word.redirection for word in words))
        replacements += [(word, _rewrite(command, word, withholds, depth)) for word in words]
    pieces, done = [], 0
    for word, new in sorted(replacements, key=lambda each: each[0].start):
        # The words inside a `$(...)` are gone if the word that holds them was replaced.
        if new != word.text and word.start >= done:
            pieces += [command[done : word.start], new]
            done = word.start + len(word.text)
    return "".join([*pieces, command[done:]])


def _pipelines(line: str) -> list[list[_Word]]:
    pipelines: list[list[_Word]] = []
    # The commands in a `$(...)` come between those of the pipeline that holds them.
    latest: dict[SimpleCommand | None, list[_Word]] = {}
    # A backtick would end a command, and part `echo`'s arguments from its redirection.
    for command in simple_commands(line.replace("`", "_"), with_spans=True):
        if not (command.is_piped_to and command.outer in latest):
            latest[command.outer] = []
            pipelines.append(latest[command.outer])
        latest[command.outer] += _words(line, command)
    return pipelines


def _words(line: str, command: SimpleCommand) -> Iterator[_Word]:
    if command.follows_bracket and not command.words:
        yield _Word(")", 0, "", is_argument=False)
    previous = ""
    for redirection, start, end in command.spans:
        text = line[start:end]
        is_operand = previous not in _BEFORE_PROGRAM and not re.fullmatch(_FLAG, text)
        is_argument = redirection == "<<<" if redirection else is_operand
        if text != "{":
            yield _Word(text, start, redirection, is_argument)
        previous = text


def _writes_secret_file(words: list[_Word]) -> bool:
    texts = {word.text.lower() for word in words}
    # Without -i, these only read the file.
    in_place = any(re.match(r"-[a-z]{0,3}i|--in-place", text) for text in texts)
    edits = bool(texts & (_EDITORS if in_place else _EDITORS - {"sed", "perl", "yq"}))
    return any((edits or ">" in word.redirection) and _is_file(word.text) for word in words)


def _is_file(word: str) -> bool:
    name = word.removeprefix("of=").replace('"', "").replace("'", "")
    return "=" not in name and "\n" not in name and is_secret_file(name)


def _rewrite(line: str, word: _Word, withholds: bool, depth: int) -> str:
    text = word.text
    if word.redirection == BODY:
        return _rewrite_body(line, word, depth)
    if withholds and word.is_argument:
        is_public = re.fullmatch(r"[\w./-]*\.env\.[a-z]+", text) or text.lower() in _PRINTERS
        return text if is_public or _is_file(text) else WITHHELD
    # A quoted word may be a script of its own, such as the argument of bash -c or python -c.
    before, script, after = _split_quotes(text)
    if word.is_argument and len(before) == len(after) == 1:
        if "(" in script and code_writes_secret_file(script):
            return WITHHELD
    elif "<<" not in script:
        return text
    return before + withhold_from_command(script, depth + 1) + after


def _split_quotes(word: str) -> tuple[str, str, str]:
    """Split a word after its first quote, and before the same quote at its end."""
    quote = re.search("[\"']", word)
    if quote is None:
        return word, "", ""
    inside = word[quote.end() :].removesuffix(quote[0])
    return word[: quote.end()], inside, word[quote.end() + len(inside) :]


def _rewrite_body(line: str, body: _Word, depth: int) -> str:
    """A here-document may be a secret file's content, or a script that holds that content."""
    opening = line[line.rfind("\n", 0, body.start - 1) + 1 : body.start - 1]
    if uses_secret_file(opening) or any(map(code_writes_secret_file, body.text.split("\n"))):
        return f"{WITHHELD}\n"
    # The `<<` in `$((1<<2))` is read as a here-document too, which holds the commands after it.
    if re.search(r"\b(?:ssh|(?:ba|z)?sh)\s|\(\(", opening):
        return withhold_from_command(body.text, depth + 1)
    return body.text


def _has_secret_body(line: str, depth: int) -> bool:
    if "<<" not in line or depth > _MAX_QUOTING_DEPTH:
        return False
    return any(
        _rewrite_body(line, word, depth) != word.text
        if word.redirection == BODY
        else _has_secret_body(_split_quotes(word.text)[1], depth + 1)
        for words in _pipelines(line)
        for word in words
    )
