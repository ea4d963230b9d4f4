"""What a name, such as DB_PASSWORD or apiKey, says about the value it is given."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from agentlog_writer.secrets._values import (
    LONGEST_JUDGED,
    compiled,
    is_generated,
    is_mixed,
    is_password,
    is_wordy,
)

_KEYWORD = (
    r"(pass_?(?:word|wd|phrase|code)|secret|token|key|credentials?"
    r"|(?<![a-z])(?:pg|ssh|db)?(?:pass|pwd|pw)|(?<![a-z])(?:auth|pat))(?=\d*(?:_|$))"
)
# After the keyword, these say that the value is about a secret: password_file, token_url.
_ABOUT = frozenset(
    """
    file files filename path dir url uri endpoint name names id ids arn ref type kind length len
    size count limit min max hash hashed digest sha checksum fingerprint salt env var field label
    prompt hint policy pattern regex re format prefix suffix header param error message msg text
    input reset expiry expires expiration ttl timeout at time date version algorithm method mode
    provider manager mgr store helper command cmd stdin required enabled changed index address
    usage code map class callback cb attr encoding rate scope source authentication encryption
    """.split()  # noqa: SIM905
)
# Before the keyword, these name something that is not secret: cache_key, next_page_token.
_HARMLESS = frozenset(
    """
    public pub publishable cache primary foreign sort partition row object idempotency dedup
    lookup index unique map hash storage translation message page next continuation pagination
    sync cancel cancellation resume request hashed max min num has is use no eos bos pad unk
    verifier blob gpg host site project s3 file websocket first second last render test
    """.split()  # noqa: SIM905
)
_SECRET_KINDS = frozenset(
    """
    api access auth secret private signing encryption master account license app client admin
    service subscription session shared refresh bearer bot oauth security webhook deploy
    """.split()  # noqa: SIM905
)
# A path, a dotted name, or the name of a type such as V1SecretSource.
_REFERENCE = rb"[a-z][./:#][a-z]|^[A-Z]\d[A-Z][a-z]"


class Name(NamedTuple):
    """What a name promises. If it is not `certain`, only a random-looking value is a secret."""

    kind: str
    certain: bool
    is_environment: bool

    def holds(self, value: bytes, literal: bool) -> bool:
        """Tell whether a value is a secret. A `literal` one is neither code nor prose."""
        value = value[:LONGEST_JUDGED]
        if self.kind != "password" and is_wordy(value) and compiled(_REFERENCE).search(value):
            return False
        if not self.certain:
            # Hashes are common keys of maps and caches.
            is_hash = compiled(rb"(?:0x)?[0-9a-fA-F-]+").fullmatch(value) is not None
            if is_hash and self.kind == "key" and not self.is_environment:
                return False
            return is_generated(value)
        if self.kind == "key" and compiled(rb"[a-z]+(?:[ -][a-z]+)+").fullmatch(value):
            return False
        if literal and (self.kind == "password" or self.is_environment):
            shortest = 4 if self.kind == "password" else 8
            return len(value) >= shortest and is_password(value) and not _is_label(value)
        if self.kind == "password":
            return is_mixed(value)
        return len(value) >= 8 and is_mixed(value) and not _is_label(value)


def _is_label(value: bytes) -> bool:
    """A caption, a sentence or the name of a field: "Enter it again", "db_password"."""
    return (
        compiled(
            rb"(?i:[a-z_.:-]*[_.:-](?:password|passwd|pass|secret|token|key)[a-z_.:-]*"
            rb"|(?:password|secret|token)[_.:-][a-z_.:-]*"
            rb"|.*pass(?:word|phrase)s?[ :].*|.* password)"
            rb"|[A-Z]+\d?(?:[_-][A-Z]+\d?)+|[a-z]+(?:Password|Secret|Token|Key)[A-Za-z]*"
            rb"|(?:[A-Z][a-z]*|[Aa]n?|the) .*|[^A-Za-z0-9]+|[ ,)].*|\+.*[ +]|.* "
        ).fullmatch(value)
        is not None
    )


@lru_cache(maxsize=4096)
def read_name(name: bytes) -> Name | None:
    """Return what a name promises, or None if it promises no secret."""
    words = b"_".join(compiled(rb"[A-Z]?[a-z]+\d*|[A-Z]+\d*(?![a-z])|\d+").findall(name))
    joined = words.decode().lower()
    keywords = list(re.finditer(_KEYWORD, joined))
    if not keywords:
        return None
    last = keywords[-1]
    keyword = last[1]
    before = joined[: last.start()].rstrip("_").rpartition("_")[2]
    after = joined[last.end() :].lstrip("0123456789").split("_")[1:]
    if not _ABOUT.isdisjoint(after) or len(after) > 2:
        return None
    is_environment = name.isupper()
    plain = not after or is_environment
    if "pass" in keyword or "pw" in keyword:
        if before in ("hashed", "has", "is", "use", "no") or name in (b"PWD", b"OLD_PWD"):
            return None
        # Alone, "pass" is more often a verb or a test's result.
        is_verb = keyword == "pass" and not (is_environment and before)
        return Name("pass" if is_verb else "password", plain, is_environment)
    if before in _HARMLESS and not (before == "test" and keyword != "key"):
        return None
    if keyword == "secret":
        return Name("secret", plain, is_environment)
    certain = before in _SECRET_KINDS or (keyword == "token" and is_environment and before != "")
    return Name("key" if keyword == "key" else "token", certain and plain, is_environment)
