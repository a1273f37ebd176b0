"""Drives real daemons through the real commands."""

import os
import pty
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SLUICE_BUILD", REPOSITORY / "build"))
# Seconds. It bounds a failure, and no test that passes waits it out.
PATIENCE = int(os.environ.get("SLUICE_PATIENCE", 120))
SANITIZED = "SLUICE_SANITIZED" in os.environ  # Then a process needs many times the memory.

SITE = """
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=200
KillWait=1
ReturnToService=2
GresTypes=gpu
MailProg=none
PartitionName=main Nodes=ALL Default=YES
"""
ONE_NODE = "NodeName=n1 CPUs=2 RealMemory=1000\n"
# For a job that runs until the test makes a file called go.
UNTIL_GO = "touch started; until [ -e go ]; do sleep 0.05; done"

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
needs_namespaces = pytest.mark.skipif(
    os.geteuid() != 0 or subprocess.run(["unshare", "--net", "--mount", "true"], capture_output=True).returncode != 0,
    reason="needs root, to make network namespaces")


def eventually(check):
    """Returns the first true value that `check` gives."""
    deadline = time.monotonic() + PATIENCE
    while not (value := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z" or \
            len(os.listdir(f"/proc/{pid}/task")) > 1
    except (FileNotFoundError, ProcessLookupError):
        return False


def kill(pid):
    os.kill(pid, signal.SIGKILL)
    eventually(lambda: not is_alive(pid))


def processes_naming(path):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if str(path).encode() in (process / "cmdline").read_bytes():
                found.append(int(process.name))
        except OSError:
            continue
    return found


def on_a_terminal(cluster, *command):
    """What the command writes to standard error when a person is reading."""
    ours, theirs = pty.openpty()
    cluster.run(*command, stderr=theirs)
    os.write(theirs, b".")
    os.close(theirs)
    with open(ours, "rb", buffering=0) as terminal:
        return terminal.read(65536).decode()


class Shell:
    """Runs commands in one folder, against one cluster."""

    def __init__(self, programs, work, conf, prefix=()):
        self.work, self.prefix = work, list(prefix)
        self.environment = {"PATH": f"{programs}:/usr/bin:/bin:/usr/sbin", "HOME": str(work), "SLURM_CONF": str(conf)}
        self.environment |= {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}

    def start(self, *command, user=None, groups=None, **options):
        if user:
            # The user may exist only in the namespace that the prefix enters.
            group = subprocess.check_output([*self.prefix, "id", "--group", user], text=True).strip()
            command = ("setpriv", f"--reuid={user}", f"--regid={group}",
                       f"--groups={groups}" if groups else "--clear-groups", *command)
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        return subprocess.Popen([*self.prefix, *map(str, command)], cwd=self.work, env=self.environment, text=True,
                                **options)

    def attempt(self, *command, **options):
        process = self.start(*command, **options)
        output, errors = process.communicate(timeout=PATIENCE)
        return subprocess.CompletedProcess(command, process.returncode, output, errors)

    def run(self, *command, **options):
        done = self.attempt(*command, **options)
        assert done.returncode == 0, done
        return done.stdout

    def submit(self, script, *flags, **options):
        return int(self.run("sbatch", "--parsable", *flags, "--wrap", script, **options))

    def job(self, job):
        text = self.run("scontrol", "-d", "show", "job", job)
        return dict(re.findall(r"(\S+?)=(\S*)", text)) | dict(re.findall(r"^ *(SystemComment|Hint)=(.*)", text, re.M))

    def await_state(self, job, *states):
        eventually(lambda: self.job(job)["JobState"] in states)
        return self.job(job)

    def await_end(self, job):
        return self.await_state(job, "COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "NODE_FAIL", "OUT_OF_MEMORY")

    def await_file(self, name):
        eventually((self.work / name).exists)

    def output(self, job):
        return (self.work / f"slurm-{job}.out").read_text()

    def output_of(self, script, *flags, **options):
        job = self.submit(script, *flags, **options)
        assert self.await_end(job)["JobState"] == "COMPLETED", self.output(job)
        return self.output(job)

    def go(self):
        (self.work / "go").touch()

    def node_state(self, name):
        return self.run("sinfo", "-h", "-n", name, "-o", "%T").strip()

    def node_reason(self, name):
        return self.run("sinfo", "-h", "-n", name, "-o", "%E").strip()


class Cluster(Shell):
    """One that `sluice up` runs."""

    def __init__(self, programs, root):
        self.root, self.folder = root, root / "cluster"
        super().__init__(programs, root / "work", self.folder / "slurm.conf")

    def up(self, lines=ONE_NODE, gres="", cgroup=""):
        for name, text in {"slurm.conf": SITE + lines, "gres.conf": gres, "cgroup.conf": cgroup}.items():
            (self.root / name).write_text(text)
        return self.revive()

    def program(self, name, body):
        (self.root / name).write_text(f"#!/bin/sh\n{body}\n")
        (self.root / name).chmod(0o755)
        return self.root / name

    def revive(self):
        return self.run("sluice", "up", "--dir", self.folder, "--conf", self.root / "slurm.conf")

    def down(self):
        cgroups = [line for listed in self.folder.glob("nodes/*/spool/cgroups") for line in listed.read_text().split()]
        self.run("sluice", "down", "--dir", self.folder)
        assert processes_naming(self.folder) == []
        assert [cgroup for cgroup in cgroups if os.path.exists(cgroup)] == []

    def pid(self, file):
        return int((self.folder / file).read_text())
