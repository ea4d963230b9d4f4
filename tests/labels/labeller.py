"""A stand-in for a model's judgement, and a history that has work for every task."""

import json

from support.timed_log import TimedLog

CORRECTION = {
    "reaction": "correction",
    "about": "last turn",
    "target": "tools",
    "reach": "project",
    "steps": [1],
    "rule": "Use pnpm, not npm.",
    "topic": "package manager",
}
# A task reads only its own fields, so one answer suits them all.
ANSWER = {
    "purpose": "run a script or program",
    "failure": "environment",
    "cause": "tool fault",
    "goal": "fix a bug",
    "secondGoal": "none",
    "summary": "Mend the login form",
    "outcome": "done",
    "outcomeNote": "Says that it works",
    "act": "task",
    "reactions": [],
    "reply": ["unverified", "admits"],
    "replyQuote": "It works now",
}


def records_of(request):
    return [json.loads(line) for line in request.user.split("\n")]


def answering(changes=lambda record: {}):
    """Return an answerer that gives `ANSWER`, but for what `changes` returns for a record."""

    def answer(request):
        return json.dumps({r["tag"]: {**ANSWER, **changes(r)} for r in records_of(request)})

    return answer


def sent(server):
    return [record for request in server.requests for record in records_of(request)]


def full_session(sandbox, native="main"):
    log = TimedLog(sandbox, native).prompt(1, "fix the login form").reply(2, text="looking")
    log.shell(3, 4, "./frobnicate --all", exit_code=3, result="the flux is wrong")
    log.shell(5, 6, "git status")
    log.call(7, 8, "Frob", "error", input={"knob": 7}, result="the knob came off")
    log.reply(9, text="I used npm.")
    return log.prompt(20, "no, use pnpm").reply(21, text="Sorry. It works now.")


def small_sessions(sandbox, count):
    """Return sessions whose prompts are `job 0`, `job 1`..., the last the newest."""
    return [TimedLog(sandbox, f"s{n}").prompt(n + 1, f"job {n}").reply(n + 2) for n in range(count)]


def stored(sandbox, name):
    query = f"SELECT record_id, value FROM label WHERE labeller != 'rules' AND name = '{name}'"
    return dict(sandbox.sql(query))


def outcomes(sandbox):
    return [outcome for (outcome,) in sandbox.sql("SELECT outcome FROM label_run ORDER BY id")]
