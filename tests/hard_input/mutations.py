"""Seeded damage to one value of a JSON document."""

import json
import os
import re

# AGENTLOG_FUZZ=20 runs twenty times as many rounds.
EFFORT = int(os.environ.get("AGENTLOG_FUZZ", 1))
CONTROLS = "a\x1b]0;title\x07\x1b[2J\x9b31m\r\x08\u202eb"

_SHAPING = re.compile(
    r"type|role|status|op|t|started|ended|timestamp|startTime|lastUpdated|\$rewindTo"
    r"|started_at|parentSession"
    r"|(\w+_)?(id|uuid)s?|\w+(Id|ID|Uuid|UUID)"
)
# Changing one of these makes a record another, so it is done only now and then.
_NAMING = re.compile("name|tool|kind|family|subtype|source|namespace")
_SURROUNDINGS = re.compile(
    r"(?i)cwd|directory|folder|provider|\w*(version|model|branch)|originator|source"
    r"|agent(_?(path|nickname|name|type|role))?|subagent_type"
)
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


def with_text_added(text, addition, random, to_names=None):
    """Return JSON text with `addition` after its strings, but for those that give it its shape.

    The names of folders, branches, models and the like get `to_names` instead, if that is given.
    """
    document = json.loads(text)
    for holder, key in list(_places(document)):
        old = holder[key]
        # In VS Code's files, `k` is the path of the value that a line sets.
        is_path = isinstance(document, dict) and holder is document.get("k")
        if not isinstance(old, str) or _SHAPING.fullmatch(str(key)) or is_path:
            continue
        if old.startswith('{"') and _is_json(old):
            holder[key] = with_text_added(old, addition, random, to_names)
        elif not _NAMING.fullmatch(str(key)) or random.random() < 0.3:
            is_name = to_names and _SURROUNDINGS.fullmatch(str(key))
            holder[key] = f"{old} {to_names if is_name else addition}"
    return json.dumps(document)


def damage_files(folder, change):
    """Pass each JSON line and document in a folder through `change`."""
    for path in sorted(folder.rglob("*")):
        if path.name.endswith((".jsonl", ".record", ".telemetry.json")):
            texts = path.read_bytes().decode().split("\n")[:-1]
        elif path.suffix == ".json":
            texts = [path.read_text("utf-8")]
        else:
            continue
        path.write_bytes("".join(change(text) + "\n" for text in texts).encode())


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
