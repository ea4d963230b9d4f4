"""OpenCode's recordings. Each is a text dump of its store, less the tables that we never read."""

import json
import sqlite3
from contextlib import closing

from agents.conformance import UNKNOWN_TEXT, Planted, Tokens, Truth
from support.sandbox import FIXTURES

DATA = ".local/share/opencode"
MOVED = {"XDG_DATA_HOME": ".local/share", "OPENCODE_DB": f"{DATA}/opencode.db"}


def served(*numbers):
    """The scripted model's nth response reported these tokens."""
    count, total = len(numbers), sum(numbers)
    return Tokens(100 * count + total, 20 * count + total, 0, 1000 * total, 50 * count + total)


A_TXT = ("a.txt", "created", 1, 0)
CHILD_TXT = ("child.txt", "created", 1, 0)
KEPT_TXT = ("kept.txt", "created", 1, 0)
# The recordings lack the client's snapshots, which alone have what `write` replaced.
BY_TOOLS = (
    ("src/app.py", "modified", 2, 1),
    ("notes.txt", "created", 3, 0),
    ("notes.txt", "modified", None, None),
)
BY_SHELL = (
    ("README.md", "modified", 1, 0),
    ("made.txt", "created", 2, 0),
    ("old.txt", "deleted", 0, 3),
)
# Without snapshots, 2.x has only the names.
NAMED = tuple((file, "modified", None, None) for file, *_ in BY_SHELL)
PATCHED = (
    ("added.txt", "created", 2, 0),
    ("src/main.py", "modified", 1, 1),
    ("old.txt", "deleted", 0, 3),
)
FORKED = (
    ("sub/a.txt", "modified", 1, 1),
    ("sub/b.txt", "modified", 1, 1),
    ("old.txt", "deleted", 0, 2),
)

# Sessions, prompts, replies, requests, tokens, calls, failed calls, changes. In the two `tui`
# recordings, responses 3 and 4 were undone and are gone, and a stopped response has no usage.
TRUTHS = {
    "opencode-apply-patch": Truth(1, 1, 2, 2, served(1, 2), 1, 0, PATCHED),
    "opencode-continue-fork": Truth(3, 4, 5, 5, served(1, 2, 3, 4, 5), 1, 0, (A_TXT,)),
    "opencode-failures": Truth(3, 3, 1, 1, served(1), 1, 1),
    "opencode-legacy-json": Truth(2, 2, 3, 4, served(1, 2, 3, 4), 3, 0, (A_TXT, *BY_SHELL)),
    "opencode-mcp-skill-command": Truth(1, 3, 3, 4, served(1, 2, 3, 4), 2),
    "opencode-no-git": Truth(1, 1, 1, 2, served(1, 2), 2, 0, (A_TXT,)),
    "opencode-subagent": Truth(2, 2, 4, 4, served(1, 2, 3, 4), 2, 0, (CHILD_TXT,)),
    "opencode-tools": Truth(1, 1, 5, 9, served(*range(1, 10)), 13, 4, BY_TOOLS + BY_SHELL),
    "opencode-tui": Truth(2, 5, 5, 7, served(1, 2, 5, 8, 9), 3, 2, (KEPT_TXT,)),
    "opencode-v2-forks": Truth(4, 5, 5, 8, Tokens(34, 13), 4, 1, FORKED),
    "opencode-v2-tools": Truth(
        2, 2, 8, 11, served(*range(1, 12)), 11, 2, (*BY_TOOLS, *NAMED, CHILD_TXT)
    ),
    "opencode-v2-tui": Truth(2, 5, 6, 6, served(1, 2, 5, 7, 8), 2, 1, (KEPT_TXT,)),
    "opencode-v2-upgrade": Truth(3, 3, 4, 4, served(1, 2, 3, 4), 2, 0, (A_TXT,)),
}
PLANTED = {
    "opencode-tools": Planted("refactor the greeting", "Two at once", "absent text", "Found 1 m"),
    "opencode-v2-tools": Planted(
        "refactor the greeting", "Two at once", "exit 3", "Keep functions"
    ),
    "opencode-legacy-json": Planted("legacy", "Writing.", "ignored.log", "Wrote file"),
}


