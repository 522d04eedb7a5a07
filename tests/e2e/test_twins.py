"""A cluster's own dumps, with their state, and the names of what is in them."""
import json
import re
import shutil

import pytest

from harness import DATA, ROOT, eventually, fauxfab, numbers
from opa import counts
from test_topo import SAVINGS, convert

TWIN = ROOT / "examples/twin"
DB = (TWIN / "ibdiagnet2.db_csv").read_text()
NET_DUMP = (DATA / "quirks.net_dump").read_text()
LEAF1, LEAF2 = "S-0200fab000000300", "S-0200fab000000400"


def section(name, text=DB):
    return re.search(rf"(?s)START_{name}\n.*?END_{name}\n", text)[0]


def with_port(guid, number, **cells):
    """The file, with some cells of one row of PORTS changed."""
    header, *rows = section("PORTS").splitlines()[1:-1]
    row = next(row for row in rows if re.match(rf"0x\w*{guid},\w+,{number},", row))
    return DB.replace(row, ",".join(str(cells.get(column, cell)) for column, cell in
                                    zip(header.split(","), row.split(","))))


@pytest.fixture
def load(up, tmp_path):
    def start(text, options=""):
        (tmp_path / "dump").write_text(text)
        return up("dump", options)
    return start


def problems(fabric):
    return [problem["text"] for problem in fabric.json("status")["problems"]]


def summary(text):
    return json.loads(fauxfab("topo - --json", input=text).stdout)


def has(found, **wanted):
    assert {name: found.get(name) for name in wanted} == wanted


def test_the_tools_print_what_the_cluster_did(up):
    fabric = up(TWIN)
    assert (fabric.warnings, problems(fabric)) == ("", [])
    has(fabric.query("smpquery portinfo 25 1"), Lid="25", SMLid="21", CapMask="0xa751e848",
        VLCap="VL0-3", OperVLs="VL0-3", RoundTrip="140", CapabilityMask2="0x432",
        LinkSpeedSupported="2.5 Gbps", LinkSpeedActive="Extended speed",
        LinkSpeedExtActive="106.25 Gbps")
    has(fabric.query("smpquery portinfo 23 3"), VLCap="VL0-7", OperVLs="VL0-3", HoqLife="18")
    has(fabric.query("smpquery portinfo 23 0"), CapMask="0xe550c848", RespTimeVal="19",
        LinkWidthActive="undefined (0)")
    has(fabric.query("smpquery portinfo 21 0"), CapMask="0xe750d84a", LinkState="Active")
    has(fabric.query("smpquery switchinfo 21"), McastFdbCap="10240", LifeTime="19",
        EnhancedPort0="1")
    has(fabric.query("smpquery nodeinfo 21"), Revision="0x000000a1")
    assert "Firmware version: 28.39.1002" in fabric.run("ibstat")
    assert fabric.run("cat /sys/class/infiniband/mlx5_0/board_id") == "MT_0000000970\n"
    assert "MT_0000000579" in fabric.run("vendstat -N 23")
    assert re.search(r"\b32: 0x0000 0x0000 0x0012 ", fabric.run("smpquery pkeys 25"))


def test_verbs_gives_the_ports_own_limits(load):
    fabric = load(with_port("1100", 1, NMTU=4, CapMsk2="1074,4").replace(
        ",CapMsk2", ",CapMsk2,MTUCap"))
    shown = fabric.run("ibv_devinfo -v -d mlx5_0")
    assert re.search(r"max_mtu:\s+2048", shown) and re.search(r"max_vl_num:\s+4 ", shown)


def test_wide_counters_overrule_unless_they_are_absent(up):
    fabric = up(TWIN, host="elm3")
    has(numbers(fabric.run("perfquery 23 3")), LinkDownedCounter=2, SymbolErrorCounter=65535)
    has(fabric.json(f"counter get {LEAF1}:3"), SymbolErrorCounter=70123, PortXmitWait=5000000002)
    has(fabric.json("counter get elm2"), PortXmitData=910000000003, SymbolErrorCounter=4,
        PortXmitWait=1234, LinkDownedCounter=7, PortLoopingErrors=None)


def test_managers_are_where_they_were(up):
    fabric = up(TWIN)
    assert re.search("lid 21 .* priority 14 state 3", fabric.run("sminfo"))
    assert "priority 3 state 2" in fabric.run("sminfo 28")
    fabric.cli("node off spine1")
    assert re.search("lid 28 .* priority 3 state 3", fabric.run("sminfo"))
    assert re.search("lid 28 .* priority 3 state 3", up(TWIN, "--sm opensm").run("sminfo"))


