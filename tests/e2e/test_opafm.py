"""The real Omni-Path fabric manager, and the tools that ask it."""
import os
import re
import signal
import subprocess

import pytest

from harness import FAUXFAB, Fabric, eventually
from opa import QUICK, counts, lids, says, sweeps


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    """With the performance manager sweeping."""
    with Fabric("fattree:96", "--device hfi1 --sm opafm", "host1",
                tmp_path_factory.mktemp("opafm")) as fabric:
        # Under load, opa-fm may announce its administrator only when it renews the record.
        eventually(lambda: fabric.attempt("opapaquery -o classPortInfo").returncode == 0, 90)
        fabric.lids = lids(fabric)
        yield fabric


def test_a_large_sweep_is_clean(up):
    fabric = up("fattree:1152", QUICK)
    assert re.match(r"72 SWs, 1152 HFIs, .* 0 retries", sweeps(fabric)[0])
    assert fabric.json("status")["links_active"] == 2304
    assert "No Quarantine" in fabric.attempt("opareport -q -o quarantinednodes").stderr
    assert not re.findall(r".*(?:ERROR|WARN ).*", fabric.sm_log())


def test_a_pulled_cable_brings_a_sweep(up):
    fabric = up("fattree:96", QUICK)
    fabric.cli("link down leaf1:25")
    eventually(lambda: "191 Links in Fabric" in fabric.attempt("opareport -q -o links").stdout)
    assert "REASON: Trap event" in fabric.sm_log()
    fabric.cli("traffic start --pattern all-to-all --rate 10M")
    assert min(fabric.flows()) > 0.009
    fabric.cli("link up leaf1:25")
    fabric.wait_active()


def test_its_default_error_action_bounces_a_link(up):
    fabric = up("star:4", QUICK)
    fabric.cli("counter add host2 RcvErrors 1")
    fabric.cli("counter add host3 FMConfigErrors 1")
    eventually(lambda: fabric.counter("host3", "LinkDowned") == 1)
    fabric.wait_active()
    assert fabric.counter("host2", "LinkDowned") == 0
    assert "LinkDownReasonLog: Bad Head Dist" in fabric.run("opareport -q -o comps -d 6")


def test_a_standby_takes_over(up):
    fabric = up("fattree:8", [*QUICK.split(), "--sm-arg=Sm/MasterPingInterval=1",
                              "--sm-arg=Sm/MasterPingMaxFail=1"], "host3")
    before = lids(fabric)
    fabric.cli("standby host8")
    eventually(lambda: says(fabric.attempt("opareport -q -o comps").stdout,
                            "State: Standby Name: host8"), 60)
    master = fabric.json("status")["sm_pid"]
    os.kill(master, signal.SIGKILL)
    eventually(lambda: "opafm died of signal 9" in fabric.cli("events").stdout)
    eventually(lambda: f"SM LID: {before['host8 hfi1_0']:#010x}" in fabric.run("opainfo"), 60)
    assert eventually(lambda: fabric.attempt("opareport -q -o lids").returncode == 0)
    assert lids(fabric) == before


def test_fabric_summary(watched):
    assert says(watched.run("opafabricinfo"), "SM: host1 hfi1_0", "State: Master", "HFIs: 96",
                "Switches: 6", "Number of Links: 192", "Degraded Links: 0")


def test_a_flow_shows_at_its_rate(watched):
    def busiest():
        text = watched.run("opapaquery -o groupInfo -g HFIs")
        return int(re.search(r"Send util.*\n.*Max +(\d+)", text)[1])

    watched.send("host5", "host90", "--rate 40G")
    eventually(lambda: abs(busiest() - 5000) < 100)  # the tool's "MiB" are millions of bytes
    assert f"{watched.lids['host5 hfi1_0']:04x}" in watched.run(
        "opapaquery -o focusPorts -g HFIs -f utilhigh -S 0 -r 2")
    screen = subprocess.run(
        ["sh", "-c", '(sleep 1; echo q) | script -qc "$0 exec --name $1 -- opatop" /dev/null',
         FAUXFAB, watched.name],
        env={**os.environ, "TERM": "xterm"}, capture_output=True, text=True, check=True).stdout
    assert says(screen, "SW: 6", "HFI: 96", "Link: 192")
    watched.cli("traffic stop all")


def test_injected_errors_are_reported(watched):
    assert says(watched.run("opareport -q -o errors"), "192 of 192 Links Checked, 0 Errors")
    watched.cli("counter add leaf2:3 RcvErrors 77")
    eventually(lambda: says(watched.run("opareport -q -o errors"), "RcvErrors: 77 Exceeds",
                            "host27 hfi1_0", "1 Errors"))
    assert counts(watched.run(
        f"opapaquery -o portCounters -l {watched.lids['leaf2']} -P 3"))["Rcv Errors"] == 77
    watched.run("opareport -q -o none -C -M")
    assert watched.counter("leaf2:3", "RcvErrors") == 0


def test_its_control_socket_is_private(watched):
    before = len(sweeps(watched))
    watched.run("opafmcmd smForceSweep")
    eventually(lambda: len(sweeps(watched)) > before)


@pytest.mark.parametrize("report", ["snapshot", "topology"])
def test_a_report_loads_again(watched, up, tmp_path, report):
    for each in {report, "topology"}:
        (tmp_path / f"{each}.xml").write_text(watched.run(f"opareport -q -o {each}"))
    copy = up(f"{report}.xml", "--sm opafm --sm-arg Pm/Start=0")
    verdict = copy.run("opareport -q -T topology.xml -o verifyall")
    assert says(verdict, "96 of 96 Input FIs Checked", "192 of 192 Input Links Checked")
    assert set(re.findall(r"Total of (\d+)", verdict)) == {"0"}


def test_lmc_and_congestion_control(up):
    fabric = up("fattree:8", [*QUICK.split(), "--sm-arg=Sm/Lmc=1",
                              "--sm-arg=Sm/CongestionControl/Enable=1"], "host2")
    first, last = re.search(r"LID: (\w+)-(\w+)", fabric.run("opainfo")).groups()
    assert int(last, 16) == int(first, 16) + 1
    assert says(fabric.run("opasmaquery -o hficongset"), "SL Based", "SL: 0 CCT Increase: 5")
    assert says(fabric.run("opasmaquery -o hficongcon"), "Max CCTI: 127",
                "Entry 4: Shift 3, Multiplier: 2")
    assert says(fabric.run("opasmaquery -o bfrctrl"), "Shared(AU): 1822 VL 0 : D: 224, S: 1822")
    assert says(fabric.run("opasmaquery -o vlarb"), "Weight 0 0 160")
