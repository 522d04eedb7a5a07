"""The five promises of docs/promises.md."""
import ctypes
import errno
import fcntl
import json
import os
import random
import resource
import select
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

import umad
from harness import (FAUXFAB, MATRIX, SHED, assert_idle, eventually, fauxfab, guest_command,
                     is_running, on_host)
from umad import DIRECTED, GET, NODE_DESCRIPTION, NODE_INFO, PERFORMANCE, SET, SM, client, mad

NOBODY = 65534


def test_1_nothing_arrives_without_routes(up):
    fabric = up(MATRIX, "--sm none", "h02")
    assert fabric.query("smpquery -D nodedesc 0,1,5,7,1")["Node Description"] == "h13"
    fabric.fails("smpquery -t 20 nodedesc 19")
    fabric.fails("perfquery -t 20 2 1")


def test_1_packets_follow_the_table_even_when_it_is_wrong(own):
    own.run(guest_command(misroute, 19, 3))
    own.fails("smpquery -t 20 nodedesc 19")
    assert own.counter("h03", "PortRcvErrors") >= 1


def misroute(lid, port):
    file, agent = client(DIRECTED)
    block = bytearray(file.ask(agent, umad.directed(GET, 0x19, [1])).mad[64:128])
    block[lid] = port
    assert file.ask(agent, umad.directed(SET, 0x19, [1], data=block)).mad_status == 0


def use_real_interfaces():
    with pytest.raises(PermissionError):
        fcntl.ioctl(os.open("/dev/null", os.O_RDWR), umad.REGISTER_AGENT2, bytearray(40))
    with pytest.raises(OSError) as caught:
        socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, 20)
    assert caught.value.errno == errno.ENOSYS
    assert "NoNewPrivs:\t1" in Path("/proc/self/status").read_text()


def test_2_the_kernel_refuses_rdma_to_a_program_without_the_preload(matrix):
    matrix.run([SHED, *guest_command(use_real_interfaces)])


STAND_IN = """
mount -t tmpfs none /dev && mkdir /dev/infiniband && touch /dev/null || exit
echo real >/dev/infiniband/umad0
"$0" up pair --sm none --name real || exit
"$0" exec --name real -- sh -c '
    smpquery -D nodedesc 0,1
    "$1" cat /dev/infiniband/umad0
    "$0" down
    cat /dev/infiniband/umad0; smpquery -D nodedesc 0,1' "$0" "$1"
cat /dev/infiniband/umad0
"""


def test_2_a_real_device_node_is_never_opened():
    """In a mount namespace, a plain file stands in for the node; only the last line may read it."""
    done = subprocess.run(["unshare", "--map-root-user", "--mount", "sh", "-c", STAND_IN, FAUXFAB,
                           SHED], capture_output=True, text=True)
    assert [line.split(".")[-1] for line in done.stdout.splitlines()
            if "failed" not in line] == ["host2 mlx5_0", "real"], done.stderr
    assert "Permission denied" in done.stderr


NO_RDMA = """
mount -t tmpfs none /sys/class && mkdir /sys/class/infiniband
[ ! -e /dev/infiniband ] || { mount -t tmpfs none /dev && touch /dev/null; }
mount -t tmpfs none "$PWD" && cd "$PWD" && mount -o remount,bind,ro /
sleep 60 & trap "kill $!" EXIT
TMPDIR=$PWD "$0" run pair -- sh -ec '
    mkdir a b && touch a/file && ln a/file b/file
    unshare -rm mount -t tmpfs none a
    head -c 1 /proc/$0/maps && readlink /proc/$0/exe /proc/$0/fd/0' $!
"""


def test_2_without_rdma_nobody_pays_for_landlock(tmp_path):
    """As for an ordinary user, / cannot be written. The RDMA core is loaded, with no device."""
    done = subprocess.run(["unshare", "-rm", "sh", "-ec", NO_RDMA, FAUXFAB], cwd=tmp_path,
                          capture_output=True, text=True)
    assert done.returncode == 0 and "sleep" in done.stdout, done.stderr


