"""Near spellings, for a word, id or name that matches nothing."""

from __future__ import annotations

from collections.abc import Iterable


def near_spellings(typed: str, known: Iterable[str], limit: int = 3) -> list[str]:
    """Return the closest of `known`: at most one typo for every four characters."""
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    found = process.extract(
        typed,
        list(known),
        scorer=OSA.distance,
        processor=str.lower,
        score_cutoff=max(1, min(len(typed) // 4, 3)),
        limit=limit,
    )
    return [spelling for spelling, _, _ in found]


def did_you_mean(spellings: list[str]) -> str:
    """Return the end of an error message, or nothing."""
    return f"; did you mean {' or '.join(spellings)}?" if spellings else ""
