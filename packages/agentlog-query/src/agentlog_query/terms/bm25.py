"""The two formulas of BM25."""

from math import log


def idf(holding: float, total: int) -> float:
    """Return BM25's weight for a term that `holding` of `total` texts hold."""
    return log(1 + (max(total - holding, 0) + 0.5) / (holding + 0.5))


def saturated(count: int, relative_length: float, k1: float, b: float) -> float:
    """Return BM25's worth of `count` uses of a term in one text."""
    return count * (k1 + 1) / (count + k1 * (1 - b + b * relative_length))
