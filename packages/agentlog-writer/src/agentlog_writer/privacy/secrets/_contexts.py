"""Secrets known by where they stand: in a URL, a header, a statement or a call."""

from __future__ import annotations

from agentlog_writer.privacy.secrets._distinctive import is_distinctive
from agentlog_writer.privacy.secrets._names import SecretName
from agentlog_writer.privacy.secrets._nearby import looks_like_password
from agentlog_writer.privacy.secrets._rule import LINE_BREAK, QUOTE, SPACE, VALUE, WORD_START, Rule
from agentlog_writer.privacy.secrets._values import is_generated, is_mixed, is_password

_URL_PART = r"""[^\x00-\x20/"`\\<>"""
_HEADER_COLON = rf"(?:{QUOTE}\]?)?{SPACE}{{0,8}}[:=,]{SPACE}{{0,8}}\[?(?:{QUOTE})?"
_PASSWORD = SecretName("password", certain=True, is_environment=False)
_STRING = rf"(?={QUOTE}){VALUE}"
_USER = rf"(?:{QUOTE}[\w.@+-]{{0,100}}{QUOTE}|[\w.$]{{1,40}}), ?"
_LOGIN_CALLS = (
    "auth(",
    "auth=(",
    "auth = (",
    "auth.basic(",
    "login(",
    "credential(",
    "credentials(",
)
_DOMAINS = ("com", "org", "net", "io", "dev", "test", "local")
_CREDENTIAL = r"(?P<secret>[\w+/=.~:|%-]{6,})"


def _is_credential(value: bytes) -> bool:
    return is_mixed(value) or _is_login(value) or (len(value) >= 20 and is_password(value))


def _is_login(value: bytes) -> bool:
    """Basic authentication sends user:password in base64."""
    import binascii

    try:
        user, _, password = binascii.a2b_base64(value).partition(b":")
    except binascii.Error:
        return False
    return bool(password) and all(32 <= byte < 127 for byte in user + password)


def _is_typed_password(value: bytes) -> bool:
    return _PASSWORD.is_secret(value, literal=True)


