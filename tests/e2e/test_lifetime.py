"""Servers and programs that are stopped, orphaned or robbed of their folder."""
import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

import umad
from harness import FAUXFAB, eventually, fauxfab, guest_command, is_running
from verbs import TRIPLET, Context, get_device_list

RACE = """
for round in $(seq 40); do
    "$0" up pair
    until "$0" up pair 2>/dev/null; do :; done &
    timeout 20 "$0" down || { kill $!; exit 1; }
    wait; "$0" status >/dev/null; "$0" down
done
"""


def test_down_does_not_wait_for_the_next_fabric_of_its_name(tmp_path):
    try:
        subprocess.run(["sh", "-ec", RACE, FAUXFAB], check=True,
                       env=dict(os.environ, FAUXFAB_NAME=tmp_path.name))
    finally:
        fauxfab(["down", "--name", tmp_path.name], status=None)


@pytest.mark.parametrize("take_away", [
    shutil.rmtree, lambda folder: folder.rename(folder.with_name("moved" + folder.name)),
    lambda folder: (folder / "fauxfab.sock").unlink()], ids=["deleted", "moved", "socket"])
def test_a_server_ends_with_its_folder_and_spares_its_successor(up, take_away):
    fabric = up("pair", "--sm opensm")
    status = fabric.json("status")
    os.kill(status["pid"], signal.SIGSTOP)
    take_away(Path(status["folder"]))
    replaced = not Path(status["folder"]).exists() and fabric.cli("up star:3")
    os.kill(status["pid"], signal.SIGCONT)
    eventually(lambda: not (is_running(status["pid"]) or is_running(status["sm_pid"])))
    if not replaced:
        fabric.cli("up star:3")
    assert fabric.json("status")["hosts"] == 3


def test_a_stopped_server_hangs_no_command(tmp_path):
    def command(words, status=0):
        return fauxfab(words, status, env=dict(os.environ, XDG_RUNTIME_DIR=str(tmp_path)))

    command("up pair")
    server = json.loads(command("status --json").stdout)["pid"]
    os.kill(server, signal.SIGSTOP)
    try:
        listed, = json.loads(command("list --json").stdout)
        assert (listed["name"], listed["pid"]) == ("default", server)
        assert "stopped" in command("list").stdout
        for words in ("wait --timeout 1s", "link down host1"):
            assert f"kill -CONT {server}" in command(words, 1).stderr
        os.kill(server, signal.SIGCONT)
        assert json.loads(command("status --json").stdout)["links_down"] == 0
        os.kill(server, signal.SIGSTOP)
    finally:
        command("down")


LEFT_RUNNING = """
sleep 60 & echo $!
setsid sh -c 'sleep 60 & echo $!'
sh -c 'trap "" TERM; sleep 60 & echo $!; wait' | head -n 1 >stubborn &
sh -c 'trap "echo >tidied; exit" TERM; echo >ready; while sleep 0.01; do :; done' &
until [ -s ready ] && [ -s stubborn ]; do sleep 0.01; done; cat stubborn
"""


@pytest.mark.parametrize("command", ["run pair -- sh script", "play -q scenario.yaml"])
def test_a_private_fabric_ends_what_it_started(tmp_path, command):
    (tmp_path / "script").write_text(f"exec >pids 2>&1\n{LEFT_RUNNING}")
    (tmp_path / "scenario.yaml").write_text("fabric: pair\nsteps:\n  - run: sh script\n")
    fauxfab(command, cwd=tmp_path)
    pids = [int(word) for word in (tmp_path / "pids").read_text().split()[:3]]
    assert len(pids) == 3 and not any(map(is_running, pids))
    assert (tmp_path / "tidied").exists()


def test_run_spares_what_it_did_not_start():
    script = 'sleep 60 >/dev/null & echo $!; exec "$0" run pair -- sh -c "exit 3"'
    done = subprocess.run(["sh", "-c", script, FAUXFAB], stdout=subprocess.PIPE)
    assert done.returncode == 3 and is_running(int(done.stdout))
    os.kill(int(done.stdout), signal.SIGKILL)


def test_run_reaps_the_orphans_of_its_program():
    fauxfab(["run", "pair", "--", "sh", "-c",
             'pid=$(sh -c "sleep 0.1 >&- & echo \\$!"); while kill -0 $pid; do sleep 0.01; done'])


def retry_for_a_second(way):
    file, agent = umad.client(umad.SM)
    context = Context(name=get_device_list()[0].name.decode())
    attempt = {"read": file.receive, "select": lambda: file.is_readable(5), "open": umad.Umad,
               "write": lambda: file.send(agent, umad.mad(umad.SM, umad.GET, 0x11), 2),
               "verbs": lambda: context.query_port(1), "events": context.get_async_event}[way]
    subprocess.check_call("fauxfab down".split())
    count, end = 0, time.monotonic() + 1
    while time.monotonic() < end:
        count += 1
        try:
            attempt()
        except Exception:
            pass
    print(count, flush=True)
    os._exit(0)


@pytest.mark.parametrize("way", ["read", "write", "select", "open", "verbs", "events"])
def test_a_retry_loop_on_a_dead_fabric_cannot_spin(up, way):
    assert 1 < int(up(TRIPLET).run(guest_command(retry_for_a_second, way), "solo")) < 50
