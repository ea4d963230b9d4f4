"""Replacing home folders, user names and e-mail addresses in every string of a value."""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any
from urllib.parse import unquote

import msgspec

from agentlog_query.conversation import ConversationCall
from agentlog_query.sessions import SessionInfo
from agentlog_query.sharing import _patterns
from agentlog_query.sharing._common_names import GENERIC_ACCOUNTS, NAMES_THAT_ARE_WORDS
from agentlog_query.warehouse import Warehouse
from agentlog_writer.home.config import load_config
from agentlog_writer.home.paths import is_absolute
from agentlog_writer.home.policies import make_redactor

# Each name slows the masking of every text. Rarer ones are still masked as `/home/NAME`.
_MAX_NAMES = 100
# Up to this length a name could be any abbreviation or variable.
_MAX_ABBREVIATION_BYTES = 3
_PATHS = ("file", "moved_from", "remote")
_IDS = ("id", "after", "origin", "session_id", "parent", "child", "call", "message")
_FOLDERS = "SELECT project_dir, repo_root, worktree FROM session WHERE id = ?"
_PERSONAL_FIELDS = ("user", "user_name", "machine")
# Someone else's log can give a text of any length, which would lengthen the patterns.
_OF_SESSION = "SELECT substr({}, 1, 254) FROM session WHERE id = ?"
_BRANCHES = "SELECT DISTINCT git_branch FROM message WHERE session_id = ? AND git_branch NOTNULL"
_TEXTS = """
    SELECT text FROM part WHERE session_id = ?1
    UNION ALL SELECT input_json FROM tool_call WHERE session_id = ?1
    UNION ALL SELECT path FROM file_change WHERE session_id = ?1
    UNION ALL SELECT diff FROM file_change WHERE session_id = ?1
    UNION ALL SELECT data_json FROM event WHERE session_id = ?1
"""
# Not `git@host:path`, nor a picture such as `icon@2x.png`.
_EMAIL = re.compile(
    r"(?<![\w.+-])(?!git(?:@|%40))\w[\w.+-]{0,63}(?:@|%40)(?!\dx\.)"
    r"(?:[A-Za-z0-9-]{1,63}\.){1,8}[A-Za-z]{2,24}\b"
)


class Masker:
    """Masks the given sessions: home folders, their users' names, addresses and secrets."""

    def __init__(self, warehouse: Warehouse, session_ids: Sequence[str]) -> None:
        def values(query: str) -> Iterator[str]:
            for session_id in session_ids:
                for row in warehouse.db.execute(query, (session_id,)):
                    yield from filter(None, row)

        # The whole sessions are read first, since a name may appear alone before it does in a path.
        own, certain = _own_home(), set(HomeMasker.names_in(values(_FOLDERS)))
        by_frequency, with_subfolder = _homes_in(values(_TEXTS))
        # Git's name for the user is masked like that of their home, and so is their machine's.
        addresses, names, machines = (
            sorted(set(values(_OF_SESSION.format(field))))[:_MAX_NAMES]
            for field in _PERSONAL_FIELDS
        )
        names += (address for address in addresses if "@" not in address)
        certain.update(name for name in names if re.search(r"\w", name))
        homes = list(dict.fromkeys((*sorted(certain), *by_frequency)))[:_MAX_NAMES]
        personal = list(filter(_is_personal, homes))
        not_words = list(filter(_cannot_be_a_word, personal))
        # These are masked wherever they stand: the first in any spelling, the second as it is.
        distinctive = [name for name in not_words if name in certain]
        mentioned = [name for name in not_words if name in with_subfolder and not name.isalpha()]
        # A branch may start with a name, as in `mark/fix-login`.
        starts = tuple(name + mark for name in {*personal} - {*distinctive} for mark in "/-_")
        branches = sorted({branch for branch in values(_BRANCHES) if branch.startswith(starts)})
        home = re.compile(_patterns.any_home(own, homes, distinctive))
        bare_name = re.compile(_patterns.bare_name(personal, distinctive, mentioned, branches))
        hosts = {*machines, *(machine.partition(".")[0] for machine in machines)} - GENERIC_ACCOUNTS
        # The patterns are slow, so each is tried only on a text that holds one of its hints.
        self._masks = (
            (_home_hints(own), home, "~"),
            ({"@", "%40"}, _EMAIL, "[EMAIL]"),
            # One such as `you@laptop` has no domain.
            ({"@"}, re.compile(_patterns.exactly(a for a in addresses if "@" in a)), "[EMAIL]"),
            (set(map(_hint, hosts)), re.compile(_patterns.host_name(hosts)), "[MACHINE]"),
            (set(map(_hint, personal)), bare_name, "[USER]"),
        )
        self._redactor = make_redactor(warehouse.home, load_config(warehouse.home))
        # How often each home folder, name and address was replaced.
        self.masked: Counter[str] = Counter()

    def mask(self, value: Any) -> Any:
        """Return text, a JSON value or a row of the query API, with all its strings masked."""
        if isinstance(value, str):
            return self._mask_text(value)
        if isinstance(value, ConversationCall) and value.input_json:
            # Decoded first: in JSON text, an escape such as \n runs into the address after it.
            given = json.dumps(self.mask(value.input), ensure_ascii=False)
            return self.mask(value._replace(input_json=None))._replace(input_json=given)
        if isinstance(value, SessionInfo):
            value = value._replace(user=None, user_name=None)
        if isinstance(value, dict):
            if value.get("type") == "session_start":
                # Left out, since a placeholder would be imported as one more person.
                self.masked.update(str(value[key]) for key in _PERSONAL_FIELDS if key in value)
                value = {key: item for key, item in value.items() if key not in _PERSONAL_FIELDS}
            return {self.mask(key): self.mask(item) for key, item in value.items()}
        if isinstance(value, (list, tuple)):
            return getattr(value, "_make", type(value))(map(self.mask, value))
        return value

    def _mask_text(self, text: str) -> str:
        text = self._redactor.redact(text)
        lower = text.lower()
        for hints, pattern, replacement in self._masks:
            if any(hint in lower for hint in hints):
                text = pattern.sub(partial(self._replace, replacement), text)
        return text

    def _replace(self, replacement: str, found: re.Match[str]) -> str:
        before = found.groupdict().get("before") or ""
        self.masked[found[0][len(before) :]] += 1
        return before + replacement


