"""What `push` and `pull` cost in a project with many sessions, over a bare repository on disk."""

import json
import shutil
import uuid
from datetime import datetime, timedelta, timezone
from statistics import median

from benchmarks.rounds import progress
from benchmarks.tables import duration, print_table
from benchmarks.workspace import open_workspace

_GIT = shutil.which("git")
_TURNS = 3


class _Member:
    """A home folder, and a clone in which `init` has run."""

    def __init__(self, workspace, commands, name):
        self._workspace, self._program = workspace, commands / "agentlog"
        self.home, self.clone = workspace.folder / name, workspace.folder / name / "project"
        self.home.mkdir()
        (self.home / ".gitconfig").write_text(f"[user]\nemail = {name}@example.com\n")
        workspace.run(_GIT, "clone", "-q", workspace.folder / "remote.git", self.clone)
        self.run("init", "--agent", "claude")

    def run(self, *arguments):
        env = {"HOME": str(self.home)}
        return self._workspace.run(self._program, *arguments, env=env, cwd=self.clone)

    def add_turn(self, session, at):
        path = self.home / ".claude" / "projects" / "project" / f"{session}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        common = {"sessionId": session, "cwd": str(self.clone), "timestamp": at.isoformat()}
        with path.open("a", encoding="utf-8") as file:
            for role in ("user", "assistant"):
                key = str(uuid.uuid4())
                content = [{"type": "text", "text": " ".join([key] * 20)}]
                message = {"id": key, "role": role, "content": content}
                line = {"type": role, "uuid": key, "message": message, **common}
                file.write(json.dumps(line) + "\n")


def report(commands, options):
    progress(f"push and pull: {options.shared_sessions:,} sessions")
    with open_workspace() as workspace:
        workspace.run(_GIT, "init", "-q", "--bare", workspace.folder / "remote.git")
        you, teammate = (_Member(workspace, commands, name) for name in ("you", "teammate"))
        start = datetime.now(timezone.utc) - timedelta(days=1)
        sessions = [str(uuid.uuid4()) for _ in range(options.shared_sessions)]
        for number, session in enumerate(sessions * _TURNS):
            you.add_turn(session, start + timedelta(seconds=number))
        you.run("sync")

        def exchange(*scope):
            pushed = you.run("push", *scope).expect("Pushed")
            return pushed.seconds, teammate.run("pull").expect("Pulled").seconds

        def one_more_turn(session):
            you.add_turn(session, datetime.now(timezone.utc))
            you.run("sync")
            return exchange()

        first = exchange("--all", "--yes")
        later = map(median, zip(*map(one_more_turn, sessions[: options.runs])))
        rows = [["Everything", *map(duration, first)], ["One more turn", *map(duration, later)]]
    print_table(f"{options.shared_sessions:,} sessions", ["", "`push`", "`pull`"], rows)
