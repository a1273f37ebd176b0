"""The Debian package, installed by dpkg into a private copy of this system, and run by systemd in a virtual machine."""

import platform
import subprocess

import pytest
from harness import REPOSITORY, Cluster, needs_namespaces
from installing import needs_no_slurm, output_of, private_system, runs_a_job


@pytest.fixture
def system(root):
    with private_system(root / "layers") as holder:
        shell = Cluster("/sbin", root)
        shell.prefix = ["nsenter", f"--mount=/proc/{holder}/ns/mnt", f"--wd={shell.work}"]
        yield shell


def dpkg(system, *words):
    return system.run("dpkg", "--no-triggers", *words)


def left_behind(system):
    """The files in the private copy, but for dpkg's own and caches."""
    found = system.run("find", system.root / "layers", "-type", "f,l", "-printf", "/%P\n").splitlines()
    return sorted(path for path in found if "/dpkg" not in path and not path.startswith("/var/cache"))


def slurm_package(root, version):
    """It has the paths of Debian's slurm-client."""
    tree = root / f"slurm-{version}"
    files = {"usr/bin/sbatch": f"#!/bin/sh\necho Slurm {version}\n", "usr/share/man/man1/sbatch.1.gz": "",
             "usr/share/bash-completion/completions/sbatch": "",
             "DEBIAN/control": f"Package: slurm-client\nVersion: {version}\nArchitecture: all\n"
                               "Maintainer: test <test@localhost>\nDescription: a stand-in\n"}
    for name, text in files.items():
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_text(text)
    output_of("chmod", "-R", "755", tree)
    output_of("dpkg-deb", "--build", tree)
    return f"{tree}.deb"


def test_it_depends_on_the_libraries_that_it_loads_and_keeps_tokens_private(package):
    depends = output_of("dpkg-deb", "--field", package, "Depends")
    assert [name for name in ["libc6", "libgrpc++", "libhwloc", "libsqlite3", "libssl"] if name not in depends] == []
    assert "-dev" not in depends
    listing = [line.split() for line in output_of("dpkg-deb", "--contents", package).splitlines()]
    assert {line[1] for line in listing} == {"root/root"}
    assert [line[5] for line in listing if line[0][7] != "r"] == ["./etc/default/sluice-noded"]


@needs_namespaces
@needs_no_slurm
def test_installed_from_the_package_it_runs_a_job_and_purging_leaves_only_the_store(system, package):
    assert "in /usr/bin are Sluice's" in dpkg(system, "--install", package)
    assert system.run("sh", "-c", "readlink -f $(command -v sbatch)") == "/usr/lib/sluice/bin/sluice\n"
    assert system.run("dpkg", "--verify", "sluice-wlm") == ""
    assert "--job-name" in system.run("man", "sbatch")
    runs_a_job(system)

    system.run("sh", "-ec", "echo SLUICE_CONTROLLER=head >>/etc/default/sluice-noded; mkdir -p /var/lib/sluice; "
                            "cd /var/lib/sluice; mkdir ctld noded; touch ctld/store.db noded/key.pem")
    dpkg(system, "--remove", "sluice-wlm")
    assert [path for path in left_behind(system) if path.startswith("/usr")] == []
    assert "in /usr/bin are Sluice's" in dpkg(system, "--install", package)
    assert system.run("tail", "-1", "/etc/default/sluice-noded") == "SLUICE_CONTROLLER=head\n"
    assert "history are kept" in dpkg(system, "--purge", "sluice-wlm")
    assert left_behind(system) == ["/var/lib/sluice/ctld/store.db"]
    assert "sluice" not in system.run("dpkg-divert", "--list")


@needs_namespaces
@needs_no_slurm
def test_beside_debians_slurm_each_can_be_upgraded_and_slurm_gets_its_commands_back(system, package):
    dpkg(system, "--install", slurm_package(system.root, 1))
    slurms = left_behind(system)
    assert "left to Slurm, in /usr/bin" in dpkg(system, "--install", package)
    assert system.run("sbatch") == "Slurm 1\n"

    system.run("sluice", "switch", "on")
    dpkg(system, "--install", slurm_package(system.root, 2))
    assert "set aside there, as sbatch.slurm" in dpkg(system, "--install", package)
    assert system.run("sbatch", "--version").startswith("slurm ") and system.run("sbatch.slurm") == "Slurm 2\n"

    dpkg(system, "--purge", "sluice-wlm")
    assert system.run("sbatch") == "Slurm 2\n" and left_behind(system) == slurms


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the virtual machine runs this host's programs, as x86-64")
def test_under_systemd_a_job_outlives_restarts_and_an_upgrade(package):
    command = [REPOSITORY / "tests/vm/run", "--systemd", f"tests/vm/under-systemd /tmp/{package.name}", package]
    console = subprocess.run(command, stdout=subprocess.PIPE, text=True, errors="replace", timeout=1200).stdout
    assert "Every check held." in console, console
