"""Whether a value cannot be ordinary text: a name, a setting, a caption or a piece of code.

Only such a value is learned, since a learned value is replaced in every session. It has to be

- random: `q8Zr2LxW0v`, or a password generator's `x9$K#2q!`;
- made the way people make passwords: `Summer2031!`, `plumTree-4711`, `sunshine42`; or
- a phrase of words that programs do not use: `correct-horse-battery-staple`.

Everything else counts as ordinary: `argon2id`, `required|max:255`, `db-backup-2031`, `Contraseña`.
"""

from __future__ import annotations

from functools import lru_cache

from agentlog_writer.privacy.secrets._values import (
    MARKER_START,
    MAX_JUDGED_BYTES,
    NAME_PART,
    compiled,
    contains,
    is_placeholder,
    is_wordlike,
    matches,
    without_terms,
)

# The parts that default passwords and test values are made of.
_COMMON = (
    rb"(?i)p[a4@][s5$]{2}(?:w[o0]r?d|phrase)?|secret|token|postgres(?:ql)?|mysql|mariadb|mongo(?:db)?"
    rb"|redis|rabbitmq|minio|elastic|oracle|admin(?:istrator)?|root|guest|user|test(?:ing)?|demo"
    rb"|change[_-]?(?:me|it)|default|example|sample|dummy|fake|local(?:host)?|dev(?:elopment)?"
    rb"|prod(?:uction)?|staging|qwerty|welcome|letmein|python|ubuntu|windows|base64|sha\d+|oauth"
    rb"|api|key|0?123(?:4(?:5(?:6(?:7(?:8(?:90?)?)?)?)?)?)?|abc(?:d(?:ef?)?)?|^my|[ _.-]"
)
# A phrase with one of these is a name in a program, or a sentence.
_EVERYDAY_WORDS = frozenset(
    b"""
    access account admin and api app are auth backend button cache cannot change chart check client
    cluster code config confirm controller create credentials current data database default dev
    does email empty enter error external field file for form from group has have input internal
    invalid item key kube label least link list local login long main manager match message must
    name new node not old only operator page pass password please prod production required reset
    role secret secrets server service session set settings short should sign stack staging store
    string system test text that the this token too type update use user value view was web with
    you your array buffer context domain host html http index json level model number object option
    param project repository result step table version worker
    """.split()
)
# Years, dates, sizes, ports and statuses are the numbers that names hold.
_EVERYDAY_NUMBER = (
    rb"(?:19|20)\d\d(?:[01]\d(?:[0-3]\d)?)?|0?123\d*|\d*00\d?|[45]0\d|128|192|255|256|365|443|512"
    rb"|1024|4096|3306|5432|6379|8080|8443|27017"
)
# An email address, a package's version, a query, a variable with an operator, an HTML entity, or
# a link to a heading or an issue.
_USES_SYMBOLS = (
    rb".*@(?:[a-z][a-z\d-]*(?:\.[a-z\d-]+)+|[v^~]?\d+\.[\w.-]+)(?:[:/].*)?|.*[?&][a-z_]+=.*"
    rb"|[a-z]+@[a-z]+\d{1,2}|.*&(?:[lr][ds]quo|quot|apos|amp|nbsp|[lg]t)"
    rb"|.*&#x?[\da-f]{2,4}|[\w./-]*#[a-z\d]+(?:-[a-z\d]+)+|[a-z][a-z\d./-]*#\d{1,5}"
    rb"|[!@#$%&*]{1,2}[A-Za-z_][a-z_.]*(?:[A-Z][a-z_.]+)*\d?"
)

