"""Finishing a prune, forget or redact, and reporting any removed text that is still on disk."""

from __future__ import annotations

import sqlite3

from agentlog_cli.operations.reading import open_warehouse
from agentlog_query.sqlite import states
from agentlog_query.sqlite.damage import delete_set_aside, is_damage
from agentlog_query.sqlite.index.rewriting import purge_deleted_bytes
from agentlog_query.sqlite.maintenance import set_aside
from agentlog_query.warehouse import Warehouse
from agentlog_writer.errors import AgentlogError

_READER_WAIT_SECONDS = 3
_LATER = "the first command after that is fixed clears it"


def finish_removal(warehouse: Warehouse) -> None:
    """Carry out what has been listed for removal, and raise if any byte of it may be left."""
    try:
        left = _carry_out(warehouse)
    except Exception as error:
        if not is_damage(error):
            raise
        # Compacting reads every page, so it finds damage that no query has met.
        warehouse.close()
        set_aside(warehouse.home, warehouse.identity)
        with open_warehouse(None, warehouse.home) as rebuilt:
            left = _carry_out(rebuilt)
        delete_set_aside(warehouse.home)
    if left:
        raise AgentlogError(left)


def _carry_out(warehouse: Warehouse) -> str | None:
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
