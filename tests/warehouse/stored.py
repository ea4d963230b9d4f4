"""Logs and databases as one version wrote them, which every later release must open.

To store the current version's, run `python -m warehouse.stored` in `tests/`. Once a version is
released, its folder never changes.
"""

import gzip
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from agentlog_query.sqlite.database import SCHEMA_VERSION
from agentlog_writer.home import Home
from agents.conformance import install
from support.sandbox import FIXTURES, Sandbox
from warehouse.labels import add_model_labels

STORED = FIXTURES / "stored"
LABEL = {"labeller": "made-up-model", "version": 1, "name": "goal", "value": "try the tools"}
_RECORDINGS = ("claude-tools", "codex-basic", "copilot-basic", "gemini-basic", "opencode-subagent")


def unpack(folder, sandbox):
    shutil.copytree(folder / "sessions", sandbox.agentlog_home / "sessions")
    for packed in folder.glob("*.db.gz"):
        (sandbox.agentlog_home / packed.stem).write_bytes(gzip.decompress(packed.read_bytes()))
    sandbox.agentlog_home.chmod(0o700)


def write(sandbox, folder):
    for recording in _RECORDINGS:
        install(recording, sandbox.home)
    sandbox.run("sync")
    path = sandbox.agentlog_home / "warehouse.db"
    ((first,),) = sandbox.sql("SELECT min(id) FROM session")
    add_model_labels(("session", first, *LABEL.values(), 1), home=Home(sandbox.agentlog_home))
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("VACUUM")
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(
        sandbox.agentlog_home / "sessions", folder / "sessions", ignore=shutil.ignore_patterns(".*")
    )
    for content in (path.read_bytes(), *map(Path.read_bytes, sandbox.logs())):
        assert str(sandbox.folder).encode() not in content, "it names a path of this machine"
    for database in sandbox.agentlog_home.glob("*.db"):
        (folder / f"{database.name}.gz").write_bytes(gzip.compress(database.read_bytes(), mtime=0))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write(Sandbox(scratch), STORED / f"v{SCHEMA_VERSION}")
