"""Append prompts through the writer, then print the rate: appends.py append_record|Session COUNT"""

import sys
import time
from pathlib import Path

from agentlog_writer import Session, append_record


def to_a_named_log(content):
    append_record("log.jsonl", {"type": "user_msg", "content": content})


api, count = sys.argv[1], int(sys.argv[2])
append = Session("benchmark").user if api == "Session" else to_a_named_log
prompts = [
    f"Rename the handler in src/api/route_{number}.py, then run the tests and report what fails."
    for number in range(count)
]
start = time.perf_counter()
for prompt in prompts:
    append(prompt)
seconds = time.perf_counter() - start
logs = list(Path().rglob("*.jsonl"))
assert sum(log.read_bytes().count(b"Rename the handler") for log in logs) == count
print(count / seconds)
