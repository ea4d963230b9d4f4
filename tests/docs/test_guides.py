"""Installed as the manual says, with the clone deleted, the command prints what the guides show."""

import shutil
import subprocess
import sys

import pytest

from docs.guides import PAGES, with_output, without_sizes
from support.wheels import ROOT, build_wheel, make_environment

HAS_CHDB = sys.version_info >= (3, 10) and sys.platform != "win32"


@pytest.fixture(scope="module", params=["wheel", "git URL"])
def program(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    clone, name = folder / "clone", "agentlog[chdb]" if HAS_CHDB else "agentlog"
    shutil.copytree(
        ROOT / "packages", clone / "packages", ignore=shutil.ignore_patterns("__pycache__")
    )
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, clone)
    if request.param == "wheel":
        source = build_wheel(clone, clone / "dist").as_uri()
    else:
        author = ("-c", "user.name=test", "-c", "user.email=test@example.com")
        for step in (("init", "-q"), ("add", "."), (*author, "commit", "-qm", "All")):
            subprocess.run(["git", *step], cwd=clone, check=True)
        source = f"git+{clone.as_uri()}"
    commands = make_environment(folder / "venv", f"{name} @ {source}", compiled=False)
    shutil.rmtree(clone)
    return commands / "agentlog"


@pytest.mark.skipif(sys.platform == "win32", reason="the pages show paths as POSIX has them")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_guide_shows_what_its_commands_print(program, page, tmp_path):
    if page.stem == "organisation" and not HAS_CHDB:
        pytest.skip("chDB needs Python 3.10")
    shown, printed = page.read_text(encoding="utf-8"), with_output(page, tmp_path, program)
    assert without_sizes(printed) == without_sizes(shown), "run python -m docs.guides"
