"""Accounts, limits, fair share and the history, on real daemons."""

import os
import pwd
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest
from harness import BUILD, ONE_NODE, REPOSITORY, UNTIL_GO, eventually, kill, needs_root, on_a_terminal

ME = pwd.getpwuid(os.getuid()).pw_name
BURN = "timeout 2 sh -c 'while :; do :; done'; true"
TODAY = ("start=now-1hour", "end=now")


def rows(cluster, *command):
    return [line.split("|") for line in cluster.run(*command, "-nP").splitlines()]


def with_accounts(cluster, *accounts, lines=ONE_NODE, **files):
    cluster.up(lines + "AccountingStorageEnforce=safe,qos\n", **files)
    cluster.run("sacctmgr", "-i", "add", "account", ",".join(accounts))
    cluster.run("sacctmgr", "-i", "add", "user", ME, f"account={','.join(accounts)}")


def store(cluster):
    return sqlite3.connect(cluster.folder / "ctld/store.db")


def restore_sample(cluster, version):
    """In that of format 1, the first job ran on one CPU from 2026-12-26T17:13:49 UTC, for three seconds."""
    (cluster.folder / "ctld").mkdir(parents=True)
    with store(cluster) as database:
        database.executescript((REPOSITORY / f"tests/store/format-{version}.sql").read_text())
    database.close()
    cluster.up(ONE_NODE + "PriorityDecayHalfLife=0\nPriorityUsageResetPeriod=NONE")  # Or usage would follow the date.


def test_a_heavy_users_job_waits_behind_a_light_users_later_one(cluster):
    with_accounts(cluster, "heavy", "light", lines=ONE_NODE + "PriorityWeightFairshare=1000\n")
    cluster.await_end(cluster.submit("sleep 2", "-A", "heavy", "-c", 2))
    cluster.submit(UNTIL_GO, "-A", "heavy", "-c", 2)
    jobs = [cluster.submit(f"echo {name} >>order", "-A", name, "-c", 2) for name in ("heavy", "light")]
    eventually(lambda: cluster.job(jobs[1])["Reason"] == "Resources")
    heavy, light = (int(points) for points in cluster.run("sprio", "-h", "-o", "%F").split())
    assert heavy < light
    cluster.go()
    cluster.await_end(jobs[0])
    assert (cluster.work / "order").read_text() == "light\nheavy\n"
    assert int(rows(cluster, "sshare", "-A", "heavy", "-o", "rawusage")[0][0]) >= 4


def test_a_budget_shows_what_is_granted_held_and_left(cluster):
    with_accounts(cluster, "lab", "free")
    cluster.run("sacctmgr", "-i", "modify", "account", "lab", "set", "GrpTRESMins=billing=60000")
    cluster.await_state(cluster.submit(UNTIL_GO, "-A", "lab", "-c", 2, "-t", 18000), "RUNNING")
    assert cluster.job(cluster.submit("true", "-A", "lab", "-t", 30000))["Reason"] == "AssocGrpBillingMinutes"
    assert rows(cluster, "sluice", "balance", "--hours", "-A", "lab,free") == [
        ["free", "", "unlimited", "0.0", "0.0", "unlimited"], ["lab", "", "1000.0", "0.0", "600.0", "400.0"]]
    cluster.go()


def test_a_balance_adds_up_as_it_is_rounded(cluster):
    with_accounts(cluster, "lab")
    cluster.run("sacctmgr", "-i", "modify", "account", "lab", "set", "GrpTRESMins=billing=602")
    cluster.await_state(cluster.submit(UNTIL_GO, "-A", "lab", "-t", 304), "RUNNING")
    for flags in ((), ("--hours",)):
        granted, *parts = map(Decimal, rows(cluster, "sluice", "balance", "-A", "lab", *flags)[0][2:])
        assert granted == sum(parts) == (10 if flags else 602)
    cluster.go()


def test_sshare_lists_a_tracked_gres_that_is_not_in_use(cluster):
    cluster.up("NodeName=n1 CPUs=2 RealMemory=1000 Gres=gpu:2\nAccountingStorageTRES=gres/gpu\n")
    nothing = "cpu=0,mem=0,energy=0,node=0,billing=0,gres/gpu=0"
    assert rows(cluster, "sshare", "-o", "tresrunmins,grptresraw")[0] == [nothing, nothing]


