"""srun --pty and salloc, as a person sees them in tmux."""

import re

import pytest
from harness import ONE_NODE, eventually, kill


class Terminal:
    def __init__(self, cluster):
        self.cluster = cluster
        cluster.environment |= {"SHELL": "/bin/bash", "LANG": "C.UTF-8"}
        (cluster.work / ".bashrc").write_text("PS1='${SLURMD_NODENAME-login}> '")
        # Unlike bash, dash does not mend the terminal's modes before each prompt.
        self.tmux("-f", "/dev/null", "new-session", "-d", "-x", 80, "-y", 24, "PS1='login> ' dash")
        self.await_text(r"login>$")

    def tmux(self, *words):
        return self.cluster.run("tmux", "-S", self.cluster.root / "tmux", *words)

    def await_text(self, pattern):
        return eventually(lambda: re.search(pattern, self.tmux("capture-pane", "-p").rstrip()))

    def enter(self, line, pattern):
        self.tmux("send-keys", line, "Enter")
        return self.await_text(pattern)

    def press(self, key, pattern):
        self.tmux("send-keys", key)
        self.await_text(pattern)

    def modes(self):
        return self.cluster.run("stty", "-g", "-F", self.tmux("display", "-p", "#{pane_tty}").strip())


@pytest.fixture
def terminal(cluster):
    cluster.up(ONE_NODE + "LaunchParameters=use_interactive_step")
    made = Terminal(cluster)
    yield made
    made.tmux("kill-server")


def test_a_shell_on_a_node_has_job_control_and_follows_the_window(terminal):
    before = terminal.modes()
    terminal.enter("srun --pty bash", r"n1>$")
    terminal.enter("stty size", r"24 80\nn1>$")
    terminal.tmux("resize-window", "-x", 100, "-y", 30)
    terminal.enter("until [ \"$(stty size)\" = '30 100' ]; do sleep 0.05; done; echo resized", r"\nresized\nn1>$")
    terminal.enter("sh -c 'echo asleep; exec sleep 600'", r"\nasleep$")
    terminal.press("C-z", r"Stopped.*\nn1>$")
    terminal.enter("bg; kill %1; wait; sh -c 'echo again; exec sleep 600'", r"\nagain$")
    terminal.press("C-c", r"\^C\nn1>$")
    terminal.enter("top -d 600", r"PID USER")
    terminal.press("q", r"n1>$")
    terminal.enter("exit 3", r"login>$")
    terminal.enter("echo status $?", r"status 3")
    assert terminal.modes() == before


@pytest.mark.parametrize("how", ["killed", "cancelled"])
def test_the_terminal_is_restored_whatever_ends_srun(terminal, how):
    before = terminal.modes()
    srun = int(terminal.enter("sh -c 'echo pid $$; exec srun --pty bash'", r"pid (\d+)\nn1>$")[1])
    assert terminal.modes() != before
    kill(srun) if how == "killed" else terminal.cluster.run("scancel", 1)
    eventually(lambda: terminal.modes() == before)
    assert terminal.cluster.await_end(1)["JobState"] == "CANCELLED"


def test_salloc_puts_its_shell_on_the_node_and_ends_with_it(terminal):
    terminal.enter("salloc -n2", r"Granted job allocation 1(.|\n)*n1>$")
    terminal.enter("srun printenv SLURM_STEP_ID", r"\n0\n0\nn1>$")
    terminal.enter("exit", r"Relinquishing job allocation 1\nlogin>$")
    assert terminal.cluster.await_end(1)["JobState"] == "COMPLETED"
