"""Reliable and unreliable connections: their data, their errors, and faults of the fabric."""
import re
import signal
import subprocess
import sys
import time

import pyverbs.enums as e
from pyverbs.qp import QPAttr
from pyverbs.srq import SRQ, SrqAttr, SrqInitAttr

from harness import eventually, guest_command, numbers
from test_congestion import CONTROL
from verbs import (RC, SIZE, TRIPLET, UC, End, cli, connected, counter, noise, on_every_kind,
                   on_solo)

SEND, WRITE, READ = e.IBV_WR_SEND, e.IBV_WR_RDMA_WRITE, e.IBV_WR_RDMA_READ
LENGTHS = [1, 3, 1023, 1024, 1025, 65537, SIZE]
ERROR_COUNTERS = ("out_of_buffer rnr_nak_retry_err req_cqe_error req_remote_access_errors "
                  "resp_remote_access_errors local_ack_timeout_err").split()


def exchange(ours, theirs, lengths):
    for length in lengths:
        theirs.receive(length)
        ours.fill(noise(length))
        ours.post(SEND, length)
        assert (ours.status(), theirs.completion().byte_len) == (0, length)
        assert theirs.mr.read(length, 0) == noise(length)

        theirs.receive(0)
        ours.fill(noise(length)[::-1])
        ours.post(e.IBV_WR_RDMA_WRITE_WITH_IMM, length, theirs, immediate=length)
        assert (ours.status(), theirs.completion().imm_data) == (0, length)
        assert theirs.mr.read(length, 0) == noise(length)[::-1]
        if ours.kind == RC:
            theirs.fill(noise(length))
            ours.post(READ, length, theirs)
            assert ours.status() == 0 and ours.mr.read(length, 0) == noise(length)


@on_every_kind
def test_random_payloads_arrive_whole():
    for kind in (RC, UC):
        exchange(*connected(kind), LENGTHS)


@on_every_kind
def test_loss_is_made_good_and_atomics_happen_once():
    ours, theirs = connected()
    cli("link lossy right:1 3")
    exchange(ours, theirs, [5000, 100000] * 4)
    theirs.fill(bytes(8))
    assert [ours.atomic(e.IBV_WR_ATOMIC_FETCH_AND_ADD, theirs, 2)
            for _ in range(200)] == list(range(0, 400, 2))
    assert [ours.atomic(e.IBV_WR_ATOMIC_CMP_AND_SWP, theirs, compare, 9)
            for compare in (1, 400, 400)] == [400, 400, 9]
    assert counter("right:1", "PortRcvErrors") > 0


@on_solo()
def test_an_unreliable_message_with_a_gap_is_given_up():
    ours, theirs = connected(UC)
    theirs.receive(SIZE)
    cli("link lossy right:1 10")
    ours.post(SEND, SIZE)
    assert ours.status() == 0
    cli("link up right:1")
    ours.post(SEND, 5)
    assert theirs.completion().byte_len == 5


@on_every_kind
def test_every_remote_access_is_checked():
    for opcode in (WRITE, READ):
        for wrong in ({"rkey": 0x4200}, {"at": SIZE - 99}, {"at": -1}, {"access": 0}):
            ours, theirs = connected(target_options={"access": 0} if "access" in wrong else None)
            ours.fill(noise(100))
            theirs.fill(bytes(SIZE))
            theirs.receive(10)
            ours.post(opcode, 100, theirs, wrong.get("at", 0), wrong.get("rkey"))
            ours.post(SEND, 1)
            assert [ours.status(), ours.status(), theirs.status(), theirs.event()] == [
                e.IBV_WC_REM_ACCESS_ERR, e.IBV_WC_WR_FLUSH_ERR, e.IBV_WC_WR_FLUSH_ERR,
                e.IBV_EVENT_QP_ACCESS_ERR]
            assert theirs.mr.read(SIZE, 0) == bytes(SIZE)


