"""A repository that people and logged agents edit in turn, on a clock of its own."""

import json
from itertools import count

from agentlog_format.times import from_ms
from agentlog_hooks.adapting.diffs import diff_of_texts

START_SECONDS = 1_750_000_000


class EditedRepository:
    """Its logs are as a teammate would commit them: they name a checkout on another machine."""

    def __init__(self, sandbox):
        self.sandbox, self.folder, self.seconds = sandbox, sandbox.repo, START_SECONDS
        self.logs = sandbox.repo / ".agentlog" / "sessions"
        self.logs.mkdir(parents=True, exist_ok=True)
        (sandbox.repo / ".git" / "info" / "exclude").write_text(".agentlog/\n")

    def tick(self):
        self.seconds += 20
        return self.seconds

    def git(self, *arguments):
        moment = f"{self.tick()} +0000"
        self.sandbox.env.update(GIT_AUTHOR_DATE=moment, GIT_COMMITTER_DATE=moment)
        return self.sandbox.git(*arguments, cwd=self.folder).strip()

    def commit(self, subject="Work"):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", subject)
        return self.git("rev-parse", "HEAD")

    def read(self, path):
        file = self.folder / path
        return file.read_bytes().decode() if file.exists() else ""

    def write(self, path, text):
        """Change a file as a person would, with no log."""
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_bytes(text.encode())

    def replace(self, path, old, new):
        assert old in self.read(path)
        self.write(path, self.read(path).replace(old, new, 1))

    def session(self, name, prompt=None, **header):
        return Session(self, name, header).prompt(prompt or f"the prompt of {name}")

    def authors(self, path):
        """Return blame as a string: for each line its session's initial, or a dot."""
        rows = self.sandbox.rows("blame", path, cwd=self.folder)
        return "".join(row["short_id"][0] if row["session"] else "." for row in rows)

    def listed(self, *arguments, **options):
        """Return the initials of the sessions that `log` lists, in alphabetical order."""
        rows = self.sandbox.rows("log", *arguments, **options)
        return "".join(sorted(row["short_id"][0] for row in rows))


class Session:
    """Each method logs a step, and returns the session."""

    def __init__(self, repository, name, header):
        self.id, self._repository, self._ids = f"claude:{name}", repository, count()
        self._path = repository.logs / f"2025-06-15_150640000000_claude_{name}.jsonl"
        elsewhere = {"cwd": "/Users/teammate/app", "root": "/Users/teammate/app"}
        self.log("session_start", agent="claude", session=name, **{**elsewhere, **header})

    def log(self, kind, /, **fields):
        at = from_ms(self._repository.tick() * 1000).isoformat()
        record = {"v": 1, "type": kind, "t": at, "id": f"{self.id}-{next(self._ids)}", **fields}
        with self._path.open("a", encoding="utf-8") as stream:
            stream.write(json.dumps(record) + "\n")
        return self

    def prompt(self, text):
        return self.log("user_msg", content=text)

    def say(self, text):
        return self.log("assistant_msg", content=text)

    def change(self, path, diff, op="modified"):
        """Log a change, and leave the file alone."""
        return self.log("tool_call", tool="Edit", status="completed", file=path, op=op, diff=diff)

    def write(self, path, text, diff=None):
        before = self._repository.read(path)
        self._repository.write(path, text)
        diff = diff or diff_of_texts(before, text).text
        return self.change(path, diff, "modified" if before else "created")

    def replace(self, path, old, new, diff=None):
        assert old in self._repository.read(path)
        return self.write(path, self._repository.read(path).replace(old, new, 1), diff)

    def append(self, path, text):
        return self.write(path, self._repository.read(path) + text)

    def rename(self, old, new):
        folder = self._repository.folder
        (folder / old).rename(folder / new)
        return self.log("file_change", file=new, op="modified", lines_delta=0, moved_from=old)
