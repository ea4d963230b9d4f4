"""Whether the value of a name like DB_PASSWORD is a secret, or code, a caption or a sentence.

Each match here covers a separator and a value. The style names the separator: see `_assignments`.
"""

from __future__ import annotations

import re

from agentlog_writer.privacy.secrets._names import SecretName, is_word_and_number
from agentlog_writer.privacy.secrets._values import (
    compiled,
    contains,
    is_generated,
    is_mixed,
    is_password,
    is_wordlike,
    matches,
)

_CODE = (
    rb"[&*!@]{0,2}(?P<name>[A-Za-z_][\w$]*)"
    rb"(?:[(\[<{]|(?:[?&]?\.|->|::)[A-Za-z_$][\w$]*(?:$|[(\[{.,;)!?:-]))"
)
# The next field of a query, a connection string or an element.
_NEXT_FIELD = (
    rb"[&;,][A-Za-z_][\w.-]{0,30}=|;(?:User|Initial|Data|Persist)$|</|\]\]>|[,;]/\*|&&|&amp;"
)
_SETTER = rb"(?i)(?:.*\.)?(?:(?:set|with)\w*|password|api_?key|secret|token)"
_WORD_ABOUT_PASSWORDS = (
    rb".*(?:ed|ing|ble|ly|ive|ent|ect|pass|word|secret)|[a-z]{1,5}|stored|strong|secure|simple"
    rb"|unknown|longer|shorter|forgotten|written|hidden|broken|always|already|somewhere|because"
    rb"|options?|flags?|arguments?|parameters?|switch|instead|should|cannot|before|without"
)


def trim(value: bytes, style: str) -> bytes:
    """Leave out what follows a value that has no quotes."""
    next_field = compiled(_NEXT_FIELD).search(value)
    if next_field:
        return value[: next_field.start()]
    if style != "shell":
        value = value.removesuffix(b"**")
    return value.rstrip(b",;)}].:?" if style in ("prose", "space") else b",;)}].")


def is_secret(
    name: SecretName, name_text: bytes, style: str, value: bytes, match: re.Match[bytes]
) -> bool:
    """Tell whether the value assigned to a name is a secret."""
    text, start = match.string, match.start() - len(name_text)
    separator = match["separator"]
    preceding = text[max(0, start - 12) : start]
    quoted = match["quoted"] is not None
    # At the start of a line, one dash is a diff's.
    is_flag = name_text.startswith(b"--") or (
        name_text.startswith(b"-") and preceding.endswith(b" ")
    )
    if style == "item":
        return is_flag and name.is_secret(value, False)
    if name_text in (b"PASS", b"Pass") and style not in ("shell", "xml"):
        return False  # A test's result.
    if name_text == b"PWD" and (style != "shell" or not preceding.rstrip().endswith((b";", b"/"))):
        # The shell's working folder, unless it follows another field of a connection string.
        return matches(rb"[\w!@#%^&*+-]+", value) and is_mixed(value)
    if name_text.lower() == b"key" and preceding.endswith((b"?", b"&")):
        return is_generated(value)
    if not quoted and style != "shell" and _is_name_of_secret(value):
        return False
    if not quoted and _is_code(value, style == "shell" and name.is_environment):
        return False
    if match["quote"] == b"`" and style != "prose" and b" " in value:
        return False  # A command's output, in Perl or the shell.
    if (style == "xml" and name_text == b"key") or (style == "space" and preceding.endswith(b"/")):
        return False  # A property list's key, or the end of a path.
    if style == "space" and not is_flag and name.kind in ("password", "pass"):
        is_set = preceding.lower().endswith((b"env ", b"arg ", b"set ", b"setx "))
        if not is_set and name_text.lower() not in (b"password", b"passwd", b"passphrase"):
            # A directive in a settings file: auth_pass hunter2
            is_word = is_word_and_number(value) and not _is_name(value)
            return name.kind == "password" and is_word and _ends_line(match)
    if style == "xml" and separator.endswith((b'">', b"'>")):
        # In HTML, a caption follows the attribute: <label for="password">.
        return name.is_secret(value, False)
    if separator == b"(" and not matches(_SETTER, name_text):
        return False
    if style == "call":
        return name.is_secret(value, False) and (is_generated(value) or not _is_name(value))
    if style == "prose" or (style == "space" and not is_flag):
        return _is_secret_in_prose(name, style, value, preceding, match)
    if name.is_environment and name.certain and style == "shell" and name.kind != "pass":
        return name.is_secret(value, True) or (len(value) >= 8 and _is_phrase(value))
    if quoted or style in ("pair", "xml", "block", "default"):
        return name.is_secret(value, True)
    if is_flag or (
        style == "shell" and (name.is_environment or preceding.endswith((b";", b"&", b"?")))
    ):
        # Help text reads "--password PASSWORD" and "the --password option".
        is_help = value.isalpha() and (value.isupper() or value.islower())
        return name.is_secret(value, not (style == "space" and is_help) or _is_plain_word(value))
    stands_alone = _ends_line(match) and value == match["bare"]
    if _is_name(value):
        # Alone on its line, as in YAML and INI files, a plain word is a value, not a variable.
        is_plain = stands_alone and separator != b":" and _is_plain_word(value)
        return is_plain and name.is_secret(value, True)
    if stands_alone and name.certain and (name.is_environment or name.kind == "password"):
        return name.is_secret(value, False) or _is_phrase(value)
    return name.is_secret(value, False)


