"""The command line: results, messages and exit statuses."""
import json
import os
import signal
import subprocess

import pytest

from harness import DATA, FAUXFAB, eventually, fauxfab, is_running


@pytest.mark.parametrize("command, status, message", [
    ("", 2, "Usage"),
    ("stauts", 2, 'the nearest is "status"'),
    ("link", 2, "link down"),
    ("link down", 2, "needs PORT"),
    ("up --bogus", 2, "no option --bogus"),
    ("up --sm", 2, "needs a value"),
    ("up --sm other", 2, '"other"'),
    ("up --device other", 2, '"other"'),
    ("up --name a/b", 2, "a fabric's name"),
    ("run pair ibstat", 2, "put -- before"),
    ("status --name absent", 1, 'no fabric named "absent"'),
    ("down --name absent", 1, 'no fabric named "absent"'),
    ("up absent.ibnd", 1, "absent.ibnd: No such file"),
    ("up fattree:0", 1, "expected a size"),
    ("up fattree:16,radx=8", 1, 'no key "radx"'),
    ("up fattree:99999999999", 1, "49151 LIDs"),
    ("up star:300", 1, "try fattree:300"),
    ("up pair --sm opensm --sm-arg=--version", 1, "OpenSM ended"),
    ("topo pair --to png", 2, '"png"'),
    ("up torus:4x0", 1, "expected a size"),
    ("up dragonfly:99x2,global=1", 1, "global="),
    ("exec --name absent -- true", 125, "no fabric"),
    ("run pair --host hots2 -- true", 125, '"host2"'),
    ("run pair -- /", 126, "Permission denied"),
    ("run pair -- absent-program", 127, "not found"),
])
def test_errors(command, status, message):
    done = fauxfab(command, status)
    assert message in done.stderr and not done.stdout


def test_every_command_has_help_with_an_example():
    listed = fauxfab("--help").stdout.split("Commands:\n")[1].split("\n\n")[0].splitlines()
    for line in listed:
        name = [word for word in line[:35].split() if word.islower() and word[0] != "-"]
        assert f"Example:\n  fauxfab {' '.join(name)}" in fauxfab([*name, "--help"]).stdout
    assert len(listed) >= 10


def test_run_passes_on_input_status_and_signals():
    assert fauxfab("run pair -- sh -c 'cat; exit 7'", 7, input="text").stdout == "text"
    fauxfab("run pair -- sh -c 'kill -TERM $$'", -signal.SIGTERM)
    assert "host1" in fauxfab("run pair", input="cat /sys/class/infiniband/*/node_desc").stdout


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_run_takes_its_fabric_with_it(number):
    with subprocess.Popen([FAUXFAB, "run", "--sm=opensm", "--", "sh", "-c",
                           "echo $(fauxfab status --json); exec sleep 60"],
                          stdout=subprocess.PIPE) as run:
        status = json.loads(run.stdout.readline())
        run.send_signal(number)
    eventually(lambda: not (is_running(status["pid"]) or is_running(status["sm_pid"])
                            or os.path.exists(status["folder"])))


def test_exec_becomes_the_program(matrix):
    program = matrix.start("sh -c 'echo $$'")
    assert int(program.stdout.readline()) == program.pid


def test_foreground(tmp_path):
    with subprocess.Popen([FAUXFAB, "up", "pair", "--foreground", "--name", tmp_path.name],
                          stderr=subprocess.PIPE, text=True) as server:
        assert "ready" in server.stderr.readline()
        assert "already running" in fauxfab(["up", "--name", tmp_path.name], 1).stderr
        fauxfab(["down", "--name", tmp_path.name])
    assert server.returncode == 0


def test_status(matrix):
    status = matrix.json("status")
    assert [status[key] for key in ("hosts", "adapters", "switches", "links")] == [16, 16, 6, 33]
    assert is_running(status["pid"])


def test_names(up):
    fabric = up(DATA / "quirks.ibnd", "--sm none")
    for name in ("node01 mlx5_1", "H-0000000000009100", "0x9100", "0000:0000:0000:9100:1"):
        assert fabric.json(["link", "down", name])["peer"] == "MF0;rack1:MQM9700/U1:2"
    assert fabric.json("link up rack1:2")["state"] == "INIT"
    for name, message in [("node01", '"node01 mlx5_0"'), ("node2", '"node02"'),
                          ("rack1", "name one"), ("rack1:42", "its last is 41"),
                          ("rack1:9", "no cable")]:
        assert message in fabric.cli(["link", "down", name], status=1).stderr


def test_counters(own):
    own.cli("counter set h13 symbol_error 65000")
    own.cli("counter add h13 SymbolErrorCounter 1000")
    assert own.json("counter get h13")["SymbolErrorCounter"] == 66000
    assert own.query("perfquery 19 1")["SymbolErrorCounter"] == "65535"
    assert own.query("perfquery -x 19 1")["SymbolErrorCounter"] == "66000"
    assert "SymbolErrorCounter" in own.cli("counter get h13 SymbolErrorCount", status=1).stderr
    own.cli("counter set h13 symbol_error many", status=2)


@pytest.mark.parametrize("command, status, message", [
    ("traffic start --from h01", 2, "--to"),
    ("traffic start --from h01 --to h01", 1, "two different ports"),
    ("traffic start --from h01 --to leaf1", 1, "is a switch"),
    ("traffic start --from h01 --to h99", 1, "nearest"),
    ("traffic start --from h01 --to h02 --rate 40", 2, "have a unit"),
    ("traffic start --from h01 --to h02 --rate 0Gb/s", 2, "above 0"),
    ("traffic start --from h01 --to h02 --bytes lots", 2, "1GB"),
    ("traffic start --from h01 --to h02 --sl 16", 2, "0 to 15"),
    ("traffic start --from h01 --to h02 --transport tcp", 2, "xrc"),
    ("traffic start --pattern star", 2, "incast"),
    ("traffic start --pattern ring --hosts 17", 1, "only 16 hosts"),
    ("traffic start --pattern ring --hosts h01", 1, "two hosts"),
    ("traffic start --pattern ring --pkey 0x18001", 2, "partition's key"),
    ("trace h01 h02 --pkey 0xffffx", 2, "partition's key"),
    ("traffic stop 7", 1, "no flow 7"),
    ("traffic stop some", 2, "all"),
    ("clock advance 10", 2, "unit"),
    ("clock advance 40000d", 1, "100 years"),
    ("link lossy h01 101", 2, "0 to 100"),
    ("sample h01 --interval 1h", 1, "at most"),
])
def test_errors_of_operations(matrix, command, status, message):
    assert message in matrix.cli(command, status=status).stderr
    assert matrix.json("traffic list") == []
