"""Repositories, and sessions that worked on them in folders which are not on this machine."""

import os
import subprocess
from datetime import timedelta

from support.transcripts import Transcript, days_ago

ORIGIN = "git@example.com:acme/billing.git"
PROJECT = "example.com/acme/billing"
FORK = "https://example.com/fork/billing.git"


def code(name):
    return f"def {name}(invoice):\n    return sum(invoice.{name}_amounts)\n"


def commit(sandbox, files, at=None, top=None):
    """Commit files an hour after `at`, or now, and return the commit's id."""
    top = top or sandbox.repo
    for name, text in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(text)
    sandbox.git("add", *files, cwd=top)
    date = at and (at + timedelta(hours=1)).isoformat(timespec="seconds")
    dates = {f"GIT_{role}_DATE": date for role in ("AUTHOR", "COMMITTER") if date}
    message = f"Change {os.path.basename(top)}"
    subprocess.run(["git", "commit", "-qm", message], cwd=top, env=sandbox.env | dates, check=True)
    return sandbox.git("rev-parse", "HEAD", cwd=top).strip()


def repository(sandbox, name, origin=None):
    """Return a new repository with one old commit."""
    top = sandbox.folder / name
    sandbox.git("init", "-q", top, cwd=sandbox.folder)
    if origin:
        sandbox.git("remote", "add", "origin", origin, cwd=top)
    commit(sandbox, {"README.md": f"# {name} of {origin}\n"}, days_ago(200), top)
    return top


def clone(sandbox, name, origin, *options):
    top = sandbox.folder / name
    sandbox.git("clone", "-q", *options, sandbox.repo.as_uri(), top)
    sandbox.git("remote", "set-url", "origin", origin, cwd=top)
    return top


def talked(sandbox, cwd, days=10):
    """A session that shows nothing of its project."""
    return Transcript(sandbox, cwd=cwd, at=days_ago(days)).prompt("what next?").reply("a break")


def wrote(sandbox, cwd, name, *, days=10, top=None, prefix="src/", folder="src/"):
    """A session that wrote `prefix + name`, which was then committed in `folder` of `top`."""
    session = Transcript(sandbox, cwd=cwd, at=days_ago(days)).prompt(f"add {name}")
    session.write_file(f"{prefix}{name}.py", code(name))
    commit(sandbox, {f"{folder}{name}.py": code(name)}, session.at, top)
    return session


def committed(sandbox, cwd, commit_id, days=10):
    """A session whose only trace is a commit."""
    session = talked(sandbox, cwd, days)
    printed = f"[main {commit_id[:7]}] Tidy up\n 1 file changed"
    return session.call("Bash", {"command": "git commit -am 'Tidy up'"}, printed)


def pushed(session, address):
    return session.call("Bash", {"command": "git push"}, f"To {address}\n   1a2b3c4..5d6e7f8  main")


def edited(session, *names):
    """Add edits of files that were there before."""
    for name in names:
        patch = [
            {"oldStart": 1, "oldLines": 1, "newStart": 1, "newLines": 1, "lines": ["-a", "+b"]}
        ]
        given = {"file_path": f"{session.cwd}/{name}", "old_string": "a", "new_string": "b"}
        session.call("Edit", given, detail={"structuredPatch": patch})
    return session


def listed(sandbox, *arguments, cwd=None):
    return {row["session"] for row in sandbox.rows("log", *arguments, cwd=cwd)}


def ids(*sessions):
    return {session.id for session in sessions}


def blamed(sandbox, file, cwd=None):
    return {row["session"] for row in sandbox.rows("blame", file, cwd=cwd)}


def init(sandbox, cwd=None):
    return sandbox.run("init", "--agent", "claude", cwd=cwd).stdout
