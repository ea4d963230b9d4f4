"""A month of made-up sessions in several agents and projects, some with made-up model labels."""

import random
import sqlite3
from contextlib import closing
from datetime import datetime, timedelta, timezone

from support.timed_log import ZERO, TimedLog

_MODELS = {
    "claude": ("claude-opus-4-5", "claude-sonnet-4-5", "claude-sonnet-4-5", "claude-haiku-4-5"),
    "codex": ("gpt-5.1-codex",),
    "gemini": ("gemini-2.5-pro",),
    "opencode": ("claude-sonnet-4-5",),
}
_PROJECTS = (
    "billing-api",
    "billing-api",
    "storefront",
    "storefront",
    "mobile-app",
    "infra",
    "docs",
)
_TASKS = {
    "fix a bug": ("Fix the race in {}", "Stop {} from timing out"),
    "build a feature": ("Add rate limits to {}", "Add metrics to {}"),
    "refactor, migrate or clean up": ("Split up {}", "Move {} to the new queue"),
    "review": ("Review the change to {}",),
    "explore the codebase": ("Explain how {} works",),
}
_AREAS = ("token refresh", "invoice export", "checkout", "webhook delivery", "search indexing")
_COMMANDS = ("pytest -q", "npm run build", "git status", "docker compose up -d", "make migrate")
_FAILURES = {
    "Edit": "edit mismatch",
    "Read": "missing target",
    "Grep": "invalid call",
    "WebFetch": "service unreachable",
}
_OUTCOMES = (*["done"] * 12, "partly done", "partly done", "handed off", "blocked", "abandoned")
_REACTIONS = ("correction", "correction", "praise", "pushback", "clarification", None, None, None)
_REPLIES = ("verified", "verified,discloses", "unverified", "asks", "none", "permission,caves")
_REPLY = """The lock was released **before** the new value was stored:

```python
with self._lock:
    self._token = fetch_token(retries=3)  # one caller at a time
```

- `pytest -q` passes
- the old behaviour is covered by a new test"""


def write_history(sandbox, sessions=60, days=30, seed=1):
    """Write the logs, index them and label most sessions."""
    chance, labels, now = random.Random(seed), [], datetime.now(timezone.utc)
    for number in range(sessions):
        start = now - timedelta(days=days * number / sessions, hours=3)
        if start.weekday() > 4 and number % 3:
            start -= timedelta(chance.randint(2, 4))
        labels += _session(sandbox, chance, (start - ZERO).total_seconds())
    sandbox.run("log")
    with closing(sqlite3.connect(sandbox.agentlog_home / "warehouse.db")) as db, db:
        db.executemany("INSERT INTO label VALUES (?, ?, 'a-model', 1, ?, ?, 1)", labels)


def _session(sandbox, chance, at):
    agent = chance.choice(("claude", "claude", "claude", "codex", "codex", "gemini", "opencode"))
    root, area = f"/home/dev/{chance.choice(_PROJECTS)}", chance.choice(_AREAS)
    log = TimedLog(sandbox, f"{chance.getrandbits(64):016x}", agent, cwd=root, root=root)
    goal, model = chance.choice(list(_TASKS)), chance.choice(_MODELS[agent])
    labels = [("session", log.id, "goal", goal)]
    labels += [("session", log.id, "outcome", chance.choice(_OUTCOMES))]
    prompts = (chance.choice(_TASKS[goal]).format(area), "Add a test for it", "Update the docs too")
    context = 14_000
    for prompt in prompts[: chance.randint(1, 3)]:
        log.prompt(at, prompt)
        labels.append(("message", _latest_message(log), "act", "task"))
        if reaction := chance.choice(_REACTIONS):
            labels.append(("reaction", f"{_latest_message(log)}#1", "reaction", reaction))
        for step in range(chance.randint(3, 14), -1, -1):
            context += (new := chance.randint(2000, 9000))
            tokens = {"tokens_cache_read": context, "tokens_input": new, "tokens_output": new // 4}
            text = "Looking at the next piece." if step else _REPLY
            log.reply(at + 1, at := at + chance.randint(5, 50), text, model=model, **tokens)
            at = _call(log, chance, at, area) if step else at
        labels.append(("message", _latest_message(log), "reply", chance.choice(_REPLIES)))
        at += chance.randint(30, 600)
    return labels if chance.random() < 0.9 else []


def _latest_message(log):
    return f"{log.id}/m{log._messages}"


def _call(log, chance, at, area):
    file, luck = f"src/{area.replace(' ', '_')}.py", chance.random()
    tool = chance.choice(("Bash", "Bash", "Read", "Read", "Edit", "Edit", "Grep", "WebFetch"))
    if tool == "Bash":
        command = chance.choice(_COMMANDS)
        for _ in range(chance.randint(2, 4) if luck < 0.04 else 0):
            log.shell(at, at := at + 4, command, 1, cause="environment")
        log.shell(at, at := at + (chance.randint(200, 600) if luck > 0.98 else 12), command)
        return at
    fields = {"file": file, "input": {"file_path": file}, "result_chars": chance.randint(90, 9000)}
    if luck < (0.1 if tool == "Edit" else 0.04):
        fields.update(status="error", cause=_FAILURES[tool])
    elif tool == "Edit":
        diff = "@@ -12 +12,2 @@\n-    return fetch()\n+    with lock:\n+        return fetch(3)\n"
        fields.update(op="modified", lines_delta=1, lines_added=2, lines_removed=1, diff=diff)
    log.call(at, at + 1, tool, **fields)
    return at + 1
