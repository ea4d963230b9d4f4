"""From the lines of a Cursor transcript, and of its subagents', to records.

A line has no id, no result and no model, and only a prompt has a time, to the minute. So:

- An id is made of what a line holds: checksums of its turn's prompt and of its own block, and its
  place in the turn. Turns that are dropped from the file change no other turn's ids.
- Each line is dated one millisecond after the line before it.
- A call has no status. An edit counts as made.
"""

import os
import re
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any, Optional

import msgspec

from agentlog_format import FileChange, ToolCall
from agentlog_format.jsonl import LineDecoder
from agentlog_format.times import from_ms, plausible, to_ms
from agentlog_hooks.adapting.calls import ToolTable, set_mcp_server
from agentlog_hooks.adapting.diffs import diff_of_replacement, file_change
from agentlog_hooks.adapting.patch_text import changes_in_patch, main_file, patched_files
from agentlog_hooks.adapting.reading import Batch, Reading
from agentlog_hooks.adapting.sessions import SessionBuilder, SessionState, Tasks
from agentlog_hooks.adapting.tail import Tail
from agentlog_hooks.adapting.text import checksum
from agentlog_hooks.adapting.todos import todo, todos_event
from agentlog_hooks.adapting.wire import Wire, field_of, text_of_blocks
from agentlog_hooks.agents.cursor import store
from agentlog_hooks.agents.cursor.project import working_folder

TESTED_VERSION = "2026.10.01"

_QUERY = re.compile(r"<user_query>\n?(.*?)\n?</user_query>(?!.*</user_query>)", re.DOTALL)
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_TIMESTAMP = re.compile(
    rf"<timestamp>\w+, ({'|'.join(_MONTHS)})\w* (\d+), (\d+), (\d+):(\d+)\s([AP])M"
    r" \(UTC(?:([-+])(\d+)(?::(\d+))?)?\)</timestamp>"
)
# What Cursor writes in place of the model's reasoning.
_NO_REASONING = "[REDACTED]"


class _Line(Wire):
    role: Optional[str] = None
    message: Any = None
    # Of the line that closes a turn.
    type: Optional[str] = None
    status: Optional[str] = None
    error: Any = None


class _SessionState(SessionState):
    # By a prompt's checksum: how many turns have begun with it.
    prompts: dict[int, int] = {}  # noqa: RUF012
    turn: str = "start"
    lines_in_turn: int = 0
    last_ms: int = 0
    # The key of the last closing line that is logged.
    closed: str = ""


class _State(msgspec.Struct, omit_defaults=True):
    # By the agent's own id.
    sessions: dict[str, _SessionState] = {}
    tasks: Tasks = {}
    # By the checksum of a subagent's task: when it was given, in epoch ms.
    task_times: dict[int, int] = {}


def read(reading: Reading) -> Iterator[Batch]:
    state, source = reading.state(_State), reading.source
    yield from _Session(reading, source.key, source.path, state).read_file()
    for path in store.subagent_files(source.path) if reading.known_start(source.key) else ():
        yield from _Session(reading, f"{source.key}/{Path(path).stem}", path, state).read_file()


