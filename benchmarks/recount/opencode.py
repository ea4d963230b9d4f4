"""A plain count of OpenCode's store: the JSON files, the tables of 1.x and those of 2.x."""

import json
import re
import shutil
import sqlite3
import tempfile
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from benchmarks.recount import Counts

_AUTOMATIC_REJECTIONS = ("Permission denied", "This non-interactive run")


class _Store:
    """Upgrades copy rows under the same ids, so the first copy of each is kept."""

    def __init__(self):
        # By id: (creation time, client version).
        self.sessions = {}
        # By session and id: the message, with its parts in "content".
        self.messages = defaultdict(dict)


def count(home, agent="opencode"):
    folder, store = home / ".local" / "share" / agent, _Store()
    for path in sorted(folder.glob(f"{agent}*.db")):
        _read_database(path, store)
    _read_files(folder / "storage", store)
    sessions = {}
    for session, (created, version) in store.sessions.items():
        counts = sessions[session] = Counts()
        for message in store.messages[session].values():
            # A fork's copies keep their times, and so are older than the fork.
            if message["time"]["created"] < created:
                continue
            if message["role"] == "user":
                _count_prompt(counts, message)
            elif message["role"] in ("assistant", "compaction"):
                _count_reply(counts, message)
                _count_tokens(counts, message, version)
    return sessions


def _read_database(path, store):
    # From a copy, since a reader of a write-ahead log leaves files beside it.
    with tempfile.TemporaryDirectory() as folder:
        for file in path.parent.glob(f"{path.name}*"):
            shutil.copyfile(file, Path(folder, file.name))
        with closing(sqlite3.connect(Path(folder, path.name))) as db:
            tables = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
            if "session" in tables:
                _read_tables(db, store, "session", "message", "part")
            if "session_v2" in tables:
                parts = "session_part" if "session_part" in tables else None
                _read_tables(db, store, "session_v2", "session_message", parts)


def _read_tables(db, store, sessions, messages, parts):
    db.row_factory = sqlite3.Row
    for row in db.execute(f"SELECT id, time_created, version FROM {sessions}"):
        store.sessions.setdefault(row["id"], (row["time_created"], row["version"]))
    by_message = defaultdict(list)
    for row in db.execute(f"SELECT message_id, data FROM {parts}") if parts else ():
        by_message[row["message_id"]].append(json.loads(row["data"]))
    for row in map(dict, db.execute(f"SELECT * FROM {messages}")):
        message = {"role": row.get("type"), **json.loads(row["data"])}
        message["content"] = by_message[row["id"]] or message.get("content", [])
        store.messages[row["session_id"]].setdefault(row["id"], message)


def _read_files(storage, store):
    def load(pattern):
        return [json.loads(path.read_bytes()) for path in sorted(storage.glob(pattern))]

    for session in load("session/*/*.json"):
        store.sessions.setdefault(session["id"], (session["time"]["created"], session["version"]))
    for message in load("message/*/*.json"):
        message["content"] = load(f"part/{message['id']}/*.json")
        store.messages[message["sessionID"]].setdefault(message["id"], message)


def _count_prompt(counts, message):
    counts.prompts += 1
    parts = [part for part in message["content"] if part["type"] in ("text", "subtask", "file")]
    typed = [part for part in parts if not (part.get("synthetic") or part.get("ignored"))]
    if not (typed or message.get("text") or message.get("files")):
        counts.explain("The client wrote this message in the user's name.", prompts=-1)


def _count_reply(counts, message):
    parts = message["content"]
    texts = sum(part["type"] == "text" and bool(part["text"].strip()) for part in parts)
    counts.replies += texts
    if message.get("summary") is True:
        counts.explain("A compaction's summary is not a reply.", replies=-texts)
    for call in (part["state"] for part in parts if part["type"] == "tool"):
        metadata, error = call.get("metadata") or {}, call.get("error") or ""
        has_failed = call["status"] == "error" or bool(metadata.get("exit")) or _was_stopped(call)
        counts.calls += 1
        counts.failures += has_failed
        counts.prompts += any(metadata.get("answers") or ()) or _has_feedback(error)
        if "modelID" in message and len(parts) == 1:
            rule = "1.x files the user's `!` command as a call, in a message with no step."
            counts.explain(rule, calls=-1, failures=-has_failed)
    invalid = sum(part.get("tool") == "invalid" for part in parts)
    counts.explain("A call to a tool that does not exist is a failure.", failures=invalid)


def _was_stopped(call):
    texts = [call.get("output") or "", *(item.get("text", "") for item in call.get("content", ()))]
    ending = "".join(texts)[-600:]
    return "User aborted the command" in ending or "after exceeding timeout" in ending


def _has_feedback(error):
    if isinstance(error, str):
        return "with the following feedback" in error
    is_rejected = error.get("type") == "permission.rejected"
    return is_rejected and not error["message"].startswith(_AUTOMATIC_REJECTIONS)


def _count_tokens(counts, message, version):
    steps = [part["tokens"] for part in message["content"] if part["type"] == "step-finish"]
    for tokens in steps or filter(None, [message.get("tokens")]):
        given, output, reasoning = (tokens[name] or 0 for name in ("input", "output", "reasoning"))
        read, written = (tokens["cache"][name] or 0 for name in ("read", "write"))
        counts.tokens_input += max(given, 0)
        counts.tokens_output += max(output, 0)
        counts.tokens_reasoning += reasoning
        counts.tokens_cache_read += read
        counts.tokens_cache_write += written
        if tokens.get("total"):
            overlaps = given + output + reasoning + read + written > tokens["total"]
        else:
            overlaps = reasoning <= output and _output_has_reasoning(message, version)
        if overlaps:
            rule = "Before 1.3.16, the output count includes reasoning."
            counts.explain(rule, tokens_output=-min(reasoning, max(output, 0)))


def _output_has_reasoning(message, version):
    """Google and xAI report the two apart, except through OpenRouter."""
    if "modelID" not in message:
        return False
    is_apart = any(name in message["modelID"].lower() for name in ("gemini", "grok"))
    is_old = [int(number) for number in re.findall(r"\d+", version)[:3]] < [1, 3, 16]
    return is_old and (message["providerID"] == "openrouter" or not is_apart)