def test_admins_who_work_at_once_lose_no_change_and_each_is_logged(cluster):
    with_accounts(cluster, "lab")
    cluster.run("sacctmgr", "-i", "modify", "account", "lab", "set", "GrpTRES=cpu=0")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: cluster.run("sacctmgr", "-i", "modify", "account", "lab", "set", "GrpTRES+=cpu=1"),
                      range(24)))
    assert rows(cluster, "sacctmgr", "show", "assoc", "account=lab", "user=", "format=grptres") == [["cpu=24"]]
    log = rows(cluster, "sacctmgr", "show", "transactions", "action=Modify Associations", "format=actor,where,info")
    assert len(log) == 25 and log[-1] == [ME, "account lab", "GrpTRES=cpu=24 (was cpu=23)"]


def test_an_empty_name_deletes_nothing(cluster):
    with_accounts(cluster, "lab")
    for condition in ("", "name="):
        assert "Nothing deleted" in cluster.attempt("sacctmgr", "-i", "delete", "account", condition).stderr


def test_an_accounts_qos_reach_only_those_with_no_list_of_their_own(cluster):
    with_accounts(cluster, "lab")
    cluster.run("sacctmgr", "-i", "add", "qos", "long,short")
    cluster.run("sacctmgr", "-i", "add", "account", "sub", "parent=lab", "qos=normal,short")
    for change, inherited in (("qos+=long,short", "long,normal,short"), ("qos-=short", "long,normal")):
        cluster.run("sacctmgr", "-i", "modify", "account", "lab", "set", change)
        assert rows(cluster, "sacctmgr", "show", "assoc", "account=lab,sub", "format=account,user,qos") == [
            ["lab", "", inherited], ["lab", ME, inherited], ["sub", "", "normal,short"]]


def test_a_load_leaves_out_the_limits_that_are_not_supported(cluster):
    cluster.up()
    (cluster.work / "slurm.cfg").write_text(
        "QOS - 'long':MaxJobsAccruePerUser=2:MaxJobsAccruePerAccount=3:MinPrioThresh=9:MaxJobsPerUser=4\n"
        "Parent - 'root'\nAccount - 'a':GrpJobsAccrue=5:MaxJobsAccrue=1:MaxJobs=7\nAccount - 'b':GrpJobsAccrue=5\n")
    loaded = cluster.attempt("sacctmgr", "-i", "load", "slurm.cfg")
    assert loaded.returncode == 0 and loaded.stderr.count("is not supported, so it is left out") == 5
    assert rows(cluster, "sacctmgr", "show", "qos", "long", "format=maxjobspu") == [["4"]]
    assert rows(cluster, "sacctmgr", "show", "assoc", "account=a,b", "format=maxjobs") == [["7"], [""]]


def test_what_only_slurm_has_is_refused_by_name(cluster):
    cluster.up()
    for command, named in {
            "sacctmgr -i add qos long MinPrioThreshold=9": "MinPrioThreshold",
            "sacctmgr -i modify account root set maxjobsaccrue=1": "maxjobsaccrue",
            "sacctmgr show qos format=name,MaxJobsAccruePU%9": "MaxJobsAccruePU",
            "sacctmgr -i modify user root set newname=toor": "NewName",
            "sacctmgr show config": "sacctmgr list config", "sacctmgr show stats": "sacctmgr list stats",
            "sacctmgr show wckey": "sacctmgr list wckey", "sacctmgr show reservation": "sacctmgr list reservation",
            "sacctmgr -i add resource x": "sacctmgr add resource",
            "sreport job SizesByAccount": "sreport job", "sreport reservation Utilization": "sreport reservation",
            "sreport cluster UserUtilizationByWckey": "sreport cluster UserUtilizationByWckey"}.items():
        refused = cluster.attempt(*command.split())
        assert (refused.returncode, refused.stderr.splitlines()[0].strip()) == (1, f"{named} is not supported")


