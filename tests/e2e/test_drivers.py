"""What qib, hfi1 and hns show of their own, in sysfs and through netlink."""
import itertools
import re
import socket
import struct
import subprocess
from pathlib import Path

import pyverbs.enums as e
import pytest
from pyverbs.addr import GID

from harness import DATA, eventually, guest_command
from opa import lids, port_status
from test_datagrams import attach
from test_opa_verbs import ask_sma
from umad import SEND, SET, VENDOR, client, vendor
from verbs import RC, TRIPLET, UD, End, cli, connected, counter, on_solo

NETLINK_RDMA, LIST_DEVICES = 20, 5 << 10 | 1
DEVICES = Path("/sys/class/infiniband")
COMMON = {"subsystem", "uevent",
          "node_type", "node_guid", "sys_image_guid", "fw_ver", "node_desc", "device", "ports"}
RDMAVT = {"hw_rev", "board_id", "boardversion", "serial", "nctxts", "nfreectxts", "tempsense"}


@pytest.mark.parametrize("device, own", [
    ("hns_0", set()), ("hfi1_0", RDMAVT | {"hw_counters"}),
    ("qib0", RDMAVT | {"hca_type", "version", "localbus_info"}),
    ("mlx5_0", {"hca_type", "hw_rev", "board_id"})])
def test_a_device_has_its_drivers_files(up, device, own):
    fabric = up("star:2", f"--device {device.removesuffix('0').removesuffix('_')}")
    assert set(fabric.run(f"ls {DEVICES / device}").split()) == COMMON | own


@on_solo("--device hns")
def test_hns_tells_of_its_port_and_of_what_it_could_not_send():
    port = DEVICES / "hns_0/ports/1"
    sender, receiver = End(0, UD), End(1, UD)
    assert (port / "cap_mask").read_text() == "0x00950000\n"
    assert End(0, UD).send_to(receiver, bytes(4097)) == e.IBV_WC_LOC_LEN_ERR
    cli("link down left:1")
    sender.send_to(receiver, b"no link")
    assert (sender.driver_counter("tx_err_pkt"), sender.driver_counter("tx_pkt")) == (2, 0)
    assert (port / "phys_state").read_text() == "3: Disabled\n"


@on_solo("--device hns")
def test_hns_counts_mads_and_leaves_out_a_managers_values():
    sender, receiver = End(0, UD, qkey=0x80010000), End(1, UD)
    listener, _ = client(VENDOR, 1, methods=[SEND])
    sender.datagram(sender.address(0, receiver.gid), 1, vendor(SEND).ljust(256), 0x80010000)
    listener.receive()
    assert (sender.driver_counter("tx_ud_pkt"), receiver.driver_counter("rx_ud_pkt")) == (1, 1)
    port = sender.context.query_port(1)
    assert (port.max_vl_num, port.subnet_timeout) == (0, 0)


@on_solo("--device hfi1", "--device qib")
def test_a_long_datagram_fails_as_it_is_posted():
    sender, receiver = End(0, UD), End(1, UD)
    receiver.receive(100)
    with pytest.raises(Exception, match="Invalid argument"):
        sender.send_to(receiver, bytes(8193))
    assert sender.send_to(receiver, b"the next") == e.IBV_WC_SUCCESS
    assert receiver.completion().byte_len == 48


@on_solo("--device hfi1", "--device qib")
def test_only_a_connection_heeds_the_gid():
    sender, receiver = End(0, UD), End(1, UD)
    stray = sender.address(receiver.lid, GID("fe80:" + 6 * "0000:" + "0001"))
    receiver.receive(100)
    sender.datagram(stray, receiver.qp.qp_num, b"any")
    assert receiver.completion().byte_len == 43
    ours, theirs = End(0, RC), End(1, RC)
    ours.connect(0, None, theirs.qp.qp_num, ah_attr=stray, retry_cnt=0)
    theirs.connect(ours.lid, None, ours.qp.qp_num)
    ours.post(e.IBV_WR_RDMA_WRITE, 8, theirs)
    assert ours.status() == e.IBV_WC_RETRY_EXC_ERR


@on_solo("--device qib")
def test_a_group_is_a_gid_and_a_lid():
    end, gid = End(0, UD), GID("ff12:" + 6 * "0000:" + "0001")
    attach([end], gid, 0xc001)
    end.receive(100)
    for lid, data in ((0xc002, b"another"), (0xc001, b"ours")):
        end.datagram(end.address(lid, gid), 0xffffff, data)
    eventually(lambda: end.mr.read(4, 40) != bytes(4))
    assert end.mr.read(4, 40) == b"ours"


