"""Imported routes, and `check`, judged by OpenSM's dumps, ibdmchk and a plain walk of each pair."""
import json
import os
import pty
import random
import re
import subprocess
from collections import Counter

import pytest

from harness import FAUXFAB, eventually
from test_routing import Routes, tables
from topology import random_fabric

TREE, TORUS = "fattree:24,radix=8", "torus:5x5"
TORUS_CONFIGURATION = """torus 5 5 1
xp_link 0x0002c90300200008 0x0002c90300200010
yp_link 0x0002c90300200008 0x0002c90300200030
"""


def check(fabric, options=""):
    done = fabric.cli(f"check --json {options}", status=None)
    verdict = json.loads(done.stdout)
    assert done.returncode == verdict["has_fault"]
    return verdict


@pytest.fixture
def routed(up, tmp_path):
    """A fabric under one of OpenSM's engines, whose dumps and cabling are left in files."""
    def start(topology, engine, *more):
        (tmp_path / "torus").write_text(TORUS_CONFIGURATION)
        fabric = up(topology, ["--sm=opensm", *(f"--sm-arg={word}" for word in [
            "-R", f"{engine},no_fallback", "-D", "0x43", "--dump_files_dir", tmp_path,
            "--torus_config", "torus", *more])])
        # OpenSM writes its dumps after the ports are Active, and says this after that.
        eventually(lambda: "SUBNET UP" in fabric.sm_log())
        assert f"{engine} tables configured" in fabric.sm_log()
        (tmp_path / "cabling").write_text(fabric.run("ibnetdiscover"))
        return fabric
    return start


def ibdmchk(fabric, routes):
    """The pairs without a path, and whether the rest have a credit loop, which it may not say."""
    (fabric.cwd / "none").touch()
    verdict = subprocess.run(["stdbuf", "-o0", "ibdmchk", "-s", "opensm-subnet.lst", "-f", routes,
                              "-m", "none"], cwd=fabric.cwd, capture_output=True, text=True).stdout
    missing = re.search(r"Found (\d+) missing paths", verdict)
    assert missing or re.search(r"Scanned:\d+ CA to CA paths", verdict), verdict
    return int(missing[1]) if missing else 0, "credit loop" in verdict.replace(
        "no credit loops found", "").partition("Analyzing Fabric for Credit Loops")[2]


def agrees(fabric, routes="opensm.fdbs"):
    verdict = check(fabric)
    missing, has_loop = ibdmchk(fabric, routes)
    assert verdict["unreachable_pairs"] == missing
    assert missing or bool(verdict["credit_loops"]) == has_loop
    return verdict


@pytest.mark.parametrize("topology, engine, has_loop", [
    *((TREE, engine, False) for engine in ["minhop", "updn", "dnup", "ftree", "sssp", "dfsssp"]),
    (TORUS, "minhop", True), (TORUS, "dor", True), (TORUS, "lash", True), (TORUS, "nue", False),
    (TORUS, "torus-2QoS", True)])
def test_each_engine(up, routed, topology, engine, has_loop):
    """Engines that avoid loops by a path's SL have them when all traffic is on SL 0."""
    real = routed(topology, engine, *["-Q"] * (engine in ["lash", "dfsssp", "torus-2QoS"]))
    twin = up("cabling", "--routes opensm-lfts.dump")
    assert tables(twin) == tables(real) and twin.warnings == ""
    assert bool(agrees(twin)["credit_loops"]) == has_loop
    assert check(real)["path_lengths"] == check(twin)["path_lengths"]


