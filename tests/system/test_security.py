"""The claims of docs/security.md that other tests do not make."""

import contextlib
import os
import re
import resource
import shutil
import signal
import socket
import struct
import subprocess
from pathlib import Path

import pytest
from harness import ONE_NODE, SANITIZED, UNTIL_GO, Shell, eventually, kill, needs_namespaces, needs_root
from network import Network
from webclient import Web

EVERYTHING = "PrivateData=accounts,events,jobs,nodes,partitions,reservations,usage,users\n"
LISTINGS = [
    "squeue -a -t all -o %all", "squeue -s", "squeue --json", "squeue -j 2", "squeue -u daemon", "sprio -l",
    "sacct -a -l", "sacct -j 1 -o user", "sacct -a --json", "sstat -a -j 2 -o jobid,maxrssnode", "scontrol show job",
    "scontrol show job 2", "scontrol show step", "seff 1", "sluice why --json 3", "sluice efficiency", "sinfo -N",
    "sinfo --json", "sinfo -T", "scontrol show node", "scontrol show partition", "scontrol show reservation",
    "sshare -a", "sluice balance --all", "sreport cluster AccountUtilizationByUser start=now-2hours end=now+2hours",
    "sacctmgr show user", "sacctmgr show account", "sacctmgr show association", "sacctmgr show transactions",
    "sacctmgr -P show event", "sdiag", "sluice top", "sluice events 1"]
ROUTES = [
    *(f"/slurm/v0.0.45/{name}" for name in ("jobs", "job/2", "nodes", "partitions", "reservations", "shares", "diag")),
    *(f"/slurmdb/v0.0.45/{name}" for name in ("jobs", "job/1", "accounts", "users", "associations")),
    *(f"/dashboard/{name}" for name in ("overview", "queue", "job/2", "accounts")),
    "/metrics", "/sluice/v1/events?job_id=1"]


@pytest.fixture
def network(programs, root):
    with contextlib.closing(Network(programs, root, 1)) as made:
        yield made


def set_up_secrets(cluster):
    """All that is daemon's or the site's has "secret" in its name. The user called nobody has a job of their own."""
    cluster.up("NodeName=secret[1-2] CPUs=2 RealMemory=1000\nPartitionName=secret Nodes=ALL\nPriorityWeightAge=1\n")
    cluster.run("sacctmgr", "-i", "add", "account", "secret,open")
    cluster.run("sacctmgr", "-i", "add", "user", "daemon,bin", "account=secret")
    cluster.run("sacctmgr", "-i", "add", "user", "nobody", "account=open")
    cluster.submit("sleep 1.1", "-J", "secret", "--wait", user="daemon")
    cluster.submit(f"srun sh -c '{UNTIL_GO}'", "-J", "secret", user="daemon")
    cluster.submit("true", "-J", "secret", "-N2", "--exclusive", user="daemon")
    cluster.submit("true", "-J", "mine", "--hold", user="nobody")
    cluster.await_file("started")
    cluster.run("scontrol", "update", "NodeName=secret2", "State=DRAIN", "Reason=secret")
    cluster.run("scontrol", "create", "reservation", "ReservationName=secret", "Users=daemon", "Nodes=secret2",
                "StartTime=now+1day", "Duration=5")


def make_private(cluster, line):
    with open(cluster.folder / "slurm.conf", "a") as conf:
        conf.write("\n" + line)
    cluster.run("scontrol", "reconfigure")


@needs_root
def test_private_data_is_honoured_in_every_listing(cluster):
    set_up_secrets(cluster)
    web = Web(cluster, "nobody")

    def telling():
        said = {line: cluster.attempt(*line.split(), user="nobody").stdout for line in LISTINGS}
        said |= {route: web.send("GET", route).text for route in ROUTES}
        return {asked for asked, text in said.items() if re.search(r"secret|\bdaemon\b", text, re.I)}

    public = telling()
    make_private(cluster, EVERYTHING)
    assert telling() == set()
    assert {*LISTINGS, *ROUTES} - public == {"sstat -a -j 2 -o jobid,maxrssnode"}  # Which is always only for the owner.
    assert cluster.run("squeue", "-h", "-o", "%j", user="nobody") == "mine\n"
    assert cluster.attempt("scancel", "-n", "secret", user="nobody").stderr == ""


