"""Flows under real and built-in managers."""
import os
import time

import pytest
from pytest import approx

from harness import MATRIX, assert_idle, eventually, fauxfab, numbers

LINE = 200 * 4096 / 4122  # Gb/s of payload on 4x HDR


@pytest.mark.parametrize("link, gbps", [("speed=SDR,width=1x", 2), ("speed=QDR", 32),
                                        ("speed=FDR", 54.545), ("speed=EDR", 100),
                                        ("speed=NDR,width=2x", 200), ("speed=XDR", 800)])
def test_a_lone_flow_fills_its_link(up, link, gbps):
    fabric = up(f"pair,{link}")
    fabric.send("host1", "host2")
    assert fabric.flows() == approx([gbps * 4096 / 4122], rel=1e-4)


@pytest.mark.parametrize("options, payload, packets, header", [
    ("--bytes 1GB", 10**9, 244141, 24), ("--bytes 1MiB --transport ud --mtu 256", 2**20, 4096, 32),
    ("--bytes 8 --transport xrc", 8, 1, 28), ("--rate 4096B/s --duration 1m", 245760, 60, 24),
])
def test_a_flow_ends_on_the_byte(paused, options, payload, packets, header):
    paused.send("h03", "h13", options)
    paused.cli("clock advance 1d")
    [flow] = paused.json("traffic list")
    assert (flow["from"], flow["to"], flow["bytes"], flow["rate_bps"], flow["state"]) == (
        "h03", "h13", payload, 0, "done")
    counters = paused.json("counter get h13")
    assert (counters["PortRcvPkts"], counters["PortRcvData"] * 4) == (
        packets, payload + packets * header)


def test_what_one_flow_leaves_another_takes(paused):
    paused.send("h03", "h01", f"--bytes {LINE / 2 / 8}GB")
    paused.send("h04", "h01")
    paused.cli("clock advance 2s")
    assert paused.json("traffic list")[1]["bytes"] == approx(1.5 * LINE * 1e9 / 8)
    paused.cli("traffic stop 2")
    assert len(paused.flows()) == 1


def test_flows_move_when_routes_do(own):
    own.send("h03", "h13", "--rate 10Gb/s")

    def busy():
        before = [own.counter(f"leaf1:{port}", "PortXmitData") for port in range(5, 9)]
        time.sleep(0.02)
        return [port for port, count in enumerate(before, 5)
                if own.counter(f"leaf1:{port}", "PortXmitData") > count + 10**6]
    [first] = busy()
    own.cli(f"link down leaf1:{first}")
    eventually(lambda: own.flows() == [10] and busy() not in ([], [first]))


@pytest.mark.parametrize("fault, options, port, counter, why", [
    ("link down h13", "", "leaf4:1", "PortXmitDiscards", "the link is down"),
    ("link down h03", "", "h03", "PortInactiveDiscards", "the link is down"),
    ("exec -- ibportstate 4 1 mtu 3", "--mtu 2048", "leaf4:1", "PortNeighborMTUDiscards", "MTU"),
    ("exec -- ibportstate 4 1 vls 1", "--pkey 0x8005", "h03", "PortXmitConstraintErrors", "P_Key"),
])
def test_a_flow_with_no_path(paused, fault, options, port, counter, why):
    fauxfab(fault, env=dict(os.environ, FAUXFAB_NAME=paused.name))
    paused.send("h03", "h13", f"--rate 8.192Mb/s {options}")
    paused.cli("clock advance 4s")
    [flow] = paused.json("traffic list")
    assert (flow["rate_bps"], flow["bytes"], flow["state"]) == (0, 0, "blocked")
    assert why in flow["problem"] and why in paused.cli("traffic list").stdout
    assert paused.counter(port, counter) == (2000 if "mtu" in options else 1000)


def test_without_a_manager_nothing_flows(up):
    fabric = up("star:2", "--sm none")
    fabric.send("host1", "host2")
    assert "not Active" in fabric.json("traffic list")[0]["problem"]


