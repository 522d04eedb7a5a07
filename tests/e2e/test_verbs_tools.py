"""Stock verbs programs. A number in a name is a row of docs/tools.md."""
import gzip
import re
import sys
from pathlib import Path

import pytest

from harness import Fabric, eventually, fauxfab, numbers
from programs import no_ddp
from verbs import free_port

HNS_COUNTERS = [f"{way}_{what}pkt" for way in ("rx", "tx")
                for what in ("rc_", "uc_", "ud_", "xrc_", "", "err_", "cnp_")] + [
    "trp_get_mpt_err_pkt", "trp_get_irrl_err_pkt", "ecn_doorbell", "rx_buffer", "trp_rx_sof",
    "cq_cqe", "cq_poe", "cq_notify"]
SUITE = Path("/usr/share/doc/rdma-core/tests")


@pytest.fixture(scope="module", params=["mlx5", "hns"])
def tree(request):
    with Fabric("fattree:16,radix=8", f"--device {request.param}") as fabric:
        fabric.is_roce = request.param == "hns"
        yield fabric


def between(fabric, command):
    """Runs a server on host16 and its client on host1, and returns what the client prints."""
    port = free_port()
    server = fabric.start(f"{command} -p {port}", "host16")
    eventually(lambda: any(re.search(f":{port:04X} \\S+ 0A", table.read_text())
                           for table in Path("/proc/net").glob("tcp*")))
    output = fabric.run(f"{command} -p {port} 127.0.0.1", "host1")
    output += server.communicate(timeout=60)[0]
    assert server.returncode == 0 and "Warning" not in output, output
    return output


def test_108_devices(tree):
    name = "hns_0" if tree.is_roce else "mlx5_0"
    assert name in tree.run("ibv_devices")
    info = dict(re.findall(r"(\w+):\t+(.*)", tree.run("ibv_devinfo -v")))
    assert (info["state"], info["active_width"], info["active_speed"]) == (
        "PORT_ACTIVE (4)", "4X (2)", "50.0 Gbps (64)")
    assert info["link_layer"] == ("Ethernet" if tree.is_roce else "InfiniBand")
    assert info["port_lid"] == tree.query("ibstat")["Base lid"]
    assert "state ACTIVE physical_state LINK_UP" in tree.run("rdma link")


@pytest.mark.parametrize("program", ["ud", "rc", "uc", "srq", "rc -e", "rc -N", "rc -s 70000"])
def test_109_ping_pong(tree, program):
    kind, _, options = program.partition(" ")
    output = between(tree, f"ibv_{kind}_pingpong -c {options} {'-g 1' * tree.is_roce}")
    assert output.count("1000 iters") == 2 and "invalid data" not in output


@pytest.mark.parametrize("program", [
    "ib_send_lat -c UD", "ib_send_lat", "ib_write_lat -n 100", "ib_read_lat", "ib_atomic_lat",
    "ib_send_bw -c UC", "ib_send_bw -b -q 4", "ib_write_bw -n 500", "ib_read_bw -b",
    "ib_atomic_bw", "ib_write_bw -b -q 40 -n 10 -t 10"])
def test_110_perftest(tree, program):
    if tree.is_roce:
        program += f" {no_ddp(tree)}"
    assert re.search(r"^ \d+ +\d+ +[\d.]+ ", between(tree, f"{program} -F"), re.M)


def test_111_port_events(up):
    fabric = up("star:2")
    watcher = fabric.start("stdbuf -oL ibv_asyncwatch")
    assert "async event FD" in watcher.stdout.readline()
    fabric.cli("link down host1")
    assert "IBV_EVENT_PORT_ERR (10), port 1" in watcher.stdout.readline()
    fabric.cli("link up host1")
    assert any("IBV_EVENT_PORT_ACTIVE (9), port 1" in line for line in watcher.stdout)
    fabric.cli("down")
    watcher.communicate(timeout=20)


