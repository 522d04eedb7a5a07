"""A program's own files are safe, however our descriptors were closed and their numbers reused."""
import contextlib
import ctypes
import errno
import fcntl
import os
import platform
import random
import select
import socket
import stat
import subprocess
import termios
import time
from pathlib import Path

import pyverbs.enums as e
import pytest

import umad
from harness import guest_command, on_host
from verbs import TRIPLET, connected

libc = ctypes.CDLL(None, use_errno=True)
libc.fdopen.restype = libc.freopen.restype = ctypes.c_void_p
CLOSE_RANGE, OPENAT2, AT_FDCWD = 436, 437, -100
DUP3 = {"x86_64": 292, "ppc64le": 316, "s390x": 326}.get(platform.machine(), 24)
ADAPTER = "/sys/class/infiniband/mlx5_0"
REQUEST = umad.HEADER.pack(0, 0, 5000, 0, 0, bytes(4), bytes(4), b"\xff\xff", *bytes(6), bytes(16),
                           0, 0) + umad.directed(umad.GET, umad.NODE_INFO, [1])


def close_unseen(first, last=None):
    assert libc.syscall(CLOSE_RANGE, first, last or first, 0) == 0


def open_unseen(path):
    how = (ctypes.c_uint64 * 3)(os.O_RDWR, 0, 0)
    return libc.syscall(OPENAT2, AT_FDCWD, path.encode(), how, ctypes.sizeof(how))


def umad_with_an_answer_waiting():
    file, _ = umad.client(umad.DIRECTED)
    os.write(file.fd, REQUEST)
    return file.fd


OURS = [lambda: os.open(f"{ADAPTER}/ports/1/state", os.O_RDONLY),
        lambda: os.open(f"{ADAPTER}/node_desc", os.O_WRONLY),
        lambda: os.open("/dev/infiniband/uverbs0", os.O_RDWR),
        lambda: socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, 20).detach(),
        umad_with_an_answer_waiting]


def replace(chance, fd, path):
    """Makes `fd` a file or socket of the user's, in one of many ways. Returns its other end."""
    way = chance.randrange(7)
    if way == 0:
        stream = ctypes.c_void_p(libc.fdopen(fd, b"w") or libc.fdopen(fd, b"r"))
        assert libc.fileno(ctypes.c_void_p(libc.freopen(path.encode(), b"r+", stream))) == fd
        return None
    if way in (1, 2, 3):
        # A number that is free again goes to the next file, or else is asked for by name.
        [os.close, close_unseen, lambda _: os.closerange(fd, fd + 1)][way - 1](fd)
    near, far = socket.socketpair() if way == 6 else (None, None)
    open_file = chance.choice([open_unseen, lambda name: os.open(name, os.O_RDWR)])
    new = near.detach() if near else open_file(path)
    if new != fd:
        assert (os.dup2(new, fd) if way == 4 else libc.syscall(DUP3, new, fd, 0)) == fd
        close_unseen(new)
    if far:
        os.set_blocking(fd, False)
        far.send(b"from the other end")
    return far


def as_socket(fd, action):
    wrapped = socket.socket(fileno=fd)
    try:
        return action(wrapped)
    finally:
        wrapped.detach()


USES = [lambda fd: os.write(fd, b"the user's words"), lambda fd: os.write(fd, REQUEST),
        lambda fd: os.writev(fd, [b"two", b"parts"]), lambda fd: os.read(fd, 400),
        lambda fd: os.readv(fd, [bytearray(400)]), lambda fd: os.pread(fd, 20, 0),
        lambda fd: os.lseek(fd, 0, os.SEEK_SET), lambda fd: stat.S_IFMT(os.fstat(fd).st_mode),
        lambda fd: [len(ready) for ready in select.select([fd], [fd], [], 0)],
        lambda fd: fcntl.ioctl(fd, termios.FIONREAD, bytes(4)),
        lambda fd: as_socket(fd, lambda it: (it.getsockname(), it.recvmsg(5)))]


