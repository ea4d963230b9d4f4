import json
import os
import subprocess
import sys

import pytest

from agentlog_writer.home.locks import append_lines

WRITER = """
import sys
from agentlog_writer import append_record
path, writer, count = sys.argv[1:]
print(flush=True)
sys.stdin.read()
for number in range(int(count)):
    # Some are longer than a pipe's or a page's atomic write.
    padding = "word " * (4000 if number % 50 == 0 else number % 40)
    append_record(path, {"type": "user_msg", "content": f"{writer} {number} {padding}"})
"""
HEADER, FIRST, SECOND = b'{"header":1}\n', b'{"record":1}\n', b'{"record":2}\n'


def test_many_processes_append_to_one_log_and_none_is_lost_torn_or_doubled(sandbox, is_long):
    writers, total = (32, 100_000) if is_long else (8, 4_000)
    log, each = sandbox.folder / "log.jsonl", total // writers
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": sandbox.env}
    processes = [
        subprocess.Popen([sys.executable, "-c", WRITER, log, str(writer), str(each)], **pipes)
        for writer in range(writers)
    ]
    # None begins until all are ready.
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.close()
    for process in processes:
        process.stdout.close()
        assert process.wait() == 0
    numbers, turns, last = {}, 0, None
    for line in log.read_bytes().splitlines():
        writer, number, *_ = json.loads(line)["content"].split()
        numbers.setdefault(int(writer), []).append(int(number))
        turns, last = turns + (writer != last), writer
    print(f"\n{writers} processes, {total:,} records, {turns:,} changes of writer")
    assert numbers == {writer: list(range(each)) for writer in range(writers)}


@pytest.mark.parametrize("kept", [*range(1, len(HEADER)), len(HEADER) + 5])
def test_a_write_that_was_cut_short_is_finished_by_its_repetition(tmp_path, kept):
    log = tmp_path / "log.jsonl"
    log.write_bytes((HEADER + FIRST)[:kept])
    append_lines(log, FIRST + SECOND, HEADER)
    assert log.read_bytes() == HEADER + FIRST + SECOND


def test_a_torn_line_of_another_record_costs_only_itself(tmp_path):
    log = tmp_path / "log.jsonl"
    log.write_bytes(b'{"other')
    append_lines(log, FIRST, HEADER)
    assert log.read_bytes() == b'{"other\n' + HEADER + FIRST


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on the size of a file")
def test_a_write_that_the_disk_takes_half_of_is_undone(tmp_path):
    log = tmp_path / "log.jsonl"
    log.write_bytes(HEADER)
    script = """
import resource, sys
from agentlog_writer.home.locks import append_lines
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
append_lines(sys.argv[1], b"x" * 200 + b"\\n")
"""
    done = subprocess.run([sys.executable, "-Bc", script, log], capture_output=True)
    assert os.fsencode(log) in done.stderr
    assert log.read_bytes() == HEADER
