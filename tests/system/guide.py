"""Follows a Markdown guide: types the commands of its ```console blocks, and checks what they print.

A command starts with a prompt: `alice$ ` for a user, `# ` for root, `$ ` for the reader, or `alice@login$ ` and
`root@head# ` where the host matters. It goes on past a backslash, and to the end of a here-document. Each prompt has a
terminal of its own, so `cd`, `newgrp` and `salloc` hold for the commands that follow.

The lines below a command are all that it prints. Blank lines and the widths of blanks do not count. `...` stands for
any text within a line, or by itself for any lines. A command may fail only if the guide shows what it says. One that
only reads is typed again until it prints what is shown.
"""

import os
import pty
import re
import select
import signal
import subprocess
import time
from dataclasses import dataclass

from harness import PATIENCE

PROMPT = re.compile(r"(?P<user>[a-z][\w-]*)?(?:@(?P<host>[\w.-]+))?(?P<sign>[$#]) (?P<command>\S.*)")
HERE_DOCUMENT = re.compile(r"(?<!<)<<-? *['\"]?(\w+)")
READER = re.compile(r"(\w+=\S* )*(squeue|sinfo|sacct|sstat|seff|sshare|sprio|sreport|sdiag|cat|cut|grep|head|ls|sort|"
                    r"tail|uniq|wc|(scontrol|sacctmgr)( -\S+)* (show|list|ping)|sluice (why|balance|efficiency))( |$)")

# It is in the environment so that the shells that newgrp, salloc and srun --pty start prompt in the same way.
ON_EACH_PROMPT = r"""PS1="\037$?\037" PS2=; [[ $- != *H* ]] || { set +H +o emacs +o history; stty -echo; }"""
ERASED = re.compile(r"^.*\x1b\[K", re.M)  # A progress bar.
READY = re.compile(r"\x1f(\d+)\x1f")


@dataclass
class Step:
    where: str
    user: str | None  # None for the reader.
    host: str | None
    command: str
    shown: str = ""

    def only_reads(self):
        unquoted = re.sub(r"'[^']*'|\"[^\"]*\"|2>&1", "", self.command)
        return not re.search(r"[>`]|\$\(", unquoted) and all(
            READER.match(part.strip()) for part in re.split(r"[|;&]+", unquoted))

    def accepts(self, status, printed):
        pattern = "".join(r"(?:.*\n)*" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + r"\n"
                          for line in lines_of(self.shown))
        may_fail = self.shown.replace("...", "").strip() != ""
        text = "".join(line + "\n" for line in lines_of(printed))
        return (status == 0 or may_fail) and re.fullmatch(pattern, text) is not None


def lines_of(text):
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


def steps_of(path):
    steps, indent, step = [], None, None
    lines = enumerate(path.read_text().splitlines(), 1)
    for number, line in lines:
        if indent is None:
            if line.strip() == "```console":
                indent, step = line.index("`"), None
        elif line.strip() == "```":
            indent = None
        elif prompt := PROMPT.fullmatch(line[indent:]):
            command = [prompt["command"]]
            while command[-1].endswith("\\"):
                command.append(next(lines)[1][indent:])
            for end in HERE_DOCUMENT.findall("\n".join(command)):
                while command[-1].strip() != end:
                    command.append(next(lines)[1][indent:])
            user = prompt["user"] or ("root" if prompt["sign"] == "#" else None)
            steps.append(step := Step(f"{path}:{number}", user, prompt["host"], "\n".join(command)))
        else:
            assert step, f"{path}:{number}: a console block must start with a prompt"
            step.shown += line + "\n"
    return steps


class Terminal:
    """An interactive bash. `prefix` is the command that starts it as the right user, on the right host."""

    def __init__(self, prefix, environment, folder):
        self.terminal, theirs = pty.openpty()
        settings = {"PROMPT_COMMAND": ON_EACH_PROMPT, "TERM": "dumb", "SHELL": "/bin/bash", "HISTFILE": ""}
        self.shell = subprocess.Popen(["setsid", "--ctty", *map(str, prefix), "bash", "--noediting", "-i"], cwd=folder,
                                      env=environment | settings, stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)
        self.await_prompt("bash")

    def await_prompt(self, command):
        seen, deadline = b"", time.monotonic() + PATIENCE
        while not (ready := READY.search(text := seen.decode(errors="replace"))):
            is_readable = select.select([self.terminal], [], [], max(deadline - time.monotonic(), 0))[0]
            assert is_readable, f"`{command}` never ended, and printed:\n{text}"
            try:
                seen += os.read(self.terminal, 65536)
            except OSError as closed:
                raise AssertionError(f"`{command}` ended the shell, and printed:\n{text}") from closed
        return int(ready[1]), ERASED.sub("", text[:ready.start()]).replace("\r", "")

    def type(self, command):
        """Returns its exit status, and what it printed."""
        with open(self.terminal, "wb", closefd=False) as keyboard:
            keyboard.write(command.encode() + b"\n")
        return self.await_prompt(command)

    def close(self):
        self.shell.send_signal(signal.SIGHUP)
        os.close(self.terminal)
        self.shell.wait(PATIENCE)


class Reader:
    """`log_in(user, host)` opens a Terminal for a prompt that has not been seen before."""

    def __init__(self, log_in):
        self.log_in, self.terminals = log_in, {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for terminal in self.terminals.values():
            terminal.close()

    def take(self, step):
        if (step.user, step.host) not in self.terminals:
            self.terminals[step.user, step.host] = self.log_in(step.user, step.host)
        terminal, deadline = self.terminals[step.user, step.host], time.monotonic() + PATIENCE
        if step.command.startswith(("srun", "salloc")):  # No reader types before the last job has given up its room.
            terminal.type("while squeue -h -t COMPLETING | grep -q .; do sleep 0.05; done")
        while not step.accepts(*(outcome := terminal.type(step.command))):
            if not step.only_reads() or time.monotonic() > deadline:
                raise AssertionError(f"{step.where}: `{step.command}` exited with {outcome[0]}, and printed:\n"
                                     f"{outcome[1]}\nThe guide shows:\n{step.shown}")
            time.sleep(0.1)

    def expect(self, user, command, shown="", host=None):
        """A step that is not in the guide."""
        self.take(Step("the test", user, host, command, shown))

    def follow(self, path):
        steps = steps_of(path)
        assert steps, f"{path} has no commands"
        for step in steps:
            self.take(step)
