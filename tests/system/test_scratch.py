"""Each job's private temporary folder."""

import os
import signal
from pathlib import Path

import pytest
from harness import ONE_NODE, UNTIL_GO, eventually, is_alive, kill, needs_namespaces, needs_root

pytestmark = needs_root

NOTES_ITSELF = "echo $TMPDIR $PPID >where; echo data >$TMPDIR/file; " + UNTIL_GO


@pytest.fixture
def scratch(cluster):
    cluster.up(ONE_NODE + f"JobTmpDir={cluster.root}/scratch")
    return cluster


def start(cluster):
    """Returns the job, its folder and its supervisor."""
    job = cluster.submit(NOTES_ITSELF, "--no-requeue", user="nobody")
    cluster.await_file("started")
    folder, supervisor = (cluster.work / "where").read_text().split()
    return job, Path(folder), int(supervisor)


def test_it_is_the_jobs_alone_and_goes_with_it(scratch):
    job, folder, _ = start(scratch)
    assert folder.is_relative_to(scratch.root / "scratch") and (folder.owner(), folder.stat().st_mode) == (
        "nobody", 0o40700)
    assert scratch.run("srun", "--jobid", job, "--overlap", "sh", "-c", "cat $TMPDIR/file", user="nobody") == "data\n"
    assert scratch.output_of("ls -A $TMPDIR", user="nobody") == ""
    scratch.go()
    scratch.await_end(job)
    assert not folder.exists()


def test_erasing_follows_no_link_and_is_not_put_off(scratch):
    kept = scratch.root / "kept"
    kept.mkdir()
    (kept / "file").write_text("safe")
    folder = scratch.output_of(
        f"cd $TMPDIR; pwd; ln -s {kept} folder; ln -s {kept}/file file; mkdir -p {'deep/' * 300}; mkfifo pipe;"
        f"ln -s {kept} {'deep/' * 100}link; mkdir shut; touch shut/file; chmod 0 shut .", user="nobody")
    assert not os.path.lexists(folder.strip()) and (kept / "file").read_text() == "safe"


def test_it_is_erased_after_its_supervisor_is_killed(scratch):
    job, folder, supervisor = start(scratch)
    kill(supervisor)
    assert scratch.await_end(job)["JobState"] == "NODE_FAIL"
    assert not folder.exists()


def test_it_is_erased_after_the_whole_node_has_crashed(scratch):
    job, folder, supervisor = start(scratch)
    daemons = [scratch.pid("nodes/n1/pid"), scratch.pid("nodes/n1/spool/launcher.pid"), supervisor]
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for pid in daemons:
            os.kill(pid, number)
    eventually(lambda: not any(map(is_alive, daemons)))
    stray = folder.parent / "99.0"  # Of a job that the spool has forgotten.
    (stray / "folder").mkdir(parents=True)
    scratch.revive()
    scratch.await_end(job)
    eventually(lambda: list(folder.parent.iterdir()) == [])


def test_a_missing_disk_drains_the_node_and_spares_the_job(cluster):
    cluster.up(ONE_NODE + f"JobTmpDir={cluster.root}/not-mounted/scratch")
    job = cluster.submit("true")
    eventually(lambda: cluster.job(job)["Restarts"] == "1")
    assert "not-mounted/scratch: No such file or directory" in cluster.node_reason("n1")


@needs_namespaces
def test_it_can_be_mounted_over_the_shared_folders(cluster):
    (cluster.root / "job_container.conf").write_text(f"AutoBasePath=true\nBasePath={cluster.root}/scratch")
    cluster.up(ONE_NODE + "JobContainerType=job_container/tmpfs")
    mark = cluster.root.name + ".mark"
    script = f"touch /tmp/{mark} /dev/shm/{mark}; srun ls /tmp/{mark} /dev/shm; squeue -h -o %i; ls {cluster.work}"
    done = cluster.attempt("srun", "-D/", "-n1", "env", "SLURM_OVERLAP=1", "sh", "-c", script, user="nobody")
    assert done.stdout.split() == [f"/tmp/{mark}", "/dev/shm:", mark, "1"], done
    assert "No such file" in done.stderr
    assert not Path("/tmp", mark).exists() and not Path("/dev/shm", mark).exists()
    eventually(lambda: [list(area.iterdir()) for area in (cluster.root / "scratch").iterdir()] == [[]])
