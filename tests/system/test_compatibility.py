"""The recordings of Slurm in tests/compat, for the parts of it that Sluice has."""

import os
import shutil
import subprocess

import pytest
from harness import BUILD, REPOSITORY, needs_namespaces

COMPAT = REPOSITORY / "tests/compat"
DELIVERED = ["0[1-5]-*/*", "06-accounting/sacct-*", "06-accounting/sacctmgr-add", "06-accounting/sacctmgr-show-assoc",
             "06-accounting/sacctmgr-show-qos", "06-accounting/sacctmgr-show-user", "08-admin/node-reasons",
             "08-admin/update-*-job"]
CLIENTS = ["09-clients/*"]

pytestmark = needs_namespaces


def cases(folder, patterns):
    return [f"{case.parent.name}/{case.stem}" for pattern in patterns
            for case in sorted(COMPAT.glob(f"{folder}/{pattern}.sh"))]


def matches(folder, case):
    environment = os.environ | {"SLUICE_BIN": str(BUILD / "bin")}
    return subprocess.run([COMPAT / "run", "--cases", COMPAT / folder, case], env=environment).returncode == 0


@pytest.fixture(scope="module")
def clients():
    if not shutil.which("micromamba"):
        pytest.skip("needs micromamba")
    subprocess.run([COMPAT / "clients/install"], check=True)


@pytest.mark.parametrize("case", cases("cases", DELIVERED))
def test_it_prints_what_slurm_printed(case):
    assert matches("cases", case)


@pytest.mark.parametrize("case", cases("clients", CLIENTS))
def test_a_real_client_works_as_it_did_with_slurm(clients, case):
    assert matches("clients", case)
