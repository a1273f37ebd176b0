"""`sluice import`, on what a real Slurm printed. tests/import/record says how that was made."""

import re
import shutil

import pytest
from harness import REPOSITORY, kill, needs_namespaces, on_a_terminal
from people import People

pytestmark = needs_namespaces

EXPORTS = REPOSITORY / "tests/import"
FIRST = EXPORTS / "first"
LATER = EXPORTS / "later"


@pytest.fixture
def campus(cluster, root):
    """The site of the recordings, with nothing in its store. Usage does not decay, so that the date is no matter."""
    with People(root, {f"user{number}": [] for number in (1, 2, 3)}, first_id=51001) as people:
        cluster.prefix = people.prefix
        cluster.environment["TZ"] = "UTC"
        site = REPOSITORY / "tests/compat/sites/campus"
        shutil.copy(site / "gres.conf", root)
        (root / "slurm.conf").write_text((site / "slurm.conf").read_text() + "PriorityDecayHalfLife=0 MailProg=none")
        cluster.revive()
        yield cluster
        cluster.prefix = []


def one_line(text):
    return " ".join(text.split())


def carry(campus, *words):
    done = campus.attempt("sluice", "import", *words)
    assert done.returncode in (0, 2), done
    return "\n".join(map(one_line, done.stdout.splitlines())) + "\n"


def beside_slurm(campus, export, name):
    """The rows that Sluice prints, and those that Slurm printed for the same command."""
    command, slurms = (export / "printed" / name).read_text().split("\n", 1)
    return campus.run("bash", "-c", command).splitlines(), slurms.replace("a|b\nc", "a|b?c").splitlines()


def state_of(campus):
    return [campus.run(*command.split()) for command in (
        "sacct -aDP -S 2000-01-01 -o JobID,State,End,AllocTRES", "squeue -r -o %i|%r", "sshare -aP", "sinfo -T",
        "sacctmgr -P show assoc", "sacctmgr -P show qos", "sreport -P cluster AccountUtilizationByUser -t seconds "
        "start=2026-01-01 end=2036-01-01 -n")]


def test_accounts_and_usage_are_as_slurm_showed_them(campus):
    carry(campus, FIRST)
    for name in ("associations", "users", "accounts", "qos", "usage"):
        ours, slurms = beside_slurm(campus, FIRST, name)
        assert sorted(ours) == sorted(slurms), name


def test_the_history_is_as_slurm_showed_it(campus):
    carry(campus, FIRST)
    for name in ("jobs", "steps"):
        ours, slurms = ([row for row in rows if "|PENDING|" not in row] for rows in beside_slurm(campus, FIRST, name))
        # Where Slurm took no sample of a step's memory, its MaxRSS is 0 here.
        assert sorted(re.sub(r"(node=\d)\|0\|", r"\1||", row) for row in ours) == sorted(slurms), name
    assert "CPU Efficiency" in campus.run("seff", "1")
    assert campus.attempt("scontrol", "requeue", "1").returncode == 1


def test_the_queue_is_as_slurm_showed_it_and_is_held(campus):
    report = carry(campus, FIRST)
    ours, slurms = beside_slurm(campus, FIRST, "queue")
    # Partition gpu does not allow the time that Slurm gave job 19, and Slurm's count overlooks its --cpus-per-gpu.
    slurms = [row.replace("gpu,all|7-00:00:00|1|1|", "all|7-00:00:00|1|2|") for row in slurms[:-3]]
    assert [row for row in ours if "|25|" not in row] == slurms
    assert set(campus.run("squeue", "-h", "-o", "%r").split()) == {"JobHeldAdmin", "JobHeldUser"}
    assert campus.run("squeue", "-h", "-j25", "-o", "%u") == "user2\n"  # Its name says root.
    assert "job 26: it is not a batch job" in report and "flag PURGE_COMP=00:05:00 of reservation licence" in report
    assert "MaxJobsAccruePU of QoS grant" in report and "scontrol release '15_[1-5],17,18,20,21,22,24'" in report
    assert campus.submit("true", "-H", user="user1") == 27
    assert campus.run("sinfo", "-hT").count("INACTIVE") == 4