# Fewer letters or digits make names such as kernel32.
_WORDS_AND_NUMBER = (
    rb"(?=.{10}|.*[A-Z])[A-Za-z]{4,}\d{2,}|[A-Za-z]+\d{3,}\w+|[A-Za-z]{5,}\d+[A-Za-z]{5,}\d+"
)
_SIMPLE_PASSWORD = (
    rb"[A-Za-z][a-z]{3,}(?:[A-Z][a-z]{2,})?(?:[_.-]?\d{2,8}|\d)|(?:[a-z]{3,9}-){2,5}\d{2,4}"
    # Lower-case letters and digits at random, but no hash.
    rb"|(?=.*[g-z])(?=.*\d[a-z]+\d+[a-z])[a-z\d]{8,24}"
)
_WITH_A_SYMBOL = (
    rb"[A-Za-z][a-z]{3,}(?:[@#$]\d{3,8}!?|\d{1,8}[!@#$]{1,2})|[Pp][a@][s$]{2}w0rd[\d!@#]*"
)
_UNPRONOUNCEABLE = (
    rb"(?i)^[^aeiouy]+$|q[^ul]|j[^aeious]|[^aeioursdbn]j|[^aeiourltnc]z|[^aeiouyn]x|[vz][^aeiouyzl]"
    rb"|^(?![bcfgps][lr]|[cgpstw]h|s[cklmnpqtw]|[dtw]r|tw|kn|ps)[^aeiouy]{2}"
)


def is_simple_password(word: bytes) -> bool:
    """Tell whether a word is made like the simplest passwords: `sunshine42`, `Admin@123`.

    So are some names, so this counts only where a password is expected.
    """
    if matches(_WITH_A_SYMBOL, word):
        return not matches(_USES_SYMBOLS, word)
    if not matches(_SIMPLE_PASSWORD, word) or without_terms(word) != word:
        return False
    if matches(rb"[A-Za-z]+123\d*|[A-Z][a-z]+_?(?:19|20)\d\d|[Ww]elcome\d+", word):
        return True
    # A technical word with a number is a host, a field or a variable: server01, password2.
    parts = compiled(rb"[A-Z]?[a-z]+").findall(word)
    return not any(
        part.lower() in _EVERYDAY_WORDS or compiled(_COMMON).fullmatch(part) for part in parts
    )


def is_distinctive(value: bytes) -> bool:
    """Tell whether a value cannot be ordinary text, however it is escaped."""
    if not 8 <= len(value) <= 16_384 or MARKER_START in value or is_placeholder(value):
        return False
    return _is_distinctive(value[:MAX_JUDGED_BYTES])


# A learned value is judged wherever it recurs.
@lru_cache(maxsize=1024)
def _is_distinctive(value: bytes) -> bool:
    value = _plain(value)
    if len(value) < 8 or len(set(value)) < 5 or len(compiled(_COMMON).sub(b"", value)) < 5:
        return False
    if matches(rb"[\d .:/TZ+-]+", value):
        return value.isdigit() and len(value) >= 14
    if decoded := _short_text_in_base64(value):
        return _is_distinctive(decoded)
    if _is_passphrase(value):
        return True
    words = without_terms(value).lower() if value.islower() else without_terms(value)
    return any(is_random(word) or _is_human_made(word) for word in words.split())


def _plain(value: bytes) -> bytes:
    """Undo URL and JSON escapes, and put a plain letter in the place of each foreign one."""
    if b"%" in value:
        # Only what a URL must escape: in a password, %41 is three characters.
        escape = compiled(rb"%(?:25)*([2389A-F][0-9A-F]|[46]0|[57][B-F])")
        value = escape.sub(lambda match: bytes.fromhex(match[1].decode()), value)
    return compiled(rb"(?:\\+u[0-9a-fA-F]{4}|[\x80-\xff])+").sub(b"e", value).replace(b"\\", b"")


def _short_text_in_base64(value: bytes) -> bytes | None:
    """Manifests hold words such as "postgres" in base64, where they look random."""
    if len(value) > 24 or len(value) % 4 or not matches(rb"[A-Za-z\d]+={0,2}", value):
        return None
    from binascii import a2b_base64

    decoded = a2b_base64(value).rstrip(b"\n")
    return decoded if compiled(rb"[\w:.-]+").fullmatch(decoded) else None


def _is_passphrase(value: bytes) -> bool:
    if matches(rb"[a-z]{4}(?:[ -][a-z]{4}){3}", value):  # An app password.
        groups = value.replace(b"-", b" ").split()
        return _EVERYDAY_WORDS.isdisjoint(groups) and not all(map(_is_word, groups))
    if not matches(rb"[a-z]{3,9}(?:[ -][a-z]{3,9}){3,}(?:-?\d{1,4})?", value):
        return False
    words = compiled(rb"[a-z]+").findall(value)
    # A wallet's twelve words come from a list that has everyday ones too.
    return len(words) >= 12 or (len(value) >= 24 and _EVERYDAY_WORDS.isdisjoint(words))