@needs_root
def test_private_data_leaves_coordinators_and_operators_what_they_need(cluster):
    set_up_secrets(cluster)
    factor = ["sshare", "-nPU", "-o", "User,FairShare"]
    before = cluster.run(*factor, user="nobody")
    make_private(cluster, "PrivateData=jobs,usage\n")
    assert cluster.run(*factor, user="nobody") == before and "secret1" in cluster.run("sinfo", user="nobody")

    assert cluster.run("squeue", "-h", user="bin") == ""
    cluster.run("sacctmgr", "-i", "add", "coordinator", "account=secret", "names=bin")
    assert cluster.run("squeue", "-h", "-o", "%j", user="bin") == "secret\n" * 2
    cluster.run("sacctmgr", "-i", "modify", "user", "bin", "set", "AdminLevel=Operator")
    assert "mine" in cluster.run("squeue", "-h", "-o", "%j", user="bin")


@needs_root
def test_another_users_script_and_environment_cannot_be_read(cluster):
    cluster.up()
    job = cluster.submit(f"{UNTIL_GO} # hunter2", "--export=ALL,KEY=hunter2", user="daemon")
    cluster.await_file("started")
    assert "hunter2" in cluster.run("scontrol", "write", "batch_script", job, "-", user="daemon")
    assert cluster.attempt("scontrol", "write", "batch_script", job, "-", user="nobody").returncode == 1
    attempt = cluster.folder / f"nodes/n1/spool/jobs/{job}.0"
    for file in [attempt / "record", attempt / "slurm_script", cluster.folder / "ctld/store.db-wal"]:
        assert b"hunter2" in file.read_bytes()
        assert "Permission denied" in cluster.attempt("cat", file, user="nobody").stderr


@needs_root
def test_a_jobs_name_reaches_no_log_or_terminal_raw(cluster):
    cluster.up()
    name = "a\033[2J\nforged"
    job = cluster.submit("true", "-J", name, "-o", f"/no/{name}/log", user="nobody")
    cluster.await_end(job)
    said = "".join(cluster.run(*line.split(), job)
                   for line in ("sluice events", "sluice events --json", "sluice why", "seff"))
    logs = "".join(log.read_text() for log in cluster.folder.rglob("*log"))
    assert "forged" in said and "epoch" in logs
    assert "\033" not in said + logs and "\nforged" not in said + logs


@needs_namespaces
def test_a_compute_nodes_key_does_not_give_the_cluster_away(network):
    network.start_all("PrivateData=jobs\n")
    held = network.login.submit("secret", "--hold", "-J", "secret", user="nobody")
    thief = network.compute  # Root there can claim any uid.
    for command in ("sbatch --wrap true", f"scancel {held}", f"scontrol write batch_script {held} -", "scontrol token",
                    "sluice backup stolen", "sluice token --nodes=n1", "sluice revoke login", "scontrol reconfigure",
                    "sacctmgr -i add account mine", "scontrol update PartitionName=main State=DOWN"):
        for user in ("root", "nobody"):
            assert thief.attempt(*command.split(), user=user).returncode != 0, (command, user)
    assert thief.run("squeue", "-h", user="nobody") == thief.run("squeue", "-h") == ""
    assert network.login.job(held)["JobState"] == "PENDING"


