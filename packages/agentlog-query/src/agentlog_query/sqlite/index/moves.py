"""Keeping sessions with their repository when it moves."""

from __future__ import annotations

from agentlog_query.sqlite import states
from agentlog_query.sqlite.database import Database
from agentlog_query.sqlite.log_folders import index_again
from agentlog_writer.home.moves import all_moves, moved_path

_APPLIED_STATE = "moves applied"


def apply_moves(warehouse: Database) -> None:
    """Follow the moves that the warehouse has not seen."""
    with warehouse.writing() as db:
        stamp, moves = warehouse.current_stamp(states.MOVES), all_moves(warehouse.home)
        new = moves[int(warehouse.state(_APPLIED_STATE) or 0) :]
        roots = db.execute("SELECT id, repo_root, started_at FROM session WHERE repo_root NOTNULL")
        db.executemany(
            "UPDATE session SET repo_root = ? WHERE id = ?",
            [
                (moved, session_id)
                for session_id, root, at in roots.fetchall()
                if (moved := moved_path(root, at, new)) != root
            ],
        )
        for move in new:
            copies = (move.target, f"copies/{move.key}/%", move.source)
            db.execute("UPDATE log_file SET repo_root = ? WHERE path LIKE ?", copies[:2])
            # A teammate's clock may be ahead of the move.
            db.execute(
                "UPDATE session SET repo_root = ?1 WHERE repo_root = ?3"
                " AND id IN (SELECT session_id FROM log_file WHERE path LIKE ?2)",
                copies,
            )
        # No prune or forget could reach its logs since it moved, so apply them again.
        warehouse.set_state(states.REMOVALS, None)
        warehouse.set_state(states.PROJECTS, "outdated")
        index_again(warehouse)
        warehouse.set_state(_APPLIED_STATE, str(len(moves)))
        warehouse.set_state(states.MOVES, stamp)
