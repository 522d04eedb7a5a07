"""Port control and link events under OpenSM. A number in a name is a row of docs/tools.md."""
import re

import pytest

from harness import eventually


def states(fabric, lid, port):
    info = fabric.query(f"smpquery portinfo {lid} {port}")
    return info["LinkState"], info["PhysLinkState"]


def outputs(fabric, lid):
    return set(map(int, re.findall(r"^0x\w+ (\d+)", fabric.run(f"ibroute -n {lid}"), re.M)))


def reaches_every_host(fabric):
    return not any(fabric.attempt(f"perfquery -t 50 {lid} 1").returncode for lid in range(9, 23))


@pytest.mark.parametrize("address", ["2", "-D 0,1"])
def test_53_54_query_with_peer_check(managed, address):
    report = managed.run(f"ibportstate {address} 6 query")
    assert "Peer PortInfo" in report and report.count("Active\n") == 2


def test_55_56_disable_and_enable(own):
    own.run("ibportstate 2 6 disable")
    eventually(lambda: 6 not in outputs(own, 2) and reaches_every_host(own))
    assert states(own, 2, 6) == ("Down", "Disabled")
    assert states(own, 7, 2) == ("Down", "Polling")
    assert re.search(r"num:128 .* LID:2\b", own.sm_log())
    own.run("ibportstate 2 6 enable")
    own.wait_active()
    assert states(own, 7, 2) == ("Active", "LinkUp")


@pytest.mark.parametrize("command, port", [("3 6 reset", "leaf2:6"), ("6 1 down", "leaf3:1")])
def test_57_58_bounce(own, command, port):
    own.run(f"ibportstate {command}")
    own.wait_active()
    assert own.counter(port, "LinkDownedCounter") == 1


@pytest.mark.parametrize("change, enabled, active, before, after", [
    ("width 1", "LinkWidthEnabled", "LinkWidthActive", "4X", "1X"),
    ("espeed 1", "LinkSpeedExtEnabled", "LinkSpeedExtActive", "53.125 Gbps", "14.0625 Gbps"),
])
def test_59_rates_change_at_the_next_training(configured, change, enabled, active, before, after):
    fabric = configured(["force_link_width 0", "force_link_speed_ext 0"])
    fabric.run(f"ibportstate 6 1 {change}")
    info = fabric.query("smpquery portinfo 6 1")
    assert (info[enabled], info[active]) == (after, before)
    fabric.run("ibportstate 6 1 reset")
    fabric.wait_active()
    assert fabric.query("smpquery portinfo 15 1")[active] == after


@pytest.mark.parametrize("change, name, value", [("mtu 3", "NeighborMTU", "1024"),
                                                 ("vls 1", "OperVLs", "VL0")])
def test_60_61_stored(own, change, name, value):
    own.run(f"ibportstate 6 5 {change}")
    assert own.query("smpquery portinfo 6 5")[name] == value


def test_62_pulled_cable(own):
    own.cli("link down leaf1:5")
    eventually(lambda: 5 not in outputs(own, 2) and reaches_every_host(own))
    assert "num:128" in own.sm_log()
    own.cli("link up leaf1:5")
    own.wait_active()
    assert own.query("perfquery 2 5")["LinkDownedCounter"] == "1"


def test_63_switch_leaves_and_returns(own):
    for port in range(1, 9):
        own.cli(f"link down spine2:{port}")
    eventually(lambda: own.run("saquery SWIR").count("Record") == 5 and reaches_every_host(own))
    for port in range(1, 9):
        own.cli(f"link up spine2:{port}")
    own.wait_active()
    eventually(lambda: own.run("saquery SWIR").count("Record") == 6)


def test_a_drop_is_counted_where_it_happens(own):
    own.fails("perfquery -t 20 99 1")
    assert own.counter("leaf1:2", "PortRcvSwitchRelayErrors") >= 1


def test_management_packets_are_counted_at_both_ends(own):
    own.run("perfquery -R -x 21 1")
    own.run("perfquery -R -x 4 3")
    for _ in range(5):
        own.run("smpdump 21 0x10")
    assert own.counter("leaf4:3", "PortXmitPkts") == own.counter("leaf4:3", "PortRcvPkts") == 5
    assert own.counter("leaf4:3", "PortXmitData") == own.counter("h15", "PortRcvData") == 5 * 72
