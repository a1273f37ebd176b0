"""Cgroups. test_cgroup_v2.py runs this file again in a virtual machine."""

import os
from pathlib import Path

import pytest
from harness import UNTIL_GO, eventually, is_alive, needs_root

pytestmark = needs_root

NODE = "NodeName=n1 CPUs=2 RealMemory=1000 Gres=gpu:2"
GPUS = "Name=gpu File=/dev/zero\nName=gpu File=/dev/full"  # Any device will do.
LIMITS = "ConstrainCores=yes\nConstrainRAMSpace=yes\nConstrainSwapSpace=yes\nConstrainDevices=yes"
OPENS = 'for gpu in zero full; do if true 2>/dev/null </dev/$gpu; then echo $gpu; fi; done'
EATS_MEMORY = "dd if=/dev/urandom of=/dev/null bs=200M count=1 iflag=fullblock"


@pytest.fixture
def confined(cluster):
    if "not enforced" in cluster.up(NODE, GPUS, LIMITS):
        pytest.skip("needs cgroups that it may write to")
    return cluster


def test_a_job_is_held_to_its_cores(confined):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two CPUs")
    escape = "taskset -p -c 0-1023 $$ >/dev/null; grep Cpus_allowed_list /proc/$$/status"
    first = confined.submit(f"{escape}; {UNTIL_GO}", user="nobody")
    confined.await_file("started")
    second, both = confined.output_of(escape, user="nobody"), Path("/proc/self/status").read_text()
    assert second != confined.output(first) and second not in both and confined.output(first) not in both


def test_a_job_is_killed_at_its_memory_limit(confined):
    job = confined.submit(EATS_MEMORY, "--mem=64M", user="nobody")
    ended = confined.await_end(job)
    assert (ended["JobState"], ended["ExitCode"]) == ("OUT_OF_MEMORY", "0:125")
    assert "memory limit of 64M" in confined.output(job)
    assert 60 * 1024 <= int(ended["PeakMemory"].rstrip("K")) <= 65 * 1024


def test_a_job_is_denied_another_jobs_gpu(confined):
    report = f"echo ${{CUDA_VISIBLE_DEVICES-none}} ${{SLURM_JOB_GPUS-none}}; {OPENS}"
    first = confined.submit(f"{report}; {UNTIL_GO}", "--gpus=1", user="nobody")
    confined.await_file("started")
    assert confined.output(first) == "0 0\nzero\n"
    assert confined.output_of(report, "--gpus=1", user="nobody") == "0 1\nfull\n"
    assert confined.output_of(report, user="nobody") == "none none\n"


def test_a_task_is_shown_its_own_gpu_and_can_reach_its_neighbours(confined):
    report = f"echo $CUDA_VISIBLE_DEVICES $({OPENS})"
    tasks = confined.run("srun", "-l", "-n2", "--gpus-per-task=1", "sh", "-c", report, user="nobody")
    assert sorted(tasks.splitlines()) == ["0: 0 zero full", "1: 1 zero full"]


def test_a_step_is_killed_at_its_own_memory_limit_and_is_measured(confined):
    job = confined.submit(f"srun --mem=64M {EATS_MEMORY}; srun true", "--mem=300M", user="nobody")
    confined.await_end(job)
    assert "oom_kill event in StepId=1.0" in confined.output(job)
    state, peak = confined.run("sacct", "-nP", "-j", "1.0", "--units=K", "-o", "State,MaxRSS").split("|")
    assert state == "OUT_OF_MEMORY" and 60 * 1024 <= float(peak.rstrip("K\n")) <= 65 * 1024
    assert confined.run("sacct", "-nP", "-j", "1.1", "-o", "State") == "COMPLETED\n"


def test_every_process_and_cgroup_is_gone_when_the_job_ends(confined):
    script = "setsid nohup sleep 600 & echo $!; cat /proc/self/cgroup"
    pid, *memberships = confined.output_of(script, user="nobody").split()
    assert not is_alive(int(pid))
    roots = [Path(root) for root in (confined.folder / "nodes/n1/spool/cgroups").read_text().split()]
    assert any(line.endswith(f"{roots[0].name}/job_1.0/batch") for line in memberships)
    assert [job for root in roots for job in root.glob("job_*")] == []


def test_without_cgroup_conf_nothing_is_limited(cluster):
    cluster.up(NODE, GPUS)
    script = f"{OPENS}; dd if=/dev/zero of=/dev/null bs=100M count=1 status=none"
    assert cluster.output_of(script, "--mem=32M") == "zero\nfull\n"


@pytest.mark.skipif("SLUICE_IN_VM" not in os.environ, reason="only in the virtual machine, whose cgroups are its own")
def test_a_launcher_uses_a_cgroup_that_was_delegated_to_it(cluster):
    scope, spool = Path("/sys/fs/cgroup/scope"), cluster.folder / "nodes/n1/spool"
    Path("/sys/fs/cgroup/cgroup.subtree_control").write_text("+memory +cpuset")
    scope.mkdir()
    cluster.start("sh", "-c", f"echo $$ >{scope}/cgroup.procs; exec sluice-stepd --spool {spool}")
    eventually((spool / "launcher.sock").exists)
    assert "not enforced" not in cluster.up(NODE, GPUS, LIMITS)
    job = cluster.submit(f"cat /proc/self/cgroup; {EATS_MEMORY}", "--mem=32M")
    assert cluster.await_end(job)["JobState"] == "OUT_OF_MEMORY"
    assert cluster.output(job).startswith("0::/scope/sluice-")
