"""Made-up secrets, built at run time so that the repository holds none."""

import base64
import json
import re
import string
from pathlib import Path

import msgspec

from agentlog_writer.privacy.secrets._rules import RULES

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


_WORDS = "harbor velvet maple orbit copper meadow lantern walnut falcon ember tunnel ripple".split()  # noqa: SIM905
PASSWORD_STYLES = ("random", "words", "symbols")
# As people make them when nothing stops them: maple087, Maple_1987, maple-orbit-ember-47.
SIMPLE_STYLES = ("word and number", "word and year", "phrase")


def read_forms(name):
    """Return the ways to write a secret that a file in forms/ lists, one on each line."""
    return (Path(__file__).parent / "forms" / f"{name}.txt").read_text("utf-8").splitlines()


def fill_form(form, style, random):
    """Return a form with made-up values in it, and those values.

    In a form, ⏎ is a line break, and § with a letter is a value: P a password, A one without
    symbols, T a token, H hex, U upper case, L lower case, G a UUID, B base64, S an app password
    in four groups and W a seed phrase.
    """

    def password(symbols):
        if style == "words":
            first, second = random.sample(_WORDS, 2)
            return f"{first.title()}{second.title()}{random.randrange(10, 100)}{symbols[:1]}"
        if style in SIMPLE_STYLES:
            words, number = random.sample(_WORDS, 3), random.randrange(10, 100)
            return {
                "word and number": f"{words[0]}{number:03}",
                "word and year": f"{words[0].title()}_19{number}",
                "phrase": f"{'-'.join(words)}-{number}",
            }[style]
        middle = random.choice(symbols) if symbols and style == "symbols" else ""
        return fill("k{a6}" + middle + "{a6}{d1}", random)[0]

    makers = {
        "P": lambda: password("!@#%^&*"),
        "A": lambda: password(""),
        "T": lambda: fill("{a32}", random)[0],
        "H": lambda: fill("{h32}", random)[0],
        "U": lambda: fill("{u32}", random)[0],
        "L": lambda: fill("{a16}", random)[0].lower(),
        "G": lambda: fill("{h8}-{h4}-{h4}-{h4}-{h12}", random)[0],
        "B": lambda: base64.b64encode(fill("{a31}", random)[0].encode()).decode(),
        "S": lambda: " ".join("".join(random.choices(string.ascii_lowercase, k=4)) for _ in "1234"),
        "W": lambda: " ".join(random.sample(_WORDS, 12)),
    }
    secrets = []

    def make(match):
        secrets.append(makers[match[1]]())
        return secrets[-1]

    return re.sub("§([A-Z])", make, form).replace("⏎", "\n"), secrets
