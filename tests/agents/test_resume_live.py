"""Each real client reopens a session with the folder and the arguments that `resume` prints."""

import json
import shlex

import pytest

from support.clients import ClaudeCode, Codex, Copilot, Gemini, OpenCode, OpenCodeV2

pytestmark = pytest.mark.client


@pytest.mark.parametrize("client_class", [ClaudeCode, Codex, Copilot, Gemini, OpenCode, OpenCodeV2])
def test_the_client_goes_on_with_that_session_and_not_its_latest(sandbox, client_class):
    prompts = ("about a walrus", "about a narwhal", "and once more")
    turns = [{"when": each, "steps": [{"blocks": [{"text": "Noted."}]}]} for each in prompts]
    with client_class(sandbox.home, sandbox.repo, {"turns": turns}, env=sandbox.env) as client:
        client.trust_folder()
        if isinstance(client, OpenCode):
            client.stub_npm()
        client.run(prompts[0])
        client.run(prompts[1])
        sandbox.run("sync")
        (first,) = sandbox.rows("log", "walrus")
        line = sandbox.run("resume", first["session"]).stdout
        cd, folder, then, program, *arguments = shlex.split(line)
        assert (cd, then, program) == ("cd", "&&", client.command)
        client.run(prompts[2], *arguments, cwd=folder)
        answer = [reply for reply in client.script.served if reply.kind == "turn"][-1]
    sent = json.dumps(answer.request.body)
    assert prompts[0] in sent and prompts[1] not in sent
    sandbox.run("sync")
    assert [row["session"] for row in sandbox.rows("log", '"once more"')] == [first["session"]]
