"""Queue pairs on hfi1, with each form of header."""
import struct
import subprocess
import time
from pathlib import Path

import pyverbs.enums as e
import pytest
from pyverbs.addr import AH, GID, AHAttr, GlobalRoute

from harness import eventually, guest_command
from opa import counts, says
from test_capture import capturing, decoded
from umad import DIRECTED, GET, SEND, SET, VENDOR, client, vendor
from verbs import QKEY, RC, SIZE, TRIPLET, UC, UD, End, cli, connected, counter, noise, on_solo

LONG = "--sm-arg=--first-lid=0x10000"
RATE_2_5_GBPS = 2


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


def ask_sma(method, attribute, modifier=0, data=b"", path=b"", adapter=0):
    """The data of the answer to a directed SMP, which must succeed."""
    file, agent = client(DIRECTED, adapter, version=0x80)
    file.send(agent, struct.pack(">4B3xBQH2xI8x8s", 0x80, DIRECTED, 0x80, method, len(path), 1,
                                 attribute, modifier, b"\xff" * 8) +
              (b"\0" + path).ljust(136, b"\0") + data, pkey_index=2)
    answer = file.receive(2048)
    assert not answer.mad_status
    return answer.mad[176:]


def mark_on_both_switches():
    for path in (b"\1", b"\1\3"):
        ask_sma(SET, 0x8d, data=b"\xff" * 36 + bytes(32) + b"\xf0", path=path)


def congest(fabric):
    fabric.run(guest_command(mark_on_both_switches))
    fabric.cli("clock pause")
    for source in ("other", "solo mlx5_2"):
        fabric.cli(["traffic", "start", "--from", source, "--to", "solo mlx5_1"])


def test_marks_come_back_as_notifications(fabric):
    congest(fabric)
    fabric.run(guest_command(write, fabric.lids, 5))
    sender, receiver = (counts(fabric.run(f"opapmaquery -o getportstatus -m 1 -h {number}"))
                        for number in (1, 2))
    assert 0 < sender["Rcv BECN"] <= receiver["Rcv FECN"]


def send_to_qp1(lids):
    """To its own port and to another's, in the sizes around those of a MAD."""
    end = End(0, UD, pkey_index=2, qkey=0x80010000)
    for number, lid in enumerate(lids):
        listener, _ = client(VENDOR, number, methods=[SEND], version=0x80)
        end.datagram(end.address(*route(lid)), 1, b"\x80\x30\x80" + vendor(SEND)[3:32], 0x80010000,
                     e.IBV_WR_SEND_WITH_IMM)
        for size in (23, 2049, 4096, 2048, 40):
            request = b"\x80\x30\x80" + vendor(SEND, noise(4096))[3:size]
            assert end.datagram(end.address(*route(lid)), 1, request, 0x80010000) == 0
        assert [listener.is_readable(10) and len(listener.receive(4096).mad)
                for _ in range(2)] == [2048, 40]


def test_only_what_can_be_a_mad_reaches_qp1(fabric):
    fabric.run(guest_command(send_to_qp1, fabric.lids))
    assert fabric.json("status")["links_down"] == 0


on_hfi1 = on_solo("--device hfi1")


def set_pkeys(adapter, *more):
    """They follow the three that every port has, from index 3 on."""
    ask_sma(SET, 0x16, 1 << 24, struct.pack(f">{3 + len(more)}H", 0x8001, 0x7fff, 0xffff, *more),
            adapter=adapter)


@on_hfi1
def test_any_key_of_the_port_is_admitted():
    for adapter in (0, 1):
        set_pkeys(adapter, 0x8002, 0x8003)
    sender = End(0, UD, pkey_index=3)
    for receiver in (End(0, UD, pkey_index=4), End(1, UD, pkey_index=4)):
        receiver.receive(100)
        sender.send_to(receiver, b"welcome")
        arrival = receiver.completion()
        assert (arrival.byte_len, arrival.pkey_index) == (47, 0)
    assert sender.driver_counter("LoopPkts") == 1


