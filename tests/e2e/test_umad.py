"""The umad and issm devices, judged against what the kernel does. h16 has LIDs 22 and 23."""
import contextlib
import errno
import os
import random
import select
import struct
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import umad
from harness import on_host
from umad import (DIRECTED, GET, GET_RESPONSE, NODE_DESCRIPTION, NODE_INFO, PERFORMANCE, SEND, SET,
                  SM, VENDOR, Umad, client, directed, mad, vendor)


@contextlib.contextmanager
def refused(number):
    with pytest.raises(OSError) as caught:
        yield
    assert caught.value.errno == number


@on_host("h16")
def test_agents():
    file, other = Umad(), Umad()
    assert [file.register(PERFORMANCE) for _ in range(32)] == list(range(32))
    with refused(errno.ENOMEM):
        file.register(PERFORMANCE)
    file.unregister(7)
    with refused(errno.EIO):
        file.send(7, mad(PERFORMANCE, GET, 1), 2)
    assert file.register(VENDOR, [GET, SET]) == 7
    with refused(errno.EINVAL):
        other.register(VENDOR, [SET])
    other.register(VENDOR, [SEND])
    other.register(VENDOR, [SET], version=2)
    os.close(file.fd)
    other.register(VENDOR, [SET])
    with refused(errno.EINVAL):
        other.register(0x50)


@on_host("h16")
def test_bad_writes():
    file, agent = client(DIRECTED)
    for payload in (directed(GET, NODE_INFO, [1])[:35], directed(GET, NODE_INFO, [1]) + b"x",
                    directed(GET, NODE_INFO, [2])):
        with refused(errno.EINVAL):
            file.send(agent, payload)


@on_host("h16")
def test_the_kernel_owns_the_top_of_a_tid():
    file, agent = client(SM)
    second = file.register(SM)
    tids = [file.ask(sender, mad(SM, GET, NODE_INFO, tid=0xdead0000beef), 2).tid
            for sender in (agent, second)]
    assert [tid % 2**32 for tid in tids] == [0xbeef, 0xbeef]
    assert tids[0] != tids[1] and max(tids) < 2**56


@on_host("h16")
def test_timeout_after_retries():
    (server, _), (file, agent) = client(VENDOR, 1, methods=[GET]), client(VENDOR)
    begun = time.monotonic()
    file.send(agent, vendor(GET, tid=9), 23, timeout_ms=50, retries=2)
    with refused(errno.EINVAL):
        file.send(agent, vendor(GET, tid=9), 23)
    returned = file.receive()
    assert time.monotonic() - begun >= 0.15
    assert (returned.status, len(returned.mad), returned.tid % 2**32) == (errno.ETIMEDOUT, 24, 9)
    tries = [server.receive() for _ in range(3)]
    assert len(set(tries)) == 1 and tries[0].lid == 22 and not server.is_readable()

    server.send(0, vendor(GET_RESPONSE, tid=tries[0].tid), 22, timeout_ms=0)
    assert not file.is_readable(0.1), "a late response vanishes"


@on_host("h16")
def test_no_timeout_means_no_response():
    file, agent = client(SM)
    file.send(agent, mad(SM, GET, NODE_INFO), 2, timeout_ms=0)
    assert not file.is_readable(0.1)


@on_host("h16")
def test_a_request_that_nobody_takes_is_refused():
    file, agent = client(VENDOR)
    assert file.ask(agent, vendor(GET), 19).mad_status == 0x0c
    assert file.ask(agent, vendor(SEND), 19, timeout_ms=20).status == errno.ETIMEDOUT


@on_host("h16")
def test_order_is_kept_between_gets_and_sets():
    file, agent = client(PERFORMANCE)
    methods = random.Random(1).choices([GET, GET, SET], k=500)
    for tid, method in enumerate(methods):
        file.send(agent, mad(PERFORMANCE, method, 0x12, tid=tid, body=bytes(41) + b"\1"), 2)
    assert [file.receive().tid % 2**32 for _ in methods] == list(range(len(methods)))


@on_host("h16")
def test_rmpp_by_the_kernel_in_both_directions():
    server, _ = client(VENDOR, 1, methods=[GET], rmpp=1)
    file, agent = client(VENDOR, rmpp=1)
    for size in (0, 1, 216, 217, 15000, 3_000_000):
        question, answer = (random.Random(size + seed).randbytes(size) for seed in (0, 1))
        file.send(agent, vendor(GET, question, size, segmented=True), 23)
        request = server.receive(size + 256)
        assert request.mad[40:] == question
        server.send(0, vendor(GET_RESPONSE, answer, request.tid, segmented=True), 22, 0)
        if size > 216:
            with refused(errno.ENOSPC):
                file.receive()
        assert file.receive(size + 256).mad[40:] == answer