@pytest.mark.parametrize("lmc", [0, 2])
def test_each_format_gives_routes_and_lids(up, routed, tmp_path, lmc):
    real = routed(TREE, "minhop", f"--lmc={lmc}")
    switches = re.findall(r"lid (\d+)", real.run("ibswitches"))
    (tmp_path / "fts").write_text(real.run("dump_fts -a") + real.run("dump_fts -M"))
    (tmp_path / "bare").write_text(real.run("dump_fts -n").replace("\n", "\r\n"))
    (tmp_path / "each").write_text("".join(f"$ ibroute {lid}\n" + real.run(f"ibroute {lid}")
                                           for lid in switches))
    real.run(f"ibdiagnet -o {tmp_path}/old")
    for topology, routes in [(TREE, "opensm-lfts.dump"), (TREE, "opensm.fdbs"), (TREE, "bare"),
                             ("cabling", "fts"), ("opensm-subnet.lst", "each")]:
        assert tables(up(topology, ["--routes", routes])) == tables(real), routes
    assert lmc or tables(up("old")) == tables(real)


def write_routes(path, found):
    path.write_text("".join(
        f"dump_ucast_routes: Switch 0x{switch[2:]}\nLID    : Port : Hops : Optimal\n" +
        "".join(f"0x{lid:04X} : {port:03}  : 01   : yes\n" for lid, port in table.items())
        for switch, table in found.items()))


def walk_all(routes):
    """The ports on the way between each two hosts, or None."""
    def walk(source, lid):
        node, taken = routes.peers[routes.hosts[source]][0], []
        while node in routes.tables:
            out = (node, routes.tables[node].get(lid))
            if out not in routes.peers or out in taken:
                return None
            taken.append(out)
            node = routes.peers[out][0]
        return taken if routes.peers[taken[-1]] == routes.hosts[lid] else None
    return {(a, b): walk(a, b) for a in routes.hosts for b in routes.hosts if a != b}


@pytest.mark.parametrize("seed", range(12))
def test_random_graphs(up, routed, tmp_path, seed):
    """Odd seeds spoil some entries, so that routes are missing or go round."""
    chance = random.Random(seed)
    text = random_fabric(chance, chance.randrange(6, 20))
    (tmp_path / "net").write_text(re.sub(r'(?m)^Switch 8 "(\w+)"(\n\[.*)*', lambda match: re.sub(
        rf'\n\[\d\] "{match[1]}".*', "", match[0]), text))
    routes = Routes(routed("net", "minhop"))
    for _ in range(seed % 2 * 8):
        switch, port = chance.choice(routes.trunks())
        routes.tables[switch][chance.choice(list(routes.hosts))] = chance.choice([port, 255])
    write_routes(tmp_path / "routes", routes.tables)
    verdict, paths = agrees(up("cabling", "--routes routes"), "routes"), walk_all(routes)
    arrived = [path for path in paths.values() if path]
    assert verdict["unreachable_pairs"] == len(paths) - len(arrived) == sum(
        entry["pairs"] for entry in verdict["break_list"])
    assert {entry["links"]: entry["pairs"] for entry in verdict["path_lengths"]} == Counter(
        len(path) + 1 for path in arrived)
    assert [link["pairs"] for link in verdict["busiest_links"]] == [count for _, count in Counter(
        out for path in arrived for out in path[:-1]).most_common(10)]


def test_a_loop_is_named_with_its_links_and_vl(up, routed):
    routed("torus:5", "minhop")
    verdict = check(up("cabling", "--routes opensm.fdbs"), "--sl 3")
    assert verdict["credit_loops"] == 2
    for loop in verdict["loop_list"]:
        ends = [(link["from"].split(":")[0], link["to"].split(":")[0]) for link in loop["links"]]
        assert [far for _, far in ends] == [near for near, _ in ends[1:] + ends[:1]]
        assert [link["vl"] for link in loop["links"]] == [3] * 5


def test_an_sl_that_maps_to_no_vl_is_unreachable(configured):
    fabric = configured(["qos TRUE", "qos_swe_sl2vl 0,15,2,3,4,5,6,7,0,1,2,3,4,5,6,7"])
    assert not check(fabric)["has_fault"]
    verdict = check(fabric, "--sl 1")
    assert verdict["unreachable_pairs"] == verdict["pairs"]
    assert "no running VL" in fabric.cli("check --sl 1", status=1).stdout


