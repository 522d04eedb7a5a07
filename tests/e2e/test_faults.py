"""Each fault as a stock tool sees it, and the fabric's recovery under a real manager."""
import re
import subprocess
import time
from pathlib import Path

import pytest

from harness import FAUXFAB, Fabric, eventually, is_running, numbers
from opa import QUICK, lids, port_status, says
from verbs import free_port

TREE = "fattree:12,radix=8"


def settle(fabric, *commands):
    for command in commands:
        fabric.cli(command)
    fabric.cli("wait")


def recovers(fabric, *commands):
    settle(fabric, *commands)
    status = fabric.json("status")
    assert (status["problems"], status["links_active"]) == ([], status["links"])
    for host in range(2, 13):
        fabric.cli(f"trace host{host} host1")
        fabric.cli(f"trace host1 host{host}")


def problems(fabric):
    return "\n".join(problem["text"] for problem in fabric.json("status")["problems"])


@pytest.fixture
def ib(up):
    fabric = up(TREE, "--sm opensm", "host1")
    fabric.lid = lambda host: fabric.query("ibstat", host)["Base lid"]
    return fabric


def link_line(fabric, switch, port):
    return " ".join(re.search(rf'^\S+ "\s*{switch}"\s+\d+\s+{port}\[.*',
                              fabric.run("iblinkinfo --line"), re.M)[0].split())


def test_a_cable_moved_and_one_added(ib):
    sent = ib.counter("host6", "PortXmitPkts")
    settle(ib, "link connect host6 leaf3:1", "link connect spine1:7 spine2:8")
    assert re.search(r"Active.*host6", link_line(ib, "leaf3", 1))
    assert re.search(r"Active.*spine2", link_line(ib, "spine1", 7))
    assert "Down" in link_line(ib, "leaf2", 2)
    assert "leaf3" in ib.run(f"ibtracert 1 {ib.lid('host6')}")
    assert ib.counter("host6", "PortXmitPkts") > sent
    assert "host9 mlx5_0:1 has lost its cable" in problems(ib)
    recovers(ib, "mend")
    assert "host6" in link_line(ib, "leaf2", 2)


def test_a_flapping_link(ib):
    ib.cli("link flap host6 --every 200ms --count 3")
    assert "flaps" in problems(ib)
    eventually(lambda: "flaps" not in problems(ib))
    recovers(ib)
    assert numbers(ib.run("perfquery", "host6"))["LinkDownedCounter"] == 3


def test_flapping_on_a_paused_clock_stops_flows_for_its_time(paused):
    paused.send("h01", "h09", "--rate 8G")
    paused.cli("link flap h09 --every 10s --down 2s")
    paused.cli("clock advance 1h")
    assert paused.json("traffic list")[0]["bytes"] == pytest.approx(0.8 * 3600e9)


def test_a_narrow_and_slow_link(ib):
    settle(ib, "link degrade leaf1:5 --width 1x --speed EDR")
    assert re.search(r"1X 25\.78.* Active.*Could be 4X.*Could be 53", link_line(ib, "leaf1", 5))
    assert "runs at only 1xEDR" in problems(ib)
    recovers(ib, "link up leaf1:5")


def test_errors_at_a_rate(ib):
    settle(ib, "clock pause", "link errors host6 30/min", "clock advance 10min")
    counters = numbers(ib.run("perfquery", "host6"))
    assert (counters["SymbolErrorCounter"], counters["PortRcvErrors"]) == (300, 300)
    assert "SymbolErrorCounter == 300" in ib.fails("ibqueryerrors")
    recovers(ib, "link up host6", "clock advance 10min")
    assert ib.counter("host6", "PortRcvErrors") == 300


def test_loss_in_one_direction(ib):
    ib.cli("link lossy host6 100 --one-way")
    assert "failed" in ib.fails(f"smpquery -t 20 nodeinfo {ib.lid('host6')}")
    assert ib.counter("host6", "PortRcvErrors") > 0 == ib.counter("leaf2:2", "PortRcvErrors")
    recovers(ib, "link up host6")