def test_qib_tells_only_of_the_loss_of_an_active_link(up):
    fabric = up("star:2", "--device qib")
    watcher = fabric.start("stdbuf -oL ibv_asyncwatch")
    watcher.stdout.readline()
    for command in ("link stuck host1 init", "clock advance 1s", "link down host1",
                    "link up host1"):
        fabric.cli(command)
    events = itertools.takewhile(lambda line: "PORT_ACTIVE" not in line, watcher.stdout)
    assert sum("PORT_ERR" in line for line in events) == 1
    fabric.cli("down")
    watcher.communicate(timeout=20)


@on_solo("--device hfi1", "--device qib")
def test_drops_loops_and_retries_are_counted():
    sender, receiver = End(0, UD), End(1, UD)
    drops, loops, acks, resends, timeouts = (
        "pkt_drops loop_pkts rc_acks rc_resends rc_timeouts" if "qib" in sender.context.name else
        "PktDrop LoopPkts RcAcks RcResend RcTimeOut").split()
    receiver.receive(44)
    sender.send_to(receiver, b"too long")
    for stray in (1, 1 << 20):
        sender.datagram(sender.address(receiver.lid), receiver.qp.qp_num + stray, b"none")
    receiver.await_counter(drops, 3)

    sender.receive(100)
    sender.send_to(sender, b"to itself")
    sender.await_counter(loops, 1)
    subprocess.run(["perfquery", "-C", sender.context.name], check=True, capture_output=True)
    assert sender.driver_counter(loops) == 5, "two requests and their answers"

    ours, theirs = connected(retry_cnt=2)
    ours.post(e.IBV_WR_RDMA_WRITE, 2048, theirs)
    assert ours.status() == e.IBV_WC_SUCCESS
    cli("link down right:1")
    ours.post(e.IBV_WR_RDMA_WRITE, 2048, theirs)
    assert ours.status() == e.IBV_WC_RETRY_EXC_ERR
    assert [ours.driver_counter(name) for name in (acks, resends, timeouts)] == [1, 4, 3]


@on_solo("--device hfi1")
def test_hfi1_shows_its_chips_counters_and_congestion_settings():
    device = DEVICES / "hfi1_0"
    port = device / "ports/1"
    assert (port / "CCMgtA/cc_table_bin").read_bytes() == bytes(2)
    ask_sma(SET, 0x90, data=struct.pack(">IH6xBxHBB", 6, 0, 1, 300, 2, 3))
    ask_sma(SET, 0x91, 14 << 24, struct.pack(">897H", 895, *range(896)))
    assert (port / "CCMgtA/cc_setting_bin").read_bytes() == struct.pack(
        "=IH6xBxHBB", 6, 1, 1, 300, 2, 3).ljust(198, b"\0")
    assert (port / "CCMgtA/cc_table_bin").read_bytes() == struct.pack("=897H", 895, *range(896))

    ask_sma(SET, 0x90, path=b"\1\2")
    cli("counter set left:1 LinkDownedCounter 9")
    cli("link down left:1")
    cli("link up left:1")
    assert [int((folder / "hw_counters" / name).read_text()) for folder, name in [
        (port, "TxPktVL15"), (device, "DcRxPktVl15"), (port, "SwLinkDown,32"),
        (port, "SwLinkUp,32")]] == [1, 1, 1, 2]
    assert int((port / "hw_counters/TxWords").read_text()) == 2 * int(
        (device / "hw_counters/DcXmitFlits").read_text())


def test_qib_shows_its_tables(up, tmp_path):
    fabric = up("star:2", "--device qib")
    port = DEVICES / "qib0/ports/1"
    fabric.run("ibccconfig CS 1 0 0x1 150 1 2 3")
    fabric.run("ibccconfig CT 1 2 0 0:0 1:5 3:900")
    fabric.cli("counter set host1 pkt_drops 4")
    assert fabric.run(f"cat {port}/sl2vl/2 {port}/sl2vl/3 {port}/diag_counters/pkt_drops "
                      f"{port}/linkcontrol/status_str").splitlines() == [
        "0", "1", "4", "Initted Present IB_link_up IB_configured"]
    fabric.cli("sysfs --once sys")
    folder = tmp_path / "sys/class/infiniband/qib0/ports/1/CCMgtA"
    assert (folder / "cc_setting_bin").read_bytes() == struct.pack(
        "=HHBHBB", 1, 1, 1, 150, 2, 3).ljust(84, b"\0")
    assert (folder / "cc_table_bin").read_bytes() == struct.pack("=4H", 2, 0, 0x4005, 0xc384)


