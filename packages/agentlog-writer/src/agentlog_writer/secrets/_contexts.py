"""Secrets known by where they stand: in a URL, a header or a command line."""

from __future__ import annotations

from agentlog_writer.secrets._rule import BARE, QUOTE, SPACE, VALUE, WORD_START, Rule
from agentlog_writer.secrets._values import is_generated, is_mixed, is_password

_URL_PART = r"""[^\x00-\x20/"`\\<>"""
# The arguments of one command, which may go on after a backslash at the end of a line.
_ARGUMENTS = r"(?:[^\n|;&\\]|\\{1,8}[^n\\]|\\{2,16}n){0,300}?"
_HEADER_COLON = rf"(?:{QUOTE}\]?)?{SPACE}{{0,8}}[:=,]{SPACE}{{0,8}}\[?(?:{QUOTE})?"
_CREDENTIAL = r"(?P<secret>[\w+/=.~:|%-]{6,})"
_READS_A_SECRET = ("--password-stdin", "--with-token", "gh secret set", "sudo -S")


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


def _argument(commands: str, flag: str, *samples: str) -> Rule:
    """A password after a flag that means something else to other commands."""
    names = commands.split(",")
    pattern = rf"{WORD_START}(?:{'|'.join(names)}){_ARGUMENTS}(?<=[ \t]){flag}{VALUE}"
    return Rule("password", names, pattern, *samples, accepts=is_password)


CONTEXTS = (
    Rule(
        "password",
        ["://"],
        # People leave @, # and ? in passwords unescaped, so the last @ before the path ends it.
        rf"://{_URL_PART}:?#,]{{0,128}}:(?!\d{{1,5}}[?#,;'])"
        rf"(?P<secret>{_URL_PART}]{{1,256}})@(?=[\w\[$%{{<(/-])",
        "postgres://app:«{a14}»@db.internal:5432/app",
        "redis://:«{a6}@#{a6}»@cache",
        accepts=is_password,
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
        accepts=is_password,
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
        "password",
        ["curl "],
        rf"curl{_ARGUMENTS}(?<=[ \t])(?:-[a-zA-Z]{{0,4}}u ?|--(?:proxy-)?user[ =])(?:{QUOTE})?"
        rf"[\w.@+$/{{}}-]{{0,100}}:(?P<secret>{BARE}{{1,300}})",
        "curl -s -u admin:«{a14}» https://example.com",
        accepts=is_password,
    ),
    Rule(
        "password",
        ["identified "],
        r"(?:IDENTIFIED|(?<=['\"`] )identified)"
        rf"(?i: (?:with \w{{1,40}} )?by )(?={QUOTE}){VALUE}",
        "CREATE USER app IDENTIFIED BY '«{a14}»';",
        accepts=is_password,
    ),
    _argument(
        "mysql,mariadb",
        # Not find's options, nor a container's ports.
        r"-p(?!(?:rint|ath|erm|rune)0?\b|\d{1,5}:\d)",
        "mysql -u root -p«{a14}» app",
        "mysqldump -p'«{a7} {a7}»'",
    ),
    _argument("sshpass", "-p ?", "sshpass -p «{a14}» ssh host"),
    _argument("redis-cli", "-a ", "redis-cli -h cache -a «{a14}» ping"),
    _argument("sqlcmd", "-P ?", "sqlcmd -S db -U sa -P «{a14}»"),
    _argument("mongosh,mongodump,mongorestore", "-p ", "mongosh -u app -p «{a14}»"),
    _argument(
        "docker login,podman login,registry login,az login,oc login",
        "-p ",
        "docker login -u ci -p «{a14}» registry.example.com",
    ),
    _argument("gh secret set", "(?:-b|--body)[ =]", "gh secret set DEPLOY --body «{a18}»"),
    Rule(
        "password",
        [reader.lower() for reader in _READS_A_SECRET],
        rf"(?:echo(?: -n)?|printf(?: (?:{QUOTE})?%s(?:{QUOTE})?)?) {VALUE}(?<!\|) ?\|"
        rf"{_ARGUMENTS}(?:{'|'.join(_READS_A_SECRET)})",
        "echo «{a14}» | docker login -u ci --password-stdin",
        "printf '%s' '«{a7} {a7}»' | sudo -S ls",
        accepts=is_password,
        before=400,
    ),
)
