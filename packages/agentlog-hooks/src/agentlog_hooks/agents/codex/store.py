"""Where Codex CLI keeps its transcripts, which it calls rollouts."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterable, Iterator
from datetime import datetime, timezone
from pathlib import Path

from agentlog_format.times import plausible
from agentlog_hooks.adapting.contracts import Source, data_folder
from agentlog_hooks.adapting.stamps import stamp

PARSER_VERSION = 3

COMPRESSED = ".zst"

_LIVE, _ARCHIVED, _TITLES = "sessions", "archived_sessions", "session_index.jsonl"
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
# A thread that was reverted goes on in a further file, with a second id in its name.
# Any other name is used as the id, so that a transcript of an unexpected form is still reported.
_ROLLOUT = re.compile(rf"(?:rollout-.*?(?={_UUID}))?(.+?)(?:_({_UUID}))?\.jsonl(?:\.zst)?")
_TITLE_ENTRY = re.compile(rf'\{{"id": ?"({_UUID})".*\}}'.encode())
_DAY_SECONDS = 24 * 3600
# Titles are appended, so a live thread's is near the end. Only `sync` reads them all.
_RECENT_TITLE_BYTES = 32 * 1024


def location(user_home: Path | None) -> Path:
    return data_folder(user_home, ".codex", "CODEX_HOME")


def sources(user_home: Path | None) -> Iterator[Source]:
    data = location(user_home)
    threads: dict[str, list[str]] = {}
    for top in (_LIVE, _ARCHIVED):
        for folder, _, names in os.walk(data / top, followlinks=True):
            for name in names:
                if named := _ROLLOUT.fullmatch(name):
                    threads.setdefault(named[1], []).append(os.path.join(folder, name))
    titles = _title_offsets(data)
    # Ids start with a timestamp, so a fork comes after its origin.
    for thread in sorted(threads):
        yield _source(thread, threads[thread], titles.get(thread))


def find(locator: str) -> list[Source]:
    named = _ROLLOUT.fullmatch(os.path.basename(locator))
    if not named:
        return []
    thread, data = named[1], _data_folder_of(locator)
    archived = str(data / _ARCHIVED / named[0])
    places = (path + suffix for path in (locator, archived) for suffix in ("", COMPRESSED))
    paths = list(filter(os.path.isfile, places))
    if named[2]:
        paths += _files_begun_with(thread, data)
    title = _title_offsets(data, _RECENT_TITLE_BYTES).get(thread)
    return [_source(thread, paths, title)] if paths else []


def _files_begun_with(thread: str, data: Path) -> list[str]:
    """Return a thread's files in the folder of its first day, going by the timestamp in its id."""
    if not re.fullmatch(_UUID, thread) or thread[14] != "7":
        return []
    began = int(thread[:8] + thread[9:13], 16) / 1000
    # Folders go by local time, in whichever zone that was.
    days = (time.strftime("%Y/%m/%d", time.gmtime(began + n * _DAY_SECONDS)) for n in (-1, 0, 1))
    live = data / _LIVE
    return [str(path) for day in days for path in (live / day).glob(f"rollout-*-{thread}*")]


def rollouts(paths: Iterable[str]) -> list[tuple[str, str]]:
    """Return a thread's files as (id, path), oldest first. Of one being unpacked, the plain copy.

    The id stays the same when the file is archived or compressed.
    """
    found: dict[str, tuple[str, str]] = {}
    for path in sorted(paths, key=lambda path: path.endswith(COMPRESSED)):
        name = os.path.basename(path)
        if name != _TITLES and (named := _ROLLOUT.fullmatch(name)):
            found.setdefault(named[2] or "", (named[2] or named[1], path))
    return [found[key] for key in sorted(found)]


def time_in_name(path: str) -> datetime | None:
    """Return when a rollout began, if its name has that. The name is in local time."""
    written = os.path.basename(path).removeprefix("rollout-")[:19]
    try:
        return plausible(datetime.strptime(written, "%Y-%m-%dT%H-%M-%S").astimezone(timezone.utc))
    except (OverflowError, ValueError):
        return None


def title_entry(source: Source) -> bytes:
    """Return the line of the title index that was a thread's latest when it was found."""
    offset = source.fingerprint.rpartition("#")[2]
    if not offset:
        return b""
    with open(_data_folder_of(source.path) / _TITLES, "rb") as stream:
        stream.seek(int(offset))
        return stream.readline()


def _source(thread: str, paths: list[str], title_offset: int | None) -> Source:
    files = tuple(path for _, path in rollouts(paths))
    fingerprint = f"{stamp(files)}#{'' if title_offset is None else title_offset}"
    titles = str(_data_folder_of(files[-1]) / _TITLES)
    return Source("codex", thread, files[-1], fingerprint, (*files, titles))


def _data_folder_of(rollout: str) -> Path:
    parents = Path(rollout).parents
    return next((p.parent for p in parents if p.name in (_LIVE, _ARCHIVED)), parents[0])


def _title_offsets(data: Path, last_bytes: int | None = None) -> dict[str, int]:
    """Return where each thread's latest line in the title index begins."""
    try:
        with open(data / _TITLES, "rb") as stream:
            size = stream.seek(0, os.SEEK_END)
            start = stream.seek(max(0, size - last_bytes) if last_bytes else 0)
            entries = _TITLE_ENTRY.finditer(stream.read())
    except OSError:
        return {}
    return {entry[1].decode(): start + entry.start() for entry in entries}
