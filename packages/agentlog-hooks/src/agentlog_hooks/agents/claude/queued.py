"""Prompts typed while the agent works, in releases that record them only in their queue.

Each `queue-operation` line is one step. `enqueue` has the text. `dequeue` starts a new turn with
it, which writes an ordinary `user` line. `popAll` returns it to the input box. `remove` hands it
to the running turn, and only from release 2.1.97 on does an attachment line follow with the text.

The queue also holds the client's own notifications, and a `remove` does not say what it removed.
A running turn takes every waiting prompt at once, so each of them counts as delivered, unless a
`dequeue` or `popAll` claims it before the conversation goes on.
"""

import re
from datetime import datetime
from typing import Optional

import msgspec

from agentlog_hooks.adapting.text import checksum
from agentlog_hooks.agents.claude.calls import result_text
from agentlog_hooks.agents.claude.user_text import is_notification, text_of
from agentlog_hooks.agents.claude.wire import AttachmentLine, ConversationLine, QueueLine, UserLine

_FIRST_RELEASE_WITH_ATTACHMENTS = (2, 1, 97)
# More than anyone types during one step of the agent.
_MOST_ENTRIES = 200


class QueuedPrompt(msgspec.Struct, array_like=True):
    """A waiting prompt. A cursor must hold no text, so that is read again from `offset`."""

    offset: int
    checksum: int
    typed_at: datetime
    removed_at: Optional[datetime] = None


class PromptQueue(msgspec.Struct, omit_defaults=True):
    entries: list[QueuedPrompt] = []
    # Checksums of the prompts that were delivered last, in case an attachment repeats them.
    delivered: list[int] = []
    # True from a `dequeue` until the `user` line that it writes.
    is_sending: bool = False
    # True once the client has shown that it writes an attachment for each prompt that it removes.
    has_attachments: bool = False

    def apply(self, line: QueueLine, offset: int) -> None:
        """Follow one operation on the client's queue."""
        if self.has_attachments or not line.timestamp:
            return
        text, entries = text_of(line.content or ""), self.entries
        named = prompt_checksum(text)
        if line.operation == "enqueue":
            # A prompt with an image has no text here, but a later `dequeue` may be its own.
            if not is_notification(text):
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

    def delivered_before(self, line: ConversationLine) -> list[QueuedPrompt]:
        """Remove and return the prompts that the model had been given by this line."""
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
        return delivered

    def note_new_turn(self, at: datetime) -> None:
        """Drop older prompts if a turn did not come from the queue: a restart has emptied it."""
        if not self.is_sending:
            self.entries = [entry for entry in self.entries if entry.typed_at >= at]
        self.is_sending = False

    def note_attachment(self, line: AttachmentLine) -> bool:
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


def prompt_checksum(text: str) -> int:
    return checksum(text.strip())
