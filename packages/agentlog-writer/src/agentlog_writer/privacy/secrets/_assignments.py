"""Values assigned to a name like DB_PASSWORD, in shell, JSON, YAML, XML, code and prose."""

from __future__ import annotations

from agentlog_writer.privacy.secrets._assigned_values import is_secret, trim
from agentlog_writer.privacy.secrets._names import classify_name, name_at
from agentlog_writer.privacy.secrets._rule import BARE, LINE_BREAK, QUOTE, SPACE, VALUE, Rule, Span
from agentlog_writer.privacy.secrets._values import compiled, is_mixed

_GAP = rf"{SPACE}{{0,40}}"
_NEXT_LINE = rf"{LINE_BREAK}{{1,2}}[+-]?{_GAP}"
_TYPE = r"(?::[ ]?&?(?:'static )?[A-Za-z\[\]]{3,16}(?: \| None)?| (?:As S|s)tring|\[\d{0,4}\])"
# The other settings of a variable in Terraform or of a parameter in CloudFormation.
_SETTINGS = (
    rf"(?:(?:{QUOTE})?(?i:type|description|sensitive|noecho|nullable|m..length|name|\w{{1,20}}_id)"
    rf"(?:{QUOTE})? {{0,16}}[:=]"
    rf"(?:[^\n\\]|\\{{1,8}}\"){{1,200}}{_NEXT_LINE}){{0,4}}"
)
_ATTRIBUTES = rf"(?: [\w:]{{1,30}}={QUOTE}[\w .:#-]{{0,60}}{QUOTE}){{0,4}}?"
# What can stand between a name and its value, in the order tried: the style, the characters that it
# can start with, and its pattern. Compiling them all would cost a hook more than its other work.
SEPARATORS = (
    # password: |, and the value on the next line.
    ("block", ":", rf": [|>][-+]?{_NEXT_LINE}(?={BARE}{{4,300}}(?![^\r\n\\\"]))"),
    # variable "db_password" {, then default = ...
    (
        "default",
        ":\"'\\",
        rf"(?:{QUOTE}(?::| {QUOTE}[\w-]{{1,60}}{QUOTE})? \{{|:(?={LINE_BREAK}))"
        rf"{_GAP}(?:{_NEXT_LINE})?{_SETTINGS}"
        rf"(?:{QUOTE})?(?:[Dd]efault|value)(?:{QUOTE})?{_GAP}[:=]{_GAP}",
    ),
    # - name: DB_PASSWORD, then value: ...
    (
        "pair",
        "\"'`\\, \t\r\n",
        rf"(?:{QUOTE}{_ATTRIBUTES})?,?{_GAP}(?:{_NEXT_LINE})?"
        rf"(?:{QUOTE})?(?:Parameter|android:)?[Vv]alue(?:{QUOTE})?[:=]{_GAP}",
    ),
    ("shell", "=:", r"=(?![=>~ ])|:-"),
    (
        "assign",
        "\"'`\\*:=<?[] \t",
        rf"(?:{QUOTE}\]?|\*\*|\])?(?:{_TYPE}(?= =))?{_GAP}"
        rf"(?:=>|<-|[:?]=|={{1,3}}|:(?!:)(?:\*\*)?)"
        rf"{_GAP}(?:(?:\[|[bruN@]|{QUOTE}{QUOTE}|(?:\[\]byte|String::from|SecretStr)\(|{_NEXT_LINE})"
        rf"(?={QUOTE})|(?:&\w{{1,40}}|!!str) )?",
    ),
    (
        "xml",
        "\"'\\>< ",
        rf"(?:(?:{QUOTE})?{_ATTRIBUTES}>|</(?:key|name)>(?![^<\s\\]))"
        rf"(?:{_GAP}(?:{_NEXT_LINE})?<(?:string|[Vv]alue)>)?(?:<!\[CDATA\[)?(?=[^<\n]{{1,300}}</)",
    ),
    (
        "call",
        "(\"'`\\ ",
        rf"(?:\(|{QUOTE}(?:,|\)? (?:\|\||\?\?|or)) ?| (?:\|\||\?\?) )(?={QUOTE})",
    ),
    (
        "prose",
        " :",
        r"(?: (?:for|of|on|to) [\w@. -]{1,40}?)?(?: (?:is|was|to)(?: now)?:?|:) (?:\*\*)?",
    ),
    ("space", " \t\\", rf"{SPACE}{{1,8}}(?![=:-])"),
    # The next item in a YAML list of arguments.
    ("item", "\r\n\\", rf"{_NEXT_LINE}- (?!-)"),
)
# A style's pattern is compiled and tried only if this short one matches first.
_NEEDED_TEXT = {
    "block": rb": [|>]",
    "default": rb"(?s)(?:.{1,80} \{|:[\r\n\\]).{0,900}?(?:efault|value)",
    "pair": rb"""[\\"'`,\s+rnt-]{1,100}(?:[Vv]alue|Parameter|android:|[\w:]{1,30}=)""",
    "shell": rb"=|:-",
    "assign": rb"""[\\"'`\]*]{0,18}(?:[ \t]|\\{1,8}t){0,40}(?:[:=<?\[]|(?:As S|s)tring)""",
    "prose": rb": | (?:is|was|to|for|of|on)[ :]",
    "space": rb"[ \t]|\\{1,8}t",
    "item": rb"[\\rnt\s+]{1,60}-",
    "xml": rb"[^\n>]{0,160}>",
    "call": rb"""\(|\\{0,15}["'`][,) ]| [|?]""",
}
# Most values in code are short or are calls; the pattern rejects them without Python's help.
_NOT_CODE = r"(?![a-z_][a-z_.]{0,60}[(\[])"
_LONG_ENOUGH = (
    rf"(?=(?:{QUOTE})?(?:[^\s\\\"',()]{{8}}|[^\s\"']{{0,7}}[0-9\\]))"
    r"(?![a-z_.]{1,19}[\s,;:)\\\"])"
)
_REST_OF_NAME = r"(?P<rest>[\w-]{0,30})(?![\w-])"
_REST_OF_LONG_VALUE = rb"[\w+/=.~%-]+"
# Most mentions of a name are rejected by the patterns below, before the name is read.
_LINE_ENDS = (
    rf"""(?:\\{{0,15}}["'`])?[,;)\]]{{0,3}}{LINE_BREAK}"""
    r"""(?![\\"'\s+rnt-]{0,100}(?:[Vv]alue|Parameter|android:|- ))"""
)
_SENTENCE_CONTINUES = (
    r" (?!(?:is|was|to|for|of|on|[Vv]alue|string|As)\b)[A-Za-z][a-z]{0,12}[\s,.\\]"
)
# A variable or a call, which a password may look like but a key does not.
_ASSIGNED_CODE = (
    r"""[.;)}]|\((?![\\"'`])|(?:\\{0,15}'|\\{1,15}")?\]? ?(?:=>|={1,3}|:) ?"""
    r"[$@:]?[a-z_.]{2,19}(?:[,;)(\[]|\\n|\n)"
)
_FOLLOWERS = "=:\"'`\\ \t_-><(*123"


