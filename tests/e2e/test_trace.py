"""trace, status and events."""
import re

import pytest

from harness import eventually, guest_command
from umad import DIRECTED, SET, client, directed

TREE = "fattree:16,radix=8"


def test_hops_are_those_of_ibtracert(own):
    for target in (9, 14, 20):
        hops = own.json(f"trace h02 {target}")["hops"]
        assert [hop["port"] for hop in hops] == [
            int(port) for port in re.findall(r"(?m)^\[(\d+)\]", own.run(
                f"ibtracert {own.query('ibstat')['Base lid']} {target}"))]


def test_lanes_and_loads(up):
    fabric = up(TREE)
    fabric.send("host1", "host9", "--sl 3")
    fabric.send("host10", "host9")
    hops = fabric.json("trace --flow 1")["hops"]
    assert [hop["vl"] for hop in hops] == [3] * 4
    assert [round(hop["load"], 2) for hop in hops] == [0.5, 0.5, 0.5, 1]
    assert "waits 50%" in fabric.cli("trace host1 host9").stdout


def route_all(path, port):
    file, agent = client(DIRECTED)
    assert not file.ask(agent, directed(SET, 0x19, path, data=bytes([port] * 64))).mad_status


@pytest.mark.parametrize("prepare, options, place, reason", [
    (lambda fabric: fabric.cli("link down host9"), "", "leaf3:1", "link is down"),
    (lambda fabric: fabric.cli("link stuck host9 init"), "", "leaf3:1", "not Active"),
    (lambda fabric: None, "--pkey 0x8005", "host1", "P_Key"),
    (lambda fabric: fabric.run("ibportstate -D 0 1 mtu 3"), "--mtu 4096", "host1", "MTU"),
    (lambda fabric: fabric.run(guest_command(route_all, b"\1", 255)), "", "leaf1:1", "no route"),
    (lambda fabric: [fabric.run(guest_command(route_all, path, port)) for path, port in
                     ((b"\1", 5), (b"\1\5", 2))], "", "", "loop"),
])
def test_drops(up, prepare, options, place, reason):
    fabric = up(TREE)
    prepare(fabric)
    lines = fabric.cli(f"trace host1 host9 {options}", status=1).stdout.splitlines()
    assert re.match(f"dropped at {place}.*{reason}", lines[-1]) and len(lines) < 8


def test_status_and_events(up):
    fabric = up(TREE)
    fabric.send("host1", "host9")
    fabric.cli("link down host9")
    assert re.search(r"(?s)blocked +1.*Problems +1\n  host9 mlx5_0:1 - leaf3:1 is pulled.*"
                     r"link down host9\n.*leaf3:1 is down\n$", fabric.cli("status").stdout)
    fabric.cli("link flap host2 --every 1s")
    fabric.cli("clock advance 1h")
    assert len(fabric.json("events")) == 1000


def test_waiting_says_what_for(up):
    fabric = up(TREE, "--sm none")
    fabric.start("sh -c 'exec sleep 60 </dev/infiniband/issm0'")
    assert eventually(lambda: "not Active" in fabric.cli("wait --timeout 9ms", status=None).stderr)
