"""For the tests that install Sluice. None of them writes outside a temporary folder."""

import contextlib
import shutil
import subprocess

import pytest
from harness import BUILD, Cluster

SYSTEM_PATH = "/usr/bin:/bin:/usr/sbin"
needs_no_slurm = pytest.mark.skipif(
    shutil.which("sbatch", path="/usr/local/bin:/usr/bin:/opt/slurm/bin:/usr/local/slurm/bin") is not None,
    reason="needs a machine with no sbatch of its own")

# Whatever is written to the system lands in memory, and goes with the last process in the namespace.
PRIVATE_SYSTEM = """set -e
mount -t tmpfs none "$0"
for top in usr etc var; do
  mkdir "$0/$top" "$0/$top.work"
  mount -t overlay none -o "lowerdir=/$top,upperdir=$0/$top,workdir=$0/$top.work" /$top
done
mount -t tmpfs none /run
echo private
exec cat"""


def output_of(*command, **options):
    done = subprocess.run(list(map(str, command)), stdin=subprocess.DEVNULL, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@contextlib.contextmanager
def private_system(layers, prefix=()):
    """Gives the id of a process that has a copy of this system, and a host name, of its own."""
    layers.mkdir()
    with subprocess.Popen([*prefix, "unshare", "--mount", "--uts", "sh", "-c", PRIVATE_SYSTEM, layers],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        assert holder.stdout.readline() == "private\n"
        yield holder.pid


def install(prefix, path=SYSTEM_PATH):
    """Naming the one component leaves alone the manifest of a real installation from this build."""
    return output_of(shutil.which("cmake"), "--install", BUILD, "--prefix", prefix, "--component", "Unspecified",
                     env={"PATH": path}, umask=0o077)


def runs_a_job(cluster: Cluster):
    cluster.up()
    try:
        assert cluster.output_of("srun echo installed", "-n2") == "installed\ninstalled\n"
        assert cluster.run("sacct", "-nXP", "-o", "State") == "COMPLETED\n"
    finally:
        cluster.down()
