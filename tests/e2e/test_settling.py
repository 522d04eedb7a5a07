"""What wait, status and a manager's start say is the truth about the fabric."""
import os
import signal
import time

import pytest

from harness import fauxfab

TREE = "fattree:16,radix=8"
TWO_SUBNETS = """Switch 4 "east"
[1] "a"[1]
[2] "b"[1]
Switch 4 "west"
[1] "c"[1]
[2] "d"[1]
""" + "".join(f'Ca 1 "{name}"\n' for name in "abcd")


def unsettled(fabric):
    return fabric.cli("wait --timeout 0.2s", status=1).stderr


@pytest.mark.parametrize("fault", ["node off spine1", "link down host3", "link down leaf1:5"])
def test_wait_fails_when_the_built_in_manager_has_stepped_aside(up, fault):
    fabric = up(TREE)
    fabric.run("sh -c ': </dev/infiniband/issm0'")
    fabric.cli("wait --timeout 0s")
    fabric.cli(fault)
    assert "no manager is running" in unsettled(fabric)
    fabric.cli("mend")
    assert "not Active, and no manager is running" in unsettled(fabric)


def test_wait_fails_with_no_manager_or_a_dead_one(up):
    assert "no manager is running" in unsettled(up(TREE, "--sm none"))
    fabric = up(TREE, "--sm opensm")
    os.kill(fabric.json("status")["sm_pid"], signal.SIGKILL)
    fabric.cli("node off spine1")
    assert "no manager is running" in unsettled(fabric)
    fabric.cli("standby host2")
    fabric.cli("wait")


def test_a_node_that_is_mute_for_one_attribute_excuses_nothing(up):
    fabric = up(TREE, "--sm opensm")
    manager = fabric.json("status")["sm_pid"]
    os.kill(manager, signal.SIGSTOP)
    for command in ("link down host9", "link up host9", "node mute leaf3 --only NodeDescription"):
        fabric.cli(command)
    assert "is not Active" in unsettled(fabric)
    os.kill(manager, signal.SIGCONT)
    fabric.cli("wait")
    assert fabric.json("status")["links_active"] == 32


def test_a_sweep_that_fails_later_is_reported(up):
    fabric = up("star:4", "--sm-arg=--first-lid=0xbff0")
    fabric.cli("node lid host1 32 5")
    assert "need more LIDs" in unsettled(fabric) and "need more LIDs" in fabric.cli("status").stdout
    fabric.cli("mend")
    fabric.cli("wait")


@pytest.mark.parametrize("device", ["mlx5", "hfi1", "hns"])
def test_status_names_the_islands_and_the_hosts_that_are_cut_off(up, device):
    def split():
        status = fabric.json("status")
        return status["hosts_cut_off"], [(island["is_main"], len(island["hosts"]),
                                          island["switches"]) for island in status["islands"]]

    fabric = up(TREE, f"--device {device}")
    fabric.cli("node off spine1")
    assert split() == ([], [])
    for command in ("link down host16", "node off host15", "link down leaf1:7",
                    "link down leaf1:8"):
        fabric.cli(command)
    assert split() == (["host1", "host2", "host3", "host4", "host16"],
                       [(False, 4, ["leaf1"]), (True, 10, ["leaf2", "leaf3", "leaf4", "spine2"])])
    assert ("split into 2 islands\n  4 hosts with leaf1\n"
            "  10 hosts with leaf2, leaf3, leaf4, spine2\n\n"
            "Hosts cut off: host1, host2, host3, host4, host16\n") in fabric.cli("status").stdout
    fabric.cli("mend")
    fabric.cli("node off leaf2")
    assert split() == (["host5", "host6", "host7", "host8"], [])


