"""What a path says about who writes the file: a person, a package manager or a build."""

from __future__ import annotations

import re
from functools import partial

# A Python environment, pip's `--target` and Cargo's may have any name, so they are known by what
# lies in them.
_INSTALLED = (
    r"(?:^|/)(?:node_modules|bower_components|\.pnpm-store|\.terraform|Pods|\.?venv)/"
    r"|/(?=(?:lib(?:64)?/py[^/]+|Lib)/site-packages/)|(?:^|/)site-packages/"
    r"|/(?=[^/]+\.dist-info/|CACHEDIR\.TAG$)"
)
_BUILT = (
    r"(?:^|/)(?:__pycache__|\.\w+_cache|\.(?:cache|tox|nox|gradle|next|nuxt|output|svelte-kit"
    r"|turbo|parcel-cache|dart_tool|hypothesis|yarn)|[^/]+\.egg-info|_build|_site|htmlcov|CMakeFiles"
    r"|DerivedData|test-results|(?<!src/)(?:build|dist|out|obj|target|vendor|deps|coverage))/"
)
_MADE_BY_TOOLS = (
    r"(?:\.(?:lockb?|pyc|o|a|so|class|map|snap|ambr|golden|tsbuildinfo|min\.js|min\.css)"
    r"|[-.]lock\.(?:json|ya?ml|hcl)|(?:^|/)(?:go\.sum|\.coverage|coverage\.\w+|junit\.xml))$"
)
is_manifest = partial(
    re.search,
    r"(?:^|/)(?:package\.json|pyproject\.toml|Pipfile|requirements[^/]*\.txt|Cargo\.toml|go\.mod"
    r"|go\.work|Gemfile|composer\.json|pubspec\.yaml|deno\.jsonc?|[^/]+\.[cf]sproj|mix\.exs"
    r"|pnpm-workspace\.yaml|Package\.resolved|\.python-version|\.tool-versions|mise\.toml)$",
)
looks_generated = partial(
    re.search,
    r"(?i)(?:^|[/._-])(?:gen|generated|pb2?|mocks?|migrations?|migrate|schema|testdata|fixtures"
    r"|snapshots?|openapi|swagger)[/._-]|\.(?:g|freezed|d)\.\w+$",
)
# A file that may be a person's note. One with no extension may.
is_prose = partial(
    re.search, r"(?i)(?:\.(?:md|markdown|txt|text|rst|org|adoc|rtf|docx?|odt)|(?:^|/)\.?[^./]*)$"
)


def installed_folder(path: str) -> str | None:
    """Return the folder of installed packages that holds a file, if there is one.

    >>> installed_folder("tools/py/lib/python3.12/site-packages/pip/main.py")
    'tools/py/'
    """
    found = re.search(_INSTALLED, path)
    return path[: found.end()] if found else None


def output_folder(path: str) -> str | None:
    """Return the folder around a file that installs or builds usually fill, if there is one."""
    found = re.search(f"{_INSTALLED}|{_BUILT}", path)
    return path[: found.end()] if found else None


def is_made_by_tools(path: str) -> bool:
    """Tell whether nobody saves such a file by hand, as with a lock file or compiled code."""
    return bool(re.search(_MADE_BY_TOOLS, path) or installed_folder(path))
