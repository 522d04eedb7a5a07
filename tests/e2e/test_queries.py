"""smpquery, saquery and osmtest. A number in a name is a row of docs/tools.md."""
import re

import pytest


def test_24_node_info(managed):
    info = managed.query("smpquery nodeinfo 19")
    assert (info["NodeType"], info["VendorId"], info["DevId"], info["PortGuid"]) == (
        "Channel Adapter", "0x0002c9", "0x101b", "0x0000000000100019")


@pytest.mark.parametrize("address", ["nodedesc 19", "-D nodedesc 0,1,5,7,1", "-G nodedesc 0x100019",
                                     "-c nodedesc 4 0,1", "-c nodedesc 2 0,5,7,1"])
def test_25_34_every_way_to_address(managed, address):
    assert managed.query(f"smpquery {address}")["Node Description"] == "h13"


def test_25_smpdump(managed):
    assert managed.run("smpdump 19 0x10").startswith("6831 3300 0000")


def test_26_port_info(matrix):
    info = matrix.query("smpquery portinfo 19 1")
    expected = {"Lid": "19", "SMLid": "1", "LinkState": "Active", "SubnetTimeout": "18",
                "MkeyLeasePeriod": "0", "MtuCap": "4096", "NeighborMTU": "4096",
                "LinkWidthActive": "4X", "LinkSpeedExtActive": "53.125 Gbps"}
    assert {name: info[name] for name in expected} == expected


def test_27_fec(managed):
    assert int(managed.query("smpquery PIE 19 1")["FECModeActive"], 0) == 4


def test_28_switch_info(managed):
    info = managed.query("smpquery switchinfo 2")
    assert (info["LinearFdbTop"], info["PartEnforceCap"], info["InboundPartEnf"]) == (
        "23", "32", "1")
    assert (info["EnhancedPort0"], managed.query("smpquery si 8")["EnhancedPort0"]) == ("0", "1")


def test_29_to_33_tables(managed):
    assert re.search(r"0: 0xffff 0x0000", managed.run("smpquery pkeys 19"))
    assert managed.run("smpquery sl2vl 2 1").count("| 0| 1| 2| 3| 4| 5| 6| 7| 0|") == 13
    assert managed.run("smpquery vlarb 2 1").count("WEIGHT") == 2
    assert re.search(r"0: 0x0000000000100019 0x0+\n", managed.run("smpquery guidinfo 19"))
    assert managed.query("smpquery mepi 2 1")["LinkSpeedActive"] == "0x00"


def test_an_attribute_that_the_device_lacks_is_refused(managed):
    assert "status 0xc" in managed.fails("smpquery -e switchinfo 19")
    assert "status 0x1c" in managed.fails("smpquery -e portinfo 2 13")


def test_35_class_port_info(managed):
    assert managed.query("saquery -c")["Class version"] == "2"


@pytest.mark.parametrize("query, count", [
    ("NR 19", 1), ("PIR 19/1", 1), ("LR 19", 1), ("GIR 19/0", 1), ("SWIR 2", 1), ("LFTR 2", 1),
    ("SL2VL 2/1/2", 1), ("VLAR 19", 4), ("--smkey 1 PKTR 21", 4), ("--src-to-dst 5:19", 1),
    ("-s", 1), ("SMIR", 1), ("-g", 1), ("SWIR", 6), ("IIR", 0), ("SR", 0), ("MFTR", 0),
    ("NR", 23), ("PIR", 95), ("LR", 66), ("-p", 23 * 23), ("LFTR", 6), ("SL2VL 2", 13 * 13),
    ("--src-to-dst h02:h13", 1),
])
def test_36_to_45_whole_tables(matrix, query, count):
    assert len(re.findall(r"^\S.* dump:", matrix.run(f"saquery {query}"), re.M)) == count


def test_39_44_names(managed):
    assert managed.run("saquery -D").count('"h') == 17
    assert managed.run("saquery -l h13").strip() == "19"
    assert managed.run("saquery -O 19").strip() == "h13"


def test_46_inventory(own):
    own.run("osmtest -f c")
    inventory = (own.cwd / "osmtest.dat").read_text()
    assert [inventory.count(f"DEFINE_{kind}") for kind in ("NODE", "PORT", "PATH")] == [
        23, 95, 23 * 23]


@pytest.mark.parametrize("flow", "avsmeq")
def test_47_to_52_osmtest(own, flow):
    own.run("osmtest -f c")
    assert re.search(r'OSMTEST: TEST ".*" PASS', own.run(f"osmtest -f {flow}"))
