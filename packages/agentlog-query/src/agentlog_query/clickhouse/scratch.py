"""A warehouse of some sessions' lines, which lasts for one step of a push or for one question."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterable
from typing import NamedTuple

from agentlog_format import LogReader, SessionStart
from agentlog_query.model.entries import with_full_id
from agentlog_query.sqlite.index.received import source_log_name
from agentlog_query.warehouse import Warehouse
from agentlog_writer.home import Home
from agentlog_writer.home.files import file_key, make_private_folder, remove_folder, write_state
from agentlog_writer.home.sources import SOURCE_FILE, LogSource, note_received_change


class SessionLog(NamedTuple):
    id: str
    # Empty if the session's own header is to say.
    project: str
    lines: list[bytes]

    @property
    def header(self) -> SessionStart | None:
        """Return None unless the first line is the start of this very session."""
        first = next(iter(LogReader().decode(self.lines[0])), None) if self.lines else None
        header = with_full_id(first) if isinstance(first, SessionStart) else None
        return header if header and header.session_id == self.id else None


class ScratchWarehouse(Warehouse):
    """It lies among the user's transfers, where `forget` finds it if this process is killed."""

    def __init__(self, own: Home) -> None:
        make_private_folder(own.transfers)
        home = Home(tempfile.mkdtemp(dir=own.transfers))
        for source, copy in ((own.config, home.config), (own.projects, home.projects)):
            if source.exists():
                make_private_folder(copy.parent)
                shutil.copyfile(source, copy)
        super().__init__(home)
        self.db.execute("PRAGMA synchronous = OFF")

    def close(self) -> None:
        super().close()
        remove_folder(self.home.path)

    def add(self, logs: Iterable[SessionLog]) -> None:
        """Index logs as received ones, so that no path in them is looked at."""
        for log in logs:
            if header := log.header:
                source = LogSource("ClickHouse", project=log.project or None)
                folder = source.folder(self.home)
                if not folder.exists():
                    write_state(folder / SOURCE_FILE, source._asdict())
                path = folder / source_log_name(file_key(log.id), header.t)
                path.write_bytes(b"".join(log.lines))
        note_received_change(self.home)
        self.refresh()
