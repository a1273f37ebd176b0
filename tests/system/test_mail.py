"""Mail, as MailProg gets it."""

import os
import pwd

import pytest
from harness import ONE_NODE, eventually, needs_root, on_a_terminal

USER = pwd.getpwuid(os.getuid()).pw_name


def start(cluster, lines="", then="", node=ONE_NODE, **files):
    (cluster.root / "mail").mkdir()
    mailer = cluster.program("mailer", f"""cd {cluster.root}/mail
        {{ printf '%s\\0' "$@" "$SLURM_JOB_MAIL_TYPE"; cat; }} >.$$ && mv .$$ $$; {then}""")
    cluster.up(f"{node}\nMailProg={mailer}\n{lines}", **files)


def await_mail(cluster, count):
    """Each as its arguments, its type and its body, in the order of their subjects."""
    eventually(lambda: len(list(cluster.root.glob("mail/[0-9]*"))) >= count)
    return sorted(file.read_text().split("\0") for file in cluster.root.glob("mail/[0-9]*"))


def test_the_last_mail_has_the_report_of_seff(cluster):
    start(cluster, "MailDomain=uni.example")
    job = cluster.submit("true", "-J", "fit", "--mail-type=BEGIN,END")
    began, ended = await_mail(cluster, 2)
    assert began[0] == "-s" and began[1].startswith("Slurm Job_id=1 Name=fit Began, Queued time ")
    assert ended[1].endswith(", COMPLETED, ExitCode 0") and ended[2:4] == [f"{USER}@uni.example", "Ended"]
    assert cluster.run("seff", job) in ended[4] and f"Output: {cluster.work}/slurm-1.out" in ended[4]


def test_an_array_is_summed_up(cluster):
    start(cluster)
    cluster.submit("exit $((SLURM_ARRAY_TASK_ID / 5 * 3))", "-a1-5", "-Jscan", "--mail-type=END",
                   "--mail-user=a@x.example, b@x.example")
    (mail,) = await_mail(cluster, 1)
    assert mail[1:3] == ["Slurm Array Summary Job_id=1_* (1) Name=scan Ended, Mixed, ExitCode [0-3]",
                         "a@x.example,b@x.example"]
    assert "Tasks: 4 COMPLETED, 1 FAILED" in mail[4] and "CPU Efficiency" in mail[4]


def test_a_name_adds_no_header_and_an_address_no_argument(cluster):
    start(cluster)
    hints = on_a_terminal(cluster, "sbatch", "-J", "x\nBcc: all@x.example\n~!id", "--mail-type=END",
                          "--mail-user=-C/tmp/evil me", "--wrap", "true")
    assert "is not an address" in hints
    (mail,) = await_mail(cluster, 1)
    assert len(mail) == 5 and mail[2] == USER and "\n" not in mail[1] and "\n~" not in mail[4]


def test_a_mailer_that_hangs_delays_no_job_and_is_ended(cluster):
    start(cluster, "MailTimeout=1", "exec sleep 600")
    for _ in range(3):
        cluster.run("sbatch", "--wait", "--mail-type=ALL", "--wrap", "true")
    await_mail(cluster, 6)
    eventually(lambda: (cluster.folder / "ctld/log").read_text().count("timed out after 1 s") == 6)


def test_a_site_with_no_mailer_says_so(cluster):
    cluster.up(ONE_NODE + "MailProg=/no/such/mailer")
    assert "no mail will be sent" in on_a_terminal(cluster, "sbatch", "--wait", "--mail-type=END", "--wrap", "true")
    eventually(lambda: "cannot run /no/such/mailer" in (cluster.folder / "ctld/log").read_text())


@needs_root
def test_an_idle_job_is_warned_and_a_busy_one_is_not(cluster):
    start(cluster, "IdleWarningTime=0:03 IdleWarningBelow=cpu=5,mem=0", node="NodeName=n1 CPUs=3 RealMemory=1000")
    busy = cluster.submit("until [ -e go ]; do :; done")
    if not (cluster.folder / "nodes/n1/spool/cgroups").read_text():
        pytest.skip("needs cgroups")
    cluster.await_state(busy, "RUNNING")
    cluster.submit("sleep 600", "-c2", "-Jnap")
    (mail,) = await_mail(cluster, 1)
    assert mail[1].startswith("Slurm Job_id=2 Name=nap Is mostly idle") and "using 0.0 of its 2 CPUs" in mail[4]
