import shutil
import subprocess

import pytest

from faults.agent import run_module
from faults.disks import CASES

PRIVATE_MOUNTS = ["unshare", "--user", "--map-root-user", "--mount"]


@pytest.mark.parametrize("case", CASES)
def test_a_full_or_read_only_disk_loses_nothing(sandbox, case):
    probe = [*PRIVATE_MOUNTS, "true"]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("needs Linux's user and mount namespaces")
    run_module(sandbox, "disks", case, under=PRIVATE_MOUNTS)
