"""Omni-Path's agents, through the stock tools and under each manager."""
import re

import pytest

from harness import Fabric, eventually
from opa import QUICK, counts, lids, port_status, says


@pytest.fixture(scope="module", params=[QUICK, "--device hfi1"], ids=["opafm", "builtin"])
def opa(request, tmp_path_factory):
    """Each test that changes something has hosts of its own for that."""
    with Fabric("fattree:96", request.param, "host1", tmp_path_factory.mktemp("opa")) as fabric:
        fabric.lids = {name.split()[0]: lid for name, lid in lids(fabric).items()}
        fabric.data_vls = 1 if request.param == QUICK else 8
        fabric.cli("clock pause")
        yield fabric


def sma(fabric, node, query):
    return fabric.run(f"opasmaquery -l {fabric.lids[node]} -o {query}")


def shows(fabric, host, *phrases):
    eventually(lambda: says(fabric.run("opaportinfo -h 1 -p 1", host), *phrases), 40)


def test_local_ports(opa):
    assert says(opa.run("opainfo", "host9"), "PortState: Active", "LinkSpeed Act: 25Gb",
                "LinkWidth Act: 4", f"LID: {opa.lids['host9']:#010x}", "QSFP Copper",
                "Link Quality: 5")
    shows(opa, "host30", "NeighborNodeType: Switch", "NeighborPortNum: 6", "NeighborNormal: True",
          "IsSMConfigurationStarted: True", "00:10240", "15: 2048",
          f"VLs Active: {opa.data_vls}+1")


def test_only_the_vls_in_use_have_credits(opa):
    """The built-in manager shares all that VL 15 leaves."""
    assert says(sma(opa, "host2", "bfrctrl"), f"VL 1 : D: 0, S: {1904 if opa.data_vls > 1 else 0}",
                "VL 8 : D: 0, S: 0")


def test_routes_of_each_kind(opa):
    for route in (f"-l {opa.lids['host30']}", "1 25 13 6", f"-l {opa.lids['leaf2']} 6"):
        assert "host30 hfi1_0" in opa.run(f"opasmaquery -o desc {route}")


@pytest.mark.parametrize("node, query, phrases", [
    ("host2", "nodeinfo", ["Type: FI", "PartitionCap: 16", "VendorID: 0x1175 DeviceId: 0x24f0"]),
    ("host2", "pstateinfo", ["PortState: Active PhysState: LinkUp", "ActTx: 4 Rx: 4"]),
    ("host2", "pkey", ["0- 7: 0x8001 0x7fff 0xffff 0x0000"]),
    ("host2", "slsc", ["31 SC: 00"]),
    ("host2", "scsl", ["31 SL: 00"]),
    ("host2", "scvlt", ["VLT: 00 01 02 03 04 05 06 07"]),
    ("host2", "scvlnt", ["VLNT: 00 01 02 03 04 05 06 07"]),
    ("host2", "vlarb", ["Low Priority", "Preemption Matrix"]),
    ("host2", "conginfo", ["Control Table Capacity: 31", "Congestion Log Size: 96"]),
    ("host2", "hficonglog", ["LogType: HFI", "Log Events: 0"]),
    ("leaf1", "swinfo", ["LinearFDBTop: 0x00000066", "PartEnfCap: 32"]),
    ("leaf1", "linfdb", ["LID 0x00000001 -> Port 1 "]),
    ("leaf1", "scsc -m 1,2", ["1 , 2 |SC':00"]),
    ("leaf1", "cableinfo -m 1", ["QSFP28"]),
])
def test_subnet_attributes(opa, node, query, phrases):
    assert says(sma(opa, node, query), *phrases)


def test_records(opa):
    host, leaf = opa.lids["host2"], opa.lids["leaf1"]
    for query, phrase in ((f"path -l {host}", f"SLID: 0x0001 DLID: {host:#06x}"),
                          (f"link -l {host}", f"-> {leaf:#010x} Port: 1 -> 2"),
                          (f"portinfo -l {host}", f"BaseLID: {host:#010x}"),
                          (f"swinfo -l {leaf}", "MCFDBCap: 8192"), ("sminfo", "State: Master")):
        assert says(opa.run(f"opasaquery -o {query}"), phrase)


def test_configuring_a_port(opa):
    def configure(arguments):
        opa.run(f"opaportconfig -l {opa.lids['leaf1']} -m 10 {arguments}")

    configure("ledon")
    assert says(sma(opa, "leaf1", "ledinfo -m 10"), "LedInfo: 1")
    configure("disable")
    shows(opa, "host10", "PortState: Down", "PhysicalState: Polling")
    configure("enable")
    shows(opa, "host10", "PortState: Active")
    configure("bounce")
    eventually(lambda: opa.counter("host10", "LinkDowned") == 2)
    shows(opa, "host10", "PortState: Active")


