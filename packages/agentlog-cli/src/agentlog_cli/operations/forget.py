"""Removing sessions for good, even if they go on."""

from __future__ import annotations

import os
from collections.abc import Sequence

from agentlog_cli.operations.finish_removal import finish_removal
from agentlog_format.times import now_ms
from agentlog_query.errors import NotFoundError
from agentlog_query.sessions import log_names, session_ids, sessions_in_folder, with_subagents
from agentlog_query.sqlite import states
from agentlog_query.warehouse import Warehouse
from agentlog_writer.home.removals import forget_folder, forget_log


def project_sessions(warehouse: Warehouse, folder: str) -> list[str]:
    """Return the sessions that ran in a folder or below it, which need not exist any more."""
    # A read would make do with what is indexed.
    warehouse.refresh()
    if found := sessions_in_folder(warehouse, _spellings(folder)):
        return found
    raise NotFoundError(
        f"no logged session ran in {os.path.abspath(os.path.expanduser(folder))};"
        " `agentlog sync` imports the rest, and `agentlog log --global` lists them"
    )


def sessions_left(warehouse: Warehouse, folder: str) -> dict[str, list[str]]:
    """Return, by what they did, the sessions outside a folder that worked on its project.

    The evidence may be wrong and they may hold other work, so only the user may remove them.
    """
    from agentlog_hooks.capture.related import related_sessions

    warehouse.refresh()
    related = related_sessions(warehouse.home, os.path.realpath(os.path.expanduser(folder)))
    inside = set(sessions_in_folder(warehouse, _spellings(folder)))
    outside = [each for each in session_ids(warehouse).rows if each not in inside]
    kinds = {
        "ran in a removed worktree or another clone of it": related.ran_in_it,
        "started elsewhere and worked on it": related.used_it,
    }
    return {kind: ids for kind, its in kinds.items() if (ids := [i for i in outside if i in its])}


def _spellings(folder: str) -> set[str]:
    folder = os.path.abspath(os.path.expanduser(folder))
    return {folder, os.path.realpath(folder)}


def forget(warehouse: Warehouse, tops: Sequence[str], project: str | None = None) -> list[str]:
    """Remove sessions and their subagents from every file of ours, and return all their ids.

    A `project` folder's sessions up to now that only the agents have are never imported.
    """
    for folder in _spellings(project) if project else ():
        forget_folder(warehouse.home, folder, now_ms())
    ids = list(dict.fromkeys(each for top in tops for each in with_subagents(warehouse, top)))
    for name in log_names(warehouse, ids):
        forget_log(warehouse.home, name)
    warehouse.add_to_list(states.FORGETTING, ids)
    finish_removal(warehouse)
    return ids