@on_host("h16")
def test_rmpp_keeps_what_follows_a_lost_segment():
    server, _ = client(VENDOR, 1, methods=[SEND], rmpp=1)
    file, agent = client(VENDOR, rmpp=1, flags=umad.USER_RMPP)
    payload = random.Random(1).randbytes(6 * 216)
    for number in (1, 3, 6, 3, 5, 2, 4):
        segment = bytearray(vendor(SEND, payload[(number - 1) * 216:][:216], segmented=True))
        segment[26] |= {1: 2, 6: 4}.get(number, 0)
        segment[28:36] = struct.pack(">2I", number, {1: 6 * 220, 6: 220}.get(number, 0))
        assert not server.is_readable(0.01)
        file.send(agent, bytes(segment), 23, timeout_ms=0)
    assert server.is_readable(10) and server.receive(2000).mad[40:] == payload


@on_host("h16", "paused")
def test_long_messages_survive_a_lossy_link():
    server, _ = client(VENDOR, 1, methods=[SEND], rmpp=1)
    file, agent = client(VENDOR, rmpp=1)
    subprocess.check_call("fauxfab link lossy h16:1 5".split())
    for tid in range(20):
        payload = random.Random(tid).randbytes(30000)
        file.send(agent, vendor(SEND, payload, tid, segmented=True), 23, timeout_ms=20, retries=7)
        assert server.is_readable(10) and server.receive(31000).mad[40:] == payload


@on_host("h16")
def test_rmpp_by_the_program():
    server, _ = client(VENDOR, 1, methods=[SEND], rmpp=1, flags=umad.USER_RMPP)
    file, agent = client(VENDOR, rmpp=1)
    payload = random.Random(1).randbytes(500)
    file.send(agent, vendor(SEND, payload, segmented=True), 23, timeout_ms=0)
    segments = [server.receive().mad]
    assert not server.is_readable(0.05), "the window opens at one segment"

    acknowledgement = bytearray(segments[0])
    acknowledgement[3] |= 0x80
    acknowledgement[25:36] = bytes([2, 1, 0, 0, 0, 0, 1, 0, 0, 0, 9])
    server.send(0, bytes(acknowledgement), 22, timeout_ms=0)
    segments += [server.receive().mad for _ in range(2)]
    assert [segment[26] & 7 for segment in segments] == [3, 1, 5]
    assert b"".join(segment[40:] for segment in segments)[:500] == payload


def ways_to_wait(file):
    poll, epoll = select.poll(), select.epoll()
    poll.register(file, select.POLLIN)
    yield lambda seconds: poll.poll(seconds * 1000)
    poll.register(os.pipe()[0], select.POLLIN)
    yield lambda seconds: poll.poll(seconds * 1000)
    yield file.is_readable
    epoll.register(file, select.EPOLLIN)
    yield epoll.poll


@on_host("h16")
def test_poll_select_and_epoll():
    file, agent = client(DIRECTED)
    for wait in ways_to_wait(file):
        for method, delay in [(GET, 0), (SET, 0), (GET, 0.002), (GET, 0.05), (SET, 0.05)]:
            assert not wait(0.01)
            threading.Timer(delay, file.send, [agent, directed(method, NODE_INFO, [1])]).start()
            assert wait(10) and wait(0)
            assert file.receive().mad[3] == GET_RESPONSE


@on_host("h16")
def test_an_empty_file_that_must_not_block():
    with refused(errno.EAGAIN):
        Umad(flags=os.O_NONBLOCK).receive()


@on_host("h16")
def test_dup_fork_and_exec_share_the_file():
    file, agent = client(SM)
    original, file.fd = file.fd, os.dup(file.fd)
    os.close(original)
    if not os.fork():
        file.send(agent, mad(SM, GET, NODE_DESCRIPTION), 2)
        os._exit(0)
    assert file.receive().mad[64:70] == b"leaf1\0"
    file.send(agent, mad(SM, GET, NODE_DESCRIPTION), 3)
    assert b"leaf2\0" in subprocess.check_output(
        [sys.executable, "-c", f"import os; os.write(1, os.read({file.fd}, 320))"],
        pass_fds=[file.fd])


@on_host("h16", "own")
def test_issm():
    def is_sm():
        return int(Path("/sys/class/infiniband/mlx5_0/ports/2/cap_mask").read_text(), 0) & 2

    first = os.open("/dev/infiniband/issm1", os.O_RDWR)
    assert is_sm()
    with refused(errno.EAGAIN):
        os.open("/dev/infiniband/issm1", os.O_RDWR | os.O_NONBLOCK)
    threading.Timer(0.05, os.close, [first]).start()
    second = os.open("/dev/infiniband/issm1", os.O_RDWR)
    assert is_sm()
    os.close(second)
    assert not is_sm()