def test_a_switch_loses_its_tables(up):
    fabric = up(TREE, "--sm none", "host1")
    fabric.run("env OSM_CACHE_DIR=. opensm --once -f log")
    assert "17 valid lids" in fabric.run("ibroute -D 0,1,5")
    fabric.cli("node off spine1")
    assert "spine1" not in fabric.run("ibswitches")
    fabric.cli("node on spine1")
    assert "0 valid lids" in fabric.run("ibroute -D 0,1,5")
    assert fabric.query("smpquery -D portinfo 0,1,5 0")["Lid"] == "0"
    assert fabric.counter("spine1:1", "LinkDownedCounter") == 0


@pytest.mark.parametrize("node", ["spine1", "leaf2", "host6"])
def test_power(ib, node):
    before = ib.lid("host6")
    settle(ib, f"node off {node}")
    assert node not in ib.run("ibnodes") and node in problems(ib)
    ib.cli("trace host1 host12")
    recovers(ib, f"node on {node}")
    assert ib.lid("host6") == before


def test_a_standby_takes_over_from_a_host_that_is_off(configured):
    fabric = configured(["sminfo_polling_timeout 100", "polling_retry_number 1"], topology=TREE,
                        host="host3")
    master = fabric.json("status")["sm_pid"]
    fabric.cli("standby host9")
    lid = fabric.query("ibstat", "host9")["Base lid"]
    eventually(lambda: "STANDBY" in fabric.attempt(f"sminfo {lid}").stdout)
    fabric.cli("node off host1")
    eventually(lambda: not is_running(master) and fabric.query("ibstat")["SM lid"] == lid)
    recovers(fabric, "node on host1")


def test_a_manager_comes_back_with_its_host(ib):
    ib.cli("node off host1")
    ib.cli("link connect host6 leaf2:2")
    assert "no manager is running" in ib.cli("wait --timeout 0.1s", status=1).stderr
    recovers(ib, "mend")


def test_a_duplicate_lid(ib):
    ib.cli(f"node lid host2 {ib.lid('host3')}")
    assert "host3" in ib.run(f"smpquery nodedesc {ib.lid('host2')}") and "LID" in problems(ib)
    assert "receiver's LID too" in ib.cli("trace host1 host2", status=1).stdout
    recovers(ib, "mend")


def test_faults_of_one_link_add_up(paused):
    for fault in ("degrade h03 --width 1x", "degrade h03 --speed SDR", "stuck h03 init"):
        paused.cli(f"link {fault}")
    assert "is in Init, runs at only 1xSDR" in problems(paused)
    paused.cli("link flap h04")
    assert "smaller steps" in paused.cli("clock advance 365d", status=1).stderr


def test_a_node_that_answers_nothing(ib):
    lid = ib.lid("host6")
    ib.cli("node mute host6")
    assert ib.query("smpquery -D portinfo 0,1,5,3 2")["LinkState"] == "Active"
    assert "failed" in ib.fails(f"smpquery -t 20 nodeinfo {lid}")
    assert "host6" not in ib.attempt("ibhosts -t 20").stdout
    recovers(ib, "node on host6")
    ib.run(f"smpquery nodeinfo {lid}")


def test_a_node_that_answers_late(ib):
    lid = ib.lid("host6")
    ib.cli("node slow host6 400ms")
    ib.fails(f"smpquery -t 20 nodeinfo {lid}")
    for query in (f"smpquery -t 5000 nodeinfo {lid}", "smpquery -t 5000 -D nodeinfo 0,1,5,3,2",
                  f"perfquery -t 5000 {lid}"):
        begun = time.monotonic()
        ib.run(query)
        assert time.monotonic() - begun >= 0.4
    recovers(ib, "node on host6")


def test_one_attribute_is_lost(ib):
    ib.cli("node mute leaf2 --only NodeDescription")
    ib.fails("smpquery -t 20 -D nodedesc 0,1,5,3")
    ib.run("smpquery -D nodeinfo 0,1,5,3")
    recovers(ib, "node on leaf2")