CONTEXTS = (
    Rule(
        "password",
        ["://"],
        # People leave @, # and ? in passwords unescaped, so the last @ before the path ends it.
        rf"://{_URL_PART}:?#,]{{0,128}}:(?!\d{{1,5}}[?#,;'])"
        rf"(?P<secret>{_URL_PART}]{{1,256}})@(?=[\w\[$%{{<(/-])",
        "postgres://app:«{a14}»@db.internal:5432/app",
        "redis://:«{a6}@#{a6}»@cache",
    ),
    Rule(
        "password",
        ["://"],
        r"://[\w.-]{1,64}:(?!\d{1,5}/)(?P<secret>[\w+=]{1,64}/[\w+/=]{1,64})@[\w-]",
        "amqp://app:«x{a10}/{a12}»@broker",
        accepts=is_generated,
    ),
    Rule(
        "token",
        ["://"],
        r"://(?P<secret>[\w-]{20,256})(?::|:x-oauth-basic)?@\w",
        "https://«{h40}»@git.example.com/team/app.git",
        accepts=is_generated,
    ),
    Rule(
        "password",
        ["@tcp("],
        r"\w:(?P<secret>[^\x00-\x20:\"'`\\]{4,100})@tcp\(",
        "app:«{a14}»@tcp(db:3306)/app",
        before=102,
    ),
    Rule(
        "password",
        ["@10.", "@172.", "@192.", "@127.", "@localhost"],
        # A login with no scheme before it.
        r"[A-Za-z\d]:(?P<secret>[\w!#$%^&*+.@-]{8,100})@(?:\d{2,3}(?:\.\d{1,3}){3}|localhost)",
        "corp/ann:«K{a12}7»@10.0.0.8",
        accepts=is_mixed,
        before=102,
    ),
    Rule(
        "token",
        ["?sig=", "&sig=", "-signature=", "&signature="],
        r"(?i:.sig(?:nature)?=)(?P<secret>[\w%+/=-]{24,})",
        "https://a.blob.core.windows.net/b?sp=r&sig=«{a43}%3D»&sv=2024",
        "https://b.s3.amazonaws.com/k?X-Amz-Signature=«{h64}»",
        accepts=is_generated,
    ),
    Rule(
        "token",
        ["authorization"],
        rf"(?i:authorization){_HEADER_COLON}"
        rf"(?i:bearer|basic|token|bot|api-?key|key|digest|negotiate|ntlm|ssws) {_CREDENTIAL}",
        "Authorization: Basic «{b30}==»",
        'headers = {"authorization": "Token «{h40}»"}',
        accepts=_is_credential,
    ),
    Rule(
        "token",
        ["authorization"],
        rf"(?i:authorization){_HEADER_COLON}{_CREDENTIAL}",
        "Authorization: «{a32}»",
        accepts=is_generated,
    ),
    Rule(
        "token",
        ["bearer "],
        rf"(?i:bearer) {_CREDENTIAL}",
        "send it as Bearer «{w40}»",
        accepts=is_generated,
    ),
    Rule(
        "cookie",
        ["session=", "sessionid=", "sessid=", "sid="],
        r"(?i:session|sessionid|sessid|sid)="
        # Agents' own session ids are UUIDs or begin with ses_.
        r"(?![0-9a-f]{8}-[0-9a-f]{4}-)(?P<secret>[\w%+/=.-]{24,})",
        "Cookie: theme=dark; sessionid=«{a32}»; lang=en",
        accepts=is_generated,
    ),
    Rule(
        "aws",
        ["akia"],
        r"AKIA[A-Z0-9]{16}(?:[\s,:;|\"'/]|\\{1,8}[nrt\"]){1,8}"
        r"(?P<secret>[A-Za-z0-9+/]{40})(?![\w+/])",
        "«AKIA{u16}»,«x{b39}»",
        accepts=is_generated,
    ),
    Rule(
        "token",
        ["?code=", "&code=", "appid="],
        r"(?i:.code|appid)=(?![0-9a-f]{8}-)(?P<secret>[\w%+/=-]{32,})",
        "https://app.example.com/api/run?code=«{w54}==»",
        accepts=is_generated,
    ),
    Rule(
        "password",
        ["identified "],
        r"(?:IDENTIFIED|(?<=['\"`] )identified)"
        rf"(?i: (?:with \w{{1,40}} )?by )(?={QUOTE}|[\w#$-]{{4,60}};)"
        rf"(?:(?P<quote>{QUOTE})(?P<quoted>(?!{QUOTE})[^\r\n]{{1,300}}?)(?<!\\)(?P=quote)"
        r"|(?P<bare>[\w#$-]{4,60}))",
        "CREATE USER app IDENTIFIED BY '«{a14}»';",
        "CREATE USER app IDENTIFIED BY «{a14}»;",
    ),
    Rule(
        "password",
        [":5432:"],
        r":5432:[\w*-]{1,60}:[\w*.@-]{1,60}:(?P<secret>[^\x00-\x20\"'`\\]{4,})",
        "db.internal:5432:app:deploy:«{a13}7»",
        accepts=is_mixed,
    ),
    Rule(
        "password",
        _LOGIN_CALLS,
        rf"(?i:auth(?: ?= ?|\.basic)?|login|credentials?)\({_USER}{_STRING}(?=\))",
        'requests.get(url, auth=("admin", "«{a13}7»"))',
        accepts=lambda value: is_mixed(value) and _is_typed_password(value),
    ),
    Rule(
        "password",
        ["passw"],
        # A browser test finds the field, then types into it.
        r"(?i:passw)[^\n\\(;]{0,40}(?:\\{1,8}[\"'][^\n\\(;]{0,12}){0,3}"
        r"(?:\.(?:fill|type|send_?[kK]eys|setValue|pressSequentially)\(|, with: )"
        rf"{_STRING}",
        "await page.getByLabel('Password').fill('«{a14}»');",
        accepts=_is_typed_password,
    ),
    Rule(
        "password",
        ["assword:", "assword*"],
        # An expect script waits for the prompt, then answers it.
        rf"assword[:*][ *]{{0,2}}{QUOTE}\)?(?:[\s{{+-]|{LINE_BREAK}){{1,20}}(?:\w{{1,20}}\.)?"
        rf"send(?:line\(| (?:-- )?){QUOTE}(?P<secret>[^\s\\\"']{{4,}})",
        'expect "password:"\nsend "«{a14}»\\r"',
    ),
    Rule(
        "password",
        [f".{domain}{joint}" for domain in _DOMAINS for joint in (":", " / ", " | ")],
        r"@[\w.-]{3,60}(?::| [/|] )(?P<secret>[\w!@#$%^&*+-]{8,100})(?![\w/=.!@#$%^&*+-])",
        "ann@example.com / «K{a12}7»",
        accepts=looks_like_password,
        guesses=True,
        before=60,
    ),
    Rule(
        "password",
        ["value:"],
        # An entry of a list of variables, with its name last.
        rf"(?<=- )value: {VALUE}{LINE_BREAK}{{1,2}}[+-]? {{1,40}}name: (?:{QUOTE})?"
        r"\w{0,40}(?i:password|_pass|secret|token|api_key)(?![\w-])",
        "- value: «K{a12}7»\n  name: DB_PASSWORD",
        accepts=is_mixed,
    ),
    Rule(
        "password",
        [*(f"{digit}!" for digit in range(10)), "@123", "@19", "@20"],
        # The commonest way to meet a password policy, which needs no context. It takes a year or
        # three digits, since a sentence can end in the likes of "Windows11!".
        rf"{WORD_START}(?<![@#$.])(?P<secret>[A-Z][a-z]{{3,15}}(?:[A-Z][a-z]{{2,15}})?"
        r"(?:(?:19|20)\d\d!|123\d{0,3}!|@(?:19|20)\d\d!?|@123\d{0,3}!?))"
        r"(?=@[a-z\d]|(?![\w!@#$%^&*=/-]|\.\w))",
        "create_ap wlan0 eth0 Attic «Summer20{d2}!» now",
        accepts=bool,
        before=40,
        guesses=True,
    ),
    Rule(
        "seed-phrase",
        ["mnemonic", "seed phrase", "seed_phrase", "seedphrase", "recovery phrase"],
        rf"(?i:mnemonic|seed.?phrase|recovery phrase)(?:{QUOTE})?(?: is)?[ :=]{{1,4}}(?:{QUOTE})?"
        # The words of a wallet's list have three to eight letters, and none is one of these.
        r"(?P<secret>(?:(?!(?:the|and|for|with)\b)[a-z]{3,8}(?: |\b)){12,24}(?<! ))",
        'MNEMONIC="«' + "maple orbit copper " * 3 + 'ember tunnel ripple»"',
        accepts=lambda value: value.count(b" ") >= 11,
    ),
    Rule(
        "password",
        ["pass=", "pass:", "pass =", "password", "login("],
        # Google shows an app password as four groups of four letters.
        rf"(?i:pass(?:word)?(?:{QUOTE})?(?: is)?[ :=]{{1,4}}|login\({_USER})(?:{QUOTE})?"
        r"(?P<secret>[a-z]{4}(?: [a-z]{4}){3})(?!\w)",
        "SMTP_PASS=«qzxv kwjp mhtr bdfg»;",
        accepts=is_distinctive,
    ),
)
