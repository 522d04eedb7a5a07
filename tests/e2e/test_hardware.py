"""Bit errors, modules, and the hardware around a chip, as everything but mstflint shows them."""
import errno
import math
import os
import re
import shutil
import subprocess

import pytest

import mst
from harness import FAUXFAB, GO, ROOT, eventually, fauxfab, guest_command, numbers

STAR = "star:3,speed=NDR"
DEVICE = "/sys/class/infiniband/mlx5_0"

FAULTS = ["link set host1 ber 1e-5", "link set host1 rx-power 0.15mW --lane 4",
          "link set host2 temperature -12.5C", "link set host2 vendor 'A \"B\" C'",
          "link set host2 serial S=1", "node set host1 firmware 28.39.2048",
          "node set host1 psid MT_1", "node set host2 pcie-width 4",
          "node set host2 pcie-speed 2.5", "node set host3 numa -1",
          "node set switch1 temperature -3", "node set switch1 fan 2:1200",
          "node set switch1 power-supply 1:absent", "node mute host3 --only PMA --einval"]


@pytest.fixture
def star(up):
    fabric = up(STAR)
    fabric.cli("clock pause")
    return fabric


def problems(fabric):
    return [problem["text"] for problem in fabric.json("status")["problems"]]


def moved(fabric, port):
    return {name for name, value in fabric.json(f"counter get {port}").items()
            if int(value) and re.search("Error|FEC(Unc|Corrected)", name) and "Lane" not in name}


def test_a_rising_rate_shows_in_one_counter_after_another(star):
    star.send("host2", "host1")
    seen = set()
    for ber, news in [("1e-6", {"PortFECCorrectedSymbolCtr"}),
                      ("1e-4", {"PortFECUncorrectableBlockCtr"}),
                      ("4e-4", {"SymbolErrorCounter", "PortRcvErrors", "PortLocalPhysicalErrors",
                                "LocalLinkIntegrityErrors"}),
                      ("1e-3", {"LinkErrorRecoveryCounter"})]:
        star.cli(f"link set host1 ber {ber}")
        star.cli("clock advance 10min")
        seen |= news
        assert moved(star, "host1") == seen
    assert moved(star, "switch1:1") == set() and star.query("ibstat")["State"] == "Active"
    star.cli("link set host1 ber 5e-3")
    assert star.query("ibstat")["State"] == "Down" and star.flows() == [0]
    star.cli("link set host1 ber 0")
    star.cli("wait")
    assert star.flows()[0] > 390 and problems(star) == []


def test_the_stated_model(star):
    """docs/optics.md has these formulas."""
    mean = 5440 * 1e-3 / 3
    failed = 1 - sum(math.exp(-mean) * mean**k / math.factorial(k) for k in range(6))
    blocks = 100 * 4 * 106.25e9 / 5440
    star.cli("link set host1 ber 1e-3")
    star.send("host2", "host1", "--transport ud")
    star.cli("clock advance 100s")
    counted = {name: int(value) for name, value in star.json("counter get host1").items()}
    assert counted["PortFECUncorrectableBlockCtr"] == pytest.approx(blocks * failed, 1e-6)
    assert counted["SymbolErrorCounter"] == pytest.approx(blocks * failed**2, 1e-4)
    assert counted["PortRcvErrors"] / star.counter("host2", "PortXmitPkts") == pytest.approx(
        1 - math.exp(-failed**2 * 32768 / 5440), 1e-3)


@pytest.mark.parametrize("fault, symbol_ber", [("errors host1 425/s", "1E-9"),
                                               ("lossy host1 3.2768", "1E-6")])
def test_the_other_faults_share_it(star, fault, symbol_ber):
    star.cli(f"link {fault}")
    star.cli("clock advance 10s")
    shown = mst.report(star, "mstlink -d mlx5_0 -c")
    assert shown["Symbol BER"] == symbol_ber
    assert 1e-4 < float(shown["Raw Physical BER"]) < 4e-3
    assert int(shown["Effective Physical Errors"]) == pytest.approx(
        float(shown["Effective Physical BER"]) * 4250e9, 0.5)


