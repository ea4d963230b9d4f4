"""Judging a value by its looks: a placeholder, a name, a password or a generated token."""

from __future__ import annotations

import re
from functools import cache, lru_cache
from typing import Callable

# Patterns are compiled on first use, since most processes never meet a value to judge.
compiled: Callable[[bytes], re.Pattern[bytes]] = cache(re.compile)

MARKER_START = b"[REDACTED:"
HEX = rb"(?:0x)?[0-9a-fA-F-]+"
PASSWORD_SYMBOL = rb"[!@#$%^&*]"
# The words and numbers in a name such as parseHTTP2Frame.
NAME_PART = rb"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+"

_PLACEHOLDER = (
    rb"\$[({]|\$(?:[A-Z_][A-Z0-9_]*|[a-z_][A-Za-z_]*\d?|\d|env:\w+)(?:$|[^\w!@#$%^&*])"
    rb"|\{[{%\w. ]*[}\[(!:]|\{\{|#\{|%[({]|%\w+%$|%[sdrvq]\b|<[\w%= ./-]*(?:>|$)"
    rb"|&#x?[\da-f]{2,4}(?:;|$)|\d{4}-\d\d-\d\dT|\{[A-Za-z_]+$|\\*\[.*\]$|\{%|![01][,;})]|\(.*\)$"
    rb"|__\w+__$|@\w+@$|[@:][a-z_]+$|![A-Za-z]+$|\.{0,2}/[A-Z]?[a-z_.-]{3,}/|[.~]/"
    rb"|[A-Za-z]:\\|--?[a-z-]+=?$|[a-z][a-z+]{1,15}://|arn:|vault:[a-z]+/"
    rb"|projects/|(?:toolu|msg|req|call|ses)_[A-Za-z0-9]{16}|ENC[\[(]"
    rb"|sha\d{1,3}[:$-]|\$(?:2[aby]|[156y]|argon2\w*)\$|pbkdf2"
    rb"|\\+[xudws0]|(?:[a-z0-9-]+\.)+[a-z]{2,}:\d+$|-?0[xX][0-9a-fA-F]{1,16}[uUlL]{0,3}$"
    rb"|[A-Za-z-]+/v?\d+\.[\d.]+$|v?\d+\.\d+\.\d+|[*&]?(?:u?int|float)(?:8|16|32|64)\b"
)
_PLACEHOLDER_PART = (
    rb"(?i)xxxx|\*\*\*|\.\.\.|\xe2\x80[\xa2\xa6]|redacted|placeholder|\$\{|\{\{|\{\$?\w*\}|\(\?[=!:]|\[(?:a-z|0-9)"
    rb"|(?<![a-z])your(?:[_ -]|pass|api|secret|token|key)|[_ -]here$|^(?:replace|insert|enter)[_ -]"
)
# Types, literals and other words that follow "password:" without being one.
_NO_VALUE = (
    rb"(?i)(?:none|null|nil|undefined|true|false|yes|off|str|string|text|bytes|bool|boolean|int"
    rb"|integer|number|any|object|unknown|varchar|char|optional|required|empty|unset|default|value"
    rb"|hidden|masked|missing|invalid|incorrect|wrong|enabled|disabled|todo|same|self|this|test"
    rb"|pass|passwd|password|passphrase|pwd|secret|token|key|user|username|prompt|input|auto"
    rb"|foo|bar|baz|spam|dummy|fake|example|write|read|inherit|include|omit|define|the|and|not"
    rb"|nullable|sometimes|confirmed|filled|present|prohibited|hashed|encrypted|digest|plain(?:text)?"
    rb"|argon2(?:id|i|d)?|[bs]crypt|yescrypt|md5|(?:scram-)?sha-?\d{1,3}|[ehr]s(?:256|384|512))"
)
# Rules that a form's field is checked by: required|string|max:255, or required,min=8.
_VALIDATION = (
    rb"(?:[a-z_]{2,30}(?:[:=][^|]{0,100})?\|)+(?:[a-z_]{2,30}(?:[:=][^|]*)?)?"
    rb"|(?:required|omitempty|nullable|optional)(?:_[a-z_]+)?[,:;].*"
    rb"|(?:min|max|size|between|same|different|regex|confirmed)(?:_?[lL]ength)?[:=].*"
)
# Technical terms, whose digits say nothing about randomness.
_TERM = (
    rb"(?i)(?:ed|x|curve)25519|(?:sha|aes|[ehr]s|p|secp)(?:224|256|384|512)|sha1|md5|b(?:ase)?64"
    rb"|rsa(?:1024|2048|3072|4096)|pkcs\d{1,2}|x509|utf8(?:mb4)?|oauth[12]|(?:u?int|float)(?:8|16|32|64)"
    rb"|argon2(?:id|i|d)?|pbkdf2|chacha20|poly1305|blake[23][bs]?|win32|(?:amd|arm|aarch|x86_)64"
    rb"|i18n|l10n|a11y|k8s|(?:rfc|iso|cve|cwe|pep)-?\d{2,5}(?:-\d+)?|v\d(?:alpha|beta)\d"
)
MAX_JUDGED_BYTES = 300


