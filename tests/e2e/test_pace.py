"""Programs on links that take time. A busy machine can only make them slower."""
import json
import re
import signal
import time

import pyverbs.enums as e
import pytest
from pytest import approx

from harness import eventually, numbers
from programs import KINDS, no_ddp, serve_on
from verbs import cli, connected, on_solo

SDR = "fattree:16,radix=8,speed=SDR,width=1x"
LINE = 2 * 4096 / 4122  # This many Gb/s of payload fill such a link.
QOS = ["qos TRUE", "qos_sl2vl 0,0,0,0,0,1,0,0,0,0,0,0,0,0,0,0", "qos_vlarb_high 0:0"]


def start(fabric, command, source="host1", target="host16", port=18515):
    command = f"{command} -F --report_gbits -p {port}"
    serve_on(fabric, target, command)
    return fabric.start(f"{command} {target}", source)


def figures(client):
    output = client.communicate(timeout=100)[0]
    assert client.returncode == 0, output
    return [float(word) for word in output.splitlines()[-2].split()]


def gbps(fabric, command):
    return figures(start(fabric, command))[3]


def keep_sending(fabric, options="", **ends):
    return start(fabric, f"ib_write_bw -D 1000 {options}", **ends)


def await_flows(fabric, *rates):
    eventually(lambda: fabric.flows() == approx(rates, rel=0.01, abs=1e-3), 60)


@pytest.mark.parametrize("command", [
    "ib_write_bw -n 300", "ib_read_bw -n 300", "ib_send_bw -n 300", "ib_write_bw -c UC -n 300",
    "ib_send_bw -c UD -s 4096 -n 500", "ib_write_bw -n 10 -q 40", "ib_write_bw -s 4194304 -n 5"])
def test_nothing_is_faster_than_the_slowest_link(up, command):
    fabric = up("fattree:16,radix=8")
    receiver = "host1" if "read" in command else "host16"
    fabric.cli(f"link degrade {receiver} --width 1x --speed SDR")
    assert 0 < gbps(fabric, command) < 1.01 * LINE


@pytest.mark.parametrize("host", ["host1", "host16"])
def test_nor_than_a_slot_at_either_end(up, host):
    fabric = up("fattree:16,radix=8")
    fabric.cli(f"node set {host} pcie-width 1")
    fabric.cli(f"node set {host} pcie-speed gen1")
    assert 0 < gbps(fabric, "ib_write_bw -n 300") < 1.01 * 0.85 * 2


@pytest.mark.parametrize("kind, shape, most", [("RoCE", SDR, 2),
                                               ("Omni-Path", "star:16,width=1x,speed=12.5G", 12.5)])
def test_other_kinds_of_fabric(up, kind, shape, most):
    fabric = up(shape, KINDS[kind])
    assert 0 < gbps(fabric, f"ib_write_bw -n 500 {no_ddp(fabric)}") < most


def test_a_flow_leaves_half_while_the_clock_is_paused(up):
    fabric = up(SDR)
    fabric.cli("clock pause")
    fabric.send("host15", "host16")
    assert 0 < gbps(fabric, "ib_write_bw -n 300") < 1.02 * LINE / 2


def test_a_flow_gives_way_to_each_queue_pair_that_sends(up):
    fabric = up(SDR)
    fabric.send("host1", "host2")
    client = keep_sending(fabric, "-q 3")
    await_flows(fabric, LINE / 4)
    client.send_signal(signal.SIGSTOP)
    await_flows(fabric, LINE)
    client.send_signal(signal.SIGCONT)
    await_flows(fabric, LINE / 4)
    client.kill()
    await_flows(fabric, LINE)
    assert fabric.json("status")["flows"] == 1


def test_a_static_rate_leaves_the_rest_to_a_flow(up):
    fabric = up("fattree:16,radix=8,speed=SDR")
    fabric.send("host15", "host16")
    keep_sending(fabric, "--rate_limit 2.5 --rate_limit_type HW")
    await_flows(fabric, (8 - 2.5) * LINE / 2)


def test_senders_that_meet_wait_and_show_as_load(up):
    fabric = up(SDR)
    keep_sending(fabric)
    keep_sending(fabric, source="host15", port=18516)
    eventually(lambda: fabric.counter("host1", "PortXmitWait") and
               fabric.counter("host15", "PortXmitWait"))
    eventually(lambda: [round(hop["load"], 2) for hop in fabric.json("trace host1 host16")["hops"]]
               == [0.5, 0.5, 0.5, 1])
    assert fabric.counter("leaf4:4", "PortXmitWait") == 0


@pytest.mark.parametrize("device, counter", [("hns", "rx_cnp_pkt"),
                                             ("mlx5-roce", "rp_cnp_handled")])
def test_roce_marks_senders_that_meet(up, device, counter):
    fabric = up(SDR, f"--device {device}")
    keep_sending(fabric, no_ddp(fabric))
    keep_sending(fabric, no_ddp(fabric), source="host15", port=18516)
    eventually(lambda: fabric.counter("host1", counter))
    assert int(fabric.run(f"sh -c 'cat /sys/class/infiniband/*/ports/1/hw_counters/{counter}'"))


def test_packets_count_on_their_lane_and_get_its_weight(configured):
    fabric = configured([*QOS, "qos_vlarb_low 0:195,1:65"], topology=SDR, host="host1")
    figures(start(fabric, "ib_write_bw -S 5 -n 10 -s 4096"))
    words = 10 * (4096 + 40) // 4
    assert numbers(fabric.run("perfquery -X"))["XmtDataSL5"] == words
    assert numbers(fabric.run("perfquery -S", "host16"))["RcvDataSL5"] == words
    assert fabric.counter("host16", "PortVLOpData1") == words
    fabric.send("host15", "host16")
    keep_sending(fabric, "-S 5")
    await_flows(fabric, LINE * 3 / 4)


def test_a_lane_with_no_weight_carries_nothing(configured):
    fabric = configured([*QOS, "qos_vlarb_low 0:4"], topology=SDR, host="host1")
    client = start(fabric, "ib_write_bw -S 5 -u 8")
    assert re.search("Failed status 12", client.communicate(timeout=60)[0])


def test_status_suggests_a_slowdown(up):
    fabric = up("star:16,speed=XDR,width=12x")
    assert fabric.json("status")["suggested_slowdown"] is None
    keep_sending(fabric)
    assert eventually(lambda: fabric.json("status")["suggested_slowdown"], 60) > 2
    assert re.search(r"cannot keep up .* --slowdown \d+\nProblems   none",
                     fabric.cli("status").stdout)


@on_solo("--slowdown 1000")
def test_adapters_and_switches_add_latency_under_a_slowdown():
    ours, theirs = connected()
    switches = len(json.loads(cli(f"trace {ours.lid} {theirs.lid} --json"))["hops"]) - 1
    for _ in range(20):
        begun_ns = time.monotonic_ns()
        ours.post(e.IBV_WR_RDMA_READ, 8, theirs)
        assert ours.status() == 0
        assert time.monotonic_ns() - begun_ns >= 2 * (800 + 130 * switches) > 1600
