"""Queue pairs on hfi1, with each form of header."""
import struct

import pyverbs.enums as e
import pytest
from pyverbs.addr import GID

from harness import guest_command
from opa import counts
from test_capture import capturing, decoded
from umad import DIRECTED, SEND, SET, VENDOR, client, vendor
from verbs import SIZE, TRIPLET, UD, End, noise

LONG = "--sm-arg=--first-lid=0x10000"


def opa_gid(lid):
    """Verbs has 16 bits for a LID. A longer one is named by a GID."""
    return GID(f"fe80:0000:0000:0000:0006:6a00:{lid >> 16:04x}:{lid & 0xffff:04x}")


def route(lid):
    return lid & 0xffff, opa_gid(lid) if lid >= 0xc000 else None


def exchange(lids):
    ends = End(0, UD), End(1, UD)
    ends[1].receive(140)
    ends[0].datagram(ends[0].address(*route(lids[1])), ends[1].qp.qp_num, noise(99))
    arrival = ends[1].completion()
    assert (arrival.byte_len, ends[1].mr.read(99, 40)) == (139, noise(99))
    assert bool(arrival.wc_flags & e.IBV_WC_GRH) == (lids[0] >= 0xc000)


def write(lids, count):
    ends = End(0, e.IBV_QPT_RC), End(1, e.IBV_QPT_RC)
    for end, other, lid in zip(ends, ends[::-1], lids[::-1]):
        end.connect(0, None, other.qp.qp_num, ah_attr=end.address(*route(lid)))
    ends[0].fill(noise(SIZE))
    for _ in range(count):
        ends[0].post(e.IBV_WR_RDMA_WRITE, SIZE, ends[1])
        assert ends[0].status() == 0
    assert ends[1].mr.read(SIZE, 0) == noise(SIZE)


@pytest.fixture(params=["", LONG], ids=["9B", "16B"])
def fabric(up, request):
    fabric = up(TRIPLET, f"--device hfi1 {request.param}", "solo")
    fabric.lids = [int(fabric.run(f"cat /sys/class/infiniband/hfi1_{number}/ports/1/lid"), 16)
                   for number in (0, 1)]
    assert (fabric.lids[0] >= 0x10000) == bool(request.param)
    return fabric


def test_a_datagram_and_its_header(fabric):
    with capturing(fabric):
        fabric.run(guest_command(exchange, fabric.lids))
    if fabric.lids[0] < 0xc000:
        assert decoded(fabric, "opa.9b.slid", "opa.9b.dlid", "opa.bth.padcnt", "opa.bth.p_key") == [
            (*fabric.lids, 1, 0x8001)]
        return
    # tshark 4.0 does not take 16B apart. Its header is little-endian words.
    packet = (fabric.cwd / "file").read_bytes()[-144:]
    first, second, third = struct.unpack_from("<3I", packet)
    assert [first & 0xfffff, second & 0xfffff] == fabric.lids
    assert (first >> 20 & 0x7ff, second >> 29 & 3, third) == (144 // 8, 2, 0x80010009)
    assert packet[36:135] == noise(99)


def mark_on_both_switches():
    file, agent = client(DIRECTED, version=0x80)
    for path in (b"\1", b"\1\3"):
        smp = struct.pack(">4B3xBQH2xI8x8s", 0x80, DIRECTED, 0x80, SET, len(path), len(path), 0x8d,
                          0, b"\xff" * 8) + (b"\0" + path).ljust(136, b"\0")
        setting = b"\xff" * 36 + bytes(32) + b"\xf0"
        assert not file.ask(agent, smp + setting, pkey_index=2).mad_status


def test_marks_come_back_as_notifications(fabric):
    fabric.run(guest_command(mark_on_both_switches))
    fabric.cli("clock pause")
    for source in ("other", "solo mlx5_2"):
        fabric.cli(["traffic", "start", "--from", source, "--to", "solo mlx5_1"])
    fabric.run(guest_command(write, fabric.lids, 5))
    sender, receiver = (counts(fabric.run(f"opapmaquery -o getportstatus -m 1 -h {number}"))
                        for number in (1, 2))
    assert 0 < sender["Rcv BECN"] <= receiver["Rcv FECN"]


def send_to_qp1(lids):
    """To its own port and to another's, in the sizes around those of a MAD."""
    end = End(0, UD, pkey_index=2, qkey=0x80010000)
    for number, lid in enumerate(lids):
        listener, _ = client(VENDOR, number, methods=[SEND], version=0x80)
        for size in (23, 2049, 4096, 2048, 40):
            request = b"\x80\x30\x80" + vendor(SEND, noise(4096))[3:size]
            assert end.datagram(end.address(*route(lid)), 1, request, 0x80010000) == 0
        assert [listener.is_readable(10) and len(listener.receive(4096).mad)
                for _ in range(2)] == [2048, 40]


def test_only_what_can_be_a_mad_reaches_qp1(fabric):
    fabric.run(guest_command(send_to_qp1, fabric.lids))
    assert fabric.json("status")["links_down"] == 0
