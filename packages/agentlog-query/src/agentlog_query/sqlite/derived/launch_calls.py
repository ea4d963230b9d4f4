"""The calls that start another agent, kept so that a session indexed later can find its own."""

from __future__ import annotations

import json
import posixpath
import re
import sqlite3
from typing import Any, NamedTuple

from agentlog_query.model.launches import Launch, find_launches
from agentlog_query.model.prompt_marks import PromptMarks, prompt_marks
from agentlog_query.sqlite.derived.activity import Turn
from agentlog_writer.privacy.launches import AGENT_IDS, SESSION_ID
from agentlog_writer.privacy.shell_steps import UNKNOWN

# How far two programs' times for one moment may differ.
SLACK_MS = 1000
# How long after its start a call may begin a session that it does not name.
LONGEST_LAUNCH_MS = 60 * 60 * 1000

_WORKDIR_KEYS = ("workdir", "dir_path", "directory", "cwd")
_CALL = """
    SELECT c.session_id, s.started_at, s.project_dir, s.repo_root, c.started_at, c.ended_at,
        c.family, c.input_json, c.reported_sessions, c.status = 'pending'
            OR (c.exit_code ISNULL AND c.status = 'completed' AND c.family = 'shell')
    FROM tool_call c JOIN session s ON s.id = c.session_id WHERE c.id = ?
"""


class Start(NamedTuple):
    """One agent that a call starts. `folder` is None if only the shell knew it."""

    agent: str
    folder: str | None
    changes_folder: bool
    prompt: PromptMarks


class LaunchCall(NamedTuple):
    """`until` is the latest that its agents can have started: after `ended_at`, if they run on."""

    id: str
    session_id: str
    session_started_at: int
    repo_root: str | None
    started_at: int
    ended_at: int
    until: int
    starts: list[Start]
    # Full ids of the sessions in its command or its output.
    named: set[str]


def write_launches(db: sqlite3.Connection, session_id: str, turns: list[Turn]) -> None:
    db.execute("DELETE FROM launch WHERE session_id = ?", (session_id,))
    for call in (call for turn in turns for message in turn for call in message.calls):
        launches = call.family == "dispatch" or (call.command and find_launches(call.command))
        if launches and call.cause != "rejected":
            found = read_launch_call(db, call.id)
            db.executemany(
                "INSERT INTO launch VALUES (?, ?, ?, ?, ?)",
                [
                    (session_id, call.id, found.started_at, found.until, named)
                    for named in (None, *sorted(found.named))
                ],
            )


def read_launch_call(db: sqlite3.Connection, call_id: str) -> LaunchCall:
    row = db.execute(_CALL, (call_id,)).fetchone()
    session_id, session_start, folder, root, started, ended, family, given, reported, runs_on = row
    given, ended = json.loads(given or "{}"), max(ended or started, started)
    launches = (
        _tool_launches(given) if family == "dispatch" else find_launches(str(given["command"]))
    )
    workdir = [given[key] for key in _WORKDIR_KEYS if isinstance(given.get(key), str)]
    runs_on = runs_on or any(launch.in_background for launch in launches)
    ids = json.loads(reported or "[]")
    return LaunchCall(
        call_id,
        session_id,
        session_start,
        root,
        started,
        ended,
        max(ended, started + LONGEST_LAUNCH_MS) if runs_on else ended,
        [_start(launch, folder, workdir + launch.folders) for launch in launches],
        {
            name if ":" in name else f"{launch.agent}:{name}"
            for launch in launches
            for name in (*launch.named, *ids)
        },
    )


def plain_folder(folder: str) -> str:
    """Return a folder of any system in one spelling."""
    return posixpath.normpath(re.sub(r"^([A-Za-z]):", r"/\1", folder.replace("\\", "/")))


def _start(launch: Launch, folder: str | None, moves: list[str]) -> Start:
    if folder is None or any(UNKNOWN in move or move[:1] in "~-" for move in moves):
        folder = None
    else:
        folder = plain_folder(posixpath.join(*map(plain_folder, (folder, *moves))))
    return Start(launch.agent, folder, bool(launch.folders), prompt_marks(launch.texts))


def _tool_launches(given: dict[str, Any]) -> list[Launch]:
    """A tool made for starting agents does not say which one, and need not wait for it."""
    texts = [value for value in given.values() if isinstance(value, str)]
    named = [text for text in texts if re.fullmatch(SESSION_ID, text)]
    return [Launch(agent, texts, [], named, True) for agent in AGENT_IDS]
