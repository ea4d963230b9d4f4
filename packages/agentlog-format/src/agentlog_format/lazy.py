"""Public names that load on first use, so that a command pays only for what it calls."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any


def lazy_names(package: str, modules: Sequence[str], names: Sequence[str]) -> Callable[[str], Any]:
    """Return a module `__getattr__` that finds each of `names` in the first module that has it."""

    def find(name: str) -> Any:
        if name in names:
            for module in modules:
                members = vars(import_module(f"{package}.{module}"))
                if name in members:
                    setattr(import_module(package), name, members[name])
                    return members[name]
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find