def test_released_jobs_run_as_they_would_have(campus, root):
    export = shutil.copytree(FIRST, root / "export")
    (export / "jobs").write_text((export / "jobs").read_text().replace("/tmp/sluice-import-work", str(campus.work)))
    carry(campus, export)
    kill(campus.pid("ctld/pid"))
    campus.revive()
    campus.run("scontrol", "release", "15_[1-5],17,18,22")
    assert [campus.await_end(job)["JobState"] for job in (18, 22)] == ["COMPLETED"] * 2
    assert (campus.work / "first of two-17.out").read_text() == (
        "17 first of two user1 2 hello one two two\nlines 0027\n")
    assert [(campus.work / f"half-15-{task}.out").read_text() for task in (1, 5)] == ["task 1\n", "task 5\n"]
    assert campus.output(22) == "2\n"


def test_a_dry_run_changes_nothing_and_says_what_the_real_one_does(campus):
    before = state_of(campus)
    rehearsal = carry(campus, "--dry-run", FIRST)
    assert state_of(campus) == before
    assert rehearsal.split("\n\n")[:2] == carry(campus, FIRST).replace("Carried", "To carry").split("\n\n")[:2]


def test_it_can_be_repeated(campus):
    assert "History [" in on_a_terminal(campus, "sh", "-c", f"sluice import {FIRST}; true")
    once = state_of(campus)
    kill(campus.pid("ctld/pid"))
    campus.revive()
    assert re.findall(r"^\D+ (\d+) \d+ \d+$", carry(campus, FIRST), re.M) == ["0"] * 5
    assert state_of(campus) == once


def test_a_later_export_brings_what_has_happened_since(campus):
    carry(campus, FIRST)
    assert "scontrol release '18,20,21,22,31'" in carry(campus, LATER)
    carry(campus, FIRST)
    ours, slurms = beside_slurm(campus, LATER, "usage")
    assert sorted(ours) == sorted(slurms)
    # Task 1 had left Slurm's queue, and had yet to reach its history.
    assert one_line(campus.run("squeue", "-hr", "-Si", "-o", "%i")) == "15_1 15_3 15_4 15_5 18 19 20 21 22+0 22+1 25 31"
    assert one_line(campus.run("sacct", "-nPX", "-j15_2,17,24", "-oState")) == "COMPLETED COMPLETED CANCELLED by 0"
    assert campus.job(18)["Dependency"] == "afterany:15_*(unfulfilled)"


def test_a_job_of_its_own_is_never_replaced(campus):
    campus.submit("true", "-H", "-Jours")
    assert "job 1: a job of Sluice's own has the id 1" in carry(campus, FIRST)
    assert campus.job(1)["JobName"] == "ours"


def test_a_record_that_a_name_has_forged_is_refused(campus, root):
    export = shutil.copytree(FIRST, root / "export")
    forged = "JobName=x\n\nJobId=17 JobName=y\n   StdOut=/home/user1/.profile\n"
    (export / "jobs").write_text((export / "jobs").read_text().replace("JobName=x\n", forged))
    assert "job 17: scontrol showed it twice" in carry(campus, export)
    assert campus.attempt("sluice", "import", export, user="user2").returncode == 1


def test_tables_are_taken_as_they_come_and_as_windows_saves_them(campus, root):
    for name in ("qos-as-it-comes", "usage-as-it-comes", "history-in-columns"):
        table = (FIRST / "printed" / name).read_text().split("\n", 1)[1]
        (root / name).write_text("\ufeff" + table.replace("\n", "\r\n"))
    done = campus.attempt("sluice", "import", "--qos", root / "qos-as-it-comes")
    assert done.returncode == 1 and "qos-as-it-comes:5: 'cpu=8,gres/g+' has been cut short" in done.stderr
    (root / "qos-as-it-comes").write_text((root / "qos-as-it-comes").read_text().replace("cpu=8,gres/g+", " " * 13))
    report = carry(campus, "--qos", root / "qos-as-it-comes", "--accounts", FIRST / "accounts", "--shares",
                   root / "usage-as-it-comes", "--history", root / "history-in-columns")
    assert "has been cut short; print it with --parsable2" in report
    assert campus.run("sacct", "-nPX", "-j1", "-oUser,Elapsed,AllocCPUS") == "user1|00:00:03|4\n"
    assert "physics|60" in campus.run("sshare", "-P", "-oAccount,RawUsage")

    campus.environment["TZ"] = "Asia/Kolkata"
    assert "Jobs that have ended 0 " in carry(campus, "--history", root / "history-in-columns")
