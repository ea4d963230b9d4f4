"""`why` gives the request, the agent's words, the diff and the commit behind a line or a file."""

import pytest

from support.edited_repository import Session
from support.transcripts import Transcript, add_log

LOGIN = "function login(user) {\n  const token = sign(user);\n  return token;\n}\n"


def test_a_line_is_traced_to_its_prompt_and_commit(repo, sandbox):
    session = repo.session("a", "look around").say("Seen.").prompt("add a login")
    session.say("Tokens are signed.").append("app.js", LOGIN).say("Login works.").prompt("thanks")
    session.say("Welcome.")
    commit = repo.commit("Add login")
    repo.replace("app.js", "port", "address")
    repo.commit()
    (row,) = sandbox.rows("why", "app.js:5")
    assert (row["session"], row["agent"], row["lines"]) == ("claude:a", "claude", [5])
    assert (row["explanation"], row["conclusion"]) == ("Tokens are signed.", "Login works.")
    shown = sandbox.run("why", "app.js:5").stdout
    for part in ("add a login", "Tokens are signed.", "+  const token", f"{commit[:8]} Add login"):
        assert part in shown


def test_a_range_gives_each_change_once(repo, sandbox):
    repo.session("a").append("app.js", LOGIN)
    repo.session("b").replace("app.js", "sign(user)", "sign(user, key)")
    rows = sandbox.rows("why", "app.js:2-99")
    assert [(r["short_id"], r["lines"], r["commit"]) for r in rows] == [
        ("a", [4, 6, 7], None),
        ("b", [5], None),
    ]
    assert "lines 4, 6-7" in sandbox.run("why", "app.js:2-99").stdout
    unknown = sandbox.run("why", "app.js:1")
    assert unknown.stdout == "" and "No logged change" in unknown.stderr


def test_a_merged_change_names_its_own_commit(repo, sandbox):
    repo.git("checkout", "-qb", "topic")
    repo.session("a").append("app.js", LOGIN)
    commit = repo.commit()
    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", "--no-ff", "--no-edit", "topic")
    assert sandbox.rows("why", "app.js:5")[0]["commit"] == commit


@pytest.mark.parametrize(
    ("reply", "is_bare"),
    [
        ("yes, go on", True),
        ("OK!", True),
        ("Sounds good, do it", True),
        ("yes, but sign it", False),
    ],
)
def test_a_bare_yes_gives_the_request_it_answers(repo, sandbox, reply, is_bare):
    session = repo.session("a", "add a login").say("Shall I?")
    session.log("harness_msg", kind="command", content="/model opus")
    session.prompt(reply).append("app.js", LOGIN)
    (row,) = sandbox.rows("why", "app.js:5")
    assert (row["prompt"], row["go_ahead"]) == (
        ("add a login", reply) if is_bare else (reply, None)
    )
    assert sandbox.rows("blame", "app.js")[4]["prompt"] == row["prompt"]


def test_a_slash_command_is_a_request(repo, sandbox):
    session = repo.session("a").say("Done.").log("harness_msg", kind="command", content="/fix 12")
    session.log("harness_msg", content="Fix the issue").say("Fixing.").append("app.js", LOGIN)
    assert sandbox.rows("why", "app.js:5")[0]["prompt"] == "/fix 12"


def test_an_imported_subagent_also_gives_the_users_prompt(sandbox):
    parent = Transcript(sandbox).prompt("secure the app")
    child = parent.subagent("a1b2c3d4e5").prompt("write the login").write_file("login.js", LOGIN)
    parent.reply("Done.").prompt("something else")
    (sandbox.repo / "login.js").write_text(LOGIN)
    sandbox.run("sync")
    (row,) = sandbox.rows("why", "login.js:2")
    assert (row["session"], row["prompt"]) == (child.id, "write the login")
    assert row["user_prompt"] == "secure the app"


def test_a_files_history_is_newest_first_and_follows_renames(repo, sandbox):
    repo.session("a").append("app.js", LOGIN)
    first = repo.commit()
    repo.git("mv", "app.js", "server.js")
    repo.commit()
    repo.session("x").write("app.js", "another(file);\n")
    repo.session("b").replace("server.js", "  return token;\n", "")
    second = repo.commit()
    repo.session("c").append("server.js", "start(80);\n")
    rows = sandbox.rows("why", "server.js")
    assert [(r["short_id"], r["commit"]) for r in rows] == [
        ("c", None),
        ("b", second),
        ("a", first),
    ]
    assert "Only the first 2" in sandbox.run("why", "server.js", "--limit", 2).stderr


def test_a_change_with_no_diff_is_history_even_of_a_file_that_is_gone(sandbox):
    add_log(sandbox)
    (row,) = sandbox.rows("why", "src/auth.ts")
    assert (row["prompt"], row["lines_delta"]) == ("refactor the auth module to use JWT", 42)
    assert "did you mean src/auth.ts" in sandbox.run("why", "src/auht.ts", code=1).stderr
    assert "did you mean src/auth.ts" in sandbox.run("why", "auth.ts:3", code=1).stderr


def test_a_long_diff_is_shown_around_the_line(repo, sandbox):
    repo.session("a").write("long.js", "".join(f"step({n});\n" for n in range(1, 200)))
    shown = sandbox.run("why", "long.js:120").stdout
    assert "+step(120);" in shown and "+step(1);" not in shown
    assert "+step(1);" in sandbox.run("why", "long.js:120", "--full").stdout


@pytest.mark.parametrize("lines", ["0", "3-2", "4"])
def test_lines_that_the_file_lacks_are_wrong_usage(repo, sandbox, lines):
    assert "line" in sandbox.run("why", f"app.js:{lines}", code=2).stderr


def test_logged_paths_and_text_stay_text(repo, sandbox):
    session = repo.session("a", "red \x1b[31m\x1b]0;title\x07").append(
        "app.js", "say('\x1b[2J');\n"
    )
    for former in ("--output=written", "../outside", "nul\0", ":(glob)*"):
        session.log("file_change", file="app.js", op="modified", lines_delta=0, moved_from=former)
        session.change(former, "@@ -x +99999999999999999999 @@\n+say('\x1b[2J');\n@@\n?")
    repo.git("checkout", "-qb", "topic")
    repo.commit()
    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", "--no-ff", "--no-edit", "topic")
    for arguments in (["why", "app.js"], ["blame", "app.js"], ["log", "--commit", "HEAD"]):
        shown = sandbox.run(*arguments).stdout
        assert "red" in shown and "\x1b" not in shown
    assert not list(sandbox.folder.rglob("written"))


def test_a_forks_bare_yes_answers_the_request_that_it_copied(repo, sandbox):
    repo.session("a", "add a login").say("Shall I?")
    fork = Session(repo, "b", {}).log(
        "user_msg", id="claude:a-1", origin="claude:a", content="add a login"
    )
    fork.prompt("yes").append("app.js", LOGIN)
    assert sandbox.rows("why", "app.js:5")[0]["prompt"] == "add a login"