def write_through_congestion():
    ours, theirs = connected()
    ours.post(e.IBV_WR_RDMA_WRITE, 10240, theirs)
    assert ours.status() == e.IBV_WC_SUCCESS
    assert counter("right:1", "PortRcvPkts") == 1, "the acknowledgement alone"


def test_qib_returns_no_notification(up, tmp_path):
    """A vendor id makes the adapters qib, on switches that can mark."""
    (tmp_path / "fabric.net").write_text(
        TRIPLET.read_text().replace("HDR", "QDR").replace("Ca 1", "vendid=0x1175\nCa 1"))
    fabric = up("fabric.net", host="solo")
    for path in ("0,1", "0,1,3"):
        lid = fabric.query(f"smpquery -D portinfo {path} 0")["Lid"]
        fabric.run(f"ibccconfig SS {lid} 0x1f 0 0 0xf 0 0 0:0 0")
    fabric.cli("clock pause")
    for source in ("other", "solo mlx5_2"):
        fabric.cli(["traffic", "start", "--from", source, "--to", "solo mlx5_1"])
    fabric.cli("counter set right:1 PortRcvPkts 0")
    fabric.run(guest_command(write_through_congestion))
    fabric.cli("clock advance 1s")
    assert fabric.counter("right:1", "PortVLXmitTimeCong0") > 0
    assert not any(fabric.counter(port, "PortPktRcvBECN") for port in ("other", "right:1"))


def test_bubbles_show_at_switch_ports(up):
    fabric = up(DATA / "parking-lot.net", "--device hfi1", "h1")
    fabric.cli("clock pause")
    fabric.cli("traffic start --pattern incast --to h5 --sl 1")
    fabric.cli("clock advance 1s")
    sending, receiving = (port_status(fabric, lids(fabric)[name], 8) for name in ("left", "right"))
    assert sending["Xmit Wasted BW"] + sending["Xmit Wait Data"] == pytest.approx(
        receiving["Rcv Bubble"])
    assert 0 < sending["Xmit Wait Data"] < sending["Xmit Wait"]


def rdma(command):
    return subprocess.check_output(["rdma", *command.split()], text=True)


@on_solo("--device hfi1")
def test_netlink_has_the_protocol_resources_and_counter_modes():
    """`rdma` does not print the protocol, which is attribute 67."""
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_RDMA) as kernel:
        kernel.send(struct.pack("=IHHII", 16, LIST_DEVICES, 0x301, 1, 0))
        assert struct.pack("=HH4s", 8, 67, b"opa") in kernel.recv(4096)
    idle = rdma("resource show hfi1_0")
    assert "pd 1 cq 1 qp 2 cm_id 0 mr 0 ctx 0 srq 0" in idle
    end = End(0, UD)
    assert "pd 2 cq 2 qp 3 cm_id 0 mr 1 ctx 1 srq 0" in rdma("resource show hfi1_0")
    end.qp.close()
    assert "qp 2" in rdma("resource show hfi1_0")
    end.context.close()
    eventually(lambda: rdma("resource show hfi1_0") == idle)

    assert " PktDrop 0 " in rdma("statistic show link hfi1_0/1")
    assert not rdma("statistic mode supported link hfi1_0/1"), "no counter is optional"
    assert "auto off" in rdma("statistic qp mode") and not rdma("statistic qp show")


@on_solo()
def test_netlink_takes_each_whole_message_of_a_datagram():
    def request(length, sequence):
        return struct.pack("=IHHII", length, LIST_DEVICES, 0x301, sequence, 0)

    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_RDMA) as kernel:
        kernel.send(request(1 << 31, 1) + struct.pack("=HH4x", 0x1000, 200))
        kernel.send(request(16, 2) + request(16, 3))
        replies = [kernel.recv(4096) for _ in range(8)]
    assert [struct.unpack_from("=I", reply, 8)[0] for reply in replies] == 4 * [2] + 4 * [3]
    assert any(re.search(b"\x0c\0\x04\0[^\0]", reply) for reply in replies), "the capabilities"
