"""What survives kill -9, and a disk that takes no more."""

import random
import resource
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import UNTIL_GO, eventually, is_alive, kill


@pytest.mark.parametrize("ends_while_they_are_dead", [False, True])
def test_a_job_outlives_every_daemon_and_reports_its_true_status(cluster, ends_while_they_are_dead):
    cluster.up()
    job = cluster.submit(f"echo $$; {UNTIL_GO}; exit 7")
    cluster.await_file("started")
    for file in ("nodes/n1/pid", "nodes/n1/spool/launcher.pid", "ctld/pid"):
        kill(cluster.pid(file))
    script = int(cluster.output(job))
    assert is_alive(script)
    if ends_while_they_are_dead:
        cluster.go()
        eventually(lambda: not is_alive(script))
    cluster.revive()
    cluster.go()
    ended = cluster.await_end(job)
    assert (ended["JobState"], ended["ExitCode"], ended["Restarts"]) == ("FAILED", "7:0", "0")
    assert cluster.output(job) == f"{script}\n"


def test_a_job_can_be_cancelled_through_a_new_node_daemon(cluster):
    cluster.up()
    job = cluster.submit(UNTIL_GO)
    cluster.await_file("started")
    kill(cluster.pid("nodes/n1/pid"))
    cluster.run("scancel", job)
    cluster.revive()
    assert cluster.await_end(job)["JobState"] == "CANCELLED"


def test_wait_carries_on_across_a_restart(cluster):
    cluster.up()
    waiter = cluster.start("sbatch", "--wait", "--wrap", f"{UNTIL_GO}; exit 3")
    cluster.await_file("started")
    kill(cluster.pid("ctld/pid"))
    cluster.go()
    cluster.revive()
    assert waiter.communicate() == ("Submitted batch job 1\n", "") and waiter.returncode == 3


def test_a_killed_supervisor_takes_its_job_with_it(cluster):
    cluster.up()
    job = cluster.submit(f"setsid sleep 600 & echo $PPID $$ $!; {UNTIL_GO}", "--no-requeue")
    cluster.await_file("started")
    supervisor, *pids = cluster.output(job).split()
    kill(int(supervisor))
    assert cluster.await_end(job)["JobState"] == "NODE_FAIL" and "DUE TO NODE FAILURE" in cluster.output(job)
    eventually(lambda: not any(is_alive(int(pid)) for pid in pids))


def test_jobs_that_end_at_once_run_only_once(cluster):
    cluster.up("NodeName=n1 CPUs=200 RealMemory=40000")
    jobs = [cluster.submit("echo >>marks", "--hold", "-o", "/dev/null") for _ in range(400)]
    cluster.run("scontrol", "release", ",".join(map(str, jobs)))
    eventually(lambda: cluster.run("squeue", "-h") == "")
    assert cluster.run("sacct", "-nPXD", "-o", "State") == "COMPLETED\n" * len(jobs)
    assert (cluster.work / "marks").stat().st_size == len(jobs)


def test_under_random_kills_every_acknowledged_job_runs_exactly_once(cluster):
    cluster.up("NodeName=n[1-2] CPUs=2 RealMemory=1000")
    marks, stop, dice = cluster.work / "marks", threading.Event(), random.Random(1)
    marks.touch()

    def submit(client):
        names = []
        while not stop.is_set():
            names.append(f"{client}-{len(names)}")
            cluster.submit(f"echo {names[-1]} >>marks", "-o", "/dev/null")
        return names

    with ThreadPoolExecutor(2) as pool:
        clients = [pool.submit(submit, client) for client in "ab"]
        try:
            for _ in range(12):
                size = marks.stat().st_size
                eventually(lambda: marks.stat().st_size > size)
                kill(cluster.pid(dice.choice(["ctld/pid", "ctld/pid", "nodes/n1/pid", "nodes/n2/pid"])))
                cluster.revive()
        finally:
            stop.set()
    eventually(lambda: cluster.run("squeue", "-h") == "")
    assert sorted(marks.read_text().split()) == sorted(name for client in clients for name in client.result())


