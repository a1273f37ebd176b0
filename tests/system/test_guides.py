"""The commands in the manual's guides, typed as a reader would type them."""

import contextlib
import re
import shutil
import subprocess

import pytest
from guide import Reader, Terminal, steps_of
from harness import REPOSITORY, needs_namespaces
from installing import SYSTEM_PATH, needs_no_slurm, output_of, private_system
from network import HEAD_ADDRESS, Network
from people import People

DOCS = REPOSITORY / "docs"
PAGES = [*REPOSITORY.glob("*.md"), *DOCS.glob("*.md"), *REPOSITORY.glob("conf/**/*.md")]
# {home} is shared by every host, and {own} is root's folder on this one.
SET_UP_HOST = f"""hostname {{host}}
echo {HEAD_ADDRESS} head >>/etc/hosts
mount --bind {{home}} /home
mount --bind {{own}} /root
useradd --uid 52001 ada
chown ada /home/ada
ip link set lo up"""
STOP_HOST = "for unit in noded stepd ctld; do [ ! -e /run/sluice-$unit.pid ] || systemctl stop sluice-$unit; done"


def test_the_users_guide(cluster):
    (cluster.root / "slurm.conf").write_text("""SelectType=select/cons_tres
        SelectTypeParameters=CR_Core_Memory
        DefMemPerCPU=1000
        GresTypes=gpu
        NodeName=n[1-2] CPUs=8 RealMemory=32000 Gres=gpu:a40:2
        PartitionName=main Nodes=ALL Default=YES MaxTime=2-0""")
    cluster.revive()
    with Reader(lambda *_: Terminal([], cluster.environment, cluster.work)) as reader:
        reader.follow(DOCS / "users.md")


@needs_namespaces
@needs_no_slurm
def test_the_admins_guide(programs, root, package):
    (root / "home/ada").mkdir(parents=True)
    stand_ins = shutil.copytree(REPOSITORY / "tests/system/stand_ins", root / "stand_ins")
    environment, enter = {"PATH": f"{stand_ins}:{SYSTEM_PATH}:/sbin", "DEBIAN_FRONTEND": "noninteractive"}, {}

    def log_in(user, host):
        home = "/root" if user == "root" else f"/home/{user}"
        become = ["setpriv", f"--reuid={user}", f"--regid={user}", "--init-groups", "env", "-C", home]
        return Terminal(enter[host] + become, environment | {"HOME": home, "USER": user}, "/")

    with contextlib.ExitStack() as held:
        network = held.enter_context(contextlib.closing(Network(programs, root, 2)))
        for host in ("head", "n1", "n2"):
            (root / host).mkdir()
            shutil.copy(package, root / host)
            holder = held.enter_context(private_system(root / f"{host}.layers", network.hosts[host].prefix))
            enter[host] = ["nsenter", f"--target={holder}", "--mount", "--net", "--uts"]
            environment[f"HOST_{host}"] = str(holder)
            output_of(*enter[host], "sh", "-ec", SET_UP_HOST.format(host=host, home=root / "home", own=root / host))
            held.callback(subprocess.run, [*enter[host], "sh", "-c", STOP_HOST], env=environment, check=True)
        held.enter_context(Reader(log_in)).follow(DOCS / "admin.md")


@needs_namespaces
def test_moving_from_slurm(cluster, root):
    with People(root, {f"user{number}": [] for number in (1, 2, 3)}, first_id=51001) as people:
        shutil.copytree(REPOSITORY / "tests/import/first", people.outside("/home/root/export"))
        output_of(*people.prefix, "sluice", "up", "--dir", cluster.folder, "--conf",
                  REPOSITORY / "tests/compat/sites/campus/slurm.conf", env=cluster.environment)
        with Reader(lambda user, _: people.log_in(user, cluster.environment)) as reader:
            reader.follow(DOCS / "moving.md")


def test_no_guide_goes_untyped():
    guides = {page.name for page in PAGES if steps_of(page) and "examples" not in page.parts}
    assert guides == {"users.md", "admin.md", "moving.md"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPOSITORY)))
def test_every_link_leads_somewhere(page):
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles], file
