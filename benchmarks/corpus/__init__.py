"""Write a seeded, synthetic Claude Code history and the truth about it.

>>> truth = write_history(home, megabytes=20, seed=1)
>>> truth["counts"]["sessions"], truth["tokens"], truth["planted"]["prompt"]["term"]

Transcripts go to `home/.claude/projects` and the truth to `home/truth.json`. Sizes and mixes follow
271 real public sessions. The same arguments give the same bytes.
"""

from __future__ import annotations

import json
from pathlib import Path

from benchmarks.corpus.session import SHORT, TYPICAL, run_session
from benchmarks.corpus.transcript import Transcript
from benchmarks.corpus.truth import COMMON_WORD, Json
from benchmarks.corpus.world import World


def write_history(
    home: Path, *, megabytes: float = 0, short_sessions: int = 0, seed: int = 1
) -> Json:
    """Write typical sessions up to a size, then a number of short ones, and return the truth."""
    world = World(home, seed)
    world.root.mkdir(parents=True)
    truth = world.truth
    while truth.counts["bytes"] < megabytes * 1_000_000:
        run_session(Transcript(world, world.pick_project()), TYPICAL)
    for _ in range(short_sessions):
        run_session(Transcript(world, world.pick_project()), SHORT)
    truth.counts["tool_calls"] = sum(truth.calls_by_tool.values())
    text = json.dumps({"seed": seed, "common_word": COMMON_WORD, **vars(truth)}, indent=1)
    (home / "truth.json").write_text(text + "\n", encoding="utf-8")
    return json.loads(text)
