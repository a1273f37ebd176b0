"""What a job finds on its node, and what its owner is told."""

import pytest
from harness import UNTIL_GO, eventually, needs_root, on_a_terminal


def test_hints_go_to_a_person_and_stay_with_the_job(cluster):
    cluster.up()
    (cluster.work / "job.sh").write_text("#!/bin/sh\n#SBACTH -t 5\n#SBATCH --hold --mem=4\ntrue\n#SBATCH -J late\n")
    hints = on_a_terminal(cluster, "sbatch", "job.sh")
    assert all(f"sbatch: hint: job.sh: line {line}: " in hints for line in (2, 3, 5))
    quiet = cluster.attempt("sbatch", "job.sh")
    assert (quiet.stdout, quiet.stderr) == ("Submitted batch job 2\n", "")
    assert cluster.run("scontrol", "-d", "show", "job", 2).count("Hint=job.sh: line") == 3


def test_a_refusal_carries_its_hint_even_to_a_pipe(cluster):
    cluster.up()
    assert "hint: did you mean --partition?" in cluster.attempt("sbatch", "--partiton=main", "--wrap=true").stderr
    assert "the largest node there has 2 CPUs, 1000M" in cluster.attempt("sbatch", "--mem=1T", "--wrap=true").stderr


def test_a_script_from_windows_runs(cluster):
    cluster.up()
    script = ("\ufeff#!/bin/sh\r\n#SBATCH \u2013-mem = 0.5GiB\r\n#SBATCH -o\u00a0~/logs/out\r\n"
              "echo $SLURM_MEM_PER_NODE\r\n")
    (cluster.work / "job.sh").write_bytes(script.encode())
    cluster.run("sbatch", "--wait", "job.sh")
    assert (cluster.work / "logs/out").read_bytes() == b"512\n"


def test_input_past_a_limit_is_refused(cluster):
    cluster.up()
    assert "larger than the limit" in cluster.attempt("sbatch", "/dev/zero").stderr
    assert "past the limit of 1024" in cluster.attempt("sbatch", "-J", "x" * 2000, "--wrap=true").stderr
    assert cluster.attempt("sbatch", "-w", "n[1-999999999]", "--wrap=true").returncode == 1
    assert cluster.run("squeue", "-h", "-t", "all") == ""


def test_a_job_inside_a_job_has_only_its_own_allocation(cluster):
    cluster.up()
    inner = "echo ${SLURM_NTASKS-none} ${SLURM_MEM_PER_NODE-none} $SLURM_MEM_PER_CPU"
    cluster.output_of(f"sbatch --wrap '{inner}'", "-n2", "--mem=300")
    cluster.await_end(2)
    assert cluster.output(2) == "none none 200\n"


def test_an_output_file_that_cannot_be_opened_is_named_with_the_cause(cluster):
    cluster.up()
    ended = cluster.await_end(cluster.submit("true", "-o", "/dev/null/out"))
    assert ended["JobState"] == "FAILED"
    assert ended["SystemComment"] == "cannot open the output file /dev/null/out: Not a directory"
    assert cluster.node_state("n1") == "idle"


@needs_root
def test_files_are_opened_with_the_users_rights_and_groups(cluster):
    cluster.up()
    secret = cluster.root / "secret"
    secret.write_text("root's")
    secret.chmod(0o600)
    (cluster.work / "link").symlink_to(secret)
    for flag in ("-o", "-e", "-i"):
        job = cluster.submit("cat", flag, "link", user="nobody")
        assert "Permission denied" in cluster.await_end(job)["SystemComment"]
    assert secret.read_text() == "root's"
    groups_and_files = cluster.output_of("id -G; ls /proc/self/fd", user="nobody", groups=7)
    assert groups_and_files.split() == ["65534", "7", "0", "1", "2", "3"]


def test_cancelling_sends_term_and_later_kill(cluster):
    cluster.up()
    job = cluster.submit(f"trap 'echo saving' TERM; {UNTIL_GO}")
    cluster.await_file("started")
    cluster.run("scancel", job)
    assert cluster.await_end(job)["ExitCode"] == "0:9"
    assert f"*** JOB {job} ON n1 CANCELLED AT" in cluster.output(job) and "saving" in cluster.output(job)


