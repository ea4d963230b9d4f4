"""Removing what is stored: `forget`, `prune` and `redact`.

Each first saves a list of what must go, and `finish_removal` deletes from that list. So if one is
killed, the next command can finish its work.
"""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Sequence

from agentlog_cli.operations.reading import open_warehouse
from agentlog_format.ids import native_id, short_id
from agentlog_format.times import now_ms
from agentlog_query.errors import NotFoundError
from agentlog_query.selection import Selection
from agentlog_query.sessions import (
    find_session,
    log_names,
    session_ids,
    sessions_in_folder,
    with_subagents,
)
from agentlog_query.sqlite import states
from agentlog_query.sqlite.damage import delete_set_aside, is_damage
from agentlog_query.sqlite.index.redact import Redacted, redact_file, redact_stored
from agentlog_query.sqlite.index.rewriting import purge_deleted_bytes
from agentlog_query.sqlite.maintenance import set_aside
from agentlog_query.sqlite.pruning import OldSession, old_sessions
from agentlog_query.warehouse import Warehouse
from agentlog_writer.errors import AgentlogError
from agentlog_writer.home import Home
from agentlog_writer.home.config import load_config
from agentlog_writer.home.files import remove_folder, write_state
from agentlog_writer.home.paths import on_disk
from agentlog_writer.home.policies import make_redactor
from agentlog_writer.home.removals import Removal, all_removals, forget_folder, forget_log

_READER_WAIT_SECONDS = 3
_LATER = "the first command after that is fixed clears it"


def find_stored_or_pruned(warehouse: Warehouse, typed: str, root: str | None) -> str:
    """Return a session's full id. One that was pruned here may still be on a remote."""
    try:
        return find_session(warehouse, typed, root)
    except NotFoundError:
        ids = (removal.session_id for removal in all_removals(warehouse.home) if removal.through)
        found = [each for each in ids if typed in _spellings(each)]
        # A subagent's id can begin with its parent's.
        found = [each for each in found if "/" not in each] or found
        if len(found) != 1:
            raise
        return found[0]


def _spellings(session_id: str) -> tuple[str, ...]:
    native = native_id(session_id)
    return session_id, native, short_id(native), short_id(native, from_end=True)


def project_sessions(warehouse: Warehouse, folder: str) -> list[str]:
    """Return the sessions that ran in a folder or below it, which need not exist any more."""
    # Opening the warehouse skips indexing when it is busy, but a removal must miss nothing.
    warehouse.refresh()
    if found := sessions_in_folder(warehouse, _path_variants(folder)):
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
    inside = set(sessions_in_folder(warehouse, _path_variants(folder)))
    root = on_disk(os.path.expanduser(folder))
    related = related_sessions(warehouse.home, root)
    same_project = set(session_ids(warehouse, Selection(root)).rows)
    outside = [each for each in session_ids(warehouse).rows if each not in inside]
    kinds = {
        "ran in a removed worktree or another clone of it": related.ran_in_it | same_project,
        "started elsewhere and worked on it": related.used_it - same_project,
    }
    return {kind: ids for kind, its in kinds.items() if (ids := [i for i in outside if i in its])}


def _path_variants(folder: str) -> set[str]:
    folder = os.path.abspath(os.path.expanduser(folder))
    return {folder, on_disk(folder)}


def forget(warehouse: Warehouse, parents: Sequence[str], project: str | None = None) -> list[str]:
    """Remove sessions and their subagents from all of agentlog's files, and return all their ids.

    With `project`, `sync` will also skip that folder's past sessions that were never imported.
    """
    for folder in _path_variants(project) if project else ():
        forget_folder(warehouse.home, folder, now_ms())
    ids = list(dict.fromkeys(each for one in parents for each in with_subagents(warehouse, one)))
    for name in log_names(warehouse, ids):
        forget_log(warehouse.home, name)
    warehouse.add_to_list(states.FORGETTING, ids)
    finish_removal(warehouse)
    return ids


