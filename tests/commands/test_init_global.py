"""`init --global` records every repository that is not stopped, into the home folder only."""

import json

from agentlog_format import UserMsg
from agentlog_format.times import now
from agentlog_hooks.agents import AGENTS
from support.clients.hooks import wait_for_hooks

EVERY_AGENT = [word for agent in AGENTS for word in ("--agent", agent.id)]


def work(sandbox, folder, prompt):
    """Write a Claude Code session of one prompt, and send the hook that ends its turn."""
    path = sandbox.home / ".claude/projects/-work" / f"{prompt}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    line = {"type": "user", "uuid": prompt, "sessionId": prompt, "cwd": str(folder)}
    line.update(timestamp=now().isoformat(), message={"role": "user", "content": prompt})
    path.write_text(json.dumps(line) + "\n")
    event = {"hook_event_name": "Stop", "session_id": prompt, "transcript_path": str(path)}
    sandbox.run("hook", "claude", input=json.dumps({**event, "cwd": str(folder)}), cwd=folder)
    wait_for_hooks(sandbox.home)


def prompts(sandbox):
    return sorted(record.content for record in sandbox.records() if isinstance(record, UserMsg))


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_repository_is_recorded_and_nothing_is_written_in_it(sandbox):
    before = files_in(sandbox.repo)
    sandbox.run("init", "--global", "--agent", "claude")
    work(sandbox, sandbox.repo, "walrus")
    assert prompts(sandbox) == ["walrus"]
    assert [row["session"] for row in sandbox.rows("log")] == ["claude:walrus"]
    assert sandbox.rows("status")[0]["recording_everywhere"]
    assert files_in(sandbox.repo) == before


def test_a_stopped_repository_and_its_clones_are_left_out(sandbox):
    sandbox.git("commit", "--allow-empty", "-qm", "Start")
    sandbox.git("remote", "add", "origin", "https://example.com/team/private.git")
    clone, other = sandbox.folder / "clone", sandbox.folder / "other"
    sandbox.git("clone", "-q", sandbox.repo, clone)
    sandbox.git("remote", "set-url", "origin", "git@example.com:team/private.git", cwd=clone)
    sandbox.git("init", "-q", other)
    sandbox.run("stop")
    sandbox.run("init", "--global", "--agent", "claude")
    for folder in (sandbox.repo, clone, other):
        work(sandbox, folder, folder.name)
    assert prompts(sandbox) == ["other"]


def test_a_folder_that_is_no_repository_is_not_recorded(sandbox):
    sandbox.run("init", "--global", "--agent", "claude")
    work(sandbox, sandbox.home, "walrus")
    assert prompts(sandbox) == []


def test_stop_global_restores_every_agents_settings(sandbox):
    own = sandbox.home / ".claude/settings.json"
    own.parent.mkdir()
    own.write_text('{\n  "model": "opus"\n}\n')
    sandbox.run("init", "--global", *EVERY_AGENT)
    assert all(agent.user_hook_files() for agent in AGENTS)
    installed = files_in(sandbox.home)
    sandbox.run("init", "--global", *EVERY_AGENT)
    assert files_in(sandbox.home) == installed
    sandbox.run("stop", "--global")
    left = {path for path in files_in(sandbox.home) if sandbox.agentlog_home not in path.parents}
    assert left == {own} and own.read_text() == '{\n  "model": "opus"\n}\n'
    work(sandbox, sandbox.repo, "walrus")
    assert prompts(sandbox) == []


def test_a_repository_with_its_own_init_goes_on_after_stop_global(sandbox):
    sandbox.run("init", "--agent", "claude")
    sandbox.run("init", "--global", "--agent", "claude")
    sandbox.run("stop", "--global")
    work(sandbox, sandbox.repo, "walrus")
    assert prompts(sandbox) == ["walrus"]
