"""A head node, a login node and compute nodes, each in a network namespace of its own."""

import random
import re
import shutil

import pytest
from harness import UNTIL_GO, eventually, is_alive, kill, needs_namespaces
from network import HEAD_ADDRESS, Network

pytestmark = needs_namespaces


@pytest.fixture
def network(programs, root, request):
    made = Network(programs, root, getattr(request, "param", 1))
    yield made
    made.close()


def test_a_job_from_the_login_node_runs_on_the_compute_node_as_its_user(network):
    network.start_all()
    script = "id -un; ip netns identify; sbatch --hold --wrap true"
    network.login.run("sbatch", "--wait", "--wrap", script, user="nobody")
    assert network.login.output(1) == f"nobody\n{network.namespace('n1')}\nSubmitted batch job 2\n"
    assert network.login.attempt("scancel", "2", user="daemon").returncode == 210
    network.login.run("scancel", "2", user="nobody")


def test_a_compute_certificate_does_not_speak_for_other_users(network):
    network.start_all()
    assert "has no job on n1" in network.compute.attempt("sbatch", "--wrap", "true", user="nobody").stderr
    assert network.compute.attempt("sluice", "token", "--nodes=n1", "--role=login").returncode == 1
    assert network.login.attempt("sluice", "token", "--nodes=n1", user="nobody").returncode == 1
    network.compute.run("scontrol", "update", "NodeName=n1", "State=DRAIN", "Reason=health check")
    assert network.login.node_state("n1") == "drained"


def test_a_job_survives_kill_9_of_every_daemon(network):
    network.start_all()
    job = network.login.submit(f"{UNTIL_GO}; exit 5", user="nobody")
    network.login.await_file("started")
    for daemon in network.daemons.values():
        kill(daemon.pid)
    network.start_node("n1")
    network.start_node("login")
    network.start_controller()
    network.login.go()
    assert network.login.await_end(job)["ExitCode"] == "5:0"


def test_a_bad_token_is_refused_with_the_reason(network):
    network.start_controller()
    prefix, role, fingerprint, secret = network.token("n1").split(".")
    for token, reason in [(f"{prefix}.{role}.{fingerprint}.guess", "did not issue that token"),
                          (f"{prefix}.{role}.{'0' * 64}.{secret}", "is not the one that made this token"),
                          (network.token("n2"), "the token is for n2"), ("", "holds no certificate")]:
        assert network.start_node("n1", "--token", token).wait() == 1
        assert reason in network.log("n1")
    assert network.head.node_state("n1") == "idle*"


def test_a_daemon_with_another_clusters_certificate_is_turned_away(network):
    network.start_all()
    for daemon in network.daemons.values():
        kill(daemon.pid)
    shutil.rmtree(network.root / "head")
    network.start_controller()
    network.start_node("login", "--token", network.token("login", "--role=login"))
    eventually(lambda: network.login.attempt("scontrol", "ping").returncode == 0)

    shutil.copy(network.root / "login/state/authority.pem", network.root / "n1/state")  # So that it will try.
    (network.root / "n1.log").unlink()
    network.start_node("n1")
    eventually(lambda: "out of touch" in network.log("n1") and "is serving" in network.log("n1"))
    assert network.compute.attempt("scontrol", "ping").returncode == 1
    assert network.head.node_state("n1") == "idle*"


def test_a_silent_node_is_marked_down_and_kills_what_was_superseded(network):
    network.start_all("SlurmdTimeout=2")
    requeued = network.login.submit(f"echo $$ >>tries; {UNTIL_GO}")
    failed = network.login.submit("sleep 600", "--no-requeue")
    network.login.await_file("started")
    network.ip("head", "link set n1 down")
    assert network.login.await_end(failed)["JobState"] == "NODE_FAIL"
    assert network.login.node_state("n1") == "down*"
    assert network.login.job(requeued)["Restarts"] == "1"

    network.ip("head", "link set n1 up")
    tries = network.login.work / "tries"
    eventually(lambda: len(tries.read_text().split()) == 2 and not is_alive(int(tries.read_text().split()[0])))
    network.login.go()
    assert network.login.await_end(requeued)["JobState"] == "COMPLETED"


def test_a_node_that_lacks_a_declared_device_is_drained(network):
    (network.root / "gres.conf").write_text("Name=gpu File=/dev/no-such-card")
    network.start_controller("NodeName=n2 Gres=gpu:1")
    network.start("n1", "sluice-noded", "--controller", HEAD_ADDRESS, "--name", "n2", "--token", network.token("n2"))
    expected = "n2 gres/gpu count reported lower than configured (0 < 1): there is no /dev/no-such-card\n"
    eventually(lambda: network.head.run("sinfo", "-h", "-R", "-o", "%N %E") == expected)


@pytest.mark.parametrize("network", [32], indirect=True)
def test_a_wide_step_and_sbcast_go_around_a_dead_node_of_the_tree(network):
    network.start_all()
    login, names = network.login, [f"n{number}" for number in range(1, 33)]
    where = ["sh", "-c", "ip netns identify; until [ -e go ]; do sleep 0.2; done"]
    login.go()
    assert sorted(login.run("srun", "-N32", *where, user="nobody").split()) == sorted(map(network.namespace, names))

    # The login node calls every fourth node, and each of those calls the next three.
    (login.work / "go").unlink()
    login.run("salloc", "--no-shell", "-N32", user="nobody")
    kill(network.daemons["n5"].pid)
    srun = login.start("srun", "--jobid=2", "-N32", *where, user="nobody")
    heard = [srun.stdout.readline().strip() for _ in range(31)]
    assert sorted(heard) == sorted(network.namespace(name) for name in names if name != "n5")
    network.start_node("n5")
    assert srun.stdout.readline().strip() == network.namespace("n5")
    login.go()
    assert srun.wait() == 0

    data = random.Random(1).randbytes(3_000_000)
    (login.work / "data").write_bytes(data)
    login.run("sbcast", "--jobid=2", "data", "copy-%N", user="nobody")
    assert all((login.work / f"copy-{name}").read_bytes() == data for name in names)


@pytest.mark.parametrize("network", [2], indirect=True)
def test_a_node_that_is_lost_under_a_step_is_named(network):
    network.start_all("SlurmdTimeout=2")
    srun = network.login.start("srun", "-N2", "sh", "-c", "echo up; sleep 600")
    assert [srun.stdout.readline() for _ in "12"] == ["up\n"] * 2
    network.ip("head", "link set n2 down")
    assert "node n2 failed" in srun.communicate()[1] and srun.returncode != 0


def test_an_allocation_ends_soon_after_its_host_has_died(network):
    network.start_all("SlurmdTimeout=2")
    salloc = network.login.start("salloc", "sh", "-c", UNTIL_GO)
    network.login.await_file("started")
    network.ip("head", "link set login down")
    assert network.head.await_end(1)["JobState"] == "CANCELLED"
    network.ip("head", "link set login up")
    assert any("has been revoked" in line for line in salloc.stderr)
    network.login.go()
    salloc.wait()


def test_a_node_with_less_than_was_declared_is_drained_with_the_figures(network):
    network.start_controller("NodeName=big RealMemory=99999999")
    job = network.head.submit("true", "-w", "big")
    network.start("n1", "sluice-noded", "--controller", HEAD_ADDRESS, "--name", "big", "--token", network.token("big"))
    eventually(lambda: network.head.node_state("big") == "drained")
    assert re.fullmatch(r"Low RealMemory \(reported:\d+ < 100.00% of configured:99999999\)",
                        network.head.node_reason("big"))
    assert network.head.job(job)["JobState"] == "PENDING"
