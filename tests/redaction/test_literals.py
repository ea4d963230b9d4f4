"""The search for many literals finds exactly what a search for each one would."""

from random import Random

import pytest

from agentlog_writer.privacy.secrets._literals import Literals


@pytest.mark.parametrize(("symbol_count", "offsets"), [(4, [4]), (32, [1, 3])])
def test_every_occurrence_is_found_before_and_after_indexing(symbol_count, offsets):
    random = Random(symbol_count)
    literals = Literals(bytes(byte % symbol_count for byte in range(256)), offsets)
    added = set()

    def random_bytes(length):
        return bytes(random.choices(b"ab-]\\\xff\0", k=length))

    for length in (0, 1, 50, 70_000, 50, 3_000, 50):
        new = {random_bytes(random.randint(2, 14)) for _ in range(12)} - added
        literals.add(new)
        added |= new
        text = random_bytes(length) + b"".join(sorted(added))
        expected = [
            (text[end - size : end], end - size)
            for end in range(len(text) + 1)
            for size in range(min(end, 14), 1, -1)
            if text[end - size : end] in added
        ]
        assert list(literals.find(text)) == expected
