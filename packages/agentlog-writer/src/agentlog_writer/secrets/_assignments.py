"""Values given to a telling name, in shell, env files, JSON, YAML, XML, code and prose."""

from __future__ import annotations

import re

from agentlog_writer.secrets._names import Name, read_name
from agentlog_writer.secrets._rule import BARE, LINE_BREAK, QUOTE, SPACE, VALUE, Rule, Span
from agentlog_writer.secrets._values import compiled, is_generated, is_mixed, is_password, is_wordy

_GAP = rf"{SPACE}{{0,40}}"
_NEXT_LINE = rf"{LINE_BREAK}{{1,2}}[+-]?{_GAP}"
_TYPE = r"(?::[ ]?&?(?:'static )?[A-Za-z\[\]]{3,16}(?: \| None)?| string|\[\d{0,4}\])"
_SEPARATOR = "|".join(
    (
        # - name: DB_PASSWORD, then value: ...
        rf"(?P<pair>(?:{QUOTE})?,?{_GAP}(?:{_NEXT_LINE})?"
        rf"(?:{QUOTE})?[Vv]alue(?:{QUOTE})?[:=]{_GAP})",
        r"(?P<shell>=(?![=>~ ])|:-)",
        rf"(?P<assign>(?:{QUOTE}\]?|\*\*)?(?:{_TYPE}(?= =))?{_GAP}"
        rf"(?:=>|[:?]=|={{1,3}}|:(?!:)(?:\*\*)?)"
        rf"{_GAP}(?:(?:\[|[bru]|{_NEXT_LINE})(?={QUOTE}))?)",
        r"(?P<xml>>)(?=[^<\n]{1,300}</)",
        rf"(?P<call>\(|{QUOTE}(?:,|\)? (?:\|\||\?\?|or)) ?| (?:\|\||\?\?) )(?={QUOTE})",
        r"(?P<prose>(?: (?:for|of|on|to) [\w@. -]{1,40}?)?"
        r"(?: (?:is|was|to)(?: now)?:?|:) (?:\*\*)?)",
        rf"(?P<space>{SPACE}{{1,8}})(?![=:-])",
    )
)
# Most values in code are short or are calls; the pattern turns them down without Python's help.
_NOT_CODE = r"(?![a-z_][a-z_.]{0,60}[(\[])"
_LONG_ENOUGH = (
    rf"(?=(?:{QUOTE})?(?:[^\s\\\"',()]{{8}}|[^\s\"']{{0,7}}[0-9\\]))"
    r"(?![a-z_.]{1,19}[\s,;:)\\\"])"
)
_REST_OF_NAME = r"(?P<rest>[\w-]{0,30})(?![\w-])"
_FOLLOWERS = "=:\"'`\\ \t_->(*123"

_PRECEDING_NAME = rb"[\w.-]{0,60}"
_CODE = (
    rb"[&*!@]{0,2}(?P<name>[A-Za-z_][\w$]*)"
    rb"(?:[(\[<{]|(?:\??\.|->|::)[A-Za-z_$][\w$]*(?:$|[(\[.,;)!?:-]))"
)
# The next field of a query, a connection string or an element.
_NEXT_FIELD = rb"[&;,][A-Za-z_][\w.-]{0,30}=|;(?:User|Initial|Data|Persist)$|</|&&|&amp;"
_SETTER = rb"(?i)(?:.*\.)?(?:(?:set|with)\w*|password|api_?key|secret|token)"
_SAID_OF_PASSWORDS = (
    rb".*(?:ed|ing|ble|ly|ive|ent|ect|pass|word|secret)|[a-z]{1,5}|stored|strong|secure|simple"
    rb"|unknown|longer|shorter|forgotten|written|hidden|broken|always|already|somewhere|because"
    rb"|options?|flags?|arguments?|parameters?|switch|instead|should|cannot|before|without"
)


