"""The programs that a site has its nodes run, and the faults that a node finds in itself."""

import os
import signal
from pathlib import Path

import pytest
from harness import ONE_NODE, UNTIL_GO, eventually, is_alive, kill, needs_root

TWO_NODES = "NodeName=n[1-2] CPUs=2 RealMemory=1000\n"


def lines_in(cluster, name):
    return (cluster.work / name).read_text().splitlines()


def test_hooks_run_on_every_node_around_the_job(cluster):
    note = ('echo "$SLURM_SCRIPT_CONTEXT $SLURM_JOB_ID $SLURM_JOB_NAME $SLURM_JOB_NODELIST ${SLURM_JOB_EXIT_CODE2--} '
            f'${{SECRET-unset}}" >>{cluster.work}/$SLURMD_NODENAME')
    cluster.up(TWO_NODES + f"Prolog={cluster.program('prolog', note)}\nEpilog={cluster.program('epilog', note)}")
    job = cluster.submit("srun sh -c 'echo job >>$SLURMD_NODENAME'; exit 3", "-N2", "-Jx", "--export=ALL,SECRET=1")
    assert cluster.await_end(job)["ExitCode"] == "3:0"
    for node in ("n1", "n2"):
        assert lines_in(cluster, node) == ["prolog_slurmd 1 x n[1-2] - unset", "job",
                                           "epilog_slurmd 1 x n[1-2] 3:0 unset"]


def test_a_pattern_runs_its_programs_in_reverse_order(cluster):
    for name in ("10", "20"):
        cluster.program("prolog-" + name, f"echo {name} >>{cluster.work}/order")
    cluster.up(ONE_NODE + f"Prolog={cluster.root}/prolog-*")
    assert cluster.output_of("cat order") == "20\n10\n"


@pytest.mark.parametrize("body, cause", [("exit 4", "exited with 4"), ("sleep 600", "timed out after 1 s")])
def test_a_failed_prolog_drains_the_node_and_holds_the_job(cluster, body, cause):
    prolog = cluster.program("prolog", f'[ $SLURMD_NODENAME = n2 ] || {body}')
    cluster.up(TWO_NODES + f"Prolog={prolog}\nPrologEpilogTimeout=1")
    job = cluster.submit("echo ran on $SLURMD_NODENAME")
    eventually(lambda: cluster.job(job)["Restarts"] == "1")
    assert cluster.run("squeue", "-h", "-o", "%T %r") == "PENDING launch failed requeued held\n"
    assert cluster.node_reason("n1") == f"Prolog error: {prolog} {cause} (job 1)"
    cluster.run("scontrol", "release", job)
    assert cluster.await_end(job)["JobState"] == "COMPLETED"
    assert cluster.output(job).endswith("ran on n2\n")


def test_srun_says_that_the_prolog_failed(cluster):
    cluster.up(ONE_NODE + f"Prolog={cluster.program('prolog', 'exit 1')}")
    done = cluster.attempt("srun", "touch", "ran")
    assert done.returncode != 0 and "Prolog failed on n1" in done.stderr
    assert not (cluster.work / "ran").exists()


def test_the_epilog_keeps_the_node_outlives_its_daemon_and_drains_it_by_failing(cluster):
    epilog = cluster.program("epilog", f"cd {cluster.work}; echo >>runs; {UNTIL_GO}; exit 2")
    cluster.up(ONE_NODE + f"Epilog={epilog}")
    first, second = cluster.submit("true", "-c2"), cluster.submit("true", "-c2")
    cluster.await_file("started")
    cluster.await_state(first, "COMPLETING")
    kill(cluster.pid("nodes/n1/pid"))
    cluster.revive()
    cluster.go()
    assert cluster.await_end(first)["JobState"] == "COMPLETED"
    assert cluster.node_reason("n1") == f"Epilog error: {epilog} exited with 2 (job 1)"
    assert cluster.job(second)["JobState"] == "PENDING" and lines_in(cluster, "runs") == [""]


def test_a_job_that_is_cancelled_in_its_prolog_never_runs(cluster):
    cluster.up(ONE_NODE + f"Prolog={cluster.program('prolog', f'cd {cluster.work}; {UNTIL_GO}')}\n"
               f"Epilog={cluster.program('epilog', f'touch {cluster.work}/cleared')}")
    job = cluster.submit("touch ran")
    cluster.await_file("started")
    cluster.run("scancel", job)
    cluster.go()
    assert cluster.await_end(job)["JobState"] == "CANCELLED"
    assert (cluster.work / "cleared").exists() and not (cluster.work / "ran").exists()
    assert cluster.node_state("n1") == "idle"


@needs_root
def test_task_hooks_run_as_the_user_and_shape_the_environment(cluster):
    prolog = cluster.program("before", 'echo "export WHO=$(id -un) $SLURM_PROCID"; echo unset GONE; echo print hello')
    epilog = cluster.program("after", f"echo $(id -un) $SLURM_PROCID >>{cluster.work}/after")
    cluster.up(ONE_NODE + f"TaskProlog={prolog}\nTaskEpilog={epilog}")
    report = 'echo "$WHO ${GONE-gone}"'
    tasks = cluster.run("srun", "-n2", "--export=ALL,GONE=1", "sh", "-c", report, user="nobody")
    assert sorted(tasks.splitlines()) == ["hello", "hello", "nobody 0 gone", "nobody 1 gone"]
    assert sorted(lines_in(cluster, "after")) == ["nobody 0", "nobody 1"]
    assert cluster.output_of(report, user="nobody") == "hello\nnobody 0 gone\n"
    assert len(lines_in(cluster, "after")) == 3


