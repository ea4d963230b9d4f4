"""Blame goes by content, and leaves a line blank rather than name the wrong session."""

import pytest

START = "function start(port) {\n  server.listen(port);\n}\n"
LOGIN = "function login(user) {\n  const token = sign(user);\n  audit(user);\n  return token;\n}\n"
LOGOUT = "function logout(user) {\n  revoke(user.token);\n}\n"


def test_json_has_a_row_for_every_line(repo, sandbox):
    repo.session("a", "add login").append("app.js", LOGIN)
    commit = repo.commit()
    rows = sandbox.rows("blame", "app.js")
    assert [(r["line"], r["session"]) for r in rows[2:4]] == [(3, None), (4, "claude:a")]
    assert (len(rows), rows[3]["prompt"], rows[3]["commit"]) == (8, "add login", commit)
    shown = sandbox.run("blame", "app.js").stdout.splitlines()
    assert shown[2].strip() == "3│ }"
    assert shown[3] == "a 2025-06-15 add login 4│ function login(user) {"


@pytest.mark.parametrize("landing", ["merge", "squash", "rebase"])
def test_it_survives_the_ways_a_branch_lands(repo, landing):
    repo.git("checkout", "-qb", "topic")
    repo.session("a").append("app.js", LOGIN)
    repo.commit()
    repo.session("b").replace("app.js", "audit(user)", "audit(user, token)")
    repo.git("mv", "app.js", "server.js")
    repo.commit()
    repo.git("checkout", "-q", "main")
    repo.write("app.js", "import server from './server';\n" + START)
    repo.commit()
    if landing == "rebase":
        repo.git("rebase", "-q", "main", "topic")
    else:
        how = "--squash" if landing == "squash" else "--no-edit"
        repo.git("merge", "-q", "-Xfind-renames=30%", how, "topic")
        repo.commit()
    assert repo.authors("server.js") == "....aabaa"


@pytest.mark.parametrize("commits", [False, True])
@pytest.mark.parametrize("by_agent", [False, True])
def test_moving_and_indenting_keeps_the_author(repo, commits, by_agent):
    repo.session("a").append("app.js", LOGIN)
    if commits:
        repo.commit()
    indented = "".join(f"\t{line}\n" for line in (LOGIN + START).splitlines())
    (repo.session("b") if by_agent else repo).write("app.js", f"namespace App {{\n{indented}")
    assert repo.authors("app.js") == ("b" if by_agent else ".") + "aaaaa..."


@pytest.mark.parametrize("op", ["created", "modified"])
def test_rewriting_a_whole_file_claims_only_what_is_new(repo, op):
    removed = [f"-{line}" for line in START.splitlines()] if op == "modified" else []
    added = [f"+{line}" for line in (START + LOGIN).splitlines()]
    repo.session("a").change("app.js", "\n".join(["@@", *removed, *added]), op)
    repo.write("app.js", START + LOGIN)
    assert repo.authors("app.js") == "...aaaaa"


@pytest.mark.parametrize("commits", [False, True])
def test_a_persons_equal_line_elsewhere_is_blank(repo, commits):
    repo.session("a").append("app.js", LOGIN)
    if commits:
        repo.commit()
    repo.replace("app.js", "  server", "  const token = sign(user);\n  if (token) {\n  }\n  server")
    assert repo.authors("app.js") == "......aaaaa"


@pytest.mark.parametrize("by_agent", [False, True])
def test_a_line_that_was_removed_and_typed_again_is_blank(repo, by_agent):
    repo.session("a").append("app.js", LOGIN)
    if by_agent:
        repo.session("b").replace("app.js", "  audit(user);\n", "")
    else:
        repo.commit()
        repo.replace("app.js", "  audit(user);\n", "")
        repo.commit()
    repo.write("app.js", START + LOGIN)
    assert repo.authors("app.js") == "...aa.aa"


def test_a_discarded_or_failed_edit_claims_nothing(repo):
    session = repo.session("a").append("app.js", LOGIN)
    repo.git("checkout", "app.js")
    session.log("tool_call", tool="Edit", file="app.js", status="error", input={"new": "stop();"})
    repo.replace("app.js", "  server", "  audit(user);\n  server")
    repo.write("app.js", repo.read("app.js") + "stop();\n")
    assert repo.authors("app.js") == "....."


def test_undoing_an_edit_gives_the_line_back(repo):
    repo.session("a").append("app.js", LOGIN)
    session = repo.session("b").replace("app.js", "audit(user)", "audit()")
    session.replace("app.js", "audit()", "audit(user)")
    assert repo.authors("app.js") == "...aaaaa"


def test_of_two_sessions_that_wrote_a_line_each_gets_its_own(repo):
    repo.session("a").append("app.js", LOGOUT)
    repo.git("checkout", "app.js")
    repo.session("b").append("app.js", LOGOUT)
    repo.session("c").replace("app.js", "  server", "  revoke(user.token);\n  server")
    assert repo.authors("app.js") == ".c..bbb"


def test_a_lone_brace_needs_its_neighbours(repo):
    repo.session("a").append("app.js", "}\n")
    assert repo.authors("app.js") == "...."


def test_redacted_lines_are_found(repo):
    lines = 'const key = "{0}";\nconst pem = `\n{0}\n`;\nconnect(key, pem);\n'
    diff = "".join(f"\n+{line}" for line in lines.format("[REDACTED:key]").splitlines())
    repo.session("a").write("keys.js", lines.format("made-up-1"), "@@ -0,0 +1,5 @@" + diff)
    assert repo.authors("keys.js") == "aaaaa"
    repo.commit()
    rotated = '@@ -1,1 +1,1 @@\n-const key = "[REDACTED:key]";\n+const key = "[REDACTED:key]";'
    repo.session("b").replace("keys.js", "made-up-1", "made-up-2", rotated)
    assert repo.authors("keys.js") == "baaaa"


