"""Take turns between contenders, so that a busy moment on the machine hits them all."""

import sys
from statistics import median


def medians(contenders, measure, runs):
    """Return each contender's median of `measure(contender)`, in the contenders' order."""
    return [median(values) for values in take_turns(contenders, measure, runs)]


def take_turns(contenders, measure, runs):
    """Return a list of results for each contender. Who goes first moves on every round."""
    results = [[] for _ in contenders]
    for first in range(runs):
        for offset in range(len(contenders)):
            index = (first + offset) % len(contenders)
            results[index].append(measure(contenders[index]))
    return results


def progress(text):
    print(f"… {text}", file=sys.stderr, flush=True)
