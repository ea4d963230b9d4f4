"""What a name, such as DB_PASSWORD or apiKey, says about the value it is given."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from agentlog_writer.privacy.secrets._distinctive import is_distinctive
from agentlog_writer.privacy.secrets._values import (
    HEX,
    MAX_JUDGED_BYTES,
    compiled,
    contains,
    is_generated,
    is_mixed,
    is_password,
    is_wordlike,
    matches,
    without_terms,
)

# After one of these, "pass" is no verb, and may be written in one word with it.
_HAS_A_PASSWORD = (
    "pg|ssh|db|mysql|redis|smtp|mail|ftp|wifi|admin|root|bind|auth|store|key|require|control"
)
_KEYWORD = (
    r"(pass_?(?:word|wd|phrase|code)|secret|token|key|credentials?"
    rf"|(?<![a-z])(?:(?:{_HAS_A_PASSWORD})_?)?(?:pass|pwd|pw)|(?<![a-z])(?:userpwd|auth|pat)"
    r"|(?:(?<=auth_)|(?<=nonce_)|(?<=signing_))salt)(?=\d*(?:_|$))"
)
# After the keyword, these say that the value is about a secret: password_file, token_url.
_METADATA_WORDS = frozenset(
    """
    file files filename path dir url uri endpoint name names id ids arn ref type kind length len
    size count limit min max hash hashed digest sha checksum fingerprint salt env var field label
    prompt hint policy pattern regex re format prefix suffix header param error message msg text
    input reset expiry expires expiration ttl timeout at time date version algorithm method mode
    provider manager mgr store helper command cmd stdin required enabled changed index address
    usage code map class callback cb attr encoding rate scope source authentication encryption
    hasher hashers hashing scheme schemes rounds cost strength rule rules validator validators
    validation encoder backend driver broker table column issuer audience lifetime placeholder
    title description help tooltip selector
    """.split()  # noqa: SIM905
)
# After the keyword, these say which of several secrets it is: DB_PASSWORD_PROD.
_QUALIFIERS = frozenset(
    """
    prod production dev development staging stage test local live base value plain new old current
    admin root db master primary secondary replica confirm confirmation data string
    """.split()  # noqa: SIM905
)
# Before the keyword, these name something that is not secret: cache_key, next_page_token.
_NOT_SECRET_PREFIXES = frozenset(
    """
    public pub publishable cache primary foreign sort partition row object idempotency dedup
    lookup index unique map hash storage translation message page next continuation pagination
    sync cancel cancellation resume request hashed max min num has is use no eos bos pad unk
    verifier blob gpg host site project s3 file websocket first second last render test existing
    tls pull
    """.split()  # noqa: SIM905
)
_SECRET_PREFIXES = frozenset(
    """
    api access auth secret private signing encryption master account license app client admin
    service subscription session shared refresh bearer bot oauth security webhook deploy jwt hmac
    aes cipher pragma decryption
    """.split()  # noqa: SIM905
)
_PASSWORD_TRANSLATED = (
    rb"(?i)passwort|kennwort|wachtwoord|wagwoord|passord|adgangskode|kodeord|senha|clave"
    rb"|contrase[n\xc3]|\bpasse\b|paro+l|[gh]eslo|lozink|salasan|pasahitz|pasfhocal|cyfrinair"
    rb"|kalimi|sandi\b|laluan|nenosiri|pasvorto|nyckel"
)
# A sentence: it ends as one, or has a word that only sentences have.
_MESSAGE = (
    rb"[.?:]$|[\x80-\xff].* .* |^[^a-z].* .* "
    rb"|\b(?:must|should|cannot|can't|is|are|was|does|required|invalid|characters)\b"
)
_LABEL = (
    rb"(?i:[a-z_.:-]*[_.:-](?:password|passwd|pass|secret|token|key)[a-z_.:-]*"
    rb"|(?:password|secret|token)[_.:-][a-z_.:-]*"
    rb"|.*pass(?:word|phrase)s?[ :].*|.* password)"
    rb"|[A-Z]+\d?(?:[_-][A-Z]+\d?)+|[a-z]+(?:Password|Secret|Token|Key)[A-Za-z]*"
    rb"|(?:[A-Z][a-z]*|[Aa]n?|the) .*|[^A-Za-z0-9]+|[ ,)].*|\+.*[ +]|.* "
    # A selector, a route, a type, the key of a translation, and a path in a secret store.
    rb"|[a-z]*\[[a-z-]+=.*\]|#[a-z]+(?:-[a-z]+)+|(?:/[a-z-]+){2,}/?|[A-Za-z]+\(\d+\)|String!"
    rb"|[a-z]+(?:\.[A-Za-z_]{2,}){2,}"
)
# A path, a dotted name, or the name of a type such as V1SecretSource.
_REFERENCE = rb"[a-z][./:#][a-z]|^[A-Z]\d[A-Z][a-z]"


class SecretName(NamedTuple):
    """A name that suggests a secret. If it is not `certain`, the value must look random too."""

    kind: str
    certain: bool
    # It is in upper case, as environment variables are.
    is_environment: bool
    # In PASSWORD_STORAGE, the last word may make it a setting.
    has_unknown_suffix: bool = False

    @property
    def marker_kind(self) -> str:
        return {"pass": "password", "key": "api-key"}.get(self.kind, self.kind)

    def is_secret(self, value: bytes, literal: bool) -> bool:
        """Tell whether a value is a secret. A `literal` one is neither code nor prose."""
        value = value[:MAX_JUDGED_BYTES]
        if self.kind != "password" and is_wordlike(value) and contains(_REFERENCE, value):
            return False
        if not self.certain:
            # Hashes are common keys of maps and caches.
            if self.kind == "key" and not self.is_environment and matches(HEX, value):
                return False
            return is_generated(value)
        if self.has_unknown_suffix and not (is_distinctive(value) or is_word_and_number(value)):
            return False
        if self.kind != "password" and matches(rb"[a-z]+(?:[_-][a-z]+)+[_-]v\d", value):
            return False
        if self.kind == "key" and matches(rb"[a-z]+(?:[ -][a-z]+)+", value):
            return False
        if literal and (self.kind == "password" or self.is_environment):
            shortest = 4 if self.kind == "password" else 8
            return len(value) >= shortest and is_password(value) and not self._is_text(value)
        if self.kind == "password":
            return is_mixed(value)
        return len(value) >= 8 and is_mixed(value) and not self._is_text(value)

    def _is_text(self, value: bytes) -> bool:
        """A caption, a sentence or the name of a field: "Enter it again", "db_password"."""
        return matches(_LABEL, value) or (not self.is_environment and _is_translation(value))


def is_word_and_number(value: bytes) -> bool:
    return value.isalnum() and is_mixed(without_terms(value))


def _is_translation(value: bytes) -> bool:
    """What a translation file gives for a key such as "password"."""
    if value.endswith("。".encode()) or (b" " in value and compiled(_MESSAGE).search(value)):
        return True
    if contains(rb"[0-9@#$%^&*]", value):
        return False
    is_foreign = not value.isascii() and (b" " in value or not value[:1].islower())
    return is_foreign or contains(_PASSWORD_TRANSLATED, value)


def name_at(text: bytes, start: int, end: int) -> bytes:
    """Return the whole name of which `text[start:end]` is the last part."""
    backwards = text[max(0, start - 61) : start][::-1]
    length = compiled(rb"[\w.-]{0,60}").match(backwards).end()  # type: ignore[union-attr]
    if length and backwards[length : length + 1] == b"\\":
        length -= 1  # The n of \n is no part of the name.
    name = text[start - length : end]
    # The last part of process.env.API_KEY is the name, and so is all of api.key.
    member = name.rpartition(b".")[2]
    return member if member.isupper() else name


def is_metadata_name(name: bytes) -> bool:
    """Tell whether a name's last word says that its value is not the secret itself."""
    words = _in_snake_case(name)
    return words.rpartition("_")[2] in _METADATA_WORDS or words.endswith("public_key")


