"""A head node, a login node and a compute node, each in a network namespace of its own."""

import shutil
import subprocess

import pytest
from harness import ONE_NODE, SITE, UNTIL_GO, Shell, eventually, is_alive, kill, needs_namespaces

pytestmark = needs_namespaces

HEAD_ADDRESS = "10.77.0.1"


class Network:
    def __init__(self, programs, root):
        self.root, self.daemons, self.hosts = root, [], {}
        for number, host in enumerate(["head", "login", "n1"], 1):
            subprocess.run(["ip", "netns", "add", self.namespace(host)], check=True)
            self.hosts[host] = Shell(programs, root / "work", root / host / "run/slurm.conf",
                                     ["nsenter", f"--net=/run/netns/{self.namespace(host)}"])
            if host == "head":
                self.ip(host, "link add eth0 type bridge")
            else:
                self.ip("head", f"link add {host} up master eth0 type veth peer eth0 netns {self.namespace(host)}")
            self.ip(host, f"address add 10.77.0.{number}/24 dev eth0")
            self.ip(host, "link set eth0 up")
        self.head, self.login, self.compute = self.hosts.values()

    def namespace(self, host):
        return f"{self.root.name}-{host}"

    def ip(self, host, words):
        subprocess.run(["ip", "-n", self.namespace(host), *words.split()], check=True)

    def start(self, host, program, *flags):
        folder = self.root / host
        with open(self.root / f"{host}.log", "a") as log:
            self.daemons.append(self.hosts[host].start(program, "--state-dir", folder / "state", "--run-dir", folder / "run",
                                                       *flags, stdout=log, stderr=log))
        return self.daemons[-1]

    def start_controller(self, lines=""):
        (self.root / "slurm.conf").write_text(SITE + ONE_NODE + lines)
        daemon = self.start("head", "sluice-ctld", "--conf", self.root / "slurm.conf")
        eventually(lambda: self.head.attempt("scontrol", "ping").returncode == 0)
        return daemon

    def token(self, host, *flags):
        return self.head.run("sluice", "token", "--nodes", host, *flags).strip()

    def start_node(self, host, *flags):
        return self.start(host, "sluice-noded", "--controller", HEAD_ADDRESS, "--name", host, *flags)

    def start_all(self, lines=""):
        daemons = (self.start_controller(lines), self.start_node("n1", "--token", self.token("n1")),
                   self.start_node("login", "--token", self.token("login", "--role=login")))
        eventually(lambda: self.login.attempt("sinfo", "-h", "-o", "%T").stdout == "idle\n")
        return daemons

    def log(self, host):
        return (self.root / f"{host}.log").read_text()

    def close(self):
        for daemon in self.daemons:
            daemon.kill()
            daemon.wait()
        self.compute.run("sluice-stepd", "--stop", "--spool", self.root / "n1/state/spool")
        for host in self.hosts:
            subprocess.run(["ip", "netns", "delete", self.namespace(host)], check=True)


@pytest.fixture
def network(programs, root):
    made = Network(programs, root)
    yield made
    made.close()


def test_a_job_from_the_login_node_runs_on_the_compute_node_as_its_user(network):
    network.start_all()
    network.login.run("sbatch", "--wait", "--wrap", "id -un; ip netns identify; sbatch --hold --wrap true", user="nobody")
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
    daemons = network.start_all()
    job = network.login.submit(f"{UNTIL_GO}; exit 5", user="nobody")
    network.login.await_file("started")
    for daemon in daemons:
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
    for daemon in network.start_all():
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
    eventually(lambda: network.head.run("sinfo", "-h", "-R", "-o", "%N %E") == "n2 gres/gpu: there is no /dev/no-such-card\n")
