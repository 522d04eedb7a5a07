"""Windows, paging on demand, and registered memory that goes away."""
import ctypes
import mmap
import signal
import types

import pyverbs.enums as e
from pyverbs.mr import MR, MW, MWBind, MWBindInfo

from harness import guest_command
from verbs import REMOTE, TRIPLET, cli, connected, noise, on_every_kind, on_solo

READ, WRITE = e.IBV_WR_RDMA_READ, e.IBV_WR_RDMA_WRITE
ANY_ACCESS = REMOTE | e.IBV_ACCESS_LOCAL_WRITE
LENGTH = 1 << 18

libc = ctypes.CDLL(None)
libc.mmap.restype = libc.malloc.restype = ctypes.c_void_p


def map_pages(at=None):
    return libc.mmap(ctypes.c_void_p(at), ctypes.c_size_t(LENGTH), mmap.PROT_READ | mmap.PROT_WRITE,
                     mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, ctypes.c_long(0))


def unmap(at):
    assert libc.munmap(ctypes.c_void_p(at), ctypes.c_size_t(LENGTH)) == 0


def registered(end, at, access=ANY_ACCESS):
    ctypes.memmove(at, noise(LENGTH), LENGTH)
    return types.SimpleNamespace(mr=MR(end.pd, LENGTH, access, address=at))


def fetch(ours, target):
    ours.post(READ, LENGTH, target)
    assert ours.status() == e.IBV_WC_SUCCESS
    return ours.mr.read(LENGTH, 0)


@on_every_kind
def test_a_window_opens_only_its_part_of_a_region():
    for opcode, at, status in ((WRITE, 100, e.IBV_WC_SUCCESS), (WRITE, 99, e.IBV_WC_REM_ACCESS_ERR),
                               (WRITE, 101, e.IBV_WC_REM_ACCESS_ERR),
                               (READ, 100, e.IBV_WC_REM_ACCESS_ERR)):
        ours, theirs = connected(target_options={"access": e.IBV_ACCESS_MW_BIND})
        window = MW(theirs.pd, e.IBV_MW_TYPE_1)
        theirs.qp.bind_mw(window, MWBind(MWBindInfo(
            theirs.mr, theirs.mr.buf + 100, 50, e.IBV_ACCESS_REMOTE_WRITE), e.IBV_SEND_SIGNALED))
        assert theirs.status() == e.IBV_WC_SUCCESS
        theirs.fill(bytes(200))
        ours.fill(noise(50))
        ours.post(opcode, 50, theirs, at, window.rkey)
        assert ours.status() == status
        assert theirs.mr.read(200, 0) == (
            bytes(200) if status else bytes(100) + noise(50) + bytes(50))
    assert "wrong key" in cli("events")


@on_solo()
def test_a_region_keeps_its_pages_when_they_are_unmapped():
    ours, theirs = connected()
    at = map_pages()
    target = registered(theirs, at)
    unmap(at)
    assert fetch(ours, target) == noise(LENGTH)
    assert map_pages(at) == at
    ours.fill(b"x" * LENGTH)
    ours.post(WRITE, LENGTH, target)
    assert ours.status() == e.IBV_WC_SUCCESS
    assert ctypes.string_at(at, LENGTH) == bytes(LENGTH) and fetch(ours, target) == b"x" * LENGTH


@on_solo()
def test_a_region_on_demand_follows_the_mapping():
    ours, theirs = connected()
    at = map_pages()
    target = registered(theirs, at, ANY_ACCESS | e.IBV_ACCESS_ON_DEMAND)
    unmap(at)
    assert map_pages(at) == at
    ctypes.memset(at, ord("y"), LENGTH)
    assert fetch(ours, target) == b"y" * LENGTH


@on_solo()
def test_memory_that_free_gives_back_crashes_nothing():
    ours, theirs = connected()
    at = libc.malloc(ctypes.c_size_t(1 << 26))
    target = registered(theirs, at)
    libc.free(ctypes.c_void_p(at))
    for opcode in (WRITE, READ):
        ours.post(opcode, LENGTH, target)
        assert ours.status() == e.IBV_WC_SUCCESS


def crash(has_handler):
    ends = connected()
    if has_handler:
        libc.signal(signal.SIGSEGV, libc._exit)
    ctypes.string_at(8, 1)
    return ends


def test_a_programs_own_fault_is_still_its_own(up):
    fabric = up(TRIPLET, host="solo")
    assert fabric.attempt(guest_command(crash, False)).returncode == -signal.SIGSEGV
    assert fabric.attempt(guest_command(crash, True)).returncode == signal.SIGSEGV