def test_problems_are_listed_and_no_job_runs_away(cluster):
    with_accounts(cluster, "lab")
    cluster.run("sacctmgr", "-i", "add", "account", "empty")
    cluster.run("sacctmgr", "-i", "add", "user", "no-such-login", "account=lab")
    assert rows(cluster, "sacctmgr", "show", "problem", "format=account,user,problem") == [
        ["empty", "", "Account has no users"], ["", "no-such-login", "User does not have a uid"]]
    assert "No runaway jobs found" in cluster.run("sacctmgr", "show", "runawayjobs")
    assert rows(cluster, "sacctmgr", "show", "runaway") == []


def test_a_person_is_told_of_a_login_that_the_host_does_not_know(cluster):
    with_accounts(cluster, "lab")
    hints = on_a_terminal(cluster, "sacctmgr", "-i", "add", "user", "daemon,Daemon", "account=lab")
    assert hints.count("hint:") == 1 and "no login called Daemon;" in hints
    assert "hint:" not in on_a_terminal(cluster, "sacctmgr", "-i", "modify", "user", "Daemon", "set", "admin=operator")
    scripted = cluster.attempt("sacctmgr", "-i", "add", "user", "no-such-login", "account=lab")
    assert (scripted.returncode, scripted.stderr) == (0, "")


def test_loading_a_fresh_dump_changes_nothing(cluster):
    with_accounts(cluster, "lab", "free")
    cluster.run("sacctmgr", "-i", "modify", "account", "lab", "set", "fairshare=1", "maxjobs=2", "grptres=cpu=4")
    cluster.run("sacctmgr", "dump", "file=all.cfg")
    for flags in ((), ("clean",)):
        assert cluster.run("sacctmgr", "-i", "load", "all.cfg", *flags).splitlines()[1:] == [" Nothing new added."]


def test_reports_count_a_job_once_before_and_after_it_is_rolled_up(cluster):
    with_accounts(cluster, "lab")
    job = cluster.submit("sleep 2", "-A", "lab", "-c", 2)
    cluster.await_end(job)
    [[used]] = rows(cluster, "sacct", "-X", "-j", job, "-o", "cputimeraw")
    expected = [["root", "", used], ["lab", "", used], ["lab", ME, used]]
    report = ("sreport", "-t", "seconds", "cluster", "AccountUtilizationByUser", *TODAY, "format=account,login,used")
    assert rows(cluster, *report) == expected
    kill(cluster.pid("ctld/pid"))
    cluster.revive()
    eventually(lambda: store(cluster).execute("SELECT rolled_through FROM upkeep").fetchone() == (1,))
    assert rows(cluster, *report) == expected
    assert rows(cluster, "sreport", "-t", "seconds", "user", "top", *TODAY, "format=login,used") == [[ME, used]]


def test_a_deleted_accounts_usage_stays_beneath_its_parent(cluster):
    with_accounts(cluster, "lab")
    cluster.run("sacctmgr", "-i", "add", "account", "team", "parent=lab")
    cluster.run("sacctmgr", "-i", "add", "account", "sub", "parent=team")
    cluster.run("sacctmgr", "-i", "add", "user", ME, "account=sub")
    job = cluster.submit("sleep 1", "-A", "sub")
    cluster.await_end(job)
    [[used]] = rows(cluster, "sacct", "-X", "-j", job, "-o", "cputimeraw")
    cluster.run("sacctmgr", "-i", "delete", "account", "team")
    assert rows(cluster, "sreport", "-t", "seconds", "cluster", "AccountUtilizationByUser", *TODAY, "account=lab",
                "format=account,login,used") == [
        ["lab", "", used], ["team", "", used], ["sub", "", used], ["sub", ME, used]]


def test_time_out_of_service_is_logged_and_reported_as_down(cluster):
    cluster.up()
    cluster.run("scontrol", "update", "nodename=n1", "state=drain", "reason=fan")
    report = ("sreport", "-t", "seconds", "cluster", "utilization", *TODAY, "format=allocated,down,idle,reported")
    eventually(lambda: int((rows(cluster, *report) or [[0, 0]])[0][1]) >= 2)
    allocated, down, idle, reported = map(int, rows(cluster, *report)[0])
    assert allocated == 0 and down + idle == reported
    assert rows(cluster, "sacctmgr", "show", "events", "event=node", "format=node,state,reason,end") == [
        ["n1", "DRAIN", "fan", "Unknown"]]


