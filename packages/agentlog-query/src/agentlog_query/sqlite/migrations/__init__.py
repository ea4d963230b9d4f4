"""The steps from an empty file to today's warehouse. `PRAGMA user_version` counts those taken.

Each step is a file here, `<version>_<name>.sql`, whose statements end with a semicolon at the end
of a line. A released step never changes. The label tables are a copy of those in labels.db,
which `label_file` creates from the same definitions. `schema` says what each table means.
"""

from __future__ import annotations

from pathlib import Path


def read_steps() -> list[list[str]]:
    """Return the statements of each step, oldest step first."""
    paths = sorted(Path(__file__).parent.glob("*.sql"), key=lambda p: int(p.name.split("_")[0]))
    # Split, because `executescript` would commit the transaction that makes a migration atomic.
    return [path.read_text("utf-8").split(";\n") for path in paths]