class _Assignment(Rule):
    """Its own pattern matches the end of a name; `value_pattern` matches what follows."""

    def __init__(
        self, kind: str, literals: list[str], name_pattern: str, check: str, *samples: str
    ) -> None:
        super().__init__(kind, literals, name_pattern, *samples)
        self._check = check

    def value_pattern(self, separator: str) -> bytes:
        return f"(?P<separator>{separator}){_NOT_CODE}{self._check}{VALUE}".encode()

    def read(self, text: bytes, start: int, found: list[Span], encoded: bool) -> int:
        keyword = compiled(self.pattern).match(text, start)
        if keyword is None:
            return start
        end = keyword.end()
        name_text = name_at(text, start, end)
        name = classify_name(_with_word_before(name_text, text, start))
        if name is None:
            return start
        following = text[end : end + 1].decode("latin-1")
        if encoded and following == '"':
            # One of the record's own keys, whose value may lie anywhere in the record.
            found.append((start, end, name.kind))
            return start
        for style, starts, separator in SEPARATORS:
            is_possible = following in starts and compiled(_NEEDED_TEXT[style]).match(text, end)
            if is_possible and (match := compiled(self.value_pattern(separator)).match(text, end)):
                break
        else:
            return start
        bare = match["bare"]
        value = trim(bare, style) if bare else match["quoted"]
        first = match.start("bare" if bare else "quoted")
        last = first + len(value)
        needs_decoding = encoded and b"\\" in (bare or value)
        if not needs_decoding and not is_secret(name, name_text, style, value, match):
            # Judging every name inside a long value would read it over and over.
            return last - 64 if bare and len(value) > 200 else start
        if value == bare and (rest := compiled(_REST_OF_LONG_VALUE).match(text, last)):
            last = rest.end()
        found.append((first, last, name.marker_kind))
        return start if needs_decoding else last


