"""Copying a live store, and going back to the copy."""

import shutil

import pytest
from harness import UNTIL_GO, eventually, kill, needs_root

MARK = "echo $SLURM_JOB_ID >>ran"


def restore(cluster, file="copy"):
    return cluster.attempt("sluice-ctld", "--state-dir", cluster.folder / "ctld", "--restore", file)


@pytest.mark.parametrize("how", ["over the store", "after its loss", "by hand"])
def test_nothing_runs_twice_after_a_restore_and_no_id_is_given_twice(cluster, how):
    cluster.up()
    cluster.run("sacctmgr", "-i", "add", "account", "kept")
    cluster.run("sbatch", "--wait", "--wrap", MARK)
    lasts = cluster.submit(f"{MARK}; {UNTIL_GO}")
    ends = cluster.submit(f"{MARK}; until [ -e end ]; do sleep 0.05; done")
    waits = cluster.submit(MARK)
    cluster.await_state(ends, "RUNNING")
    cluster.run("sluice", "backup", "copy")
    assert (cluster.work / "copy").stat().st_mode & 0o777 == 0o600

    (cluster.work / "end").touch()
    cluster.await_end(waits)
    newest = cluster.submit("true", "--hold")
    kill(cluster.pid("ctld/pid"))
    cluster.revive()  # So that the nodes have seen a later epoch.
    assert "stop the controller first" in restore(cluster).stderr
    kill(cluster.pid("ctld/pid"))
    for file in [] if how == "over the store" else list(cluster.folder.glob("ctld/store.db*")):
        file.unlink()
    if how == "by hand":
        shutil.copy(cluster.work / "copy", cluster.folder / "ctld/store.db")
    else:
        assert restore(cluster).returncode == 0
    cluster.revive()

    eventually(lambda: cluster.run("squeue", "-h", "-Si", "-o", "%i %T %r") == (
        "2 RUNNING None\n3 PENDING held after restore from backup\n4 PENDING held after restore from backup\n"))
    assert cluster.submit("true") > newest and "kept" in cluster.run("sacctmgr", "show", "account")
    assert cluster.run("sacct", "-nPX", "-j1", "-oState") == "COMPLETED\n"
    cluster.go()
    assert cluster.await_end(lasts)["JobState"] == "COMPLETED"
    assert sorted((cluster.work / "ran").read_text().split()) == ["1", "2", "3", "4"]
    cluster.run("scontrol", "release", waits)
    assert cluster.await_end(waits)["JobState"] == "COMPLETED"


def test_a_copy_that_is_made_under_load_has_all_that_was_acknowledged_before(cluster):
    cluster.up()
    load = cluster.start("sh", "-c", "until [ -e go ]; do sbatch --parsable -H --wrap true >>ids; done")
    eventually(lambda: len(cluster.run("squeue", "-h").splitlines()) > 20)
    before = (cluster.work / "ids").read_text().split()
    cluster.run("sluice", "backup", "copy")
    cluster.go()
    assert load.wait() == 0
    kill(cluster.pid("ctld/pid"))
    assert restore(cluster).returncode == 0
    cluster.revive()
    assert set(before) <= set(cluster.run("squeue", "-h", "-o", "%i").split())


def test_a_bad_copy_is_refused_and_the_store_stays(cluster):
    cluster.up()
    job = cluster.submit("true", "--hold")
    cluster.run("sluice", "backup", "copy")
    whole = (cluster.work / "copy").read_bytes()
    kill(cluster.pid("ctld/pid"))
    for bytes_ in (b"", b"not a store" * 99, whole[:len(whole) // 2]):
        (cluster.work / "bad").write_bytes(bytes_)
        done = restore(cluster, "bad")
        assert done.returncode == 1 and "cannot restore bad: " in done.stderr
    cluster.revive()
    assert cluster.job(job)["Reason"] == "JobHeldUser"


@needs_root
def test_a_user_gets_no_copy(cluster):
    cluster.up()
    assert "only root or SlurmUser" in cluster.attempt("sluice", "backup", "copy", user="nobody").stderr
    assert list(cluster.work.iterdir()) == []
