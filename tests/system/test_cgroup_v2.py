import platform
import re
import subprocess

import pytest
from harness import REPOSITORY


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the virtual machine runs this host's programs, as x86-64")
def test_confinement_holds_on_a_machine_with_only_cgroup_v2():
    command = ("stat -f -c %T /sys/fs/cgroup; "
               "python3 -B -m pytest -q --color=no -p no:cacheprovider tests/system/test_confinement.py")
    console = subprocess.run([REPOSITORY / "tests/vm/run", command], stdout=subprocess.PIPE, text=True,
                             timeout=1200).stdout
    assert "cgroup2fs" in console and re.search(r"^\d+ passed in ", console, re.M), console
