"""The filters and escaping that every template gets."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Iterator

from jinja2 import Environment, PackageLoader

from agentlog_cli.output import clean, clock, count, minute, one_line
from agentlog_cli.render.figures import (
    cost_text,
    duration,
    figure_text,
    rounded,
    shown_columns,
    tokens_text,
)
from agentlog_cli.render.html.code import diff_lines, highlight
from agentlog_cli.render.html.prose import prose
from agentlog_cli.render.text import describe_outcome
from agentlog_query.conversation import ConversationEntry
from agentlog_query.sessions import SessionInfo

LOADER = PackageLoader("agentlog_cli.render.html")


def prepare(environment: Environment) -> Environment:
    """Give an environment our filters, and have it escape and clean whatever it prints."""
    environment.autoescape = environment.trim_blocks = environment.lstrip_blocks = True
    environment.finalize = _cleaned
    environment.filters.update(
        arguments=_arguments,
        characters=_characters,
        cost=cost_text,
        counted=count,
        diff_lines=diff_lines,
        duration=duration,
        figure_text=figure_text,
        folder_name=lambda path: re.split(r"[/\\]", path.rstrip("/\\"))[-1] or path,
        highlight=highlight,
        minute=minute,
        number="{:,}".format,
        one_line=one_line,
        outcome=describe_outcome,
        prose=prose,
        rounded=rounded,
        shown_columns=shown_columns,
        time_in=_time_in,
        tokens=tokens_text,
    )
    return environment


def _cleaned(value: object) -> object:
    if value is None:
        return ""
    # Markup, a subclass, is made of text that was cleaned already.
    return clean(value) if type(value) is str else value


def _time_in(at: int, session: SessionInfo) -> str:
    """Return a time of day, after its date unless that is the day on which the session began."""
    if minute(at)[:10] == minute(session.started_at)[:10]:
        return clock(at)
    return time.strftime("%b %d %H:%M:%S", time.localtime(at // 1000))


def _arguments(entry: ConversationEntry, is_whole: bool) -> Iterator[tuple[str, str, str]]:
    """Yield the name, text and language of a call's arguments, unless its diff says the same."""
    call = entry.call
    has_diff = any(change.diff for change in entry.changes)
    if not call or (call.family == "edit" and has_diff and not is_whole):
        return
    for name, value in call.input.items():
        if not isinstance(value, str):
            yield name, json.dumps(value, indent=2, ensure_ascii=False), "json"
        elif name == "command" and call.family == "shell":
            yield name, value, "bash"
        else:
            yield name, value, (call.file or "") if "\n" in value else ""


def _characters(entry: ConversationEntry) -> int:
    call = entry.call
    texts = (call.input_json, call.result) if call else (entry.text,)
    changed = (text for change in entry.changes for text in (change.file, change.diff))
    return sum(len(text or "") for text in (*texts, *changed))
