"""The labelling tasks, in the order in which they run."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from agentlog_query.labelling import instructions, items
from agentlog_query.labelling.excerpts import SessionText
from agentlog_query.labelling.fields import Choice, Choices, Entries, Fields, Numbers, Text
from agentlog_query.model import label_values as values

REACTION_FIELDS: Fields = {
    "reaction": Choice(values.REACTIONS),
    "about": Choice(values.REACTION_SUBJECTS),
    "target": Choice(values.REACTION_TARGETS),
    "reach": Choice(values.REACTION_REACHES),
    "steps": Numbers(items.STEPS_BEFORE_PROMPT),
    "rule": Text(15, is_optional=True),
    "topic": Text(2, is_optional=True),
}


class Task(NamedTuple):
    name: str
    # The table of its records, which is also their `record_type`.
    table: str
    find: Callable[[SessionText], items.FoundItems]
    guidance: str
    fields: Fields
    batch_size: int
    # A guess at the length of the answer for one item.
    answer_tokens: int
    # Raising it makes every record pending again.
    version: int = 1


TASKS = (
    Task(
        "shell",
        "tool_call",
        items.shell_items,
        instructions.SHELL,
        {"purpose": Choice(values.PURPOSES), "failure": Choice(values.SHELL_FAILURES)},
        batch_size=25,
        answer_tokens=25,
    ),
    Task(
        "tool-failure",
        "tool_call",
        items.tool_failure_items,
        instructions.TOOL_FAILURE,
        {"cause": Choice(values.CAUSES)},
        batch_size=25,
        answer_tokens=15,
    ),
    Task(
        "session",
        "session",
        items.session_items,
        instructions.SESSION,
        {
            "goal": Choice(values.GOALS),
            "secondGoal": Choice(("none", *values.GOALS)),
            "summary": Text(12),
        },
        batch_size=20,
        answer_tokens=45,
    ),
    Task(
        "outcome",
        "session",
        items.outcome_items,
        instructions.OUTCOME,
        {"outcome": Choice(values.OUTCOMES), "outcomeNote": Text(12, is_optional=True)},
        batch_size=20,
        answer_tokens=35,
    ),
    Task(
        "prompt",
        "message",
        items.prompt_items,
        instructions.PROMPT,
        {"act": Choice(values.ACTS), "reactions": Entries(REACTION_FIELDS)},
        batch_size=8,
        answer_tokens=45,
    ),
    Task(
        "reply",
        "message",
        items.reply_items,
        instructions.REPLY,
        {"reply": Choices(values.REPLY_TRAITS), "replyQuote": Text(15, is_optional=True)},
        batch_size=8,
        answer_tokens=40,
    ),
)
TASK_NAMES = tuple(task.name for task in TASKS)


def named_tasks(names: tuple[str, ...]) -> list[Task]:
    """Return the tasks of these names, or all if none is given."""
    return [task for task in TASKS if task.name in names or not names]
