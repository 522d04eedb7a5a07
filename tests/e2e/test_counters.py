"""The performance agent through stock tools. A number in a name is a row of docs/tools.md."""
import re

import pytest

from harness import eventually, guest_command, numbers
from umad import GET, NODE_INFO, SM, client, mad

# Ten seconds of 80 Gb/s in packets of 4,096 bytes, each with 24 more of headers.
PACKETS = 10**11 // 4096
WORDS = 10**11 * (4096 + 24) // 4096 // 4


def read(fabric, options):
    return numbers(fabric.run(f"perfquery {options}"))


def test_83_a_query_counts_itself(paused):
    first, second = (read(paused, "19 1") for _ in range(2))
    assert second["PortRcvData"] - first["PortRcvData"] == 72 * (
        second["PortRcvPkts"] - first["PortRcvPkts"]) > 0
    assert "Lid 5 port 1" in paused.run("perfquery")


def test_84_98_traffic_shows_exactly(paused):
    paused.send("h03", "h13", "--rate 80Gb/s")
    paused.cli("clock advance 10s")
    sent = read(paused, "-x 2 3")
    assert (sent["PortRcvData"], sent["PortRcvPkts"], sent["PortUnicastRcvPkts"]) == (
        WORDS, PACKETS, PACKETS)
    assert (sent["PortMulticastRcvPkts"], sent["SymbolErrorCounter"]) == (0, 0)
    assert read(paused, "-x 4 1")["PortXmitData"] == WORDS
    assert paused.run("cat /sys/class/infiniband/mlx5_0/ports/1/counters/port_rcv_data",
                      "h13") == f"{WORDS}\n"
    assert read(paused, "4 1")["PortXmitData"] == 2**32 - 1


def test_98_counters_run_with_the_real_clock(own):
    own.send("h03", "h13", "--rate 80Gb/s")
    eventually(lambda: read(own, "-x 19 1")["PortRcvData"] > 10**9)


OPTIONAL = {
    "-D": ("PortSwHOQLifetimeLimitDiscards", 16), "-E": ("PortLoopingErrors", 16),
    "--oprcvcounters": ("PortOpRcvData", 32), "--flowctlcounters": ("PortRcvFlowPkts", 32),
    "--vloppackets": ("PortVLOpPackets15", 16), "--vlopdata": ("PortVLOpData7", 32),
    "--vlxmitflowctlerrors": ("PortVLXmitFlowCtlUpdateErrors9", 2),
    "--vlxmitcounters": ("PortVLXmitWait3", 16), "-X": ("XmtDataSL15", 32),
    "-S": ("RcvDataSL1", 32), "-T": ("PortFECUncorrectableBlockCtr", 32),
    "--swportvlcong": ("SWPortVLCongestion2", 16), "--rcvcc": ("PortPktRcvBECN", 32),
    "--slrcvfecn": ("PortSLRcvFECN4", 32), "--slrcvbecn": ("PortSLRcvBECN5", 32),
    "--xmitcc": ("PortXmitTimeCong", 32), "--vlxmittimecc": ("PortVLXmitTimeCong14", 32),
}


@pytest.mark.parametrize("option", OPTIONAL)
def test_85_to_88_optional_counters_show_stick_and_clear(paused, option):
    name, width = OPTIONAL[option]
    paused.cli(f"counter set leaf2:3 {name} 2")
    assert {key: value for key, value in read(paused, f"{option} 3 3").items() if value} == {
        "PortSelect": 3, name: 2}
    paused.cli(f"counter add leaf2:3 {name} {2**40}")
    assert read(paused, f"{option} 3 3")[name] == 2**width - 1
    paused.run(f"perfquery {option} -R 3 3")
    assert paused.counter("leaf2:3", name) == 0


@pytest.mark.parametrize("speed, name", [("FDR", "FECUncorrectableBlockCtrLane11"),
                                         ("EDR", "FECCorrectableSymbolCtrLane3")])
def test_87_the_layout_follows_the_error_correction(up, speed, name):
    fabric = up(f"pair,speed={speed}")
    fabric.cli(f"counter add host2 {name} 7")
    assert read(fabric, "-T 2 1")[name] == 7


def test_a_device_without_an_attribute_says_so(up):
    fabric = up("star:2", "--device qib")
    for option in OPTIONAL:
        assert "status 0xc" in fabric.fails(f"perfquery -e {option} 2 1")


def test_89_samples_control(paused):
    control = paused.query("perfquery -c 2 1")
    assert (control["Tick"], control["CounterWidth"], control["SampleStatus"]) == ("0x07", "4", "0")


def test_sample(paused):
    paused.send("h03", "h13", "--rate 80Gb/s")
    sample = paused.start("fauxfab sample leaf4:1 --interval 1s --delay 1s")
    assert "paused" in sample.stdout.readline()
    statuses = []
    for _ in range(2):
        statuses.append(paused.query("perfquery -c 4 1")["SampleStatus"])
        assert "in progress" in paused.cli("sample leaf4:2", status=1).stderr
        paused.cli("clock advance 1.5s")
    assert statuses == ["1", "2"]
    assert re.search(r"PortXmitData +25146484\d\d +80.47 Gb/s", sample.communicate()[0])
    paused.cli("clock resume")
    assert paused.json("sample h13 --interval 1ms")["counters"]["PortRcvPkts"] in (2441, 2442)


