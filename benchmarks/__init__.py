"""Time agentlog beside its peers. `python -m benchmarks --help` lists the options."""

import sys
from pathlib import Path

# Benchmarks install programs and drive clients with the tests' support code.
sys.path.append(str(Path(__file__).parents[1] / "tests"))
