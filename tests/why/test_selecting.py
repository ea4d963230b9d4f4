"""`--file` and `--commit` find the sessions behind files and commits."""

import pytest

from support.transcripts import Transcript


def code(name):
    return "".join(f"{name}Step({number});\n" for number in range(5))


def test_a_file_may_be_relative_absolute_a_folder_or_a_glob(repo, sandbox):
    files = {"a": "src/auth.js", "b": "src/deep/[id].ts", "c": "auth.js", "d": "src2/auth.js"}
    for name, path in files.items():
        repo.session(name).write(path, code(name))
    for typed, folder, expected in [
        ("src/auth.js", ".", "a"),
        ("auth.js", "src", "a"),
        ("../auth.js", "src", "c"),
        ("src/auth.js", "src2", "a"),
        (sandbox.repo / "src" / "auth.js", ".", "a"),
        ("src/", ".", "ab"),
        (".", "src", "ab"),
        (".", ".", "abcd"),
        ("*.js", ".", "acd"),
        ("src/**/*.js", ".", "a"),
        ("src/deep/[id].ts", ".", "b"),
        ("sr", ".", ""),
    ]:
        assert repo.listed("--file", typed, cwd=sandbox.repo / folder) == expected, typed
    assert repo.listed("--file", sandbox.repo / "src", cwd=sandbox.home) == "ab"
    assert repo.listed("file:src/*.ts", cwd=sandbox.home) == "b"
    assert {row["session"] for row in sandbox.rows("search", "prompt", "--file", "src2")} == {
        "claude:d"
    }


def test_a_file_is_followed_through_gits_renames_and_logged_ones(repo):
    repo.session("a").write("old/one.js", code("a"))
    repo.commit()
    repo.git("mv", "old", "lib")
    repo.commit()
    repo.session("b").rename("lib/one.js", "lib/two.js")
    repo.session("c").append("lib/two.js", "more();\n")
    assert repo.listed("--file", "old/one.js") == "abc"
    repo.session("x").write("old/one.js", code("x"))
    for typed in ("lib/two.js", "lib", "lib/*.js"):
        assert repo.listed("--file", typed) == "abc"


def test_a_session_that_started_above_the_repository_counts(sandbox):
    session = Transcript(sandbox, cwd=sandbox.folder).prompt("go up")
    session.write_file("repo/a.js", code("a"))
    (sandbox.repo / "a.js").write_text(code("a"))
    sandbox.run("sync")
    assert {row["session"] for row in sandbox.rows("blame", "a.js")} == {session.id}


def test_a_commit_or_range_lists_the_sessions_in_it(repo):
    repo.session("a").append("app.js", code("a"))
    first = repo.commit()
    repo.git("checkout", "-qb", "topic")
    repo.session("x").append("app.js", code("discarded")).write("new.js", code("b"))
    repo.git("checkout", "app.js")
    repo.git("clean", "-qf")
    repo.session("b").write("new.js", code("b"))
    repo.session("c").replace("app.js", "aStep(1);\n", "")
    repo.commit()
    repo.session("d").change("logo.png", None, "created")
    repo.write("logo.png", "\0")
    repo.commit()
    assert repo.listed("--commit", first) == "a"
    assert repo.listed("--commit", "HEAD~") == "bc"
    assert repo.listed("--commit", "main..HEAD") == "bcd"
    assert repo.listed("--commit", "HEAD..HEAD") == ""
    assert repo.listed("--commit", "main..", "--file", "new.js") == "b"
    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", "--squash", "topic")
    repo.commit()
    assert repo.listed("--commit", "HEAD") == "bcd"


def test_a_command_that_edits_and_commits_is_behind_its_commit(repo):
    session = repo.session("a").log("tool_call", id="sh", tool="Bash")
    repo.replace("app.js", "listen", "open")
    repo.commit()
    diff = "@@ -2,1 +2,1 @@\n-  server.listen(port);\n+  server.open(port);"
    change = {"file": "app.js", "op": "modified", "lines_delta": 0, "diff": diff}
    session.log("file_change", call="sh", via="snapshot", **change)
    assert (repo.listed("--commit", "HEAD"), repo.authors("app.js")) == ("a", ".a.")


@pytest.mark.parametrize("revision", ["nothing", "--all", "app.js", "HEAD:app.js"])
def test_what_is_no_commit_is_refused(repo, sandbox, revision):
    assert "no commit" in sandbox.run("log", f"--commit={revision}", code=1).stderr


def test_a_session_in_a_worktree_that_is_gone_counts(sandbox):
    session = Transcript(sandbox, cwd=sandbox.repo / ".claude" / "worktrees" / "topic")
    session.prompt("add it").write_file("src/a.js", code("a"))
    (sandbox.repo / "src").mkdir()
    (sandbox.repo / "src" / "a.js").write_text(code("a"))
    sandbox.run("sync")
    for arguments in (["blame", "src/a.js"], ["log", "--file", "src"]):
        assert {row["session"] for row in sandbox.rows(*arguments)} == {session.id}


def test_a_pull_requests_context_is_one_export(repo, sandbox):
    repo.session("a").append("app.js", code("a"))
    repo.commit()
    repo.git("checkout", "-qb", "topic")
    repo.session("b").append("app.js", code("b"))
    repo.commit()
    exported = sandbox.run("export", "--commit", "main..topic", "--format", "markdown").stdout
    assert "the prompt of b" in exported and "the prompt of a" not in exported
