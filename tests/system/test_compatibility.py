"""The recordings of Slurm in tests/compat, for the parts of it that Sluice has."""

import os
import subprocess

import pytest
from harness import BUILD, REPOSITORY, needs_namespaces

COMPAT = REPOSITORY / "tests/compat"
DELIVERED = ["01-batch/*", "02-queue/*", "03-placement/*", "06-accounting/sacctmgr-add", "06-accounting/sacctmgr-show-assoc",
             "06-accounting/sacctmgr-show-qos", "06-accounting/sacctmgr-show-user", "08-admin/node-reasons"]
CASES = [f"{case.parent.name}/{case.stem}" for pattern in DELIVERED for case in sorted(COMPAT.glob(f"cases/{pattern}.sh"))]


@needs_namespaces
@pytest.mark.parametrize("case", CASES)
def test_it_prints_what_slurm_printed(case):
    assert subprocess.run([COMPAT / "run", case], env=os.environ | {"SLUICE_BIN": str(BUILD / "bin")}).returncode == 0
