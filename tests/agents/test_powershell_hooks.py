"""On Windows, clients give a hook's line to PowerShell. Here that is PowerShell 7 on Linux."""

import json
import subprocess

import pytest

from support import conda

pytestmark = pytest.mark.client

SETTINGS = {
    "claude": ".claude/settings.local.json",
    "gemini": ".gemini/settings.json",
    "qwen": ".qwen/settings.json",
}


@pytest.mark.parametrize("agent", SETTINGS)
def test_each_line_passes_the_payload_and_prints_nothing(sandbox, agent):
    sandbox.run("init", "--agent", agent)
    events = json.loads((sandbox.repo / SETTINGS[agent]).read_text())["hooks"].values()
    lines = {hook["command"] for groups in events for group in groups for hook in group["hooks"]}
    programs, seen = sandbox.folder / "bin", sandbox.folder / "seen"
    programs.mkdir()
    powershell = conda.install("powershell", "7")
    env = {**sandbox.env, "PATH": f"{programs}:/usr/bin:/bin", "POWERSHELL_TELEMETRY_OPTOUT": "1"}
    env.update(POWERSHELL_UPDATECHECK="Off", DOTNET_ROOT=str(powershell.parent / "lib/dotnet"))

    def run_all():
        for line in lines:
            command = [powershell / "pwsh", "-NoProfile", "-c", line]
            done = subprocess.run(command, env=env, input='"é"'.encode(), capture_output=True)
            assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")

    run_all()
    (programs / "agentlog").write_text(f"#!/bin/sh\necho $* $(cat) >> {seen}; echo a; exit 2\n")
    (programs / "agentlog").chmod(0o755)
    run_all()
    assert seen.read_text(encoding="utf-8").splitlines() == [f'hook {agent} "é"'] * len(lines)
