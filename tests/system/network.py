"""Hosts that each have a network namespace, joined by a bridge on the head node."""

import subprocess

from harness import SITE, Shell, eventually

HEAD_ADDRESS = "10.77.0.1"


class Network:
    def __init__(self, programs, root, compute_nodes, others=()):
        self.root, self.started, self.daemons, self.hosts = root, [], {}, {}
        self.compute_names = [f"n{number}" for number in range(1, compute_nodes + 1)]
        for host in ["head", "login", *self.compute_names, *others]:
            subprocess.run(["ip", "netns", "add", self.namespace(host)], check=True)
            self.hosts[host] = Shell(programs, root / "work", root / host / "run/slurm.conf",
                                     ["nsenter", f"--net=/run/netns/{self.namespace(host)}"])
            if host == "head":
                self.ip(host, "link add eth0 type bridge")
            else:
                self.ip("head", f"link add {host} up master eth0 type veth peer eth0 netns {self.namespace(host)}")
            self.ip(host, f"address add {self.address(host)}/24 dev eth0")
            self.ip(host, "link set eth0 up")
            self.ip(host, "link set lo up")
        self.head, self.login, self.compute, *_ = self.hosts.values()

    def namespace(self, host):
        return f"{self.root.name}-{host}"

    def address(self, host):
        return f"10.77.0.{list(self.hosts).index(host) + 1}"

    def ip(self, host, words):
        subprocess.run(["ip", "-n", self.namespace(host), *words.split()], check=True)

    def start(self, host, program, *flags):
        folders = ["--state-dir", self.root / host / "state", "--run-dir", self.root / host / "run"]
        return self.start_daemon(host, program, *folders, *flags)

    def start_daemon(self, host, *command):
        with open(self.root / f"{host}.log", "a") as log:
            self.daemons[host] = self.hosts[host].start(*command, stdout=log, stderr=log)
        self.started.append(self.daemons[host])
        return self.daemons[host]

    def start_controller(self, lines=""):
        nodes = f"NodeName={','.join(self.compute_names)} CPUs=2 RealMemory=1000\n"
        (self.root / "slurm.conf").write_text(SITE + nodes + lines)
        self.start("head", "sluice-ctld", "--conf", self.root / "slurm.conf")
        eventually(lambda: self.head.attempt("scontrol", "ping").returncode == 0)

    def token(self, host, *flags):
        return self.head.run("sluice", "token", "--nodes", host, *flags).strip()

    def start_node(self, host, *flags):
        return self.start(host, "sluice-noded", "--controller", HEAD_ADDRESS, "--name", host, *flags)

    def start_all(self, lines=""):
        self.start_controller(lines)
        for name in self.compute_names:
            self.start_node(name, "--token", self.token(name))
        self.start_node("login", "--token", self.token("login", "--role=login"))
        eventually(lambda: self.login.attempt("sinfo", "-h", "-o", "%T").stdout == "idle\n")

    def log(self, host):
        return (self.root / f"{host}.log").read_text()

    def close(self):
        for daemon in self.started:
            daemon.kill()
            daemon.wait()
        for name in self.compute_names:
            self.hosts[name].run("sluice-stepd", "--stop", "--spool", self.root / name / "state/spool")
        for host in self.hosts:
            subprocess.run(["ip", "netns", "delete", self.namespace(host)], check=True)