def test_programs_lose_packets(star):
    star.cli("link set host2 ber 2.4e-3")
    lid = mst.lid_of(star, "host2")
    answers = star.attempt(["sh", "-c", f"for i in $(seq 40); do smpquery -t 10 nd {lid}; done"])
    assert 0 < answers.stdout.count("host2") < 40 and star.counter("host2", "PortRcvErrors") > 0


def test_without_fec_a_low_rate_is_too_much(up):
    fabric = up("star:2,speed=QDR")
    fabric.cli("clock pause")
    fabric.cli("link set host1 ber 1e-9")
    fabric.cli("clock advance 30s")
    assert fabric.counter("host1", "SymbolErrorCounter") == pytest.approx(400, abs=1)


def test_status_and_mend(star):
    for fault in FAULTS:
        star.cli(fault)
    assert problems(star) == [
        'host1 mlx5_0 has firmware 28.39.2048, has the PSID "MT_1"',
        "host2 mlx5_0 has a PCIe link of only x4 at 2.5 GT/s",
        "host3 mlx5_0 ignores 100% of some requests, is on NUMA node -1",
        "switch1 has a temperature of -3 C, has fan 2 at 1200 rpm, has power supply 1 absent",
        "host1 mlx5_0:1 has a raw bit error rate of 1e-05, "
        "receives -8.2 dBm on lane 4 (low warning)",
        'host2 mlx5_0:1 has a module from "A "B" C", has a module with the serial "S=1", '
        "has a module at -12.5 C (low alarm)",
        'switch1:2 has a module from "A "B" C", has a module with the serial "S=1"']
    star.cli("mend")
    assert problems(star) == []
    for fault in FAULTS:
        star.cli(fault)
    star.cli("reset")
    assert problems(star) == []


def test_they_are_saved(star, up, tmp_path):
    for command in [*FAULTS, "link down host3", "link up host3", "clock advance 1h"]:
        star.cli(command)
    mst.tool(star, "mstlink -d mlx5_0 --pc")
    star.cli("wait")
    star.cli("save first")
    copy = up("first")
    for fabric in star, copy:
        fabric.cli("clock advance 1h")
    assert problems(copy) == problems(star)
    for host in "host1", "host2":
        assert (mst.tool(copy, "mstlink -d mlx5_0 -m -c", host) ==
                mst.tool(star, "mstlink -d mlx5_0 -m -c", host))
    assert "Invalid argument" in copy.fails(f"cat {DEVICE}/ports/1/counters/symbol_error", "host3")


@pytest.mark.parametrize("command, status, words", [
    ("link set host1 ber 0.6", 2, "from 0 to 0.5"), ("link set host1 ber nan", 2, "from 0 to 0.5"),
    ("link set host1 colour red", 2, "ber, temperature"), ("link set host1 rx-power 9", 2, "dBm"),
    ("link set host1 ber 1e-6 --lane 1", 2, "only for rx-power"),
    ("link set host1 rx-power 0 --lane 5", 2, "from 1 to 4"),
    ("link set host1 serial 12345678901234567", 2, "16 characters"),
    ("link set host1 vendor é", 2, "ASCII"), ("node set host1 firmware 28.41", 2, "28.41.1000"),
    ("node set host1 pcie-width 3", 2, "8 or 16"), ("node set host1 pcie-speed 4", 2, "gen1"),
    ("node set host1 pcie-speed gen6", 1, "no more than x16 at 32"),
    ("node set host1 numa 0.5", 2, "from 0 to 1023"), ("node set host1 fan failed", 1, "no fan"),
    ("node set switch1 numa 1", 1, "no numa"), ("node set switch1 fan 7:ok", 2, "1 to 6"),
    ("node set switch1 power-supply 2:ok", 2, "0: or 1:")])
def test_bad_values(star, command, status, words):
    assert words in star.cli(command, status=status).stderr
    assert problems(star) == []


def test_the_kernels_view(star):
    for setting in ["firmware 28.39.2048", "psid MT_0000000970", "pcie-width 8", "pcie-speed 8",
                    "numa 3"]:
        star.cli(f"node set host1 {setting}")
    assert star.run(f"sh -c 'cd {DEVICE}; cat fw_ver board_id; cd device; "
                    "cat *_link_speed *_link_width numa_node'").splitlines() == [
        "28.39.2048", "MT_0000000970", "8.0 GT/s PCIe", "32.0 GT/s PCIe", "8", "16", "3"]
    assert re.search(r"LnkSta:\s+Speed 8GT/s \(downgraded\), Width x8 \(downgraded\)",
                     star.run("lspci -vv -d 15b3:"))
    assert re.search(r"fw_ver:\s+28\.39\.2048\n", star.run("ibv_devinfo"))
    assert "MT_0000000970" in star.run(f"vendstat -N {mst.lid_of(star, 'host1')}", "host2")


