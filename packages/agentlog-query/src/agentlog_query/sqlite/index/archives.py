"""Noticing files from `agentlog export` among the logs. Only `import` reads them."""

from __future__ import annotations

import codecs
from contextlib import suppress
from pathlib import Path

from agentlog_format import LogReader, SessionStart
from agentlog_format.jsonl import complete_lines
from agentlog_format.layout import is_log_name
from agentlog_query.model.entries import with_full_id
from agentlog_query.sqlite.database import Database
from agentlog_query.sqlite.log_folders import LogFolder


def find_archives(warehouse: Database, folder: LogFolder) -> set[str]:
    """Return the names of a folder's archives, and list them for `status` and `sync`."""
    indexed = warehouse.db.execute(
        "SELECT path FROM log_file WHERE repo_root IS ? AND session_id != ''", (folder.root,)
    )
    logs, names = {path.rpartition("/")[2] for (path,) in indexed}, set()
    for entry in folder.written_logs():
        if entry.name not in logs or not is_log_name(entry.name):
            with suppress(FileNotFoundError):
                if is_archive(Path(entry.path)):
                    names.add(entry.name)
    if names != set(warehouse.listed(folder.archives_state_name)):
        warehouse.set_list(folder.archives_state_name, names)
    return names


def is_archive(path: Path) -> bool:
    """Tell whether a file among the logs cannot be read as one session's."""
    with path.open("rb") as stream:
        if stream.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            return True
        stream.seek(0)
        reader, ids = LogReader(), set[object]()
        for line, _ in () if is_log_name(path.name) else complete_lines(stream):
            if b'"session_start"' in line:
                headers = (r for r in reader.decode(line) if isinstance(r, SessionStart))
                ids.update(with_full_id(header).session_id for header in headers)
                if len(ids) + reader.damaged > 1:
                    return True
    return False
