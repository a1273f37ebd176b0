"""The calls that workflow tools make, in the form that they make them, and what they read in the answers."""

import getpass
import re
import time

import pytest
from harness import UNTIL_GO, eventually

SITE = "ClusterName=campus\nNodeName=n[1-2] CPUs=4 RealMemory=4000 Features=fast Gres=gpu:a40:2\n"
USER = getpass.getuser()
RECORD, UNIT = "\x1e", "\x1f"


@pytest.fixture
def site(cluster):
    cluster.up(SITE)
    return cluster


def with_account(site):
    site.run("sacctmgr", "-i", "add", "account", "physics")
    site.run("sacctmgr", "-i", "add", "user", USER, "account=physics", "defaultaccount=physics")


def test_nextflow_submits_polls_and_cancels(site):
    (site.work / ".command.run").write_text(f"""#!/bin/bash
#SBATCH --array 0-1
#SBATCH -J nf-ALIGN_(sample_1)
#SBATCH -o {site.work}/.command.log
#SBATCH --no-requeue
#SBATCH --signal B:USR2@30
#SBATCH -c 4
#SBATCH -t 01:00:00
#SBATCH --mem 2048M
#SBATCH -p main
#SBATCH -w n1
{UNTIL_GO}
""")
    assert site.run("sbatch", ".command.run") == "Submitted batch job 1\n"
    site.await_file("started")
    poll = ("squeue", "--noheader", "-o", "%i %t", "-t", "all", "-p", "main", "-u", USER)
    assert sorted(site.run(*poll).splitlines()) == ["1_0 R", "1_[1] PD"]
    assert "1_0 R" in site.run("squeue", "--noheader", "-o", "%i %t", "-t", "all", "--only-job-state").splitlines()
    assert site.job("1_0")["JobName"] == "nf-ALIGN_(sample_1)"
    site.run("scancel", "1_1", "1_0")
    eventually(lambda: [line.split()[1] for line in site.run(*poll).splitlines()] == ["CA", "CA"])


def test_open_ondemand_submits_on_standard_input_and_reads_every_field(site):
    site.submit("true", "--hold")
    sbatch = site.start("sbatch", "-D", site.work, "-J", "sys/dashboard/sys/jupyter", "-o", "output.log", "-t",
                        "01:00:00", "--gpus-per-node", "1", "-d", "afterany:1", "--export", "NONE", "--parsable", "-M",
                        "campus", stdin=-1)
    assert sbatch.communicate("#!/bin/bash\ntrue\n")[0] == "2;campus\n"
    letters = "aABcCdDeEfFgGhHiIjJkKlLmMnNoOqPQrStTuUvVwWxXyYzZb"
    listing = site.run("squeue", "--all", "--states=all", "--noconvert", "-o",
                       RECORD + UNIT.join("%" + letter for letter in letters), "-j", "2", "-M", "campus")
    banner, titles, record = listing.split(RECORD)
    assert banner == "CLUSTER: campus\n" and titles.count(UNIT) == len(letters) - 1
    job = dict(zip(letters, record.rstrip("\n").split(UNIT), strict=True))
    assert [job[letter] for letter in "ijtlEub"] == [
        "2", "sys/dashboard/sys/jupyter", "PD", "1:00:00", "afterany:1(unfulfilled)", USER, "gres/gpu:1"]
    named = site.run("squeue", "--all", "--states=all", "--noconvert", "-h", "-j", "2", "-O",
                     f"Account:{UNIT},JobID:{UNIT},StateCompact:{UNIT},tres-per-node:{UNIT},")
    assert named.split(UNIT)[1:4] == ["2", "PD", "gres/gpu:1"]
    for command in (["scontrol", "hold"], ["scontrol", "release"], ["scancel"]):
        site.run(*command, 2, "-M", "campus")
    assert "Invalid job id specified" in site.attempt("squeue", "-j", "99", "-M", "campus").stderr


def test_open_ondemand_reads_the_cluster_its_accounts_and_its_history(site):
    with_account(site)
    job = site.submit(UNTIL_GO, "--gres=gpu:1", "--mem=2G", "-w", "n1")
    site.await_file("started")
    assert site.run("sinfo", "-aho %F/%C") == " 1/1/0/2/1/7/0/8\n"
    nodes = site.run("sinfo", "-ahNO", "nodehost:100,gres:512,gresused:512,statelong").splitlines()
    assert nodes[0].split() == ["n1", "gpu:a40:2", "gpu:a40:1(IDX:0)", "mixed"]
    assert site.run("sinfo", "-ho", f"{RECORD}%c{UNIT}%n{UNIT}%f").split(RECORD)[1] == f"4{UNIT}n1{UNIT}fast\n"
    assert all(re.fullmatch(r"[^=]+=.+", word) for word in site.run("scontrol", "show", "part", "-o").split())
    assert "physics|normal" in site.run("sacctmgr", "-nP", "show", "users", "withassoc", "format=account,qos", "where",
                                        f"user={USER}", "cluster=campus").splitlines()
    site.go()
    site.await_end(job)
    fields = ("User,Group,JobId,JobName,Elapsed,ReqMem,AllocCPUS,ReqCPUS,Timelimit,State,TotalCPU,MaxRSS,Partition,"
              "Submit,Start,End,ReqTRES")
    line = site.run("sacct", "-P", "--delimiter", UNIT, "-n", "--units", "G", "--allocations", "-o", fields)
    record = dict(zip(fields.split(","), line.rstrip("\n").split(UNIT), strict=True))
    assert (record["User"], record["ReqMem"], record["State"]) == (USER, "2G", "COMPLETED")