def test_a_smaller_mtu_on_the_path_makes_smaller_packets(paused):
    paused.run("ibportstate 4 1 mtu 3")
    paused.send("h03", "h13")
    assert paused.flows() == approx([200 * 1024 / 1050])


def test_partitions(configured, tmp_path):
    (tmp_path / "partitions.conf").write_text("Default=0x7fff : ALL=limited, SELF=full;\n"
                                              "Blue=0x1 : 0x100003=full, 0x100019=limited;\n")
    fabric = configured([], "-P", "partitions.conf")
    for target in ("h13", "h14"):
        fabric.send("h02", target, "--rate 1Gb/s")
    assert fabric.flows() == [1, 0]
    eventually(lambda: fabric.query("smpquery portinfo 20 1")["PkeyViolations"] != "0")


@pytest.mark.parametrize("high, low, limit, shares", [
    ("0:0", "0:195,1:65", 0, [3 / 4, 1 / 4]), ("0:0", "0:4,1:64", 0, [1 / 2, 1 / 2]),
    ("0:255", "1:255", 3, [3 / 4, 1 / 4]), ("1:4", "0:255", 255, [0, 1]), ("0:0", "0:4", 0, [1, 0]),
])
def test_arbitration_shares_a_link(configured, high, low, limit, shares):
    fabric = configured(["qos TRUE", f"qos_vlarb_high {high}", f"qos_vlarb_low {low}",
                         f"qos_high_limit {limit}", "qos_sl2vl 0,0,0,0,0,1,0,0,0,0,0,0,0,0,0,0"])
    fabric.cli("clock pause")
    fabric.send("h03", "h01")
    fabric.send("h04", "h01", "--sl 5")
    assert fabric.flows() == approx([LINE * share for share in shares], abs=1e-3)
    fabric.cli("clock advance 100ms")
    words = LINE * shares[1] * 1e8 / 8 * 1030 / 4096
    assert numbers(fabric.run("perfquery -X 2 1"))["XmtDataSL5"] == approx(words, rel=1e-4)
    assert fabric.counter("h01", "PortVLOpData1") == approx(words, rel=1e-4)


def test_a_lane_passes_on_what_it_does_not_use(paused):
    paused.send("h03", "h01", "--rate 10Gb/s")
    paused.send("h04", "h01", "--sl 1")
    assert paused.flows() == approx([10, LINE - 10])


def test_waiting_is_counted_in_the_ports_ticks(paused):
    paused.cli("traffic start --pattern incast --hosts h01,h02,h03,h04")
    paused.cli("clock advance 1s")
    tick_s = (int(paused.query("perfquery -c 2 1")["Tick"], 0) + 1) * 10 / 53.125e9
    assert paused.counter("h03", "PortXmitWait") * tick_s == approx(2 / 3)
    assert paused.counter("leaf1:1", "PortXmitWait") == 0


def test_a_sender_that_holds_itself_back_does_not_wait(paused):
    for source in ("h03", "h04"):
        paused.send(source, "h01", f"--rate {LINE / 2}Gb/s")
    paused.cli("clock advance 1s")
    assert paused.counter("h03", "PortXmitWait") == 0


@pytest.mark.parametrize("transport, arrives", [("rc", 10), ("ud", 9)])
def test_a_lossy_link(paused, transport, arrives):
    paused.cli("link lossy h03 10%")
    paused.send("h03", "h04", f"--rate 10Gb/s --transport {transport}")
    paused.cli("clock advance 1s")
    assert paused.flows() == approx([arrives])
    damaged = paused.counter("h03", "PortXmitPkts") / 10
    assert paused.counter("leaf1:3", "PortRcvErrors") == approx(damaged, abs=1)
    assert paused.counter("h04", "PortRcvRemotePhysicalErrors") == approx(damaged, abs=1)


@pytest.mark.parametrize("pattern, count, total", [
    ("permutation", 54, None), ("incast", 53, LINE), ("all-to-all", 1, 54 * LINE),
    ("ring-all-reduce", 54, 54 * LINE)])