def test_a_commit_that_fails_refuses_its_request_and_leaves_no_trace(cluster):
    cluster.up()
    running = cluster.submit(UNTIL_GO)
    cluster.await_file("started")
    controller = cluster.pid("ctld/pid")
    usual = resource.prlimit(controller, resource.RLIMIT_FSIZE)
    resource.prlimit(controller, resource.RLIMIT_FSIZE, (0, usual[1]))
    refused = cluster.attempt("sbatch", "--wrap", "touch ran")
    assert (refused.returncode, refused.stdout) == (1, "") and "cannot write to its store" in refused.stderr
    assert cluster.run("squeue", "-h", "-t", "all", "-o", "%i %T") == f"{running} RUNNING\n"

    resource.prlimit(controller, resource.RLIMIT_FSIZE, usual)
    cluster.go()
    assert cluster.await_end(running)["JobState"] == "COMPLETED"
    assert cluster.submit("true", "--wait") == running + 1
    assert not (cluster.work / "ran").exists()


def test_sbatch_retries_with_the_same_request_and_admits_an_unknown_outcome(cluster):
    (cluster.folder / "ctld").mkdir(parents=True)
    with socket.socket(socket.AF_UNIX) as silent:
        silent.bind(str(cluster.folder / "ctld.sock"))
        silent.listen()
        sbatch, requests = cluster.start("sbatch", "--wrap", "true"), []
        for last in (False, True):
            with silent.accept()[0] as connection:
                requests.append(connection.recv(int.from_bytes(connection.recv(4), "little"), socket.MSG_WAITALL))
                if last:
                    (cluster.folder / "ctld.sock").unlink()
    assert requests[0] == requests[1]
    assert "not known whether the job was queued" in sbatch.communicate()[1] and sbatch.returncode == 1


def test_a_listing_that_breaks_off_is_asked_for_again_and_printed_once(cluster):
    def frame(connection):
        header = connection.recv(4, socket.MSG_WAITALL)
        return header and header + connection.recv(int.from_bytes(header, "little"), socket.MSG_WAITALL)

    cluster.up()
    array = cluster.submit("true", "--hold", "--array=1-3")
    jobs = [cluster.submit("true", "--hold", "-J", "x" * 1000) for _ in range(100)]  # More than a page.
    (cluster.folder / "ctld.sock").rename(cluster.folder / "real.sock")
    with socket.socket(socket.AF_UNIX) as relay:
        relay.bind(str(cluster.folder / "ctld.sock"))
        relay.listen()
        squeue = cluster.start("squeue", "-h", "-o", "%i")
        for breaks_off in (True, False):
            with relay.accept()[0] as command, socket.socket(socket.AF_UNIX) as controller:
                controller.connect(str(cluster.folder / "real.sock"))
                controller.sendall(frame(command))
                pages = list(iter(lambda: frame(controller), b""))
                assert len(pages) > 1
                command.sendall(b"".join(pages[:-1] if breaks_off else pages))
    (cluster.folder / "real.sock").rename(cluster.folder / "ctld.sock")
    assert squeue.communicate()[0].split() == [f"{array}_[1-3]", *map(str, jobs)]


def test_no_bytes_on_a_socket_stop_a_daemon(cluster):
    cluster.up()
    dice, pids = random.Random(2), [cluster.pid("ctld/pid"), cluster.pid("nodes/n1/pid")]
    for path in ("ctld.sock", "nodes/n1/noded.sock"):
        for _ in range(200):
            inner = dice.randbytes(dice.choice([0, 0, 2, 9]))
            field = bytes([dice.randrange(1, 14) << 3 | 2, len(inner)]) + inner
            body = dice.choice([dice.randbytes(dice.randrange(40)), field])
            with socket.socket(socket.AF_UNIX) as client:
                client.connect(str(cluster.folder / path))
                client.sendall(dice.choice([len(body)] * 9 + [2**32 - 1]).to_bytes(4, "little") + body)
    assert cluster.output_of("echo well") == "well\n"
    assert all(map(is_alive, pids))
