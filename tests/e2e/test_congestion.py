"""Congestion control through stock tools. A number in a name is a row of docs/tools.md."""
import re

import pytest
from pytest import approx

from harness import DATA, eventually, numbers

LINE = 200 * 4096 / 4122  # Gb/s of payload on 4x HDR
TABLE = ",".join(f"2:{step}" for step in range(128))
CONTROL = ["congestion_control TRUE", "cc_sw_cong_setting_control_map 0x1f",
           "cc_sw_cong_setting_threshold 0x0f", "cc_sw_cong_setting_marking_rate 1",
           "cc_ca_cong_setting_control_map 0xffff", "cc_ca_cong_setting_ccti_timer 0 150",
           "cc_ca_cong_setting_ccti_increase 0 1", "cc_ca_cong_setting_trigger_threshold 0 2",
           f"cc_cct {TABLE}"]


def test_75_76_opensm_programs_it(configured):
    fabric = configured(CONTROL)
    eventually(lambda: fabric.query("ibccquery CT 20")["CCTI_Limit"] == "127")
    assert re.findall(r"CCT_Multiplier:\.+(\d+)", fabric.run("ibccquery CT 20")) == [
        str(step) for step in range(128)]
    assert re.findall(r"CCTI_Timer:\.+(\d+)", fabric.run("ibccquery CS 20"))[:2] == ["150", "0"]
    assert fabric.query("ibccquery SS 2")["Threshold"] == "0x0f"
    assert fabric.query("ibccquery CI 20")["ControlTableCap"] == "31"
    assert "0: 0xffff" in fabric.run("smpquery pkeys 20") and " ERR " not in fabric.sm_log()


def test_77_class_info_log_and_timestamp(paused):
    assert paused.query("ibccquery CP 20")["ClassVersion"] == "2"
    assert [paused.query(f"ibccquery CL {lid}")["LogType"] for lid in (2, 20)] == ["1", "2"]
    before = numbers(paused.run("ibccquery TI 20"))["Timestamp"]
    paused.cli("clock advance 1024ms")
    assert numbers(paused.run("ibccquery TI 20"))["Timestamp"] == before + 10**6


def test_78_adapter_settings(paused):
    paused.run("ibccconfig CS 20 0 0x3 150 1 0 0")
    paused.run("ibccconfig CS 20 0 0x4 99 1 0 0")
    assert re.findall(r"CCTI_Timer:\.+(\d+)", paused.run("ibccquery CS 20"))[:4] == [
        "150", "150", "99", "0"]
    paused.run("ibccconfig CT 20 2 0 0:0 1:5 3:900")
    assert re.findall(r"CCT_\w+:\.+(\d+)", paused.run("ibccquery CT 20")) == "0 0 1 5 3 900".split()
    paused.fails("ibccquery SS 20")


def test_79_switch_settings(paused):
    paused.run("ibccconfig SS 2 0x1F 0x1FFF 0x0 0xF 8 0 0:0 1")
    paused.run("ibccconfig SS 2 0x10 0x0 0x0 0x1 1 0 0:0 7")
    setting = paused.query("ibccquery SS 2")
    assert (int(setting["Victim_Mask"], 16), setting["Threshold"], setting["Packet_Size"],
            setting["Marking_Rate"]) == (0x1fff, "0x0f", "8", "7")
    paused.run("ibccconfig SP 2 5 1 0 3 4 99")
    assert paused.query("ibccquery SP 2 5")["Cong_Parm_Marking_Rate"] == "99"
    assert paused.run("ibccquery SP 2").count("Valid") == 13
    paused.fails("ibccquery CS 2")


def test_the_key(paused):
    paused.run("ibccconfig CK 20 0x55 0 0 0")
    paused.fails("ibccconfig -t 20 CS 20 0 1 150 1 0 0")
    assert paused.query("ibccquery CK 20")["CC_KeyViolations"] != "0"
    paused.run("ibccconfig -c 0x55 CK 20 0x55 1 0 0")
    assert paused.query("ibccquery -c 0x55 CK 20")["CC_KeyViolations"] == "0"
    paused.fails("ibccquery -t 20 CK 20")


def parking_lot(fabric):
    """A victim, and four senders to one host, of which two share the link between the switches."""
    fabric.cli("clock pause")
    fabric.send("h1", "h4")
    for source in ("h2", "h3", "h6", "h7"):
        fabric.send(source, "h5")
    fabric.cli("clock advance 10ms")
    return fabric.flows()


def test_without_it_there_is_a_victim_and_no_fairness(up):
    fabric = up(DATA / "parking-lot.net")
    assert parking_lot(fabric) == approx([LINE / 6, LINE / 6, LINE / 6, LINE / 3, LINE / 3])
    assert fabric.counter("right:5", "PortXmitWait") == 0, "the root is fully used"
    assert fabric.counter("left:8", "PortXmitWait") > 0
    assert fabric.counter("h5", "PortPktRcvFECN") == 0


def test_with_it_shares_are_fair_and_marks_are_counted_and_logged(configured):
    fabric = configured(CONTROL, topology=DATA / "parking-lot.net", host="h1")
    eventually(lambda: all(fabric.query(f"ibccquery CT {lid}")["CCTI_Limit"] == "127"
                           for lid in range(1, 8)))
    assert parking_lot(fabric) == approx([LINE] + [LINE / 4] * 4)
    assert fabric.counter("left:8", "PortXmitWait") == fabric.counter("h1", "PortPktRcvBECN") == 0
    becns = [numbers(fabric.run(f"perfquery --slrcvbecn {lid} 1"))["PortSLRcvBECN0"]
             for lid in (2, 3, 6, 7)]
    assert becns == [int(0.01 / (150 * 1.024e-6))] * 4
    marked = numbers(fabric.run("perfquery --rcvcc 5 1"))["PortPktRcvFECN"]
    assert marked == approx(sum(becns), abs=4)
    assert numbers(fabric.run("perfquery --xmitcc 9 5"))["PortXmitTimeCong"] > 0

    log = fabric.run("ibccquery CL 9")
    assert sorted(re.findall(r"SLID:\.+(\d+)", log)) == list("2367")
    assert numbers(log)["LogEventsCounter"] > 0 and re.search(r"PortMap:\.+0+20\n", log)
    again = fabric.run("ibccquery CL 9")
    assert numbers(again)["LogEventsCounter"] == 0 and again.count("SLID") == 4
    assert fabric.query("ibccquery CL 2")["Remote_LID_CN_Entry"] == "5"


@pytest.mark.parametrize("table, victim", [("0:0 0:1", 1 / 6), ("0:0 0:9", 1)])
def test_a_table_that_cannot_slow_enough_leaves_the_victim(up, table, victim):
    fabric = up(DATA / "parking-lot.net")
    fabric.run("ibccconfig SS 9 0x1f 0 0 0xf 0 0 0:0 0")
    for lid in range(1, 8):
        fabric.run(f"ibccconfig CS {lid} 0 1 150 1 0 0")
        fabric.run(f"ibccconfig CT {lid} 1 0 {table}")
    assert parking_lot(fabric)[0] == approx(LINE * victim)
    assert fabric.counter("h5", "PortPktRcvFECN") > 0