def test_patterns(up, pattern, count, total):
    fabric = up("fattree:54,radix=6")
    fabric.cli(f"traffic start --pattern {pattern}")
    flows = fabric.json("traffic list")
    assert len(flows) == count
    if total:
        assert sum(fabric.flows()) == approx(total)
    else:
        assert len({flow["to"] for flow in flows if flow["to"] != flow["from"]}) == count


def test_a_ring_moves_at_its_slowest_link_and_each_rail_has_its_own(up):
    fabric = up("rail:3,rails=2")
    fabric.run("ibportstate -D 0,1 2 width 1")
    fabric.run("ibportstate -D 0,1 2 reset")
    fabric.wait_active()
    fabric.cli("traffic start --pattern ring")
    assert fabric.flows() == approx([LINE / 4] * 3 + [LINE] * 3)


def test_a_credit_loop_is_named(up):
    fabric = up("torus:5", "--sm opensm")
    for host in range(5):
        fabric.send(f"host{host + 1}", f"host{(host + 2) % 5 + 1}")
    assert all("credit loop" in flow["problem"] for flow in fabric.json("traffic list"))


def test_the_same_seed_gives_the_same_counters():
    def counters(seed):
        return fauxfab(["run", MATRIX, f"--seed={seed}", "--", "sh", "-c",
                        "fauxfab clock pause; fauxfab traffic start --pattern permutation;"
                        "fauxfab clock advance 1s; fauxfab traffic list;"
                        "fauxfab counter get leaf1:5"]).stdout
    assert counters(1) == counters(1) != counters(2)


def test_steady_traffic_never_wakes_the_server(up):
    fabric = up(MATRIX)
    fabric.cli("traffic start --pattern permutation")
    assert_idle(fabric.json("status")["pid"])


def test_a_large_all_to_all_is_sampled(up):
    fabric = up("fattree:11664")
    fabric.cli("clock pause")
    fabric.cli("traffic start --pattern all-to-all")
    fabric.cli("clock advance 1s")
    assert fabric.flows() == approx([11664 * LINE], rel=0.04)
    assert fabric.json("traffic list")[0]["bytes"] == approx(fabric.flows()[0] * 1e9 / 8)


@pytest.mark.parametrize("pattern", ["all-to-all", "ring"])
def test_a_collective_waits_for_a_dead_member(up, pattern):
    fabric = up("star:4")
    for command in ("clock pause", "link down host4",
                    f"traffic start --pattern {pattern} --bytes 3GB", "clock advance 10s"):
        fabric.cli(command)
    flows = fabric.json("traffic list")
    assert {(flow["state"], flow["bytes"]) for flow in flows} == {("blocked", 0)}
    assert any("the link is down" in (flow["problem"] or "") for flow in flows)
    fabric.cli("link up host4")
    fabric.cli("clock advance 10s")
    assert sum(flow["bytes"] for flow in fabric.json("traffic list")) == 12e9


def test_an_ended_flow_still_says_why_and_names_its_adapter(up):
    fabric = up("rail:2")
    fabric.cli("clock pause")
    fabric.cli(["link", "down", "host2 mlx5_3"])
    fabric.send("'host1 mlx5_3'", "'host2 mlx5_3'", "--bytes 1 --transport ud")
    fabric.cli("clock advance 1s")
    assert "done; dropped at" in fabric.cli("traffic list").stdout
    assert fabric.json("traffic list")[0]["from"] == "host1 mlx5_3"
    assert fabric.counter("host1 mlx5_3", "PortXmitData") == (32 + 4) // 4


def test_an_incast_may_be_to_one_adapter(up):
    fabric = up("rail:2")
    fabric.cli("traffic start --pattern incast --to 'host1 mlx5_3'")
    assert [(flow["from"], flow["to"]) for flow in fabric.json("traffic list")] == [
        ("host2 mlx5_3", "host1 mlx5_3")]
