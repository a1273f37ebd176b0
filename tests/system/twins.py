"""Two controllers and three etcd members, set up as docs/failover.md says, each on a host of its own."""

import re
import subprocess

from harness import REPOSITORY, SITE, eventually, kill
from network import Network

CONTROLLERS = ["head", "spare"]
MEMBERS = ["etcd1", "etcd2", "etcd3"]
GUIDE = (REPOSITORY / "docs/failover.md").read_text()


class Twins(Network):
    def __init__(self, programs, root, compute_nodes=1):
        super().__init__(programs, root, compute_nodes, ["spare", *MEMBERS])
        self.keys = root / "etcd-keys"
        self.keys.mkdir()
        members = " ".join(f"{member}={self.address(member)}" for member in MEMBERS)
        script = re.search(r"```sh\nmembers=.*?\n(.*?)```", GUIDE, re.S)[1].replace("/etc/sluice/etcd", str(self.keys))
        subprocess.run(["bash", "-ec", f"members='{members}'\n{script}"], cwd=self.keys, check=True,
                       capture_output=True)
        self.endpoints = ",".join(f"https://{self.address(member)}:2379" for member in MEMBERS)
        self.etcd_flags = []

    def start_member(self, member):
        settings = (self.keys / f"{member}.env").read_text().split()
        self.start_daemon(member, "env", *settings, "etcd", "--data-dir", self.root / f"{member}.data",
                          *self.etcd_flags)

    def etcdctl(self, *words):
        return self.login.attempt("etcdctl", "--endpoints", self.endpoints, "--cacert", self.keys / "ca.pem", "--cert",
                                  self.keys / "sluice.pem", "--key", self.keys / "sluice.key", *words)

    def await_etcd(self):
        eventually(lambda: self.etcdctl("--command-timeout=1s", "endpoint", "health").returncode == 0)

    def start_etcd(self):
        for member in MEMBERS:
            self.start_member(member)
        self.await_etcd()

    def lines_for_a_pair(self):
        hosts = "".join(f"SlurmctldHost={host}({self.address(host)})\n" for host in CONTROLLERS)
        return (f"{hosts}EtcdEndpoints={self.endpoints}\nEtcdCAFile={self.keys}/ca.pem\n"
                f"EtcdCertFile={self.keys}/sluice.pem\nEtcdKeyFile={self.keys}/sluice.key\n")

    def configure(self, lines="", cpus=2):
        nodes = f"NodeName={','.join(self.compute_names)} CPUs={cpus} RealMemory={500 * cpus}\n"
        (self.root / "slurm.conf").write_text(
            SITE + nodes + self.lines_for_a_pair() + "SlurmdParameters=config_overrides\n" + lines)

    def start_twin(self, host):
        return self.start(host, "sluice-ctld", "--conf", self.root / "slurm.conf", "--name", host)

    def start_pair(self, lines="", cpus=2):
        self.start_etcd()
        self.configure(lines, cpus)
        for host in CONTROLLERS:
            self.start_twin(host)
        self.await_both(self.head)
        both = ("--controller", ",".join(map(self.address, CONTROLLERS)))  # Either may lead by now.
        for name in self.compute_names:
            self.start_node(name, *both, "--token", self.token(name))
        self.start_node("login", *both, "--token", self.token("login", "--role=login"))
        eventually(lambda: self.login.attempt("sinfo", "-h", "-o", "%T").stdout == "idle\n")

    def await_both(self, shell=None):
        eventually(lambda: (shell or self.login).attempt("scontrol", "ping").stdout.count("is UP") == 2)

    def leader(self):
        return eventually(lambda: re.search(r"Leader=(\w+)", self.login.attempt("scontrol", "-d", "ping").stdout))[1]

    def kill(self, host):
        kill(self.daemons[host].pid)
        self.daemons[host].wait()

    def cut_off(self, host, others=None):
        """From all other hosts, or from some. Packets vanish, as when a switch fails."""
        addresses = ", ".join(self.address(other) for other in others or self.hosts if other != host)
        self.hosts[host].run("nft", f"""table ip cut {{
            chain in {{ type filter hook input priority 0; ip saddr {{ {addresses} }} drop; }}
            chain out {{ type filter hook output priority 0; ip daddr {{ {addresses} }} drop; }}
        }}""")

    def mend(self, host):
        self.hosts[host].run("nft", "delete table ip cut")
