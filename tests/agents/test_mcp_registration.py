"""`init --mcp` adds the server to each agent's settings, and `stop` leaves them as they were."""

import json

import pytest

pytest.importorskip("mcp")

FILES = {
    "claude": ".mcp.json",
    "copilot": ".mcp.json",
    "codex": ".codex/config.toml",
    "gemini": ".gemini/settings.json",
    "opencode": ".opencode/opencode.json",
}
USERS_OWN = [
    ("claude", b'{\n\t"mcpServers": {\n\t\t"docs": {"command": "docs-server"}\n\t}\n}\n'),
    ("claude", b'\xef\xbb\xbf{\r\n  "mcpServers": {"docs": {"command": "d"}}\r\n}'),
    ("gemini", b'{\n  // Easier on the eyes.\n  "theme": "dark",\n}\n'),
    ("opencode", b'{"model": "opus", "mcp": {"docs": {"type": "remote"}}}'),
    ("codex", b'# Ours.\nmodel = "gpt-5"\n\n[mcp_servers.docs]\ncommand = "docs-server"\n'),
    ("codex", b'\xef\xbb\xbfmodel = "gpt-5"\r\n'),
]


def init(sandbox, agent, *options, **run_options):
    return sandbox.run("init", "--mcp", "--agent", agent, *options, **run_options)


def saved(sandbox, agent, content):
    path = sandbox.repo / FILES[agent]
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("agent", FILES)
def test_a_new_file_stays_out_of_git_and_goes_with_stop(sandbox, agent):
    moved = {"AGENTLOG_HOME": str(sandbox.folder / "moved")}
    assert f"MCP server in {FILES[agent]}" in init(sandbox, agent, env=moved).stdout
    assert f'"{moved["AGENTLOG_HOME"]}"' in (sandbox.repo / FILES[agent]).read_text()
    assert sandbox.git("status", "--porcelain") == "?? .gitignore\n"
    assert sandbox.rows("status", env=moved)[0]["mcp_files"] == [FILES[agent]]
    sandbox.run("stop", env=moved)
    assert not (sandbox.repo / FILES[agent]).exists()


@pytest.mark.parametrize(("agent", "content"), USERS_OWN)
def test_the_users_file_gets_no_path_of_this_machine_and_is_restored(sandbox, agent, content):
    path = saved(sandbox, agent, content)
    init(sandbox, agent)
    registered = path.read_bytes()
    assert b'"mcp"' in registered and str(sandbox.folder).encode() not in registered
    init(sandbox, agent)
    assert path.read_bytes() == registered
    sandbox.run("stop")
    assert path.read_bytes() == content


def test_sharing_takes_this_machines_paths_out_again(sandbox):
    init(sandbox, "codex")
    assert str(sandbox.home) in (path := sandbox.repo / FILES["codex"]).read_text()
    sandbox.run("init", "--agent", "codex", "--shared")
    assert str(sandbox.home) not in path.read_text()
    assert 'env_vars = ["AGENTLOG_HOME"]' in path.read_text()
    assert FILES["codex"] in sandbox.git("status", "--porcelain", "-uall")


def test_an_entry_that_the_user_wrote_with_other_options_stays(sandbox):
    entry = {"command": "agentlog", "args": ["mcp", "--global"]}
    path = saved(sandbox, "claude", own := json.dumps({"mcpServers": {"agentlog": entry}}).encode())
    init(sandbox, "claude")
    sandbox.run("stop")
    assert path.read_bytes() == own


@pytest.mark.parametrize(
    ("agent", "content"),
    [("claude", b'{"mcpServers": '), ("claude", b'{"mcpServers": []}'), ("codex", b"model = ")],
)
def test_a_broken_file_is_named_and_nothing_is_changed(sandbox, agent, content):
    path = saved(sandbox, agent, content)
    assert FILES[agent] in init(sandbox, agent, code=1).stderr
    assert path.read_bytes() == content and not (sandbox.repo / ".agentlog").exists()