@on_solo()
def test_local_faults():
    ours, theirs = connected()
    theirs.receive(10)
    ours.post(SEND, 11)
    assert (ours.status(), theirs.status()) == (e.IBV_WC_REM_INV_REQ_ERR, e.IBV_WC_LOC_LEN_ERR)
    theirs.receive(10)
    assert theirs.status() == e.IBV_WC_WR_FLUSH_ERR

    ours, theirs = connected()
    ours.post(WRITE, 10, theirs)
    ours.post(SEND, SIZE + 1)
    theirs.receive(SIZE)
    assert [ours.status(), ours.status()] == [0, e.IBV_WC_LOC_PROT_ERR]


@on_solo()
def test_a_receiver_that_is_not_ready():
    ours, theirs = connected()
    ours.post(SEND, 8)
    eventually(lambda: theirs.driver_counter("out_of_buffer") > 10)
    theirs.receive(8)
    assert (ours.status(), theirs.status()) == (0, 0)
    ours, theirs = connected(rnr_retry=2)
    ours.post(SEND, 8)
    assert ours.status() == e.IBV_WC_RNR_RETRY_EXC_ERR


@on_solo()
def test_mlx5_counts_what_goes_wrong():
    def moved(end):
        return {name for name in ERROR_COUNTERS if end.driver_counter(name)}
    ours, theirs = connected(rnr_retry=1)
    ours.post(SEND, 8)
    assert ours.status() and moved(theirs) == {"out_of_buffer"}
    assert moved(ours) == {"rnr_nak_retry_err", "req_cqe_error"}
    ours, theirs = connected()
    ours.post(WRITE, 8, theirs, rkey=0x4200)
    assert ours.status() and "req_remote_access_errors" in moved(ours)
    assert "resp_remote_access_errors" in moved(theirs)
    ours, theirs = connected(retry_cnt=2)
    cli("link down right:1")
    ours.post(WRITE, 8, theirs)
    assert ours.status() and ours.driver_counter("local_ack_timeout_err") == 3


@on_solo()
def test_a_shared_queue_tells_when_it_runs_low():
    ours, theirs = connected(target_options={
        "srq": lambda pd: SRQ(pd, SrqInitAttr(SrqAttr(max_wr=8, max_sge=3)))})
    for at in (0, 100, 200):
        theirs.receive(8, at)
    theirs.srq.modify(SrqAttr(srq_limit=2), e.IBV_SRQ_LIMIT)
    for at in (0, 100):
        ours.post(SEND, 8)
        assert theirs.completion().wr_id == at
    assert theirs.event() == e.IBV_EVENT_SRQ_LIMIT_REACHED
    theirs.qp.modify(QPAttr(qp_state=e.IBV_QPS_ERR), e.IBV_QP_STATE)
    assert theirs.event() == e.IBV_EVENT_QP_LAST_WQE_REACHED


@on_every_kind
def test_a_reroute_is_survived_and_a_pulled_cable_is_not():
    ours, theirs = connected(timeout=16)
    cli("link down left:3")
    cli("link down left:4")
    ours.post(WRITE, 5000, theirs)
    cli("link up left:4")
    assert ours.status() == 0
    ours, theirs = connected(retry_cnt=2)
    cli("link down right:1")
    ours.post(WRITE, 5000, theirs)
    assert ours.status() == e.IBV_WC_RETRY_EXC_ERR


@on_solo()
def test_a_repeated_read_gives_way_to_a_new_one():
    ours, theirs = connected(max_dest_rd_atomic=1)
    ours.post(READ, SIZE, theirs)
    assert ours.status() == 0
    ours.settings.qp_state = e.IBV_QPS_RESET
    ours.qp.modify(ours.settings, e.IBV_QP_STATE)
    ours.connect(theirs.lid, theirs.gid, theirs.qp.qp_num)
    cli("link degrade right:1 --width 1x --speed SDR")
    cli("wait")
    for length in (SIZE, 8):
        ours.post(READ, length, theirs)
    assert (ours.status(), ours.status()) == (0, 0)