def test_a_narrow_slot_caps_flows_both_ways(star):
    star.cli("node set host1 pcie-width 8")
    star.cli("node set host1 pcie-speed gen4")
    star.send("host1", "host2")
    star.send("host3", "host1")
    star.cli("clock advance 1s")
    assert star.flows() == pytest.approx([106.5, 106.5], abs=0.5)
    assert star.counter("switch1:1", "PortXmitWait") > star.counter("host1", "PortXmitWait") == 0
    star.cli("node set host1 pcie-width 16")
    star.cli("node set host1 pcie-speed 32GT/s")
    assert min(star.flows()) > 390 and problems(star) == []


def read_a_counter_while_it_fails():
    path = f"{DEVICE}/ports/1/counters/port_rcv_errors"
    early = os.open(path, os.O_RDONLY)
    subprocess.check_call([FAUXFAB, "node", "mute", "host1", "--only", "PMA", "--einval"])
    late = os.open(path, os.O_RDONLY)
    for read in [lambda: os.read(late, 64), lambda: os.pread(early, 64, 0),
                 lambda: os.lseek(early, 0, os.SEEK_SET) or os.read(early, 64)]:
        with pytest.raises(OSError) as failure:
            read()
        assert failure.value.errno == errno.EINVAL
    subprocess.check_call([FAUXFAB, "mend"])
    assert os.pread(early, 64, 0) == os.pread(late, 64, 0) == b"0\n"


def test_a_mute_agent_fails_the_read_and_not_the_opening(star):
    star.run(guest_command(read_a_counter_while_it_fails))
    star.cli("node mute host1 --only PMA --einval")
    assert re.search("read .*invalid argument",
                     star.fails([GO, "cat", f"{DEVICE}/ports/1/counters/symbol_error"]))


def test_omni_path_shares_the_model(up):
    fabric = up("star:2", "--device hfi1")
    fabric.cli("clock pause")
    for command in ["link set host1 vendor ACME", "link set host1 temperature 66",
                    "link set host1 ber 3e-9", "node set host1 temperature 107",
                    "clock advance 1s"]:
        fabric.cli(command)
    shown = fabric.run("opasmaquery -o cableinfo -d 5")
    assert "ACME" in shown and re.search(r"Temperature: +66\.00 C", shown)
    assert fabric.counter("host1", "LocalLinkIntegrityErrors") >= 103
    assert fabric.run("cat /sys/class/infiniband/hfi1_0/tempsense").split()[::5] == ["107.00", "1"]


def test_measured_devices(up, tmp_path):
    fabric = up(STAR)
    adapter = fabric.query("smpquery -D portinfo 0")
    assert (adapter["CapMask"], adapter["VLCap"]) == ("0xa751e848", "VL0-3")
    assert fabric.query("smpquery -D switchinfo 0,1")["McastFdbCap"] == "8192"
    options = int(fabric.query("perfquery -c")["OptionMask"], 16)
    assert [bit for bit in range(6, 16) if not options >> bit & 1] == [10, 11, 14, 15]
    (tmp_path / "managed").write_text(
        fauxfab(f"topo {STAR} --to ibnetdiscover").stdout.replace("base port", "enhanced port"))
    managed = up("managed", "--sm none")
    assert managed.query("smpquery -D portinfo 0,1 0")["CapMask"] == "0xe750d848"
    assert managed.query("smpquery -D switchinfo 0,1")["McastFdbCap"] == "10240"


@pytest.mark.parametrize("device, lid", [("mlx5", "65535"), ("qib", "0")])
def test_a_port_without_a_lid(up, device, lid):
    fabric = up("star:2", f"--sm none --device {device}")
    assert fabric.query("ibstat")["Base lid"] == lid
    assert fabric.query("smpquery -D portinfo 0")["Lid"] == lid


