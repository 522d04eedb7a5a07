"""OpenSM's features. A number in a name is a row of docs/tools.md."""
import os
import re
import signal

import pytest

from harness import MATRIX, eventually

PARTITIONS = """
Default=0x7fff : ALL=limited, SELF=full;
Blue=0x1 : 0x100003=full, 0x100019=full;
Red=0x2 : 0x10001b=full, 0x10001d=full;
"""


@pytest.fixture
def partitioned(configured, tmp_path):
    (tmp_path / "partitions.conf").write_text(PARTITIONS)
    return configured([], "-P", "partitions.conf")


def test_64_partitions(partitioned):
    assert re.search(r"0: 0x7fff 0x8001 0x0000", partitioned.run("smpquery pkeys 19"))
    assert partitioned.query("saquery --src-to-dst 5:19")["pkey"] == "0x8001"
    assert "PathRecord" not in partitioned.run("saquery --src-to-dst 5:20")


def test_65_limited_members_cannot_talk(partitioned):
    partitioned.fails("perfquery -t 20 20 1")
    assert partitioned.query("smpquery portinfo 20 1")["PkeyViolations"] != "0"
    assert partitioned.query("smpquery portinfo 4 2")["PartEnforceInb"] == "1"
    eventually(lambda: "num:257" in partitioned.sm_log())
    assert "PortXmitData" in partitioned.run("perfquery 20 1", "h01")


def test_66_67_qos(configured):
    fabric = configured(["qos TRUE", "qos_high_limit 6", "sm_sl 1", "qos_vlarb_low 0:8,1:64",
                         "qos_sl2vl 1,0,3,2,5,4,7,6,1,0,3,2,5,4,7,6"])
    assert fabric.run("smpquery sl2vl 2 1").count("| 1| 0| 3| 2| 5| 4| 7| 6| 1|") == 13
    assert "WEIGHT: |0x8 |0x40|0x0 |" in fabric.run("smpquery vlarb 2 1")
    info = fabric.query("smpquery portinfo 19 1")
    assert (info["VLHighLimit"], info["SMSL"]) == ("6", "1")


def test_68_m_key(configured):
    fabric = configured(["m_key 0x1234", "m_key_protection_level 2"])
    fabric.fails("smpquery -t 20 -y 0x9999 nd 19")
    info = fabric.query("smpquery -y 0x1234 -K portinfo 19 1")
    assert (int(info["Mkey"], 0), info["ProtectBits"]) == (0x1234, "2")
    assert info["MkeyViolations"] != "0"
    eventually(lambda: "num:256" in fabric.sm_log())


def test_68_m_key_by_hand(own):
    own.run("ibportstate 20 1 mkey 0x55 mkeyprot 1")
    assert int(own.query("smpquery -K portinfo 20 1")["Mkey"], 0) == 0
    assert int(own.query("smpquery -K -y 0x55 portinfo 20 1")["Mkey"], 0) == 0x55


def test_69_lmc(configured):
    fabric = configured(["lmc 2"])
    source, target = (int(fabric.query("ibstat", host)["Base lid"]) for host in ("h02", "h13"))
    routes = [fabric.run(f"ibtracert {source} {target + bits}") for bits in range(4)]
    assert all(route.endswith(f'lid {target}-{target + 3} "h13"\n') for route in routes)
    assert len(set(routes)) == 4


class Managers:
    """Two OpenSMs of the user's own, which poll each other often."""

    def __init__(self, fabric):
        self.fabric = fabric
        (fabric.cwd / "quick.conf").write_text("sminfo_polling_timeout 200\n"
                                               "polling_retry_number 2\n")
        self.first = self.start("h01", 10)
        self.await_state(1, "MASTER")
        self.start("h13", 5)
        self.await_state(19, "STANDBY")

    def start(self, host, priority):
        folder = self.fabric.cwd / host
        folder.mkdir(exist_ok=True)
        return self.fabric.start(f"opensm -F quick.conf -f {folder}/log -p {priority}", host,
                                 env=dict(os.environ, OSM_CACHE_DIR=folder, OSM_TMP_DIR=folder))

    def await_state(self, lid, state):
        eventually(lambda: state in self.fabric.attempt(f"sminfo -t 50 {lid}").stdout, 40)

    def await_master(self, lid):
        self.await_state(lid, "MASTER")
        eventually(lambda: self.fabric.query("ibstat")["SM lid"] == str(lid))


def test_70_71_72_failover_and_handover(up):
    managers = Managers(up(MATRIX, "--sm none", "h02"))
    managers.first.kill()
    managers.await_master(19)
    managers.start("h01", 10)
    managers.await_master(1)
    managers.await_state(19, "STANDBY")


def test_73_failover_from_a_frozen_master(up):
    managers = Managers(up(MATRIX, "--sm none", "h02"))
    managers.first.send_signal(signal.SIGSTOP)
    managers.await_master(19)
    eventually(lambda: managers.fabric.attempt("saquery NR").stdout.count("dump:") == 23)


def test_74_performance_manager(configured):
    fabric = configured(["perfmgr TRUE", "perfmgr_sweep_time_s 1"])
    fabric.cli("counter set leaf2:3 SymbolErrorCounter 60000")
    eventually(lambda: "SymbolErrorCounter : 60000" in fabric.sm_log())
    eventually(lambda: fabric.counter("leaf2:3", "SymbolErrorCounter") == 0)


def test_a_new_description_reaches_the_manager(own):
    own.run(["sh", "-c", "printf renamed >/sys/class/infiniband/mlx5_0/node_desc"], "h13")
    assert own.query("smpquery nodedesc 19")["Node Description"] == "renamed"
    eventually(lambda: own.run("saquery -O 19").strip() == "renamed")


def test_a_new_system_guid_raises_its_trap(own):
    own.cli("node system-guid h13 0xabcd")
    eventually(lambda: "num:145" in own.sm_log())
    assert int(own.query("smpquery nodeinfo 19")["SystemGuid"], 0) == 0xabcd