def _in_snake_case(name: bytes) -> str:
    words = compiled(rb"[A-Z]?[a-z]+\d*|[A-Z]+\d*(?![a-z])|\d+").findall(name)
    return b"_".join(words).decode().lower()


@lru_cache(maxsize=4096)
def classify_name(name: bytes) -> SecretName | None:
    """Return what kind of secret a name suggests, or None if it suggests none."""
    joined = _in_snake_case(name)
    keywords = list(re.finditer(_KEYWORD, joined))
    if not keywords:
        return None
    last = keywords[-1]
    keyword = last[1]
    before = joined[: last.start()].rstrip("_").rpartition("_")[2]
    after = joined[last.end() :].lstrip("0123456789").split("_")[1:]
    if not _METADATA_WORDS.isdisjoint(after) or len(after) > 2:
        return None
    is_environment = name.isupper()
    is_unknown = not all(word in _QUALIFIERS or word.isdigit() for word in after)
    plain = not is_unknown or is_environment
    if "pass" in keyword or "pw" in keyword:
        if before in ("hashed", "has", "is", "use", "no") or name == b"OLD_PWD":
            return None
        # Alone, "pass" is more often a verb or a test's result.
        is_verb = keyword == "pass" and not (is_environment and before)
        return SecretName("pass" if is_verb else "password", plain, is_environment, is_unknown)
    if before in _NOT_SECRET_PREFIXES and not (before == "test" and keyword != "key"):
        return None
    if joined.endswith("public_key_token"):
        return None  # Part of the name of a .NET assembly.
    if keyword == "secret":
        return SecretName("secret", plain, is_environment, is_unknown)
    certain = before in _SECRET_PREFIXES or (keyword == "token" and is_environment and before != "")
    return SecretName(
        "key" if keyword == "key" else "token", certain and plain, is_environment, is_unknown
    )