def test_seff_tells_what_was_used_and_its_advice_is_accepted(cluster):
    cluster.environment["LD_LIBRARY_PATH"] = str(BUILD / "tests/nvml")
    with_accounts(cluster, "idle", "busy", lines="NodeName=n1 CPUs=2 RealMemory=1000 Gres=gpu:a40:2\n",
                  gres="AutoDetect=nvml")
    cluster.await_end(cluster.submit("sleep 4", "-A", "idle", "-c", 2))
    job = cluster.submit(BURN + "; sleep 2", "-A", "busy", "--gpus=2", "--mem=900", "-t", 60)
    cluster.await_end(job)
    told = dict(line.split(": ", 1) for line in cluster.run("seff", job).splitlines())
    assert told["State"] == "COMPLETED (exit code 0)" and not told["CPU Efficiency"].startswith("0.00%")
    assert (told["GPU Efficiency"], told["GPU Memory Utilized"]) == ("30.00%", "2.00 GB")
    assert told["Request that would have fitted"] == "--mem=100M --time=0:05:00"
    cluster.output_of(BURN, *told["Request that would have fitted"].split(), "-A", "busy")
    by_account = rows(cluster, "sluice", "efficiency", "--by=account")
    assert [(row[0], row[1], row[7]) for row in by_account] == [("idle", "1", "-"), ("busy", "2", "30%")]
    assert cluster.attempt("seff", 999).returncode == 2


def test_sacct_lists_each_family_together_in_order_of_id(cluster):
    cluster.up()
    array = cluster.submit("true", "-H", "-a", "1-3")
    cluster.await_end(cluster.submit("true"))
    cluster.run("scontrol", "release", f"{array}_2")
    eventually(lambda: rows(cluster, "sacct", "-X", "-j", f"{array}_2", "-o", "state") == [["COMPLETED"]])
    cluster.run("scancel", array)
    assert cluster.run("sacct", "-nX", "--array", "-S", "now-1hour", "-o", "jobid").split() == "1_1 1_2 1_3 2".split()


@needs_root
def test_a_store_of_format_1_opens_whole(cluster):
    restore_sample(cluster, 1)
    cluster.environment["TZ"] = "UTC"
    window = ("-S", "2026-12-26T17:00", "-E", "2026-12-26T18:00")
    assert rows(cluster, "sacct", *window, "-o", "jobid,exitcode") == [
        ["1", "0:0"], ["1.batch", "0:0"], ["1.0", "0:0"], ["2_1", "1:0"], ["2_1.batch", "1:0"], ["2_2", "2:0"],
        ["2_2.batch", "2:0"]]
    assert rows(cluster, "sreport", "-t", "sec", "user", "top", "start=2026-12-26", "end=2026-12-27", "account=lab",
                "format=used") == [["3"]]
    assert rows(cluster, "sacctmgr", "show", "assoc", "account=lab", "format=user,share,grptres,qos") == [
        ["", "3", "cpu=1", "normal"], ["root", "1", "", "normal,short"]]
    assert cluster.run("squeue", "-hSi", "-o", "%j %q %r") == "held short JobHeldUser\nafter normal Dependency\n"
    cluster.run("scontrol", "update", "jobid=5", "dependency=")
    assert cluster.await_end(5)["JobState"] == "COMPLETED"


@needs_root
def test_a_store_of_format_2_opens_whole(cluster):
    restore_sample(cluster, 2)
    assert rows(cluster, "sacct", "-S", "2026-12-01", "-j", "1,2", "-o", "jobid,exitcode") == [
        ["1", "0:0"], ["1.batch", "0:0"], ["1.0", "0:0"], ["2_1", "1:0"], ["2_1.batch", "1:0"], ["2_2", "2:0"],
        ["2_2.batch", "2:0"]]
    assert "cpu=1,mem=250," in cluster.run("sshare", "-nP", "-A", "lab", "-o", "GrpTRESRaw")
    assert cluster.run("sinfo", "-h", "-o", "%l") == "1:30:00\n"
    assert cluster.run("sinfo", "-hT").split()[0] == "course"
    assert "Add Accounts" in cluster.run("sacctmgr", "-P", "show", "transactions")
    assert cluster.run("squeue", "-hSi", "-o", "%i %r") == "4_[1-3] JobHeldUser\n5 Dependency\n"
    cluster.run("scontrol", "release", 4)
    assert cluster.await_end(5)["JobState"] == "COMPLETED"


