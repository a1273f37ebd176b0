"""The recordings of Slurm in tests/compat."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import BUILD, REPOSITORY, needs_namespaces

COMPAT = REPOSITORY / "tests/compat"

pytestmark = needs_namespaces


def cases(folder):
    return [f"{case.parent.name}/{case.stem}" for case in sorted(COMPAT.glob(f"{folder}/*/*.sh"))]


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


@pytest.mark.parametrize("case", cases("cases"))
def test_it_prints_what_slurm_printed(runs, case):
    done = runs[case].result()
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("case", cases("clients"))
def test_a_real_client_works_as_it_did_with_slurm(clients, case):
    done = run("clients", case)
    assert done.returncode == 0, done.stdout
