"""Regular expressions for the ways in which paths, URLs and tools spell a home and its name."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Collection, Iterable
from urllib.parse import quote

# Plain, escaped for JSON or a regular expression, or encoded for a URL (once or twice) or HTML.
_ENCODED_SLASH = r"(?i:%(?:25)?(?:2F|5C)|\\{1,2}(?:u00|x)(?:2F|5C)|&#(?:x2F|47);)"
_SLASH = rf"(?:{_ENCODED_SLASH}|\\{{0,3}}/|\\{{1,8}})"
# Tools name a folder after a path by turning its slashes into one of these.
_SEPARATOR = rf"(?:{_SLASH}|[-_%+!])"
_DRIVE = r"[A-Za-z](?::|(?i:%(?:25)?3A))"
_LETTER = r"[0-9A-Za-z\u00c0-\u024f]"
_AFTER_ESCAPE = r"(?<=%[0-9A-F]{2})|(?<=%25[0-9A-F]{2})|(?<=\\[nrt])|(?<=\\u00[0-9A-F]{2})"
_WORD_START = rf"(?:(?<!{_LETTER})|{_AFTER_ESCAPE})"
_WORD_END = rf"(?!{_LETTER})"
_NAME = rf"(?:(?!{_ENCODED_SLASH})[^\s/\\:\"'`<>|;,()\[\]]){{1,64}}"
# A path starts after a space or punctuation, an option such as `-I`, or the `a` and `b` of a diff.
_PATH_START = rf"(?:(?<![\w.-])|(?<=-[A-Za-z])(?<![\w.]-[A-Za-z])|(?<=\s[ab])|{_AFTER_ESCAPE})"
_MOUNTED_AT = r"(?:(?:/mnt|/cygdrive)?/[a-z]|/var|/usr|/export|/System/Volumes/Data)"
_FORWARD = rf"(?:{_ENCODED_SLASH}|\\{{0,3}}/)"
# Not `src/home/settings`, though a route made `settings` look like a home's name.
_NOT_IN_SOURCE = "".join(
    rf"(?<!\b{folder})"
    for folder in ("src", "app", "pages", "routes", "views", "screens", "components", "features")
)

# A home whose name is not known. A Windows name may hold a space, if more of the path follows.
ANY_HOME = re.compile(
    rf"{_PATH_START}{_MOUNTED_AT}?{_FORWARD}(?:home|Users){_FORWARD}(?P<posix>{_NAME})"
    rf"|{_WORD_START}{_DRIVE}{_SLASH}{{1,2}}(?i:Users){_SLASH}{{1,2}}"
    rf"(?P<windows>{_NAME}(?: {_NAME}(?={_SLASH}))?)"
)
# Claude Code names a project's folder after its path. Nothing there shows where an unknown name
# ends, so the whole folder name is masked.
_ANY_DASHED_HOME = r"(?:(?<=[/\\])-home|(?<![\w-])(?:[A-Za-z]-)?-Users)-\w[\w-]{0,254}"

# After one of these, a name is an account's, even if it could be a word.
_BEFORE_ACCOUNT = (
    r"~|\b(?i:user(?:_?name)?|login|logname|owner)[\"']? ?[=:] ?[\"']?|\b[ug]id=\d{1,10}\("
    r"|\b(?:chown(?: -\w{1,4})?|su(?: -)?|sudo -u) |--user[= ]|pytest-of-"
    r"|/(?:media|mail|data|scratch|tmp)/|\bgit(?:hub|lab)\.com[/:]"
    r"|[-r][-w][-xsStT][@+.]? {1,8}\d{1,6} {1,8}"
)


def any_home(own: str, homes: list[str], distinctive: list[str]) -> str:
    """Match the user's `own` home, those of the known names in any spelling, and any other."""
    start = rf"{_WORD_START}(?:{_DRIVE}|[A-Z]-)|{_PATH_START}{_MOUNTED_AT}"
    # The longest name that fits, so that knowing `jane` leaves nothing of `jane-doe`.
    name = _any_of(homes, dashed=True) + _WORD_END
    patterns = (
        *([_exact_home(own)] if own else []),
        rf"(?:{start})?{_SEPARATOR}(?i:home|users){_SEPARATOR}{{1,2}}"
        rf"(?={_any_of(distinctive, dashed=True)}{_WORD_END}){name}",
        # A name that may be a word needs more care: `/users/me` and `hero-home-page` are no homes.
        rf"(?:(?:{start}|{_WORD_START}){_SEPARATOR}|{_NOT_IN_SOURCE}{_SLASH})"
        rf"(?:home|Users|(?<=/[a-z]/)users){_SEPARATOR}{{1,2}}{name}",
        ANY_HOME.pattern,
        _ANY_DASHED_HOME,
    )
    # Looking at the first characters rules out most places at once.
    return rf"(?=[-/\\%&_+!]|[A-Za-z][-:%])(?:{'|'.join(patterns)})"


