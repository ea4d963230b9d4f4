"""Capture an agent's history, then print the CPU seconds and the records: captures.py AGENT"""

import sys
import time

from agentlog_hooks.agents import find_agent
from agentlog_hooks.capture import Capturer

store = find_agent(sys.argv[1]).store
start, capturer = time.process_time(), Capturer()
captures = [capturer.capture(source) for source in store.sources(None)]
seconds = time.process_time() - start
assert not any(captured.damaged or captured.unknown for captured in captures)
print(seconds, sum(captured.records for captured in captures))
