"""A home with five agents' stores, which can be put back as it was and compared."""

import json
import re
import shutil
from unittest import mock

from agentlog_hooks.agents import find_agent
from agentlog_query.sqlite.maintenance import integrity_faults
from agentlog_query.warehouse import Warehouse
from agents import case_opencode, conformance
from support.sandbox import FIXTURES
from warehouse.rows import passage_words

SECRET = "zqopensesame"
AGENTS = ("claude", "codex", "copilot", "gemini", "opencode")

_IN_REPOSITORY = (
    "claude-tools",
    "codex-basic",
    "copilot-basic",
    "gemini-basic",
    "opencode-v2-tools",
)
# These keep their own folder, so their logs are the home folder's. They hold forks and subagents.
_ELSEWHERE = ("claude-resume", "claude-subagent", "copilot-fork")
# What says when or how often a command ran, and not what it did.
_INCIDENTAL_TABLES = ("index_state", "sync_run", "part_", "passage")
_INCIDENTAL_COLUMNS = ("rowid", "modified_ns", "imported_at", "checked_at", "forgotten_at")


class World:
    def __init__(self, sandbox):
        self.sandbox, self._fixtures = sandbox, sandbox.folder / "fixtures"
        self._ours = {"home": sandbox.agentlog_home, "repo": sandbox.repo / ".agentlog"}
        for name in (*_IN_REPOSITORY, *_ELSEWHERE):
            shutil.copytree(FIXTURES / name, self._fixtures / name)
        for name in _IN_REPOSITORY:
            prompt = conformance.load_cases()[name.partition("-")[0]].PLANTED[name].prompt
            for path in filter(lambda path: path.is_file(), (self._fixtures / name).rglob("*")):
                text = re.sub(r"/home/dev/proj(ect)?\b", str(sandbox.repo), path.read_text("utf-8"))
                path.write_text(text.replace(prompt, f"{SECRET} {prompt}"), "utf-8")

    def write_stores(self, share):
        with mock.patch.object(conformance, "FIXTURES", self._fixtures):  # noqa: SIM117
            with mock.patch.object(case_opencode, "FIXTURES", self._fixtures):
                for name in (*_IN_REPOSITORY, *_ELSEWHERE):
                    conformance.install(name, self.sandbox.home, share)

    def session_in_repository(self, agent):
        with Warehouse() as warehouse:
            query = "SELECT min(root_session_id) FROM session WHERE harness = ? AND repo_root = ?"
            return warehouse.value(query, (agent, str(self.sandbox.repo)))

    def end_of_turn(self, agent):
        """Return the arguments and the payload of an agent's hook."""
        key, cwd = self.session_in_repository(agent).partition(":")[2], str(self.sandbox.repo)
        if agent == "opencode":
            return ["hook", agent, "idle", cwd, key], b""
        if agent == "copilot":
            return ["hook", agent, "agentStop"], json.dumps({"sessionId": key, "cwd": cwd}).encode()
        (source,) = (s for s in find_agent(agent).store.sources(None) if s.key == key)
        payload = {
            "hook_event_name": "AfterAgent" if agent == "gemini" else "Stop",
            "transcript_path": f"{source.path}/any" if agent == "gemini" else source.path,
            "session_id": key,
            "cwd": cwd,
        }
        return ["hook", agent], json.dumps(payload).encode()

    def save(self, name):
        for part, folder in self._ours.items():
            shutil.copytree(folder, self.sandbox.folder / name / part, symlinks=True)

    def restore(self, name):
        for part, folder in self._ours.items():
            shutil.rmtree(folder)
            shutil.copytree(self.sandbox.folder / name / part, folder, symlinks=True)

    def state(self):
        """Return the bytes of every log and copy, and the rows of every table."""
        state = {
            f"{part}/{path.relative_to(folder)}": path.read_bytes()
            for part, folder in self._ours.items()
            for pattern in ("sessions/*.jsonl*", "copies/*/*.jsonl*")
            for path in folder.glob(pattern)
        }
        with Warehouse() as warehouse:
            assert integrity_faults(warehouse) == []
            db = warehouse.db
            tables = "SELECT name FROM sqlite_master WHERE type = 'table' OR name = 'part'"
            for (table,) in db.execute(tables):
                if not table.startswith(_INCIDENTAL_TABLES):
                    names = (row[1] for row in db.execute(f"PRAGMA table_info({table})"))
                    columns = ", ".join(f'"{n}"' for n in names if n not in _INCIDENTAL_COLUMNS)
                    state[table] = sorted(db.execute(f"SELECT {columns} FROM {table}"), key=repr)
            state["passage_fts"] = passage_words(db)
            state["version"] = [warehouse.value("PRAGMA user_version")]
        return state


def differences(found, expected):
    """Return a few lines on how two states differ."""
    lines = []
    for name in sorted(found.keys() | expected.keys()):
        one, other = found.get(name, []), expected.get(name, [])
        if one != other:
            one, other = (x.splitlines() if isinstance(x, bytes) else x for x in (one, other))
            extra, lacking = [x for x in one if x not in other], [x for x in other if x not in one]
            lines.append(
                f"{name}: {len(one)} for {len(other)}; {extra!r:.400} for {lacking!r:.400}"
            )
    return lines[:5]
