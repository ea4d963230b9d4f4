"""Each set of questions, with the scratch home that holds the sessions they ask about."""

import json
import os
import re
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from agentlog_writer.home import Home

_KEPT_VARIABLES = ("PATH", "SYSTEMROOT")


class Question(NamedTuple):
    home: Home
    text: str
    # The short ids of the sessions that answer it; none if it is off topic.
    answers: set
    # Half of each set was used to choose the ranking's constants.
    is_held_out: bool


def import_sessions(source, scratch):
    """Import a home folder's history with the real command, and return the home that holds it."""
    scratch.mkdir()
    env = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
    subprocess.run(
        [sys.executable, "-m", "agentlog_cli", "sync", "--from", str(source.resolve())],
        cwd=scratch,
        env={**env, "HOME": str(scratch), "USERPROFILE": str(scratch)},
        stdout=sys.stderr,
        check=True,
    )
    return Home(scratch / ".agentlog")


def written_questions(name, home):
    lines = Path(__file__).with_name(f"{name}_questions.txt").read_text("utf-8").splitlines()
    rows = (line.split(" ", 1) for line in lines if not line.startswith("#"))
    return [
        Question(home, text, {answer} - {"-"}, number % 2 == 1)
        for number, (answer, text) in enumerate(rows)
    ]


def locomo_questions(folder, scratch):
    """Give each LoCoMo conversation a home, and return the questions that name their evidence.

    LoCoMo is by Maharana et al., 2024: https://github.com/snap-research/locomo
    """
    questions = []
    for number, path in enumerate(sorted(folder.rglob("*.json"))):
        conversation, home = json.loads(path.read_text("utf-8")), Home(scratch / path.stem)
        for name, turns in conversation.items():
            if found := re.fullmatch(r"session_(\d+)", name):
                _write_session(home, found[1], conversation[f"{name}_date_time"], turns)
        for each in conversation["qa"]:
            if answers := set(re.findall(r"D(\d+):", " ".join(each["evidence"]))):
                questions.append(Question(home, each["question"], answers, number % 2 == 1))
    return questions


def _write_session(home, session, date_time, turns):
    """Write each turn as a prompt, `Speaker: text`, at the session's date."""
    started = datetime.strptime(date_time, "%I:%M %p on %d %B, %Y").astimezone()
    records = [{"type": "session_start", "agent": "locomo", "session": session}]
    records += ({"type": "user_msg", "content": f"{t['speaker']}: {t['text']}"} for t in turns)
    lines = (
        json.dumps({"v": 1, "t": (started + timedelta(seconds=n)).isoformat(), **record}) + "\n"
        for n, record in enumerate(records)
    )
    home.sessions.mkdir(parents=True, exist_ok=True)
    path = home.sessions / f"{started:%Y-%m-%d_%H%M%S}000000_{session}.jsonl"
    path.write_text("".join(lines), "utf-8")
