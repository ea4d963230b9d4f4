"""Made-up work, for the agents that keep each session in one JSON Lines file."""

from __future__ import annotations

import json
import random
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.corpus.text import Text

Line = dict[str, Any]

FOLDER = "/home/dev/project"


class Work:
    def __init__(self, seed: int) -> None:
        self.text, self._clock = Text(random.Random(seed)), 1_790_000_000

    def new_id(self) -> str:
        return str(uuid.UUID(int=self.text.rng.getrandbits(128)))

    def now(self) -> str:
        self._clock += 1
        return time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(self._clock))

    def prose(self) -> str:
        return self.text.prose(self.text.size(150, 1))

    def turns(self) -> Iterator[range]:
        """Yield the requests of each turn."""
        return (range(self.text.size(8, 0.9)) for _ in range(self.text.size(5, 0.9)))

    def step(self) -> tuple[str, str, str | None]:
        """Return a file, and its new text and diff; or a command, its output and None."""
        text, path = self.text, f"{FOLDER}/src/{self.text.name()}.py"
        if text.rng.random() > 0.2:
            return f"rg -n {text.name()} {path}", text.output(text.size(1_200, 1.3, 40_000)), None
        lines = text.code(text.size(900, 1))
        hunk = "".join(f"{text.rng.choice(' ++-')}{line}\n" for line in lines)
        return path, "\n".join(lines), f"--- a{path}\n+++ b{path}\n@@ -1 +1 @@\n{hunk}"


def write_sessions(
    folder: Path,
    name: str,
    lines: Callable[[Work, str], Iterator[Line]],
    megabytes: float,
    seed: int,
) -> int:
    """Write sessions up to a size, each under `name` with its `{id}`. Return the bytes written."""
    work, written = Work(seed), 0
    while written < megabytes * 1_000_000:
        session = work.new_id()
        path = folder / name.format(id=session)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", encoding="utf-8") as stream:
            for line in lines(work, session):
                written += stream.write(json.dumps(line, separators=(",", ":")) + "\n")
    return written