@needs_namespaces
def test_a_revoked_node_is_shut_out_until_it_joins_with_a_new_token(network):
    network.start_all()
    old_token = network.token("n1", "--reusable")
    assert network.login.attempt("sluice", "revoke", "n1", user="nobody").returncode == 1
    network.head.run("sluice", "revoke", "n1,login")
    assert network.daemons["n1"].wait() == 1 and "the certificate of n1 is revoked" in network.log("n1")
    kill(network.daemons["head"].pid)
    network.start_controller()
    assert "the certificate of login is revoked" in network.login.attempt("squeue").stderr

    for file in ("key.pem", "certificate.pem"):
        (network.root / "n1/state" / file).unlink()
    assert network.start_node("n1", "--token", old_token).wait() == 1
    assert "made before n1 was revoked" in network.log("n1")
    network.start_node("n1", "--token", network.token("n1"))
    assert network.head.output_of("echo well") == "well\n"


@needs_namespaces
def test_certificates_renew_themselves_under_a_running_job(network):
    network.start_all("CertificateLifetime=0:10\n")
    job = network.login.submit(f"srun sh -c '{UNTIL_GO}; echo through'")
    first = shutil.copy(network.root / "n1/state/certificate.pem", network.root / "first.pem")
    eventually(lambda: network.head.attempt("openssl", "x509", "-checkend", "0", "-in", first).returncode == 1)
    network.login.go()
    assert network.login.await_end(job)["Restarts"] == "0" and network.login.output(job) == "through\n"

    kill(network.daemons["n1"].pid)
    shutil.copy(first, network.root / "n1/state/certificate.pem")
    assert network.start_node("n1").wait() == 1 and "that is still valid" in network.log("n1")


def test_a_user_who_asks_too_often_is_made_to_wait(cluster):
    cluster.up(ONE_NODE + "MaxRequestRate=5\n")
    refused = eventually(lambda: cluster.attempt("scontrol", "ping").stderr)
    assert "a user may make 5 requests a second" in refused
    assert [cluster.submit("true", "--hold") for _ in range(3)] == [1, 2, 3]


def request_of(cluster, *command):
    """What a command sends, caught at a socket that is no daemon's."""
    shell = Shell(cluster.environment["PATH"].split(":")[0], cluster.work, cluster.root / "slurm.conf")
    with socket.socket(socket.AF_UNIX) as stand_in:
        stand_in.bind(str(cluster.root / "ctld.sock"))
        stand_in.listen()
        with shell.start(*command) as asker, stand_in.accept()[0] as caught:
            header = caught.recv(4, socket.MSG_WAITALL)
            request = header + caught.recv(*struct.unpack("<I", header), socket.MSG_WAITALL)
            asker.kill()
    return request


def send(cluster, request):
    client = socket.socket(socket.AF_UNIX)
    client.connect(str(cluster.folder / "ctld.sock"))
    client.sendall(request)
    return client


def test_commands_that_stop_reading_hold_up_no_other_even_of_their_user(cluster):
    cluster.up()
    name = "x" * 1000  # So that the listing is far more than a socket holds.
    for _ in range(600):
        cluster.submit("true", "--hold", "-J", name)
    request = request_of(cluster, "squeue")
    with contextlib.ExitStack() as held:
        stalled = [held.enter_context(send(cluster, request)) for _ in range(20)]
        assert all(client.recv(1, socket.MSG_PEEK) for client in stalled)
        assert cluster.run("srun", "echo", "well") == "well\n"
        assert cluster.run("squeue", "-h", "-o", "%j").count(name) == 600
        assert held.enter_context(stalled[0].makefile("rb")).read().count(name.encode()) == 600


def test_a_request_that_no_one_awaits_any_more_is_dropped(cluster):
    cluster.up()
    request = request_of(cluster, "sbatch", "--hold", "-J", "caught", "--wrap=true")
    controller = cluster.pid("ctld/pid")
    os.kill(controller, signal.SIGSTOP)
    threads = Path(f"/proc/{controller}/task")
    eventually(lambda: all("T (stopped)" in status.read_text() for status in threads.glob("*/status")))
    send(cluster, request).close()
    os.kill(controller, signal.SIGCONT)
    assert cluster.submit("true", "--hold") == 1
    with send(cluster, request) as client:
        assert client.recv(1)
    assert cluster.job(2)["JobName"] == "caught"


