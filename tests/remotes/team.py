"""A bare repository, and people who each have a home folder and a clone of it."""

import gzip
import shutil
import subprocess

from support.sandbox import Sandbox


class Team:
    def __init__(self, folder, *init_options):
        self.folder, self.remote = folder.resolve(), folder.resolve() / "remote.git"
        self._admin = admin = Sandbox(folder / "admin")
        shutil.rmtree(admin.repo / ".git")
        admin.git("init", "-q", "-b", "main", *init_options)
        for message in ("Start", "Go on"):
            admin.git("commit", "-q", "--allow-empty", "-m", f"{message} in {folder.name}")
        admin.git("clone", "-q", "--bare", ".", self.remote)

    def member(self, name, *clone_options, address=None, init=True):
        """Return the sandbox of name@example.com, which is recording."""
        member = Sandbox(self.folder / name)
        shutil.rmtree(member.repo / ".git")
        member.git("clone", "-q", *clone_options, self.remote.as_uri(), ".")
        member.git("config", "--global", "user.email", address or f"{name}@example.com")
        member.git("config", "--global", "user.name", name.title())
        if init:
            member.run("init", "--agent", "claude")
        return member

    def git(self, *arguments, input=None):
        """Run git in the remote, and return what it prints, as bytes."""
        command, env = ["git", *map(str, arguments)], self._admin.env
        return subprocess.check_output(command, cwd=self.remote, env=env, input=input)

    def refs(self):
        listed = self.git("for-each-ref", "--format=%(refname)", "refs/agentlog/")
        return listed.decode().split()

    def text(self):
        """Return all that the refs hold, in any commit of their history."""
        objects = self.git("rev-list", "--objects", "--glob=refs/agentlog/*").decode().splitlines()
        chunks = [line.split()[0] for line in objects if line.endswith(".gz")]
        return b"".join(gzip.decompress(self.git("cat-file", "blob", c)) for c in chunks).decode()

    def set_hook(self, name, script):
        hook = self.remote / "hooks" / name
        hook.write_text(f"#!/bin/sh\n{script}\n")
        hook.chmod(0o755)
        return hook


def push(member, *arguments, **options):
    """Log what the member's transcripts hold, and push it."""
    member.run("sync")
    return member.run("push", "--yes", *arguments, **options)


def prompts(member):
    query = "SELECT text FROM part p JOIN message m ON m.id = message_id WHERE actor = 'user'"
    return sorted(text for (text,) in member.sql(query))


def holds(member, text):
    """Tell whether any file of agentlog's has this text, even inside a compressed git object."""
    for cache in (member.agentlog_home / "remotes").glob("*/pack"):
        variables = {**member.env, "GIT_OBJECT_DIRECTORY": str(cache.parent)}
        command = ["git", "cat-file", "--batch-all-objects", "--batch-check=%(objecttype)"]
        assert b"blob" not in subprocess.check_output(command, cwd=member.repo, env=variables)
    assert not any((member.agentlog_home / "transfers").glob("*"))
    return bool(member.files_holding(text))
