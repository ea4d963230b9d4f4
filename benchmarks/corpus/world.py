"""What the sessions of one history share: a seed, a vocabulary, projects and the tally."""

from __future__ import annotations

import random
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.corpus.text import Text
from benchmarks.corpus.truth import Truth

PROJECTS = ("billing-api", "web-app", "infra", "data-pipeline", "cli", "mobile", "docs", "ml")


@dataclass
class Project:
    cwd: str
    paths: list[str]
    contents: dict[str, list[str]] = field(default_factory=dict)


class World:
    def __init__(self, home: Path, seed: int) -> None:
        self.home, self.root = home, home / ".claude" / "projects"
        self.rng = random.Random(seed)
        self.text = Text(self.rng)
        self.truth = Truth()
        self.projects = [self.new_project(f"/home/dev/src/{name}") for name in PROJECTS]

    def new_project(self, cwd: str) -> Project:
        folders = [self.text.name() for _ in range(12)]
        paths = [f"{cwd}/src/{self.rng.choice(folders)}/{self.text.name()}.py" for _ in range(200)]
        return Project(cwd, paths)

    def pick_project(self) -> Project:
        weights = [1 / rank for rank in range(1, len(self.projects) + 1)]
        return self.rng.choices(self.projects, weights)[0]

    def next_plant(self) -> str | None:
        owed = self.truth.plants_owed()
        return self.rng.choice(owed) if owed else None
