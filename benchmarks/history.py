"""A copy of a seeded history in a home folder, and what to ask of it."""

import hashlib
import json
import shutil
import uuid
from pathlib import Path

from benchmarks import corpus
from support.cache import cached

SIZES = {
    "20MB": {"megabytes": 20},
    "200MB": {"megabytes": 200},
    "2GB": {"megabytes": 2000},
    "short": {"short_sessions": 20_000},
}
# The places that every tool searches with its default settings.
SEARCHED_BY_ALL = ("prompt", "assistant_text", "subagent_text", "bash_command", "thinking")


class History:
    def __init__(self, home, size, seed):
        name = f"histories/{size}-seed{seed}-{_generator_version()}"
        original = cached(name, lambda to: corpus.write_history(to, seed=seed, **SIZES[size]))
        shutil.copytree(original / ".claude", home / ".claude", dirs_exist_ok=True)
        truth = json.loads((original / "truth.json").read_text(encoding="utf-8"))
        self.counts = truth["counts"]
        plants = (truth["planted"][place] for place in SEARCHED_BY_ALL)
        self.rare_word = next(plant["term"] for plant in plants if plant["sessions"])
        by_length = sorted(truth["sessions"], key=lambda session: session["lines"])
        self.median_session = by_length[len(by_length) // 2]["id"]
        self.longest_session = by_length[-1]["id"]
        self._growing = home / by_length[len(by_length) // 2]["path"]

    def add_prompt(self):
        """Append one line to a session of median length, and return the new word in it."""
        last = json.loads(self._growing.read_bytes().splitlines()[-1])
        word = f"zqnew{uuid.uuid4().hex[:8]}"
        shared = ("isSidechain", "userType", "cwd", "sessionId", "version", "timestamp")
        record = {
            **{key: last[key] for key in shared},
            "type": "user",
            "parentUuid": last["uuid"],
            "uuid": str(uuid.uuid4()),
            "message": {"role": "user", "content": f"One more thing: {word}"},
        }
        with self._growing.open("a", encoding="utf-8") as file:
            file.write(json.dumps(record, separators=(",", ":")) + "\n")
        return word


def _generator_version():
    sources = sorted(Path(corpus.__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:8]
