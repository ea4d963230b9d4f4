"""The manual's examples run, its links lead somewhere, and its generated pages are current."""

import re
import shlex
import subprocess
import sys

import click
import pytest

from agentlog_cli.app import cli
from agentlog_writer.home import default_home
from agentlog_writer.home.config import load_config
from agentlog_writer.privacy.config import Config
from docs.generated import ROOT, pages
from support.transcripts import Transcript, add_log

PAGES = sorted(
    [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("packages/*/*.md")],
)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
# These wait for a browser, an agent, a model or an answer; their own tests run them.
NOT_RUN = re.compile(r"agentlog (serve|mcp|push|labels run|redact .*--secret)")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def command_lines(page, language):
    lines = (line for block in blocks(page, language) for line in block.splitlines())
    return [line for line in lines if line.startswith("agentlog ")]


@pytest.fixture
def project(sandbox):
    """A repository with the session and the file that the examples name."""
    sandbox.run("init")
    add_log(sandbox)
    source = "".join(
        f"export const check{number} = verify(token, {number});\n" for number in range(80)
    )
    (sandbox.repo / "src").mkdir()
    (sandbox.repo / "src" / "auth.ts").write_text(source)
    Transcript(sandbox).prompt("add checks").write_file("src/auth.ts", source).reply("Done.")
    sandbox.run("sync")
    sandbox.git("commit", "-q", "--allow-empty", "-m", "Start")
    sandbox.git("add", ".")
    sandbox.git("commit", "-qm", "Add checks")
    return sandbox


def test_generated_pages_are_current():
    for path, text in pages().items():
        assert path.read_text(encoding="utf-8") == text, "run tests/docs/generated.py"


@pytest.mark.parametrize("page", [p for p in PAGES if command_lines(p, "sh")], ids=lambda p: p.name)
def test_shell_examples_run(project, page):
    for line in command_lines(page, "sh"):
        if not NOT_RUN.match(line):
            project.run(*arguments_of(line))


def test_every_example_in_help_is_valid_usage():
    for line in command_lines(ROOT / "docs" / "commands.md", "text"):
        command, arguments = cli, arguments_of(line)
        while isinstance(command, click.Group):
            command = command.get_command(click.Context(command), arguments.pop(0))
        _, extra, _ = command.make_parser(click.Context(command)).parse_args(
            [f" {each}" if re.match(r"-[^-].", each) else each for each in arguments]
        )
        assert extra == [], line


def arguments_of(line):
    return shlex.split(re.split(r" [|>]", line)[0], comments=True)[1:]


def test_the_embedding_examples_run(project):
    for example in blocks(ROOT / "docs" / "embedding.md", "python"):
        command = [sys.executable, "-c", example]
        subprocess.run(command, cwd=project.repo, env=project.env, check=True, capture_output=True)
    assert len(project.rows("log", "harness:my-agent")) == 2


def test_the_config_example_is_the_defaults(sandbox):
    sandbox.configure()
    (example,) = blocks(ROOT / "docs" / "config.md", "jsonc")
    (sandbox.agentlog_home / "config.json").write_text(example)
    assert load_config(default_home()) == Config()


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", prose(path), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [
        page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme
    ] == []


def test_every_path_in_the_architecture_exists():
    text = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    paths = re.findall(r"`(agentlog_\w+/[^`]*)`", text)
    assert paths
    assert [path for path in paths if not any(ROOT.glob(f"packages/*/src/{path}"))] == []
