"""Runs a steady load of jobs on two controllers and three etcd members while it breaks them, and counts the marks that
the jobs leave. scripts/chaos runs it."""

import argparse
import collections
import contextlib
import itertools
import os
import random
import shutil
import signal
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path

from harness import BUILD, eventually
from twins import CONTROLLERS, MEMBERS, Twins

MARK = 'echo "{} $SLURM_JOB_ID ${{SLURM_RESTART_COUNT:-0}}" >>marks; sleep 0.1'


def count(acknowledged, marks, node_failures):
    """Returns how many jobs were lost, doubled, and run again because the attempt before lost its supervisor."""
    runs = collections.defaultdict(list)
    for name, job, attempt in map(str.split, marks):
        runs[name].append((int(job), int(attempt)))
    lost = sum(job not in dict(runs[name]) for name, job in acknowledged.items())
    doubled = rerun = 0
    for each in filter(None, runs.values()):
        is_excused = len(dict(each)) == 1 and len(set(each)) == len(each) and max(each)[1] <= node_failures[each[0][0]]
        doubled += not is_excused
        rerun += is_excused and len(each) > 1
    return lost, doubled, rerun


class Chaos:
    def __init__(self, twins, seed):
        self.twins, self.dice, self.numbers = twins, random.Random(seed), itertools.count()
        self.acknowledged, self.refused, self.done, self.outages = {}, 0, collections.Counter(), []
        self.leaders, self.stop = [twins.leader()], threading.Event()

    def submit(self):
        name = f"job{next(self.numbers)}"
        done = self.twins.login.attempt("sbatch", "--parsable", "-o", "/dev/null", "--wrap", MARK.format(name))
        if done.returncode == 0:
            self.acknowledged[name] = int(done.stdout)
        self.refused += done.returncode != 0
        return done.returncode == 0

    def keep_submitting(self):
        while not self.stop.wait(0.04):
            self.submit()

    @contextlib.contextmanager
    def losing(self, fault, host):
        """Once the body has done it harm, this times how long it is until a job is taken again."""
        self.done[fault] += 1
        was_leader = host == self.twins.leader()
        began = time.monotonic()
        yield
        if was_leader:
            eventually(self.submit)
            self.outages.append((time.monotonic() - began, fault))

    def kill_a_controller(self):
        host = self.dice.choice([*CONTROLLERS, self.twins.leader()])
        is_back_at_once = self.dice.random() < 0.3
        with self.losing("kill -9 of a controller", host):
            self.twins.kill(host)
            if is_back_at_once:
                self.twins.start_twin(host)
        if not is_back_at_once:
            if self.dice.random() < 0.2:
                self.done["loss of a controller's disk"] += 1
                shutil.rmtree(self.twins.root / host / "state")
            self.twins.start_twin(host)

    def kill_a_node_daemon(self):
        host = self.dice.choice([*self.twins.compute_names, "login"])
        self.done["kill -9 of a node daemon"] += 1
        self.twins.kill(host)
        self.twins.start_node(host)

    def kill_a_supervisor(self):
        def supervisors():
            host = self.dice.choice(self.twins.compute_names)
            launcher = int((self.twins.root / host / "state/spool/launcher.pid").read_text())
            return Path(f"/proc/{launcher}/task/{launcher}/children").read_text().split()

        with contextlib.suppress(ProcessLookupError):
            os.kill(int(self.dice.choice(eventually(supervisors))), signal.SIGKILL)
            self.done["kill -9 of a supervisor"] += 1

    def kill_a_member(self):
        member = self.dice.choice(MEMBERS)
        self.done["kill -9 of an etcd member"] += 1
        self.twins.kill(member)
        time.sleep(self.dice.random())
        self.twins.start_member(member)
        self.twins.await_etcd()

    def freeze_the_leader(self):
        leader = self.twins.leader()
        with self.losing("SIGSTOP of the leader", leader):
            self.twins.daemons[leader].send_signal(signal.SIGSTOP)
            time.sleep(0.05)
        self.twins.daemons[leader].send_signal(signal.SIGCONT)

    def cut_off_the_leader(self):
        leader = self.twins.leader()
        others = self.dice.choice([None, MEMBERS])
        with self.losing("the leader cut off from " + ("etcd" if others else "all"), leader):
            self.twins.cut_off(leader, others)
        self.twins.mend(leader)

    def cut_off_another(self):
        host = self.dice.choice([*MEMBERS, *self.twins.compute_names])
        self.done["a node or etcd member cut off"] += 1
        self.twins.cut_off(host)
        time.sleep(2)
        self.twins.mend(host)
        self.twins.await_etcd()

    def run(self, jobs, kills, changes):
        kinds = {self.kill_a_controller: 8, self.kill_a_node_daemon: 14, self.kill_a_supervisor: 14,
                 self.kill_a_member: 5, self.freeze_the_leader: 1, self.cut_off_the_leader: 1, self.cut_off_another: 1}
        faults = list(kinds)  # Each comes once at least.
        clients = [threading.Thread(target=self.keep_submitting) for _ in range(2)]
        for client in clients:
            client.start()
        try:
            while (faults or len(self.acknowledged) < jobs or len(self.leaders) <= changes or
                   sum(number for fault, number in self.done.items() if fault.startswith("kill")) < kills):
                (faults.pop() if faults else self.dice.choices(list(kinds), kinds.values())[0])()
                self.twins.await_both()
                self.leaders += {self.twins.leader()} - {self.leaders[-1]}
                time.sleep(self.dice.random() / 3)
        finally:
            self.stop.set()
            for client in clients:
                client.join()

    def drain(self):
        def is_empty():
            waiting = self.twins.login.run("squeue", "-h", "-o", "%i %r")
            for line in waiting.splitlines():
                if line.endswith("BeginTime"):  # It has been requeued.
                    self.twins.login.attempt("scontrol", "update", f"JobId={line.split()[0]}", "StartTime=now")
            return waiting == ""

        eventually(is_empty)

    def report(self):
        history = self.twins.login.run("sacct", "-anPXD", "-S", "now-1day", "-o", "JobID,State").splitlines()
        failures = collections.Counter(int(line.split("|")[0]) for line in history if line.endswith("NODE_FAIL"))
        marks = (self.twins.login.work / "marks").read_text().splitlines()
        lost, doubled, rerun = count(self.acknowledged, marks, failures)
        doubled += max(0, failures.total() - self.done["kill -9 of a supervisor"])  # Nothing else is an excuse.
        for fault, number in sorted(self.done.items()):
            print(f"{number:5} {fault}")
        print(f"{len(self.leaders) - 1:5} changes of leader")
        print(f"{self.refused:5} submissions failed")
        print(f"{rerun:5} jobs ran again, as a new attempt, because their supervisor was killed")
        usual, (longest, fault) = statistics.median(dict(self.outages)), max(self.outages)
        print(f"After the loss of a leader, a job was taken within {usual:.1f} s at the median, and {longest:.1f} s "
              f"at the most ({fault}).")
        print(f"acknowledged={len(self.acknowledged)} lost={lost} doubled={doubled}")
        return lost == doubled == 0


def play(programs, root, seed, jobs, kills, changes):
    with contextlib.closing(Twins(programs, root, 2)) as twins:
        twins.start_pair("EtcdLogSize=4M\nMaxJobCount=100000\n", cpus=8)
        chaos = Chaos(twins, seed)
        chaos.run(jobs, kills, changes)
        chaos.drain()
        return chaos.report()


def main():
    parser = argparse.ArgumentParser(prog="scripts/chaos", description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="for the choice of faults")
    parser.add_argument("--jobs", type=int, default=5000)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--changes", type=int, default=20, help="of leader")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that it takes its hosts down.
    root = Path(tempfile.mkdtemp(prefix="sluice-", dir="/tmp"))
    (root / "work").mkdir()
    print(f"The seed is {options.seed}. The logs are in {root}, and stay there if it fails.", flush=True)
    if not play(BUILD / "bin", root, **vars(options)):
        sys.exit(1)
    shutil.rmtree(root)


if __name__ == "__main__":
    main()