@pytest.mark.parametrize("topology, engine", [("fattree:54,radix=6", "ftree"), (TORUS, "dor")])
def test_only_what_a_fault_breaks_moves(up, routed, topology, engine):
    planned = Routes(routed(topology, engine))
    twin, chance = up("cabling", "--routes opensm-lfts.dump"), random.Random(1)
    for count in (1, 1, 2):
        dead = chance.sample(planned.trunks(), count)
        for switch, port in dead:
            twin.cli(f"link down {switch}:{port}")
        dead += [planned.peers[end] for end in dead]
        moved = [(switch, lid) for switch, table in tables(twin).items() for lid in planned.hosts
                 if table.get(lid) != planned.tables[switch].get(lid)
                 and lid in planned.tables[switch]]
        assert moved and all(set(planned.path(switch, lid)) & set(dead) for switch, lid in moved)
        assert check(twin)["unreachable_pairs"] == 0
        twin.cli("wait")
        twin.cli("mend")
        assert tables(twin) == planned.tables
    twin.cli(["node", "off", planned.trunks()[-1][0]])
    twin.cli("mend")
    assert tables(twin) == planned.tables


def test_ports_that_the_routes_do_not_know_get_some(up, routed):
    routed("fattree:10,radix=8", "updn")
    twin = up("cabling", "--routes opensm-lfts.dump")
    twin.cli("node lid host3 999")
    twin.cli("link down host1")
    twin.cli("link connect host1 leaf3:4")
    assert check(twin)["unreachable_pairs"] == 0


def test_a_file_for_one_switch_leaves_the_rest_to_the_manager(up, routed, tmp_path):
    real = routed(TREE, "ftree")
    (tmp_path / "one").write_text(real.run("ibroute -D 0,1"))
    twin = up("cabling", "--routes one")
    assert "no table for 9 of the switches" in twin.warnings
    assert tables(twin)["S-0002c90300200008"] == tables(real)["S-0002c90300200008"]
    assert not check(twin)["has_fault"]


def test_routes_of_another_fabric_are_refused_by_line(routed, tmp_path):
    real = routed(TREE, "minhop")
    dump = (tmp_path / "opensm-lfts.dump").read_text()

    def refusal(text, topology="cabling"):
        (tmp_path / "bad").write_text(text)
        return real.cli(["topo", topology, "--routes", "bad"], status=1).stderr
    assert re.search(r"bad:\d+: no port has the GUID", refusal(dump, "fattree:22,radix=8"))
    assert "bad:1: no switch has the GUID" in refusal(dump, "pair")
    assert re.search(r"bad:2: leaf1 has no port 9", refusal(dump.replace(" 001 #", " 009 #")))
    assert re.search(r"bad:2: LID \d+ leads to host2.* belongs to host1",
                     refusal(dump.replace(" 001 #", " 002 #")))
    assert "cut short" in refusal(dump[:dump.rindex("0x00")].rpartition("\n")[0])
    assert "bad:1: no routes" in refusal("nothing\n")
    assert "leave out --sm" in real.cli("up cabling --routes bad --sm opensm", status=2).stderr


COUNTS = ["islands", "unreachable_pairs", "credit_loops", "path_lengths", "busiest_links"]


@pytest.mark.parametrize("options", ["", "--device hfi1", "--device hns", "--with-roce"])
def test_without_foretells_and_changes_nothing(up, options):
    fabric = up("fattree:16,radix=8", options)
    fabric.cli("clock pause")
    fabric.cli("save before")
    foretold = check(fabric, "--without spine2 --without leaf2:5 --without leaf4")
    fabric.cli("save after")
    assert (fabric.cwd / "before").read_bytes() == (fabric.cwd / "after").read_bytes()
    assert foretold["unreachable_pairs"] == 16 * 15 - 12 * 11 <= foretold["before_rerouting"][
        "unreachable_pairs"]
    assert not check(fabric, "--without spine2")["has_fault"]
    for command in ["node off spine2", "link down leaf2:5", "node off leaf4"]:
        fabric.cli(command)
    assert [check(fabric)[key] for key in COUNTS[:-1]] == [foretold[key] for key in COUNTS[:-1]]


