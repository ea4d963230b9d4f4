"""A client's terminal UI, in a tmux server of its own."""

import secrets
import shlex
import time
from collections import Counter

from support.needs import need_program
from support.waiting import wait_until

# A key that follows text at once is taken for part of a paste, and a new dialog ignores it.
TYPING_PAUSE_SECONDS = 0.4


class Terminal:
    """Types at a running client and reads its screen."""

    def __init__(self, client, command, cwd):
        self._client = client
        self._command = command
        self._cwd = cwd
        socket = client.scratch / f"tmux-{secrets.token_hex(4)}"
        self._tmux_command = [need_program("tmux"), "-u", "-f", "/dev/null", "-S", socket]

    def __enter__(self):
        keep_last_screen = ["set-option", "-g", "remain-on-exit", "on", ";"]
        session = ["new-session", "-d", "-x", "200", "-y", "100"]
        command = "exec " + shlex.join(map(str, self._command))
        self._tmux(*keep_last_screen, *session, command)
        return self

    def __exit__(self, *error):
        self._tmux("kill-server")

    @property
    def screen(self):
        """What is shown, with what has scrolled away."""
        return self._tmux("capture-pane", "-p", "-J", "-S", "-").rstrip()

    @property
    def pid(self):
        """The client's process id."""
        return int(self._tmux("display-message", "-p", "#{pane_pid}"))

    def submit(self, text):
        """Type a prompt or a command such as `/clear`, and press Enter."""
        before = self._lines_with(text)
        self._tmux("send-keys", "-l", "--", text)
        # A busy client would otherwise read the text and the Enter together, as one paste.
        self._wait(lambda: self._lines_with(text) - before, f"{text!r} was not echoed", 60)
        self.press("Enter")

    def press(self, *keys):
        """Press keys by their tmux names, such as `Escape`, `Down` or `C-u`."""
        time.sleep(TYPING_PAUSE_SECONDS)
        self._tmux("send-keys", *keys)

    def wait_for(self, text, timeout=60):
        self._wait(lambda: text in self.screen, f"{text!r} never appeared", timeout)

    def exit(self, timeout=60):
        """Leave as a user does, and wait for the client to end."""
        self.submit(self._client.exit_command)
        self._wait(self._has_ended, "the client did not exit", timeout)

    def _lines_with(self, text):
        return Counter(line for line in self.screen.split("\n") if text in line)

    def _has_ended(self):
        return self._tmux("display-message", "-p", "#{pane_dead}").strip() == "1"

    def _wait(self, condition, complaint, timeout):
        wait_until(condition, timeout, lambda: f"{complaint}:\n{self.screen}")

    def _tmux(self, *args):
        return self._client.execute(*self._tmux_command, *args, cwd=self._cwd).stdout
