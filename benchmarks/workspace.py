"""A scratch home with no network, in which whole processes are timed and weighed."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from support.clients.network import private_network

STOPWATCH = [sys.executable, "-IS", Path(__file__).with_name("stopwatch.py")]
SAMPLE_SECONDS = 0.005


class RunFailedError(Exception):
    """A command failed or gave a wrong answer, so its time would mean nothing."""


@dataclass
class Run:
    seconds: float
    memory: int
    output: str

    def expect(self, text):
        if text not in self.output:
            raise RunFailedError(f"expected {text!r} in this output: {self.output[:500]}")
        return self


@contextmanager
def open_workspace():
    with tempfile.TemporaryDirectory() as folder, private_network() as network:
        yield Workspace(Path(folder).resolve(), network)


class Workspace:
    def __init__(self, folder, network):
        self.folder = folder
        self.home = folder / "home"
        self.home.mkdir()
        self._prefix = network.prefix
        self._env = {"HOME": str(self.home), "PATH": os.defpath, "LANG": "C.UTF-8", **network.env}

    def run(self, *command, env=None, cwd=None, weigh=False, beside=()):
        """Time a command. `weigh` slows it, to add up its processes' memory and those `beside`."""
        report, output = self.folder / "report", self.folder / "output"
        process = self.start(*STOPWATCH, report, *command, env=env, cwd=cwd, output=output)
        together = _peak_memory(process, beside) if weigh else 0
        status = process.wait()
        text = output.read_text(encoding="utf-8", errors="replace")
        if status:
            raise RunFailedError(f"{' '.join(map(str, command))} exited {status}: {text[-500:]}")
        seconds, largest = report.read_text().split()
        # Samples can miss the peak of a short run; the kernel's figure for one process cannot.
        return Run(float(seconds), max(together, int(largest) + _resident(beside)), text)

    def start(self, *command, output, env=None, cwd=None):
        with output.open("wb") as file:
            return subprocess.Popen(
                [*self._prefix, *command],
                cwd=cwd or self.home,
                env={**self._env, **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
            )


def disk_used(folder):
    """Bytes in allocated blocks, so that small files cost what they do on disk."""
    return sum(path.lstat().st_blocks * 512 for path in folder.rglob("*"))


def _peak_memory(stopwatch, beside):
    peak, root = 0, psutil.Process(stopwatch.pid)
    while stopwatch.poll() is None:
        peak = max(peak, _resident([*root.children(recursive=True), *beside]))
        time.sleep(SAMPLE_SECONDS)
    return peak


def _resident(processes):
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total
