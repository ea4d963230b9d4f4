"""What the user typed, where a line can only be understood together with an earlier one.

Some releases record a prompt that is typed while the agent works only in their queue. Each
`queue-operation` line is one step. `enqueue` has the text. `dequeue` starts a new turn with
it, which writes an ordinary `user` line. `popAll` returns it to the input box. `remove` hands it
to the running turn, and only from release 2.1.97 on does an attachment line follow with the text.

The queue also holds the client's own notifications, and a `remove` does not say what it removed.
A running turn takes every waiting prompt at once, so each of them counts as delivered, unless a
`dequeue` or `popAll` claims it before the conversation goes on.
"""

import re
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any, Optional

import msgspec

from agentlog_format import HarnessMsg, UserMsg
from agentlog_hooks.adapting.text import checksum
from agentlog_hooks.agents.claude import wire
from agentlog_hooks.agents.claude.builder import NOTIFICATIONS, ClaudeBuilder, tagged, text_of
from agentlog_hooks.agents.claude.calls import result_text
from agentlog_hooks.agents.claude.wire import ConversationLine, QueueLine, UserLine

# Returns what the line that begins at an offset holds of one type.
LinesAt = Callable[[int, type], Iterable[Any]]

_FIRST_RELEASE_WITH_ATTACHMENTS = (2, 1, 97)
# More than anyone types during one step of the agent.
_MOST_ENTRIES = 200


class QueuedPrompt(msgspec.Struct, array_like=True):
    """A waiting prompt. A cursor must hold no text, so that is read again from `offset`."""

    offset: int
    checksum: int
    typed_at: datetime
    removed_at: Optional[datetime] = None


class InputState(msgspec.Struct, omit_defaults=True):
    entries: list[QueuedPrompt] = []
    # Checksums of the prompts that were delivered last, in case an attachment repeats them.
    delivered: list[int] = []
    # True from a `dequeue` until the `user` line that it writes.
    is_sending: bool = False
    # True once the client has shown that it writes an attachment for each prompt that it removes.
    has_attachments: bool = False
    # Where the line of the last `!` command begins.
    shell_line: Optional[int] = None
    # Until the model replies: the checksum of a request typed after a slash command. In older
    # releases /plan sends nothing, so the user enters the same words again.
    request: Optional[int] = None

    def apply(self, line: QueueLine, offset: int) -> None:
        """Follow one operation on the client's queue."""
        if self.has_attachments or not line.timestamp:
            return
        text, entries = text_of(line.content or ""), self.entries
        named = prompt_checksum(text)
        if line.operation == "enqueue":
            # A prompt with an image has no text here, but a later `dequeue` may be its own.
            if not text.startswith(NOTIFICATIONS):
                entries.append(QueuedPrompt(offset, named, line.timestamp))
                del entries[:-_MOST_ENTRIES]
        elif line.operation == "remove":
            for entry in entries:
                if not text or entry.checksum == named:
                    entry.removed_at = entry.removed_at or line.timestamp
        elif line.operation == "dequeue":
            self.is_sending = True
            if entries:
                entries.remove(next((e for e in entries if not e.removed_at), entries[0]))
        elif line.operation.startswith("pop"):
            others = (e for e in entries if e.removed_at or line.operation != "popAll")
            self.entries = [entry for entry in others if entry.checksum != named]

    def add_queued(self, out: ClaudeBuilder, line: ConversationLine, read: LinesAt) -> None:
        """Add the prompts that the queue had handed to the running turn by this line."""
        # A response's lines can be written after a `remove` that they came before.
        is_input = type(line) is UserLine
        delivered = [
            entry
            for entry in self.entries
            if entry.removed_at and (is_input or entry.removed_at <= line.timestamp)
        ]
        if delivered:
            self.entries = [entry for entry in self.entries if entry not in delivered]
            self.delivered = [entry.checksum for entry in delivered]
        for entry in delivered:
            for queued in read(entry.offset, QueueLine):
                typed = UserLine(timestamp=entry.typed_at, message=wire.Message(), cwd=line.cwd)
                typed.uuid, typed.git_branch = f"queued-{entry.offset}", line.git_branch
                out.begin(typed)
                out.queued_text(text_of(queued.content or ""))

    def note_attachment(self, line: wire.AttachmentLine) -> bool:
        """Take an attached prompt off the queue. Return True if the queue has already given it."""
        if not self.has_attachments:
            release = tuple(map(int, re.findall(r"\d{1,9}", line.version or "")))
            if not release or release >= _FIRST_RELEASE_WITH_ATTACHMENTS:
                self.entries, self.has_attachments = [], True
        if line.attachment.type != "queued_command":
            return False
        attached = prompt_checksum(result_text(line.attachment.prompt))
        is_repeat = attached in self.delivered
        self.entries = [entry for entry in self.entries if entry.checksum != attached]
        self.delivered = [each for each in self.delivered if each != attached]
        return is_repeat

    def add_typed(self, out: ClaudeBuilder, line: UserLine, offset: int, read: LinesAt) -> None:
        """Add the records for a `user` line, but for its tool results."""
        text, before = text_of(line.message.content), len(out.records)
        if text.strip():
            out.user_line(line, text)
        has_result = any(block.type == "tool_result" for block in line.message.blocks)
        for record in out.records[before:]:
            if isinstance(record, HarnessMsg):
                self._link_shell_output(record, offset, read)
            elif isinstance(record, UserMsg) and not has_result:
                if not self.is_sending:
                    # The turn did not come from the queue, so a restart has emptied that.
                    self.entries = [e for e in self.entries if e.typed_at >= line.timestamp]
                self.is_sending = False
                if self._repeats_request(record):
                    out.records.pop()

    def _repeats_request(self, prompt: UserMsg) -> bool:
        is_repeat = self.request is not None and self.request == prompt_checksum(prompt.content)
        self.request = prompt_checksum(prompt.content.partition(" ")[2]) if prompt.command else None
        return is_repeat

    def _link_shell_output(self, message: HarnessMsg, offset: int, read: LinesAt) -> None:
        """Give output its command line, by which the privacy policy judges it."""
        if message.kind == "command" and message.content.startswith("!"):
            self.shell_line = offset
        elif message.kind == "output" and self.shell_line is not None:
            for line in read(self.shell_line, UserLine):
                message.command_line = tagged(text_of(line.message.content), "bash-input")


def prompt_checksum(text: str) -> int:
    return checksum(text.strip())
