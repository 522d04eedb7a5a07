"""Long work leaves the server free for others, shows its progress, and can be interrupted."""
import json
import os
import pty
import signal
import subprocess

import pytest

from harness import FAUXFAB, assert_idle, eventually

# Each of these would take a minute or so.
FLAPPING = ["clock pause", "traffic start --pattern permutation", "link flap switch1:2 --every 1s"]
ADVANCE = "clock advance 90000s"
ALL_TO_ALL = "traffic start --pattern all-to-all"


def begin(fabric, command, doing, **options):
    """Starts a command, and returns once `status` has answered in the middle of it."""
    child = subprocess.Popen([FAUXFAB, *command.split(), "--name", fabric.name],
                             **{"stdout": subprocess.PIPE, **options})
    fabric.children.append(child)
    eventually(lambda: doing in (fabric.json("status")["busy_with"] or ""))
    return child


def interrupt(fabric, child):
    child.send_signal(signal.SIGINT)
    assert child.wait(20) == -signal.SIGINT
    eventually(lambda: not fabric.json("status")["busy_with"])


@pytest.fixture
def fabric(up):
    fabric = up("torus:8x8x8", host="host100")
    for command in FLAPPING:
        fabric.cli(command)
    return fabric


def test_programs_and_questions_are_served_during_an_advance(fabric):
    lid = fabric.query("ibstat mlx5_0 1")["Base lid"]
    advance = begin(fabric, ADVANCE, "moving the clock")
    fabric.start("ibping -S")
    eventually(lambda: " 0% packet" in fabric.attempt(f"ibping -c 1 {lid}", "host101").stdout)
    assert " 0% packet loss" in fabric.run(f"ibping -f -c 50 {lid}", "host101")
    fabric.run("perfquery -R")
    before = sum(flow["bytes"] for flow in fabric.json("traffic list"))
    eventually(lambda: sum(flow["bytes"] for flow in fabric.json("traffic list")) > before)
    fabric.cli("save midway")
    assert advance.poll() is None


def test_a_change_waits_for_its_turn_and_an_advance_stops_where_it_is(fabric):
    advance = begin(fabric, ADVANCE, "moving the clock")
    change = begin(fabric, "counter set host7 SymbolErrorCounter 5", "moving the clock")
    eventually(lambda: fabric.counter("switch1:2", "LinkDownedCounter") > 2)
    assert fabric.counter("host7", "SymbolErrorCounter") == 0
    interrupt(fabric, advance)
    assert change.wait(20) == 0
    assert fabric.counter("host7", "SymbolErrorCounter") == 5

    assert 2 <= fabric.json("clock pause")["time_s"] < 90000
    assert_idle(fabric.json("status")["pid"])


def test_an_interrupted_start_leaves_no_flow(up):
    fabric = up("fattree:4096,radix=32", "--device mlx5-roce")
    fabric.cli("clock pause")
    fabric.send("host1", "host2", "--rate 8Gb/s")
    interrupt(fabric, begin(fabric, ALL_TO_ALL, "walking an all-to-all"))
    fabric.cli("clock advance 1s")
    assert [flow["bytes"] for flow in fabric.json("traffic list")] == [10**9]
    assert "traffic start was interrupted" in json.dumps(fabric.json("events"))


def test_a_fabric_goes_down_in_the_middle_of_its_work(fabric):
    advance = begin(fabric, ADVANCE, "moving the clock", stderr=subprocess.PIPE)
    fabric.cli("down")
    assert advance.wait(20) == 1


def test_a_link_that_a_program_takes_down_meanwhile_is_routed_around(fabric):
    advance = begin(fabric, ADVANCE, "moving the clock")
    fabric.run("ibportstate -D 0,1 3 disable")
    interrupt(fabric, advance)
    fabric.cli("link up switch1:2")
    fabric.cli("wait")
    assert fabric.json("status")["links_down"] == 1
    assert {flow["state"] for flow in fabric.json("traffic list")} == {"running"}


def test_a_terminal_sees_progress(fabric):
    ours, theirs = pty.openpty()
    begin(fabric, ADVANCE, "moving the clock", stderr=theirs)
    assert b"fauxfab: moving the clock from " in os.read(ours, 200)
    os.close(ours)
    os.close(theirs)


def test_the_manager_is_shown_as_starting_while_a_reset_routes(up):
    fabric = up("torus:18x18x18")
    reset = subprocess.Popen([FAUXFAB, "reset", "--name", fabric.name])
    fabric.children.append(reset)
    status = eventually(lambda: (status := fabric.json("status"))["busy_with"] and status)
    assert (status["sm_state"], reset.wait(60)) == ("starting", 0)
    assert fabric.json("status")["sm_state"] == "running"