def test_tabs_line_ends_and_a_byte_order_mark_do_not_matter(repo):
    repo.session("a").write("new.js", LOGIN)
    repo.write("new.js", "\ufeff" + LOGIN.replace("  ", "\t").replace("\n", "\r\n").rstrip())
    assert repo.authors("new.js") == "aaaaa"
    repo.git("-c", "core.safecrlf=false", "-c", "core.autocrlf=true", "add", "-A")
    repo.commit()
    assert repo.authors("new.js") == "aaaaa"


def test_an_edit_logged_as_a_piece_of_a_line_is_found(repo):
    repo.session("a").replace("app.js", "listen", "listenOnce", "@@\n-listen\n+listenOnce")
    assert repo.authors("app.js") == ".a."


@pytest.mark.parametrize("how", ["logged", "staged", "unstaged"])
def test_a_rename_counts_before_it_is_committed(repo, how):
    repo.session("a").append("app.js", LOGIN)
    repo.commit()
    if how == "logged":
        repo.session("b").rename("app.js", "new ü.js")
    elif how == "staged":
        repo.git("mv", "app.js", "new ü.js")
    else:
        (repo.folder / "app.js").rename(repo.folder / "new ü.js")
    assert repo.authors("new ü.js") == "...aaaaa"
    assert "a" in repo.listed("--file", "new ü.js")


def test_a_linked_worktree_reads_the_main_checkouts_logs(repo, sandbox):
    repo.git("worktree", "add", "-q", sandbox.folder / "linked")
    repo.folder = sandbox.folder / "linked"
    repo.session("a").append("app.js", LOGIN)
    assert repo.authors("app.js") == "...aaaaa"


def test_it_works_before_the_first_commit_and_without_git(sandbox, repo):
    repo.git("checkout", "-q", "--orphan", "empty")
    repo.session("a").write("new.js", LOGIN)
    assert repo.authors("new.js") == "aaaaa"
    (sandbox.repo / ".git").rename(sandbox.folder / "gone")
    assert repo.authors("new.js") == "aaaaa"


def test_the_users_git_settings_change_nothing(repo):
    repo.session("a").append("app.js", LOGIN)
    repo.commit()
    repo.session("b").replace("app.js", "port)", "port, host)")
    for setting in (
        "color.ui=always",
        "diff.context=5",
        "diff.interHunkContext=9",
        "diff.external=false",
        "log.showRoot=false",
        "log.decorate=full",
        "diff.renames=false",
    ):
        repo.git("config", *setting.split("="))
    assert repo.authors("app.js") == "b..aaaaa"


def test_a_file_that_cannot_be_blamed_gets_its_cause(repo, sandbox):
    repo.write("img/logo.png", "\0PNG")
    assert "binary" in sandbox.run("blame", "img/logo.png", code=1).stderr
    assert "folder" in sandbox.run("blame", "img", code=1).stderr
    assert "did you mean app.js" in sandbox.run("blame", "apk.js", code=1).stderr
    repo.write("empty", "")
    assert sandbox.rows("blame", "empty") == []


@pytest.mark.parametrize("commits", [False, True])
@pytest.mark.parametrize("by_agent", [False, True])
def test_code_moved_to_another_file_keeps_its_author(repo, commits, by_agent):
    repo.write("app.js", START + "stop(server);\n" * 9)
    repo.write("auth.js", "import sign from './sign';\n")
    repo.session("a").append("app.js", LOGIN)
    repo.commit()
    mover = repo.session("b") if by_agent else repo
    mover.write("auth.js", repo.read("auth.js") + LOGIN + START)
    mover.write("app.js", "stop(server);\n" * 9)
    if commits:
        repo.commit()
    assert repo.authors("auth.js") == ".aaaaa..."


def test_a_persons_copy_in_another_file_is_blank(repo):
    repo.session("a").append("app.js", LOGIN)
    repo.commit()
    repo.write("copy.js", START + LOGIN)
    repo.commit()
    assert repo.authors("copy.js") == "........"


def test_a_diff_that_opens_with_the_brace_before_it_is_mended(repo):
    diff = "@@ -3,0 +3,3 @@\n+}\n+function logout(user) {\n+  revoke(user.token);"
    repo.session("a").write("app.js", START + LOGOUT, diff)
    assert repo.authors("app.js") == "...aaa"


def test_a_long_file_of_equal_lines_is_traced(repo):
    session = repo.session("a").change("rows.csv", "@@ -0,0 +1,20000 @@" + "\n+0,0" * 20_000)
    repo.write("rows.csv", "0,0\n" * 20_000)
    repo.commit()
    session.change("rows.csv", "@@" + "\n-0,0" * 20_000 + "\n+0, 0" * 20_000)
    repo.write("rows.csv", "0, 0\n" * 20_000)
    assert repo.authors("rows.csv") == "a" * 20_000


def test_a_persons_new_code_may_hold_a_line_that_they_removed_elsewhere(repo):
    repo.session("a").append("app.js", LOGIN)
    repo.commit()
    repo.replace("app.js", "  return token;\n", "")
    repo.write("app.js", "function same(token) {\n  return token;\n}\n" + repo.read("app.js"))
    assert repo.authors("app.js") == "......aaaa"


def test_a_history_that_git_cannot_read_is_an_error_and_not_a_blank(repo, sandbox):
    repo.session("a").append("app.js", LOGIN)
    repo.commit()
    blob = repo.git("rev-parse", "HEAD~:app.js")
    (repo.folder / ".git" / "objects" / blob[:2] / blob[2:]).rename(sandbox.folder / "lost")
    assert "could not read the history" in sandbox.run("blame", "app.js", code=1).stderr
