"""Which of a repository's logs and corrections this machine wrote.

Once a log is committed, the file no longer shows that: anyone's commit can change it.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from agentlog_format import Record
from agentlog_writer.home.files import file_key, open_private


def note_written(copy: Path, records: Iterable[Record]) -> None:
    """Call before appending records to the log whose private copy is `copy`."""
    keys = "".join(f"\n{correction_key(record)}" for record in records if record.revision)
    with open(open_private(_path(copy), os.O_APPEND), "ab") as file:
        file.write(keys.encode())


def was_written_here(copy: Path) -> bool:
    return _path(copy).exists()


def corrections_written_here(copy: Path) -> set[str]:
    """Return the `correction_key` of each correction that this machine wrote to a log."""
    try:
        return set(_path(copy).read_text(encoding="ascii", errors="replace").split())
    except FileNotFoundError:
        return set()


def correction_key(record: Record) -> str:
    return file_key(f"{record.revision}:{record.id}")


def _path(copy: Path) -> Path:
    # Hashes, so that no name or id of a forgotten session stays behind.
    return copy.parent / "written" / file_key(copy.name)