@needs_root
@pytest.mark.parametrize("connections, announced, limit", [(2048, 0, "2048 commands"), (32, 8 << 20, "256 MiB")])
def test_what_one_users_connections_hold_is_bounded_and_others_are_served(cluster, connections, announced, limit):
    cluster.up()
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with contextlib.ExitStack() as held:
        def connect():
            client = held.enter_context(socket.socket(socket.AF_UNIX))
            client.connect(str(cluster.folder / "ctld.sock"))
            if announced:
                client.sendall(struct.pack("<I", announced))
            return client

        for _ in range(connections):
            connect()
        assert cluster.run("srun", "echo", "well", user="nobody") == "well\n"
        assert limit.encode() in connect().recv(1000)


FLOOD = """
import resource, socket, sys
resource.setrlimit(resource.RLIMIT_NOFILE, (4000, 4000))
held = [socket.create_connection((sys.argv[1], int(sys.argv[2]))) for _ in range(3000)]
print(flush=True)
sys.stdin.read()
"""


@contextlib.contextmanager
def flood(network, host, port):
    with network.login.start("/usr/bin/python3", "-c", FLOOD, network.address(host), str(port),
                             stdin=subprocess.PIPE, stdout=subprocess.PIPE) as caller:
        assert caller.stdout.readline()
        yield


def descriptors_of(daemon):
    return len(os.listdir(f"/proc/{daemon.pid}/fd"))