def test_what_is_printed(up):
    fabric = up("fattree:8,radix=8,levels=2")
    assert fabric.cli("check").stdout.startswith("Islands       1\nUnreachable   0 of 56 pairs")
    fabric.cli("link degrade leaf1:5 --width 1x")
    assert re.search("leaf1:5 - .* runs at 1xHDR, and could be 4xHDR",
                     fabric.cli("check", status=1).stdout)
    shown = fabric.cli(["check", "--without", "host2", *(f"--without=leaf1:{port}"
                                                         for port in range(5, 9))], status=1).stdout
    assert all(text in shown.partition("After rerouting")[2] for text in [
        "Islands       2", "38 of 56", "host2 mlx5_0:1 is cut off: it is off", "different islands"])
    assert "nearest names" in fabric.cli("check --without nonesuch", status=1).stderr
    assert "switch or link" in fabric.cli("check --each host", status=2).stderr


def test_subnets_with_a_host_in_common_are_apart_by_design(up, tmp_path):
    def two_subnets(third):
        (tmp_path / "net").write_text('Switch 2 "s"\nSwitch 2 "t"\n' + "".join(
            f'Ca 1 "{name}"\n[1] {far}\n' for name, far in [
                ("a mlx5_0", '"s"[1]'), ("b mlx5_0", '"s"[2]'), (third, '"t"[1]'),
                ("d", '"t"[2]')]))
        verdict = check(up("net"))
        return verdict["islands"], verdict["unreachable_pairs"], verdict["has_fault"]
    assert two_subnets("a mlx5_1") == (2, 0, False)
    assert two_subnets("c mlx5_0") == (2, 8, True)
    assert check(up("pair"))["path_lengths"] == [{"links": 1, "pairs": 2}]


@pytest.mark.parametrize("seed, engine", [(1, None), (2, None), (3, "minhop"), (4, "hns")])
def test_each_is_the_same_as_one_at_a_time(up, routed, tmp_path, seed, engine):
    (tmp_path / "net").write_text(random_fabric(random.Random(seed), 9))
    fabric = routed("net", engine, "--lmc=1") if engine == "minhop" else up(
        "net", "--device hns" if engine else "")
    peak = check(fabric)["busiest_links"][0]["pairs"]
    for kind in ("switch", "link"):
        failures = check(fabric, f"--each {kind}")["failures"]
        assert len(failures) == fabric.json("status")["switches" if kind == "switch" else "links"]
        harms = [(each["unreachable_pairs"], each["credit_loops"], each["peak_load"])
                 for each in failures]
        assert harms == sorted(harms, reverse=True)
        for each in failures:
            alone = check(fabric, f"--without {each['without']}")
            assert (each["unreachable_pairs"], each["interrupted_pairs"]) == (
                alone["unreachable_pairs"], alone["before_rerouting"]["unreachable_pairs"]), each
            if "h" not in each["without"] + each.get("peer", ""):
                assert each["credit_loops"] == alone["credit_loops"]
                assert each["peak_load"] == pytest.approx(
                    alone["busiest_links"][0]["pairs"] / peak)


def test_a_long_check_shows_progress_on_a_terminal(up):
    fabric, (ours, theirs) = up("fattree:11664"), pty.openpty()
    with subprocess.Popen([FAUXFAB, "check", "--each", "switch", "--name", fabric.name],
                          stderr=theirs) as process:
        try:
            eventually(lambda: re.search(rb"\d+ of 1620 failures", os.read(ours, 999)))
        finally:
            process.kill()
    os.close(ours)
    os.close(theirs)
