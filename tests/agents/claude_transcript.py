"""Claude Code transcripts written line by line, for what no recording holds."""

import json
from datetime import datetime, timedelta, timezone
from itertools import count

from agents.account import Account
from agents.conformance import capture_all

_LONG_AGO = datetime(2025, 6, 1, tzinfo=timezone.utc)
_numbers = count(1)


class Transcript:
    """Each method appends one line and returns it. `common` goes into every spoken line."""

    def __init__(self, home, session="origin", *, file=None, **common):
        self.home, self.lines = home, []
        self.path = home / ".claude/projects/-srv-app" / f"{file or session}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.common = {"sessionId": session, "cwd": "/srv/app", **common}
        self.clock = lambda: _LONG_AGO + timedelta(seconds=next(_numbers))

    def append(self, line):
        self.lines.append(line)
        with self.path.open("ab") as stream:
            stream.write((line if isinstance(line, bytes) else json.dumps(line).encode()) + b"\n")
        return line

    def spoken(self, kind, **fields):
        stamp = {"uuid": f"u{next(_numbers)}", "timestamp": self.clock().isoformat()}
        return self.append({"type": kind, **stamp, **self.common, **fields})

    def user(self, content, **fields):
        return self.spoken("user", message={"content": content}, **fields)

    def prompt(self, text):
        prompt_id = f"p{next(_numbers)}"
        return self.user(text, promptId=prompt_id, turnPromptId=prompt_id)

    def reply(self, *content):
        blocks = [{"type": "text", "text": c} if isinstance(c, str) else c for c in content]
        usage = {"input_tokens": 10, "output_tokens": 1}
        message = {"id": f"m{next(_numbers)}", "model": "m", "content": blocks, "usage": usage}
        return self.spoken("assistant", message=message)

    def call(self, call_id, tool, **arguments):
        return self.reply({"type": "tool_use", "id": call_id, "name": tool, "input": arguments})

    def result(self, call_id, text="ok", *, is_error=False, **fields):
        block = {"type": "tool_result", "tool_use_id": call_id, "content": text}
        return self.user([{**block, "is_error": is_error}], **fields)

    def fork(self, session, *, style="--fork-session"):
        """Copy the history as `--fork-session`, `/branch` or release `2.1.63` does."""
        fork, own = Transcript(self.home, session), self.common["sessionId"]
        for line in self.lines:
            marks = {}
            if style != "2.1.63":
                marks["sessionId"] = session
                if line["type"] == "assistant":
                    marks["requestSessionId"] = line.get("requestSessionId", own)
                else:
                    marks["promptId"] = f"first-of-{session}"
            if style == "/branch":
                marks["forkedFrom"] = {"sessionId": own}
            fork.append({**line, **marks})
        return fork

    def capture(self, *, final=True):
        """Capture every transcript in the home, and return what the home's logs then say."""
        capture_all("claude", final=final)
        return Account(self.home / ".agentlog")
