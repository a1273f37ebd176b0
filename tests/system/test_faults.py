"""Full disks, hung file systems and directory servers, a damaged store, and daemons of two releases."""

import contextlib
import os
import pwd
import shutil
import sqlite3
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, UNTIL_GO, eventually, kill, needs_namespaces, needs_root
from network import Network


@contextlib.contextmanager
def small_disk(folder):
    folder.mkdir(parents=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m,mode=755", "tmpfs", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def fill(folder):
    assert "No space" in subprocess.run(["cp", "/dev/zero", folder / "ballast"], capture_output=True, text=True).stderr
    return folder / "ballast"


@needs_namespaces
def test_on_a_full_disk_the_controller_refuses_clearly_and_recovers(cluster):
    with small_disk(cluster.folder / "ctld"):
        cluster.up()
        running = cluster.submit(f"{UNTIL_GO}; touch finished; exit 4")
        cluster.await_file("started")
        ballast = fill(cluster.folder / "ctld")
        refused = cluster.attempt("sbatch", "--wrap", "touch ran")
        assert refused.returncode == 1 and "cannot write to its store: database or disk is full" in refused.stderr
        cluster.go()
        cluster.await_file("finished")
        ballast.unlink()
        assert cluster.await_end(running)["ExitCode"] == "4:0"
        assert cluster.submit("true", "--wait") == running + 1 and not (cluster.work / "ran").exists()
        cluster.down()


@needs_namespaces
def test_a_node_with_a_full_disk_is_drained_and_its_job_runs_elsewhere(cluster):
    with small_disk(cluster.folder / "nodes/n1"):
        cluster.up("NodeName=n[1-2] CPUs=2 RealMemory=1000")
        running = cluster.submit(f"{UNTIL_GO}; exit 4", "-w", "n1")
        cluster.await_file("started")
        ballast = fill(cluster.folder / "nodes/n1")
        job = cluster.submit("echo $SLURMD_NODENAME >>marks")
        eventually(lambda: "No space left" in cluster.node_reason("n1"))
        eventually(lambda: cluster.job(job)["Restarts"] == "1")
        cluster.attempt("scontrol", "update", f"JobId={job}", "StartTime=now")
        assert cluster.await_end(job)["JobState"] == "COMPLETED" and (cluster.work / "marks").read_text() == "n2\n"
        cluster.go()
        assert cluster.await_end(running)["ExitCode"] == "4:0"
        ballast.unlink()
        cluster.down()


def up_with_hangs(cluster, **variables):
    usual = dict(cluster.environment)
    library = shutil.copy(BUILD / "tests/libstand-in-hangs.so", cluster.root)
    cluster.environment |= {"LD_PRELOAD": library} | variables
    cluster.up()
    cluster.environment = usual


def test_a_hung_working_folder_stalls_only_its_own_job(cluster):
    up_with_hangs(cluster)
    (cluster.work / "hung").mkdir()
    stalled = cluster.submit("touch ../ran", "-D", "hung")
    cluster.await_state(stalled, "RUNNING")
    assert cluster.output_of("echo well") == "well\n"
    cluster.run("scancel", stalled)
    assert cluster.await_end(stalled)["JobState"] == "CANCELLED" and not (cluster.work / "ran").exists()


@needs_root
def test_a_hung_look_up_stalls_only_that_user(cluster):
    up_with_hangs(cluster, HUNG_UID=str(pwd.getpwnam("nobody").pw_uid))
    threads = Path(f"/proc/{cluster.pid('ctld/pid')}/task")
    before = len(os.listdir(threads))
    stalled = [cluster.start("sbatch", "--wrap", "true", user="nobody") for _ in range(20)]
    eventually(lambda: len(os.listdir(threads)) >= before + 6)
    assert cluster.output_of("echo well", user="daemon") == "well\n"
    assert cluster.run("squeue", "-h", "-u", "nobody") == ""
    for command in stalled:
        assert command.poll() is None
        command.kill()
        command.communicate()


@pytest.mark.parametrize("start, length", [(0, 100), (8192, 40960)])
def test_a_damaged_store_is_refused_untouched_with_the_way_back(cluster, start, length):
    cluster.up()
    job = cluster.submit("true", "--hold")
    cluster.run("sluice", "backup", "copy.db")
    cluster.down()
    store = cluster.folder / "ctld/store.db"
    with contextlib.closing(sqlite3.connect(store)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    damaged = bytearray(store.read_bytes())
    damaged[start:start + length] = b"\xAA" * length
    store.write_bytes(damaged)

    command = ["sluice-ctld", "--conf", cluster.root / "slurm.conf", "--state-dir", store.parent, "--run-dir", "run"]
    refused = cluster.attempt(*command)
    assert refused.returncode == 1 and "sluice-ctld --restore FILE" in refused.stderr
    assert store.read_bytes() == damaged
    cluster.run(*command, "--restore", "copy.db")
    cluster.revive()
    assert cluster.job(job)["JobState"] == "PENDING"


def test_a_store_from_a_newer_release_is_refused_untouched(cluster):
    cluster.up()
    cluster.down()
    store = cluster.folder / "ctld/store.db"
    with contextlib.closing(sqlite3.connect(store)) as database:
        database.execute("PRAGMA user_version = 999")
    before = store.read_bytes()
    refused = cluster.attempt("sluice-ctld", "--conf", cluster.root / "slurm.conf", "--state-dir", store.parent,
                              "--run-dir", "run")
    assert "from a newer Sluice" in refused.stderr and store.read_bytes() == before


@needs_namespaces
@pytest.mark.parametrize("order", [["head", "n1", "login", "n2"], ["n1", "login", "head", "n2"]])
def test_the_daemons_are_replaced_one_at_a_time_under_running_jobs(programs, root, order):
    """SLUICE_OLD_BIN names the programs of an earlier release. Without it, this one replaces itself."""
    old = shutil.copytree(os.environ.get("SLUICE_OLD_BIN", programs), root / "old", symlinks=True)
    with contextlib.closing(Network(old, root, 2)) as network:
        network.start_all()
        login = network.login
        job = login.submit(f"srun sh -c '{UNTIL_GO}; echo through'", "-N2")
        login.await_file("started")
        for host in order:
            kill(network.daemons[host].pid)
            network.hosts[host].environment["PATH"] = f"{programs}:/usr/bin:/bin:/usr/sbin"
            network.start_controller() if host == "head" else network.start_node(host)
            assert login.run("srun", "-N2", "echo", "mixed") == "mixed\nmixed\n"
        login.go()
        assert login.await_end(job)["Restarts"] == "0" and login.output(job) == "through\nthrough\n"
