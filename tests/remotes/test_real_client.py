"""Two people with the real Claude Code share their sessions, and so does the manual's CI job."""

import re

import pytest

from agentlog_format import SessionEnd
from docs.generated import ROOT
from remotes.team import prompts
from support.clients import ClaudeCode, wait_until

pytestmark = pytest.mark.client


def script_that_writes(path, prompt):
    content = f"def {path.stem}(request):\n    return handle_{path.stem}(request, retries=3)\n"
    write = {"tool": "Write", "input": {"file_path": str(path), "content": content}}
    steps = [[{"text": f"It goes in {path.name}."}, write], [{"text": "Done."}]]
    return {"turns": [{"when": prompt, "steps": [{"blocks": step} for step in steps]}]}


def test_each_can_ask_why_of_the_others_lines_and_gets_a_name(team, you, teammate):
    for member, name in ((you, "login"), (teammate, "logout")):
        member.git("pull", "-q")
        script = script_that_writes(member.repo / f"{name}.py", f"add {name}")
        with ClaudeCode(member.home, member.repo, script) as claude:
            claude.trust_folder()
            claude.run(f"add {name}")
            wait_until(lambda m=member: any(isinstance(r, SessionEnd) for r in m.records()))
        member.git("add", f"{name}.py")
        member.git("commit", "-qm", f"Add {name}")
        member.git("push", "-q")
        member.run("push", "--yes")

    for asker, name, author in ((you, "logout", "Teammate"), (teammate, "login", "You")):
        asker.git("pull", "-q")
        asker.run("pull")
        (row,) = asker.rows("why", f"{name}.py:2")
        assert (row["prompt"], row["user"]) == (f"add {name}", f"{author.lower()}@example.com")
        answer = asker.run("why", f"{name}.py:2").stdout
        assert author in answer and f"It goes in {name}.py." in answer
    assert str(you.home) not in team.text()


def test_the_manuals_ci_job_has_pushed_its_session_by_the_time_it_exits(team, you):
    job = team.member("job", "--depth=1", init=False)
    (job.home / ".gitconfig").unlink()
    page = (ROOT / "docs" / "sharing.md").read_text(encoding="utf-8")
    (recipe,) = re.findall(r"^```bash\n(.*?)^```", page, re.M | re.S)
    script = script_that_writes(job.repo / "fix.py", "fix the build")

    with ClaudeCode(job.home, job.repo, script, env={"TASK": "fix the build"}) as claude:
        claude.execute("bash", "-e", "-c", recipe)
        sent = team.text()

    assert sent.count('"content":"Done."') == 1 and '"type":"session_end"' in sent
    assert "of ci@example.com" in you.run("pull").stdout
    assert prompts(you) == ["fix the build"]
