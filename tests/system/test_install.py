"""`cmake --install`, the manual pages that it makes, and what it does where there is a Slurm."""

import os
import re
import shutil
import stat

import pytest
from conftest import open_folder
from harness import BUILD, REPOSITORY, Cluster
from installing import SYSTEM_PATH, install, needs_no_slurm, output_of, runs_a_job

COMMANDS = output_of(BUILD / "bin/sluice", "--commands").splitlines()
SLURMS = "#!/bin/sh\necho Slurm\n"


@pytest.fixture(scope="module")
def prefix():
    folder = open_folder()
    install(folder / "a 100% odd prefix")
    yield folder / "a 100% odd prefix"
    shutil.rmtree(folder)


def put_slurm(prefix):
    for name in ["bin/sbatch", "bin/strigger", "share/man/man1/sbatch.1"]:
        (prefix / name).parent.mkdir(parents=True, exist_ok=True)
        (prefix / name).write_text(SLURMS)
        (prefix / name).chmod(0o755)


def files_in(prefix):
    return sorted(str(path.relative_to(prefix)) for path in prefix.rglob("*") if path.is_symlink() or path.is_file())


def manual(prefix, name):
    settings = {"PATH": f"{prefix}/bin:{SYSTEM_PATH}", "MANWIDTH": "1000", "LC_ALL": "C.UTF-8"}
    return " ".join(output_of("sh", "-c", 'man --warnings "$0" 2>&1', name, env=settings).split())


def test_installed_from_a_clone_it_runs_a_job_once_the_clone_is_gone(root):
    """The repository holds this working tree, so that the compiler's cache has all of it."""
    git = ["git", "--git-dir", root / "sluice.git", "--work-tree", REPOSITORY]
    output_of("git", "init", "--bare", root / "sluice.git")
    output_of(*git, "add", "--all")
    output_of(*git, "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "--message", "Take a copy")
    output_of("git", "clone", f"file://{root}/sluice.git", root / "clone")

    output_of(root / "clone/scripts/build")
    output_of("cmake", "--install", "build", "--prefix", root / "prefix", cwd=root / "clone")
    shutil.rmtree(root / "clone")
    output_of(root / "prefix/bin/sluice", "switch", "on")
    runs_a_job(Cluster(root / "prefix/bin", root))


def test_it_runs_a_job_in_any_prefix_with_its_own_folder_on_the_path(prefix, root):
    runs_a_job(Cluster(prefix / "lib/sluice/bin", root))


def test_everyone_may_read_what_was_installed_whatever_the_umask(prefix):
    needed = {True: stat.S_IROTH | stat.S_IXOTH, False: stat.S_IROTH}
    assert [path for path in [prefix, *prefix.rglob("*")] if ~path.stat().st_mode & needed[path.is_dir()]] == []


def test_the_units_name_the_programs_where_they_are(prefix):
    units = sorted((prefix / "lib/systemd/system").iterdir())
    assert [unit.stem for unit in units] == ["sluice-ctld", "sluice-noded", "sluice-stepd"]
    assert output_of("sh", "-c", 'systemd-analyze verify --man=no "$@" 2>&1', "-", *units) == ""


@pytest.mark.parametrize("command", ["sluice", "sluice-ctld", "sluice-noded", "sluice-stepd", *COMMANDS])
def test_a_manual_page_has_all_that_help_says(prefix, command):
    name = command.replace(" ", "-")
    program, *words = command.split()
    usage, options = output_of(prefix / "lib/sluice/bin" / program, *words, "--help").split("\nOptions:\n")
    page = manual(prefix, name if name.startswith("sluice") else f"sluice-{name}")
    assert "warning:" not in page and re.search(r"NAME sluice\S* - [a-z]+ .* SYNOPSIS", page), page
    assert re.sub(r"[,\s]+", " ", options).strip() in re.sub(r"[, ]+", " ", page)
    assert [word for word in re.findall(r"\w+", usage) if word.lower() not in page.lower()] == ["Usage"] * (
        "usage" not in page.lower())


@needs_no_slurm
def test_with_no_slurm_it_takes_the_names_and_its_manifest_removes_it(root):
    assert f"in {root}/prefix/bin are Sluice's" in install(root / "prefix")
    assert output_of(root / "prefix/bin/sbatch", "--version").startswith("slurm ")
    assert "--job-name" in manual(root / "prefix", "sbatch")

    output_of(root / "prefix/bin/sluice", "switch", "off")
    for line in (BUILD / "install_manifest_Unspecified.txt").read_text().splitlines():
        os.remove(line)
    assert files_in(root / "prefix") == []


def test_a_slurm_in_the_same_prefix_keeps_its_commands_until_the_switch(root):
    prefix, sluice = root / "prefix", root / "prefix/bin/sluice"
    put_slurm(prefix)
    said = install(prefix)
    assert re.search(f"left to Slurm, in .*{prefix}/bin", said) and "sluice switch on" in said
    assert output_of(prefix / "bin/sbatch") == "Slurm\n" and not (prefix / "bin/squeue").exists()
    assert output_of(sluice, "sbatch", "--version").startswith("slurm ")
    before = files_in(prefix)

    assert "sbatch.slurm" in output_of(sluice, "switch", "on")
    assert "are Sluice's" in install(prefix)
    assert output_of(prefix / "bin/sbatch", "--version").startswith("slurm ")
    assert output_of(prefix / "bin/sbatch.slurm") == output_of(prefix / "bin/strigger") == "Slurm\n"
    assert "--job-name" in manual(prefix, "sbatch")

    output_of(sluice, "switch", "off")
    assert "left to Slurm" in install(prefix)
    assert files_in(prefix) == before and output_of(prefix / "bin/sbatch") == "Slurm\n"


def test_a_slurm_elsewhere_on_the_path_is_not_hidden(root):
    put_slurm(root / "slurm")
    assert f"left to Slurm, in {root}/slurm/bin" in install(root / "prefix", f"{root}/slurm/bin:{SYSTEM_PATH}")
    assert not (root / "prefix/bin/sbatch").exists()

    output_of(root / "prefix/bin/sluice", "switch", "on", root / "slurm")
    assert output_of(root / "slurm/bin/sbatch", "--version").startswith("slurm ")
    output_of(root / "prefix/bin/sluice", "switch", "off")
    assert files_in(root / "slurm") == ["bin/sbatch", "bin/strigger", "share/man/man1/sbatch.1"]
    assert output_of(root / "slurm/bin/sbatch") == "Slurm\n"


def test_a_switch_that_would_lose_a_file_changes_nothing(prefix, root):
    put_slurm(root / "slurm")
    (root / "slurm/bin/sbatch.slurm").write_text("an older one")
    before, shell = files_in(root / "slurm"), Cluster(prefix / "bin", root)
    for words, cause in [(["on", root / "slurm"], "are in the way"), (["on", root / "none"], "there is no folder"),
                         (["off", "now"], "cannot switch")]:
        refused = shell.attempt("sluice", "switch", *words)
        assert refused.returncode == 1 and cause in refused.stderr
    assert files_in(root / "slurm") == before
