"""What a history holds, counted as it is written."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]

COMMON_WORD = "error"
# Each term occurs in one kind of place only, so a search shows what a tool indexes.
PLANTS = {
    "prompt": "zqpromptwombat",
    "assistant_text": "zqreplyokapi",
    "thinking": "zqthinkquokka",
    "bash_command": "zqcommandtapir",
    "edit_input": "zqeditnarwhal",
    "tool_result": "zqresultaxolotl",
    "tool_result_tail": "zqtailpangolin",
    "read_result": "zqreadcaracal",
    "subagent_text": "zqsubagentibex",
    "phrase": "violet anchor migration",
}
SESSIONS_PER_PLANT = 3


@dataclass
class Truth:
    counts: Counter[str] = field(default_factory=Counter)
    tokens: Counter[str] = field(default_factory=Counter)
    tokens_by_model: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    tokens_by_utc_day: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    calls_by_tool: Counter[str] = field(default_factory=Counter)
    errors_by_tool: Counter[str] = field(default_factory=Counter)
    planted: dict[str, Json] = field(
        default_factory=lambda: {k: {"term": t, "sessions": []} for k, t in PLANTS.items()}
    )
    sessions: list[Json] = field(default_factory=list)

    def plants_owed(self) -> list[str]:
        return [
            k for k, plant in self.planted.items() if len(plant["sessions"]) < SESSIONS_PER_PLANT
        ]
