"""--slowdown. A wait may last longer than it should on a busy machine, but never less."""
import json
import sys
import time

import pytest
from pytest import approx

from harness import BUILD, FAUXFAB, Fabric, fauxfab

FACTOR = 5


@pytest.fixture(scope="module")
def slow(tmp_path_factory):
    with Fabric("star:4", f"--slowdown {FACTOR} --sm opensm", "host1",
                tmp_path_factory.mktemp("slow")) as fabric:
        yield fabric


def real_seconds(action):
    begun = time.monotonic()
    action()
    return time.monotonic() - begun


def test_each_way_to_wait_is_slow(slow):
    rows = [line.split(maxsplit=2) for line in slow.run([BUILD / "tests/waits"]).splitlines()]
    assert len(rows) == 22
    for own_us, real_us, call in rows:
        assert 9000 < int(own_us) <= int(real_us) / FACTOR + 1, call


@pytest.mark.parametrize("command", [
    "sleep 0.1", "env -i /bin/sleep 0.1", "env LD_PRELOAD= sleep 0.1", "ssh host2 sleep 0.1",
    "node -e 'setTimeout(() => {}, 100)'", "perl -e 'select undef, undef, undef, 0.1'",
    f"{sys.executable} -c 'import threading; threading.Event().wait(0.1)'"])
def test_programs_stay_slow(slow, command):
    assert real_seconds(lambda: slow.run(command)) > 0.1 * FACTOR


def test_all_hosts_and_the_fabric_share_one_time(slow):
    def readings():
        return [float(slow.run("date +%s.%N", "host2")), slow.json("clock resume")["time_s"]]
    real, first = time.time(), readings()
    time.sleep(0.5)
    second, real = readings(), time.time() - real
    for before, after in zip(first, second):
        assert 0.5 / FACTOR <= after - before <= real / FACTOR
    times = [int(slow.run("date +%s%N", f"host{1 + turn % 4}")) for turn in range(8)]
    assert times == sorted(times) and times[-1] / 1e9 < time.time() - 0.3
    assert slow.json("status")["slowdown"] == FACTOR


def test_a_flow_keeps_its_rate_on_the_slow_clock(slow):
    slow.send("host3", "host4", "--rate 8Gb/s")
    before, after = map(str.split, slow.run([
        "sh", "-c", "for wait in 0 0.2; do sleep $wait; echo $(date +%s.%N;"
        "cat /sys/class/infiniband/*/ports/1/counters/port_rcv_data; date +%s.%N); done"
    ], "host4").splitlines())
    slow.cli("traffic stop all")
    seconds = (int(after[1]) - int(before[1])) * 4 / 1e9 * 4096 / 4120
    least, most = float(after[0]) - float(before[2]), float(after[2]) - float(before[0])
    assert seconds == approx((least + most) / 2, abs=(most - least) / 2 + 1e-3)


def test_the_fabrics_timeouts_and_a_scenarios_waits_are_slow(slow):
    assert real_seconds(lambda: slow.fails("smpquery -t 50 nodeinfo 99")) > 0.05 * FACTOR
    (slow.cwd / "wait.yaml").write_text("- wait: 100ms\n")
    assert real_seconds(lambda: slow.cli("play wait.yaml")) > 0.1 * FACTOR


def test_a_fabric_inside_a_slow_one_has_real_time(slow):
    before = time.time()
    date, clock = slow.run([FAUXFAB, "run", "pair", "--", "sh", "-c",
                            "date +%s.%N; sleep 0.3; fauxfab clock resume --json"]).split("\n", 1)
    assert float(date) > before and json.loads(clock)["time_s"] > 0.3


@pytest.mark.parametrize("factor", ["0", "1001", "2.5", "-3", "slow"])
def test_a_bad_factor(factor):
    assert "from 1 to 1000" in fauxfab(["up", f"--slowdown={factor}"], status=2).stderr
