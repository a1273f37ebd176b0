"""Arrays, dependencies, requeueing, signals and heterogeneous jobs, on real daemons."""

import re

import pytest
from harness import BUILD, ONE_NODE, UNTIL_GO, eventually, kill, needs_root

TWO_NODES = "NodeName=n[1-2] CPUs=4 RealMemory=1000\n"


def queue(cluster, *flags):
    return cluster.run("squeue", "-h", "-o", "%i %t %r", *flags).splitlines()


def history(cluster, job, fields, *flags):
    return cluster.run("sacct", "-nP", "-j", job, "-o", fields, *flags).splitlines()


def test_waiting_for_an_array_gives_the_highest_status_of_its_tasks(cluster):
    cluster.up()
    script = "echo $SLURM_ARRAY_TASK_ID of $SLURM_ARRAY_TASK_COUNT; exit $((SLURM_ARRAY_TASK_ID % 7))"
    assert cluster.attempt("sbatch", "--wait", "--array=1-9:4", "-o", "%A-%3a", "--wrap", script).returncode == 5
    assert {path.name: path.read_text() for path in cluster.work.iterdir()} == {
        "1-001": "1 of 3\n", "1-005": "5 of 3\n", "1-009": "9 of 3\n"}


def test_parts_of_a_million_tasks_are_held_changed_and_cancelled_and_outlive_the_controller(cluster):
    cluster.up(ONE_NODE + "MaxArraySize=1000001\n")
    cluster.submit(UNTIL_GO, "--array=1-1000000%1")
    cluster.await_file("started")
    cluster.run("scancel", "1_[10-999990]")
    cluster.run("scontrol", "uhold", "1_[2-5]")
    cluster.run("scontrol", "update", "JobId=1_7", "Comment=seventh")
    before = sorted(queue(cluster))
    assert before == ["1_1 R None", "1_[2-5%1] PD JobHeldUser", "1_[6-9,999991-1000000%1] PD JobArrayTaskLimit"]
    kill(cluster.pid("ctld/pid"))
    cluster.revive()
    assert sorted(queue(cluster)) == before
    cluster.go()
    eventually(lambda: queue(cluster) == ["1_[2-5%1] PD JobHeldUser"])
    assert len(history(cluster, 1, "JobID", "-X", "--state=COMPLETED", "-S", "now-1hour", "-E", "now")) == 15
    assert history(cluster, "1_7", "Comment", "-X") == ["seventh"]


def test_a_step_of_a_task_is_named_by_its_array(cluster):
    cluster.up()
    cluster.submit(f"srun sh -c '{UNTIL_GO}'; echo status $?", "--array=3,4%1")
    cluster.await_file("started")
    assert cluster.run("sstat", "-nP", "-j", "1_3.0", "-o", "NTasks") == "1\n"
    cluster.run("scancel", "1_4", "1_3.0")
    eventually(lambda: not queue(cluster))
    assert history(cluster, "1_3.0", "JobID,State")[0].startswith("1_3.0|CANCELLED")
    assert re.search(r"^status 1\d\d$", cluster.output("1_3"), re.M)


def test_a_dependency_is_settled_from_the_history_after_a_restart(cluster):
    cluster.up(ONE_NODE + "MinJobAge=1\n")
    cluster.attempt("sbatch", "--wait", "--wrap", "false")
    eventually(lambda: not queue(cluster, "-t", "all"))
    kill(cluster.pid("ctld/pid"))
    cluster.revive()
    cluster.run("sbatch", "--wait", "-d", "afternotok:1", "--wrap", "true")
    doomed = cluster.submit("true", "-d", "afterok:1")
    assert queue(cluster) == [f"{doomed} PD DependencyNeverSatisfied"]


def test_a_cycle_is_refused_and_named(cluster):
    cluster.up()
    cluster.submit("true", "--hold")
    cluster.submit("true", "-d", "afterok:1")
    cluster.submit("true", "-d", "afterany:2")
    refused = cluster.attempt("scontrol", "update", "JobId=1", "Dependency=afterok:3")
    assert refused.returncode == 1 and re.search(r"1\D+3\D+2\D+1", refused.stderr), refused
    assert cluster.job(1)["Dependency"] == "(null)"


