"""The daemons' gRPC ports, spoken to frame by frame."""

import contextlib
import random
import socket
import ssl

import pytest
from harness import ONE_NODE, is_alive

DATA, HEADERS, RESET, SETTINGS, PING, WINDOW_UPDATE = 0, 1, 3, 4, 6, 8
END_STREAM, END_HEADERS = 1, 4
METHODS = ["Controller/Join", "Controller/Session", "Controller/Relay", "Controller/Vigil", "Node/Link", "Other"]


def frame(kind, flags, stream, body=b""):
    return len(body).to_bytes(3, "big") + bytes([kind, flags]) + stream.to_bytes(4, "big") + body


def call(stream, method, flags=END_HEADERS):
    fields = {":method": "POST", ":scheme": "https", ":authority": "x", ":path": f"/sluice.pb.{method}"}
    return frame(HEADERS, flags, stream, b"".join(
        bytes([0, len(name), *name.encode(), len(value), *value.encode()]) for name, value in fields.items()))


@contextlib.contextmanager
def connection(cluster, path, certified):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    if certified:
        tls.load_cert_chain(cluster.folder / "nodes/n1/certificate.pem", cluster.folder / "nodes/n1/key.pem")
    with socket.socket(socket.AF_UNIX) as plain:
        plain.connect(str(cluster.folder / path))
        with tls.wrap_socket(plain) as secure:
            secure.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(SETTINGS, 0, 0))
            yield secure


def frames_until_the_end(secure):
    with secure.makefile("rb") as incoming, contextlib.suppress(OSError):
        while head := incoming.read(9):
            yield head[3], incoming.read(int.from_bytes(head[:3], "big"))


def jumble(dice):
    stream = 1
    yield call(stream, dice.choice(METHODS))
    for _ in range(dice.randrange(30)):
        some, body = dice.randrange(1, stream + 1, 2), dice.randbytes(dice.choice([0, 0, 2, 9]))
        if dice.randrange(4) == 0:
            stream += 2
            yield call(stream, dice.choice(METHODS), END_HEADERS | dice.choice([0, 0, END_STREAM]))
        length = dice.choice([len(body)] * 6 + [100, 2**32 - 1]).to_bytes(4, "big")
        compressed = bytes([dice.randrange(10) == 0])
        message = frame(DATA, dice.choice([0, 0, 0, END_STREAM]), some, compressed + length + body)
        yield dice.choice([message] * 12 + [
            frame(RESET, 0, some, bytes(4)), frame(RESET, 0, some, bytes(4)), frame(PING, 0, 0, bytes(8)),
            frame(SETTINGS, 0, 0, b"\0\4" + dice.choice([0, 3, 65535]).to_bytes(4, "big")),
            frame(WINDOW_UPDATE, 0, some, dice.choice([1, 2**31 - 1]).to_bytes(4, "big")),
            frame(dice.randrange(12), dice.randrange(256), dice.choice([0, some]), body)])


def is_heard_out(cluster, path, dice):
    pieces = [*jumble(dice), frame(PING, 0, 0, bytes(8))]
    with contextlib.suppress(OSError), connection(cluster, path, dice.randrange(3) > 0) as secure:
        for piece in pieces:
            secure.sendall(piece)
        return any(kind == PING for kind, _ in frames_until_the_end(secure))
    return False


@pytest.mark.parametrize("path", ["ctld/nodes.sock", "nodes/n1/link.sock"])
def test_no_frames_on_a_port_stop_a_daemon(cluster, path):
    cluster.up()
    dice, pids = random.Random(3), [cluster.pid("ctld/pid"), cluster.pid("nodes/n1/pid")]
    for _ in range(100):  # How many are cut off in between depends on how their frames arrive.
        assert any(is_heard_out(cluster, path, dice) for _ in range(100))
    assert cluster.run("srun", "echo", "well") == "well\n"
    assert all(map(is_alive, pids))


def test_a_caller_that_answers_no_ping_is_dropped(cluster):
    cluster.up(ONE_NODE + "SlurmdTimeout=20\n")
    with connection(cluster, "ctld/nodes.sock", True) as secure:
        secure.sendall(call(1, "Controller/Vigil") + frame(DATA, 0, 1, bytes(5)))
        kinds = [kind for kind, _ in frames_until_the_end(secure)]
    assert DATA in kinds and kinds[-1] == PING


@pytest.mark.parametrize("hang_up", [b"", bytes(5)])
def test_a_relayed_request_is_dropped_if_its_command_has_hung_up(cluster, hang_up):
    cluster.up()
    ping_from_root = b"\0\0\0\0\6" + b"\x0a\0" + b"\x12\2\x0a\0"
    with connection(cluster, "ctld/nodes.sock", True) as secure:
        secure.sendall(call(1, "Controller/Relay") + frame(DATA, 0, 1, ping_from_root + hang_up))
        answer = next(body for kind, body in frames_until_the_end(secure) if kind == DATA)
    assert (b"has hung up" in answer) == bool(hang_up)
