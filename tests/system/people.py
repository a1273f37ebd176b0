"""Users, groups and folders that exist only in a mount namespace, so that a test changes nothing of the machine's."""

import subprocess
from pathlib import Path

from guide import Terminal

FIRST_ID = 52001


class People:
    """`users` gives each user's groups besides their own. /home, and each of `folders`, is empty in the namespace."""

    def __init__(self, root, users, folders=(), first_id=FIRST_ID):
        self.root = root / "private"
        groups = list(dict.fromkeys([*users, *(group for theirs in users.values() for group in theirs)]))
        ids = {name: first_id + position for position, name in enumerate(groups)}
        accounts = [f"{user}:x:{ids[user]}:{ids[user]}::/home/{user}:/bin/bash\n" for user in users]
        members = [f"{group}:x:{ids[group]}:{','.join(user for user in users if group in users[user])}\n"
                   for group in groups]
        for folder in ("/etc", "/home", *folders):
            self.outside(folder).mkdir(parents=True)
        for file, added in {"/etc/passwd": accounts, "/etc/group": members}.items():
            kept = [line for line in Path(file).read_text().splitlines(True) if line.split(":")[0] not in ids]
            self.outside(file).write_text("".join(added + kept))
        self.outside("/home/root").mkdir()
        for user in users:
            self.outside(f"/home/{user}").mkdir()
            subprocess.run(["chown", f"{ids[user]}:{ids[user]}", self.outside(f"/home/{user}")], check=True)

        mounts = "".join(f"mount --bind {self.outside(path)} {path} && "
                         for path in ("/etc/passwd", "/etc/group", "/home", *folders))
        self.holder = subprocess.Popen(["unshare", "--mount", "sh", "-c", mounts + "echo ready && exec cat"],
                                       stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        assert self.holder.stdout.readline() == "ready\n"
        self.prefix = ["nsenter", f"--mount=/proc/{self.holder.pid}/ns/mnt"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.holder.communicate()

    def outside(self, path):
        """Where the test finds what is at `path` in the namespace."""
        return self.root / path.lstrip("/")

    def log_in(self, user, environment):
        home = f"/home/{user}"
        prefix = [*self.prefix, "setpriv", f"--reuid={user}", f"--regid={user}", "--init-groups", "env", "-C", home]
        return Terminal(prefix, environment | {"HOME": home, "USER": user, "LOGNAME": user}, "/")