class _Assignment(Rule):
    def read(self, text: bytes, start: int, found: list[Span], encoded: bool) -> int:
        match = self.regex.match(text, start)
        if match is None:
            return start
        spelled = _name_at(text, start, match.end("rest"))
        name = read_name(_with_word_before(spelled, text, start))
        if name is None:
            return start
        if encoded and text.startswith(b'"', match.end("rest")):
            # One of the record's own keys, whose value may lie anywhere in the record.
            found.append((start, match.end("rest"), name.kind))
            return start
        if match["last_word"]:
            return start
        group = "quoted" if match["quoted"] else "bare"
        first, last = match.span(group)
        value = match[group] if group == "quoted" else _trim(match[group], match)
        doubtful = encoded and b"\\" in match[group]
        if not doubtful and not _is_secret(name, spelled, value, match):
            # Judging every name inside a long value would read it over and over.
            return first + len(value) - 64 if group == "bare" and len(value) > 200 else start
        end = first + len(value)
        if group == "bare" and end == last:
            end = _end_of_long_value(text, end)
        found.append((first, end, kind_of(name)))
        return start if doubtful else end


def kind_of(name: Name) -> str:
    """Return the kind that the marker shows for a value under this name."""
    return {"pass": "password", "key": "api-key"}.get(name.kind, name.kind)


def _name_at(text: bytes, start: int, end: int) -> bytes:
    backwards = text[max(0, start - 61) : start][::-1]
    length = compiled(_PRECEDING_NAME).match(backwards).end()  # type: ignore[union-attr]
    if length and backwards[length : length + 1] == b"\\":
        length -= 1  # The n of \n is no part of the name.
    name = text[start - length : end]
    # The last part of process.env.API_KEY is the name, and so is all of api.key.
    member = name.rpartition(b".")[2]
    return member if member.isupper() else name


def _with_word_before(name: bytes, text: bytes, start: int) -> bytes:
    """In prose, "API key" and "page token" are names of two words."""
    if name not in (b"key", b"Key", b"token", b"Token") or text[start - 1 : start] != b" ":
        return name
    word = compiled(rb"(?<!\\)[A-Za-z]*$").search(text, max(0, start - 14), start - 1)
    return word[0].lower() + b"_" + name if word else name


def _end_of_long_value(text: bytes, end: int) -> int:
    rest = compiled(rb"[\w+/=.~%-]+").match(text, end)
    return rest.end() if rest else end


def _trim(value: bytes, match: re.Match[bytes]) -> bytes:
    """Leave out what follows a value that has no quotes."""
    next_field = compiled(_NEXT_FIELD).search(value)
    if next_field:
        return value[: next_field.start()]
    if match["shell"] is None:
        value = value.removesuffix(b"**")
    return value.rstrip(b",;)}].:?" if match["prose"] or match["space"] else b",;)}].")


def _is_secret(name: Name, spelled: bytes, value: bytes, match: re.Match[bytes]) -> bool:
    text, start = match.string, match.end("rest") - len(spelled)
    lead = text[max(0, start - 12) : start]
    quoted = match["quoted"] is not None
    is_flag = spelled.startswith(b"--")
    if spelled in (b"PASS", b"Pass") and not match["shell"]:
        return False  # A test's result.
    if spelled.lower() == b"key" and lead.endswith((b"?", b"&")):
        return is_generated(value)
    if not quoted and _is_code(value, match["shell"] is not None and name.is_environment):
        return False
    if match["call"] == b"(" and not compiled(_SETTER).fullmatch(spelled):
        return False
    if match["call"]:
        return name.holds(value, False) and (is_generated(value) or not _is_name(value))
    if match["prose"] or (match["space"] and not is_flag):
        return _is_secret_in_prose(name, value, lead, match)
    if name.is_environment and name.certain and match["shell"] and name.kind != "pass":
        return name.holds(value, True) or (len(value) >= 8 and _is_phrase(value))
    if quoted or match["pair"] or match["xml"]:
        return name.holds(value, True)
    if is_flag or (match["shell"] and (name.is_environment or lead.endswith((b";", b"&", b"?")))):
        # Help text reads "--password PASSWORD" and "the --password option".
        is_help = value.isalpha() and (value.isupper() or value.islower())
        return name.holds(value, not (match["space"] and is_help) or _is_plain_word(value))
    ends_line = compiled(rb'$|[\r\n]|\\{0,15}"|\\{1,8}[rn]| +#').match(text, match.end())
    stands_alone = ends_line is not None and value == match["bare"]
    if _is_name(value):
        # Alone on its line, as in YAML and INI files, a plain word is a value, not a variable.
        return stands_alone and _is_plain_word(value) and name.holds(value, True)
    if stands_alone and name.certain and (name.is_environment or name.kind == "password"):
        return name.holds(value, False) or _is_phrase(value)
    return name.holds(value, False)