@needs_namespaces
@pytest.mark.parametrize("host, port", [("head", 6817), ("n1", 6818)])
def test_connections_without_a_certificate_are_bounded_and_crowd_no_one_out(network, host, port):
    network.start_all()
    daemon = network.daemons[host]
    step = network.login.start("srun", "sh", "-c", "echo begun; cat", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert step.stdout.readline() == "begun\n"
    before = descriptors_of(daemon)
    with flood(network, host, port):
        assert step.communicate("well\n")[0] == "well\n"
        kill(network.daemons["login"].pid)
        network.start_node("login")
        eventually(lambda: network.login.attempt("srun", "echo", "well").stdout == "well\n")
        eventually(lambda: 1000 < descriptors_of(daemon) - before < 1050)
    eventually(lambda: descriptors_of(daemon) < before + 20)


@needs_namespaces
@pytest.mark.skipif(SANITIZED, reason="UBSan opens a pipe to check an object's type, and reports it if it cannot")
def test_nodes_are_served_again_after_descriptors_ran_out(network):
    network.start_controller()
    resource.prlimit(network.daemons["head"].pid, resource.RLIMIT_NOFILE, (201, 201))
    with flood(network, "head", 6817):
        eventually(lambda: "cannot accept a node's connection: Too many open files" in network.log("head"))
    network.start_node("n1", "--token", network.token("n1"))
    assert network.head.output_of("echo well") == "well\n"


MIB = 1 << 20
DIRECTIVE = "#!/bin/sh\n#SBATCH {}\ntrue\n".format
NODE = "NodeName=a\n"
# Each is ten times what docs/limits.md allows, and goes to the command in the file called input.
TENFOLD = {
    "script": (lambda: "#!/bin/sh\n" + "#" * 40 * MIB, "sbatch input"),
    "directives": (lambda: "#!/bin/sh\n" + "#SBATCH -n1\n" * MIB, "sbatch input"),
    "environment": (lambda: "A=" + "x" * 20 * MIB, "sbatch --export-file=input --wrap true"),
    "comment": (lambda: DIRECTIVE("--comment=" + "x" * 10 * MIB), "sbatch input"),
    "options": (lambda: DIRECTIVE("-x " + "n1," * 220_000), "sbatch input"),
    "name": (lambda: DIRECTIVE("-J " + "x" * 10_240), "sbatch input"),
    "account": (lambda: DIRECTIVE("-A " + "x" * 10_240), "sbatch input"),
    "tasks": (lambda: DIRECTIVE("-n 167772160"), "sbatch input"),
    "memory": (lambda: DIRECTIVE("--mem=655360T"), "sbatch input"),
    "time": (lambda: DIRECTIVE("-t 365000-0"), "sbatch input"),
    "terms": (lambda: DIRECTIVE("-C " + "|".join(["a"] * 2560)), "sbatch input"),
    "nesting": (lambda: DIRECTIVE("-C " + "(" * 160 + "a" + ")" * 160), "sbatch input"),
    "gres": (lambda: DIRECTIVE("--gres=" + ",".join(f"g{n}" for n in range(320))), "sbatch input"),
    "hosts": (lambda: "", "scontrol show hostnames n[1-2621440]"),
    "host name": (lambda: "", "scontrol show hostnames " + "n" * 2550),
    "programs": (lambda: "0 true\n" + "#" * 10 * MIB, "srun --multi-prog input"),
    "ranges": (lambda: DIRECTIVE("-a 0-655360:2,1"), "sbatch input"),
    "aftercorr": (lambda: DIRECTIVE("-a 1 -d aftercorr" + ":1" * 640), "sbatch input"),
    "dependency": (lambda: DIRECTIVE("-d afterok" + ":1" * 2_000_000), "sbatch input"),
    "components": (lambda: DIRECTIVE("-n1" + "\n#SBATCH hetjob\n#SBATCH -n1" * 1280), "sbatch input"),
    "tree": (lambda: "Cluster - 'cluster'\nParent - 'root'\n" + "".join(
        f"Account - 'a{n}'\nParent - 'a{n}'\n" for n in range(640)), "sacctmgr -i load input"),
    "account's name": (lambda: "", "sacctmgr -i add account " + "a" * 2550),
    "dump": (lambda: "#" * 80 * MIB, "sacctmgr -i load input"),
    "trace's line": (lambda: "1 " * 20_480, "sluice simulate input"),
    "column": (lambda: "", "squeue -o %40960i"),
    "configuration": (lambda: 640 * MIB, "sluice check input"),
    "includes": (lambda: "Include input\n", "sluice check input"),
    "cores": (lambda: "NodeName=a CPUs=20480", "sluice check input"),
    "devices": (lambda: "GresTypes=gpu\nNodeName=a Gres=gpu:640", "sluice check input"),
    "licences": (lambda: NODE + "Licenses=" + ",".join(f"l{n}" for n in range(10_240)), "sluice check input"),
    "created nodes": (lambda: "", "scontrol create NodeName=m[1-10240] State=EXTERNAL"),
    "nodes on one machine": (lambda: "NodeName=m[1-5120]", "sluice up --dir other --conf input"),
}


def test_each_limit_refuses_ten_times_its_size_under_a_cap_on_memory_and_time(cluster):
    cluster.up()
    controller = cluster.pid("ctld/pid")
    memory = [] if SANITIZED else [f"--as={512 * MIB}"]  # A sanitizer reserves terabytes.
    wrong = {}
    for name, (make, command) in TENFOLD.items():
        with open(cluster.work / "input", "w") as file:
            file.truncate(content) if isinstance(content := make(), int) else file.write(content)
        done = cluster.attempt("prlimit", "--cpu=20", *memory, *command.split())
        if not 0 < done.returncode < 256 or not done.stderr or len(done.stderr) > 4096 or "bad_alloc" in done.stderr:
            wrong[name] = done.returncode, done.stderr[:200]
    assert wrong == {}
    assert cluster.submit("true", "--wait") == 1 and cluster.pid("ctld/pid") == controller
