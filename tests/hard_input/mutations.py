"""Seeded damage to one value of a JSON document."""

import json
import os

# AGENTLOG_FUZZ=20 runs twenty times as many rounds.
EFFORT = int(os.environ.get("AGENTLOG_FUZZ", 1))
CONTROLS = "a\x1b]0;title\x07\x1b[2J\x9b31m\r\x08\u202eb"

_MISSING, _HOLE = object(), "\0hole\0"
_ANY = [
    *(_MISSING, "null", "true", "[]", "{}", "[null]", "[[]]", '{"a":{}}', '["a"]', '""', '"text"'),
    *("-1", "0", "1.5", "9" * 18, "9" * 30, "9" * 5000, "1e300", "1e999", "NaN", "-Infinity"),
    *(r'"a\ud800b"', r'"/a\u0000b/c"', '"../../../escaped"', json.dumps(CONTROLS)),
    json.dumps("/" + "long" * 2000),
    *('{"a":' * depth + "1" + "}" * depth for depth in (400, 900, 3000)),
    *("[" * depth + "]" * depth for depth in (400, 900)),
]
_TIMES = [
    *('"0001-01-01T00:00:00Z"', '"0001-01-01T00:00:00+14:00"', '"9999-12-31T23:59:59-14:00"'),
    *('"1969-07-20T20:17:00Z"', '"2027-01-02T07:00:00"', '"2999-01-01T00:00:00Z"', '"2027-01-02"'),
]


def mutated(text, random):
    """Return JSON text with one value replaced or removed, even inside a string of JSON."""
    document = json.loads(text)
    places = list(_places(document))
    if not places:
        return text
    holder, key = random.choice(places)
    old = holder[key]
    is_time = isinstance(old, str) and old[:2] == "20" and old[10:11] == "T"
    new = random.choice(_TIMES if is_time and random.random() < 0.8 else _ANY)
    if isinstance(old, str) and old.startswith('{"') and old.endswith("}") and _is_json(old):
        new = json.dumps(mutated(old, random))
    if new is _MISSING:
        del holder[key]
        return json.dumps(document)
    holder[key] = _HOLE
    return json.dumps(document).replace(json.dumps(_HOLE), new)


def _places(value):
    keys = value if isinstance(value, dict) else range(len(value)) if type(value) is list else ()
    for key in keys:
        yield value, key
        yield from _places(value[key])


def _is_json(text):
    try:
        return bool(json.loads(text))
    except ValueError:
        return False
