"""Each real client reopens a session with the folder and the arguments that `resume` prints."""

import json
import shlex

import pytest

from support.clients import CLIENTS, Cline, OldClaudeCode, OpenCode, wait_until

pytestmark = pytest.mark.client


@pytest.mark.parametrize("client_class", [each for each in CLIENTS if each is not OldClaudeCode])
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
        if client_class is Cline:
            with client.terminal(*arguments, cwd=folder) as terminal:
                terminal.wait_for("Noted.")
                terminal.submit(prompts[2])
                wait_until(lambda: terminal.screen.count("Noted.") == 2)
                terminal.exit()
        else:
            client.run(prompts[2], *arguments, cwd=folder)
        answer = [reply for reply in client.script.served if reply.kind == "turn"][-1]
    sent = json.dumps(answer.request.body)
    assert prompts[0] in sent and prompts[1] not in sent
    sandbox.run("sync")
    assert [row["session"] for row in sandbox.rows("log", '"once more"')] == [first["session"]]