@on_hfi1
def test_a_looped_datagram_with_a_bad_key_is_recorded():
    set_pkeys(0, 0x0005)
    sender = End(0, UD, pkey_index=3)
    sender.send_to(End(0, UD), b"two limited members")
    sender.await_counter("RcvCstrErr", 1)
    assert (sender.context.query_port(1).bad_pkey_cntr, sender.driver_counter("PktDrop")) == (1, 1)
    errors = subprocess.check_output("opapmaquery -h 1 -o geterrorinfo -n 0x2".split(), text=True)
    assert says(errors, "P_Key 0x0000000005", f"SLID 0x{sender.lid:010x}")


@on_hfi1
def test_packets_have_up_to_8192_bytes():
    sender, receiver = End(0, UD), End(1, UD)
    receiver.receive(9000)
    assert sender.send_to(receiver, noise(8192)) == e.IBV_WC_SUCCESS
    assert receiver.completion().byte_len == 8232 and receiver.mr.read(8192, 40) == noise(8192)
    for code in (6, 7):
        ours, theirs = connected(path_mtu=code)
        before = counter("right:1", "PortXmitPkts")
        ours.fill(noise(SIZE))
        ours.post(e.IBV_WR_RDMA_WRITE, SIZE, theirs)
        assert ours.status() == e.IBV_WC_SUCCESS and theirs.mr.read(SIZE, 0) == noise(SIZE)
        assert counter("right:1", "PortXmitPkts") - before == SIZE // 8192


@on_hfi1
def test_the_sl_of_smps_is_refused():
    sender, receiver = End(0, UD), End(1, UD)
    with pytest.raises(Exception, match="Invalid argument"):
        sender.datagram(sender.address(receiver.lid, sl=15), receiver.qp.qp_num, b"no")
    with pytest.raises(Exception, match="Invalid argument"):
        End(0, RC).connect(0, None, 9, ah_attr=sender.address(receiver.lid, sl=15))


@on_hfi1
def test_each_vl_counts_its_own_packets():
    sender, receiver = End(0, UD), End(1, UD)
    receiver.receive(100)
    sender.datagram(sender.address(receiver.lid, sl=3), receiver.qp.qp_num, b"third")
    receiver.completion()
    sender.datagram(sender.address(0xc000, GID("ff12:" + 6 * "0000:" + "0001"), sl=2), 0xffffff,
                    b"to all")
    eventually(lambda: counter("left:1", "PortVLOpPackets2") == 1)
    assert [sender.driver_counter(f"TxPktVL{vl}") for vl in range(4)] == [0, 0, 1, 1]
    assert counter("right:1", "PortVLXmitPkts3") == 1


def send_without_a_gid():
    sender, receiver = End(0, UD), End(1, UD)
    receiver.receive(100)
    lid = int(Path("/sys/class/infiniband/hfi1_1/ports/1/lid").read_text(), 16)
    sender.datagram(AHAttr(dlid=lid), receiver.qp.qp_num, b"unicast")
    assert lid > 0xc000 and receiver.completion().byte_len == 47


def test_a_high_lid_without_a_gid_is_no_group(up):
    up(TRIPLET, "--device hfi1 --sm-arg=--first-lid=0xc100").run(
        guest_command(send_without_a_gid), "solo")


@on_hfi1
def test_all_32_service_levels():
    sender, receiver = End(0, UD), End(1, UD)
    for level in (16, 31):
        receiver.receive(100)
        sender.datagram(sender.address(receiver.lid, sl=level), receiver.qp.qp_num, b"high")
        assert receiver.completion().sl == level
    with pytest.raises(Exception, match="Invalid argument"):
        sender.datagram(sender.address(receiver.lid, sl=32), receiver.qp.qp_num, b"too high")
    cli("clock pause")
    cli("traffic start --from other --to solo --sl 31 --bytes 10240")
    cli("clock advance 1s")
    assert counter("left:2", "PortRcvData") == 1283


