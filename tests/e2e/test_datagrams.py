"""Each rule of unreliable datagrams, provoked with real packets."""
import os
import struct
import subprocess

import pyverbs.enums as e
from pyverbs.addr import GID

from harness import eventually, guest_command
from verbs import QKEY, TRIPLET, UD, End, cli, counter, noise, on_every_kind, on_solo

BROADCAST = "ff12:401b:ffff:0000:0000:0000:ffff:ffff"


def ends():
    sender, receiver = End(0, UD), End(1, UD)
    receiver.receive(5000)
    return sender, receiver


def only_the_next_arrives(sender, receiver):
    assert sender.send_to(receiver, b"next") == e.IBV_WC_SUCCESS
    assert receiver.completion().byte_len == 44 and receiver.mr.read(4, 40) == b"next"


def ask(end, lid, mad):
    """A MAD from a program's own queue pair, which must have the management Q_Key."""
    end.receive(296, 8192)
    end.datagram(end.address(lid), 1, mad.ljust(256, b"\0"), qkey=0x80010000)
    assert end.completion().src_qp == 1
    return end.mr.read(256, 8192 + 40)


@on_every_kind
def test_payloads_headers_and_immediate_data():
    sender, receiver = End(0, UD), End(1, UD)
    for length in (0, 1, 255, 4096):
        receiver.receive(5000)
        sender.send_to(receiver, noise(length), True, opcode=e.IBV_WR_SEND_WITH_IMM, immediate=77)
        got = receiver.completion()
        assert (got.byte_len, got.src_qp, got.slid, got.imm_data, got.wc_flags) == (
            40 + length, sender.qp.qp_num, sender.lid, 77, e.IBV_WC_GRH | e.IBV_WC_WITH_IMM)
        header, data = receiver.mr.read(40, 0), receiver.mr.read(4096, 40)[:length]
        source = bytes.fromhex(sender.gid.gid.replace(":", ""))
        assert data == noise(length)
        assert header[32:36] == source[12:] if sender.is_roce else header[8:24] == source


@on_solo()
def test_path_bits_and_service_level():
    sender, receiver = ends()
    sender.datagram(sender.address(receiver.lid + 1, src_path_bits=1, sl=3), receiver.qp.qp_num,
                    b"x")
    got = receiver.completion()
    assert (got.slid, got.dlid_path_bits, got.sl, got.wc_flags) == (sender.lid + 1, 1, 3, 0)


@on_solo()
def test_loopback_uses_no_wire():
    sender, receiver = End(0, UD), End(0, UD)
    receiver.receive(100)
    cli("link down left:1")
    only_the_next_arrives(sender, receiver)
    assert counter("left:1", "PortRcvPkts") == 0


@on_solo("--device hns")
def test_only_a_solicited_packet_wakes_one_who_asked_for_that():
    sender, receiver = ends()
    receiver.receive(100)
    receiver.cq.req_notify(True)
    only_the_next_arrives(sender, receiver)
    assert receiver.driver_counter("cq_notify") == 0
    sender.send_to(receiver, b"now", flags=e.IBV_SEND_SOLICITED)
    receiver.channel.get_cq_event(receiver.cq)
    receiver.cq.ack_events(1)
    assert receiver.completion().byte_len == 43


@on_solo("", "--device hns")
def test_what_does_not_fit_is_dropped():
    sender, receiver = End(0, UD), End(1, UD)
    sender.send_to(receiver, b"early")
    receiver.await_counter("rx_ud_pkt" if sender.is_roce else "out_of_buffer", 1)
    receiver.cq.poll()
    receiver.receive(44)
    sender.send_to(receiver, b"too long")
    sender.datagram(sender.address(receiver.lid, receiver.gid), receiver.qp.qp_num + 1, b"none")
    only_the_next_arrives(sender, receiver)
    assert sender.send_to(receiver, noise(4097)) == e.IBV_WC_LOC_LEN_ERR


