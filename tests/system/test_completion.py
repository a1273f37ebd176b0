"""Bash completion: what `sluice` offers, and what the Tab key makes of it in a real shell."""

import os
import pty
import re
import select
import shutil
import subprocess

import pytest
from conftest import open_folder
from harness import BUILD, ONE_NODE, PATIENCE, Cluster, needs_root
from installing import install, output_of

PARTITIONS = "PartitionName=debug Nodes=ALL\nPartitionName=deep Nodes=ALL\nPartitionName=secret Nodes=ALL Hidden=YES\n"


@pytest.fixture(scope="module")
def site():
    root = open_folder()
    (root / "work").mkdir()
    (root / "work").chmod(0o777)
    (root / "work/train me.sh").touch()
    install(root / "prefix")
    output_of(root / "prefix/bin/sluice", "switch", "on")
    cluster = Cluster(root / "prefix/bin", root)
    cluster.up(ONE_NODE + PARTITIONS)
    cluster.run("sacctmgr", "-i", "add", "account", "physics,chemistry")
    cluster.run("sacctmgr", "-i", "add", "user", "nobody", "Account=physics")
    cluster.run("sacctmgr", "-i", "add", "qos", "urgent")
    assert cluster.submit("true", "--hold") == 1
    yield cluster
    cluster.down()
    shutil.rmtree(root)


def offered(shell, line, **options):
    replaced = re.split("[ =:]", line)[-1]
    kind, *words = shell.run("sluice", "--complete", line, replaced, **options).splitlines() or ["words"]
    return words if kind == "words" else kind


@pytest.mark.parametrize("line, expected", [
    ("sbatch --part", ["--partition="]),
    ("sbatch -p d", ["debug", "deep"]),
    ("sbatch -pde", ["-pdebug", "-pdeep"]),
    ("srun --partition=main,deb", ["main,debug"]),
    ("sinfo --partition m", ["main"]),
    ("sacct --accounts=", ["chemistry", "physics", "root"]),
    ("salloc --qos u", ["urgent"]),
    ("sbatch --nodelist=", ["n1"]),
    ("sbatch --dependency=afterok:", ["1"]),
    ("scancel ", ["1"]),
    ("squeue -j ", ["1"]),
    ("sluice why ", ["1"]),
    ("sluice sbatch -p m", ["main"]),
    ("sluice sw", ["switch"]),
    ("sluice switch o", ["off", "on"]),
    ("scontrol req", ["requeue", "requeuehold"]),
    ("scontrol release ", ["1"]),
    ("scontrol show part", ["partition"]),
    ("scontrol show job ", ["1"]),
    ("scontrol update PartitionName=deb", ["debug"]),
    ("sacctmgr add user alice Account=ph", ["physics"]),
    ("sacctmgr show account ch", ["chemistry"]),
    ("sbatch -N 2 ", "files"),
    ("sbatch job.sh --part", "files"),
    ("sbatch --output=", "files"),
    ("srun -n 2 ", "programs"),
    ("sbatch --time=", []),
    ("sbatch --no-such-option ", []),
    ("no-such-command ", []),
])
def test_it_offers_what_fits_at_the_cursor(site, line, expected):
    assert offered(site, line) == expected


@needs_root
def test_a_user_is_offered_their_own_jobs_and_accounts(site):
    job = site.submit("true", "--hold", user="nobody")
    assert offered(site, "scancel ", user="nobody") == [str(job)]
    assert offered(site, "sbatch -A ", user="nobody") == ["physics"]
    assert offered(site, "sbatch -p ", user="nobody") == ["debug", "deep", "main"]
    site.run("scancel", job)
    assert offered(site, "scancel ", user="nobody") == [] and offered(site, "seff ", user="nobody") == [str(job)]


def test_every_option_in_a_commands_help_is_offered_with_no_cluster(root):
    shell = Cluster(BUILD / "bin", root)
    for command in shell.run("sluice", "--commands").splitlines():
        options = shell.run(*command.split(), "--help").split("\nOptions:\n")[1]
        listed = re.findall(r"^  (?:-., |    )(--[\w-]+=?)", options, re.M)
        assert offered(shell, f"{command} --") == sorted(listed) != []
    assert offered(shell, "sbatch -p ") == []


@pytest.mark.parametrize("typed, completed", [
    ("sbatch --part\tdeb\t", "sbatch --partition=debug "),
    ("sbatch -q ur\ttr\t", "sbatch -q urgent train\\ me.sh "),
    ("sbatch --dependency=afterok:\t", "sbatch --dependency=afterok:1 "),
    ("squeue -p 'ma\t", "squeue -p 'main' "),
    ("srun sacctm\t", "srun sacctmgr "),
    ("time scontrol update NodeName=\t", "time scontrol update NodeName=n1 "),
    ("sluice wh\t\t", "sluice why 1 "),
])
def test_the_tab_key_completes_a_line_in_bash(site, typed, completed):
    start = site.work / "bashrc"
    start.write_text(""". /usr/share/bash-completion/bash_completion
                        bind -x '"\\C-t": echo "<<$READLINE_LINE>>"'
                        PS1=ready""")
    settings = {"XDG_DATA_DIRS": f"{site.root}/prefix/share", "TERM": "dumb", "HISTFILE": "", "INPUTRC": os.devnull}
    ours, theirs = pty.openpty()
    bash = subprocess.Popen(["setsid", "--ctty", "bash", "--rcfile", start, "-i"], cwd=site.work,
                            env=site.environment | settings, stdin=theirs, stdout=theirs, stderr=theirs)

    def read_until(pattern):
        screen = ""
        while not (found := re.search(pattern, screen)):
            assert select.select([ours], [], [], PATIENCE)[0], screen
            screen += os.read(ours, 4096).decode()
        return found

    try:
        read_until("ready")
        os.write(ours, typed.encode() + b"\x14")
        assert read_until("<<(.*)>>")[1] == completed
    finally:
        bash.kill()
        bash.wait()
        os.close(ours)
        os.close(theirs)
