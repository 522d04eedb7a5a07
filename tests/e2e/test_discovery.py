"""Bring-up and discovery with the stock tools. A number in a name is a row of docs/tools.md."""
import re
import signal

import pytest

from harness import DATA, MATRIX, eventually, fields
from topology import facts

HOST_LIDS = [1, 5, *range(9, 24)]


@pytest.mark.parametrize("engine", ["ftree", "minhop", "updn", "dfsssp"])
def test_01_routing_engines(configured, tmp_path, engine):
    (tmp_path / "roots").write_text("0x200004\n0x200005\n")
    fabric = configured([], "-R", engine, "-a", "roots")
    assert f"{engine} tables configured on all switches" in fabric.sm_log()
    for lid in HOST_LIDS:
        assert f"lid {lid}-{lid} " in fabric.run(f"ibtracert 5 {lid}").splitlines()[-1]


def test_02_ibstat(matrix):
    port = matrix.query("ibstat")
    assert (port["State"], port["Rate"], port["Base lid"], port["SM lid"]) == (
        "Active", "200", "5", "1")
    assert port["Port GUID"] == "0x0000000000100003"


def test_02_rate_of_two_ndr_lanes(up):
    assert up("pair,speed=NDR,width=2x", "--sm none").query("ibstat")["Rate"] == "200"


def test_03_second_port(managed):
    assert managed.query("ibstat mlx5_0 2", "h16")["Base lid"] == "23"
    assert managed.query("smpquery -P 2 -D nodeinfo 0,2", "h16")["Guid"] == "0x0000000000200002"


def test_04_ibstatus(managed):
    port = managed.query("ibstatus")
    assert (port["state"], port["rate"]) == ("4: ACTIVE", "200 Gb/sec (4X HDR)")


def test_05_ibnetdiscover(managed):
    found = facts(managed.run("ibnetdiscover"))
    assert (len(found.nodes), len(found.links)) == (22, 33)
    assert set(found.links.values()) == {"4xHDR"}
    assert len(re.findall(r"^(CA|SW) .* - ", managed.run("ibnetdiscover -p"), re.M)) == 66


def test_06_cache_and_diff(managed):
    managed.run("ibnetdiscover --cache cache")
    assert not re.search("^[<>]", managed.run("ibnetdiscover --diff cache"), re.M)
    managed.run("ibcacheedit --switchguid 0x200000:0x2000ff cache edited")
    assert "S-00000000002000ff" in managed.run("ibnetdiscover --load-cache edited")


def test_07_dump_loads_again(matrix, up, tmp_path):
    dump = matrix.run("ibnetdiscover")
    (tmp_path / "dump").write_text(dump)
    assert facts(up("dump", "--sm opensm").run("ibnetdiscover")) == facts(dump)


def test_08_explicit_port_guid(up):
    fabric = up(DATA / "quirks.ibnd", "--sm none", "node01")
    assert fabric.query("ibstat mlx5_0 1")["Port GUID"] == "0x0000000000009999"


def test_09_node_lists(managed, up):
    counts = [len(managed.run(tool).splitlines())
              for tool in ("ibswitches", "ibhosts", "ibnodes", "ibrouters")]
    assert counts == [6, 16, 22, 0]
    assert '"gateway"' in up(DATA / "quirks.ibnd", "--sm none").run("ibrouters")


@pytest.mark.parametrize("options, count", [("", 66), ("-S 0x200000", 8), ("-D 0,1", 8)])
def test_10_11_12_iblinkinfo(managed, options, count):
    links = [line for line in managed.run(f"iblinkinfo {options}").splitlines() if "Active" in line]
    assert len(links) == count
    assert all(re.search(r"4X +53.125 Gbps .* \( \)$", line) for line in links)


def test_13_14_ibaddr_and_sminfo(matrix):
    assert matrix.run("ibaddr").split() == "GID fe80::10:3 LID start 0x5 end 0x5".split()
    assert re.search("sm lid 1 sm guid 0x100001, .* SMINFO_MASTER", matrix.run("sminfo"))


def test_15_ibroute(managed):
    table = managed.run("ibroute 2")
    assert "0x0005 002" in table and "23 valid lids" in table
    assert "0 valid mlids" in managed.run("ibroute -M 2")


