"""The recordings of Slurm in tests/compat, for the parts of it that Sluice has."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import BUILD, REPOSITORY, needs_namespaces

COMPAT = REPOSITORY / "tests/compat"
DELIVERED = ["0[1-7]-*/*", "08-admin/node-reasons", "08-admin/suspend-and-resume", "08-admin/update-*-job"]
CLIENTS = ["09-clients/*"]

pytestmark = needs_namespaces


def cases(folder, patterns):
    return [f"{case.parent.name}/{case.stem}" for pattern in patterns
            for case in sorted(COMPAT.glob(f"{folder}/{pattern}.sh"))]


def run(folder, case):
    return subprocess.run([COMPAT / "run", "--cases", COMPAT / folder, case], text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, env=os.environ | {"SLUICE_BIN": str(BUILD / "bin")})


@pytest.fixture(scope="module")
def runs(request):
    """The chosen cases mostly wait, so a few run at once."""
    chosen = [item.callspec.params["case"] for item in request.session.items if "runs" in item.fixturenames]
    pool = ThreadPoolExecutor(3)
    yield {case: pool.submit(run, "cases", case) for case in chosen}
    pool.shutdown(cancel_futures=True)


@pytest.fixture(scope="module")
def clients():
    if not shutil.which("micromamba"):
        pytest.skip("needs micromamba")
    subprocess.run([COMPAT / "clients/install"], check=True)


@pytest.mark.parametrize("case", cases("cases", DELIVERED))
def test_it_prints_what_slurm_printed(runs, case):
    done = runs[case].result()
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("case", cases("clients", CLIENTS))
def test_a_real_client_works_as_it_did_with_slurm(clients, case):
    done = run("clients", case)
    assert done.returncode == 0, done.stdout