def test_counters_without_an_agent(ib):
    read = "cat /sys/class/infiniband/mlx5_0/ports/1/counters/port_xmit_data"
    ib.cli("node mute host6 --only pma")
    assert ib.run(read, "host6") == "N/A (no PMA)\n"
    ib.fails("perfquery -t 20", "host6")
    assert ib.query("ibstat", "host6")["State"] == "Active"
    recovers(ib, "node on host6")
    assert int(ib.run(read, "host6")) > 0


@pytest.mark.parametrize("state, shown", [("polling", ("Down", "Polling")),
                                          ("init", ("Initializing", "LinkUp"))])
def test_a_stuck_port(ib, state, shown):
    settle(ib, f"link stuck host6 {state}")
    port = ib.query("ibstat", "host6")
    assert (port["State"], port["Physical state"]) == shown
    recovers(ib, "link up host6")


def test_an_adapter_vanishes_under_programs(up, tmp_path):
    fabric = up("rail:4,rails=2", "--sm opensm", "host3")
    watcher = fabric.start("timeout 30 stdbuf -oL ibv_asyncwatch -d mlx5_0")
    servers = [fabric.start(command) for command in ("ibping -S -C mlx5_0",
                                                     "cat /dev/infiniband/umad0")]
    keeper = subprocess.Popen([FAUXFAB, "sysfs", "--name", fabric.name, "--host=host3", "sys"],
                              cwd=tmp_path, stderr=subprocess.PIPE)
    fabric.children.append(keeper)
    keeper.stderr.readline()
    watcher.stdout.readline()
    eventually(lambda: all("fauxfab-umad" in Path(f"/proc/{server.pid}/maps").read_text()
                           for server in servers))
    fabric.cli(["node", "off", "host3 mlx5_0"])
    assert any("DEVICE_FATAL" in line for line in watcher.stdout)
    assert [server.wait(20) for server in servers][1] == 1
    assert fabric.run("ibstat -l") == "mlx5_1\n"
    assert "mlx5_0" not in fabric.run("ibv_devices") + fabric.run("rdma dev")
    assert fabric.run("ls /dev/infiniband").split() == ["issm1", "rdma_cm", "umad1", "uverbs1"]
    eventually(lambda: not Path(tmp_path, "sys/class/infiniband/mlx5_0").exists())
    settle(fabric, ["node", "on", "host3 mlx5_0"])
    assert fabric.query("ibstat mlx5_0")["State"] == "Active"
    state = Path(tmp_path, "sys/class/infiniband/mlx5_0/ports/1/state")
    eventually(lambda: state.exists() and "ACTIVE" in state.read_text())


def test_a_duplicate_guid(ib):
    guid = ib.query("ibstat", "host2")["Node GUID"]
    ib.cli("node guid host6 host2")
    assert ib.query("smpquery -D nodeinfo 0,1,5,3,2")["Guid"] == guid
    eventually(lambda: "duplicated node GUID" in ib.sm_log())
    recovers(ib, "node on H-0002c90300100030")


def test_a_new_guid_bounces_each_link_once(up):
    fabric = up("star:4,radix=8")
    fabric.cli("link connect switch1:7 switch1:8")
    fabric.cli("node guid switch1 0x1234")
    for port in (1, 7, 8):
        assert fabric.cli(f"counter get switch1:{port} LinkDownedCounter").stdout.strip() == "1"


def test_a_loopback_plug(ib):
    settle(ib, "link loopback spine1:8", "link loopback host6")
    assert re.search(r'LinkUp.* 8\[ \] "spine1"', link_line(ib, "spine1", 8))
    assert "host6" in ib.run("smpquery -D nodedesc 0,1", "host6")
    assert problems(ib).count("is a loopback plug") == 2
    recovers(ib, "mend")