def test_configuring_an_adapter(opa):
    def configure(arguments):
        return opa.attempt(f"opaportconfig -h 1 -p 1 {arguments}", "host11")

    configure("-w 2")
    shows(opa, "host11", "LinkWidth Act: 2 En: 2")
    configure("-w 0xf -s 2")
    shows(opa, "host11", "LinkWidth Act: 4 En: 1,2,3,4", "PortState: Active")
    assert "Invalid Attribute" in configure("-S 2").stderr
    configure("disable")
    shows(opa, "host11", "PhysicalState: Disabled", "OfflineDisabledReason: SMA disabled")
    configure("enable")
    shows(opa, "host11", "PortState: Active")


def test_lanes_lost_while_up(opa):
    opa.cli("link degrade host12 --width 3x --live")
    assert says(opa.run("opainfo", "host12"), "PortState: Active", "ActTx: 3 Rx: 3")
    assert "host12 hfi1_0" in opa.run("opareport -q -m -o slowlinks")


def test_a_host_that_may_not_manage(opa):
    opa.cli("link management host13 off")
    shows(opa, "host13", "PortState: Active", "MgmtAllowed: No")
    assert "0xffff" not in sma(opa, "host13", "pkey")
    assert says(opa.run("opainfo", "host13"), "Mgmt: False", "Link Quality: 5")
    opa.fails(f"opasmaquery -o desc -l {opa.lids['host2']}", "host13")
    assert port_status(opa, opa.lids["host13"])["Link Downed"] == 1
    assert "host2 hfi1_0" in opa.run(f"opasaquery -o desc -l {opa.lids['host2']}", "host13")


def test_traffic_counts_in_flits(opa):
    for source in ("host14", "host15"):
        opa.send(source, "host16")
    opa.cli("clock advance 1s")
    opa.cli("traffic stop all")
    sent, got = (port_status(opa, opa.lids[host], options="-w 0x1")
                 for host in ("host14", "host16"))
    assert sent["Xmit Data"] == pytest.approx(50e9 / 64, rel=0.01)
    assert got["Rcv Data"] == pytest.approx(100e9 / 64, rel=0.01)
    assert sent["Xmit Wait"] == pytest.approx(50e9 / 64, rel=0.05)


def test_counters_are_read_and_cleared(opa):
    def query(what):
        return counts(opa.run(f"opapmaquery -l {opa.lids['host17']} -n 0x2 -o {what}"))

    for name, value in (("RcvErrors", 5), ("UncorrectableErrors", 300), ("XmitDiscards", 7)):
        opa.cli(f"counter set host17 {name} {value}")
    errors = query("geterrorcounters")
    assert (errors["Rcv Errors"], errors["Uncorrectable Errors"]) == (5, 255)
    assert query("getdatacounters")["Error Counter Summary"] == 5 + 255 + 7
    query("clearportstatus -e 0x400")
    errors = port_status(opa, opa.lids["host17"])
    assert (errors["Rcv Errors"], errors["Xmit Discards"]) == (0, 7)


def test_errors_are_reported_without_a_performance_manager(opa):
    for port in ("host18", "leaf3:2"):
        opa.cli(f"counter set {port} RcvErrors 77")
    assert opa.run("opareport -q -M -o errors").count("RcvErrors: 77 Exceeds") == 2


@pytest.mark.parametrize("device, port_wait", [("hfi1", 2000), ("hfi1-a0", 1000)])
def test_wait_cycles_become_flit_times(up, device, port_wait):
    fabric = up("fattree:4", f"--device {device}", "host2")
    fabric.cli("counter add host2 VLWaitCycles0 1000")
    text = fabric.run("opapmaquery -o getportstatus -m 1 -w 0x1")
    assert re.findall(r"Xmit Wait +(\d+)", text) == [str(port_wait), "2000"]


def test_lids_beyond_sixteen_bits(up):
    fabric = up("fattree:96", "--device hfi1 --sm-arg=--first-lid=0x10000", "host1")
    name = {lid: name for name, lid in lids(fabric).items()}[0x10025]
    assert name in fabric.run("opasmaquery -o desc -l 0x10025")
    assert port_status(fabric, 0x10025)["Link Qual Indicator"] == 5


def test_sysfs(opa):
    def read(name):
        return opa.run(f"cat /sys/class/infiniband/hfi1_0/{name}").strip()

    assert (read("ports/1/rate"), read("ports/1/vl2mtu/0")) == ("100 Gb/sec (4X EDR)", "10240")
    assert (read("ports/1/sl2sc/0"), read("ports/1/sc2vl/15")) == ("0", "15")
    assert read("device/device") == "0x24f0"
