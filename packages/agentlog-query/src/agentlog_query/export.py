"""A session's records as they were logged."""

from __future__ import annotations

from collections.abc import Iterator

from agentlog_format.jsonl import MAX_DEPTH, LineDecoder, complete_lines, within_depth
from agentlog_format.layout import home_folder
from agentlog_query.errors import NotFoundError
from agentlog_query.log_folders import LOGS_OF_SESSION
from agentlog_query.warehouse import Warehouse


def logged_records(warehouse: Warehouse, session_id: str) -> Iterator[dict[str, object]]:
    """Yield the objects in a session's logs, merged by id. Damaged lines are mended or left out."""
    rows = warehouse.db.execute(LOGS_OF_SESSION, (session_id,))
    paths = [path for (stored,) in rows if (path := home_folder() / stored).is_file()]
    if not paths:
        raise NotFoundError(f"the log of {session_id} was deleted; export it with --format text")
    decoder, seen = LineDecoder[dict[str, object]](dict), set()
    for path in paths:
        with path.open("rb") as stream:
            for line, _ in complete_lines(stream):
                for record in decoder.decode(line):
                    record_id = record.get("id")
                    if not isinstance(record_id, str) or record_id not in seen:
                        seen.add(str(record_id))
                        yield within_depth(record, MAX_DEPTH + 1)