def test_a_reboot_keeps_what_the_device_is(up):
    fabric = up(TWIN)
    before = fabric.run("smpquery portinfo 26 1")
    fabric.cli("node off elm2")
    fabric.cli("node on elm2")
    same = ["CapMask", "VLCap", "OperVLs", "LinkSpeedSupported", "Lid"]
    assert [re.search(f"{name}:.*", before)[0] in fabric.run("smpquery portinfo 26 1")
            for name in same] == [True] * len(same)


def reversed_columns(match):
    lines = match[0].splitlines()
    return "\n".join([lines[0], *(",".join(line.split(",")[::-1]) for line in lines[1:-1]),
                      lines[-1]])


def test_sections_and_columns_are_found_by_name():
    clean = convert(DB)
    assert convert(re.sub(r"(?s)START_.*?END_\w+", reversed_columns, DB)) == clean
    assert convert(section("LINKS") + "START_NEW\na,b\n1\nEND_NEW\n" + section("PORTS") +
                   section("SWITCHES") + section("NODES")) == clean
    assert convert(re.sub(r"(?m)^((START|END)_\w+|)$", r"\1,,,,", DB)) == clean


@pytest.mark.parametrize("text", [DB, NET_DUMP], ids=["db_csv", "net_dump"])
def test_files_as_people_save_them(text):
    assert [name for name, save in SAVINGS.items()
            if name != "warnings" and convert(save(text)) != convert(text)] == []


@pytest.mark.parametrize("text, message", [
    (DB[:DB.index("END_PM_INFO")], r":\d+: this section has no END_PM_INFO; is the file cut"),
    (section("NODES") + section("PORTS"), "no START_LINKS"),
    (DB + DB, "a second START_NODES"),
    (DB.replace(",", ";"), ":5: NODES has no column NodeGUID"),
    (DB.replace("730000000001", "7.3E+11"), 'PortXmitDataExtended is "7.3E\\+11"'),
    (DB.replace("0x0200fab000001100,1\n", "0x77,1\n"), "NODES has no node 0x0+77"),
    (DB.replace("0x0200fab000001100,1\n", "0x0200fab000001100,2\n"), "has no port 2"),
    (NET_DUMP[:NET_DUMP.index('"elm2')], ":6: .*is the line cut short"),
    (NET_DUMP[:NET_DUMP.index(": 2x")], ":6: .*is the line cut short"),
    ("MTS3600 ash\n   P1 -4x-10G-> MT25408 elm1 P1\n   P2 -> MT25408 elm2 P1\n", "ibdm's .topo"),
    ("Unicast lids [0-9] of switch Lid 4 guid 0x1 ('a'):\n", "give them with --routes"),
    ('Switch 2 "s"\n[1] "h"[1]\n[2] "h"[2]\nCa 2 "h"\n[1](5) "s"[1] # lid 3\n[2](5) "s"[2] # lid 3',
     "^fauxfab: [^\n]*planes are not emulated"),
], ids=lambda value: value[-30:])
def test_refusals(text, message):
    assert re.search(message, fauxfab("topo -", input=text, status=1).stderr)


def test_a_table_that_is_too_small_for_the_lids():
    assert "more LIDs than those from 0x1 to 0x4" in fauxfab(
        "run - -- true", input=DB.replace(",49152,", ",5,", 1), status=125).stderr


def test_the_cache_of_ibnetdiscover_is_named(up):
    fabric = up("star:2")
    fabric.run("ibnetdiscover --cache cache")
    assert "--load-cache" in fabric.cli("topo cache", status=1).stderr


def test_a_folder_gives_its_best_file(tmp_path):
    assert "no .db_csv" in fauxfab(["topo", tmp_path], status=1).stderr
    (tmp_path / "ibdiagnet2.net_dump").write_text(NET_DUMP)
    (tmp_path / "ibdiagnet2.fdbs").write_text("# This stage was skipped.\n")
    assert json.loads(fauxfab(["topo", tmp_path, "--json"]).stdout)["links"] == 3
    shutil.copy(TWIN / "ibdiagnet2.db_csv", tmp_path / "a.db_csv")
    assert json.loads(fauxfab(["topo", tmp_path, "--json"]).stdout)["links"] == 8
    shutil.copy(TWIN / "ibdiagnet2.db_csv", tmp_path / "b.db_csv")
    assert "both a.db_csv and b.db_csv" in fauxfab(["topo", tmp_path], status=1).stderr


def test_a_net_dump(load):
    fabric = load(NET_DUMP)
    has(fabric.json("status"), hosts=2, switches=2, rates={"4xHDR": 2, "2xEDR": 1})
    assert problems(fabric) == ["MF0;ash:MQM8700/U1:2 - elm2 HCA-1:1 is in Init",
                                "MF0;ash:MQM8700/U1:4 is Disabled"]
    assert fabric.json("link down ash:3")["peer"] == 'a: "spine":3'


