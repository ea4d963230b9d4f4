"""From the turns of a VS Code chat to records. A response is logged once its turn is over."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, Optional

import msgspec

from agentlog_format import FileChange, Request, ToolCall
from agentlog_format.times import FIRST_MS, LAST_MS, from_ms
from agentlog_hooks.adapting.calls import refusal_event, set_mcp_server
from agentlog_hooks.adapting.patch_text import main_file, patched_files
from agentlog_hooks.adapting.reading import Batch, Reading
from agentlog_hooks.adapting.sessions import SessionBuilder, SessionState
from agentlog_hooks.adapting.text import checksum
from agentlog_hooks.adapting.todos import whole_list_event
from agentlog_hooks.adapting.wire import count_without, decode_or_none, field_of
from agentlog_hooks.agents.vscode import calls, wire
from agentlog_hooks.agents.vscode.chat_file import path_of, read_chat, workspace_folder

# Of the file's format. A chat does not name the editor's release.
TESTED_VERSION = "3"

_CALL = "toolInvocationSerialized"
# Parts that only the chat's window needs, or whose facts are read from elsewhere.
_KNOWN_PARTS = frozenset(
    f"""
    {_CALL} autoModeResolution clearToPreviousToolInvocation codeblockUri command confirmation
    disabledClaudeHooks elicitation elicitationSerialized extensions externalEdit hook info
    inlineReference markdownVuln mcpServersStarting multiDiffData notebookEditGroup planReview
    prepareToolInvocation progressMessage progressTask progressTaskSerialized pullRequest
    questionCarousel systemNotification textEditGroup thinking treeData undoStop warning
    workspaceEdit
    """.split()
)


class _State(msgspec.Struct, omit_defaults=True):
    # The checksums of the turns whose prompt is logged, and of those whose response is too.
    prompted: set[int] = set()
    answered: set[int] = set()
    title: int = 0
    # The whole file is read in each pass, and its damage must count once.
    damaged_lines: int = 0


def read(reading: Reading) -> Iterator[Batch]:
    state, chat = reading.state(_State), read_chat(reading.source.path)
    created, session = (
        field_of(chat.document, "creationDate"),
        _Session(reading, reading.source.key),
    )
    reading.damaged += max(chat.damaged_lines - state.damaged_lines, 0)
    state.damaged_lines = chat.damaged_lines
    for place, stored in enumerate(chat.turns):
        # A fork dates its copies so, and does not say where they are from.
        is_copy = isinstance(created, int) and stored.get("timestamp") == created + place
        is_copy = is_copy and not str(stored["requestId"]).startswith("request_")
        if is_copy or (key := checksum(str(stored["requestId"]))) in state.answered:
            continue
        try:
            turn = msgspec.convert(stored, wire.Turn)
            session.add_prompt(
                turn, _time(turn.timestamp or created), is_new=key not in state.prompted
            )
            state.prompted.add(key)
            if _is_over(turn) or place < len(chat.turns) - 1:
                state.answered.add(key)
                session.add_response(turn)
        except Exception as error:
            state.answered.add(key)
            reading.damaged += reading.is_damage(error)
    title = field_of(chat.document, "customTitle")
    if session.start and title and isinstance(title, str) and checksum(title) != state.title:
        state.title = checksum(title)
        session.at(session.start.t, f"title:{state.title:x}").title(title)
    for each in (session, *session.subagents):
        yield from each.batches()


def _is_over(turn: wire.Turn) -> bool:
    if turn.model_state:
        return turn.model_state.value in (wire.COMPLETE, wire.CANCELLED, wire.FAILED)
    return bool(turn.result or turn.is_canceled)


def _time(ms: Any) -> datetime:
    if not (isinstance(ms, (int, float)) and FIRST_MS <= ms <= LAST_MS):
        raise OverflowError
    return from_ms(ms)


class _Session(SessionBuilder):
    tools = calls.TOOLS

    def __init__(self, reading: Reading, native_id: str) -> None:
        super().__init__(reading, native_id, SessionState())
        self.subagents: list[_Session] = []

    def add_prompt(self, turn: wire.Turn, at: datetime, *, is_new: bool) -> None:
        if not self.start:
            self.begin(at, workspace_folder(self.reading.source.path))
        self.at(at, turn.request_id)
        if is_new and (turn.confirmation or turn.is_system_initiated):
            self.harness("injected", turn.message.text)
        elif is_new:
            self.prompt(turn.message.text)

    def add_response(self, turn: wire.Turn) -> None:
        result, parts, first = turn.result or wire.Result(), turn.response or [], len(self.records)
        model = turn.model_id
        if result.metadata.resolved_model and model in (None, "copilot/auto"):
            model = f"copilot/{result.metadata.resolved_model}"
        requests = self._add_rounds(turn, result.metadata, model)
        if not requests:
            self.key = f"{turn.request_id}-0"
            requests = [self.request(model)] if parts else []
            self._add_shown([part for part in parts if not part.sub_agent_invocation_id], parts)
        if requests:
            _add_counts(requests, turn, result)
        self._add_other_edits(parts, first)
        self._add_summaries(result.metadata, model)
        for place, part in enumerate(parts):
            if part.kind and part.kind not in _KNOWN_PARTS:
                self.unknown("part", part.kind, None, suffix=f":part{place}")
        error, state = result.error_details, turn.model_state and turn.model_state.value
        if turn.is_canceled or state == wire.CANCELLED or (error and error.code == "canceled"):
            self.event("interrupted", {"messageId": self.key})
        elif error:
            self.failure(error.message)

    def _add_rounds(
        self, turn: wire.Turn, metadata: wire.Metadata, model: Optional[str]
    ) -> list[Request]:
        """Add the responses as the model wrote them. A failed request leaves an empty one."""
        requests, parts = [], turn.response or []
        unmatched = [p for p in parts if p.kind == _CALL and not p.sub_agent_invocation_id]
        for number, round_ in enumerate(metadata.tool_call_rounds):
            if not (round_.response or round_.tool_calls):
                continue
            at = max(_time(round_.timestamp), self.time) if round_.timestamp else self.time
            self.at(at, f"{turn.request_id}-{number}")
            requests.append(self.request(model))
            self.reasoning(_joined(round_.thinking and round_.thinking.text), self.key, ":thinking")
            self.reply(round_.response, self.key)
            for made in round_.tool_calls:
                call = self.new_call(made.id, made.name, decode_or_none(made.arguments, object))
                stored = metadata.tool_call_results.get(made.id)
                shown = _take_shown(unmatched, made.id, call)
                self._add_call(call, stored and calls.result_text(stored), shown, parts)
        return requests

    def _add_shown(self, own: list[wire.Part], parts: list[wire.Part]) -> None:
        """Add a response of which there is only what the chat shows."""
        thoughts = (_joined(part.value) for part in own if part.kind == "thinking")
        self.reasoning("\n".join(thoughts), self.key, ":thinking")
        for place, part in enumerate(own):
            if part.kind == _CALL:
                call = self.new_call(str(place), part.tool_id, calls.shown_arguments(part))
                self._add_call(call, None, part, parts)
        self.reply("".join(map(_shown_text, own)), self.key)

    def _add_call(
        self, call: ToolCall, result: Any, shown: Optional[wire.Part], parts: list[wire.Part]
    ) -> None:
        given = call.input or {}
        _, _, server_and_name = call.tool.partition("_")
        if call.tool.startswith("mcp_") and "_" in server_and_name:
            set_mcp_server(call, *server_and_name.split("_", 1))
        elif call.family == "edit":
            files = [each["filePath"] for each in calls.replacements(given)]
            call.file = main_file([*files, *patched_files(str(given.get("input")), self.cwd)])
        calls.complete(call, result if isinstance(result, str) else None, shown)
        self.records.append(call)
        if call.cause == "rejected":
            self.records.append(refusal_event(call))
        elif call.family == "edit" and call.status == "completed":
            self.records += calls.changes_of(call, self.cwd)
        elif call.family == "subagent" and shown:
            self._add_subagent(call, shown, parts)
        self.records += whole_list_event(call, "todoList", "title")

    def _add_subagent(self, call: ToolCall, shown: wire.Part, parts: list[wire.Part]) -> None:
        """Its calls are shown among its parent's, with no results."""
        child = _Session(self.reading, f"{self.reading.source.key}/{checksum(str(call.id)):08x}")
        start = child.start or child.begin(self.time, self.cwd)
        start.parent_call, call.child = call.id, start.session_id
        start.agent_name = _joined(field_of(shown.tool_specific_data, "agentName")) or None
        child.at(self.time, "task").prompt(_joined(field_of(call.input, "prompt")))
        own = [part for part in parts if part.sub_agent_invocation_id == shown.tool_call_id]
        child.at(self.time, "work")._add_shown([part for part in own if part.kind == _CALL], [])
        answer = field_of(shown.tool_specific_data, "result") or call.result
        child.at(self.time, "answer").reply(_joined(answer), "answer")
        self.subagents.append(child)

    def _add_other_edits(self, parts: list[wire.Part], first: int) -> None:
        """Edit mode changes files without a call. The chat keeps none of the replaced text."""
        logged = (*self.records[first:], *(r for child in self.subagents for r in child.records))
        known = {r.file.replace("\\", "/").lower() for r in logged if type(r) is FileChange}
        for file in dict.fromkeys(path_of(p.uri) for p in parts if p.kind == "textEditGroup"):
            if file and file.lower() not in known:
                key = f"{self.key}:{checksum(file):x}"
                change = FileChange(t=self.time, id=key, file=file, op="modified", lines_delta=0)
                self.records.append(change)

    def _add_summaries(self, metadata: wire.Metadata, model: Optional[str]) -> None:
        key = self.key
        for place, summary in enumerate(metadata.summaries or filter(None, [metadata.summary])):
            self.at(self.time, f"{key}-summary{place}").compaction(summary.text)
            if isinstance(used := summary.usage, dict):
                request = self.request(summary.model or model)
                cached = field_of(used.get("prompt_tokens_details"), "cached_tokens")
                request.purpose, request.tokens_cache_read = "compaction", count_without(cached)
                request.tokens_input = count_without(used.get("prompt_tokens"), cached)
                request.tokens_output = count_without(used.get("completion_tokens"))
        self.key = key


