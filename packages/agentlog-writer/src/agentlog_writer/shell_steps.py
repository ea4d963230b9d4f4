"""The programs that a shell command line runs, read without running anything."""

from __future__ import annotations

import re
from typing import NamedTuple

# Stands in a word for what only the shell could know: a variable, or a command's output.
UNKNOWN = "\0"

_MAX_NESTING = 20
_EXPANSION = r"(?P<inner>\$\()|(?P<variable>\$(?:\w+|\{[^{}\n]*\}|[@*?]))"
_TOKEN = re.compile(
    r"(?P<space>[ \t\r]+|\\\r?\n)|(?P<redirect>\d?(?:<<<|<<-?|[<>]&|>>?|<)|&>>?)"
    r"|(?P<end>&&|\|\||\|&?|[;&\n()`])|\$?'(?P<single>[^']*)'?|(?P<quote>\")"
    rf"|\\(?P<escaped>[^\w.])|{_EXPANSION}|(?P<plain>[^\s<>&|;()`'\"\\$]+|.)",
    re.DOTALL,
)
_QUOTED = re.compile(
    rf"(?P<quote>\")|\\(?P<escaped>[\"\\$`])|{_EXPANSION}|(?P<plain>[^\"\\$]+|.)", re.DOTALL
)
_HAS_SYNTAX = re.compile(r"[<>&|;()`'\"\\$\n#]").search
_IS_SETTING = re.compile(r"\w+=|-|\d[\d.]*[smhd]?$").match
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
    drafts = _Scanner(command).drafts if _HAS_SYNTAX(command) else [_Draft(command.split())]
    steps = []
    for draft in drafts:
        program, arguments = _unwrap(draft.words)
        if program in _SHELLS and len(arguments) > 1 and depth < _MAX_NESTING:
            flag = arguments[-2].lower()
            if flag == "-command" or (flag.startswith("-") and flag.endswith("c")):
                inner = shell_steps(arguments[-1], depth + 1)
                steps += [s._replace(in_background=True) if draft.detached else s for s in inner]
                continue
        if program:
            steps.append(
                Step(program, arguments, draft.stdin, draft.piped, draft.writes, draft.detached)
            )
    return steps


def _unwrap(words: list[str]) -> tuple[str, list[str]]:
    valued: list[str] = []
    index = 0
    while index < len(words):
        word = words[index]
        index += 1
        if _IS_SETTING(word):
            index += word in valued
            continue
        name = _SUFFIX.sub("", word.replace("\\", "/").rpartition("/")[2])
        if name.startswith("python3."):
            name = "python3"
        if index < len(words) and (pair := f"{name} {words[index]}") in _WRAPPERS:
            name, index = pair, index + 1
        if name not in _WRAPPERS:
            return name, words[index:]
        valued = _WRAPPERS[name].split()
    return "", []


class _Draft:
    def __init__(self, words: list[str], *, piped: bool = False) -> None:
        self.words, self.piped = words, piped
        self.stdin = UNKNOWN if piped else None
        self.writes = self.detached = False


class _Scanner:
    def __init__(self, text: str) -> None:
        self.drafts: list[_Draft] = []
        self._text, self._at = text, 0
        self._here_documents: list[tuple[str, _Draft]] = []
        self._scan(0)

    def _scan(self, depth: int) -> None:
        """Read to the end of the text, or to the bracket that closes a `$(`."""
        draft, redirect, brackets, quoted = _Draft([]), "", 0, False
        pieces: list[str] = []
        first_attached = len(self.drafts)
        while token := (_QUOTED if quoted else _TOKEN).match(self._text, self._at):
            self._at, kind = token.end(), str(token.lastgroup)
            text = token[kind]
            if kind in ("space", "redirect", "end"):
                if pieces:
                    self._add_word(draft, redirect, "".join(pieces))
                    pieces, redirect = [], ""
                if kind == "redirect":
                    redirect = text
                elif kind == "end":
                    self.drafts.append(draft)
                    draft = _Draft([], piped=text in ("|", "|&"))
                    brackets += (text == "(") - (text == ")")
                    if depth and brackets < 0:
                        return
                    if text == "\n":
                        self._read_here_documents()
                    elif text == "&":
                        # It may end a pipeline, a list or a loop, so all before it may run on.
                        for earlier in self.drafts[first_attached:]:
                            earlier.detached = True
                        first_attached = len(self.drafts)
            elif kind == "plain" and text[0] == "#" and not (pieces or quoted):
                self._at = self._line_end()
            else:
                quoted ^= kind == "quote"
                if kind == "inner" and depth < _MAX_NESTING:
                    self._scan(depth + 1)
                known = kind in ("plain", "single", "escaped")
                pieces.append(text if known else "" if kind == "quote" else UNKNOWN)
        if pieces:
            self._add_word(draft, redirect, "".join(pieces))
        self.drafts.append(draft)

    def _add_word(self, draft: _Draft, redirect: str, word: str) -> None:
        if not redirect:
            draft.words.append(word)
        elif redirect in ("<<", "<<-"):
            self._here_documents.append((word, draft))
        elif redirect == "<<<":
            draft.stdin = word
        elif redirect.endswith("&") or word.lower() in ("/dev/null", "nul", UNKNOWN):
            pass
        elif "<" in redirect:
            draft.stdin = UNKNOWN
        else:
            draft.writes = True

    def _read_here_documents(self) -> None:
        for closing, draft in self._here_documents:
            lines = []
            while self._at < len(self._text):
                end = self._line_end()
                line, self._at = self._text[self._at : end], end + 1
                if line.strip() == closing:
                    break
                lines.append(line)
            draft.stdin = re.sub(_EXPANSION, UNKNOWN, "\n".join(lines))
        self._here_documents = []

    def _line_end(self) -> int:
        end = self._text.find("\n", self._at)
        return len(self._text) if end < 0 else end
