"""What a pull request cost, who wrote it, and its record for other tools."""

import json
import random
import re
import subprocess
import uuid
from datetime import datetime

import pytest

from docs.generated import ROOT
from remotes.team import Team, push
from support.transcripts import Transcript


def code(name, lines=5):
    return "".join(f"{name}Step({number});\n" for number in range(lines))


def spend(session, tokens, model="claude-sonnet-4-5"):
    message = f"m{uuid.uuid4().hex}"
    session.log("assistant_msg", content="On it.", message=message)
    return session.log("request", message=message, model=model, tokens_input=tokens)


def tokens(sandbox, *arguments):
    return sum(row["tokens_input"] for row in sandbox.rows("usage", *arguments))


def test_a_session_that_served_two_pull_requests_is_shared_out_by_its_turns(repo, sandbox):
    session = spend(repo.session("a", "how should login work?"), 1)
    spend(session.prompt("build it"), 10).write("login.js", code("login"))
    first = repo.commit()
    spend(session.prompt("push it"), 100).log("event", kind="push", data={"toolCallId": "c"})
    spend(session.prompt("and logout?"), 1000)
    spend(session.prompt("a draft"), 10_000).write("logout.js", code("draft"))
    spend(session.prompt("no, redo it"), 100_000).write("logout.js", code("logout"))
    second = repo.commit()
    spend(session.prompt("thanks"), 1_000_000)
    assert [tokens(sandbox, "--commit", each) for each in (first, second)] == [111, 1_111_000]
    assert tokens(sandbox, "--commit", "HEAD~2..HEAD") == tokens(sandbox)
    assert tokens(sandbox, "--commit", first, "model:opus") == 0
    (row,) = sandbox.rows("usage", "--commit", second, "--by", "session")
    assert f"${row['cost']:.2f}" in sandbox.run("brief", "--commit", second).stdout


@pytest.mark.parametrize("seed", range(3))
def test_the_parts_add_up_to_the_whole(repo, sandbox, seed):
    rng, session, commits = random.Random(seed), repo.session("a"), []
    for turn in range(12):
        spend(session.prompt(f"step {turn}"), 6000 * rng.randint(1, 99))
        for path in rng.sample(["a.js", "b.js", "c.js"], rng.randint(0, 3)):
            session.append(path, code(f"{path[0]}{turn}"))
            if rng.random() < 0.3:
                commits.append(repo.commit())
    commits.append(repo.commit())
    assert sum(tokens(sandbox, "--commit", each) for each in commits) == tokens(sandbox)


def test_work_on_another_branch_or_never_committed_is_not_the_pull_requests(repo, sandbox):
    session = repo.session("a")
    for name, spent in (("one", 1), ("two", 10)):
        repo.git("checkout", "-qB", name, "main")
        spend(session.prompt(name), spent).write(f"{name}.js", code(name))
        session.write("scratch.js", code("trial"))
        (repo.folder / "scratch.js").unlink()
        repo.commit()
    assert [tokens(sandbox, "--commit", f"main..{name}") for name in ("one", "two")] == [1, 10]


@pytest.fixture
def two_authors(repo):
    """Return a commit with 5 lines by each of two agents and 1 by a person. 2 are removed since."""
    spend(repo.session("a", user="you@example.com"), 1).write("src/a.js", code("a"))
    other = spend(repo.session("b", user="them@example.com"), 1, "gpt-5").write(
        "src/b.js", code("b")
    )
    repo.write("src/b.js", "mine();\n" + code("b"))
    commit = repo.commit()
    other.write("src/b.js", "mine();\n" + code("b", 3))
    repo.git("mv", "src/a.js", "src/c.js")
    repo.commit()
    return commit


def test_a_summary_counts_lines_written_and_still_there(sandbox, two_authors):
    for arguments, lines in ((["src"], 9), ([f"{two_authors}^..{two_authors}"], 11)):
        total, *rows = sandbox.rows("blame", "--summary", *arguments)
        assert (total["lines"], total["written"], total["remaining"]) == (lines, 10, 8)
        assert {tuple(row.values()) for row in rows} == {
            ("agent", "claude", 10, 8),
            ("model", "claude-sonnet-4-5", 5, 5),
            ("model", "gpt-5", 5, 3),
            ("user", "you@example.com", 5, 5),
            ("user", "them@example.com", 5, 3),
        }
    assert "at least 8 of the 12 lines in . (67%)" in sandbox.run("blame", "--summary").stdout
    assert sandbox.rows("blame", "--summary", "src/b.js:1-2")[0]["remaining"] == 1
    sandbox.run("blame", code=2)
    sandbox.run("blame", "--summary", "nowhere", code=1)
    sandbox.run("blame", "--summary", "main..nowhere", code=1)


def test_agent_trace_gives_each_commits_lines_or_those_at_head(repo, sandbox, two_authors):
    def export(*arguments):
        printed = sandbox.run("export", "--format", "agent-trace", *arguments).stdout
        (record,) = map(json.loads, printed.splitlines())
        assert uuid.UUID(record["id"]) and datetime.fromisoformat(record["timestamp"]).tzinfo
        assert re.fullmatch(r"\d+\.\d+\.\d+", record["version"])
        return record["vcs"], {file["path"]: file["conversations"] for file in record["files"]}

    def by(name, model, first, last):
        url, ranges = f"agentlog://session/claude:{name}", [{"start_line": first, "end_line": last}]
        return [{"url": url, "contributor": {"type": "ai", "model_id": model}, "ranges": ranges}]

    by_a = by("a", "anthropic/claude-sonnet-4-5", 1, 5)
    assert export("--commit", "HEAD~2..HEAD") == (
        {"type": "git", "revision": two_authors},
        {"src/a.js": by_a, "src/b.js": by("b", "openai/gpt-5", 2, 6)},
    )
    head = {"type": "git", "revision": repo.git("rev-parse", "HEAD")}
    assert export("claude:a") == (head, {"src/c.js": by_a})


def test_the_manuals_ci_step_prints_a_pull_requests_brief(tmp_path):
    team = Team(tmp_path)
    you = team.member("you")
    you.git("checkout", "-qb", "topic")
    Transcript(you).prompt("add a login").write_file("login.js", code("login")).reply("Added.")
    (you.repo / "login.js").write_text(code("login"))
    you.git("add", "login.js")
    you.git("commit", "-qm", "Add login")
    you.git("push", "-q", "origin", "topic")
    push(you)
    job = team.member("job", init=False)
    job.git("checkout", "-q", "--detach", "origin/topic")
    page = (ROOT / "docs" / "pull-requests.md").read_text(encoding="utf-8")
    (recipe,) = re.findall(r"^```bash\n(.*?)^```", page, re.M | re.S)
    env = {**job.env, "BASE": "main"}
    printed = subprocess.check_output(["bash", "-ec", recipe], cwd=job.repo, env=env, text=True)
    assert "> add a login" in printed and "Add login" in printed
    assert "Agents wrote at least 5 of the 5 lines" in printed