def matches(pattern: bytes, value: bytes) -> bool:
    """Tell whether the whole value matches."""
    return compiled(pattern).fullmatch(value) is not None


def contains(pattern: bytes, value: bytes) -> bool:
    return compiled(pattern).search(value) is not None


def is_placeholder(value: bytes) -> bool:
    """Tell whether a value stands for a secret, points at one or says that there is none."""
    return _is_placeholder(value[:MAX_JUDGED_BYTES])


# Several rules judge each value, first in its log line and again once that is decoded.
@lru_cache(maxsize=1024)
def _is_placeholder(value: bytes) -> bool:
    return (
        len(set(value)) < 3
        or matches(_NO_VALUE, value)
        or matches(_VALIDATION, value)
        or compiled(_PLACEHOLDER).match(value) is not None
        or contains(_PLACEHOLDER_PART, value)
    )


def without_terms(value: bytes) -> bytes:
    """Return a value with a plain word in the place of each term such as sha256."""
    has_digit = len(value.translate(None, b"0123456789")) < len(value)
    return compiled(_TERM).sub(b"Term", value) if has_digit else value


def is_wordlike(value: bytes) -> bool:
    """Tell whether a value is mostly pronounceable words, as names in code are."""
    return _is_wordlike(value[:MAX_JUDGED_BYTES])


@lru_cache(maxsize=1024)
def _is_wordlike(value: bytes) -> bool:
    value = without_terms(value)
    runs = compiled(NAME_PART).findall(value)
    unpronounceable = compiled(rb"(?i)[^aeiouy]{6}|^[^aeiouy]{4,}$").search
    numbers = in_words = 0
    for run in runs:
        if run.isdigit():
            numbers += 1
        elif len(run) >= 3 and not unpronounceable(run):
            # Words run together have more vowels than random letters.
            vowels = len(run) - len(run.translate(None, b"aeiouAEIOU"))
            in_words += len(run) if len(run) <= 16 or vowels >= 0.3 * len(run) else 0
    # Punctuation between short runs, as in os.db_id, marks a name as well as long words do.
    in_words += 2 * (value.count(b"_") + value.count(b"."))
    return numbers <= 2 and in_words >= 0.75 * sum(map(len, runs))


def is_password(value: bytes) -> bool:
    """The weakest test, for where nothing but a password can stand."""
    return len(value) >= 4 and not is_placeholder(value)


def is_mixed(value: bytes) -> bool:
    """Where words can stand too, the value needs a digit, a symbol or randomness."""
    if len(value) < 6 or b" " in value or is_placeholder(value):
        return False
    if not contains(rb"[A-Za-z]", value):
        return value.isdigit()
    return contains(rb"[0-9!@#$%^&]", value) or is_generated(value)


def is_generated(value: bytes) -> bool:
    """The strictest test, for where names can stand too: the value is long and looks random."""
    return (
        len(value) >= 16
        and matches(rb"[\w+/=.~:|%!@#$^&*-]+", value)
        and len(set(value)) >= 8
        and not is_wordlike(value)
        and not is_placeholder(value)
    )
