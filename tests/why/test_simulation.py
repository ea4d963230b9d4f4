"""A short run of the benchmark's simulation. Its code differs with the release of Python."""

from collections import Counter

from benchmarks.blame import rates, simulate


def test_blame_is_right_through_squashes_rebases_and_renames(tmp_path):
    counts = sum((simulate(tmp_path / str(seed), seed, rounds=12) for seed in (1, 2, 3)), Counter())
    assert all(counts[event] for event in ("squash", "rebase", "merge", "renames", "discarded"))
    precision, recall = rates(counts)
    # A sample this small is a point or so either side of the benchmark's figures.
    assert precision >= 0.98 and recall >= 0.94
