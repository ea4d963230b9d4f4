"""No secret in a written record reaches any of agentlog's files."""

import json
import re
import subprocess
import sys
from pathlib import Path
from random import Random

from redaction.made_up import fill

GUIDE = Path(__file__).parents[2] / "docs" / "secrets.md"


def append_in_a_new_process(sandbox, **record):
    script = (
        "import agentlog_writer, json, sys\n"
        "agentlog_writer.append_record(sys.argv[1], json.load(sys.stdin))"
    )
    log = sandbox.agentlog_home / "sessions" / "session.jsonl"
    command = [sys.executable, "-c", script, str(log)]
    subprocess.run(command, input=json.dumps(record).encode(), env=sandbox.env, check=True)


def test_a_password_written_to_a_secret_file_is_known_to_later_processes(sandbox):
    password = fill("{a14}7", Random(1))[0]
    command = f"echo DB_PASSWORD={password} >> .env"
    append_in_a_new_process(sandbox, type="tool_call", tool="Bash", input={"command": command})
    append_in_a_new_process(sandbox, type="user_msg", content=f"Log in with {password}.")
    call, prompt = sandbox.records()
    assert call.input == {"command": "echo [REDACTED:secret-file] >> .env"}
    assert prompt.content == "Log in with [REDACTED:password]."
    assert sandbox.files_holding(password) == []


def test_the_patterns_in_the_guide_work(sandbox):
    example = re.search(r"```json\n(.*)\n```", GUIDE.read_text("utf-8"))[1]
    sandbox.configure(**json.loads(example))
    content = fill("acme_{a32} Door code: 4711", Random(2))[0]
    append_in_a_new_process(sandbox, type="user_msg", content=content)
    assert sandbox.records()[0].content == "[REDACTED:custom] Door code: [REDACTED:custom]"