def database(home, agent="opencode"):
    path = home / ".local/share" / agent / f"{agent}.db"
    return closing(sqlite3.connect(path, isolation_level=None))


def databases(home):
    """Yield a connection to the database of OpenCode, or of Kilo, if the home has one."""
    for path in home.glob(".local/share/*/*.db"):
        with database(home, path.stem) as db:
            yield db


def add_unknown(home, agent="opencode"):
    part = json.dumps({"type": "hologram", "text": UNKNOWN_TEXT})
    with database(home, agent) as db:
        db.execute(
            "INSERT INTO part SELECT 'prt_z', id, session_id, 1, 1, ? FROM message LIMIT 1", [part]
        )


def write_until(fixture, home, share):
    """Rows change in place: a message and its calls are first there unfinished."""
    agent = fixture.partition("-")[0]
    (home / ".local/share" / agent).mkdir(parents=True, exist_ok=True)
    if (files := FIXTURES / fixture / "storage.json").exists():
        _write_files(json.loads(files.read_text("utf-8")), home / DATA / "storage", share)
        return
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        db.executescript((FIXTURES / fixture / f"{agent}.sql").read_text("utf-8"))
        if share < 1:
            _rewind(db, share)
        with database(home, agent) as target:
            target.execute("PRAGMA synchronous = OFF")
            db.backup(target)


def _rewind(db, share):
    present = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
    tables = [name for name in ("message", "part", "session_message") if name in present]
    rows = [(t, *row) for t in tables for row in db.execute(f"SELECT id, data FROM {t}")]
    now = _moment([json.loads(data) for *_, data in rows], share)
    for table, row_id, data in rows:
        unfinished = json.dumps(_as_of(json.loads(data), now))
        db.execute(f"UPDATE {table} SET data = ? WHERE id = ?", (unfinished, row_id))
    for table in present & {*tables, "session", "session_v2"}:
        db.execute(f"DELETE FROM {table} WHERE time_created > ?", [now])
    if {"session", "session_v2"} <= present:
        # The upgrade copied a session only after 1.x had left it.
        in_use = "SELECT id FROM session WHERE time_updated > ?"
        db.execute(f"DELETE FROM session_message WHERE session_id IN ({in_use})", [now])
    db.execute("UPDATE event_sequence SET seq = ?", [now])


def _write_files(files, storage, share):
    now = _moment(list(files.values()), share)
    for name, value in files.items():
        # Message and part ids hold the low 36 bits of their time.
        born = int(value["id"][4:16], 16) >> 12
        if name.startswith("session") or born <= now % 2**36:
            path, text = storage / name, json.dumps(_as_of(value, now), indent=2)
            path.parent.mkdir(parents=True, exist_ok=True)
            if not path.exists() or path.read_text() != text:
                path.write_text(text)


def _moment(values, share):
    times = sorted(set(_times(values)))
    return times[int(share * (len(times) - 1))]


def _times(value):
    if isinstance(value, dict):
        yield from value.get("time", {}).values()
        value = list(value.values())
    for inner in value if isinstance(value, list) else ():
        yield from _times(inner)


def _as_of(value, now):
    state = value.get("state", {})
    times = state.get("time") or value.get("time", {})
    if max(times.get("completed", 0), times.get("end", 0)) <= now:
        return value
    begun = {name: at for name, at in times.items() if at <= now}
    if state:
        status = "running" if "start" in begun or "ran" in begun else "pending"
        running = {"status": status, "input": state["input"], "time": begun}
        return {**value, "time": begun, "state": running}
    late = ("tokens", "cost", "error", "finish", "text", "snapshot", "output")
    value = {name: inner for name, inner in value.items() if name not in late}
    if "content" in value:
        parts = value["content"]
        later = (i for i, part in enumerate(parts) if part.get("time", {}).get("created", 0) > now)
        value["content"] = [_as_of(part, now) for part in parts[: next(later, None)]]
    return {**value, "time": begun}
