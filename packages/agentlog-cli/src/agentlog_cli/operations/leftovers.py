"""Seeing a removal through: what capture kept, and the bytes that deleted rows leave behind."""

from __future__ import annotations

import json

from agentlog_cli.operations.reading import open_warehouse, refresh
from agentlog_hooks.traces import discard_traces
from agentlog_query import states
from agentlog_query.damage import is_damage
from agentlog_query.maintenance import delete_set_aside, set_aside
from agentlog_query.warehouse import Warehouse
from agentlog_writer.errors import AgentlogError
from agentlog_writer.removals import all_removals


def discard_forgotten_traces() -> None:
    discard_traces([removal.session_id for removal in all_removals() if removal.is_forgotten])


def finish_removal(warehouse: Warehouse) -> None:
    """Carry out what has been listed for removal, and raise if any byte of it may be left."""
    discard_forgotten_traces()
    try:
        refresh(warehouse)
        left = unfinished_removal(warehouse)
    except Exception as error:
        if not is_damage(error):
            raise
        # Compacting reads every page, so it finds damage that no query has met.
        warehouse.close()
        set_aside(warehouse.identity)
        with open_warehouse(None) as rebuilt:
            refresh(rebuilt)
            left = unfinished_removal(rebuilt)
        delete_set_aside()
    if left:
        raise AgentlogError(left)


def unfinished_removal(warehouse: Warehouse) -> str | None:
    """Return what keeps removed text on disk, if anything does."""
    if paths := json.loads(warehouse.state(states.UNERASED) or "[]"):
        return (
            f"removed text is still in {paths[0]}, which is read-only or locked;"
            " the first command after that is mended removes it"
        )
    if warehouse.state(states.PURGE) or warehouse.state(states.REDACTING):
        return (
            "removed text is still on disk, since another program is reading the warehouse or the"
            " disk is full; the first command after that ends clears it"
        )
    return None
