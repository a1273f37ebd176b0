"""Changing a running cluster, and sdiag."""

import json

import pytest
from harness import ONE_NODE, UNTIL_GO, eventually, kill, needs_root, on_a_terminal
from shapes import check_shape

THREE_NODES = "NodeName=n[2-4] CPUs=2 RealMemory=1000\n"


def edit(cluster, old, new):
    conf = cluster.folder / "slurm.conf"
    assert old in conf.read_text()
    conf.write_text(conf.read_text().replace(old, new))


def start_new_nodes(cluster):
    cluster.run("sluice", "up", "--dir", cluster.folder)


def test_nodes_come_and_go_under_running_jobs(cluster):
    cluster.up(THREE_NODES)
    stays = cluster.submit(f"{UNTIL_GO}; srun printenv SLURMD_NODENAME", "-w", "n3")
    moves = cluster.submit("echo $$ $SLURMD_NODENAME >>places; " + UNTIL_GO, "-c2", "-x", "n2")
    cluster.await_file("places")
    waits = cluster.submit("true", "-N3", "--hold")
    edit(cluster, "n[2-4]", "n[1-3]")
    assert "n4 is removed, and its jobs (1) fail with it" in on_a_terminal(cluster, "scontrol", "reconfigure")
    assert cluster.run("sinfo", "-h", "-N", "-o", "%N %t").split("\n")[:-1] == ["n1 idle*", "n2 idle", "n3 mix"]
    start_new_nodes(cluster)
    eventually(lambda: (cluster.work / "places").read_text().split()[1::2] == ["n4", "n1"])
    first_attempt = (cluster.work / "places").read_text().split()[0]
    eventually(lambda: cluster.attempt("ps", "-p", first_attempt).returncode != 0)
    cluster.go()
    cluster.run("scontrol", "release", waits)
    assert [cluster.await_end(job)["JobState"] for job in (stays, moves, waits)] == ["COMPLETED"] * 3
    assert cluster.output(stays) == "n3\n"

    edit(cluster, "n[1-3]", "n[1-4]")
    cluster.run("scontrol", "reconfigure")
    eventually(lambda: cluster.node_state("n4") == "idle")
    assert cluster.output_of("echo back", "-w", "n4") == "back\n"


@pytest.mark.parametrize("old, new, cause", [
    ("KillWait", "KilWait", "slurm.conf:4: unknown key 'KilWait'"),
    ("Nodes=ALL", "Nodes=n9", "there is no node called n9"),
    ("KillWait=1", "ClusterName=other", "ClusterName is cluster, and cannot become other")])
def test_a_bad_file_changes_nothing(cluster, old, new, cause):
    cluster.up()
    edit(cluster, old, new)
    edit(cluster, "DefMemPerCPU=200", "DefMemPerCPU=300")
    done = cluster.attempt("scontrol", "reconfigure")
    assert done.returncode == 1 and cause in done.stderr and "the old configuration stays" in done.stderr
    assert cluster.output_of("echo $SLURM_MEM_PER_CPU") == "200\n"


def test_nodes_get_their_new_settings_at_once(cluster):
    cluster.up()
    edit(cluster, "KillWait=1", f"MaxJobCount=77 TaskProlog={cluster.program('hook', 'echo print hooked')}")
    cluster.run("scontrol", "reconfigure")
    assert cluster.output_of("true") == "hooked\n"
    settings = " ".join(cluster.run("scontrol", "show", "config").split())
    assert "MaxJobCount = 77 " in settings and "MaxStepCount = 40000 " in settings


def test_up_passes_on_an_edit_of_its_source_and_keeps_one_of_its_copy(cluster):
    cluster.up()
    cluster.up(ONE_NODE + THREE_NODES)
    assert cluster.run("sinfo", "-h", "-o", "%N %t") == "n[1-4] idle\n"
    edit(cluster, "n[2-4]", "n[2-5]")
    cluster.run("scontrol", "reconfigure")
    cluster.revive()
    assert cluster.run("sinfo", "-h", "-o", "%N %t") == "n[1-5] idle\n"


def test_a_created_node_runs_jobs_outlasts_a_restart_and_can_be_deleted(cluster):
    cluster.up()
    cluster.run("scontrol", "create", "NodeName=extra[1-2]", "CPUs=4", "RealMemory=900", "Features=lent", "State=CLOUD")
    cluster.run("scontrol", "create", "PartitionName=loan", "Nodes=extra[1-2]")
    kill(cluster.pid("ctld/pid"))
    cluster.revive()
    job = cluster.submit(UNTIL_GO, "-p", "loan", "-C", "lent", "-c4")
    cluster.await_file("started")
    cluster.run("scontrol", "reconfigure")
    assert "extra1 has jobs" in cluster.attempt("scontrol", "delete", "NodeName=extra[1-2]").stderr
    assert "n1 is in slurm.conf" in cluster.attempt("scontrol", "delete", "NodeName=n1").stderr
    cluster.run("scontrol", "delete", "NodeName=extra2")
    assert cluster.run("sinfo", "-h", "-o", "%R %N", "-S", "R") == "loan extra1\nmain extra1,n1\n"
    cluster.go()
    assert cluster.await_end(job)["JobState"] == "COMPLETED"


@needs_root
def test_sdiag_counts_jobs_and_requests(cluster):
    cluster.up()
    running = cluster.submit(UNTIL_GO, "-t10")
    cluster.submit("true", "-c2", "-t10")
    cluster.await_end(cluster.submit("exit 1", "-t1", user="nobody"))
    cluster.run("scancel", cluster.submit("true", "--hold", "--array=1-3"))
    cluster.await_end(cluster.submit("true", "-t1", "-o", "/proc/no/such/folder"))
    text = " ".join(cluster.run("sdiag").split())
    assert "Jobs submitted: 7 Jobs started: 3 Jobs completed: 1 Jobs canceled: 3 Jobs failed: 1 " in text
    assert "Jobs pending: 1 Jobs running: 1 " in text and "(since last slurm start): 2 " in text
    assert "REQUEST_SUBMIT_BATCH_JOB ( 2) count:5 " in text and "nobody ( 65534) count:1 " in text

    assert cluster.attempt("sdiag", "--reset", user="nobody").returncode == 1
    cluster.run("sdiag", "--reset")
    figures = check_shape(json.loads(cluster.run("sdiag", "--json")), "openapi_diag_resp")["statistics"]
    assert [figures[name] for name in ("jobs_submitted", "jobs_running", "bf_backfilled_jobs",
                                       "bf_last_backfilled_jobs")] == [0, 1, 2, 0]
    cluster.run("scancel", running)