def test_the_snakemake_plugin_follows_its_jobs_by_name(site):
    with_account(site)
    assert re.search(r"^MinJobAge\s*= 300 sec$", site.run("scontrol", "show", "config"), re.M)
    assert "physics" in site.run("sacctmgr", "-n", "-s", "list", "user", USER, "format=account%256").split()
    run = "6f1c1e0a-5d0b-4c57-9a35-1f0c1b7e2d44"
    flags = ("--job-name", run, "--output", "logs/rule_a/%j.log", "--export=ALL", "--comment", "rule_a", "-A",
             "physics", "-p", "main", "-t", "5", "-C", "", "--qos=", "--mem", "1000", "--cpus-per-task=1")
    done = site.submit("srun -n1 --cpu-bind=q true", *flags, "--ntasks=1")
    running = site.submit(UNTIL_GO, *flags, "--ntasks-per-gpu=1", "--gpus=1", "-w", "n2")
    site.await_end(done)
    site.await_file("started")
    states = [f"{done}|COMPLETED", f"{running}|RUNNING"]
    since = time.strftime("%Y-%m-%dT%H:00", time.localtime(time.time() - 2 * 86400))
    assert site.run("sacct", "-X", "--parsable2", "--clusters", "all", "--noheader", "--format=JobIdRaw,State",
                    "--starttime", since, "--endtime", "now", "--name", run).splitlines() == states
    assert sorted(site.run("squeue", "--format=%i|%T", "--states=all", "--noheader", "--name", run,
                           "--array").splitlines()) == states
    assert site.run("sacct", "-nu", USER, "-o", "Account%256").split()[0] == "physics"
    assert site.run("sacct", "-j", running, "-n", "-X", "-o", "nodelist%-256").strip() == "n2"
    site.run("scancel", running, "--clusters=all")
    assert site.await_end(running)["JobState"] == "CANCELLED"


@pytest.mark.parametrize("array", [[], ["--array=7"]])
def test_lightning_finds_its_ranks_and_requeues_itself_when_warned(site, array):
    (site.work / "train.py").write_text("""
import os, signal, subprocess, time
env = os.environ
def requeue(*_):
    if env["SLURM_PROCID"] == "0":
        task = env.get("SLURM_ARRAY_TASK_ID")
        job = f"{env['SLURM_ARRAY_JOB_ID']}_{task}" if task else env["SLURM_JOB_ID"]
        subprocess.call(["scontrol", "requeue", job])
signal.signal(signal.SIGUSR1, requeue)
open("ready" + env["SLURM_PROCID"], "w").close()
while "SLURM_RESTART_COUNT" not in env:
    time.sleep(0.05)
names = "JOB_NAME NODELIST NNODES NTASKS NTASKS_PER_NODE NODEID PROCID LOCALID"
print("rank", *(env["SLURM_" + name] for name in names.split()))
""")
    job = site.submit("srun /usr/bin/python3 train.py", "-J", "train", "-N2", "--ntasks-per-node=2", "--time=60",
                      "--signal=SIGUSR1@900", "-o", "log", *array)
    eventually(lambda: len(list(site.work.glob("ready?"))) == 4)
    site.run("scontrol", "update", f"JobId={job}", "TimeLimit=10")  # Its warning is due now.
    site.run("sluice", "wait", job)
    assert sorted(re.findall(r"^rank (.*)", (site.work / "log").read_text(), re.M)) == [
        f"train n[1-2] 2 4 2 {rank // 2} {rank} {rank % 2}" for rank in range(4)]


def test_a_torchrun_script_finds_its_head_node_and_starts_one_agent_on_each(site):
    script = """head=$(scontrol show hostnames $SLURM_JOB_NODELIST | head -n 1)
srun --nodes=1 --ntasks=1 -w $head printenv SLURMD_NODENAME
srun sh -c 'echo $SLURM_NODEID $SLURM_GPUS_ON_NODE $CUDA_VISIBLE_DEVICES $SLURM_CPUS_PER_TASK' | sort"""
    output = site.output_of(script, "--nodes=2", "--ntasks=2", "--gpus-per-task=2", "--cpus-per-task=4")
    assert output.splitlines() == ["n1", "0 2 0,1 4", "1 2 0,1 4"]
