"""Asking through the user's own Claude Code, reduced to one bare request."""

from __future__ import annotations

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import Optional, Union

import msgspec

from agentlog_query.labelling.model import (
    ERROR_CHARS,
    KEY_VARIABLE,
    Completion,
    Limits,
    Model,
    ModelError,
    TooLongError,
    TooSlowError,
    is_too_long,
    outcome_of,
)
from agentlog_query.labelling.protocol import Question

# Not `--json-schema`, which works by giving the model a tool, nor `--bare`, which ignores a
# subscription's sign-in. The user's settings stay, since they may name a gateway or a key helper.
_ARGUMENTS = (
    *("--print", "--output-format", "json", "--tools", "", "--strict-mcp-config"),
    *("--disable-slash-commands", "--no-session-persistence", "--setting-sources", "user"),
    # As files, since Windows cuts a command line at a newline.
    *("--settings", "settings.json", "--system-prompt-file", "instructions.txt"),
)
_SWITCHES = {
    "MAX_THINKING_TOKENS": "0",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    # Each of these would add the user's files to the request, unredacted.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS": "1",
    "CLAUDE_CODE_SAFE_MODE": "1",
}
_SETTINGS = msgspec.json.encode({"disableAllHooks": True, "env": _SWITCHES})
# With CLAUDECODE set, some releases refuse to start inside another session.
_WITHHELD_VARIABLES = ("CLAUDECODE", KEY_VARIABLE)
# Claude Code turns only a model's dated name into the id that Bedrock or Vertex knows. Foundry and
# some gateways know only the short name, so that is tried second.
_DATED_NAMES = {
    "claude-haiku-4-5": "claude-haiku-4-5-20251001",
    "claude-sonnet-4-5": "claude-sonnet-4-5-20250929",
    "claude-opus-4-5": "claude-opus-4-5-20251101",
    "claude-opus-4-1": "claude-opus-4-1-20250805",
}
_NO_CONNECTION = r"(?i)connection (?:error|refused|reset|closed)|unable to connect|timed out"


class _Usage(msgspec.Struct):
    input_tokens: int = 0
    cache_creation_input_tokens: int = 0
    cache_read_input_tokens: int = 0
    output_tokens: int = 0


class _Result(msgspec.Struct):
    type: str
    result: str = ""
    is_error: bool = False
    stop_reason: Optional[str] = None
    api_error: Optional[str] = None
    api_error_status: Optional[int] = None
    usage: _Usage = msgspec.field(default_factory=_Usage)


# With `verbose` in the user's settings, it prints a list of messages that ends with the result.
_decode = msgspec.json.Decoder(Union[_Result, list[_Result]]).decode


class ClaudeCode(Model):
    """No hook runs and no transcript is kept, so a request is never recorded as a session."""

    def __init__(self, name: str, limits: Limits) -> None:
        billing = ", billed to ANTHROPIC_API_KEY" if os.environ.get("ANTHROPIC_API_KEY") else ""
        super().__init__(name, f"through your Claude Code{billing}", limits)
        self._running: set[subprocess.Popen[bytes]] = set()
        self._lock = threading.Lock()
        self._names_to_try = [_DATED_NAMES[name], name] if name in _DATED_NAMES else [name]

    def ask(self, question: Question) -> Completion:
        failures = []
        for name in self._names_to_try:
            try:
                completion = self._ask_by_name(name, question)
            except ModelError as error:
                # Providers and releases word an unknown model in many ways, some with no status.
                if error.outcome != "failed":
                    raise
                failures.append(error)
            else:
                self._names_to_try = [name]
                return completion
        raise failures[0]

    def _ask_by_name(self, name: str, question: Question) -> Completion:
        with tempfile.TemporaryDirectory(prefix="agentlog-labels-") as folder:
            Path(folder, "settings.json").write_bytes(_SETTINGS)
            Path(folder, "instructions.txt").write_bytes(question.instructions.encode())
            with self._start(name, folder) as process:
                try:
                    printed, stderr = process.communicate(
                        question.records.encode(), self.limits.timeout_seconds
                    )
                except subprocess.TimeoutExpired:
                    raise TooSlowError from None
                finally:
                    _end(process)
                    with self._lock:
                        self._running.discard(process)
        return _completion(printed, stderr)

    def cancel(self) -> None:
        with self._lock:
            super().cancel()
            for process in self._running:
                _end(process)

    def _start(self, name: str, folder: str) -> subprocess.Popen[bytes]:
        named = os.environ.get("CLAUDE_BIN") or "claude"
        if not (program := shutil.which(named)):
            raise ModelError(
                "failed",
                f"no model to ask: {named} was not found; install Claude Code, set CLAUDE_BIN,"
                " or give --endpoint and --model",
            )
        # Its own ten retries would keep a run waiting for minutes on a dead connection.
        env = {"CLAUDE_CODE_MAX_RETRIES": "4", **os.environ, **_SWITCHES, "PWD": folder}
        with self._lock:
            if self._cancelled.is_set():
                raise ModelError("stopped", "stopped")
            process = subprocess.Popen(
                [os.path.abspath(program), *_ARGUMENTS, f"--model={name}"],
                cwd=folder,
                env={key: env[key] for key in env if key not in _WITHHELD_VARIABLES},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                # Ctrl+C is for us alone: a client that it killed would look like a failure.
                start_new_session=True,
            )
            self._running.add(process)
        return process


def _end(process: subprocess.Popen[bytes]) -> None:
    """End its whole group, since `claude` may be a script that starts the real one."""
    if sys.platform == "win32":
        process.kill()
    elif process.returncode is None:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)


def _completion(printed: bytes, stderr: bytes) -> Completion:
    try:
        decoded = _decode(printed)
        result = decoded[-1] if isinstance(decoded, list) else decoded
    except (msgspec.DecodeError, UnicodeDecodeError, IndexError):
        said = (stderr or printed).decode(errors="replace").strip()[:ERROR_CHARS]
        raise ModelError(
            "failed", f"claude gave no result ({said}); check that `claude -p hi` works"
        ) from None
    usage, status, message = result.usage, result.api_error_status, result.result[:ERROR_CHARS]
    # A refusal is about one batch's content, so it counts as an answer that is of no use.
    if not result.is_error or result.stop_reason == "refusal":
        cached = usage.cache_creation_input_tokens + usage.cache_read_input_tokens
        return Completion(result.result, usage.input_tokens + cached, usage.output_tokens)
    if is_too_long(status, message):
        raise TooLongError(message)
    outcome = outcome_of(status, message)
    if not status and (
        result.api_error == "connection_failed" or re.search(_NO_CONNECTION, message)
    ):
        outcome = "unreachable"
    raise ModelError(outcome, f"claude said: {message}")