def _is_secret_in_prose(name: Name, value: bytes, lead: bytes, match: re.Match[bytes]) -> bool:
    says_is = match["prose"] is not None and match["prose"].rstrip(b": *").endswith(b" is")
    if name.kind != "password":
        if match["prose"] and name.certain and name.kind != "pass" and not is_wordy(value):
            return name.holds(value, False)
        return name.holds(value, False) and is_generated(value)
    if match["quoted"] is not None and (says_is or (match["space"] and name.is_environment)):
        return name.holds(value, True)
    if match["prose"] and lead.lower().endswith((b"my ", b"our ")) and _is_plain_word(value):
        return says_is and name.holds(value, True)
    if not says_is and compiled(rb"[a-z]+\W?").fullmatch(value):
        return False
    # Terms such as SHA-256, utf-8 and 8-byte follow the word "password" in documentation.
    is_term = compiled(rb"(?i)[a-z]{2,6}-?\d{1,4}(?:-[a-z-]+)?|\d{1,4}-[a-z-]+").fullmatch(value)
    if is_term and (match["space"] or b"-" in value or value.isupper()):
        return False
    return is_mixed(value) and not _is_name(value) and name.holds(value, False)


def _is_code(value: bytes, in_environment: bool) -> bool:
    code = compiled(_CODE).match(value)
    if code is None:
        return not in_environment and value.startswith((b"(", b"[", b"{", b"/^", b"`"))
    # Random passwords have brackets and dots too, but also the symbols that code has not.
    if compiled(rb"[#%^@~]").search(value, 1):
        return False
    return is_wordy(code["name"]) or (not in_environment and not is_generated(value))


def _is_name(value: bytes) -> bool:
    """A variable, as opposed to a word with a number, such as hunter2."""
    return (
        compiled(
            rb"[&*!]?(?:[A-Za-z_]+|\w*_\w*|(?i:\w*(?:pass|pw|secret|token|key)[a-z]*\d))"
        ).fullmatch(value)
        is not None
        and not is_generated(value)
        and compiled(rb"\d{3}").search(value) is None
    )


def _is_phrase(value: bytes) -> bool:
    """Words joined by hyphens are no variable: JWT_SECRET=my-long-secret."""
    return compiled(rb"[a-z]+(?:-[a-z]+)+").fullmatch(value) is not None and is_password(value)


def _is_plain_word(value: bytes) -> bool:
    return value.isalpha() and value.islower() and not re.fullmatch(_SAID_OF_PASSWORDS, value)


def _assignment(kind: str, literals: list[str], keyword: str, check: str, *samples: str) -> Rule:
    assigned = f"(?:{_SEPARATOR}){_NOT_CODE}{check}{VALUE}"
    pattern = f'(?i:{keyword}){_REST_OF_NAME}(?:{assigned}|(?P<last_word>"))'
    return _Assignment(kind, literals, pattern, *samples)


def _ending_a_word(*keywords: str) -> list[str]:
    """Spare the pattern the likes of "tokens", "keyword" and "author"."""
    return [keyword + follower for keyword in keywords for follower in _FOLLOWERS]


ASSIGNMENTS = (
    _assignment(
        "password",
        ["passw", "passphrase", "passcode", "secret", "pwd", "_pw"]
        + [f"pass{follower}" for follower in "=:\"'\n\r\\"]
        + ["pass =", "pass_"],
        "pass|secret|pwd|_pw",
        f"(?={QUOTE}|{BARE}{{4}})",
        "export DB_PASSWORD=«{a14}»",
        'password: str = "«{a6} {a6}»"',
        "db:\n  password: «{a13}7»\n  port: 5432",
        '{"clientSecret": "«{w40}»"}',
        "- name: DB_PASS\n  value: «{a14}»",
        "<password>«{a14}»</password>",
        "Server=db;Pwd=«{a14}»;Database=app",
        "deploy --password «{a14}» --yes",
        "ALTER USER app WITH PASSWORD '«{a14}»';",
        'os.getenv("DB_PASSWORD", "«{a13}7»")',
        "my password is «{a13}7», keep it safe",
        "The password for the staging database is «{a13}7».",
    ),
    _assignment(
        "token",
        [*_ending_a_word("token", "key", "auth"), "credential", "_pat=", "_pat:"],
        "token|key|auth|credential|_pat",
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
