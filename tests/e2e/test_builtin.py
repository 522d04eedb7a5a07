"""The built-in manager as programs see it. The stock tools' own tests run under it too."""
import os
import re
import struct
import subprocess

import pytest

from harness import DATA, MATRIX, eventually, fields, guest_command
from topology import facts
from umad import GET, PERFORMANCE, SA, SET, client, mad


@pytest.fixture
def fabric(up):
    return up(MATRIX, host="h02")


@pytest.mark.parametrize("query", [
    "NR", "NR 19", "NR 99", "-D", "-L", "-U h13", "-G h13", "--src-to-dst 5:19",
    "--src-to-dst 5:99", "--sgid-to-dgid fe80::10:3-fe80::10:19",
    "-p --slid 5 --mtu 4 --rate 7 --dlid 19", "-p --slid 5",
    "-p --slid 5 --dlid 19 --pkey 0x8001", "-g", "MCMR --mlid 0xc001",
    "PR --dgid ff12:401b:ffff::ffff:ffff", "PR --dgid ff12:401b:ffff::7",
    "PR --slid 5 --dgid fe80::9", "PR --slid 5 --sgid fe80::10:19", "PR --slid 5 --dlid 5",
    "LR", "LR 19", "LR 2/3", "LR 2/5 7/1", "LR 2/5 8/1", "SWIR 19", "PKTR 19", "--smkey 1 PKTR",
    "--smkey 1 PKTR 19/1/1", "--smkey 1 PKTR 2/3", "LFTR 19", "LFTR 2/1",
])
def test_the_sa_answers_as_opensm_does(matrix, fabric, query):
    def records(of):
        done = of.attempt(f"saquery {query}")
        text = re.sub(r"\t+(pkt_life|port_num|mtu|rate)\..*\n" if query == "-p --slid 5" else
                      r"\t+port_num\..*\n", "", done.stdout)
        return done.returncode, sorted(re.split(r"(?m)^(?=\S| +\d)", text))
    assert records(fabric) == records(matrix)


def test_paths_with_lmc_are_opensms(up, tmp_path):
    (tmp_path / "net").write_text('Switch 8 "s" # lid 1\n' + "".join(
        f'Ca 1 "h{port}"\n[1] "s"[{port}] # lid {4 * port} lmc 1\n' for port in (1, 2)))
    answers = [re.findall(r"(?:lid|preference)\.+(\w+)", up("net", manager).run(
        "saquery --sgid-to-dgid fe80::10:1-fe80::10:3"))
        for manager in ("", "--sm opensm --sm-arg=--lmc=1")]
    assert answers[0] == answers[1] and len(answers[0]) == 12


def test_a_gid_follows_its_guid(up):
    fabric = up("star:2")

    def leads_somewhere(guid):
        return "PathRecord" in fabric.attempt(f"saquery PR --slid 1 --dgid fe80::{guid}").stdout

    assert leads_somewhere("2:c903:10:11")
    fabric.cli("node guid host2 0x1230")
    fabric.cli("wait")
    assert leads_somewhere("1231") and not leads_somewhere("2:c903:10:11")


def test_a_class_without_rmpp_needs_an_agent_without(fabric):
    fabric.run(guest_command(send_performance_get_as_sa))


def send_performance_get_as_sa():
    file, agent = client(SA, version=2, rmpp=1)
    with pytest.raises(OSError, match="Invalid"):
        file.send(agent, mad(PERFORMANCE, GET, 1), 5)


def test_port_records(fabric):
    assert fabric.run("saquery PIR").count("PortInfoRecord") == 95
    assert fabric.query("saquery PIR 19/1")["LinkState"] == "Active"
    master = re.search(r"sm lid (\d+) .* SMINFO_MASTER", fabric.run("sminfo"))[1]
    assert fabric.query("saquery -s")["base_lid"] == fabric.query("ibstat")["SM lid"] == master
    assert "MASTER" in fabric.run("sminfo -D 0,1")


def test_switch_and_manager_records(fabric):
    assert fabric.run("saquery SWIR").count("SwitchInfoRecord") == 6
    assert int(fabric.query("saquery SWIR 2")["LinearFDBTop"], 0) == 23
    manager = re.search(r"sm lid (\d+) sm guid (\w+)", fabric.run("sminfo"))
    record = fabric.query("saquery SMIR")
    assert (record["LID"], int(record["GUID"], 0)) == (manager[1], int(manager[2], 0))


def test_forwarding_table_records_are_the_switchs_own(fabric):
    routes = re.findall(r"(?m)^0x(\w{4}) (\d+)", fabric.run("ibroute 2"))
    records = re.findall(r"(?m)^\s+(\d+)\t(?!255)(\d+)$", fabric.run("saquery LFTR 2/0"))
    assert len(routes) == 23
    assert records == [(str(int(lid, 16)), str(int(port))) for lid, port in routes]


def test_other_records_are_unsupported(fabric):
    assert "not supported" in fabric.fails("saquery GIR")


def test_a_path_has_the_rate_of_its_slowest_link(up):
    fabric = up(DATA / "quirks.ibnd")
    rates = [fabric.query(f"saquery --src-to-dst 11:{lid}")["rate"] for lid in (42, 12, 13, 16, 14)]
    assert rates == ["0x95", "0x90", "0x87", "0x88", "0x82"]  # 400, 100, 40, 60 and 2.5 Gb/s