def test_mlx5_on_ethernet(up):
    fabric = up("star:3", "--device mlx5-roce")
    fabric.cli("clock pause")
    shown = fabric.query("ibstat")
    assert (shown["CA type"], shown["Link layer"], shown["Base lid"]) == ("MT4123", "Ethernet", "0")
    assert fabric.run(f"sh -c 'cd {DEVICE}/ports/1; cat gid_attrs/types/[0-3] gids/3'").split(
        "\n")[:5] == [*["IB/RoCE v1", "RoCE v2"] * 2, "0000:0000:0000:0000:0000:ffff:0a00:0001"]
    fabric.send("host2", "host1")
    fabric.send("host3", "host1")
    fabric.cli("clock advance 1s")

    def read(host):
        return numbers(fabric.run(f"sh -c 'cd {DEVICE}/ports/1; grep -r . counters hw_counters'",
                                  host).replace(":", ": "))

    receiver, senders = read("host1"), [read("host2"), read("host3")]
    assert receiver["counters/port_rcv_data"] == pytest.approx(200e9 / 32, 0.05)
    assert (receiver["hw_counters/np_cnp_sent"] ==
            receiver["hw_counters/np_ecn_marked_roce_packets"] > 0)
    assert sum(sender["hw_counters/rp_cnp_handled"] for sender in senders) == pytest.approx(
        receiver["hw_counters/np_cnp_sent"], abs=2)


def test_programs_on_mlx5s_ethernet(up):
    fabric = up("star:2", "--device mlx5-roce")
    for server, client in [("ib_write_bw -x 3 -n 50", "ib_write_bw -x 3 -n 50 host1"),
                           ("rping -s -C 5", "rping -c -C 5 -a 10.0.0.1")]:
        before = fabric.counter("host1", "rx_write_requests") + fabric.counter(
            "host2", "rx_write_requests")
        child = fabric.start(server, "host1")
        eventually(lambda: fabric.attempt(client, "host2").returncode == 0)
        assert child.wait(30) == 0
        assert fabric.counter("host1", "rx_write_requests") + fabric.counter(
            "host2", "rx_write_requests") > before


@pytest.fixture
def dump(tmp_path):
    """The example's optic runs hot here."""
    cables = shutil.copytree(ROOT / "examples/twin", tmp_path / "twin") / "ibdiagnet2.cables"
    cables.write_text(cables.read_text().replace("54C", "74C"))
    return cables.parent


def test_a_twin_has_its_originals_modules(up, dump):
    twin = up(dump)
    hot = [text for text in problems(twin) if "module" in text]
    assert len(hot) == 1 and hot[0].endswith("has a module at 74 C (high warning)")
    twin.cli("save saved")
    for fabric in twin, up("saved"):
        shown = mst.report(fabric, "mstlink -d mlx5_0 -m")
        assert (shown["Vendor Part Number"], shown["Temperature [C]"]) == ("EX-SR4", "74 [-5..78]")
        assert shown["Cable Type"] == "Optical Module (separated)"
        assert re.match(r"1(\.0\d*)?,-3(\.0\d*)?,0,0 \[-8", shown["Rx Power Current [dBm]"])
        assert "0x000001f8" in mst.tool(
            fabric, "mstreg -d mlx5_0 --reg_id 0x900a --reg_len 32 --get")  # 63 C, in eighths
        assert "copper" in fabric.cli("link set 0x0200fab000000300:2 rx-power 0", status=1).stderr
        fabric.cli("link set elm1 temperature 30")
        assert mst.report(fabric, "mstlink -d mlx5_0 -m")["Temperature [C]"].startswith("30 ")
        fabric.cli("mend")
        assert hot[0] in problems(fabric)


@pytest.mark.parametrize("old, new, words", [
    ("74C", "hot", '"hot" is no amount of C'), ("74C", "300C", "no module can measure"),
    ("Length: 2 m", "Length: long", "no length"), ("GUID=", "Guid:", "expected Port=")])
def test_a_bad_file_of_cables(dump, old, new, words):
    path = dump / "ibdiagnet2.cables"
    path.write_text(path.read_text().replace(old, new))
    assert re.search(rf"ibdiagnet2\.cables:\d+: .*{words}", fauxfab(["topo", dump], None).stderr)