def is_random(word: bytes) -> bool:
    """Tell whether most of a word is letters and digits that a program chose."""
    pieces = compiled(rb"[A-Za-z0-9]+").findall(word)
    random = sum(len(piece) for piece in pieces if len(piece) >= 4 and _is_random_piece(piece))
    return random >= 16 or (random >= 8 and 2 * random > sum(map(len, pieces)))


def _is_random_piece(piece: bytes) -> bool:
    """Letters and digits that no one would choose as a name."""
    letters = piece.rstrip(b"0123456789")
    if len(letters) < 4:
        return False
    if letters.isalpha() and (letters.islower() or letters.isupper() or letters.istitle()):
        # This may be a word of any language, all of which have more vowels than chance gives.
        vowels = len(letters) - len(letters.lower().translate(None, b"aeiouy"))
        if contains(rb"(?i)secret|passw|token|config|server|client", letters):
            return False
        return len(letters) >= 10 and vowels < (0.18 if is_wordlike(letters) else 0.33) * len(
            letters
        )
    runs = compiled(NAME_PART).findall(letters)
    if sum(len(run) for run in runs if run.lower() in _EVERYDAY_WORDS) >= max(4, len(piece) // 4):
        return False  # As in GetSecretV2Fn.
    words = [len(run) for run in runs if _is_word(run)]
    in_words, long_words = sum(words), [length for length in words if length >= 5]
    if len(long_words) >= 2 and 2 * sum(long_words) >= len(piece) and in_words >= 14:
        return False  # Random letters do not spell two long words.
    # Names have abbreviations too, but seldom a digit.
    if piece.isalpha():
        return 2 * in_words < len(letters)
    others = b"".join(b" " if _is_word(run) else run for run in runs).strip()
    if in_words >= 5 and matches(rb"[A-Z]{0,3}\d{1,3}[A-Z]{0,2}", others):
        return False  # As in useS3Client.
    return len(letters) - in_words >= min(3, len(letters) // 4)


def _is_word(run: bytes) -> bool:
    if len(run) < 3 or run.isdigit():
        return run in (b"By", b"Id", b"To", b"Of", b"Or", b"In", b"Is", b"As", b"On", b"is", b"to")
    return not contains(_UNPRONOUNCEABLE, run)


def _is_human_made(word: bytes) -> bool:
    """Tell whether a word is built the way people build passwords."""
    if len(word) < 8 or not contains(rb"[A-Za-z]", word):
        return False
    numbers = compiled(rb"\d+").findall(word)
    has_both_cases = not word.islower() and not word.isupper()
    if contains(rb"[(){}\[\]<>|;,:=/]", word):
        # Code has these, and so has a generated password, which has no words.
        has_words = compiled(rb"[a-z]{4}|[A-Z][a-z]{3}").search(word)
        return bool(numbers and has_both_cases and not has_words and _has_symbol(word))
    if _has_symbol(word):
        if matches(_USES_SYMBOLS, word):
            return False
        if not numbers:
            return has_both_cases and not is_wordlike(word)
        return has_both_cases or not matches(rb"[\w.-]+[@#*]\d{1,3}", word)
    if word.isalnum():
        if matches(_WORDS_AND_NUMBER, word):
            return True
        # A digit in the place of a letter.
        return len(word) >= 12 and has_both_cases and contains(rb"[a-z]{2}[013][a-z]", word)
    if has_both_cases and matches(rb"[A-Za-z][\w-]{5,}\d\d", word):
        return True
    is_odd = any(len(n) >= 3 and not compiled(_EVERYDAY_NUMBER).fullmatch(n) for n in numbers)
    return is_odd and not word.isupper() and b"." not in word


def _has_symbol(word: bytes) -> bool:
    return contains(rb"[!@#$%^&*?~]", word)
