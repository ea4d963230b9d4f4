"""What the user typed, where a line can only be understood together with an earlier one."""

from collections.abc import Callable, Iterable
from typing import Optional

from agentlog_format import HarnessMsg, UserMsg
from agentlog_hooks.adapting.text import split_context
from agentlog_hooks.agents.claude.queued import PromptQueue, prompt_checksum
from agentlog_hooks.agents.claude.user_text import CONTEXT_TAGS, ClaudeBuilder, tagged, text_of
from agentlog_hooks.agents.claude.wire import ConversationLine, Message, QueueLine, UserLine

# Returns what the line that begins at an offset holds.
LinesAt = Callable[[int], Iterable[object]]


class InputState(PromptQueue, omit_defaults=True):
    # Where the line of the last `!` command begins.
    shell_line: Optional[int] = None
    # Until the model replies: the checksum of a request typed after a slash command. In older
    # releases /plan sends nothing, so the user enters the same words again.
    request: Optional[int] = None

    def add_queued(self, out: ClaudeBuilder, line: ConversationLine, lines_at: LinesAt) -> None:
        """Add the prompts that the queue had handed to the running turn by this line."""
        for entry in self.delivered_before(line):
            for queued in lines_at(entry.offset):
                if isinstance(queued, QueueLine):
                    typed = UserLine(timestamp=entry.typed_at, message=Message(), cwd=line.cwd)
                    typed.uuid, typed.git_branch = f"queued-{entry.offset}", line.git_branch
                    out.begin(typed)
                    out.queued_text(text_of(queued.content or ""))

    def add_answers(self, out: ClaudeBuilder, line: UserLine, words: str) -> bool:
        """Add the user's words from a line's results. Return whether it has text of its own too."""
        has_text = any(block.type == "text" for block in line.message.blocks)
        if not has_text:
            # Images that were pasted with the words follow the result as blocks.
            words = f"{words}\n{text_of(line.message.content)}".strip()
        out.prompt(split_context(words, CONTEXT_TAGS)[1])
        out.key += ":text"
        return has_text

    def add_typed(self, out: ClaudeBuilder, line: UserLine, offset: int, lines_at: LinesAt) -> None:
        """Add the records for a `user` line, but for its tool results."""
        text, before = text_of(line.message.content), len(out.records)
        if text.strip():
            out.user_line(line, text)
        has_result = any(block.type == "tool_result" for block in line.message.blocks)
        for record in out.records[before:]:
            if isinstance(record, HarnessMsg):
                self._link_shell_output(record, offset, lines_at)
            elif isinstance(record, UserMsg) and not has_result:
                self.note_new_turn(line.timestamp)
                if self._repeats_request(record):
                    out.records.pop()

    def _repeats_request(self, prompt: UserMsg) -> bool:
        is_repeat = self.request is not None and self.request == prompt_checksum(prompt.content)
        self.request = prompt_checksum(prompt.content.partition(" ")[2]) if prompt.command else None
        return is_repeat

    def _link_shell_output(self, message: HarnessMsg, offset: int, lines_at: LinesAt) -> None:
        """Give output its command line, by which the privacy policy judges it."""
        if message.kind == "command" and message.content.startswith("!"):
            self.shell_line = offset
        elif message.kind == "output" and self.shell_line is not None:
            for line in lines_at(self.shell_line):
                if isinstance(line, UserLine):
                    message.command_line = tagged(text_of(line.message.content), "bash-input")
