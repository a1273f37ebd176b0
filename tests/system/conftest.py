import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, REPOSITORY, Cluster


def open_folder():
    """Other users must be able to enter it, which pytest's own folders do not allow."""
    folder = Path(tempfile.mkdtemp(prefix="sluice-", dir="/tmp"))
    folder.chmod(0o755)
    return folder


@pytest.fixture(scope="session")
def programs():
    folder = open_folder()
    yield shutil.copytree(BUILD / "bin", folder / "bin", symlinks=True)
    shutil.rmtree(folder)


@pytest.fixture(scope="session")
def package():
    folder = open_folder()
    yield Path(subprocess.check_output([REPOSITORY / "scripts/package", folder], text=True,
                                       env=os.environ | {"SLUICE_BUILD": str(BUILD)}).strip())
    shutil.rmtree(folder)


@pytest.fixture
def root():
    folder = open_folder()
    (folder / "work").mkdir()
    (folder / "work").chmod(0o777)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def cluster(programs, root):
    """It is not up yet. Afterwards it must go down and leave nothing behind."""
    made = Cluster(programs, root)
    yield made
    if (made.folder / "ctld").exists():
        made.down()
