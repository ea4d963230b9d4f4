"""Time the web page's answers: python -m benchmarks.web --size 2GB"""

import argparse
import re
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from html import unescape

from benchmarks.history import SIZES, History
from benchmarks.tables import duration, print_table
from support.sandbox import Sandbox
from support.timed_log import TimedLog
from web.served import serving

MESSAGES = 10_000
REPEATS = 5
# As many connections as a browser opens to one host.
CONNECTIONS = 6
_MISSING_PANEL = re.compile(r'data-src="([^"]+)" aria-busy')


def write_long_session(sandbox):
    log = TimedLog(sandbox, "tenthousand")
    for number in range(MESSAGES // 10):
        at = 100 * number
        log.prompt(at, f"Step {number}: make the tests pass")
        for step in range(1, 10):
            text = f"Trying **this** next:\n\n```python\nrun(step={step})\n```"
            log.reply(at + 10 * step, text=text, model="claude-sonnet-4-5")
            log.shell(at + 10 * step, at + 10 * step + 5, f"pytest -q -k case_{step}")
    return log.id


def load(site, path):
    """Return the seconds until the page has come, and until all its panels have."""

    def fetch(address):
        answer = site.ask(address)
        assert answer.status == 200 and 'class="problem"' not in answer.text, address
        return answer.text

    start = time.perf_counter()
    missing = _MISSING_PANEL.findall(fetch(path))
    answered = time.perf_counter() - start
    with ThreadPoolExecutor(CONNECTIONS) as pool:
        list(pool.map(fetch, map(unescape, missing)))
    return answered, time.perf_counter() - start


def measure(site, rare_word, session, long_session, last_day, month_before):
    pages = {
        "Dashboard, 30 days": f"/?since={month_before}&until={last_day}",
        "Dashboard, all time": "/?range=all",
        "Sessions": "/sessions",
        "Search, rare word": f"/sessions?q={rare_word}",
        "Search, commonest word": "/sessions?q=the",
        "Session of median length": f"/sessions/{session}",
        "Session of 10,000 messages": f"/sessions/{long_session}",
        "Its last message": f"/sessions/{long_session}?end=1",
        "Usage": "/usage",
        "Problem calls": "/calls?only=problem",
        "Files": "/files",
    }
    for name, path in pages.items():
        first = load(site, path)
        again = statistics.median(load(site, path)[1] for _ in range(REPEATS))
        yield [name, *map(duration, (*first, again))]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.web", description=__doc__)
    parser.add_argument("--size", choices=SIZES, default="200MB")
    size = parser.parse_args().size
    with tempfile.TemporaryDirectory() as folder:
        sandbox = Sandbox(folder)
        history = History(sandbox.home, size, seed=1)
        sandbox.run("sync")
        days = sandbox.sql(
            "SELECT date(at, 'unixepoch'), date(at, 'unixepoch', '-29 days')"
            " FROM (SELECT max(started_at) / 1000 AS at FROM session)"
        )[0]
        sessions = f"claude:{history.median_session}", write_long_session(sandbox)
        with serving(sandbox.home, sandbox.env) as site:
            # The server's first look at the agents' folders is part of its start.
            time.sleep(2)
            rows = measure(site, history.rare_word, *sessions, *days)
            header = ["Page", "First answer", "First, with every panel", "Repeated, whole"]
            print_table(f"The web page with the {size} history", header, rows)


if __name__ == "__main__":
    main()