@on_solo()
def test_a_link_takes_no_more_than_its_mtu():
    sender, receiver = ends()
    subprocess.run("ibportstate -C mlx5_0 -D 0,1,3 1 mtu 3".split(), capture_output=True)
    assert sender.send_to(receiver, noise(1025)) == e.IBV_WC_SUCCESS
    eventually(lambda: counter("right:1", "PortNeighborMTUDiscards") == 1)
    only_the_next_arrives(sender, receiver)


@on_solo()
def test_a_wrong_gid_is_dropped():
    sender, receiver = ends()
    sender.datagram(sender.address(receiver.lid, sender.gid), receiver.qp.qp_num, b"astray")
    only_the_next_arrives(sender, receiver)


@on_solo()
def test_a_queue_pair_can_ask_the_performance_agent():
    end = End(0, UD, qkey=0x80010000)
    answer = ask(end, 8, struct.pack(">4B4xQH", 1, 4, 1, 1, 99, 1))
    assert (answer[3], answer[15], answer[65]) == (0x81, 99, 1)


@on_solo("", "--sm opensm")
def test_multicast_follows_the_tables():
    members = [End(adapter, UD) for adapter in range(3)]
    for adapter in (0, 1):
        end = End(adapter, UD, qkey=0x80010000)
        record = bytes.fromhex((BROADCAST + end.gid.gid).replace(":", "")) + bytes(16) + b"\1"
        answer = ask(end, end.context.query_port(1).sm_lid,
                     struct.pack(">4B4xQH30xQ", 1, 3, 2, 2, 7, 0x38, 0x10003) + record)
        assert answer[4:6] == b"\0\0"
    group, lid = GID(BROADCAST), int.from_bytes(answer[92:94], "big")
    attach(members, group, lid)
    sender, receiver, outsider = members

    def arrives():
        sender.datagram(sender.address(lid, group), 0xffffff, b"all", qkey=QKEY)
        return receiver.cq.poll()[0]
    receiver.receive(100)
    outsider.receive(100)
    eventually(arrives)
    assert receiver.mr.read(3, 40) == b"all" and not outsider.cq.poll()[0]
    assert counter("right:1", "PortMulticastXmitPkts") > 0
    assert counter("right:2", "PortMulticastXmitPkts") == 0


def attach(members, group, lid):
    """pyverbs has no call for this, and keeps its pointers to itself."""
    for end in members:
        gid = bytes.fromhex(group.gid.replace(":", ""))
        commands = (struct.pack("=IHH16sIH2x", 30, 8, 0, gid, handle, lid) for handle in range(9))
        assert any(try_command(end, command) for command in commands)


def try_command(end, command):
    try:
        return os.write(end.context.cmd_fd, command)
    except OSError:
        return False


def violate_keys():
    sender, receiver = ends()
    sender.send_to(receiver, b"wrong", qkey=QKEY + 1)
    # An adapter sends one trap in a subnet timeout, so the order decides which.
    eventually(lambda: receiver.context.query_port(1).qkey_viol_cntr == 1)
    End(0, UD, pkey_index=1).send_to(receiver, b"other partition")
    eventually(lambda: receiver.context.query_port(1).bad_pkey_cntr == 1)
    assert receiver.context.query_port(1).qkey_viol_cntr == 1
    only_the_next_arrives(sender, receiver)

    # A Q_Key with its top bit set stands for the sender's own.
    inside = End(1, UD, pkey_index=1)
    inside.receive(100)
    End(0, UD, pkey_index=1).send_to(inside, b"in", qkey=1 << 31)
    assert inside.completion().pkey_index == 1


def test_keys_are_checked_counted_and_reported(configured, tmp_path):
    (tmp_path / "partitions").write_text("Default=0x7fff: ALL=full;\nblue=0x11: ALL=full;\n")
    fabric = configured([], "-P", "partitions", topology=TRIPLET, host="solo")
    fabric.run(guest_command(violate_keys))
    eventually(lambda: "Bad Q_Key" in fabric.sm_log())