def test_separate_subnets_are_no_split(up, tmp_path):
    (tmp_path / "net").write_text(TWO_SUBNETS)
    fabric = up("net")
    fabric.cli("link down d")
    assert [fabric.json("status")[key] for key in ("islands", "hosts_cut_off")] == [[], ["d"]]
    fabric = up("star:2", "--with-roce")
    fabric.cli("link down host2")
    assert fabric.json("status")["hosts_cut_off"] == ["host2 mlx5_0:1"]


@pytest.mark.parametrize("options", ["--sm opensm", "--sm opensm --sm-arg=--once"])
def test_each_subnet_gets_a_manager(up, tmp_path, options):
    (tmp_path / "net").write_text(TWO_SUBNETS)
    fabric = up("net", options)
    assert "no manager" not in fabric.warnings and fabric.json("status")["links_active"] == 4
    fabric.cli("wait --timeout 0s")


def test_a_subnet_that_can_get_none_is_named(up, tmp_path):
    (tmp_path / "net").write_text(TWO_SUBNETS + 'Switch 4 "lone"\n[1] "far"[1]\nSwitch 4 "far"\n')
    fabric = up("net", "--sm opensm")
    assert "1 subnet has no manager" in fabric.warnings and "lone" in fabric.warnings
    assert "no manager is running" in unsettled(fabric)


@pytest.mark.parametrize("arguments", [
    "-F missing", "-Fmissing.conf", "--config=missing", "-P missing", "-Pconfig missing",
    "--root_guid_file missing", "-F ."])
def test_a_file_that_a_manager_cannot_read_is_refused(tmp_path, arguments):
    options = [f"--sm-arg={word}" for word in arguments.split()]
    done = fauxfab(["run", "pair", "--sm=opensm", *options, "--", "true"], 125, cwd=tmp_path)
    assert f"cannot read {tmp_path}/" in done.stderr


@pytest.mark.parametrize("options, message", [
    ("--device hns --sm-arg=--first-lid=9", "RoCE has no subnet manager"),
    ("--device hfi1 --sm opafm --sm-arg=-X --sm-arg=my.xml --sm-arg=Sm/Lmc=2", "would be lost"),
])
def test_a_setting_that_would_be_lost_is_refused(options, message):
    assert message in fauxfab(f"run pair {options} -- true", 2).stderr


def test_settings_that_opensm_passes_over_are_shown(configured):
    warnings = configured(["lmcc 2", "lmc many"], "-R", "nosuch").warnings
    assert all(word in warnings for word in ("lmcc", "many", "nosuch"))


def test_play_takes_each_path_from_where_it_was_written(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "my.conf").write_text("lmc 2\n")
    (tmp_path / "sub/keys").write_text("Default=0x7fff:ALL=full;\nOwn=0x1234:ALL=full;\n")
    (tmp_path / "sub/s.yaml").write_text(
        "fabric: star:2 --sm opensm --sm-arg=-P --sm-arg=keys\n"
        "steps:\n  - run: ibstat; cat /sys/class/infiniband/*/ports/1/pkeys/1\n")
    output = fauxfab("play sub/s.yaml --sm-arg=-F --sm-arg=my.conf", cwd=tmp_path).stdout
    assert "LMC: 2" in output and "0x9234" in output


@pytest.mark.parametrize("topology, options", [
    ("star:2", ""), ("pair", ""), ("fattree:8,radix=4", "--sm-arg=--first-lid=0x10000")])
def test_the_built_in_manager_represses_traps(up, topology, options):
    def counters():
        return [fabric.json(f"counter get host{number}") for number in (1, 2)]

    fabric = up(topology, f"--device hfi1 {options}")
    received = fabric.counter("host2", "PortRcvPkts")
    fabric.run(["sh", "-c", "echo renamed >/sys/class/infiniband/hfi1_0/node_desc"], "host2")
    after = counters()
    time.sleep(1.5)
    assert counters() == after
    assert fabric.counter("host2", "PortRcvPkts") == received + 1
    assert fabric.counter("host2", "RcvConstraintErrors") == 0