def _exact_home(path: str) -> str:
    """Match one home, which may lie anywhere. One as short as `/root` is matched only as it is."""
    folders = [folder for folder in re.split(r"[/\\]", path) if folder]
    exact = rf"{_PATH_START}{re.escape(path)}(?![\w-]|\.\w)"
    if len(folders) < 2:
        return exact
    spelled = _SEPARATOR.join(_any_of([folder], dashed=True) for folder in folders)
    return rf"{exact}|{_SEPARATOR}{spelled}{_WORD_END}"


def bare_name(
    personal: list[str], distinctive: list[str], mentioned: list[str], branches: list[str]
) -> str:
    """Match a name without its home. The group `before`, if it matched, is not part of it."""
    any_name = f"(?:{_alternatives(map(re.escape, personal))})"
    exact = _alternatives(map(re.escape, mentioned))
    # Only the name is matched: the rest of the branch must follow it.
    branch = _alternatives(map(re.escape, branches))
    return (
        rf"{_WORD_START}(?:(?:{_any_of(distinctive)}|{exact}){_WORD_END}"
        rf"|(?=(?:{branch}){_WORD_END}){any_name}|{any_name}(?=@(?!latest|next)[A-Za-z]))"
        # `ls -l` and `chown` repeat the name as the group's.
        rf"|(?P<before>{_BEFORE_ACCOUNT}){any_name}(?:(?::| {{1,8}}){any_name})?(?![\w-]|\.\w)"
    )


def exactly(texts: Iterable[str]) -> str:
    """Match any of the texts as a whole word, in either case."""
    return rf"{_WORD_START}(?i:{_alternatives(map(re.escape, texts))}){_WORD_END}"


def host_name(hosts: Collection[str]) -> str:
    """A host that may be named after a word, as `mercury` is, counts only where a host stands."""
    not_words = (host for host in hosts if re.fullmatch(r"(?=.*[a-zA-Z])(?=.*[\d.-]).{4,}", host))
    before = r"(?<=[\w\]~])@|://|\b(?:Linux|Darwin|ssh) |\b(?i:host_?name)[\"']? ?[=:] ?[\"']?"
    return rf"{exactly(not_words)}|(?P<before>{before}){exactly(filter(None, hosts))}(?![.-]\w)"


def _any_of(names: Iterable[str], *, dashed: bool = False) -> str:
    """Match `jane-doe` also as `Jane Doe`, `jane.doe`, `jane%20doe` and `janedoe`."""
    spellings = []
    for name in sorted(names, key=len, reverse=True):
        # A run of punctuation is one piece, or the ways to match it would grow exponentially.
        spellings.append("".join(map(_spellings_of, re.findall(r"(?s)[ ._-]+|.", name))))
        if dashed and not name.isascii():
            spellings.append(re.sub(r"[^A-Za-z0-9]", "-", name))
    return f"(?i:{'|'.join(spellings) or '(?!)'})"


def _spellings_of(piece: str) -> str:
    if piece[0] in " ._-":
        return rf"(?:[ ._+-]|\\[ .-]|%(?:25)?(?:20|2D|2E|5F)){{0,{len(piece)}}}"
    if piece.isascii() and piece.isalnum():
        return piece
    forms = {piece, unicodedata.normalize("NFD", piece)}
    escaped = {json.dumps(form)[1:-1] for form in forms}
    encoded = {quote(form, errors="replace") for form in forms}
    spellings = {*forms, *escaped, *encoded, *map(quote, encoded)}
    return f"(?:{_alternatives(map(re.escape, spellings))})"


def _alternatives(patterns: Iterable[str]) -> str:
    """Put the longest first. An empty list gives a pattern that never matches."""
    return "|".join(sorted(patterns, key=lambda pattern: (-len(pattern), pattern))) or "(?!)"
