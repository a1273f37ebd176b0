"""The runner of guides must notice a guide that is wrong."""

import pytest
from guide import Reader, Step, Terminal


def follow(root, block):
    (root / "guide.md").write_text(f"Text.\n\n```sh\n$ false\n```\n\n```console\n{block}```\n")
    with Reader(lambda user, host: Terminal([], {"PATH": "/usr/bin:/bin", "HOME": str(root)}, root)) as reader:
        reader.follow(root / "guide.md")


def test_a_true_guide_passes(root):
    follow(root, """$ cat >script <<'END'
#!/bin/sh
# Not a prompt.
\techo "one   $1!"; echo two; echo three
END
$ WORD=word
$ sh script \\
    $WORD
one w...!
...
three
$ (sleep 0.2; echo late >file) & disown
...
$ cat file
late
$ bash
$ echo "[$WORD]"
[]
$ exit
exit
$ ls nothing 2>&1 >/dev/null
ls: ... No such file or directory
""")


@pytest.mark.parametrize("block", ["$ echo one\ntwo\n", "$ echo one\n", "$ false\n", "$ false\n...\n",
                                   "$ seq 2\n1...2\n", "output\n", ""])
def test_a_false_guide_fails(root, block):
    with pytest.raises(AssertionError):
        follow(root, block)


def test_only_what_changes_nothing_is_typed_again():
    def only_reads(command):
        return Step("", None, None, command).only_reads()

    assert all(map(only_reads, ["squeue -o '%i|%T' | sort", "sacctmgr -nP show qos", "TZ=UTC sacct 2>&1"]))
    assert not any(map(only_reads, ["cat >file", "squeue; scancel 1", "scontrol hold 1", "seff $(sbatch x)"]))