@needs_root
def test_a_job_killed_for_memory_is_not_ok(cluster):
    cluster.up(cgroup="ConstrainRAMSpace=yes\nConstrainSwapSpace=yes\n")
    cluster.submit("/usr/bin/python3 -c 'b\"x\" * 2**29'; exit 0", "--mem=50", "--hold")
    after_ok, after_not_ok = cluster.submit("true", "-d", "afterok:1"), cluster.submit("true", "-d", "afternotok:1")
    cluster.run("scontrol", "release", 1)
    assert cluster.await_end(after_not_ok)["JobState"] == "COMPLETED"
    assert cluster.job(after_ok)["Reason"] == "DependencyNeverSatisfied"


@pytest.mark.parametrize("mode, expected", [
    ([], r"run 0\n\*\*\* JOB 1 RESTARTED .* BECAUSE .*42.*\nrun 1"),
    (["--open-mode=truncate"], r"run 1")])
def test_a_job_that_exits_to_be_requeued_says_so_in_its_output(cluster, mode, expected):
    cluster.up(ONE_NODE + "RequeueExit=42\n")
    script = "echo -n run ${SLURM_RESTART_COUNT:-0}; [ $SLURM_RESTART_COUNT ] || exit 42"
    cluster.run("sbatch", "--wait", *mode, "--wrap", script)
    assert re.fullmatch(expected, cluster.output(1))
    assert history(cluster, 1, "State", "-X", "--duplicates") == ["REQUEUED", "COMPLETED"]


def test_a_job_that_its_exit_code_holds_is_listed_under_both_of_its_states(cluster):
    cluster.up(ONE_NODE + "RequeueExitHold=7\n")
    held, waiting = cluster.submit("exit 7"), cluster.submit("true", "--hold")

    def listed(states):
        return cluster.run("squeue", "-h", "-S", "i", "-o", "%i:%t", "-t", states).split()

    eventually(lambda: listed("SE") == [f"{held}:SE"])
    assert listed("PD") == [f"{held}:SE", f"{waiting}:PD"]
    assert '"PENDING","SPECIAL_EXIT"' in "".join(cluster.run("squeue", "--json", "-t", "SE").split())


def test_a_job_is_warned_once_ahead_of_its_limit(cluster):
    cluster.up()
    script = "trap 'echo warned; touch warned' USR1; trap exit USR2; while :; do sleep 0.05; done"
    job = cluster.submit(script, "--time=1", "--signal=B:USR1@58")
    cluster.await_file("warned")
    kill(cluster.pid("ctld/pid"))
    cluster.revive()
    eventually(lambda: cluster.attempt("scancel", "--batch", "--signal=USR2", job).returncode == 0)
    cluster.await_end(job)
    assert cluster.output(job) == "warned\n"


def test_each_component_of_a_joint_step_runs_its_own_program(cluster):
    cluster.up(TWO_NODES)
    say = "echo {} $SLURM_PROCID of $SLURM_NTASKS"
    lines = cluster.run("srun", "-n1", "sh", "-c", say.format("a"), ":", "-n2", "sh", "-c", say.format("b"))
    assert sorted(lines.splitlines()) == ["a 0 of 3", "b 1 of 3", "b 2 of 3"]
    eventually(lambda: not queue(cluster))
    assert history(cluster, 1, "JobID,State,NCPUS", "-X") == ["1+0|COMPLETED|1", "1+1|COMPLETED|2"]


def test_a_script_runs_steps_in_each_component_and_across_them(cluster):
    cluster.up(TWO_NODES)
    (cluster.work / "job").write_text(f"""#!/bin/sh -e
#SBATCH -n1 -w n2
#SBATCH hetjob
#SBATCH -n3 -w n1
srun --het-group=1 printenv SLURMD_NODENAME
srun printenv SLURMD_NODENAME
srun --het-group=0,1 --mpi=pmi2 {BUILD}/tests/pmi2-ring | sort
""")
    cluster.run("sbatch", "--wait", "job")
    lines = cluster.output(1).splitlines()
    assert lines[:4] == ["n1", "n1", "n1", "n2"] and len(lines) == 8


def test_salloc_holds_every_component_until_its_command_ends(cluster):
    cluster.up(TWO_NODES)
    inside = "echo $SLURM_HET_SIZE; srun --het-group=1 printenv SLURMD_NODENAME; squeue -h -o '%i %t' -S i"
    lines = cluster.run("salloc", "-w", "n1", ":", "-w", "n2", "sh", "-c", inside).splitlines()
    assert lines == ["2", "n2", "1+0 R", "1+1 R"]
    eventually(lambda: not queue(cluster))
