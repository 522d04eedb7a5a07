"""Captures, judged by tshark."""
import contextlib
import os
import signal
import struct
import subprocess
import zlib

import pyverbs.enums as e
import pytest

import umad
from harness import FAUXFAB, guest_command
from verbs import QKEY, TRIPLET, UD, End, connected

# A packet with known checksums, which proves the function below.
EXAMPLE = bytes.fromhex("7012375c000e17d2 0a2024870087b1b3000dec2a 01710a1c015d400238f27a050000000e"
                        "bb884d85fd5cfba4728bc0690ed40000")


@contextlib.contextmanager
def capturing(fabric, *options, path="file"):
    with subprocess.Popen([FAUXFAB, "capture", "--name", fabric.name, "-w", path, *options],
                          cwd=fabric.cwd, stderr=subprocess.PIPE, text=True) as capture:
        try:
            assert "capturing" in capture.stderr.readline()
            yield
        finally:
            fabric.cli("status")
            capture.send_signal(signal.SIGINT)
    assert capture.returncode == 0


def decoded(fabric, *names):
    lines = subprocess.run(
        ["tshark", "-n", "-r", "file", "-Tfields", "-o", "ip.check_checksum:TRUE",
         *(f"-e{name if name.startswith(('ip.', 'frame', 'opa')) else 'infiniband.' + name}"
           for name in names)], cwd=fabric.cwd, check=True, capture_output=True, text=True).stdout
    return [tuple(int(word, 0) if word else None for word in line.split("\t"))
            for line in lines.splitlines()]


def checksums(packet):
    """The ICRC and VCRC of a packet without a GRH, which tshark does not check."""
    masked = bytes([packet[0] | 0xf0]) + packet[1:12] + b"\xff" + packet[13:]
    invariant, variant = struct.pack("<I", zlib.crc32(masked)), 0xffff
    for byte in packet + invariant:
        variant ^= byte
        for _ in range(8):
            variant = variant >> 1 ^ (variant & 1) * 0xd008
    return invariant + struct.pack("<H", variant ^ 0xffff)


def one_of_each():
    ours, theirs = connected()
    theirs.receive(3000)
    for opcode, length in ((e.IBV_WR_SEND, 2049), (e.IBV_WR_RDMA_WRITE, 10),
                           (e.IBV_WR_RDMA_READ, 1025)):
        ours.post(opcode, length, theirs if length != 2049 else None)
        assert ours.status() == 0
    ours.atomic(e.IBV_WR_ATOMIC_FETCH_AND_ADD, theirs, 5)
    End(0, UD).send_to(End(1, UD), b"hello", with_grh=True)


@pytest.mark.parametrize("device", ["mlx5", "hns"])
def test_transport_headers(up, device):
    fabric = up(TRIPLET, f"--device {device}")
    with capturing(fabric):
        fabric.run(guest_command(one_of_each), "solo")
    packets = decoded(fabric, "bth.opcode", "bth.psn", "bth.padcnt", "reth.dmalen",
                      "atomiceth.swapdt", "deth.q_key", "ip.checksum.status")
    # Two contexts report apart, and on a busy machine one may send a packet twice.
    packets = sorted(dict.fromkeys(packets), key=lambda packet: (
        packet[0] == 100, packet[1] & 0xff, 13 <= packet[0] <= 18))
    assert [(opcode, psn & 0xff, padding) for opcode, psn, padding, *_ in packets] == [
        (0, 0, 0), (1, 1, 0), (2, 2, 3), (17, 2, 0), (10, 3, 2), (17, 3, 0), (12, 4, 0),
        (13, 4, 0), (15, 5, 3), (20, 6, 0), (18, 6, 0), (100, 0, 3)]
    assert (packets[4][3], packets[6][3], packets[9][4], packets[11][5]) == (10, 1025, 5, QKEY)
    assert {packet[6] for packet in packets} == {1 if device == "hns" else None}


def test_management_packets_at_one_port(up, tmp_path):
    fabric = up(TRIPLET, host="solo")
    with capturing(fabric, "--port", "right:1"):
        fabric.run("smpquery -C mlx5_0 -D nodeinfo 0,1,3,1")
        fabric.run("smpquery -C mlx5_0 nodeinfo 12")
        fabric.run("smpquery -C mlx5_0 nodeinfo 8")
    assert decoded(fabric, "lrh.vl", "lrh.dlid", "lrh.pktlen", "mad.method", "mad.attributeid") == [
        (15, 0xffff, 72, 1, 0x11), (15, 0xffff, 72, 0x81, 0x11), (15, 8, 72, 1, 0x11),
        (15, 4, 72, 0x81, 0x11)]
    wire = (tmp_path / "file").read_bytes()[-290:]
    assert checksums(EXAMPLE).hex() == "9625b75a45fa" and checksums(wire[:-6]) == wire[-6:]


@pytest.mark.parametrize("ports, opcodes", [(["right:2"], set()), (["right:1"], {0, 100}),
                                            (["right:1", "right:2"], {0, 100})])
def test_verbs_packets_at_one_port(up, ports, opcodes):
    fabric = up(TRIPLET)
    with contextlib.ExitStack() as stack:
        stack.enter_context(capturing(fabric, "--port", ports[0]))
        for port in ports[1:]:
            stack.enter_context(capturing(fabric, "--port", port, path="/dev/null"))
        fabric.run(guest_command(one_of_each), "solo")
    assert {opcode for opcode, in decoded(fabric, "bth.opcode")} & {0, 100} == opcodes


def test_bad_arguments(up):
    fabric = up("pair")
    assert "-w FILE" in fabric.cli("capture", status=2).stderr
    assert "host2" in fabric.cli("capture -w file --port hots2", status=1).stderr
    assert "cannot write" in fabric.cli("capture -w no/file", status=1).stderr


def late_reader(fabric):
    """A capture into a pipe that nobody reads yet."""
    capture = subprocess.Popen([FAUXFAB, "capture", "--name", fabric.name, "-w", "-"],
                               stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    fabric.children.append(capture)
    assert b"capturing" in capture.stderr.readline()
    return capture


def send_without_waiting(count):
    file, agent = umad.client(umad.VENDOR)
    for tid in range(count):
        file.send(agent, umad.vendor(umad.SEND, tid=tid), 2, timeout_ms=0)


@pytest.mark.parametrize("ending", ["down", signal.SIGINT, signal.SIGHUP])
def test_a_late_reader_gets_every_packet(up, tmp_path, ending):
    fabric = up("pair")
    capture = late_reader(fabric)
    fabric.run(guest_command(send_without_waiting, 20000))
    if ending == "down":
        fabric.cli("down")
    else:
        capture.send_signal(ending)
    (tmp_path / "file").write_bytes(capture.communicate()[0])
    assert capture.returncode == 0
    assert [tid % 2**32 for tid, in decoded(fabric, "mad.transactionid")] == list(range(20000))


def test_a_killed_server_fails_its_capture(up):
    fabric = up("pair")
    capture = late_reader(fabric)
    os.kill(fabric.json("status")["pid"], signal.SIGKILL)
    assert b"may be missing" in capture.communicate()[1] and capture.returncode == 1
