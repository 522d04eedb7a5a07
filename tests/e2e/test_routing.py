"""The built-in manager's routes, judged by ibtracert, ibdmchk and the tables from dump_fts."""
import random
import re
import subprocess
from collections import Counter

import pytest

from harness import DATA, MATRIX, fauxfab
from topology import facts, random_fabric

SHAPES = ["star:5", "fattree:20,radix=8", "fattree:54,radix=6", "fattree:31,radix=6,oversub=2",
          "torus:4x3x3", "torus:7,hosts=2", "dragonfly:72", "rail:5,radix=8,rails=4"]


def tables(fabric):
    """Each switch's port for each LID, by the switch's id."""
    found = {}
    for line in fabric.run("dump_fts -n").splitlines():
        if match := re.search(r"guid 0x(\w+)", line):
            table = found[f"S-{match[1]}"] = {}
        elif match := re.match(r"0x(\w+) (\d+)", line):
            table[int(match[1], 16)] = int(match[2])
    return found


class Routes:
    def __init__(self, fabric):
        self.facts, self.tables = facts(fabric.run("ibnetdiscover")), tables(fabric)
        self.peers = {near: far for ends in self.facts.links for near, far in [ends, [*ends][::-1]]}
        self.hosts = {port["lid"]: end for end, port in self.facts.ports.items()}

    def path(self, node, lid):
        """The ports by which a packet leaves each switch."""
        while node in self.tables and self.tables[node][lid]:
            yield (node, self.tables[node][lid])
            node = self.peers[node, self.tables[node][lid]][0]

    def between(self, source, lid):
        return list(self.path(self.peers[self.hosts[source]][0], lid))

    def trunks(self):
        return sorted(end for end, far in self.peers.items()
                      if end[0] in self.tables and far[0] in self.tables)


def judge(fabric):
    """Every pair of LIDs, switches' too. ibdmchk crashes once it has given its verdict."""
    fabric.run("ibdiagnet -skip all -o .")
    files = ["-s", "ibdiagnet.lst", "-f", "ibdiagnet.fdbs", "-m", "ibdiagnet.mcfdbs"]
    (fabric.cwd / "ibdiagnet.fdbs").write_text("".join(
        f"osm_ucast_mgr_dump_ucast_routes: Switch 0x{switch[2:]}\nLID    : Port : Hops : Optimal\n"
        + "".join(f"0x{lid:04X} : {port:03}  : 00   : yes\n" for lid, port in table.items())
        for switch, table in tables(fabric).items()))
    (fabric.cwd / "ibdiagnet.mcfdbs").touch()
    verdict = subprocess.run(["stdbuf", "-o0", "ibdmchk", "-a", *files], cwd=fabric.cwd,
                             capture_output=True, text=True).stdout
    assert "no credit loops found" in verdict and "-E-" not in verdict, verdict
    count = len(re.findall("Record dump", fabric.run("saquery NR")))
    assert f"Scanned:{count * (count - 1)} paths" in verdict


def pull_some(fabric, chance, count):
    trunks = Routes(fabric).trunks()
    for node, port in chance.sample(trunks, min(count, len(trunks))):
        fabric.cli(f"link down {node}:{port}")


@pytest.mark.parametrize("shape", SHAPES)
def test_generators_have_no_credit_loop(up, shape):
    fabric = up(shape)
    judge(fabric)
    pull_some(fabric, random.Random(shape), 4)
    judge(fabric)


@pytest.mark.parametrize("seed", range(12))
def test_random_graphs_have_no_credit_loop(up, tmp_path, seed):
    chance = random.Random(seed)
    size = chance.randrange(3, 160 if seed % 4 == 0 else 30)
    (tmp_path / "graph").write_text(random_fabric(chance, size))
    fabric = up("graph")
    judge(fabric)
    pull_some(fabric, chance, 5)
    judge(fabric)


def test_the_judge_finds_a_loop_where_there_is_one(up):
    with pytest.raises(AssertionError, match="credit loop"):
        judge(up("torus:6", "--sm opensm"))


@pytest.mark.parametrize("shape", ["pair", "fattree:8,radix=4", "torus:3x3", DATA / "quirks.ibnd"])
def test_ibtracert_reaches_every_pair(up, shape):
    fabric = up(shape)
    lids = re.findall(r"^\s+lid\.+(\d+)", fabric.run("saquery NR"), re.M)
    (fabric.cwd / "pairs").write_text("".join(f"{a} {b}\n" for a in lids for b in lids))
    assert re.findall(r"^To .* lid (\d+)-", fabric.run("ibtracert --ports-file pairs"),
                      re.M) == lids * len(lids)


@pytest.mark.parametrize("shape", ["fattree:32,radix=8", "fattree:16,radix=8",
                                   "fattree:128,radix=8", "fattree:64,radix=8",
                                   "rail:8,radix=8,rails=4"])
def test_a_fat_tree_carries_every_shift_without_contention(up, shape):
    routes = Routes(up(shape))
    lids = sorted(routes.hosts, key=lambda lid: routes.peers[routes.hosts[lid]])
    for shift in range(1, len(lids)):
        used = Counter(hop for source, lid in zip(lids, lids[shift:] + lids)
                       for hop in routes.between(source, lid))
        assert max(used.values()) == 1, shift


@pytest.mark.parametrize("port", ["leaf1:5", "leaf9:6", "spine1:5", "spine7:8", "core3:2"])
def test_only_routes_over_a_pulled_cable_move_and_they_come_back(up, port):
    fabric = up("fattree:128,radix=8")
    before = Routes(fabric)
    fabric.cli(f"link down {port}")
    after = Routes(fabric)
    gone = before.peers.keys() - after.peers.keys()
    for source in list(before.hosts)[::4]:
        for lid in before.hosts:
            old, new = before.between(source, lid), after.between(source, lid)
            assert len(new) == len(old) and (new == old) == gone.isdisjoint(old)
    fabric.cli(f"link up {port}")
    assert tables(fabric) == before.tables


def test_a_host_leaves_and_returns(up):
    fabric = up(MATRIX, host="h02")
    before = tables(fabric)
    fabric.cli("link down h13")
    assert tables(fabric) == before and "h13" not in fabric.run("saquery NR")
    assert fabric.json("link up h13")["phys_state"] == "LinkUp"
    assert fabric.query("ibstat", "h13")["State"] == "Active"
    assert tables(fabric) == before


def test_too_many_lids_are_refused(tmp_path):
    assert "49151 LIDs" in fauxfab("up fattree:49000,radix=64", 1).stderr
    (tmp_path / "greedy").write_text("".join(
        f'Ca 1 "a{number}"\n[1] "b{number}"[1] # lid 0 lmc 7\nCa 1 "b{number}"\n'
        for number in range(400)))
    assert "from 0x1 to 0xbfff" in fauxfab(["up", tmp_path / "greedy"], 1).stderr


def test_the_largest_fabric():
    report = fauxfab("run fattree:45056,radix=64 -- sh -c 'ibstat; ibtracert 1 45056'").stdout
    assert "State: Active" in report and report.endswith('"host45056 mlx5_0"\n')