def test_16_ibtracert(managed):
    hops = re.findall(r'-> .* "(\w+)"', managed.run("ibtracert 5 19"))
    assert [hop.rstrip("12") for hop in hops] == ["leaf", "spine", "leaf4", "h13"]


def test_17_dump_tables(managed):
    assert managed.run("dump_fts").count("23 valid lids") == 6
    assert managed.run("dump_lfts").count("23 valid lids") == 6
    assert managed.run("dump_mfts").count("valid mlids") == 6


def perl_tool(fabric, command):
    """These keep their cache in /var/cache, and have no option to move it."""
    tool, *arguments = command.split()
    return fabric.run(["perl", "-MIBswcountlimits", "-e", "$IBswcountlimits::cache_dir = '.';"
                       f"do '/usr/sbin/{tool}'; die $@ if $@", "--", *arguments])


def test_18_scripts(matrix):
    (matrix.cwd / "lfts").write_text(matrix.run("dump_fts"))
    matrix.run("ibnetdiscover --cache net.cache")
    assert "leaf1" in matrix.run("check_lft_balance -v -l lfts -i net.cache")
    assert perl_tool(matrix, "ibidsverify -R").strip() == ""
    assert "h03" in perl_tool(matrix, "ibfindnodesusing -R 0x200000 5")


def test_19_ibdiagnet(managed):
    report = managed.run("ibdiagnet -o .")
    assert "22 nodes (6 Switches & 16 CA-s) discovered" in report
    assert "No bad link were found" in report and "-E-" not in report


def test_20_ibdiagpath(matrix):
    """ibdiagpath 1.5.7 misreads tables on any fabric: see docs/tools.md."""
    report = matrix.run("ibdiagpath -d 1,5,7,1 -o .")
    assert [int(lid, 16) for lid in re.findall(r"To: +lid=(\w+)", report)] == [2, 7, 4, 19]

    (matrix.cwd / "lft.tcl").write_text("ibis_opts configure -log_file ibis.log\n"
                                        "ibis_init\nibis_set_port 0x0000000000100003\n"
                                        "smLftBlockMad getByDr {1} 0\n"
                                        "puts [smLftBlockMad dump]\nexit\n")
    label, *ports = matrix.run("ibis lft.tcl").split()
    assert label == "-lft" and int(ports[5], 16) == 2
    # The label shifts the list by one, so the tool follows the route to LID 18.
    assert re.findall(r"To: +lid=(\w+)", matrix.run("ibdiagpath -l 5,19 -o ."))[-1] == "0x0012"


def test_21_ibping(managed):
    managed.start("ibping -S", "h13")
    eventually(lambda: "1 received" in managed.attempt("ibping -t 50 -c 1 -f 19").stdout)
    assert "200 packets transmitted, 200 received" in managed.run("ibping -f -c 200 19")


def test_22_ibsysstat(managed):
    managed.start("ibsysstat -S", "h14")
    # Until the server listens the kernel answers "unsupported", which the tool takes for success.
    eventually(lambda: managed.attempt("ibsysstat -t 50 20 host").stdout.startswith("h14"))
    assert "succeeded" in managed.run("ibsysstat 20 ping")


def test_23_vendstat(managed):
    info = managed.query("vendstat -N 2")
    assert (info["hw_dev_id"], info["fw_version"]) == ("0xd2f0", "27.2012.1010")
    # These are for older chips. The tool refuses one, and the switch the other, at once.
    assert "Unsupported device ID 0xd2f0" in managed.fails("vendstat -w 2")
    assert "status 0xc" in managed.attempt("vendstat -e -i 2 1").stderr


def test_80_stopped_tools_hold_nothing(own):
    for number in range(20):
        tool = own.start("sh -c 'echo; exec ibping -f 19'")
        tool.stdout.readline()
        tool.send_signal([signal.SIGTERM, signal.SIGKILL, signal.SIGSTOP][number % 3])
    assert own.query("ibstat")["State"] == "Active"
    assert "MASTER" in own.run("sminfo")
    assert not list(own.cwd.iterdir())


def test_81_folder_that_cannot_be_written(up):
    assert fields(up(MATRIX, "--sm none").run("ibstat", cwd="/proc"))["State"] == "Initializing"