def work(seed):
    """Gets in the caller and Sets through the server, for ever."""
    chance = random.Random(seed)
    file, agent = client(PERFORMANCE)
    print(flush=True)
    while True:
        count = chance.randrange(1, 100)
        for tid in range(count):
            file.send(agent, mad(PERFORMANCE, chance.choice([GET, SET]), 0x12, tid=tid,
                                 body=bytes(41) + b"\1"), chance.randrange(1, 23), 60000)
        assert not any(file.receive().status for _ in range(count))


def kill_and_stop_workers():
    chance, stopped = random.Random(1), []
    for seed in range(120):
        started, tell = os.pipe()
        if not (pid := os.fork()):
            os.dup2(tell, 1)
            work(seed)
        os.read(started, 1)
        time.sleep(chance.random() / 200)
        os.kill(pid, signal.SIGSTOP if seed % 3 else signal.SIGKILL)
        stopped.append(pid)
    file, agent = client(SM)
    assert file.ask(agent, mad(SM, SET, NODE_INFO), 19).mad_status == 0x0c
    for pid in stopped:
        os.kill(pid, signal.SIGKILL)


def test_3_clients_killed_and_stopped_at_random(own):
    bystander = own.start(guest_command(work, 0), "h13")
    own.run(guest_command(kill_and_stop_workers))
    assert bystander.poll() is None
    assert own.run("saquery NR").count("dump:") == 23


@on_host("h02")
def test_3_five_hundred_clients_at_once():
    (wait, release), (count, tell), children = os.pipe(), os.pipe(), []
    for _ in range(500):
        if not (pid := os.fork()):
            file, agent = client(SM)
            os.close(release)
            os.write(tell, b"x")
            os.read(wait, 1)
            answers = [file.ask(agent, mad(SM, method, NODE_DESCRIPTION), 19, timeout_ms=60000)
                       for method in (GET, SET)]
            os._exit(answers[0].mad[64:67] != b"h13" or answers[1].mad_status != 0x0c)
        children.append(pid)
    for _ in children:
        os.read(count, 1)
    os.close(release)
    assert not any(os.waitpid(pid, 0)[1] for pid in children)


@on_host("h02")
def test_3_many_requests_in_flight_and_a_slow_reader():
    file, agent = client(PERFORMANCE)
    for count, method, lid in [(1024, GET, 19), (1024, SET, 19), (1024, GET, 99), (20000, GET, 19)]:
        for tid in range(count):
            file.send(agent, mad(PERFORMANCE, method, 0x12, tid=tid, body=bytes(41) + b"\1"), lid,
                      timeout_ms=50 if lid == 99 else 60000)
        answers = [file.receive() for _ in range(count)]
        assert sorted(answer.tid % 2**32 for answer in answers) == list(range(count))
        assert {answer.status for answer in answers} == {errno.ETIMEDOUT if lid == 99 else 0}


def write_nonsense(seed):
    """Over everything that the server shares with this process, and into its socket."""
    chance = random.Random(seed)
    file, _ = client(PERFORMANCE)
    found = []
    for line in Path("/proc/self/maps").read_text().splitlines():
        start, end = (int(address, 16) for address in line.split()[0].split("-"))
        if "fauxfab-image" in line:
            assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(start), 4096, 3) == -1
            found.append("image")
        if "fauxfab-umad" in line:
            ctypes.memmove(start, chance.randbytes(end - start), end - start)
            found.append("area")
    assert sorted(found) == ["area", "image"]
    with socket.socket(fileno=file.fd) as raw:
        for size in range(1, 100):
            raw.send(chance.randbytes(size))


def test_3_nonsense_hurts_nobody_else(own):
    for seed in range(5):
        own.run(guest_command(write_nonsense, seed))
    assert own.run("saquery NR").count("dump:") == 23


def outlive_the_server():
    (file, agent), poll = client(SM), select.poll()
    poll.register(file, select.POLLIN)
    print(flush=True)
    assert poll.poll(60000) == [(file.fd, select.POLLERR)]
    for call in (file.receive, lambda: file.send(agent, mad(SM, GET, NODE_INFO), 2), umad.Umad):
        with pytest.raises(OSError):
            call()


