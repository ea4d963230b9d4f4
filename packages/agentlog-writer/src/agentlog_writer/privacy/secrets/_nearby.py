"""Words that cannot be ordinary text, on a line that mentions a credential.

Tools, languages and people join a secret to its name in more ways than can be listed. So these
rules ignore the syntax and ask more of the value. In

    ENV.fetch("DB_PASSWORD") { "Summer2031!" }

"PASSWORD" is the cue, and of the words around it only the last could be a password. Ids, hashes,
paths and the values of other names are skipped. A simple password such as sunshine42 could be
a name too, so it counts only where the cue's value would stand, and is not learned.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from agentlog_writer.privacy.secrets._distinctive import (
    is_distinctive,
    is_random,
    is_simple_password,
)
from agentlog_writer.privacy.secrets._lines import end_of_indent, lines_from, start_of_line
from agentlog_writer.privacy.secrets._names import is_metadata_name, name_at
from agentlog_writer.privacy.secrets._rule import QUOTE, WORD_START, Rule, Span
from agentlog_writer.privacy.secrets._values import (
    HEX,
    MARKER_START,
    PASSWORD_SYMBOL,
    compiled,
    contains,
    matches,
)

# How far from its cue a secret may start. Escapes make encoded text longer.
_MAX_DISTANCE = 160
_MAX_WORD_BYTES = 400
_MAX_BLOCK_LINES = 6
# A candidate has a digit beside a letter or a symbol, or mixes its cases. Most lines have neither,
# which shows quickly once each byte stands for its class.
_CLASSES = bytes.maketrans(
    b"abcdefghijklmnopqrstuvwxyz!@#$%^&*_-ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789",
    b"a" * 26 + b"-" * 10 + b"A" * 26 + b"0" * 10,
)
_DIGIT_BESIDE_LETTER = rb"0(?:(?<=[aA-]0)|[aA])"
# An escape is matched so that its letter does not join the word after it.
_WORD = (
    rb"\\+(?:u00[0-9a-f]{2}(?:\[[\d;]*m)?|[nrt])|\x1b\[[\d;]*m"
    rb"""|(?<=["'`])(?P<quoted>[^\x00-\x20"'`\\]{8,400})(?=\\*["'`])"""
    rb"""|(?P<bare>[^\x00-\x20"'`\\(){}\[\]<>,;|\x80-\xff]{8,400})"""
)
# What a word can begin with that is no part of the secret: a flag, a name, or a user.
_PREFIX = (
    rb"\*\*|(?:[?&/_-]{0,2}[A-Za-z][\w.@-]{0,40}(?::(?!\d{2,5}$)-?|=(?=[^=]))){1,3}"
    rb"(?:[a-z][a-z\d_]{2,20}/(?=[^/]*$))?"
    rb"|[a-z][a-z\d_]{2,20}/(?=[^/]*(?:$|@))"
)
# What follows the password in user:password@host:8080.
_HOST = rb"@[a-z\d][\w-]{0,60}(?:[.:/][\w-]{1,60}){1,6}$"
# The name, flag or word that stands just before a value.
_LABEL = (
    rb"""(?:(?P<name>[A-Za-z][\w.-]*)\\*["']?\]? *(?P<sign>=>|:=|[:=]=*) *|"""
    rb"""(?P<flag>--?[A-Za-z][\w-]*) +|(?P<word>[A-Za-z]+) )(?P<quote>[bru@]?\\*["'`])?$"""
)
_NAMES_THE_VALUE = (
    rb"(?i).*(?:value|default|with|text|string|pass|pw|secret|key|auth|login|admin)\w{0,4}"
)
_NAMES_SOMETHING_ELSE = (
    rb"(?i).*(?:ids?|name|user|hash|digest|checksum|sha\d*|version|commit|ref|ur[il]|path|file|type"
    rb"|class|model|host|server|db|database|nonce|state|salt|email|branch|tag|title|label|account"
    rb"|tenant|project|region|bucket|session|fingerprint|public_?key|repo|app|namespace|vault)"
    rb"|-[un]"
)
_ID = (
    # A path or an address; an id with a prefix; a ticket; a name in code; a file; a hash.
    rb"[.~$^\\]|//|@[a-z]|.*(?:://|:.*:|\.\*|A-Z|a-z|0-9)|[a-z]{3,}-\w{8}$"
    rb"|/?(?:[\w.-]+/)*[a-z_.-]{3,}/|[a-z]{2,10}_\w{10,}$|[A-Z]+-\d|[!&*]*[\w-]+\.[A-Za-z]"
    rb"|.*(?:::|->|[(\[{<])[A-Za-z_]{4}|.*\.[a-z]{1,4}(?::\d+)*$|AAAA|Test[A-Z_]|SHA\d+:"
)
_INTRODUCES_VALUE = rb"""(?:[:=/|>\n-]| [-/][a-z]|\\n|\xe2\x86\x92|\b(?:is|was|be|to)) *$|["'`*]$"""
_USER_IN_DOMAIN = rb"\\+(?:[A-Z]|(?![nrtu])[a-z])"
# A simple password is a whole word, which is not called, assigned to or part of a file's name.
_CONTINUES_AS_NAME = rb"""[(\[<]|\.\w|\\*["']?(?: ?=|:(?!\S))"""
# Between the cue and a simple password: a few words or signs, but no code.
_LEADS_TO_VALUE = (
    rb"[\w\x80-\xff-]{0,12}(?:'s| \([\w ]{1,20}\))?[:*]{0,3} ?"
    rb"(?:[^\s(=;,\\]{1,40} ){0,3}(?:[\w.@-]{1,40}[:/])?"
    rb"|(?: [\w@.-]{1,40}){1,8}(?::| is| be) "
)
_NAMED_AFTERWARDS = rb"""[\\"'`)]{0,8} (?:as|is|for|//|#) (?:[a-z']{2,10} ){1,2}"""
# What follows `secret set` is the secret's name, not its value.
_NAME_OF_ENTRY = (
    rb"""(?:(?<=set)|(?<=put)|(?<=ate)|(?<=add)|(?<=secret))(?: generic| tls)? \\*["']?"""
)
# What follows "login" first is the user, and what a connection is given first is the host.
_AFTER_USER = rb"""[\w"'](?: ?[/,:]| and| -p) ?[\\"'`]{0,16}$"""
# The cue is the last word of its line, and what it announces follows.
_OPENS_BLOCK = (
    rb"""[\w-]{0,30}\\*["'*]{0,2}(?: (?:is|are|below|\([\w ]{1,20}\)))?"""
    rb"""(?: ?[:=] ?(?:[|>][-+]?|[\[{(])?| \{|\(|(?<=assword))(?:\\+r|\s)*"""
)
_BLOCK_OPENER_ENDINGS = (*(bytes([last]) for last in b":=|>-+[{( \t\r\\"), b"\\r", b"assword")


class NearbyRule(Rule):
    """Looks for secrets around each match of its pattern, the cue.

    With `is_certain`, the line is known to hand over a secret, so hex digits count as one and the
    value may have any name. With `is_quoted`, the cue is code, where only a string can be one.
    A simple password counts only if the pattern `simple_after` occurs between the cue and it.
    """

    def __init__(
        self,
        kind: str,
        literals: Sequence[str],
        pattern: str,
        *samples: str,
        is_certain: bool = False,
        is_quoted: bool = False,
        simple_after: bytes | None = b"",
        before: int = 0,
    ) -> None:
        super().__init__(kind, literals, pattern, *samples, before=before, guesses=True)
        self._is_certain, self._is_quoted = is_certain, is_quoted
        self._simple_after = simple_after

    def read(self, text: bytes, start: int, found: list[Span], encoded: bool) -> int:
        cue = compiled(self.pattern).match(text, start)
        # The kind in a marker is no cue.
        if cue is None or MARKER_START in text[max(0, start - 12) : start]:
            return start
        reach, before = (
            (2 * _MAX_DISTANCE, 2 * self.before) if encoded else (_MAX_DISTANCE, self.before)
        )
        # Most lines are rejected here, before their exact bounds are worked out.
        rest = (
            text[start : start + reach + _MAX_WORD_BYTES].partition(b"\\n")[0].partition(b"\n")[0]
        )
        around = text[max(0, start - before) : start].rpartition(b"\\n")[2] + rest
        if not rest.endswith(_BLOCK_OPENER_ENDINGS) and not _has_candidate(around):
            return start + min(len(rest), _MAX_DISTANCE)
        lines = lines_from(text, start, cue.end() + reach + _MAX_WORD_BYTES, encoded)
        last = next(lines)[1]
        first = start_of_line(text, start, before, encoded) if before else start
        regions, resume = [(first, last, False)], cue.end()
        if last - start < 50 and compiled(_OPENS_BLOCK).fullmatch(text, start, last):
            regions += _block(text, start_of_line(text, start, _MAX_DISTANCE, encoded), last, lines)
        for first, last, in_block in regions:
            if not _has_candidate(text[first:last]):
                continue
            for begin, end, is_quoted in _words(text, first, last):
                if begin > max(first, cue.end()) + reach:
                    break
                if begin < cue.end() and end > start:
                    continue
                if begin > cue.end() and self._is_far(text[cue.end() : begin], text[begin:end]):
                    continue
                # A cue that names the value must not be taken for another name.
                preceding = text[max(first, begin - 50, cue.end() if begin > start else 0) : begin]
                if text[end : end + 1] == b"\\" and compiled(_USER_IN_DOMAIN).match(text, end):
                    continue
                word = text[begin:end]
                if self._is_secret(word, preceding, is_quoted, in_block) or (
                    is_simple_password(word)
                    and self._expects_password(text, cue, (begin, end), is_quoted, in_block)
                    and not self._has_another_name(preceding)
                ):
                    if not (self._is_certain or self._is_quoted) and _is_in_metadata_name(
                        text, start
                    ):
                        return start
                    found.append((begin, end, self.kind))
                    resume = max(resume, end)
        return resume

    def _expects_password(
        self,
        text: bytes,
        cue: re.Match[bytes],
        span: tuple[int, int],
        is_quoted: bool,
        in_block: bool,
    ) -> bool:
        """Tell whether a word stands where the cue's value would, so it may be a simple one."""
        begin, end = span
        if compiled(_CONTINUES_AS_NAME).match(text, end) or text[begin - 1 : begin] == b"$":
            return False
        if begin < cue.start():
            return compiled(_NAMED_AFTERWARDS).fullmatch(text, end, cue.start()) is not None
        if self._is_certain:
            return not compiled(_NAME_OF_ENTRY).fullmatch(text, cue.end(), begin)
        if self._simple_after is None or not compiled(self._simple_after).search(
            text, cue.end(), begin
        ):
            return False
        if is_quoted:
            return True
        if self._is_quoted:
            return False
        return in_block or compiled(_LEADS_TO_VALUE).fullmatch(text, cue.end(), begin) is not None

    def _is_far(self, between: bytes, word: bytes) -> bool:
        """Further on in a sentence, a word like Chrome120 is a name unless it is introduced."""
        if self._is_certain or between.count(b" ") <= 2 or not word.isalnum() or is_random(word):
            return False
        return not compiled(_INTRODUCES_VALUE).search(between[-12:])

    def _is_secret(self, word: bytes, preceding: bytes, is_quoted: bool, in_block: bool) -> bool:
        if (self._is_quoted and not is_quoted) or not _has_candidate(word):
            return False
        if matches(HEX, word):
            # Commits, which have 40 digits, and UUIDs are mentioned on lines of every kind.
            is_key = len(word) in (32, 48, 64) and (is_quoted or in_block)
            if len(word) < 20 or not (self._is_certain or is_key):
                return False
        elif not _could_be_password(word):
            return False
        return not self._has_another_name(preceding) and is_distinctive(word)

    def _has_another_name(self, preceding: bytes) -> bool:
        """Tell from the text before a word whether it is the value of something else."""
        label = compiled(_LABEL).search(preceding)
        if label is None:
            return False
        if label["word"]:
            return label["word"].lower() in (b"id", b"commit", b"hash", b"session")
        if label["flag"]:
            return matches(_NAMES_SOMETHING_ELSE, label["flag"])
        if self._is_certain or b"@" in preceding[max(0, label.start() - 4) : label.start()]:
            return False
        if label["quote"] or label["sign"] != b":":
            return compiled(_NAMES_THE_VALUE).fullmatch(label["name"]) is None
        # In a note, a user's name can stand here: admin: Summer2031!
        return matches(_NAMES_SOMETHING_ELSE, label["name"])


def is_clearly_secret(word: bytes) -> bool:
    """Tell whether a word is a secret, where little else says so."""
    return _could_be_password(word) and is_distinctive(word)


def looks_like_password(word: bytes) -> bool:
    """Tell whether a word is a secret, in a place that often holds one."""
    return is_clearly_secret(word) or is_simple_password(word)


def _could_be_password(word: bytes) -> bool:
    """Rule out what has the shape of a path, an id or a name, however odd its letters are."""
    if compiled(_ID).match(word) or matches(HEX, word):
        return False
    if contains(PASSWORD_SYMBOL, word):
        return True
    if len(word) < 16 and (word.islower() or word.isupper()):
        return False
    if matches(rb"[a-z\d]+(?:[_./-][a-z\d]+)+|[A-Z\d]+(?:[_.-][A-Z\d]+)+", word):
        return False
    # Of words, only the likes of Summer2031 are no variable or function.
    return is_random(word) or matches(rb"[A-Z][A-Za-z]+\d{2,}", word)


def _block(
    text: bytes, first: int, last: int, following: Iterator[tuple[int, int]]
) -> Iterator[tuple[int, int, bool]]:
    """Yield the lines that belong to the one from `first` to `last`."""
    depth, is_first = end_of_indent(text, first, last) - first, True
    for start, end in islice(following, _MAX_BLOCK_LINES):
        content = end_of_indent(text, start, end)
        if content == end or text.startswith((b"```", b"\r", b"\\r"), content):
            continue
        is_inside = content - start > depth
        # In a note, the secret has a line to itself and is not indented.
        if is_inside or (is_first and b" " not in text[content:end].rstrip()):
            yield content, end, True
        if not is_inside:
            return
        is_first = False


def _has_candidate(text: bytes) -> bool:
    classes = text.translate(_CLASSES)
    return b"aAAa" in classes or contains(_DIGIT_BESIDE_LETTER, classes)


def _words(text: bytes, first: int, last: int) -> Iterator[tuple[int, int, bool]]:
    for match in compiled(_WORD).finditer(text, first, last):
        if match.lastgroup:
            begin, end = match.span()
            if prefix := compiled(_PREFIX).match(text, begin, end):
                begin = prefix.end()
            if match.lastgroup == "bare":
                end = begin + len(compiled(rb"(?:\*\*)?[.:?]?(?<!\.\.)$").sub(b"", text[begin:end]))
            if prefix and (host := compiled(_HOST).search(text, begin, end)):
                end = host.start()
            if end - begin >= 8:
                yield begin, end, match.lastgroup == "quoted"


def _is_in_metadata_name(text: bytes, start: int) -> bool:
    """Tell whether the cue is part of a name such as password_hash or secretName."""
    end = compiled(rb"[\w-]{0,60}").match(text, start).end()  # type: ignore[union-attr]
    return not text.startswith(b"(", end) and is_metadata_name(name_at(text, start, end))


_PASSWORD_IN_OTHER_LANGUAGES = (
    *("kennwort", "wachtwoord", "contrase", "senha", "mot de passe", "hasło", "heslo", "salasana"),
    *("ösenord", "şifre", "ароль", "密码", "密碼", "パスワード", "비밀번호", "mật khẩu"),
)
_PASSWORD = (
    *("passw", "passphrase", "passcode", "requirepass", "masterauth", "storepass", "keypass"),
    *("basic_auth_users", "bindpw", "rootpw", "securestring", *_PASSWORD_IN_OTHER_LANGUAGES),
)
_LOGIN = ("login", "log in ", "sign in ", "credential", "creds", "account: ")
_ABBREVIATED = (
    *(" pw ", " pwd ", ";pwd=", "-pass ", "_pass ", "pass']", "psk=", " psk "),
    *("_auth=", "--auth ", " -auth ", "> auth ", "stats auth ", "enable secret", "basic_auth "),
    *(".auth: ", ".proxy "),
)
# Functions that take a user and a password, among their other arguments.
_LOGIN_CALLS = (
    *("connect(", "connection(", "_bind(", "pdo(", "sequelize(", "ftp(", "wifi.begin(", "client("),
    *("superuser(", "create_user(", "createuser(", "createasync(", "signin(", "_pw_set("),
    *("authenticate(", "auth(", "auth.", "auth=(", "credential(", "oauthhandler(", "btoa("),
)
# Functions that take a password or a key on its own.
_KEY_CALLS = (
    *("crypt.", "crypt(", "hash::make(", "_hash(", "jwt.", "hmac", "fernet(", "securitykey("),
    *("keystore.", "cookieparser(", "cookiestore(", "stripe(", "algoliasearch("),
)
_API_KEY = ("api key", "api_key", "api-key", "apikey", "access key")
_KEY_NAMES = (*_API_KEY, "secret", "plaintext_value", "erlang_cookie")


def any_of(words: Sequence[str]) -> str:
    """Return a pattern for the words, in any case."""
    return f"(?i:{'|'.join(map(re.escape, words))})"


def _call(functions: Sequence[str], sample: str, simple_after: bytes) -> NearbyRule:
    pattern = rf"{any_of(functions)}(?:(?<=\()|[\w.]{{0,30}}\()(?=[^\n]{{0,160}}?{QUOTE})"
    return NearbyRule(
        "secret", functions, pattern, sample, is_quoted=True, simple_after=simple_after
    )


NEARBY = (
    NearbyRule(
        "password",
        _PASSWORD,
        any_of(_PASSWORD),
        'ENV.fetch("DB_PASSWORD") { "«K{a12}7»" }',
        "Password (staging): «K{a12}7»",
        "use «K{a12}7» as the password",
        "Kennwort: «K{a12}7»",
        before=60,
    ),
    NearbyRule(
        "password",
        _LOGIN,
        rf"{WORD_START}{any_of(_LOGIN)}(?<!LogIn)",
        "Login: admin / «K{a12}7»",
        "cy.login(email, '«K{a12}7»')",
        "creds: ann / «sunshine{d2}»",
        simple_after=_AFTER_USER,
    ),
    NearbyRule("password", _ABBREVIATED, any_of(_ABBREVIATED), "root, pw «sunshine{d2}» for now"),
    NearbyRule(
        "secret",
        _KEY_NAMES,
        # Not a part of an ARN.
        rf"(?<![0-9a-z]:){any_of(_KEY_NAMES)}",
        'api_key: str = Field(default="«K{a30}7»")',
        "«K{a30}7» is my API key",
        simple_after=None,
        before=80,
    ),
    NearbyRule(
        "token",
        ["token:", "token ", 'token"', "token'", "token\\", "token="],
        r"(?i:(?:(?<=api)|(?<=api.)|(?<=auth)|(?<=auth.)|(?<=access.)|(?<=bot.)|(?<=the )|(?<=my ))"
        r"token)|(?<=[A-Z]_)TOKEN",
        "set -gx API_TOKEN «K{a30}7»",
        simple_after=None,
    ),
    _call(_LOGIN_CALLS, "new PDO($dsn, 'app', '«K{a12}7»')", _AFTER_USER),
    _call(_KEY_CALLS, "jwt.sign(claims, '«K{a30}7»')", b""),
)
