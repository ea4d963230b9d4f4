"""Calls that start another agent. Their rows let a session find its caller when it is indexed."""

from __future__ import annotations

import json
import posixpath
import re
from typing import Any, NamedTuple

from agentlog_query.model.launches import Launch, find_launches
from agentlog_query.model.prompt_patterns import PromptPattern, prompt_pattern
from agentlog_query.model.rows import CallRow, LaunchRow, SessionRow
from agentlog_query.model.texts import call_input, shell_command
from agentlog_writer.privacy.launches import AGENT_IDS, SESSION_ID
from agentlog_writer.privacy.shell_steps import UNKNOWN

# How far two programs' times for one moment may differ.
SLACK_MS = 1000
# How long after its start a call may begin a session that it does not name.
LONGEST_LAUNCH_MS = 60 * 60 * 1000

_WORKDIR_KEYS = ("workdir", "dir_path", "directory", "cwd")


class LaunchedAgent(NamedTuple):
    """One agent that a call starts. `folder` is None if only the shell knew it."""

    agent: str
    folder: str | None
    changes_folder: bool
    prompt: PromptPattern


class LaunchCall:
    """A call that starts other agents, and what it tells about their sessions."""

    def __init__(self, session: SessionRow, call: CallRow) -> None:
        self.id, self.session, self.started_at = call.id, session, call.started_at
        self.ended_at = max(call.ended_at or call.started_at, call.started_at)
        given, is_shell = call_input(call), call.family == "shell"
        launches = find_launches(str(given.get("command"))) if is_shell else _tool_launches(given)
        has_no_exit_code = is_shell and call.status == "completed" and call.exit_code is None
        in_background = any(launch.in_background for launch in launches)
        # The latest time at which its agents can have started.
        self.until = self.ended_at
        if call.status == "pending" or has_no_exit_code or in_background:
            self.until = max(self.ended_at, self.started_at + LONGEST_LAUNCH_MS)
        workdir = [given[key] for key in _WORKDIR_KEYS if isinstance(given.get(key), str)]
        self.agents = [_launched(launch, session.project_dir, workdir) for launch in launches]
        # The full ids of the sessions that its command or its output names.
        self.named = {
            name if ":" in name else f"{launch.agent}:{name}"
            for launch in launches
            for name in (*launch.named, *json.loads(call.reported_sessions or "[]"))
        }


def launch_rows(session: SessionRow, call: CallRow) -> list[LaunchRow]:
    """If a call starts an agent, return a row for it, and one for each session that it names."""
    is_shell = call.family == "shell"
    is_launch = find_launches(shell_command(call)) if is_shell else call.family == "dispatch"
    if not is_launch or call.logged_cause == "rejected":
        return []
    found = LaunchCall(session, call)
    return [
        LaunchRow(session.id, call.id, found.started_at, found.until, named)
        for named in (None, *sorted(found.named))
    ]


def normalised_folder(folder: str) -> str:
    """Return a Windows or POSIX path in POSIX form, so that two can be compared."""
    return posixpath.normpath(re.sub(r"^([A-Za-z]):", r"/\1", folder.replace("\\", "/")))


def _launched(launch: Launch, folder: str | None, workdir: list[str]) -> LaunchedAgent:
    folder_changes = workdir + launch.folders
    if folder is None or any(UNKNOWN in path or path[:1] in "~-" for path in folder_changes):
        folder = None
    else:
        folder = normalised_folder(
            posixpath.join(*map(normalised_folder, (folder, *folder_changes)))
        )
    return LaunchedAgent(launch.agent, folder, bool(launch.folders), prompt_pattern(launch.texts))


def _tool_launches(given: dict[str, Any]) -> list[Launch]:
    """A tool made for starting agents does not say which one, and need not wait for it."""
    texts = [value for value in given.values() if isinstance(value, str)]
    named = [text for text in texts if re.fullmatch(SESSION_ID, text)]
    return [Launch(agent, texts, [], named, True) for agent in AGENT_IDS]