def test_90_91_all_ports_and_a_loop(paused):
    paused.cli("counter set leaf2:2 PortXmitDiscards 1000")
    paused.cli("counter set leaf2:9 PortXmitDiscards 1")
    assert read(paused, "-a 3")["PortXmitDiscards"] == 1001
    assert re.findall(r"PortXmitDiscards:\.+(\d+)", paused.run("perfquery -l 3 1-3")) == [
        "0", "1000", "0"]
    paused.run("perfquery -R -a 3")
    assert read(paused, "-a 3")["PortXmitDiscards"] == 0


def test_92_93_clearing(paused):
    paused.send("h05", "h06", "--bytes 1GB")
    paused.cli("clock advance 1s")
    for name in ("SymbolErrorCounter", "LinkDownedCounter"):
        paused.cli(f"counter set leaf2:1 {name} 3")
    paused.run("perfquery -R 3 1 0x0001")
    counters = read(paused, "-r 3 1")
    assert (counters["SymbolErrorCounter"], counters["LinkDownedCounter"]) == (0, 3)
    assert counters["PortRcvPkts"] == 244141
    assert read(paused, "3 1")["LinkDownedCounter"] == read(paused, "-x 3 1")["PortRcvData"] == 0
    paused.run("perfquery -x -R 3 2")
    assert {name for name, value in read(paused, "-x 3 2").items() if value} == {"PortSelect"}


def test_94_the_other_port_of_an_adapter(paused):
    paused.cli("counter set h16:2 PortRcvErrors 4")
    paused.cli("counter set h16:1 PortRcvErrors 1")
    assert read(paused, "22 2")["PortRcvErrors"] == 4
    assert read(paused, "-a 22")["PortRcvErrors"] == 5


def test_95_96_ibqueryerrors(own):
    own.cli("counter set leaf1:6 SymbolErrorCounter 12")
    for options in ("", "-G 0x200000", "-k"):
        assert "6: [SymbolErrorCounter == 12 " in own.attempt(f"ibqueryerrors {options}").stdout
    assert "0 ports have errors" in own.run("ibqueryerrors")
    assert "PortXmitData ==" in own.run("ibqueryerrors --counters")


def test_97_the_short_counter_sticks_and_the_long_one_goes_on(paused):
    paused.cli(f"counter set h13 PortXmitData {2**32 - 100}")
    assert [read(paused, "19 1")["PortXmitData"] for _ in range(2)][1] == 2**32 - 1
    assert read(paused, "-x 19 1")["PortXmitData"] > 2**32


def test_99_link_downed(paused):
    paused.cli("link down leaf1:5")
    paused.cli("link up leaf1:5")
    assert read(paused, "2 5")["LinkDownedCounter"] == read(paused, "7 1")["LinkDownedCounter"] == 1


def count_lost(count):
    file, agent = client(SM)
    for tid in range(count):
        file.send(agent, mad(SM, GET, NODE_INFO, tid=tid), 20, timeout_ms=100)
    print(sum(file.receive().status != 0 for _ in range(count)))


def test_100_a_lossy_link(paused):
    paused.cli("link lossy h14 30")
    lost = int(paused.run(guest_command(count_lost, 2000)))
    errors = [paused.counter(port, name) for name in ("PortRcvErrors", "SymbolErrorCounter")
              for port in ("h14", "leaf4:2")]
    assert lost == pytest.approx(2000 * (1 - 0.7 * 0.7), rel=0.1)
    assert errors[:2] == errors[2:] and sum(errors[:2]) >= lost
    paused.cli("link up h14")
    assert int(paused.run(guest_command(count_lost, 2000))) == 0


@pytest.mark.parametrize("port", ["leaf2:3", "h13"])
@pytest.mark.parametrize("name, trap", [("LocalLinkIntegrityErrors", 129),
                                        ("ExcessiveBufferOverrunErrors", 130),
                                        ("PortVLXmitFlowCtlUpdateErrors0", 131)])
def test_101_thresholds_raise_traps(own, port, name, trap):
    own.cli(f"counter set {port} {name} 15")
    eventually(lambda: f"num:{trap}" in own.sm_log())


def test_101_traffic_on_a_lossy_link_crosses_the_threshold(own):
    own.cli("link lossy leaf1:3 1")
    own.send("h03", "h13")
    eventually(lambda: re.search(r"num:129 .* LID:2 Port 3", own.sm_log()))


def test_the_performance_manager_clears_counters_before_they_stick(configured):
    fabric = configured(["perfmgr TRUE", "perfmgr_sweep_time_s 1", "perfmgr_query_cpi FALSE"],
                        topology="star:2", host="host1")
    fabric.send("host1", "host2", "--rate 16Gb/s")
    readings = []

    def was_cleared():
        readings.append(fabric.counter("host2", "PortRcvData"))
        return readings[-1] < max(readings)
    eventually(was_cleared, 30)
    assert 2**31 < max(readings) < 2**32 - 1


def test_a_sample_gets_over_a_lossy_link(up):
    fabric = up("pair")
    fabric.cli("link lossy host2 20")
    for _ in range(10):
        assert "PortXmitData" in fabric.cli("sample host2 --interval 1us").stdout


def test_an_adapter_needs_no_port_number(paused):
    assert "PortXmitData" in paused.run("perfquery 20")