@on_hfi1
def test_a_new_sc_fails_the_connections_on_its_sl():
    def on_level(kind, level):
        end = End(0, kind)
        end.connect(8, None, 5, ah_attr=end.address(8, sl=level))
        end.receive(100)
        return end
    struck, spared, datagrams = [on_level(RC, 2), on_level(UC, 2)], on_level(RC, 1), End(0, UD)
    ask_sma(SET, 0x17, data=bytes([0, 1, 5, *range(3, 32)]))
    assert [end.status() for end in struck] == [e.IBV_WC_WR_FLUSH_ERR] * 2
    assert [end.qp.query(e.IBV_QP_STATE)[0].qp_state
            for end in (*struck, spared, datagrams, on_level(RC, 2))] == (
                [e.IBV_QPS_ERR] * 2 + [e.IBV_QPS_RTS] * 3)


@on_hfi1
def test_a_static_rate_holds_a_sender_back():
    """A busy machine can only make it slower."""
    sender, receiver = End(0, UD), End(1, UD)
    slow = AH(sender.pd, attr=sender.address(receiver.lid, static_rate=RATE_2_5_GBPS))
    requests = [sender.request(e.IBV_WR_SEND, 8192) for _ in range(60)]
    for request, following in zip(requests, requests[1:]):
        request.next_wr = following
    for request in requests:
        request.set_wr_ud(slow, receiver.qp.qp_num, QKEY)
    for _ in range(20):
        started = time.monotonic()
        sender.qp.post_send(requests[0])
        done = 0
        while done < len(requests):
            done += sender.cq.poll(64)[0]
        assert time.monotonic() - started > 0.8 * len(requests) * 8192 * 8 / 2.5e9


def send_marked(pkey_index, qkey):
    """Only the sender has the key at index 3, and the receiving queue pair has yet another."""
    set_pkeys(0, 0x8005)
    sender, receiver = End(0, UD, pkey_index=pkey_index), End(1, UD, pkey_index=2)
    address = AHAttr(dlid=receiver.lid, is_global=1,
                     gr=GlobalRoute(dgid=receiver.gid, flow_label=0x12345))
    before = counter("left:1", "PortXmitPkts")
    sender.datagram(address, receiver.qp.qp_num, b"marked", qkey)
    eventually(lambda: counter("left:1", "PortXmitPkts") > before)


@pytest.mark.parametrize("pkey_index, qkey, pkey", [(0, QKEY + 1, 0x8001), (3, QKEY, 0x8005)])
def test_a_mark_is_answered_despite_a_bad_key(up, pkey_index, qkey, pkey):
    fabric = up(TRIPLET, "--device hfi1", "solo")
    congest(fabric)
    with capturing(fabric, "--port", "left:1"):
        fabric.run(guest_command(send_marked, pkey_index, qkey))
    assert (pkey, 0x12345) in [row[1:] for row in decoded(
        fabric, "opa.bth.opcode", "opa.bth.p_key", "opa.grh.flowlabel") if row[0] == 0x80]


def throttle_and_read_log():
    """Each notification raises the index by one, and the log takes those from index 1 on."""
    ask_sma(SET, 0x90, data=bytes(6) + struct.pack(">BxHBB", 1, 1, 1, 0))
    ask_sma(SET, 0x91, 1 << 24, struct.pack(">H", 9))
    End(1, UD)  # The two queue pairs then have different numbers.
    ours, theirs = connected(UC)
    for _ in range(3):
        ours.post(e.IBV_WR_RDMA_WRITE, 100, theirs)
    eventually(lambda: any(ask_sma(GET, 0x8f)[44:60]))
    log = ask_sma(GET, 0x8f)
    entry = ours.qp.qp_num.to_bytes(3, "big") + theirs.qp.qp_num.to_bytes(3, "big") + (
        struct.pack(">BxI", 1, theirs.lid))
    assert [log[at:at + 12] for at in range(12, 76, 16)] == [entry] * 3 + [bytes(12)]


def test_the_log_has_each_notification(up):
    fabric = up(TRIPLET, "--device hfi1", "solo")
    congest(fabric)
    fabric.run(guest_command(throttle_and_read_log))