@needs_root
def test_a_store_of_format_3_opens_whole(cluster):
    restore_sample(cluster, 3)
    assert rows(cluster, "sacct", "-S", "2026-12-01", "-j", "1,2", "-o", "jobid,exitcode") == [
        ["1", "0:0"], ["1.batch", "0:0"], ["1.0", "0:0"], ["2_1", "1:0"], ["2_1.batch", "1:0"], ["2_2", "2:0"],
        ["2_2.batch", "2:0"]]
    assert "mem=6," in cluster.run("sshare", "-nP", "-A", "lab", "-o", "GrpTRESRaw")
    assert cluster.run("sinfo", "-hN", "-o", "%N %c %f %l") == "extra 4 (null) 1:30:00\nn1 2 fast 1:30:00\n"
    assert cluster.run("squeue", "-hSi", "-o", "%i %r") == "4_[1-3] JobHeldUser\n5 Dependency\n"
    cluster.run("scontrol", "release", 4)
    assert cluster.await_end(5)["JobState"] == "COMPLETED"


@needs_root
def test_a_store_of_format_4_opens_whole(cluster):
    restore_sample(cluster, 4)
    assert rows(cluster, "sacct", "-S", "2026-12-01", "-X", "-j", "1,2", "-o", "jobid,exitcode") == [
        ["1", "0:0"], ["2_1", "1:0"], ["2_2", "2:0"]]
    assert cluster.run("squeue", "-hSi", "-u", "root", "-o", "%j %r").splitlines()[-1] == "latest JobHeldUser"
    assert "echo latest" in cluster.run("scontrol", "write", "batch_script", 6, "-")
    cluster.run("scontrol", "release", "4,6")
    assert [cluster.await_end(job)["JobState"] for job in (5, 6)] == ["COMPLETED"] * 2


@needs_root
def test_old_jobs_are_purged_and_what_others_share_with_them_is_kept(cluster):
    restore_sample(cluster, 1)
    cluster.down()
    with store(cluster) as database:
        database.execute("UPDATE history SET end_time = 1000")
    cluster.up(ONE_NODE + "PurgeJobAfter=12hours")
    eventually(lambda: rows(cluster, "sacct", "-j", "1,2", "-o", "jobid") == [])
    assert "srun sleep 3" in cluster.run("scontrol", "write", "batch_script", 4, "-")
    assert store(cluster).execute("SELECT count(*) FROM submissions").fetchone() == (2,)


# In these zones the clocks change at 17:13:50 UTC, a second after the sample's first job began.
@pytest.mark.parametrize("zone, start, end, hours", [
    ("WIN0SUM,J360/17:13:50,J365", "17:13:49+0000", "18:13:52+0100", 23),
    ("WIN0SUM,J300,J360/18:13:50", "18:13:49+0100", "17:13:52+0000", 25)])
def test_a_job_that_ran_across_a_clock_change_is_shown_found_and_counted(cluster, zone, start, end, hours):
    restore_sample(cluster, 1)
    cluster.environment |= {"TZ": zone, "SLURM_TIME_FORMAT": "%H:%M:%S%z"}
    first = ("sacct", "-a", "-X", "--name=first")
    assert rows(cluster, *first, "-j", 1, "-o", "start,end,elapsed") == [[start, end, "00:00:03"]]
    for moment in ("2026-12-26T17:13:51Z", "2026-12-26T12:13:51-05:00", "@1798305231", "1798305231"):
        assert rows(cluster, *first, "-S", moment, "-E", "2026-12-27", "-T", "-o", "elapsed") == [["00:00:01"]]
    assert rows(cluster, *first, "-S", "2026-12-26T17:13:53Z", "-E", "2026-12-27") == []
    report = cluster.run("sreport", "-t", "sec", "-P", "user", "top", "start=2026-12-26", "end=2026-12-27",
                         "account=lab", "format=used")
    assert f"({hours * 3600} secs)" in report and report.endswith("Used\n3\n")