def test_3_4_a_killed_server(own):
    status = own.json("status")
    program = own.start(guest_command(outlive_the_server))
    program.stdout.readline()
    os.kill(status["pid"], signal.SIGKILL)
    assert program.wait(20) == 0, program.stdout.read()
    eventually(lambda: not is_running(status["sm_pid"]))
    fauxfab("run pair --sm none -- true")
    assert not Path(status["folder"]).exists()


def test_4_private_and_gone_after_down(own):
    status = own.json("status")
    own.run("ibstat")
    assert os.stat(status["folder"]).st_mode & 0o077 == 0
    sockets = {os.readlink(fd) for fd in Path(f"/proc/{status['pid']}/fd").iterdir()
               if fd.exists()}
    for table in Path("/proc/net").glob("[tu][cd]p*"):
        assert not sockets & {f"socket:[{line.split()[9]}]"
                              for line in table.read_text().splitlines()[1:]}
    own.cli("down")
    assert not Path(status["folder"]).exists()
    assert not is_running(status["sm_pid"])
    eventually(lambda: not is_running(status["pid"]))


def test_4_side_by_side(up):
    fabrics = [up(f"star:{size}", "--sm opensm") for size in range(2, 8)]
    assert [len(fabric.run("ibhosts").splitlines()) for fabric in fabrics] == list(range(2, 8))
    assert {fabric.name for fabric in fabrics} <= {
        entry["name"] for entry in json.loads(fauxfab("list --json").stdout)}


@pytest.mark.parametrize("manager", ["builtin", "opensm"])
def test_5_the_same_every_time(manager):
    outputs = {fauxfab(["run", "fattree:54,radix=6", "--sm", manager, "--", "sh", "-c",
                        "ibnetdiscover | tail -n +5; dump_fts | sed 's/DR path[^g]*//'"]).stdout
               for _ in range(3)}
    output, = outputs
    assert output.count("\nCa\t") == 54 and output.count("valid lids dumped") == 45


@pytest.mark.parametrize("manager", ["none", "builtin"])
def test_an_idle_server_never_wakes(up, manager):
    fabric = up(MATRIX, f"--sm {manager}")
    pid = fabric.json("status")["pid"]
    fabric.cli("link down leaf2:5")
    fabric.run("ibnetdiscover")
    assert_idle(pid)


def test_a_server_short_of_descriptors_recovers(up):
    fabric = up("pair", "--sm none")
    resource.prlimit(fabric.json("status")["pid"], resource.RLIMIT_NOFILE, (40, 40))
    holders = [fabric.start("sh -c 'exec 3<>/dev/infiniband/umad0; exec sleep 0.3'")
               for _ in range(30)]
    for holder in holders:
        holder.wait(60)
    assert fabric.query("smpquery -D nodedesc 0,1")["Node Description"] == "host2 mlx5_0"


def open_many(device):
    for _ in range(64):
        os.open(f"/dev/infiniband/{device}", os.O_RDWR)


@pytest.mark.parametrize("device", ["uverbs0", "rdma_cm"])
def test_programs_that_would_use_up_the_servers_descriptors_are_refused(up, device):
    fabric = up("pair")
    resource.prlimit(fabric.json("status")["pid"], resource.RLIMIT_NOFILE, (64, 64))
    assert "raise `ulimit -Hn`" in fabric.fails(guest_command(open_many, device))
    assert "refused a device" in fabric.cli("events").stdout
    assert fabric.run("ibv_devinfo")


def test_a_server_short_of_descriptors_says_so(up):
    fabric = up("pair", "--sm none")
    status = fabric.json("status")
    resource.prlimit(status["pid"], resource.RLIMIT_NOFILE, (40, 40))
    door, = (path for path in Path(status["folder"]).iterdir() if path.is_socket())
    callers = [socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) for _ in range(50)]
    for caller in callers:
        caller.connect(str(door))
    eventually(lambda: len(os.listdir(f"/proc/{status['pid']}/fd")) == 40)
    assert_idle(status["pid"])
    for caller in callers:
        caller.close()
    assert "out of descriptors" in fabric.cli("events").stdout
