"""Credit survives renames that git cannot see and reverts, and goes to the attempt that landed."""

import pytest

SHIP = "def ship(order):\n    label = print_label(order)\n    return courier.collect(label)\n"
GROWTH = "".join(f"rate_{number} = lookup_rate({number})\n" for number in range(40))


def check_traced(repo, sandbox, path):
    assert repo.authors(path)[:3] == "aaa"
    assert repo.listed("--file", path) == "a"
    assert {row["session"] for row in sandbox.rows("why", path)} == {"claude:a"}


@pytest.mark.parametrize("growth", ["", GROWTH])
def test_a_file_that_was_renamed_on_a_squashed_branch(repo, sandbox, growth):
    repo.git("checkout", "-qb", "topic")
    repo.session("a").write("ship.py", SHIP)
    repo.commit()
    repo.git("mv", "ship.py", "dispatch.py")
    repo.write("dispatch.py", SHIP + growth)
    repo.commit()
    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", "--squash", "topic")
    repo.commit()
    repo.git("branch", "-qD", "topic")
    check_traced(repo, sandbox, "dispatch.py")
    assert repo.listed("--commit", "HEAD") == "a"


@pytest.mark.parametrize("is_committed", [False, True])
@pytest.mark.parametrize("was_committed", [False, True])
def test_a_file_that_was_renamed_and_grew(repo, sandbox, was_committed, is_committed):
    repo.session("a").write("ship.py", SHIP)
    if was_committed:
        repo.commit()
    (repo.folder / "ship.py").unlink()
    repo.write("dispatch.py", SHIP + GROWTH)
    if is_committed:
        repo.commit()
    check_traced(repo, sandbox, "dispatch.py")
    assert set(repo.authors("dispatch.py")[3:]) == {"."}


def test_a_copy_or_a_few_equal_imports_are_no_rename(repo):
    imports = "import os\nimport sys\n"
    repo.session("a").write("ship.py", SHIP).write("trial.py", imports + "sys.exit(os.getpid())\n")
    (repo.folder / "trial.py").unlink()
    repo.write("copy.py", SHIP)
    repo.write("mine.py", imports + GROWTH)
    repo.commit()
    assert set(repo.authors("copy.py") + repo.authors("mine.py")) == {"."}


@pytest.mark.parametrize(("path", "added"), [("ship.py", SHIP), ("app.js", "enableRetries();\n")])
def test_a_revert_of_a_revert(repo, path, added):
    repo.session("a").append(path, added)
    repo.commit()
    before = repo.authors(path)
    for _ in range(4):
        repo.git("revert", "--no-edit", "HEAD")
    assert repo.authors(path) == before and "a" in before


def test_an_abandoned_attempt_loses_to_the_one_that_landed(repo):
    line, start = "  server.setTimeout(requestLimit);\n", repo.read("app.js")
    repo.session("a").replace("app.js", "}\n", line + "}\n")
    repo.write("app.js", start)
    for number in range(4):
        repo.write("app.js", repo.read("app.js") + f"route({number});\n")
        repo.commit()
    # Its position is off, since a person then removes the line above.
    repo.write("app.js", "// draft\n" + repo.read("app.js"))
    repo.session("b").replace("app.js", "}\n", line + "}\n")
    repo.replace("app.js", "// draft\n", "")
    repo.commit()
    assert repo.authors("app.js")[:4] == "..b."


def test_of_two_equal_attempts_the_one_whose_session_made_the_commit_wins(repo):
    start, first = repo.read("app.js"), repo.session("a").append("app.js", SHIP)
    repo.write("app.js", start)
    repo.session("b").append("app.js", SHIP)
    commit = repo.commit()
    assert repo.authors("app.js") == "...bbb"
    first.log("event", kind="commit", data={"commit": commit[:7], "toolCallId": "c1"})
    assert repo.authors("app.js") == "...aaa"


def test_a_single_line_keeps_its_author_when_its_function_moves_to_another_file(repo):
    repo.write("ship.py", GROWTH + SHIP)
    repo.commit()
    repo.session("a").replace("ship.py", "rate_20 = lookup_rate(20)\n", "rate_20 = 0\n")
    repo.commit()
    moved = repo.read("ship.py").removesuffix(SHIP)
    repo.session("b").write("ship.py", SHIP).append("app.js", moved)
    repo.commit()
    assert repo.authors("app.js") == "." * 23 + "a" + "." * 19


def test_a_branch_that_merged_main_has_only_its_own_sessions(repo, sandbox):
    repo.git("checkout", "-qb", "topic")
    repo.session("a").write("ship.py", SHIP)
    repo.commit()
    repo.git("checkout", "-q", "main")
    repo.session("m").write("rates.py", GROWTH)
    repo.commit()
    repo.git("checkout", "-q", "topic")
    repo.git("merge", "-q", "--no-edit", "main")
    repo.session("b").append("rates.py", "rate_default = lookup_rate(None)\n")
    repo.commit()
    assert repo.listed("--commit", "main..HEAD") == "ab"
    assert "prompt of m" not in sandbox.run("export", "--commit", "main..HEAD").stdout
    assert sandbox.rows("blame", "--summary", "main..HEAD")[0]["lines"] == 4


def test_a_session_that_made_a_commit_or_its_pull_request_is_behind_it(repo):
    repo.git("remote", "add", "origin", "git@example.com:acme/app.git")
    repo.write("ship.py", SHIP)
    commit = repo.commit("Ship orders (#12)")
    repo.session("a").log("event", kind="commit", data={"commit": commit[:8]})
    for name, path in {"b": "app/pull/12", "x": "app/pull/112", "y": "other/pull/12"}.items():
        url = f"https://example.com/acme/{path}"
        repo.session(name).log("event", kind="pull_request", data={"url": url})
    assert repo.listed("--commit", "HEAD") == "ab"


def test_someone_elses_removal_much_later_is_not_an_old_sessions(repo):
    start = repo.read("app.js")
    repo.session("a").replace("app.js", "  server.listen(port);\n", "")
    for number in range(4):
        repo.write("app.js", start := start + f"route({number});\n")
        repo.commit()
    repo.replace("app.js", "  server.listen(port);\n", "")
    repo.commit()
    assert repo.listed("--commit", "HEAD") == ""
