"""Write a synthetic Claude Code history: python -m benchmarks.corpus HOME --megabytes 200"""

import argparse
import json
from pathlib import Path

from benchmarks.corpus import write_history

parser = argparse.ArgumentParser(prog="python -m benchmarks.corpus", description=__doc__)
parser.add_argument("home", type=Path)
size = parser.add_mutually_exclusive_group(required=True)
size.add_argument("--megabytes", type=float, default=0)
size.add_argument("--short-sessions", type=int, default=0)
parser.add_argument("--seed", type=int, default=1)
options = parser.parse_args()
try:
    print(json.dumps(write_history(**vars(options))["counts"]))
except FileExistsError:
    parser.error(f"{options.home} already has a history; choose an empty folder")
