"""srun and salloc: their streams, their signals, and what they survive."""

import hashlib
import os
import random
import re
import signal
from pathlib import Path

import pytest
from harness import BUILD, SANITIZED, UNTIL_GO, eventually, is_alive, kill, needs_root, processes_naming

TWO_NODES = "NodeName=n[1-2] CPUs=4 RealMemory=1000\n"
DAEMONS = ["ctld/pid", "nodes/n1/pid", "nodes/n2/pid"]


def peak_megabytes(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) // 1024


def written_by(pid):
    return int(re.search(r"wchar: (\d+)", Path(f"/proc/{pid}/io").read_text())[1])


def test_a_reader_that_is_slow_holds_back_a_gigabyte_in_the_task(cluster):
    cluster.up(TWO_NODES)
    size = 2**30
    script = f"[ $SLURM_PROCID = 0 ] || {{ echo $$; exec head -c {size} /dev/zero; }}"
    srun = cluster.start("srun", "-N2", "sh", "-c", script)
    task, reader, taken = int(srun.stdout.readline()), srun.stdout.buffer, 0
    while taken < size - 2**25:
        taken += len(reader.read(2**20))
        assert written_by(task) - taken < 2**23
    assert SANITIZED or max(map(peak_megabytes, [srun.pid, *processes_naming(cluster.folder)])) < 64
    assert len(reader.read()) > 0 and srun.wait() == 0


def test_lines_of_different_tasks_never_mix(cluster):
    cluster.up(TWO_NODES)
    dribble = "import os\nfor part in ([os.environb[b'SLURM_PROCID'] * 9000] * 9 + [b'\\n']) * 50: os.write(1, part)"
    lines = cluster.run("srun", "-n8", "/usr/bin/python3", "-c", dribble).splitlines()
    assert sorted(lines) == [str(rank) * 81000 for rank in range(8) for _ in range(50)]


def test_every_byte_arrives_once_although_each_daemon_is_killed_on_the_way(cluster):
    cluster.up(TWO_NODES)
    dice = random.Random(1)
    data = dice.randbytes(48 * 2**20)
    (cluster.work / "data").write_bytes(data)
    with open(cluster.work / "data") as source:
        srun = cluster.start("srun", "-N2", "--input=1", "--output=1", "cat", stdin=source)
    echoed = b""
    for daemon in DAEMONS * 3:
        echoed += srun.stdout.buffer.read(4 * 2**20)
        kill(cluster.pid(daemon))
        cluster.revive()
    echoed += srun.stdout.buffer.read()
    assert hashlib.sha256(echoed).digest() == hashlib.sha256(data).digest() and srun.wait() == 0
    assert cluster.await_end(1)["JobState"] == "COMPLETED"


def test_a_step_that_ends_while_every_daemon_is_dead_keeps_its_status(cluster):
    cluster.up(TWO_NODES)
    srun = cluster.start("srun", "sh", "-c", f"echo $$; {UNTIL_GO}; echo last words; exit 6")
    task = int(srun.stdout.readline())
    for daemon in DAEMONS:
        kill(cluster.pid(daemon))
    cluster.go()
    eventually(lambda: not is_alive(task))
    cluster.revive()
    assert srun.stdout.read() == "last words\n" and srun.wait() == 6
    cluster.await_end(1)
    assert cluster.run("sacct", "-nP", "-o", "JobID,State,ExitCode") == "1|FAILED|6:0\n1.0|FAILED|6:0\n"


@pytest.mark.parametrize("command", [["srun"], ["salloc", "srun"]])
def test_the_job_ends_when_its_command_is_killed(cluster, command):
    cluster.up()
    client = cluster.start(*command, "sh", "-c", "echo $$; exec sleep 600")
    task = int(client.stdout.readline())
    kill(client.pid)
    assert cluster.await_end(1)["JobState"] == "CANCELLED" and not is_alive(task)


@pytest.mark.parametrize("command", ["srun", "salloc"])
def test_ctrl_c_withdraws_a_request_that_waits(cluster, command):
    cluster.up()
    cluster.run("salloc", "--no-shell", "--exclusive")
    client = cluster.start(command, "true")
    assert any("queued and waiting" in line for line in client.stderr)
    client.send_signal(signal.SIGINT)
    assert client.wait() == 1 and cluster.job(2)["JobState"] == "CANCELLED"


def test_a_reader_that_goes_away_ends_the_step(cluster):
    cluster.up()
    assert cluster.run("sh", "-c", "srun yes | head -n 1") == "y\n"
    cluster.await_end(1)


def test_many_steps_take_their_turns_in_one_job(cluster):
    cluster.up()
    step = "srun -Q --exact -n1 sh -c 'echo + >>marks; sleep 0.02; echo - >>marks'"
    cluster.output_of(f"for i in $(seq 40); do {step} & done; wait", "-n2")
    marks = (cluster.work / "marks").read_text().replace("\n", "")
    assert len(marks) == 80 and max(marks[:end].count("+") - marks[:end].count("-") for end in range(80)) <= 2


@needs_root
def test_another_user_can_neither_join_nor_attach(cluster):
    cluster.up()
    srun = cluster.start("srun", "sh", "-c", f"echo secret; {UNTIL_GO}", user="nobody")
    cluster.await_file("started")
    for command in (["sattach", "1.0"], ["srun", "--jobid=1", "--overlap", "id"], ["sbcast", "-j1", "/bin/sh", "sh"]):
        refused = cluster.attempt(*command, user="daemon")
        assert refused.returncode == 1 and "Access/permission denied" in refused.stderr and refused.stdout == ""
    admin = cluster.start("sattach", "1.0")
    assert admin.stdout.readline() == "secret\n"
    cluster.go()
    assert (srun.wait(), admin.wait()) == (0, 0)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
def test_tasks_are_bound_to_cpus_of_their_own(cluster):
    cluster.up("NodeName=n1 CPUs=2 RealMemory=1000\nTaskPlugin=task/affinity")
    cpus = ["sh", "-c", "grep Cpus_allowed_list /proc/self/status | cut -f2"]
    first, second = sorted(cluster.run("srun", "-n2", *cpus).split(), key=int)
    assert first != second
    assert len(set(cluster.run("srun", "-n2", "--cpu-bind=none", *cpus).split()) - {first, second}) == 1
    assert cluster.run("srun", "-c2", f"--cpu-bind=map_cpu:{second}", *cpus) == f"{second}\n"
    assert "outside of job step allocation" in cluster.attempt("srun", "--cpu-bind=map_cpu:999", "true").stderr


def test_memory_is_bound_to_the_tasks_own_node(cluster):
    if not Path("/proc/self/numa_maps").exists():
        pytest.skip("needs a kernel with NUMA")
    cluster.up()
    assert " bind:" in cluster.run("srun", "--mem-bind=local", "cat", "/proc/self/numa_maps")


def test_a_step_that_uses_no_mpi_loads_no_pmix(cluster):
    cluster.up()
    shepherd = ["sh", "-c", "ls /proc/$PPID/task | wc -l; env | grep -c '^PMI' || true"]
    assert cluster.run("srun", *shepherd) == "1\n0\n" or SANITIZED  # A sanitizer may have a thread of its own.
    assert min(map(int, cluster.run("srun", "--mpi=pmix", *shepherd).split())) > 1


def test_pmi2_passes_values_between_nodes(cluster):
    cluster.up(TWO_NODES)
    heard = cluster.run("srun", "--mpi=pmi2", "-N2", "-n3", BUILD / "tests/pmi2-ring").splitlines()
    assert sorted(heard) == ["0 heard from;1", "1 heard from;2", "2 heard from;0"]