def _ends_line(match: re.Match[bytes]) -> bool:
    ending = compiled(rb'$|[\r\n]|\\{0,15}"|\\{1,8}[rn]| +#')
    return ending.match(match.string, match.end()) is not None


def _is_secret_in_prose(
    name: SecretName, style: str, value: bytes, preceding: bytes, match: re.Match[bytes]
) -> bool:
    says_is = match["separator"].rstrip(b": *").endswith(b" is")
    if name.kind != "password":
        if style == "prose" and name.certain and name.kind != "pass" and not is_wordlike(value):
            return name.is_secret(value, False)
        return name.is_secret(value, False) and is_generated(value)
    if match["quoted"] is not None and (says_is or (style == "space" and name.is_environment)):
        return name.is_secret(value, True)
    if style == "prose" and preceding.lower().endswith((b"my ", b"our ")) and _is_plain_word(value):
        return says_is and name.is_secret(value, True)
    if matches(rb"[a-z]+\W?", value) and not (says_is and _is_plain_word(value[:-1])):
        return False
    # Terms such as SHA-256, utf-8 and 8-byte follow the word "password" in documentation.
    is_term = compiled(rb"(?i)[a-z]{2,6}-?\d{1,4}(?:-[a-z-]+)?|\d{1,4}-[a-z-]+").fullmatch(value)
    if is_term and (style == "space" or b"-" in value or value.isupper()):
        return False
    return is_mixed(value) and not _is_name(value) and name.is_secret(value, False)


def _is_code(value: bytes, in_environment: bool) -> bool:
    code = compiled(_CODE).match(value)
    if code is None:
        return not in_environment and value.startswith((b"(", b"[", b"{", b"/^", b"`"))
    # Random passwords have brackets and dots too, but also the symbols that code has not.
    if compiled(rb"[#%^@~]").search(value, 1):
        return False
    return (
        value.endswith((b"(", b"{"))
        or is_wordlike(code["name"])
        or (not in_environment and not is_generated(value))
    )


def _is_name(value: bytes) -> bool:
    """A variable, as opposed to a word with a number, such as hunter2."""
    shape = rb"[&*!]?(?:[A-Za-z_]+|\w*_\w*|(?i:\w*(?:pass|pw|secret|token|key)[a-z]*\d))"
    return matches(shape, value) and not is_generated(value) and not contains(rb"\d{3}", value)


def _is_name_of_secret(value: bytes) -> bool:
    """A variable such as testP256PrivateKey or TEST_KEY1_SHA256."""
    shape = (
        rb"[a-z]\w*(?:Key|Token|Secret|Pass)[A-Za-z]*\d?|[A-Z][A-Z\d]*(?:_[A-Z\d]+){2,}"
        rb"|(?:key|token|secret|password)\d[A-Z][a-z]+"
    )
    return matches(shape, value)


def _is_phrase(value: bytes) -> bool:
    """Words joined by hyphens are no variable: JWT_SECRET=my-long-secret."""
    return matches(rb"[a-z]+(?:-[a-z]+)+", value) and is_password(value)


def _is_plain_word(value: bytes) -> bool:
    return value.isalpha() and value.islower() and not matches(_WORD_ABOUT_PASSWORDS, value)
