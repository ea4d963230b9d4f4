"""A temporary git repository, through which one push or pull talks to the remote.

Nothing is ever written to the user's `.git`. The temporary repository is given the user's settings
for connecting, and borrows the objects of a *cache*, which holds the commits and trees of earlier
runs. That is enough for git to transfer only what is new. The cache holds no file's content, so
`prune`, `forget` and `redact` have nothing to remove from it.
"""

from __future__ import annotations

import os
import re
import signal
import sqlite3
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from agentlog_query.errors import RemoteError
from agentlog_query.remotes.git.address import (
    GitRemote,
    Setting,
    parse_settings,
    without_credentials,
)
from agentlog_writer.home import Home
from agentlog_writer.home.files import (
    DamagedStateError,
    load_state,
    make_private_folder,
    remove_folder,
    write_atomically,
    write_state,
)
from agentlog_writer.home.locks import FileLock

T = TypeVar("T")

REFS = "refs/agentlog/"
_REMOTE = "agentlog-remote"
_DRAFT = "refs/draft"
_CACHED_REFS = "refs.json"
_MAX_PACKS = 30
_MAX_COMMIT_BYTES = 10**6
# They apply without a terminal, where nobody is there to press Ctrl-C.
_CONNECT_SECONDS, _TRANSFER_SECONDS = 60, 3600
_CONNECTION_SETTING = (
    r"(?:credential|http|ssh|user)\..*|protocol\.(?:version|.+\.allow)"
    r"|core\.(?:sshcommand|gitproxy|askpass)"
)
_REMOTE_SETTINGS = ("proxy", "proxyauthmethod", "uploadpack", "receivepack", "vcs")
_OWN_SETTINGS = [
    ("core.hooksPath", os.devnull),
    ("core.fsmonitor", ""),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    ("transfer.unpackLimit", "1"),
    ("fetch.unpackLimit", "1"),
    ("fastimport.unpackLimit", "1"),
    ("fetch.writeCommitGraph", "false"),
    ("push.pushOption", ""),
]
# A git hook that runs agentlog has these set for the user's repository.
_REPOSITORY_VARIABLE = (
    r"GIT_(?:DIR|COMMON_DIR|WORK_TREE|INDEX_FILE|PREFIX|NAMESPACE|SHALLOW_FILE|GRAFT_FILE|CONFIG"
    r"|QUARANTINE_PATH|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|DEFAULT_HASH)"
)


class CacheError(Exception):
    """Raised for a failure that a damaged or outdated cache could have caused."""


class TooLargeError(Exception):
    """Raised when something from the remote is past a limit."""


def in_repository(home: Home, remote: GitRemote, name: str, work: Callable[[Repository], T]) -> T:
    """Run `work` in a temporary repository that has the cache of this `name`.

    If it fails in a way that the cache could have caused, run it once more with an empty cache.
    """
    with FileLock(home.remote_caches / f"{name}.lock", _TRANSFER_SECONDS):
        with suppress(CacheError, DamagedStateError, sqlite3.DatabaseError):
            return _in_repository(home, remote, name, work)
        remove_folder(home.remote_caches / name)
        try:
            return _in_repository(home, remote, name, work)
        except CacheError as error:
            raise RemoteError(
                f"the transfer with {remote.label} failed ({error}); nothing is lost, so try again"
            ) from None


def _in_repository(home: Home, remote: GitRemote, name: str, work: Callable[[Repository], T]) -> T:
    remove_folder(folder := home.transfers / name)
    with ExitStack() as cleanup:
        cleanup.callback(remove_folder, folder)
        return work(Repository(remote, folder, home.remote_caches / name, cleanup))


