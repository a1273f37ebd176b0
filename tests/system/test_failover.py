"""Two controllers that agree through etcd."""

import collections
import contextlib
import os
import shutil
import signal
import sqlite3

import chaos
import pytest
from harness import ONE_NODE, SITE, UNTIL_GO, eventually, needs_namespaces
from twins import CONTROLLERS, MEMBERS, Twins


@pytest.fixture
def twins(programs, root):
    with contextlib.closing(Twins(programs, root)) as made:
        yield made


def tables(twins, host):
    with contextlib.closing(sqlite3.connect(f"file:{twins.root}/{host}/state/store.db?mode=ro", uri=True)) as store:
        names = [name for name, in store.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")]
        return {name: sorted(store.execute(f"SELECT * FROM {name}")) for name in names}


def submit_large(shell, megabytes, *flags):
    """Its script is unlike any other, and larger than etcd takes in one request."""
    text = f"#!/bin/sh\nexit\n{os.urandom(megabytes << 19).hex()}\n"
    (shell.work / "large.sh").write_text(text)
    return shell.run("sbatch", "--parsable", *flags, "large.sh").strip(), text


@needs_namespaces
def test_the_standby_takes_over_with_all_that_was_acknowledged(twins):
    twins.start_pair()
    login = twins.login
    assert login.run("scontrol", "ping") == "Slurmctld(primary) at head is UP\nSlurmctld(backup) at spare is UP\n"
    waiter = login.start("sbatch", "--wait", "--wrap", f"{UNTIL_GO}; exit 3")
    step = login.start("srun", "sh", "-c", f"touch stepped; {UNTIL_GO}; echo through")
    login.await_file("started")
    login.await_file("stepped")
    large, script = submit_large(twins.hosts["spare"], 3, "--hold")  # A standby passes commands on.

    twins.kill("head")
    assert login.run("scontrol", "write", "batch_script", large, "-") == script
    assert login.run("scontrol", "-d", "ping") == \
        "Slurmctld(primary) at head is DOWN\nSlurmctld(backup) at spare is UP\nLeader=spare\n"
    twins.kill("n1")
    twins.start_node("n1")  # It is told only of the controller that is dead.
    login.go()
    assert (waiter.wait(), step.communicate()[0]) == (3, "through\n")

    assert "head is not standing by" in login.attempt("scontrol", "takeover", "0").stderr
    twins.start_twin("head")
    twins.await_both()
    assert login.attempt("scontrol", "takeover", "0", user="nobody").returncode == 1
    login.run("scontrol", "takeover", "0")
    assert twins.leader() == "head" and login.output_of("echo well") == "well\n"
    eventually(lambda: tables(twins, "head") == tables(twins, "spare"))


@needs_namespaces
def test_a_frozen_leader_changes_nothing_when_it_wakes(twins):
    twins.start_pair()
    twins.daemons["head"].send_signal(signal.SIGSTOP)
    late = twins.head.start("sbatch", "--parsable", "--wrap", "echo late >>marks")  # It waits in the frozen socket.
    first = twins.login.submit("echo first >>marks", "--wait")
    twins.daemons["head"].send_signal(signal.SIGCONT)
    assert int(late.communicate()[0]) == first + 1
    twins.login.await_end(first + 1)
    assert (twins.login.work / "marks").read_text() == "first\nlate\n" and twins.leader() == "spare"


@needs_namespaces
def test_without_a_majority_of_etcd_nothing_is_acknowledged_and_jobs_run_on(twins):
    twins.start_pair()
    job = twins.login.submit(UNTIL_GO)
    twins.login.await_file("started")
    for member in MEMBERS[:2]:
        twins.kill(member)
    patient = twins.login.start("sbatch", "--parsable", "--wait", "--wrap", "echo >>marks")
    eventually(lambda: "no controller is known to lead" in twins.head.attempt("scontrol", "ping").stderr)
    assert patient.poll() is None and not (twins.login.work / "marks").exists()
    twins.start_member(MEMBERS[0])
    assert patient.communicate()[0] == f"{job + 1}\n" and (twins.login.work / "marks").read_text() == "\n"
    twins.login.go()
    assert twins.login.await_end(job)["JobState"] == "COMPLETED"


@needs_namespaces
def test_a_single_controller_becomes_a_pair_and_a_stale_standby_takes_a_snapshot(twins):
    twins.start_all()
    running, held = twins.login.submit(UNTIL_GO), twins.login.submit("true", "--hold")
    twins.kill("head")
    twins.start_etcd()
    twins.configure("EtcdLogSize=1M\n")
    for host in CONTROLLERS:
        twins.start_twin(host)
    twins.await_both()

    twins.kill("spare")
    (twins.root / "spare.log").unlink()
    for _ in range(20):
        submit_large(twins.login, 1, "--hold")
    assert len(twins.etcdctl("get", "--prefix", "--keys-only", "/sluice/cluster/log/").stdout.split()) < 20 * 5
    assert "compacted" in twins.etcdctl("get", "--rev=2", "/sluice/cluster/head").stderr
    twins.start_twin("spare")
    eventually(lambda: "stands by" in twins.log("spare"))
    assert "snapshot" in twins.log("spare")

    twins.login.run("scontrol", "takeover")
    assert twins.leader() == "spare" and twins.login.job(held)["Reason"] == "JobHeldUser"
    assert len(twins.login.run("squeue", "-h").splitlines()) == 22
    twins.login.go()
    assert twins.login.await_end(running)["Restarts"] == "0"

    # A store that has gone its own way is never written over.
    twins.kill("head")
    (twins.root / "alone.conf").write_text(SITE + ONE_NODE)
    twins.start("head", "sluice-ctld", "--conf", twins.root / "alone.conf", "--listen", "127.0.0.1:1")
    twins.head.submit("true", "--hold")
    twins.kill("head")
    assert twins.start_twin("head").wait() == 1 and "is not the one that the log in etcd continues" in twins.log("head")
    shutil.rmtree(twins.root / "head/state")
    twins.start_twin("head")
    twins.await_both()


@needs_namespaces
def test_an_etcd_that_has_reached_its_quota_is_emptied(twins):
    twins.etcd_flags = [f"--quota-backend-bytes={8 << 20}"]
    twins.start_pair()
    scripts = dict(submit_large(twins.login, 1, "--hold") for _ in range(10))
    assert "etcd is full" in twins.log("head") + twins.log("spare")
    assert sorted(twins.login.run("squeue", "-h", "-o", "%i").split()) == sorted(scripts)


def test_without_etcd_only_the_first_controller_runs(cluster):
    conf = cluster.root / "slurm.conf"
    conf.write_text(SITE + ONE_NODE + "SlurmctldHost=head\nSlurmctldHost=spare(10.0.0.2)\n")
    assert "only the first controller, head, runs" in cluster.run("sluice", "check", conf)
    second = cluster.attempt("sluice-ctld", "--conf", conf, "--name", "spare", "--state-dir", cluster.root / "state")
    assert second.returncode == 1 and "a standby needs EtcdEndpoints" in second.stderr
    cluster.revive()
    assert cluster.run("scontrol", "ping") == "Slurmctld(primary) at head is UP\nSlurmctld(backup) at spare is DOWN\n"
    assert "there is no standby" in cluster.attempt("scontrol", "takeover").stderr


@needs_namespaces
def test_a_little_of_every_fault_loses_and_doubles_nothing(programs, root):
    assert chaos.play(programs, root, seed=1, jobs=100, kills=8, changes=2)


@pytest.mark.parametrize("marks, counts", [
    (["a 1 0"], (0, 0, 0)), ([], (1, 0, 0)), (["a 2 0"], (1, 0, 0)), (["a 1 0", "a 1 0"], (0, 1, 0)),
    (["a 1 0", "a 2 0"], (0, 1, 0)), (["a 1 0", "a 1 1"], (0, 0, 1)), (["a 1 0", "a 1 1", "a 1 2"], (0, 1, 0))])
def test_the_count_of_marks_finds_what_is_lost_or_doubled(marks, counts):
    assert chaos.count({"a": 1}, marks, collections.Counter([1])) == counts
