"""What the user typed, where reading one line takes something from an earlier one."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Optional

from agentlog_format import HarnessMsg, Record, UserMsg
from agentlog_hooks.agents.claude import user_text
from agentlog_hooks.agents.claude.queued import Queue, checksum
from agentlog_hooks.agents.claude.side_lines import attachment_records
from agentlog_hooks.agents.claude.wire import (
    AttachmentLine,
    ConversationLine,
    Message,
    QueueLine,
    UserLine,
)


class InputState(Queue, omit_defaults=True):
    # Where the line of the last `!` command begins.
    shell_line: Optional[int] = None
    # Until the model replies: the checksum of a request typed after a slash command. In older
    # releases /plan sends nothing, so the user enters the same words again.
    request: Optional[int] = None


class Inputs:
    def __init__(
        self, state: InputState, config_folder: Path, lines_at: Callable[[int], Iterable[object]]
    ) -> None:
        self._state, self._config_folder, self._lines_at = state, config_folder, lines_at

    def take_queue_operation(self, line: QueueLine, offset: int) -> None:
        self._state.take(line, offset)

    def queued_before(self, line: ConversationLine) -> Iterator[Record]:
        """Yield what the queue had handed to the running turn by this line."""
        for entry in self._state.delivered_before(line):
            for queued in self._lines_at(entry.offset):
                if isinstance(queued, QueueLine):
                    as_line = UserLine(
                        timestamp=entry.typed_at,
                        uuid=f"queued-{entry.offset}",
                        cwd=line.cwd,
                        git_branch=line.git_branch,
                        message=Message(content=queued.content or ""),
                    )
                    yield from user_text.queued_records(as_line, self._config_folder)

    def attached(self, line: AttachmentLine) -> Iterator[Record]:
        if not self._state.note_attachment(line):
            yield from attachment_records(line, self._config_folder)

    def typed(self, line: UserLine, offset: int, words_in_results: str) -> Iterator[Record]:
        """Yield the records for a `user` line, but for its tool results."""
        text, blocks = user_text.text_of(line.message.content), line.message.blocks
        if words_in_results:
            has_text = any(block.type == "text" for block in blocks)
            # Images that were pasted with the words follow the result as blocks.
            words = words_in_results if has_text else f"{words_in_results}\n{text}".strip()
            yield user_text.prompt(line, user_text.without_context(words))
            if not has_text:
                return
            line.uuid += ":text"
        if text.strip():
            is_with_result = any(block.type == "tool_result" for block in blocks)
            for record in user_text.user_records(line, text, self._config_folder):
                if isinstance(record, HarnessMsg):
                    self._follow_shell(record, offset)
                elif isinstance(record, UserMsg) and not is_with_result:
                    self._state.note_new_turn(line.timestamp)
                    if self._repeats_request(record):
                        continue
                yield record

    def _repeats_request(self, prompt: UserMsg) -> bool:
        state = self._state
        is_repeat = state.request is not None and state.request == checksum(prompt.content)
        state.request = checksum(prompt.content.partition(" ")[2]) if prompt.command else None
        return is_repeat

    def _follow_shell(self, message: HarnessMsg, offset: int) -> None:
        """Give output its command line, by which the policy judges it."""
        state = self._state
        if message.kind == "command" and message.content.startswith("!"):
            state.shell_line = offset
        elif message.kind == "output" and state.shell_line is not None:
            for line in self._lines_at(state.shell_line):
                if isinstance(line, UserLine):
                    message.command_line = user_text.shell_line(line)
