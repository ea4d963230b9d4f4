"""Made-up prose and code with the word frequencies of the real thing."""

from __future__ import annotations

import math
import random
from itertools import accumulate

ENGLISH = """the to a and is of in that for it this with not be we on file test should now let
me if as function error when from so but use code can will check need run add fix change
update call new all are by an or which then also because before after already still only
session config value path type data request user build commit branch"""
KEYWORDS = """self return if def import for in None err nil func const string from class not
else try True assert name path id value error data test ctx result config file get"""
SYLLABLES = [c + v + t for c in "bcdfghklmnprstvw" for v in "aeiou" for t in ("", "n", "r", "st")]
LINE_SHAPES = (
    "    {} = {}({}, {})",
    "    if {} and not {}.{}({}):",
    "        return {}.{}({}, {})",
    "def {}({}, {}) -> {}:",
    "    # {} {} {} {}",
    '        "{}": {}["{}"].{},',
)


class Text:
    """Zipf-distributed prose and code."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        stems = [
            "".join(rng.choices(SYLLABLES, k=1 + (rank > 150) + (rank > 8_000)))
            for rank in range(120_000)
        ]
        common = stems[:3_000]
        names = []
        for stem in stems:
            other = rng.choice(common)
            names.append(rng.choice((stem, f"{other}_{stem}", other + stem.title())))
        self.english = self._zipf_table(ENGLISH.split() + stems[:30_000], 300_000)
        self.names = self._zipf_table(KEYWORDS.split() + names, 1_500_000)

    def _zipf_table(self, words: list[str], size: int) -> list[str]:
        """Pre-draw words, so that later draws are uniform and cheap."""
        weights = accumulate((rank + 2.7) ** -1.15 for rank in range(len(words)))
        return self.rng.choices(words, cum_weights=list(weights), k=size)

    def size(self, median: float, sigma: float, limit: int = 100_000) -> int:
        return max(1, min(limit, int(self.rng.lognormvariate(math.log(median), sigma))))

    def prose(self, chars: int) -> str:
        return " ".join(self.rng.choices(self.english, k=chars // 5 + 1)).capitalize() + "."

    def code(self, chars: int) -> list[str]:
        count = chars // 42 + 1
        names = iter(self.rng.choices(self.names, k=4 * count))
        shapes = self.rng.choices(LINE_SHAPES, k=count)
        return [shape.format(*row) for shape, row in zip(shapes, zip(names, names, names, names))]

    def output(self, chars: int) -> str:
        """Command output: code lines, some with a never-repeated hash."""
        lines = self.code(chars)
        for index in range(0, len(lines), 8):
            lines[index] = f"{self.rng.getrandbits(28):07x} {lines[index].strip()}"
        return "\n".join(lines)

    def name(self) -> str:
        return self.rng.choice(self.names)