def test_a_failed_task_prolog_fails_only_the_job(cluster):
    cluster.up(ONE_NODE + f"TaskProlog={cluster.program('before', 'exit 5')}")
    job = cluster.submit("touch ran")
    assert cluster.await_end(job)["JobState"] == "FAILED"
    assert "TaskProlog failed" in cluster.output(job) and not (cluster.work / "ran").exists()
    assert cluster.node_state("n1") == "idle"


def test_srun_runs_its_own_hooks(cluster):
    cluster.up(ONE_NODE + f"SrunProlog={cluster.program('site', 'echo site $SLURM_JOB_ID $*')}")
    own = cluster.program("own", "echo own $SLURM_SCRIPT_CONTEXT")
    assert cluster.run("srun", f"--epilog={own}", "echo", "task") == "site 1 echo task\ntask\nown epilog_srun\n"


def test_a_health_check_drains_its_node_while_it_fails(cluster):
    check = cluster.program("check", f"test ! -e {cluster.work}/sick-$SLURMD_NODENAME")
    cluster.up(TWO_NODES + f"HealthCheckProgram={check}\nHealthCheckInterval=1")
    for node in ("n1", "n2"):
        (cluster.work / f"sick-{node}").touch()
        eventually(lambda: cluster.node_state(node) == "drained")
    assert cluster.node_reason("n1") == f"HealthCheckProgram error: {check} exited with 1"
    cluster.run("scontrol", "update", "NodeName=n1", "State=DRAIN", "Reason=new disk")
    for node in ("n1", "n2"):
        (cluster.work / f"sick-{node}").unlink()
    eventually(lambda: cluster.node_state("n2") == "idle")
    assert cluster.node_reason("n1") == "new disk"


@pytest.fixture
def freezer():
    """Under cgroup v1 a frozen process does not die of SIGKILL until it is thawed, like one in a hung driver."""
    own = [line.split(":")[2] for line in Path("/proc/self/cgroup").read_text().splitlines() if ":freezer:" in line]
    if not own or not os.access(parent := f"/sys/fs/cgroup/freezer{own[0]}", os.W_OK):
        pytest.skip("needs a v1 freezer")
    folder = Path(parent) / f"sluice-test-{os.getpid()}"
    folder.mkdir()
    yield folder
    (folder / "freezer.state").write_text("THAWED")
    for pid in (folder / "cgroup.procs").read_text().split():
        os.kill(int(pid), signal.SIGKILL)
    eventually(lambda: not (folder / "cgroup.procs").read_text())
    folder.rmdir()


def test_a_process_that_will_not_die_is_named_until_it_has_gone(cluster, freezer):
    cluster.up(ONE_NODE + "UnkillableStepTimeout=1")
    job = cluster.submit("echo $$ >pid; touch started; exec sleep 600")
    cluster.await_file("started")
    pid = int((cluster.work / "pid").read_text())
    eventually(lambda: Path(f"/proc/{pid}/comm").read_text() == "sleep\n")
    (freezer / "cgroup.procs").write_text(str(pid))
    (freezer / "freezer.state").write_text("FROZEN")
    eventually(lambda: (freezer / "freezer.state").read_text() == "FROZEN\n")
    cluster.run("scancel", job)
    assert cluster.await_end(job)["JobState"] == "CANCELLED"
    reason = cluster.node_reason("n1")
    assert str(pid) in reason and "sleep" in reason
    kill(cluster.pid("nodes/n1/pid"))
    cluster.revive()
    assert cluster.node_state("n1") == "drained" and is_alive(pid)
    (freezer / "freezer.state").write_text("THAWED")
    eventually(lambda: cluster.node_state("n1") == "idle")
    assert cluster.output_of("echo again") == "again\n"


@needs_root
def test_the_controllers_hooks_run_as_slurm_user_and_outlast_a_restart(cluster):
    note = f"cd {cluster.work}; echo $(id -un) $SLURM_SCRIPT_CONTEXT $SLURM_JOB_ID ${{SLURM_JOB_EXIT_CODE2--}} >>log"
    cluster.up(ONE_NODE + f"SlurmUser=daemon\nPrologSlurmctld={cluster.program('before', f'{note}; {UNTIL_GO}')}\n"
               f"EpilogSlurmctld={cluster.program('after', note)}")
    session = cluster.start("srun", "sh", "-c", "echo job >>log; exit 4")
    cluster.await_file("started")
    assert cluster.run("squeue", "-h", "-t", "CF", "-o", "%T") == "CONFIGURING\n"
    kill(cluster.pid("ctld/pid"))
    cluster.revive()
    eventually(lambda: len(lines_in(cluster, "log")) == 2)
    cluster.go()
    assert session.wait() == 4
    cluster.await_end(1)
    assert lines_in(cluster, "log") == ["daemon prolog_slurmctld 1 -"] * 2 + ["job", "daemon epilog_slurmctld 1 4:0"]


def test_a_controllers_prolog_that_hangs_is_timed_out_or_cancelled(cluster):
    prolog = cluster.program("before", "exec sleep 600")
    cluster.up(ONE_NODE + f"PrologSlurmctld={prolog}\nPrologTimeout=1")
    done = cluster.attempt("srun", "true")
    assert done.returncode == 1 and f"PrologSlurmctld failed: {prolog} timed out after 1 s" in done.stderr
    cluster.up(ONE_NODE + f"PrologSlurmctld={prolog}")
    job = cluster.submit("true")
    cluster.await_state(job, "CONFIGURING")
    cluster.run("scancel", job)
    assert cluster.await_end(job)["JobState"] == "CANCELLED" and cluster.node_state("n1") == "idle"