def _add_counts(requests: list[Request], turn: wire.Turn, result: wire.Result) -> None:
    """Only the last request's input is recorded, so with several the counts are lower bounds."""
    last, usage, metadata = requests[-1], result.usage, result.metadata
    last.tokens_input = turn.prompt_tokens or usage.prompt_tokens or metadata.prompt_tokens
    last.tokens_output = turn.completion_tokens or usage.completion_tokens or metadata.output_tokens
    last.output_is_partial = len(requests) > 1 and bool(last.tokens_input or last.tokens_output)


def _take_shown(unmatched: list[wire.Part], model_id: str, call: ToolCall) -> Optional[wire.Part]:
    """Find a call in the chat: by its id or, as earlier releases change that, by its input."""
    for place, part in enumerate(unmatched):
        is_named = (
            bool(part.tool_call_id) and model_id.partition("__vscode")[0] == part.tool_call_id
        )
        shown = calls.shown_arguments(part)
        is_same = any(
            shown.get(k) and shown[k] == field_of(call.input, k) for k in ("command", "prompt")
        )
        if is_named or is_same or (call.tool.startswith("mcp_") and part.tool_id == call.tool):
            return unmatched.pop(place)
    return None


def _shown_text(part: wire.Part) -> str:
    if part.kind == "inlineReference":
        target = part.inline_reference
        path = path_of(field_of(target, "uri") or target) or ""
        return f"`{field_of(target, 'name') or path.rpartition('/')[2]}`"
    return "" if part.kind else _joined(part.value)


def _joined(text: Any) -> str:
    texts = text if isinstance(text, list) else [text]
    return "".join(each for each in texts if isinstance(each, str))