def test_ethernet_beside_infiniband(up):
    fabric = up("fattree:250", "--with-roce --sm opensm", "host2")
    layers = re.findall(r"Link layer: (\w+)", fabric.run("ibstat"))
    assert sorted(layers) == ["Ethernet", "InfiniBand"]
    assert fabric.run("ibhosts -C mlx5_0").count("\n") == 250
    assert "hns" not in fabric.run("saquery -C mlx5_0")
    for device, gid in (("hns_0", "-g 1"), ("mlx5_0", "")):
        pingpong(fabric, f"-d {device} {gid}")
    assert "ethernet-spine" in fabric.cli(["trace", "host2 hns_0", "host250 hns_0"]).stdout
    assert "mlx5_0" in fabric.json("link down host4")["port"]
    assert "Ethernet" in fabric.cli(["trace", "host2 hns_0", "host3"], status=1).stderr


def pingpong(fabric, options):
    command = f"ibv_rc_pingpong -n 10 -p {free_port()} {options}"
    server = fabric.start(command, "host250")
    eventually(lambda: fabric.attempt(f"{command} 127.0.0.1").returncode == 0)
    assert server.wait() == 0


@pytest.fixture(scope="module")
def opa():
    with Fabric(TREE, QUICK, "host1") as fabric:
        fabric.lids = lids(fabric)
        yield fabric


@pytest.mark.parametrize("fault, host, tool, sign", [
    ("link connect host6 leaf3:1", "host6", "opaportinfo", "NeighborPortNum: 1"),
    ("link stuck host6 polling", "host6", "opainfo", "PhysicalState: Polling"),
    ("link stuck host6 init", "host6", "opainfo", "Init (LinkUp)"),
    ("link degrade host6 --width 2x", "host6", "opainfo", "LinkWidth Act: 2"),
    ("link errors host6 1000/s", "host6", "opainfo", "Link Quality: 2"),
    ("link flap host6 --count 1 --down 1s", "host6", "opainfo", "Offline"),
    ("link loopback spine1:8", "host1", "opasmaquery -o desc 1 5 8", "spine1"),
    ("node off spine1", "host1", "opareport -q -o links", "18 Links in Fabric"),
    ("node off host6", "host1", "opareport -q -o lids", "16 LID(s) in Fabric"),
    ("node mute host6", "host1", "opasmaquery -o desc 1 5 3 2", "FTIMEOUT"),
    ("node slow host6 100ms", "host1", "opasmaquery -o desc 1 5 3 2", "host6"),
    ("node guid host6 host2", "host6", "opainfo", "0x0011750300100010"),
])
def test_on_omni_path(opa, fault, host, tool, sign):
    def is_seen():
        done = opa.attempt(tool, host)
        return says(done.stdout + done.stderr, sign)

    opa.cli(fault)
    try:
        eventually(is_seen)
    finally:
        recovers(opa, "mend")
    assert port_status(opa, opa.lids["host6 hfi1_0"])["Link Qual Indicator"] == 5


@pytest.mark.parametrize("fault, sign", [
    ("node off leaf2", "PORT_DOWN"), ("node off host6", "No IB devices"),
    ("link stuck host6 polling", "PORT_DOWN"), ("link flap host6 --down 4s", "PORT_DOWN"),
    ("link degrade host6 --width 1x", "active_width: 1X"),
    ("link connect host6 leaf3:1", "PORT_ACTIVE"), ("link loopback leaf2:2", "PORT_DOWN"),
])
def test_on_roce(up, fault, sign):
    fabric = up(TREE, "--device hns")
    fabric.cli(fault)
    done = fabric.attempt("ibv_devinfo -v", "host6")
    assert says(done.stdout + done.stderr, sign)
    fabric.cli("trace host1 host6", status=sign in ("PORT_DOWN", "No IB devices"))
    recovers(fabric, "mend")


@pytest.mark.parametrize("command, message", [
    ("link errors host2 fast", "100/s"), ("link flap host2 --every 1s --down 2s", "longer than"),
    ("link stuck host2 armed", "polling or init"), ("node mute host2 --only x", "PortInfo"),
    ("link connect leaf1:0 host2", "port 0"), ("node slow host2 3", "unit"),
    ("node guid host2 nobody", "no node is called"), ("trace host1", "FROM and TO"),
])
def test_bad_faults_change_nothing(up, command, message):
    fabric = up(TREE)
    assert message in fabric.cli(command, status=None).stderr
    assert fabric.json("status")["problems"] == fabric.json("events") == []
