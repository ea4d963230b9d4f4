"""Taking what a shell command writes into a secret file out of the command's text.

This reads commands as agents write them, broken ones and PowerShell included. It is no shell:
a file whose name is worked out at run time goes unnoticed.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from agentlog_writer.privacy.secrets._code import code_writes_secret_file
from agentlog_writer.privacy.secrets._file_uses import uses_secret_file
from agentlog_writer.privacy.secrets._files import WITHHELD, hints_at_secret_file, is_secret_file

_TOKEN = (
    r"""(?s)(?P<end>&&|\|\||[;\n()]|[{}](?![^\s;&|>])|&(?!>))|(?P<pipe>\|)"""
    r"""|(?P<redirect>[\d&]?(?:>[>|&]?|<{1,3}-?))"""
    r"""|(?P<word>(?:[^\s;&|<>()"'\\]+|\\.?|'[^']*'?|"(?:[^"\\]+|\\.)*"?)+)"""
)
_HEREDOC = r"""(?<!<)<<-?[ \t]*["'\\]?([A-Za-z_][\w-]*)"""
_PRINTERS = frozenset({"echo", "printf", "write-output"})
_EDITORS = frozenset(
    {"tee", "sed", "perl", "yq", "dd", "sponge", "dotenv", "set-content", "add-content", "out-file"}
)
# As in: ssh host "sh -c '...'"
_DEEPEST_QUOTING = 3


def names_secret_file(command: str) -> bool:
    """Tell whether a shell command may read or write the content of a secret file."""
    return _names_secret_file(command, 0)


def _names_secret_file(command: str, depth: int) -> bool:
    if depth > _DEEPEST_QUOTING or not hints_at_secret_file(command):
        return False
    return uses_secret_file(command) or any(
        body and _withhold_body(script, body, depth) != body for script, body in _heredocs(command)
    )


def withhold_from_command(command: str, depth: int = 0) -> str:
    """Return a command without the text that it writes into secret files."""
    if not _names_secret_file(command, depth):
        return command
    return "".join(
        _withhold_arguments(script, depth) + (body and _withhold_body(script, body, depth))
        for script, body in _heredocs(command)
    )


def _withhold_body(script: str, body: str, depth: int) -> str:
    """A here-document may be a secret file's content, or a script that holds that content."""
    opening = script.rstrip("\n").rpartition("\n")[2]
    if uses_secret_file(opening) or any(map(code_writes_secret_file, body.split("\n"))):
        return f"{WITHHELD}\n"
    if re.search(r"\b(?:ssh|(?:ba|z)?sh)\s", opening):
        return withhold_from_command(body, depth + 1)
    return body


def _heredocs(command: str) -> Iterator[tuple[str, str]]:
    """Yield each stretch of script with the here-document that follows it, if any."""
    script: list[str] = []
    lines = iter(re.findall(r"[^\n]*\n|[^\n]+", command))
    for line in lines:
        script.append(line)
        if opener := re.search(_HEREDOC, line):
            body, closer = [], []
            for inside in lines:
                if inside.strip() == opener[1]:
                    closer = [inside]
                    break
                body.append(inside)
            yield "".join(script), "".join(body)
            script = closer
    yield "".join(script), ""


def _pipelines(script: str) -> Iterator[list[re.Match[str]]]:
    tokens: list[re.Match[str]] = []
    for token in re.finditer(_TOKEN, script):
        if token["end"]:
            yield tokens
            tokens = []
        else:
            tokens.append(token)
    yield tokens


def _withhold_arguments(script: str, depth: int) -> str:
    pipelines = [(tokens, _writes_secret_file(tokens)) for tokens in _pipelines(script)]
    # In `{ echo A; echo B; } > .env`, the content stands in the steps before the redirection.
    in_group = any(
        writes and (not tokens[0]["word"] or tokens[0][0] in ("done", "fi"))
        for tokens, writes in pipelines
    )
    pieces, done = [], 0
    for tokens, writes in pipelines:
        prints = in_group and any(token[0].lower() in _PRINTERS for token in tokens[:2])
        withholds = writes or (prints and not any(token["redirect"] for token in tokens))
        for word in _arguments(tokens):
            pieces += [script[done : word.start()], _argument(word[0], withholds, depth)]
            done = word.end()
    return "".join([*pieces, script[done:]])


def _writes_secret_file(tokens: list[re.Match[str]]) -> bool:
    words = {token[0].lower() for token in tokens}
    # Without -i, these only read the file.
    in_place = any(re.match(r"-[a-z]{0,3}i|--in-place", word) for word in words)
    edits = bool(words & (_EDITORS if in_place else _EDITORS - {"sed", "perl", "yq"}))
    return any(
        (edits or (before["redirect"] and ">" in before[0])) and _is_file(token[0])
        for before, token in zip(tokens, tokens[1:])
    )


def _is_file(word: str) -> bool:
    name = word.removeprefix("of=").replace('"', "").replace("'", "")
    return "=" not in name and "\n" not in name and is_secret_file(name)


def _arguments(tokens: list[re.Match[str]]) -> Iterator[re.Match[str]]:
    """Yield the words that are neither a command's name, nor a flag, nor a redirection's file."""
    for before, token in zip(tokens, tokens[1:]):
        is_name = before["pipe"] or before[0] in ("sudo", "do", "then", "else")
        is_target = before["redirect"] and before[0] != "<<<"
        is_flag = re.fullmatch(r"--?[A-Za-z][A-Za-z.-]{0,15}|''", token[0])
        if token["word"] and not (is_name or is_target or is_flag):
            yield token


def _argument(word: str, withholds: bool, depth: int) -> str:
    if withholds:
        is_public = re.fullmatch(r"[\w./-]*\.env\.[a-z]+", word) or word.lower() in _PRINTERS
        return word if is_public or _is_file(word) else WITHHELD
    if len(word) < 3 or word[0] not in "\"'" or word[-1] != word[0]:
        return word
    # A script of its own, such as the argument of bash -c or python -c.
    if "(" in word and code_writes_secret_file(word[1:-1]):
        return WITHHELD
    return word[0] + withhold_from_command(word[1:-1], depth + 1) + word[0]