class HomeMasker:
    """Masks only home folders, in the log lines of a session whose homes have these `names`."""

    def __init__(self, names: frozenset[str]) -> None:
        own = _own_home()
        distinctive = [name for name in names if _is_personal(name) and _cannot_be_a_word(name)]
        self._pattern = _patterns.any_home(own, sorted(names), distinctive)
        self._hints = [hint.encode() for hint in _home_hints(own)]
        self._real = set(map(_hint, (*names, os.path.basename(own))))

    @staticmethod
    def names_in(folders: Iterable[str | None]) -> frozenset[str]:
        """Return the names of the user's own home, and of those that hold these folders."""
        own = _own_home()
        # A folder that an agent ran in is a real one. In text, `/home/settings` may be a web route.
        found = map(_patterns.ANY_HOME.match, {own, *filter(None, folders)})
        names = {name for match in found if match and (name := _name(match))}
        # A home may lie anywhere, as in `/data/NAME`. It is then known by the login name.
        logins = filter(None, map(os.environ.get, ("USER", "LOGNAME", "USERNAME")))
        return frozenset(names | {os.path.basename(own)}.intersection(logins))

    def mask_line(self, line: bytes) -> bytes:
        if not self._may_name_a_home(line):
            return line
        fields = msgspec.json.decode(line)
        for name, value in fields.items():
            # `why` matches these with the repository's own paths and lines, so guesses stay out.
            is_code = name == "diff" or (name in _PATHS and not is_absolute(value))
            if name not in _IDS:
                fields[name] = self._mask(value, self._only_real if is_code else "~")
        return msgspec.json.encode(fields) + b"\n"

    def _mask(self, value: Any, replacement: str | Callable[[re.Match[str]], str]) -> Any:
        mask = partial(self._mask, replacement=replacement)
        if isinstance(value, dict):
            return {mask(key): mask(item) for key, item in value.items()}
        if isinstance(value, str) and self._may_name_a_home(value.encode()):
            return re.sub(self._pattern, replacement, value)
        return list(map(mask, value)) if isinstance(value, list) else value

    def _only_real(self, home: re.Match[str]) -> str:
        name = re.sub(r"(?:home|users)\W", "", home[0].lower(), count=1)
        return "~" if any(hint in name for hint in self._real) else home[0]

    def _may_name_a_home(self, text: bytes) -> bool:
        return any(map(text.lower().__contains__, self._hints))


def _own_home() -> str:
    return os.path.expanduser("~").rstrip("/\\")


def _home_hints(own: str) -> set[str]:
    return {"home", "users", _hint(re.split(r"[/\\]", own)[-1])}


def _is_personal(name: str) -> bool:
    return name.lower() not in GENERIC_ACCOUNTS and not name.isdigit()


def _homes_in(texts: Iterator[str]) -> tuple[list[str], set[str]]:
    """Return the names of the homes in texts, commonest first, and those with a subfolder."""
    mentions: Counter[str] = Counter()
    with_subfolder = set()
    for text in (text for text in texts if "home" in text or "users" in text.lower()):
        for match in _patterns.ANY_HOME.finditer(text):
            if name := _name(match):
                mentions[name] += 1
                if text.startswith(("/", "\\", "%"), match.end()):
                    with_subfolder.add(name)
    return [name for name, _ in mentions.most_common()], with_subfolder


def _name(home: re.Match[str]) -> str | None:
    """Return None for what is not a name, such as `$USER` or `...`."""
    name = re.match(r"[^\W_][\w. -]*", unquote(unquote(home[str(home.lastgroup)])))
    return name[0].rstrip("._ -") if name else None


def _cannot_be_a_word(name: str) -> bool:
    # Three Chinese or Korean characters make a whole name, and take nine bytes.
    return (
        len(name.encode("utf-8", "replace")) > _MAX_ABBREVIATION_BYTES
        and name.lower() not in NAMES_THAT_ARE_WORDS
    )


def _hint(name: str) -> str:
    """Return a substring that every spelling of a name contains. It may be empty."""
    return str(max(re.findall(r"[a-z0-9]+", name.lower()), key=len, default=""))
