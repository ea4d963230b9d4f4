"""A copy of a seeded or a real history in a home folder, and what to ask of it."""

import argparse
import hashlib
import json
import random
import re
import shutil
import uuid
from collections import Counter
from contextlib import suppress
from pathlib import Path

from benchmarks import corpus
from benchmarks.tables import megabytes
from support.cache import cached

SIZES = {
    "20MB": {"megabytes": 20},
    "200MB": {"megabytes": 200},
    "2GB": {"megabytes": 2000},
    "short": {"short_sessions": 20_000},
}
# The places that every tool searches with its default settings.
SEARCHED_BY_ALL = ("prompt", "assistant_text", "subagent_text", "bash_command", "thinking")
_TIMESTAMP = re.compile(rb'"timestamp":"([^"]+)"')
_SESSION_ID = re.compile(rb'"sessionId":"[^"]+"')


def size_or_folder(text):
    """Accept the name of a generated size, or a folder laid out like `~/.claude/projects`."""
    if text in SIZES:
        return text
    if not any(Path(text).glob("*/*.jsonl")):
        choices = ", ".join(SIZES)
        raise argparse.ArgumentTypeError(f"give {choices}, or a folder with PROJECT/SESSION.jsonl")
    return Path(text).resolve()


class History:
    """`expected_sessions` is None for a real history, in which tools count sessions differently."""

    def __init__(self, home, size, seed):
        projects = home / ".claude/projects"
        if size in SIZES:
            self.rare_word, self.expected_sessions = _copy_generated(home, size, seed)
        else:
            shutil.copytree(size, projects, dirs_exist_ok=True)
            self.rare_word, self.expected_sessions = _rare_word(projects, seed), None
        by_length = sorted(projects.glob("*/*.jsonl"), key=lambda path: path.stat().st_size)
        kind = "Generated" if size in SIZES else "Real"
        weight = megabytes(sum(path.stat().st_size for path in projects.rglob("*.jsonl")))
        self.heading = f"{kind}, {weight} in {len(by_length):,} sessions"
        self._projects, self._growing = projects, by_length[len(by_length) // 2]
        self.median_session, self.longest_session = self._growing.stem, by_length[-1].stem

    def join_into_one_session(self, size):
        """Replace the history with one session of about `size` bytes, made of its oldest ones."""
        transcripts = (path.read_bytes() for path in self._projects.glob("*/*.jsonl"))
        in_order = sorted(transcripts, key=lambda text: _TIMESTAMP.findall(text)[:1])
        shutil.rmtree(self._projects)
        self._growing.parent.mkdir(parents=True)
        own_id = b'"sessionId":"%s"' % self.median_session.encode()
        with self._growing.open("wb") as joined:
            for text in in_order:
                if joined.tell() < size:
                    joined.write(_SESSION_ID.sub(own_id, text).rstrip(b"\n") + b"\n")
            self.heading = megabytes(joined.tell())

    def add_prompt(self):
        """Append one line to a session of median length, and return the new word in it."""
        newest_first = _parsed(reversed(self._growing.read_bytes().splitlines()))
        last = next(line for line in newest_first if "uuid" in line)
        word = f"zqnew{uuid.uuid4().hex[:8]}"
        shared = ("isSidechain", "userType", "cwd", "sessionId", "version", "timestamp")
        record = {
            **{key: last[key] for key in shared if key in last},
            "type": "user",
            "parentUuid": last["uuid"],
            "uuid": str(uuid.uuid4()),
            "message": {"role": "user", "content": f"One more thing: {word}"},
        }
        with self._growing.open("a", encoding="utf-8") as file:
            file.write(json.dumps(record, separators=(",", ":")) + "\n")
        return word


def _copy_generated(home, size, seed):
    name = f"histories/{size}-seed{seed}-{_generator_version()}"
    original = cached(name, lambda to: corpus.write_history(to, seed=seed, **SIZES[size]))
    shutil.copytree(original / ".claude", home / ".claude", dirs_exist_ok=True)
    truth = json.loads((original / "truth.json").read_text(encoding="utf-8"))
    plants = (truth["planted"][place] for place in SEARCHED_BY_ALL)
    return next(plant["term"] for plant in plants if plant["sessions"]), truth["counts"]["files"]


def _generator_version():
    sources = sorted(Path(corpus.__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:8]


def _rare_word(projects, seed):
    """Pick a long word that the agent's replies use once."""
    counts = Counter(
        word
        for path in projects.glob("*/*.jsonl")
        for line in _parsed(path.read_bytes().splitlines())
        if line.get("type") == "assistant"
        for block in line["message"]["content"]
        for word in re.findall(r"(?<= )[a-z]{9,}(?= )", block.get("text", ""))
    )
    return random.Random(seed).choice(sorted(word for word in counts if counts[word] == 1))


def _parsed(lines):
    for line in lines:
        with suppress(ValueError):
            yield json.loads(line)