def test_too_large_a_table_is_refused(up):
    assert "NO_RESOURCES" in up("fattree:2000").fails("saquery -p")


def test_valid_lids_are_kept_and_others_assigned(up, tmp_path):
    lids = ["7", "7", "0", "65535", "1", "9 lmc 1", "4 lmc 2"]
    (tmp_path / "net").write_text('Switch 8 "s" # lid 300\n' + "".join(
        f'Ca 1 "h{port}"\n[1] "s"[{port}] # lid {lid}\n' for port, lid in enumerate(lids, 1)))
    ports = facts(up("net").run("ibnetdiscover")).ports
    assert [(ports[end]["lid"], ports[end]["lmc"]) for end in sorted(ports)] == [
        (7, 0), (2, 0), (3, 0), (4, 0), (1, 0), (8, 1), (12, 2)]


def test_each_island_has_a_manager(fabric):
    for port in range(5, 9):
        fabric.cli(f"link down leaf1:{port}")
    assert [fabric.run("saquery NR", host).count("dump:") for host in ("h02", "h13")] == [5, 18]
    fabric.cli("link up leaf1:7")
    assert [fabric.run("saquery -s", host).count("dump:") for host in ("h02", "h13")] == [1, 1]


def test_it_follows_changes_made_with_the_tools(fabric):
    fabric.run("ibportstate 4 1 reset")
    fabric.wait_active()
    fabric.run("ibportstate -D 0,1,5,7,1 1 lid 77")
    assert fabric.query("smpquery nodedesc 77")["Node Description"] == "h13"
    assert "0x0013" not in fabric.run("ibroute 2")


@pytest.mark.parametrize("topology", ["pair", "fattree:16,radix=8"])
def test_it_steps_aside_for_opensm(up, tmp_path, topology):
    fabric = up(topology)
    fabric.start("opensm -F /dev/null -f log", env=dict(os.environ, OSM_CACHE_DIR=tmp_path))
    eventually(lambda: "GUIDInfo" in fabric.attempt("saquery -t 100 GIR", "host2").stdout)
    assert "sm lid 1 " in fabric.run("sminfo", "host2")
    assert fabric.json("status")["sm_state"] == "stepped aside"


GROUP = bytes.fromhex("ff12abcdffff00000000000000000001")
JOIN, CREATE = 0x10003, 0x130c7
DELETE = 0x15


def membership(number, method, components, state=1):
    """From one of h16's ports. Returns the status and the multicast LID."""
    port = f"/sys/class/infiniband/mlx5_0/ports/{number + 1}"
    gid, sm_lid = (open(f"{port}/{name}").read() for name in ("gids/0", "sm_lid"))
    record = GROUP + bytes.fromhex(gid.replace(":", "")) + struct.pack(">I4xH6xB", 7, 0xffff, state)
    file, agent = client(SA, number, version=2)
    answer = file.ask(agent, mad(SA, method, 0x38, version=2,
                                 body=bytes(24) + components.to_bytes(8, "big") + record),
                      int(sm_lid, 0))
    return answer.mad_status, answer.mad[92:94].hex()


def join_and_leave():
    def reaches():
        """Whether the second port's switch sends it the group, and ibtracert finds the way."""
        row = re.search(f"^0x{mlid}.*", os.popen("ibroute -M 6").read(), re.M)
        is_member = bool(row) and row[0][12 + 2 * 9:].startswith("x")
        trace = subprocess.run(f"ibtracert -m 0x{mlid} 22 23".split(), capture_output=True)
        # That of rdma-core 56 crashes on any fabric, and then the table has to do.
        return {is_member, is_member if trace.returncode < 0 else b"To ca" in trace.stdout}

    assert membership(0, SET, JOIN)[0] == 0x600
    status, mlid = membership(0, SET, CREATE)
    assert status == 0 and membership(1, SET, JOIN) == (0, mlid)
    eventually(lambda: reaches() == {True})
    mask = re.search(f"0x{mlid}\t(0x\\w+)", os.popen("saquery MFTR 6").read())[1]
    assert int(mask, 0) >> 9 & 1
    assert membership(1, DELETE, JOIN)[0] == 0
    assert membership(1, DELETE, JOIN)[0] == 0x200
    eventually(lambda: reaches() == {False})
    assert membership(0, DELETE, JOIN)[0] == 0
    assert membership(0, GET, 1)[0] == 0x300


@pytest.mark.parametrize("manager", ["builtin", "opensm"])
def test_multicast(up, manager):
    up(MATRIX, f"--sm {manager}").run(guest_command(join_and_leave), "h16")


def test_hosts_with_several_adapters(up):
    fabric = up(DATA / "quirks.ibnd")
    assert fabric.run("ibstat -l").split() == ["mlx5_0", "mlx5_1"], "node01 is the first real host"
    assert fabric.query("ibstat mlx5_1")["Rate"] == "100"
    assert fields(fabric.run("ibstat qib0 1", "node02"))["State"] == "Active"
    assert len(up("rail:2").run("ibstat -l", "host2").split()) == 8
