"""Made-up secrets, built at run time so that the repository holds none."""

import json
import re
import string

import msgspec

from agentlog_writer.secrets._rules import RULES

_ALPHANUMERIC = string.ascii_letters + string.digits
_ALPHABETS = {
    "a": _ALPHANUMERIC,
    "b": _ALPHANUMERIC + "+/",
    "w": _ALPHANUMERIC + "_-",
    "u": string.ascii_uppercase + string.digits,
    "h": "0123456789abcdef",
    "d": string.digits,
    "p": _ALPHANUMERIC + "!@#$%^&*",
}
SAMPLES = [(rule, sample) for rule in RULES for sample in rule.samples]

# What can stand around a secret and its context.
SURROUNDINGS = {
    "alone": lambda text: text,
    "prose": lambda text: f"Please try this: {text} and tell me what happens.",
    "own line": lambda text: f"first line\n{text}\nlast line",
    "CRLF and tab": lambda text: f"first line\r\n\t{text}\r\n",
    "diff": lambda text: "@@ -1 +1,2 @@\n context\n+" + text.replace("\n", "\n+") + "\n",
    "code block": lambda text: f"```\n{text}\n```",
    "colour": lambda text: f"\x1b[32m{text}\x1b[0m",
    "JSON in a string": lambda text: json.dumps({"output": f"done\n{text}\n"}),
    "JSON twice": lambda text: json.dumps({"body": json.dumps({"output": f"done\n{text}"})}),
}


def fill(template, random):
    """Return a rule's sample with random characters in it, and the secrets it then holds."""
    text = re.sub(
        r"\{([abwuhdp])(\d+)\}",
        lambda match: "".join(random.choices(_ALPHABETS[match[1]], k=int(match[2]))),
        template,
    )
    return re.sub("[«»]", "", text), re.findall("«(.*?)»", text) or [text]


def line(**fields):
    return msgspec.json.encode({"v": 1, "type": "user_msg", **fields}) + b"\n"


def through_a_line(redactor, text):
    return json.loads(redactor.redact_lines([line(content=text)])[0])["content"]


def leaks(secret, text):
    """Any eight characters of a secret in a row count as a leak."""
    text = re.sub(r"\[REDACTED:[a-z0-9-]+\]", "\0", text)
    return any(secret[start : start + 8] in text for start in range(max(1, len(secret) - 7)))
