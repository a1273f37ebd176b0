"""The sites in conf/examples, each taken through its guide."""

import contextlib
import shutil

import pytest
from guide import Reader
from harness import REPOSITORY, eventually, needs_namespaces
from people import People

pytestmark = needs_namespaces
EXAMPLES = REPOSITORY / "conf/examples"


@contextlib.contextmanager
def booted(cluster, name, users, lines=""):
    """The admin starts in a copy of the site's folder."""
    with People(cluster.root, users, ["/opt", "/var/tmp"]) as people:
        shutil.copytree(EXAMPLES / name, people.outside("/home/root"), dirs_exist_ok=True)
        with open(people.outside("/home/root/slurm.conf"), "a") as conf:
            conf.write(lines)
        cluster.prefix = people.prefix
        try:
            cluster.run("sluice", "up", "--dir", cluster.folder, "--conf", "/home/root/slurm.conf")
            with Reader(lambda user, _: people.log_in(user, cluster.environment)) as reader:
                yield reader
        finally:
            cluster.prefix = []


@pytest.mark.parametrize("site", [folder.name for folder in sorted(EXAMPLES.iterdir()) if folder.is_dir()])
def test_the_configuration_is_read_with_nothing_left_out(cluster, site):
    assert cluster.run("sluice", "check", EXAMPLES / site / "slurm.conf").startswith("nodes=")


def test_the_ai_cluster(cluster):
    with booted(cluster, "ai", {"ada": [], "ben": []}) as reader:
        reader.expect("ada", ". /etc/profile.d/lmod.sh")
        reader.follow(EXAMPLES / "ai/README.md")


def test_the_physics_department(cluster):
    mail = cluster.root / "mail"
    mailer = cluster.program("mailer", f'{{ echo "$@"; cat; }} >{mail}.part; mv {mail}.part {mail}')
    with booted(cluster, "physics", {"ada": ["lattice"], "ben": ["students"]}, f"MailProg={mailer}\n") as reader:
        reader.follow(EXAMPLES / "physics/README.md")
        eventually(mail.exists)
        assert "Name=ising Ended" in mail.read_text() and "ada@physics.example.edu" in mail.read_text()
        assert "CPU Efficiency" in mail.read_text()
        reader.expect("ben", "scontrol -o show reservation class", "... Flags=WEEKLY... State=ACTIVE ...")


def test_the_national_centre(cluster):
    with booted(cluster, "national", {"ada": ["p101", "p202"], "ben": ["p202"]}) as reader:
        reader.follow(EXAMPLES / "national/README.md")


def test_the_mixed_gpu_cluster(cluster):
    with booted(cluster, "mixed-gpu", {"ada": [], "ben": []}) as reader:
        reader.follow(EXAMPLES / "mixed-gpu/README.md")