def shuffle_descriptors(seed, has_fabric):
    """Prints all that the user's files answer. With no fabric, /dev/null stands in for ours."""
    chance, waiting = random.Random(seed), []
    for number in range(400):
        opener = chance.choice(OURS)
        waiting.append(opener() if has_fabric else os.open("/dev/null", os.O_RDWR))
        if chance.random() < 0.3:
            waiting.append(os.dup(waiting[-1]))
        while waiting and chance.random() < 0.6:
            fd, path = waiting.pop(chance.randrange(len(waiting))), f"file{number}-{len(waiting)}"
            Path(path).write_bytes(chance.randbytes(1000))
            far = replace(chance, fd, path)
            for use in chance.choices(USES, k=4):
                try:
                    print(use(fd))
                except OSError as error:
                    print(error.errno)
            chance.choice([os.close, close_unseen])(fd)
            if far:
                with far, contextlib.suppress(ConnectionResetError):
                    print(far.recv(9999))


@pytest.mark.parametrize("seed", range(3))
def test_random_descriptors_behave_as_without_a_fabric(up, tmp_path, seed):
    def files(folder):
        return {path.name: path.read_bytes() for path in folder.iterdir()}

    for name in ("bare", "inside"):
        (tmp_path / name).mkdir()
    expected = subprocess.check_output(guest_command(shuffle_descriptors, seed, False), text=True,
                                       cwd=tmp_path / "bare")
    fabric = up("pair")
    assert fabric.run(guest_command(shuffle_descriptors, seed, True),
                      cwd=tmp_path / "inside") == expected
    assert files(tmp_path / "inside") == files(tmp_path / "bare") != {}
    assert fabric.counter("host1", "PortXmitPkts") > 40


def close_what_verbs_keeps_hidden():
    ours, theirs = connected()
    ours.post(e.IBV_WR_RDMA_WRITE, 100, theirs)
    assert ours.status() == 0
    numbers = [int(name) for name in os.listdir("/proc/self/fd") if int(name) > 2]
    kept, pairs = {ours.context.cmd_fd, theirs.context.cmd_fd}, []
    for number in set(numbers) - kept:
        near, far = socket.socketpair()
        pairs.append([fcntl.fcntl(end, fcntl.F_DUPFD, 500) for end in (near, far)] + [number])
        near.close(), far.close()
    for near, far, number in pairs:
        libc.syscall(DUP3, near, number, 0)
        os.write(far, b"mine")
    with contextlib.suppress(Exception):
        for _ in range(50):
            ours.post(e.IBV_WR_RDMA_WRITE, 100, theirs)
            time.sleep(0.002)
    for fd in kept:
        os.close(fd)
    for near, far, number in pairs:
        assert not select.select([far], [], [], 0)[0] and os.read(number, 99) == b"mine"
    os._exit(0)


def test_an_adapter_never_touches_what_has_taken_its_numbers(up):
    up(TRIPLET).run(guest_command(close_what_verbs_keeps_hidden), "solo")


@on_host("h02")
def test_a_socket_that_looks_like_ours_is_left_alone():
    near, far = socket.socketpair(type=socket.SOCK_SEQPACKET)
    near.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, 0xfab1)
    os.write(near.fileno(), b"mine")
    assert far.recv(99) == b"mine"


@on_host("h02")
def test_a_umad_file_that_arrives_at_a_used_number():
    (file, agent), (near, far) = umad.client(umad.DIRECTED), socket.socketpair()
    socket.send_fds(near, [b"x"], [file.fd])
    used = os.open("/dev/null", os.O_RDWR)
    os.write(used, b"x")
    close_unseen(used)
    file.fd, = socket.recv_fds(far, 1, 1)[1]
    assert file.fd == used
    answer = file.ask(agent, umad.directed(umad.GET, umad.NODE_DESCRIPTION, [1]))
    assert answer.mad[64:69] == b"leaf1"


@on_host("h02")
def test_a_bad_timeout_is_refused_as_for_any_file():
    fd = umad_with_an_answer_waiting()
    readers, entry = (ctypes.c_uint64 * 16)(1 << fd), (ctypes.c_int * 2)(fd, select.POLLIN)
    for timeout in (ctypes.c_long * 2)(-1, 0), (ctypes.c_long * 2)(0, -1):
        for call in (lambda it: libc.select(fd + 1, readers, None, None, it),
                     lambda it: libc.pselect(fd + 1, readers, None, None, it, None),
                     lambda it: libc.ppoll(entry, 1, it, None)):
            assert call(timeout) == -1 and ctypes.get_errno() == errno.EINVAL