class Repository:
    def __init__(self, remote: GitRemote, folder: Path, cache: Path, processes: ExitStack) -> None:
        self._remote, self._folder, self.cache = remote, folder, cache
        self.cached = load_state(cache / _CACHED_REFS, dict[str, str]) or {}
        self._processes = processes
        self._reader: subprocess.Popen[bytes] | None = None
        self._is_interactive = bool(sys.stdin and sys.stdin.isatty())
        self._environment = {
            name: value
            for name, value in os.environ.items()
            if not re.fullmatch(_REPOSITORY_VARIABLE, name)
        }
        if not self._is_interactive:
            self._environment["GIT_TERMINAL_PROMPT"] = "0"
        make_private_folder(folder)
        make_private_folder(cache / "pack")
        hash_name = dict(remote.settings).get("extensions.objectformat", "sha1")
        options = "--quiet", "--bare", "--template=", "--shared=0600"
        self._run("init", *options, f"--object-format={hash_name}")
        write_atomically(folder / "objects" / "info" / "alternates", os.fsencode(cache) + b"\n")
        self._add_settings()

    def list_refs(self) -> dict[str, str]:
        """Return the commit of each of our refs on the remote."""
        try:
            listed = self._run("ls-remote", "--refs", _REMOTE, f"{REFS}*", wait=_CONNECT_SECONDS)
        except CacheError as error:
            raise RemoteError(
                f"cannot reach {self._remote.label} ({error}); nothing is lost, so try again once"
                " git can reach it"
            ) from None
        lines = (
            line.split("\t", 1) for line in listed.decode(errors="replace").split("\n") if line
        )
        return {ref: commit for commit, ref in lines if ref.startswith(REFS)}

    def fetch(self, refs: Mapping[str, str]) -> None:
        """Download the commits of some refs, but not what the cache has seen of those refs."""
        options = "--quiet", "--no-tags", "--no-write-fetch-head", "--recurse-submodules=no"
        fetch = partial(self._run, "fetch", *options, "--stdin", _REMOTE, lines=set(refs.values()))
        # Git tells the remote which commits it has by looking at its refs.
        seen = {self.cached[ref] for ref in refs if ref in self.cached}
        if seen:
            self._run("update-ref", "--stdin", lines=(f"update refs/{c} {c}" for c in seen))
            with suppress(CacheError):
                fetch()
                return
            # For a ref that was rewritten, the remote may leave out files of the old commit.
            self._run("update-ref", "--stdin", lines=(f"delete refs/{c}" for c in seen))
        if refs:
            fetch()

    def empty_cache(self) -> None:
        """Have the next fetch download all files, and not only the new ones."""
        (self.cache / _CACHED_REFS).unlink(missing_ok=True)
        self.cached = {}
        for path in (self.cache / "pack").iterdir():
            path.unlink()

    def has(self, commit: str | None) -> bool:
        with suppress(CacheError):
            return bool(commit and self.read(f"{commit}^{{commit}}", _MAX_COMMIT_BYTES))
        return False

    def push(self, ref: str, commit: str, expected: str | None) -> None:
        """Set a ref of the remote, unless another push has moved it from the `expected` commit."""
        options = "--porcelain", "--no-thin", "--no-signed", "--no-follow-tags"
        lease = f"--force-with-lease={ref}:{expected or ''}"
        try:
            self._run(
                "push", *options, "--recurse-submodules=no", lease, _REMOTE, f"{commit}:{ref}"
            )
        except CacheError as error:
            raise RemoteError(
                f"{self._remote.label} did not take the push ({error}); nothing is lost, and the"
                " next push sends it"
            ) from None

    def read(self, name: str, max_bytes: int) -> tuple[bytes, int]:
        """Return an object's content, and how many bytes it took to download."""
        batch = "--batch=%(objectsize) %(objectsize:disk)"
        reader = self._reader = self._reader or self._start("cat-file", batch)
        assert reader.stdin and reader.stdout
        with suppress(BrokenPipeError):
            reader.stdin.write(f"{name}\n".encode())
            reader.stdin.flush()
        sizes = re.fullmatch(rb"(\d+) (\d+)\n", reader.stdout.readline())
        if not sizes:
            raise CacheError("an object is missing")
        if (size := int(sizes[1])) > max_bytes:
            reader.kill()
            self._reader = None
            raise TooLargeError(f"a file or folder is over {max_bytes // 10**6} MB")
        content = reader.stdout.read(size + 1)
        if len(content) <= size:
            raise CacheError("an object is damaged")
        return content[:size], int(sizes[2])

    def commit(self, author: str, parent: str | None, changes: Iterable[bytes]) -> str:
        """Make a commit from file commands of `git fast-import`, and return its id."""
        importer = self._start("fast-import", "--quiet", "--force", "--done", "--date-format=now")
        assert importer.stdin
        start = f"commit {_DRAFT}\nmark :1\ncommitter {author} now\ndata 8\nSessions\n"
        start += f"from {parent}\n" if parent else ""
        with suppress(BrokenPipeError):
            importer.stdin.write(start.encode("utf-8", "replace"))
            importer.stdin.writelines(changes)
            importer.stdin.write(b"\nget-mark :1\ndone\n")
        printed, errors = importer.communicate()
        if importer.returncode:
            raise CacheError(self._cause(errors))
        return printed.decode().strip()

    def update_cache(self, refs: Mapping[str, str]) -> None:
        """Add the commits and trees of some refs to the cache."""
        if refs.items() <= self.cached.items():
            return
        packs, cached = self.cache / "pack", {**self.cached, **refs}
        old_files = list(packs.iterdir())
        # Many small packs make git slow, so now and then they are replaced by one.
        replaces = sum(path.suffix == ".pack" for path in old_files) >= _MAX_PACKS
        known = (f"^{self.cached[ref]}" for ref in refs if ref in self.cached)
        wanted = cached.values() if replaces else [*refs.values(), *known]
        options = "--objects", "--filter=blob:none", "--no-object-names"
        objects = self._run("rev-list", *options, "--stdin", lines=wanted).decode().split()
        name = self._run("pack-objects", "--quiet", str(packs / "pack"), lines=objects)
        write_state(self.cache / _CACHED_REFS, cached)
        self.cached = cached
        for path in old_files if replaces else ():
            # Windows refuses while git has it open. It then goes the next time.
            with suppress(OSError):
                if name.decode().strip() not in path.name:
                    path.unlink()

    def _add_settings(self) -> None:
        """Add the settings that git has in the user's repository but not in this one.

        Those that it has in both must not be repeated: a header would then be sent twice.
        """
        remote = self._remote
        here = Counter(parse_settings(self._run("config", "--list", "-z")))
        # Git applies `insteadOf` once. This rule takes that turn, since the URL has had its own.
        added: list[Setting] = [
            (f"remote.{_REMOTE}.url", f"{_REMOTE}:"),
            (f"url.{remote.url}.insteadOf", f"{_REMOTE}:"),
        ]
        for key, value in remote.settings:
            here[key, value] -= 1
            name = key.rpartition(".")[2]
            if key == f"remote.{remote.name}.{name}" and name in _REMOTE_SETTINGS:
                added.append((f"remote.{_REMOTE}.{name}", value))
            elif here[key, value] < 0 and re.fullmatch(_CONNECTION_SETTING, key):
                added.append((key, value))
        first = int(self._environment.get("GIT_CONFIG_COUNT") or 0)
        for number, (key, value) in enumerate(added, first):
            self._environment[f"GIT_CONFIG_KEY_{number}"] = key
            self._environment[f"GIT_CONFIG_VALUE_{number}"] = value
        self._environment["GIT_CONFIG_COUNT"] = str(first + len(added))

    def _start(self, *arguments: str) -> subprocess.Popen[bytes]:
        options = (word for key, value in _OWN_SETTINGS for word in ("-c", f"{key}={value}"))
        process = subprocess.Popen(
            ["git", f"--git-dir={self._folder}", *options, *arguments],
            cwd=self._remote.folder,
            env=self._environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            # Without a terminal of its own, ssh cannot ask for a password either.
            start_new_session=not self._is_interactive,
        )
        self._processes.callback(_end, process)
        return process

    def _run(
        self, *arguments: str, lines: Iterable[str] = (), wait: int = _TRANSFER_SECONDS
    ) -> bytes:
        process, given = self._start(*arguments), "".join(f"{line}\n" for line in lines).encode()
        try:
            printed, errors = process.communicate(given, None if self._is_interactive else wait)
        except subprocess.TimeoutExpired:
            raise CacheError(f"no answer in {wait} s") from None
        if process.returncode:
            raise CacheError(self._cause(errors + printed))
        return printed

    def _cause(self, output: bytes) -> str:
        """Return the lines of git's output that say what went wrong, without git's advice."""
        text = output.decode(errors="replace").replace(self._remote.url, self._remote.address)
        lines = filter(None, map(str.strip, without_credentials(text).splitlines()))
        noise = r"hint:|warning:|To |Done$|Please make sure|and the repo|error: failed to push"
        causes = (
            re.sub(r"^(?:fatal:|error:|remote:|!\t\S+)\s*", "", line).rstrip(".")
            for line in lines
            if not re.match(noise, line, re.IGNORECASE)
        )
        return "; ".join(filter(None, dict.fromkeys(causes)))[:300] or "git failed"


def _end(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None and sys.platform != "win32":
        # If it leads a group of its own, this ends its ssh too.
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    process.kill()
    process.wait()
    for stream in (process.stdin, process.stdout, process.stderr):
        with suppress(OSError):
            if stream:
                stream.close()
