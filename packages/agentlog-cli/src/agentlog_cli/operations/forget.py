"""Removing sessions for good, even if they go on."""

from __future__ import annotations

import os
from collections.abc import Sequence

from agentlog_cli.operations.leftovers import finish_removal
from agentlog_cli.operations.reading import refresh
from agentlog_query import states
from agentlog_query.errors import NotFoundError
from agentlog_query.sessions import sessions_in_folder, with_subagents
from agentlog_query.warehouse import Warehouse


def project_sessions(warehouse: Warehouse, folder: str) -> list[str]:
    """Return the sessions that ran in a folder or below it, which need not exist any more."""
    folder = os.path.abspath(os.path.expanduser(folder))
    # A read would make do with what is indexed.
    refresh(warehouse)
    if found := sessions_in_folder(warehouse, {folder, os.path.realpath(folder)}):
        return found
    raise NotFoundError(f"no session ran in {folder}; `agentlog log --global` lists them")


def forget(warehouse: Warehouse, session_ids: Sequence[str]) -> list[str]:
    """Remove sessions and their subagents from every file of ours, and return all their ids."""
    ids = list(
        dict.fromkeys(each for top in session_ids for each in with_subagents(warehouse, top))
    )
    warehouse.add_to_list(states.FORGETTING, ids)
    finish_removal(warehouse)
    return ids