def test_a_program_gets_its_time_to_save_although_its_shell_has_died(cluster):
    cluster.up("KillWait=60\nNodeName=n1 RealMemory=1000")
    job = cluster.submit(f"(trap 'until [ -e go ]; do sleep 0.05; done; touch saved; exit' TERM; {UNTIL_GO}); true")
    cluster.await_file("started")
    cluster.run("scancel", job)
    eventually(lambda: "CANCELLED AT" in cluster.output(job))
    assert cluster.job(job)["JobState"] == "COMPLETING"
    cluster.go()
    assert cluster.await_end(job)["ExitCode"] == "0:15" and (cluster.work / "saved").exists()


def test_a_signal_reaches_the_script(cluster):
    cluster.up()
    job = cluster.submit(f"trap 'exit 9' USR1; {UNTIL_GO}")
    cluster.await_file("started")
    cluster.run("scancel", "--batch", "--signal=USR1", job)
    assert cluster.await_end(job)["ExitCode"] == "9:0"


def test_a_job_is_ended_at_its_time_limit(cluster):
    cluster.up()
    job = cluster.submit("sleep 600", "--time=1")
    assert cluster.await_end(job)["JobState"] == "TIMEOUT"
    assert "DUE TO TIME LIMIT" in cluster.output(job)


def test_one_users_text_cannot_forge_a_line_or_drive_a_terminal(cluster):
    cluster.up()
    cluster.submit("true", "--hold", "-J", "a\nb\x1b[2J\x9b2J", "--comment=c\nJobState=COMPLETED")
    for listing in (cluster.run("squeue", "-h", "-o", "%j %k"), cluster.run("scontrol", "-o", "show", "job")):
        assert listing.count("\n") == 1 and "\x1b" not in listing and "\x9b" not in listing


def test_an_empty_filter_cancels_nothing(cluster):
    cluster.up()
    job = cluster.submit("true", "--hold")
    for flag in ("--name=", "--user=", "--partition=", "--state=", "--nodelist=", ""):
        cluster.attempt("scancel", flag, *(["--me"] if flag != "--user=" else []))
    assert cluster.job(job)["JobState"] == "PENDING"


@pytest.mark.parametrize("command", ["sacct", "sacctmgr", "salloc", "sattach", "sbatch", "sbcast", "scancel",
                                     "scontrol", "sinfo", "squeue", "srun", "sstat"])
def test_help_and_version_need_no_cluster(cluster, command):
    assert cluster.run(command, "--help").startswith(f"Usage: {command} ")
    assert cluster.run(command, "--version") == "slurm 26.05.3\n"


@needs_root
def test_a_supervisor_serves_only_one_user(cluster):
    cluster.up()
    users = ["nobody", "root"]
    jobs = [cluster.submit("echo $PPID", "--hold", "--array=1-20", "-o", user, "--open-mode=append", user=user)
            for user in users]
    cluster.run("scontrol", "release", *jobs)
    eventually(lambda: cluster.run("squeue", "-h") == "")
    first, second = ((cluster.work / user).read_text().split() for user in users)
    assert len(first) == len(second) == 20 and not set(first) & set(second)


def test_check_gives_a_scripts_hints_and_submits_nothing(cluster):
    (cluster.work / "job").write_text("#!/bin/bash\r\necho first\r\n#SBATCH --time=5\r\n")
    (cluster.work / "large").write_text("#!/bin/bash\n#SBATCH --mem=1T\n")
    (cluster.work / "wrong").write_text("#!/bin/bash\n#SBATCH --tmie=5\n")
    alone = cluster.run("sluice", "check", "job")
    assert alone.startswith("job: line 3") and "no cluster answers" in alone
    cluster.up()
    assert "on n1, in partition main" in cluster.run("sluice", "check", "job")
    for name, cause in {"large": "the job would not run", "wrong": "--time"}.items():
        done = cluster.attempt("sluice", "check", name)
        assert done.returncode != 0 and cause in done.stderr
    assert cluster.run("sacct", "-n") == ""