def be_a_peer(lid, number):
    end = End(1, RC)
    end.connect(lid, None, number)
    print(end.qp.qp_num, end.mr.rkey, end.mr.buf, flush=True)
    sys.stdin.read()


@on_solo()
def test_a_stopped_peer_is_waited_for_and_a_killed_one_is_not():
    ours = End(0, RC)
    with subprocess.Popen(guest_command(be_a_peer, ours.lid, ours.qp.qp_num),
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as peer:
        number, rkey, address = map(int, peer.stdout.readline().split())
        ours.connect(8, None, number, retry_cnt=1)
        work = ours.request(WRITE, SIZE)
        work.set_wr_rdma(rkey, address)
        peer.send_signal(signal.SIGSTOP)
        ours.qp.post_send(work)
        time.sleep(0.2)
        peer.send_signal(signal.SIGCONT)
        assert ours.status() == 0
        peer.kill()
        peer.wait()
        ours.qp.post_send(work)
        assert ours.status() == e.IBV_WC_RETRY_EXC_ERR


@on_solo()
def test_the_end_of_the_fabric_is_a_fatal_event():
    ours, _ = connected()
    ours.receive(8)
    cli("down")
    assert (ours.event(), ours.status()) == (e.IBV_EVENT_DEVICE_FATAL, e.IBV_WC_WR_FLUSH_ERR)


def write_through_congestion():
    ours, theirs = connected()
    for _ in range(20):
        ours.post(WRITE, SIZE, theirs)
        assert ours.status() == 0
    print(ours.qp.qp_num)


def congest(fabric):
    """With the clock paused, only real packets move the counters."""
    fabric.cli("clock pause")
    for source in ("other", "solo mlx5_2"):
        fabric.cli(["traffic", "start", "--from", source, "--to", "solo mlx5_1"])
    return int(fabric.run(guest_command(write_through_congestion), "solo"))


def test_marks_come_back_as_notifications(configured):
    fabric = configured([*CONTROL, "cc_ca_cong_setting_ccti_increase 0 3"], topology=TRIPLET,
                        host="solo")
    eventually(lambda: fabric.query("ibccquery CT 4")["CCTI_Limit"] == "127")
    number = congest(fabric)
    marked = numbers(fabric.run("perfquery --rcvcc 8 1"))["PortPktRcvFECN"]
    assert 0 < numbers(fabric.run("perfquery --rcvcc 4 1"))["PortPktRcvBECN"] <= marked
    assert re.search(rf"Local_QP_CN_Entry:\.+{number}\b", fabric.run("ibccquery CL 4"))


def test_roce_marks_bring_cnps(up):
    fabric = up(TRIPLET, "--device hns")
    congest(fabric)
    sent, received = (int(fabric.run(f"cat /sys/class/infiniband/{device}/ports/1/hw_counters/"
                                     f"{name}", "solo"))
                      for device, name in (("hns_1", "tx_cnp_pkt"), ("hns_0", "rx_cnp_pkt")))
    assert sent == received > 0


@on_solo()
def test_the_table_slows_a_sender():
    """Its least index leaves a gap of 16,383 packets, each 42 ns long."""
    for command in ("CT 4 1 0 0:0 0:16383", "CS 4 0 0x1 150 1 0 1"):
        subprocess.run(["ibccconfig", *command.split()], check=True, capture_output=True)
    ours, theirs = connected()
    # With pauses between its messages, it never asks the model for more than the table leaves.
    for _ in range(20):
        begun = time.monotonic()
        ours.post(WRITE, 11 * 1024, theirs)
        assert ours.status() == 0 and time.monotonic() - begun > 10 * 16383 * 41e-9
        time.sleep(0.01)
