import pytest

from agentlog_query.filters.unknown_fields import unknown_field_notices
from support.transcripts import Transcript


@pytest.mark.parametrize(
    ("query", "advice"),
    [
        ("commit:HEAD", "`agentlog log --commit HEAD`"),
        ("walrus -Author:me", "`user:me`"),
        ('repo:"my app"', '`project:"my app"`'),
        ("path:/etc/hosts", "`file:/etc/hosts`"),
        ("after:2025-01-31T14:00", "`since:2025-01-31T14:00`"),
        ("git_branch:main", "`branch:main`"),
        ("sesion:def456ab", "`agentlog show def456ab`"),
        ("limit:3", "`--limit 3`"),
        ("colour:blue", "The fields are harness: agent:"),
    ],
)
def test_the_notice_names_what_was_meant(query, advice):
    (notice,) = unknown_field_notices(query, ["--limit"]).values()
    assert "is searched as text" in notice and advice in notice


def test_ordinary_text_and_real_fields_get_none():
    texts = r"""
        "commit:HEAD" -"commit:HEAD" “commit:HEAD” https://example.com/a:b file:///etc/hosts
        std::vector Vec::<u8>::new C:\Users C:/Users app.py:12 12:30 TODO: localhost:8080 a:b
        git@example.com:team/app mailto:you@example.com arn:aws:s3 branch:main has:failures
    """
    for text in (*texts.split(), '"see commit:HEAD for more"', "commit:HEAD modle:opus"):
        assert unknown_field_notices(text) == {}, text


def test_every_command_that_takes_a_filter_says_so(sandbox):
    session = Transcript(sandbox).prompt("commit HEAD").reply("done")
    sandbox.run("sync")
    for command in ("log", "usage", "brief", "export --all", "search", "recall", "report failures"):
        done = sandbox.run(*command.split(), "commit:HEAD", "--json")
        assert done.stderr.count("--commit HEAD`") == 1 and "filter field" not in done.stdout
    assert "filter field" in sandbox.run("log", session.id).stderr
    for command in ("brief", "export"):
        assert sandbox.run(command, session.id).stderr == ""


def test_usage_takes_the_option_that_the_notice_names(sandbox):
    source = "retry_budget = 3\n"
    author = Transcript(sandbox).prompt("work").write_file("p.py", source)
    Transcript(sandbox).prompt("other work").reply("done")
    (sandbox.repo / "p.py").write_text(source)
    sandbox.git("add", ".")
    sandbox.git("commit", "-qm", "Add a budget")
    sandbox.run("sync")
    assert "`--commit HEAD`" in sandbox.run("usage", "commit:HEAD").stderr
    rows = sandbox.rows("usage", "--by", "session", "--commit", "HEAD")
    assert [row["session"] for row in rows] == [author.id]
