"""Preemption, shared GPUs, `sluice why` and `sluice simulate`, on real daemons."""

import gzip
import json
import shlex
from xml.etree import ElementTree

from harness import BUILD, ONE_NODE, UNTIL_GO, eventually, kill

TIERS = "PreemptType=preempt/partition_prio\nPartitionName=urgent Nodes=ALL PriorityTier=9\n"
TRACE = """; MaxProcs: 4
1 0 -1 600 3 -1 -1 3 600 -1 1 1 1 -1 -1 -1 -1 -1
2 10 -1 600 4 -1 -1 4 600 -1 1 1 1 -1 -1 -1 -1 -1
3 20 -1 60 1 -1 -1 1 60 -1 1 2 2 -1 -1 -1 -1 -1
"""


def state_of(pid_file):
    with open(f"/proc/{int(pid_file.read_text())}/stat") as stat:
        return stat.read().rpartition(")")[2].split()[0]


def test_a_suspended_jobs_processes_stop_and_go_on_across_a_restart(cluster):
    cluster.up(ONE_NODE + TIERS + "PreemptMode=SUSPEND,GANG\n")
    low = cluster.submit(f"srun sh -c 'echo $$ >task; {UNTIL_GO}'", "-c", 2)
    cluster.await_file("started")
    urgent = cluster.submit("until [ -e done ]; do sleep 0.05; done", "-p", "urgent", "-c", 2)
    eventually(lambda: state_of(cluster.work / "task") == "T")
    assert cluster.run("squeue", "-h", "-j", low, "-o", "%t").strip() == "S"
    assert f"to make way for job {urgent}" in cluster.run("sluice", "why", low)
    kill(cluster.pid("ctld/pid"))
    cluster.go()
    (cluster.work / "done").touch()
    cluster.revive()
    assert cluster.await_end(low)["JobState"] == "COMPLETED"


def test_a_job_saves_its_work_in_its_grace_time_and_runs_again(cluster):
    cluster.up(ONE_NODE + TIERS + "PreemptMode=REQUEUE\nPartitionName=spare Nodes=ALL GraceTime=600\n")
    script = f"""[ -e saved ] || srun sh -c 'trap "touch saved; exit" TERM; {UNTIL_GO}'"""
    low = cluster.submit(script, "-p", "spare", "-c", 2)
    cluster.await_file("started")
    urgent = cluster.submit("test -e saved", "-p", "urgent", "-c", 2)
    assert cluster.await_end(urgent)["JobState"] == "COMPLETED"
    assert cluster.await_end(low)["Restarts"] == "1"
    assert cluster.run("sacct", "-nPXD", "-j", low, "-o", "state").split() == ["PREEMPTED", "COMPLETED"]


def test_the_command_that_why_advises_starts_the_job(cluster):
    cluster.up()
    cluster.run("scontrol", "create", "reservation", "starttime=now+2hours", "duration=60", "nodes=ALL", "users=root",
                "flags=maint")
    job = cluster.submit("exit 7", "-t", "3:00:00", "--mem=4")
    answer = json.loads(cluster.run("sluice", "why", "--json", job))
    assert answer["waiting_can_help"] and answer["start_is_promised"]
    assert [(each["cause"], each["nodes"]) for each in answer["partitions"][0]["ruled_out"]] == [("maintenance", "n1")]
    assert answer["advice"][0]["option"] == "--time=1:55:00"
    cluster.run(*shlex.split(answer["advice"][0]["command"]))
    cluster.await_end(job)
    said = cluster.run("sluice", "why", job)
    assert "because it exited with code 7" in said and "a size of 4 means 4 megabytes" in said


def test_shards_and_mig_instances_reach_the_job(cluster):
    cluster.environment |= {"LD_LIBRARY_PATH": str(BUILD / "tests/nvml"), "STAND_IN_MIG": "1"}
    assert "gpu:nvidia_a40_1g.10gb:1" in cluster.run("sluice-noded", "--describe")
    cluster.up("NodeName=n1 CPUs=2 RealMemory=1000 Gres=gpu:v100:1,gpu:3g.20gb:1,shard:v100:4\n",
               gres="AutoDetect=nvml")
    show = "srun printenv CUDA_VISIBLE_DEVICES"
    assert cluster.output_of(show, "--gres=gpu:3g.20gb:1") == "MIG-eeee\n"
    assert cluster.output_of(f"{show}; sinfo -hO GresUsed:200", "--gres=shard:3").split() == [
        "GPU-bbbb", "gpu:v100:0(IDX:N/A),gpu:3g.20gb:0(IDX:N/A),shard:v100:3(3/4)"]


def test_a_job_is_told_of_its_switches(cluster):
    (cluster.root / "topology.conf").write_text("SwitchName=leaf Nodes=n1\nSwitchName=top Switches=leaf\n")
    cluster.up(ONE_NODE + "TopologyPlugin=topology/tree\n")
    assert cluster.output_of("echo $SLURM_TOPOLOGY_ADDR", "--switches=1") == "top.leaf.n1\n"
    assert "SwitchName=top Level=1 LinkSpeed=1 Nodes=n1 Switches=leaf" in cluster.run("scontrol", "show", "topology")


def test_two_policies_are_compared_on_a_trace(cluster):
    packed = gzip.compress(TRACE.encode())
    (cluster.work / "t.gz").write_bytes(packed)
    command = ("sluice", "simulate", "--swf", "t.gz", "--policy", "easy,fcfs")
    figures = json.loads(cluster.run(*command, "--json", "--plot", "plot.svg"))
    assert (figures["jobs"], figures["max_wait"], figures["compared_with"][0]["max_wait"]) == (3, 590, 1180)
    assert figures["accounts"]["group2"]["mean_wait"] == 0
    assert len(ElementTree.parse(cluster.work / "plot.svg").findall("{*}polyline")) == 4
    assert "Longest wait 00:09:50 00:19:40" in " ".join(cluster.run(*command).split())
    (cluster.work / "t.gz").write_bytes(packed[:-12])
    assert "unexpected end of file" in cluster.attempt(*command).stderr


def test_the_clusters_history_is_replayed_on_a_smaller_machine(cluster):
    cluster.up()
    for job in [cluster.submit("sleep 3"), cluster.submit("sleep 3")]:
        cluster.await_end(job)
    (cluster.work / "small.conf").write_text((cluster.root / "slurm.conf").read_text().replace("CPUs=2", "CPUs=1"))
    same = json.loads(cluster.run("sluice", "simulate", "--since", "now-1hour", "--json"))
    small = json.loads(cluster.run("sluice", "simulate", "--since", "now-1hour", "--config", "small.conf", "--json"))
    assert (same["jobs"], same["max_wait"]) == (2, 0)
    assert small["max_wait"] > 0 and small["compared_with"][0]["policy"] == "as it ran"