def test_a_degraded_link_stays_so_until_it_is_mended(load):
    fabric = load(with_port("300", 3, LinkWidthActv=1))
    sick = [f"MF0;spine1:MQM9700/U1:1 - {LEAF1}:3 runs at only 1xNDR"]
    assert problems(fabric) == sick
    fabric.run("ibportstate 23 3 reset")
    fabric.cli("wait")
    assert problems(fabric) == sick
    fabric.cli("mend")
    assert problems(fabric) == []


def test_a_port_that_was_in_init_stays_there(load):
    assert problems(load(with_port("1300", 1, PortState=2))) == [
        f"{LEAF2}:1 - elm3 mlx5_0:1 is in Init"]


def link_line(number, link, far, remark=""):
    return f'   10  {number}[  ] ==( {link})==>  {far} ({remark} )\n'


def iblinkinfo(*lines):
    return "Switch: 0x0200fab000000100 ash:\n" + "".join(lines)


ACTIVE = "4X 53.125 Gbps Active/  LinkUp"


def test_iblinkinfo_of_a_sick_cluster(load):
    fabric = load(iblinkinfo(
        link_line(1, ACTIVE, '1 1[  ] "elm1 mlx5_0"'),
        link_line(2, "1X 53.125 Gbps Active/  LinkUp", '2 1[  ] "elm2 mlx5_0"', "Could be 4X"),
        link_line(3, "4X 2.5 Gbps Active/  LinkUp", '3 1[  ] "elm3"', "Could be 25.78125 Gbps"),
        link_line(4, "4X 53.125 Gbps Initialize/  LinkUp", '4 1[  ] "elm4"'),
        link_line(5, "  Down/Disabled", '[  ] ""'), link_line(6, "  Down/ Polling", '[  ] ""')))
    assert problems(fabric) == ["ash:2 - elm2 mlx5_0:1 runs at only 1xHDR",
                                "ash:3 - elm3:1 runs at only 4xSDR", "ash:4 - elm4:1 is in Init",
                                "ash:5 is Disabled"]
    shown = fabric.run("iblinkinfo")
    assert all(text in shown for text in ["Could be 4X", "Could be 25.78125", "Down/Disabled"])


def test_a_cluster_without_a_manager_is_not_sick(load):
    assert problems(load(iblinkinfo(
        link_line(1, "4X 53.125 Gbps Initialize/  LinkUp", '0 1[  ] "elm1 mlx5_0"')))) == []


def test_far_ends_of_one_leaf():
    has(summary(iblinkinfo(
        link_line(1, ACTIVE, '1 1[  ] "elm1 mlx5_0"'),
        link_line(2, ACTIVE, '2 2[  ] "leafy HCA-1"'),
        link_line(3, ACTIVE, '3 9[  ] "oak"'), link_line(4, ACTIVE, '4 1[  ] "spine2"'),
        link_line(5, ACTIVE, '5 2[  ] "MF0;yew:SX6036/U1"')).replace("] ==(", "]  ==(")),
        hosts=2, switches=4)


def lst_end(kind, guid, lid, number, description):
    return (f"{{ {kind} Ports:08 SystemGUID:{guid} NodeGUID:{guid} PortGUID:{guid} VenID:2C9 "
            f"DevID:0000 Rev:A1 {description} LID:{lid:04x} PN:{number:02x} }}")


@pytest.mark.parametrize("kind, description, link, rate", [
    ("SW", "{ash}", "PHY=1x LOG=ACT", "1xSDR"), ("SW", "{ash}", "PHY=12x LOG=ACT SPD=?", "12xSDR"),
    ("CA", "{ash}", "PHY=4x LOG=ACT SPD=5", "4xDDR"), ("SW", "", "PHY=4x LOG=ACT SPD=10", "4xQDR")])
def test_old_lst_files(kind, description, link, rate):
    has(summary("".join(f"{lst_end('CA', host << 8, host, 1, description and f'{{h{host}}}')} "
                        f"{lst_end(kind, 77, 9, host, description)} {link}\n" for host in (1, 2))),
        hosts=2, switches=1, rates={rate: 2})


@pytest.mark.parametrize("text", [
    'Switch 2 "s"\n[1] "h"[1] # "h" lid 1 1x???\nCa 1 "h"\n',
    "SW 9 1 0x77 1x ??? - CA 1 1 0x100 ( 's' - 'h' )\n",
    iblinkinfo(link_line(1, "1X undefined (7) Active/  LinkUp", '1 1[  ] "h"'))])
def test_an_unknown_speed_keeps_its_width(text):
    assert summary(text)["rates"] == {"1xSDR": 1}