class _Session(SessionBuilder):
    tools = ToolTable(
        {
            "shell": "shell",
            "read": "read readfile",
            "edit": "write strreplace delete applypatch editnotebook",
            "search": "grep rg glob ls semanticsearch",
            "web": "websearch webfetch",
            "subagent": "task subagent",
            "todo": "todowrite",
            "plan": "createplan",
            "question": "askquestion",
            "wait": "await awaitshell",
        },
        path_arguments=("path", "file_path", "target_notebook"),
    )

    def __init__(self, reading: Reading, native_id: str, path: str, state: _State) -> None:
        self.state = state.sessions.setdefault(native_id, _SessionState())
        super().__init__(reading, native_id, self.state, state.tasks)
        self._path, self._task_times = path, state.task_times
        self._was_read_before = bool(self.start)
        self._closing_offset: Optional[int] = None

    def read_file(self) -> Iterator[Batch]:
        tail = Tail[_Line](self.reading, self._path, self.state.position, LineDecoder(_Line))
        yield from self.read(tail, self._translate)
        # The next turn is written over the closing line.
        if self._closing_offset is not None:
            tail.rewind(self._closing_offset)

    def _translate(self, line: _Line) -> None:
        state, content = self.state, field_of(line.message, "content")
        self._closing_offset = self.tail.offset if line.type == "turn_ended" else None
        if line.type == "turn_ended":
            self._close_turn(line)
        elif line.role == "user":
            self._open_turn(text_of_blocks(content))
        else:
            state.lines_in_turn += 1
            self._go_to(f"{state.turn}.{state.lines_in_turn}", None)
            if line.role != "assistant":
                self.unknown("record", line.type or line.role, None, self.tail.text)
                return
            blocks = content if isinstance(content, list) else [{"type": "text", "text": content}]
            for place, block in enumerate(blocks):
                self._add_block(block, f"{place}-{checksum(repr(block)):x}")

    def _open_turn(self, text: str) -> None:
        state, found = self.state, _QUERY.search(text)
        context = text[: found.start()] + text[found.end() :] if found else ""
        typed = found[1] if found else _TIMESTAMP.sub("", text).strip()
        count = state.prompts[checksum(text)] = state.prompts.get(checksum(text), 0) + 1
        state.turn, state.lines_in_turn = f"{checksum(text):x}-{count}", 0
        self._go_to(state.turn, _sent_ms(context or text) or self._guess_ms(typed), typed)
        if found or not typed.startswith("<"):
            self.prompt(typed)
            self.harness("injected", _TIMESTAMP.sub("", context).strip(), ":context")
        else:
            self.harness("injected", typed)

    def _close_turn(self, line: _Line) -> None:
        state = self.state
        key = f"{state.turn}.{state.lines_in_turn}:end"
        if self.start and key != state.closed:
            state.closed = key
            self.at(from_ms(state.last_ms), key)
            if line.status == "aborted":
                self.event("interrupted", {"messageId": key.removesuffix(":end")})
            elif line.status == "error":
                self.event("error", {"error": str(line.error or "")})

    def _guess_ms(self, prompt: str) -> int:
        """Date a prompt that has no time: by the call that gave it, or else by its file."""
        if self.is_subagent and (given := self._task_times.get(checksum(prompt.strip()))):
            return given
        file = os.stat(self._path)
        if self._was_read_before:
            return int(file.st_mtime * 1000)
        folder = os.stat(os.path.dirname(self._path))
        is_own_folder = Path(self._path).parent.name == Path(self._path).stem
        born = getattr(file, "st_birthtime", folder.st_mtime if is_own_folder else file.st_mtime)
        return int(min(born, file.st_mtime) * 1000)

    def _go_to(self, key: str, at_ms: Optional[int], task: str = "") -> None:
        state = self.state
        at_ms = at_ms or state.last_ms or self._guess_ms(task)
        state.last_ms = max(at_ms, state.last_ms + 1)
        self.at(from_ms(state.last_ms), key)
        if not self.start:
            root = self.reading.known_start(self.reading.source.key)
            cwd = root.cwd if root else working_folder(self.reading, self._path)
            self.begin(self.time, cwd, task=task)

    def _add_block(self, block: Any, name: str) -> None:
        kind = field_of(block, "type")
        if kind == "text":
            text = text_of_blocks([block]).removesuffix(_NO_REASONING).rstrip()
            self.reply(text, self.key, f":{name}")
        elif kind == "thinking":
            self.reasoning(text_of_blocks(block.get("thinking")), self.key, f":{name}")
        elif kind == "tool_use":
            self._add_call(self.new_call(name, str(block.get("name")), block.get("input")))
        else:
            self.unknown("block", kind, None, suffix=f":{name}")

    def _add_call(self, call: ToolCall) -> None:
        given = call.input or {}
        self.records.append(call)
        if call.tool == "CallMcpTool":
            set_mcp_server(call, str(given.get("server")), str(given.get("toolName")))
        elif call.family == "subagent":
            self.note_task(call, task := given.get("prompt"))
            self._task_times[checksum(str(task).strip())] = self.state.last_ms
        elif call.family == "todo" and isinstance(listed := given.get("todos"), list):
            items = (todo(*(field_of(x, k) for k in ("id", "content", "status"))) for x in listed)
            is_whole = not given.get("merge")
            self.records += todos_event(call, items, is_whole=is_whole, needs_result=False)
        elif call.family == "edit":
            self.records += self._changes(call, given)
        self.note_file(call)

    def _changes(self, call: ToolCall, given: dict[str, Any]) -> list[FileChange]:
        if call.tool == "ApplyPatch":
            patch = str(given.get("input") or given.get("patch"))
            call.file = main_file(patched_files(patch, self.cwd))
            return list(changes_in_patch(call, patch, self.cwd))
        if not call.file:
            return []
        if call.tool == "Write":
            return [self.whole_file(call, given.get("contents") or given.get("content") or "")]
        if call.tool == "Delete":
            return [file_change(call, call.file, "deleted", None)]
        old, new = (str(given.get(name) or "") for name in ("old_string", "new_string"))
        return [file_change(call, call.file, "modified", diff_of_replacement(old, new))]


def _sent_ms(text: str) -> Optional[int]:
    """Read `<timestamp>Friday, Oct 2, 2026, 10:24 AM (UTC-4)</timestamp>`."""
    if not (found := _TIMESTAMP.search(text)):
        return None
    month, day, year, hour, minute, half, sign, zone_hours, zone_minutes = found.groups("0")
    zone = timedelta(hours=int(sign + zone_hours), minutes=int(sign + zone_minutes))
    date = int(year), _MONTHS.index(month) + 1, int(day)
    try:
        sent = datetime(
            *date, int(hour) % 12 + 12 * (half == "P"), int(minute), 0, 0, timezone(zone)
        )
        return to_ms(plausible(sent))
    except ValueError:
        return None