def plan_prune(
    warehouse: Warehouse, root: str | None, before: int
) -> tuple[list[OldSession], list[OldSession]]:
    """Return the sessions that began before a time: those to delete, and those active since."""
    # All repositories, because a clone's log is known to be a copy only if the original is indexed.
    warehouse.refresh()
    old = old_sessions(warehouse, root, before)
    expired = [session for session in old if session.last_record_at < before]
    return expired, [session for session in old if session.last_record_at >= before]


def count_old_elsewhere(
    warehouse: Warehouse, root: str, before: int, expired: Sequence[OldSession]
) -> int:
    """Count the old sessions that reads at `root` show, but a prune there leaves."""
    shown = set(session_ids(warehouse, Selection(root)).rows) - {old.session for old in expired}
    old = old_sessions(warehouse, None, before)
    return sum(each.session in shown and each.last_record_at < before for each in old)


def prune(warehouse: Warehouse, sessions: Sequence[OldSession]) -> None:
    """Delete sessions and their subagents, and keep their records from being imported again."""
    for old in sessions:
        warehouse.home.spool.erase(old.session)
        warehouse.home.snapshots.erase(old.session)
        # The parent last: a run that is killed here must leave it to be found again.
        for session_id in reversed(with_subagents(warehouse, old.session)):
            Removal(session_id, now_ms(), old.last_record_at).save(warehouse.home)
    finish_removal(warehouse)


def redact(warehouse: Warehouse, root: str | None, secret: str | None = None) -> Redacted:
    """Apply the current rules to a repository, or to all. A `secret` is removed from all."""
    redactor = make_redactor(warehouse.home, load_config(warehouse.home))
    if secret is not None:
        redactor.remember(secret)
    # The next push to each remote sees that this has changed, and redacts what it has sent.
    write_state(warehouse.home.redactions, os.urandom(8).hex(), durable=True)
    warehouse.refresh()
    for spool in warehouse.home.spool.folder.glob("*.jsonl"):
        redact_file(spool, redactor)
    redacted = redact_stored(warehouse, redactor, root if secret is None else None)
    finish_removal(warehouse)
    return redacted


def unlearn(home: Home, value: str) -> bool:
    """Stop replacing a value wherever it occurs, and tell whether it was being replaced."""
    return make_redactor(home, load_config(home)).unlearn(value)


def finish_removal(warehouse: Warehouse) -> None:
    """Delete what has been listed for removal, and raise if any byte of it may be left."""
    # A push or pull that was killed leaves what it was sending or receiving.
    remove_folder(warehouse.home.transfers)
    try:
        left = _delete_listed(warehouse)
    except Exception as error:
        if not is_damage(error):
            raise
        # Compacting reads every page, so it finds damage that no query has met.
        warehouse.close()
        set_aside(warehouse.home, warehouse.identity)
        with open_warehouse(None, warehouse.home) as rebuilt:
            left = _delete_listed(rebuilt)
        delete_set_aside(warehouse.home)
    if left:
        raise AgentlogError(left)


def _delete_listed(warehouse: Warehouse) -> str | None:
    try:
        warehouse.refresh()
        purge_deleted_bytes(warehouse, _READER_WAIT_SECONDS)
    except sqlite3.OperationalError as error:
        if is_damage(error):
            raise
        return f"removed text is still on disk ({error}); {_LATER}"
    return unfinished_removal(warehouse)


def unfinished_removal(warehouse: Warehouse) -> str | None:
    """Return what keeps removed text on disk, if anything does."""
    if paths := warehouse.listed(states.UNERASED):
        return f"removed text is still in {paths[0]}, which is read-only or locked; {_LATER}"
    if sessions := warehouse.listed(states.REDACTING):
        return f"a secret is still in {sessions[0]}, whose log is read-only or locked; {_LATER}"
    if warehouse.state(states.PURGE):
        cause = "another program is reading the warehouse, or the disk is full"
        return f"removed text is still on disk ({cause}); {_LATER}"
    return None
