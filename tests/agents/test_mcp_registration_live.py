"""Each real client starts the server that `init --mcp` registered, in the right home folder."""

import json

import pytest

from support.clients import ClaudeCode, Codex, Copilot, Gemini, OpenCode, OpenCodeV2
from support.transcripts import Transcript

pytest.importorskip("mcp")
pytestmark = pytest.mark.client

_QUERY = {"query": "walrus"}
_CODE = 'return await tools.agentlog.search({query: "walrus"})'
CALLS = {
    ClaudeCode: {"tool": "mcp__agentlog__search", "input": _QUERY},
    Codex: {"tool": "search", "namespace": "mcp__agentlog", "input": _QUERY},
    Copilot: {"tool": "agentlog-search", "input": _QUERY},
    Gemini: {"tool": "mcp_agentlog_search", "input": _QUERY},
    OpenCode: {"tool": "agentlog_search", "input": _QUERY},
    OpenCodeV2: {"tool": "execute", "input": {"code": _CODE}},
}
# These ask the model before their servers have started. Such a call waits for ours.
_LIST = 'return await tools.opencode.list_mcp_resources({server: "agentlog"})'
WAITS = {
    Codex: [{"tool": "list_mcp_resources", "input": {"server": "agentlog"}}],
    # It adds a server's tools a moment after it has connected.
    OpenCodeV2: [
        {"tool": "execute", "input": {"code": _LIST}},
        {"tool": "shell", "input": {"command": "sleep 3"}},
    ],
}


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("client_class", CALLS)
def test_the_client_finds_an_earlier_session(sandbox, client_class, shared):
    sandbox.env["AGENTLOG_HOME"] = str(sandbox.folder / "moved home")
    earlier = Transcript(sandbox).prompt("pick a name").reply("We call it walrus.")
    sandbox.run("sync")
    earlier.path.unlink()
    blocks = (*WAITS.get(client_class, ()), CALLS[client_class], {"text": "Found."})
    steps = [{"blocks": [block]} for block in blocks]
    script = {"turns": [{"when": "look it up", "steps": steps}]}
    with client_class(sandbox.home, sandbox.repo, script, env=sandbox.env) as client:
        client.trust_folder()
        options = ["--shared"] if shared else []
        client.execute("agentlog", "init", "--mcp", "--agent", client.command, *options)
        if isinstance(client, OpenCode):
            client.stub_npm()
        if not shared:
            # As when an editor starts it.
            del client.env["AGENTLOG_HOME"]
            client.env["PATH"] = f"{client.scratch / 'bin'}:/usr/bin:/bin"
        client.run("look it up")
        answer = [reply for reply in client.script.served if reply.kind == "turn"][-1]
        assert earlier.id in json.dumps(answer.request.body)
    assert "Removed the MCP server" in sandbox.run("stop").stdout
    left = [path for path in sandbox.repo.rglob("*") if path.is_file() and ".git" not in path.parts]
    assert [path for path in left if b'"mcp"' in path.read_bytes()] == []
