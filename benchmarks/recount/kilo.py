"""A plain count of Kilo's store, which has OpenCode's tables."""

from benchmarks.recount import opencode


def count(home):
    return opencode.count(home, "kilo")