def test_a_snapshot_has_counters_and_tables(up):
    real = up("fattree:8,radix=4", "--device hfi1 --sm opafm")
    real.cli("counter set leaf2:1 LinkErrorRecoveryCounter 77")
    (real.cwd / "snapshot").write_text(real.run("opareport -q -M -s -r -V -o snapshot"))
    twin = up("snapshot")
    lid = re.search(r"0x\w+", real.run("opasaquery -o lid -d leaf2").splitlines()[-1])[0]
    assert counts(twin.run(f"opapmaquery -o getportstatus -m 1 -l {lid}"))[
        "Link Error Recovery"] == 77
    for table in ["linfdb", "pkey -m 1", "scvlt -m 1", "vlarb -m 1", "bfrctrl -m 1", "scsc -m 1,3"]:
        assert twin.run(f"opasmaquery -l {lid} -o {table}") == real.run(
            f"opasmaquery -l {lid} -o {table}"), table
    assert twin.run("opasmaquery -o slsc") == real.run("opasmaquery -o slsc")


def test_a_snapshot_of_a_link_that_has_lost_a_lane(up, load):
    real = up("star:2", "--device hfi1")
    real.cli("link degrade host2 --width 3x")
    assert problems(load(real.run("opareport -q -o snapshot"))) == problems(real) != []


ALIKE = "".join('{} {} "{}" # "{}"\n{}\n'.format(*record) for record in [
    ("Switch", 8, "S-0000000000000010", "same", '[1] "S-0000000000000020"[1]'),
    ("Switch", 8, "S-0000000000000020", "same", '[2] "b"[1]'),
    ("Switch", 8, "b", "twin", '[2] "c"[1]'), ("Switch", 8, "c", "b", '[2] "d"[1]'),
    ("Switch", 8, "d", "twin:2", '[2] "e"[1]'), ("Switch", 8, "e", "0x10", '[2] "f"[1]'),
    ("Switch", 8, "f", "-x\x07", '[2] "g"[1]'), ("Switch", 8, "g", "bell\x07", '[2] "h"[1]'),
    ("Switch", 8, "h", "bell\x08", '[2] "i"[1]'), ("Switch", 8, "i", "3", '[2] "h2"[1]'),
    ("Ca", 1, "h1", "localhost mlx5_0", '[1] "S-0000000000000010"[2]'),
    ("Ca", 1, "h2", "localhost mlx5_0", "")])


def test_every_printed_name_leads_back(load):
    fabric = load(ALIKE)
    hops = fabric.json("trace h1 h2")["hops"]
    assert len({hop["to"].rpartition(":")[0] for hop in hops}) == len(hops) == 11
    for hop in hops:
        assert fabric.json(["link", "down", hop["to"]])["peer"] == hop["from"]
        cut_off = fabric.json("status")["hosts_cut_off"]
        assert fabric.run("true", cut_off[0]) == ""
        fabric.cli(["link", "up", hop["from"]])
    for hop in hops:
        node = hop["to"].rpartition(":")[0]
        assert fabric.json(["node", "off", node])["node"] == node


def test_a_new_description_is_unique_too(up):
    fabric = up("star:2")
    fabric.run(["sh", "-c", "printf 'host2 mlx5_0' >/sys/class/infiniband/mlx5_0/node_desc"])
    eventually(lambda: fabric.json("link up switch1:2")["peer"].startswith("H-"))


@pytest.mark.parametrize("name, port", [
    ("leaf1:3", "leaf1:3"), ("23:3", "leaf1:3"), ("lid-0x17:4", "leaf1:4"), ("lid:23:3", "leaf1:3"),
    ("leaf1:1/32/1", "leaf1:4"), ("leaf2:1/2/1", "leaf2:3"), ("LID 26", "elm2 mlx5_0:1"),
    ("26", "elm2 mlx5_0:1"), ("elm3:mlx5_0", "elm3 mlx5_0:1"), ("elm3:mlx5_0:1", "elm3 mlx5_0:1")])
def test_ways_to_name_a_port(up, name, port):
    fabric = up(TWIN, ["--node-name-map", TWIN / "names"])
    assert fabric.json(["link", "down", name])["port"] == port
    assert "labelled 1/9/1" in fabric.cli("link down leaf1:1/9/1", status=1).stderr


def test_a_map_of_names_makes_hosts_and_leaves_descriptions(up, tmp_path):
    (tmp_path / "names").write_text('0x0200fab000001100 "pine HCA-1"\r\n0x5 "elsewhere"\n\n'
                                    '  0x200fab000001200\tpine HCA-2  # the second\n')
    fabric = up(TWIN, "--node-name-map names")
    assert fabric.cli("hosts").stdout.split() == ["pine", "elm3", "elm4"]
    assert fabric.run("cat /sys/class/infiniband/mlx5_1/node_desc") == "elm2 mlx5_0\n"
    (tmp_path / "names").write_text('0x1 "a"\nleaf1 0x2\n')
    assert "names:2: expected a GUID" in fabric.cli(
        ["topo", TWIN, "--node-name-map", "names"], status=1).stderr