def _with_word_before(name: bytes, text: bytes, start: int) -> bytes:
    """In prose, "API key" and "page token" are names of two words."""
    if name not in (b"key", b"Key", b"token", b"Token") or text[start - 1 : start] != b" ":
        return name
    word = compiled(rb"(?<!\\)[A-Za-z]*$").search(text, max(0, start - 14), start - 1)
    return word[0].lower() + b"_" + name if word else name


def _ending_a_word(*keywords: str) -> list[str]:
    """Return literals that do not occur in the likes of "tokens", "keyword" and "author"."""
    return [keyword + follower for keyword in keywords for follower in _FOLLOWERS]


ASSIGNMENTS = (
    Rule(
        "secret",
        ["sensitive ", "noecho:"],
        rf"(?:sensitive {{1,16}}=|NoEcho:) true{_NEXT_LINE}{_SETTINGS}[Dd]efault{_GAP}[:=] {VALUE}",
        'variable "admin" {\n  sensitive = true\n  default = "«{a13}7»"\n}',
        accepts=is_mixed,
    ),
    _Assignment(
        "password",
        ["passw", "passphrase", "passcode", "secret", "pwd"]
        + [f"pass{follower}" for follower in "=:\"'\n\r\\ _>"]
        + [*_ending_a_word("pw"), "pw]"],
        rf"(?!(?<![\w-])(?i:pass|secret){_SENTENCE_CONTINUES})"
        f"(?i:pass|secret|pw){_REST_OF_NAME}(?!{_LINE_ENDS})",
        f"(?={QUOTE}|{BARE}{{4}})",
        "export DB_PASSWORD=«{a14}»",
        'password: str = "«{a6} {a6}»"',
        "db:\n  password: «{a13}7»\n  port: 5432",
        '{"clientSecret": "«{w40}»"}',
        "- name: DB_PASS\n  value: «{a14}»",
        "<password>«{a14}»</password>",
        "password: |\n  «{a14}»\nport: 5432",
        'variable "db_password" {\n  type = string\n  default = "«{a14}»"\n}',
        "DSN=app;UID=sa;PWD=«{a14}»;",
        "Server=db;Pwd=«{a14}»;Database=app",
        "deploy --password «{a14}» --yes",
        "ALTER USER app WITH PASSWORD '«{a14}»';",
        'os.getenv("DB_PASSWORD", "«{a13}7»")',
        "my password is «{a13}7», keep it safe",
        "The password for the staging database is «{a13}7».",
    ),
    _Assignment(
        "token",
        [*_ending_a_word("token", "key", "auth"), "credential", "_pat=", "_pat:", "_salt"],
        f"(?i:token|key|auth|credential|_pat|_salt){_REST_OF_NAME}"
        f"(?!{_ASSIGNED_CODE}|{_SENTENCE_CONTINUES}|{_LINE_ENDS})",
        _LONG_ENOUGH,
        "DEPLOY_TOKEN=«{h40}»",
        "curl -H 'X-Api-Key: «{h32}»'",
        "https://example.com/v1?key=«{w39}»&page=2",
        "aws configure set aws_secret_access_key «x{b39}»",
        "//registry.example.com/:_authToken=«{h8}-{h4}-{h4}-{h4}-{h12}»",
        "const apiKey = '«{a32}»';",
        "here is the API key: «{a32}»",
    ),
)