def test_port_counters_match_the_bytes(up):
    fabric = up("fattree:16,radix=8")
    between(fabric, "ibv_uc_pingpong -s 2048 -m 1024 -n 50")
    counters = numbers(fabric.run("perfquery -x", "host16"))
    assert (counters["PortRcvPkts"], counters["PortRcvData"]) == (100, 100 * (1024 + 24) // 4)


def test_hns_counters_follow_packets_and_flows(up):
    fabric = up("fattree:16,radix=8", "--device hns")

    def statistics(host):
        words = fabric.run("rdma statistic show", host).split()[2:]
        return dict(zip(words[::2], map(int, words[1::2])))
    between(fabric, "ibv_ud_pingpong -g 1 -n 10")
    assert list(statistics("host1")) == HNS_COUNTERS
    assert {name: value for name, value in statistics("host1").items() if value} == {
        "cq_cqe": 20, **dict.fromkeys("rx_ud_pkt rx_pkt tx_ud_pkt tx_pkt rx_buffer "
                                      "trp_rx_sof".split(), 10)}
    port = "/sys/class/infiniband/hns_0/ports/1"
    assert sorted(fabric.run(f"ls {port}/hw_counters").split()) == sorted(
        [*HNS_COUNTERS, "lifespan"])
    assert "counters" not in fabric.run(f"ls {port}").split()
    between(fabric, "ibv_ud_pingpong -g 1 -n 10 -e")
    assert statistics("host1")["cq_poe"] == 20

    fabric.cli("clock pause")
    fabric.send("host2", "host9", "--bytes 4096000 --transport xrc")
    fabric.cli("clock advance 1s")
    assert (statistics("host2")["tx_xrc_pkt"], statistics("host9")["rx_xrc_pkt"]) == (1000, 1000)
    fabric.cli("traffic start --pattern incast --to host3 --hosts 4")
    fabric.cli("clock advance 1s")
    assert statistics("host3")["tx_cnp_pkt"] > statistics("host4")["rx_cnp_pkt"] > 0


def test_roce_spreads_over_equal_paths_and_has_no_manager(up):
    fabric = up("fattree:32,radix=8", "--device hns")
    fabric.cli("clock pause")
    for target in range(5, 33):
        fabric.send("host1", f"host{target}", "--rate 1Gb/s")
    fabric.cli("clock advance 1s")
    assert all(fabric.counter(f"leaf1:{port}", "PortXmitPkts") for port in range(5, 9))
    fabric.cli("link down leaf1:5")
    eventually(lambda: fabric.flows() == pytest.approx([1] * 28))
    assert "RoCE v2" in fabric.run("ibv_devinfo -v") and fabric.fails("smpquery -D nodeinfo 0")
    assert "no subnet manager" in fauxfab("up pair --device hns --sm opensm", status=2).stderr


# Collecting a cycle, pyverbs may close a context before what is in it, and then use freed memory.
RUN_SUITE = """
import gc, os, resource, runpy, sys
gc.disable()
resource.setrlimit(resource.RLIMIT_NOFILE, 2 * resource.getrlimit(resource.RLIMIT_NOFILE)[1:])
sys.path.insert(0, "tests")
try:
    runpy.run_path("tests/run_tests.py")
except SystemExit as end:
    os._exit(end.code)
"""


def test_the_suite_of_rdma_core(tree, tmp_path):
    (tmp_path / "tests").mkdir()
    for path in SUITE.glob("*.py*"):
        if not re.match("test_(mlx5|efa|cuda)", path.name):
            (tmp_path / "tests" / path.name.removesuffix(".gz")).write_bytes(
                gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes())
    report = tree.attempt([sys.executable, "-c", RUN_SUITE], cwd=tmp_path, status=0).stderr
    ran, skipped = re.search(r"Ran (\d+) tests.*OK \(skipped=(\d+)", report, re.S).groups()
    assert int(ran) - int(skipped) >= 95
