"""sluice up, down and check."""

import os
import pwd

from harness import BUILD, REPOSITORY, UNTIL_GO, Shell, is_alive, kill, needs_root, processes_naming


def own_cluster(programs, root):
    shell = Shell(programs, root / "work", "")
    del shell.environment["SLURM_CONF"]
    return shell


def test_up_needs_no_root_file_or_flag(programs, root):
    shell, user = own_cluster(programs, root), "nobody" if os.geteuid() == 0 else None
    try:
        assert "is up: 1 node" in shell.run("sluice", "up", user=user)
        shell.run("sbatch", "--wait", "--wrap", "id -u; squeue -h -o %T", user=user)
        assert shell.output(1) == f"{pwd.getpwnam(user).pw_uid if user else os.geteuid()}\nRUNNING\n"
        assert int(shell.run("sinfo", "-h", "-o", "%c", user=user)) <= len(os.sched_getaffinity(0))
    finally:
        shell.run("sluice", "down", user=user)
    assert processes_naming(root) == []
    assert "`sluice up` starts one" in shell.attempt("squeue", user=user).stderr


@needs_root
def test_without_root_it_serves_only_its_owner_and_says_what_it_cannot_enforce(programs, root):
    folder = root / "work/cluster"
    shell = Shell(programs, root / "work", folder / "slurm.conf")
    try:
        assert "GPUs are not fenced" in shell.run("sluice", "up", "--dir", folder, user="nobody")
        assert "serves only the user who started it" in shell.attempt("sbatch", "--wrap", "id", user="daemon").stderr
        job = shell.submit("setsid sleep 600 & echo $!", user="nobody")
        shell.run("sbatch", "--wait", "--exclusive", "--wrap", "true", user="nobody")
        assert not is_alive(int(shell.output(job)))
    finally:
        shell.run("sluice", "down", "--dir", folder, user="nobody")


def test_up_again_restarts_only_what_has_died(cluster):
    cluster.up("NodeName=n[1-2] RealMemory=1000")
    files = ["ctld/pid", "nodes/n1/pid", "nodes/n2/pid"]
    before = [cluster.pid(file) for file in files]
    kill(before[1])
    cluster.revive()
    assert [cluster.pid(file) == pid for file, pid in zip(files, before)] == [True, False, True]


def test_down_ends_jobs_and_keeps_the_queue(cluster):
    cluster.up()
    held = cluster.submit("true", "--hold")
    running = cluster.submit(f"echo $$ try ${{SLURM_RESTART_COUNT-0}}; {UNTIL_GO}")
    cluster.await_file("started")
    cluster.down()
    assert not is_alive(int(cluster.output(running).split()[0]))
    cluster.go()
    cluster.revive()
    assert cluster.job(held)["Reason"] == "JobHeldUser"
    assert cluster.await_state(running, "COMPLETED")["Restarts"] == "1"
    assert "try 0" in cluster.output(running) and "try 1" in cluster.output(running)


def test_a_mistake_in_the_configuration_starts_nothing(cluster):
    (cluster.work / "bad.conf").write_text("NodeName=n1\nPartitionName=main MaxTime=soon\n")
    for command in (["up", "--dir", cluster.folder, "--conf"], ["check"]):
        refused = cluster.attempt("sluice", *command, "bad.conf")
        assert refused.returncode == 1 and "bad.conf:2: MaxTime=soon" in refused.stderr
    assert processes_naming(cluster.folder) == []


def test_the_example_configuration_has_no_key_without_effect(cluster):
    assert cluster.run("sluice", "check", REPOSITORY / "conf/slurm.conf") == "nodes=18 partitions=3\n"


def test_gpus_are_found_through_nvml(programs, root):
    shell = own_cluster(programs, root)
    shell.environment["LD_LIBRARY_PATH"] = str(BUILD / "tests/nvml")
    try:
        assert "3 GPUs" in shell.run("sluice", "up")
        assert shell.run("sinfo", "-h", "-o", "%G") == "gpu:nvidia_a40:2,gpu:tesla_v100-pcie-32gb:1\n"
        assert shell.output_of("echo $SLURM_JOB_GPUS", "--gpus=tesla_v100-pcie-32gb:1") == "2\n"
    finally:
        shell.run("sluice", "down")


def test_a_gpu_that_is_not_fenced_is_named_by_its_uuid(cluster):
    cluster.environment["LD_LIBRARY_PATH"] = str(BUILD / "tests/nvml")
    cluster.up("NodeName=n1 RealMemory=1000 Gres=gpu:v100:1,gpu:a40:2", gres="AutoDetect=nvml")
    assert cluster.output_of("echo $CUDA_VISIBLE_DEVICES", "--gres=gpu:a40:2") == "GPU-aaaa,GPU-cccc\n"
    assert cluster.output_of("echo $CUDA_VISIBLE_DEVICES", "--gres=gpu:v100:1") == "GPU-bbbb\n"
