"""Deleting old sessions."""

from __future__ import annotations

from typing import NamedTuple

from agentlog_cli.operations.finish_removal import finish_removal
from agentlog_format.times import now_ms
from agentlog_query.sessions import with_subagents
from agentlog_query.sqlite.pruning import OldSession, old_sessions
from agentlog_query.warehouse import Warehouse
from agentlog_writer.home.removals import Removal


class PrunePlan(NamedTuple):
    doomed: list[OldSession]
    # They began before the cut-off, and were active after it.
    kept: list[OldSession]


def plan_prune(warehouse: Warehouse, root: str | None, before: int) -> PrunePlan:
    """Return what pruning one repository, or all, at epoch ms `before` would do."""
    # Every repository: only with the original log indexed is a clone's known for a copy.
    warehouse.refresh()
    old = old_sessions(warehouse, root, before)
    return PrunePlan(
        [session for session in old if session.last_record_at < before],
        [session for session in old if session.last_record_at >= before],
    )


def prune(warehouse: Warehouse, plan: PrunePlan) -> None:
    """Delete the doomed sessions and their subagents everywhere, and bar what they held."""
    for old in plan.doomed:
        warehouse.home.spool.erase(old.session)
        warehouse.home.snapshots.erase(old.session)
        # The parent last: a run that is killed here must leave it to be found again.
        for session_id in reversed(with_subagents(warehouse, old.session)):
            Removal(session_id, now_ms(), old.last_record_at).save(warehouse.home)
    finish_removal(warehouse)
