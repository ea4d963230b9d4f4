"""The six distributions declare what they need, build, and work where nothing else is installed."""

import json
import os
import subprocess
import sys
import zipfile

import pytest
from packaging.requirements import Requirement

from support.wheels import ROOT, build_wheel, make_environment

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

MEMBERS = {folder.name: folder for folder in sorted(ROOT.glob("packages/agentlog-*"))}
PROJECTS = {"agentlog": ROOT, **MEMBERS}
PROMPT = "add a login page"
APPEND = f"""
from agentlog_writer import append_record
append_record("log.jsonl", {{"type": "user_msg", "content": "{PROMPT}"}})
"""
READ = """
from agentlog_format import load_schema, read_log
print(load_schema()["title"], [record.content for record in read_log("log.jsonl")])
"""
LOG_A_SESSION = f"""
from agentlog_writer import Session
with Session("my-agent") as log:
    log.user("{PROMPT}")
"""
IMPORT_EVERY_MODULE = """
import importlib, pkgutil, sys
package = importlib.import_module(sys.argv[1])
for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
    # The one module that needs the mcp extra.
    if not module.name.endswith((".__main__", ".mcp_server.server")):
        importlib.import_module(module.name)
        print(module.name)
"""


def requirements(name):
    project = tomllib.loads((PROJECTS[name] / "pyproject.toml").read_text(encoding="utf-8"))
    return {Requirement(line) for line in project["project"].get("dependencies", [])}


def siblings(name):
    return {needed.name for needed in requirements(name)} & set(MEMBERS)


def import_name(name):
    return name.replace("-", "_")


def package_files(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name for name in archive.namelist() if ".dist-info/" not in name}


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    return {
        name: build_wheel(project, tmp_path_factory.mktemp(name))
        for name, project in PROJECTS.items()
    }


@pytest.fixture
def install_alone(wheels, tmp_path):
    """Install some wheels in a new environment, and return a function that runs its commands."""
    home = tmp_path / "empty-home"
    home.mkdir()
    env = {"HOME": str(home), "USERPROFILE": str(home), "PATH": os.defpath}
    env["SYSTEMROOT"] = os.environ.get("SYSTEMROOT", "")

    def install(*names):
        chosen = (wheels[name] for name in names)
        commands = make_environment(tmp_path / "venv", *chosen, compiled=False)

        def run(command, *args):
            line = [commands / command, *args]
            done = subprocess.run(line, cwd=home, env=env, capture_output=True, encoding="utf-8")
            assert done.returncode == 0, done.stderr
            return done.stdout

        run.folder = home
        return run

    return install


def test_the_root_requires_exactly_the_third_party_libraries_of_its_members():
    needed = {requirement for name in MEMBERS for requirement in requirements(name)}
    assert requirements("agentlog") == {each for each in needed if each.name not in MEMBERS}


def test_nothing_requires_the_cli_whose_name_on_pypi_is_a_strangers():
    assert [name for name in PROJECTS if "agentlog-cli" in siblings(name)] == []


def test_the_root_wheel_holds_exactly_the_files_of_the_five_members(wheels):
    assert len(MEMBERS) == 5
    of_members = {file for name in MEMBERS for file in package_files(wheels[name])}
    assert package_files(wheels["agentlog"]) == of_members
    assert {f"{import_name(name)}/py.typed" for name in MEMBERS} <= of_members


@pytest.mark.parametrize("name", MEMBERS)
def test_a_member_imports_with_only_what_it_declares(install_alone, name):
    run = install_alone(name, *siblings(name))
    assert f"{import_name(name)}." in run("python", "-c", IMPORT_EVERY_MODULE, import_name(name))


def test_the_format_alone_loads_its_schema_and_reads_a_log(install_alone):
    run = install_alone("agentlog-format")
    record = {"v": 1, "type": "user_msg", "t": "2025-03-10T14:30:45Z", "content": PROMPT}
    (run.folder / "log.jsonl").write_text(json.dumps(record) + "\n")
    assert run("python", "-c", READ) == f"agentlog record, format version 1 {[PROMPT]}\n"


def test_the_writer_appends_with_only_the_format_beside_it(install_alone):
    run = install_alone("agentlog-format", "agentlog-writer")
    run("python", "-c", APPEND)
    assert json.loads((run.folder / "log.jsonl").read_text())["content"] == PROMPT


def test_the_root_wheel_finds_a_logged_prompt_without_development_tools(install_alone):
    run = install_alone("agentlog")
    run("python", "-c", LOG_A_SESSION)
    assert PROMPT in run("agentlog", "search", "login")
    with pytest.raises(AssertionError, match=r'pipx install --force "\.\[clickhouse\]"'):
        run("agentlog", "log", "--remote", "clickhouse://127.0.0.1:1")
