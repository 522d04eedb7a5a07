"""TCP and UDP between hosts. A server greets each caller with its name and the two addresses."""
import errno
import json
import os
import re
import resource
import signal
import socket
import subprocess
import threading

import pytest

from harness import FAUXFAB, GO, SHED, guest_command, on_host
from verbs import free_port


def greeting(connection):
    return " ".join([socket.gethostname(), *("%s:%d" % end[:2] for end in (
        connection.getsockname(), connection.getpeername()))]).replace("::ffff:", "")


def serve(address):
    host, port = address.rsplit(":", 1)
    listener = socket.create_server((host, int(port)), family=socket.AF_INET6 if host == "::"
                                    else socket.AF_INET, dualstack_ipv6=host == "::")
    datagrams = socket.socket(listener.family, socket.SOCK_DGRAM)
    datagrams.bind((host, int(port)))

    def answer():
        while sender := datagrams.recvfrom(99)[1]:
            datagrams.sendto(f"{socket.gethostname()} {sender[0]}:{sender[1]}\n".replace(
                "::ffff:", "").encode(), sender)
    threading.Thread(target=answer, daemon=True).start()
    print(listener.getsockname()[1], flush=True)
    while True:
        connection, peer = listener.accept()
        assert peer == connection.getpeername()
        with connection:
            connection.send(f"{greeting(connection)}\n".encode())


def call(network, address, binds_first=False):
    connection = socket.socket(type=socket.SOCK_DGRAM if network == "udp" else socket.SOCK_STREAM)
    if binds_first:
        connection.bind(("", 0))
    host, port = address.split(":")
    connection.connect((host, int(port)))
    if network == "udp":
        connection.send(b"?")
    print(connection.recv(99).decode() + greeting(connection))


def supervised(command):
    return ["sh", "-c", f'exec {FAUXFAB} exec --host "$(hostname)" --supervise -- {SHED} "$@"',
            "sh", *command]


KINDS = {"preload": lambda function, *words: guest_command(function, *words),
         "supervisor": lambda function, *words: supervised(guest_command(function, *words)),
         "go": lambda function, *words: [GO, function.__name__, *words]}


def start(fabric, host, address, kind="preload"):
    server = fabric.start(KINDS[kind](serve, address), host)
    assert server.stdout.readline() == f"{address.rsplit(':', 1)[1]}\n"
    return server


def address_of(fabric, host, name):
    return json.loads(fabric.run(f"ip -j address show {name}", host))[0]["addr_info"][0]["local"]


def answerer(fabric, address, host=None):
    done = fabric.attempt(guest_command(call, "tcp", address), host)
    return done.stdout.split()[0] if done.stdout else re.search(r"Errno (\d+)", done.stderr)[1]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("options, name", [("", "eth0"), ("", "ib0"),
                                           ("--device hns", "enP4011p1s0")])
def test_two_hosts_listen_on_one_port(up, kind, options, name):
    fabric, port = up("star:3", options), free_port()
    own = address_of(fabric, "host1", name)
    for host in ("host2", "host3"):
        start(fabric, host, f":{port}", kind)
    for host in ("host2", "host3"):
        target = f"{address_of(fabric, host, name)}:{port}"
        for network in ("tcp", "udp"):
            text = fabric.run(KINDS[kind](call, network, target))
            theirs, ours = map(str.split, text.splitlines())
            assert ours[1].startswith(f"{own}:") and ours[::2] == ["host1", target]
            assert theirs == [host, *([target] if network == "tcp" else []), ours[1]]


def test_by_name_in_either_family_and_from_a_bound_socket(up):
    fabric, port = up("star:3"), free_port()
    start(fabric, "host2", f":::{port}")
    start(fabric, "host3", f"host3:{port}")
    for host in ("host2", "host3"):
        assert fabric.run([GO, "call", "tcp", f"{host}:{port}"]).startswith(host)
        text = fabric.run(guest_command(call, "tcp", f"{host}:{port}", True))
        assert text.startswith(host) and "127." not in text
    assert answerer(fabric, f"{address_of(fabric, 'host3', 'ib0')}:{port}") == str(
        errno.ECONNREFUSED)


def test_a_fabric_address_needs_a_path(up):
    fabric, port = up("fattree:8,radix=4"), free_port()
    start(fabric, "host8", f":{port}")
    target, unreachable = f"{address_of(fabric, 'host8', 'ib0')}:{port}", str(errno.EHOSTUNREACH)
    for fault in ("link down host8", "link down host1", "node off leaf1"):
        assert answerer(fabric, target) == "host8"
        fabric.cli(fault)
        assert (answerer(fabric, target), answerer(fabric, f"host8:{port}")) == (
            unreachable, "host8")
        assert "no route to host" in fabric.fails([GO, "call", "tcp", target])
        fabric.cli("mend")
        fabric.cli("wait")
    fabric.cli("node off host8")
    assert answerer(fabric, f"host8:{port}") == answerer(fabric, "198.19.9.9:1") == unreachable


def test_nobody_else_answers_for_a_host(up):
    """Not another host, another fabric, or a program of the real machine."""
    ours, theirs, port = up("star:3"), up("star:3"), free_port()
    refused = str(errno.ECONNREFUSED)
    server = start(ours, "host2", f":{port}")
    assert answerer(ours, f"host3:{port}") == answerer(theirs, f"host2:{port}") == refused
    server.kill()
    server.wait()
    with socket.create_server(("127.0.0.1", 0)) as real:
        assert answerer(ours, f"host2:{real.getsockname()[1]}") == refused
    start(theirs, "host2", f":{port}")
    assert answerer(ours, f"host2:{port}") == refused
    start(ours, "host3", f":{port}")
    assert [answerer(ours, f"{name}:{port}") for name in ("host3", "127.0.0.1")] == ["host3"] * 2


@pytest.mark.parametrize("kind", ["preload", "go"])
@pytest.mark.parametrize("address", ["", "127.0.0.1"])
def test_localhost_leads_to_the_own_host_and_else_to_the_first(up, kind, address):
    fabric, port = up("star:3"), free_port()
    for host in ("host2", "host3"):
        start(fabric, host, f"{address}:{port}", kind)
    assert [answerer(fabric, f"127.0.0.1:{port}", f"host{n}") for n in (1, 2, 3)] == [
        "host2", "host2", "host3"]
    if not address:
        assert [answerer(fabric, f"{local}:{port}", "host3") for local in ("0.0.0.0", "127.0.1.1")
                ] == ["host3"] * 2
    with socket.create_connection(("127.0.0.1", port)) as outside:
        assert outside.recv(99).startswith(b"host2")


@on_host("h02")
def test_binding_follows_the_kernels_rules():
    first = socket.create_server(("h02", 0))
    port = first.getsockname()[1]
    for address, number in [("h02", errno.EADDRINUSE), ("", errno.EADDRINUSE),
                            ("h03", errno.EADDRNOTAVAIL)]:
        with pytest.raises(OSError) as caught:
            socket.socket().bind((address, port))
        assert caught.value.errno == number
    first.close()
    socket.socket().bind(("h02", port))
    unbound = socket.socket()
    unbound.listen()
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"eth0")
    client.connect(("h02", unbound.getsockname()[1]))
    assert socket.socket(type=socket.SOCK_DGRAM).sendto(b"lost", ("198.19.9.9", 7)) == 4


def call_early(port):
    early = socket.socket(type=socket.SOCK_DGRAM)
    early.connect(("host3", port))
    print(flush=True)
    input()
    early.send(b"?")
    print(early.recv(99).decode(), early.getpeername()[1])


def test_a_datagram_socket_may_connect_before_its_peer_is_there(up):
    fabric, port = up("star:3"), free_port()
    caller = fabric.start(guest_command(call_early, port), stdin=subprocess.PIPE)
    caller.stdout.readline()
    for host in ("host2", "host3"):
        start(fabric, host, f":{port}")
    assert caller.communicate("\n", timeout=30)[0].split()[::2] == ["host3", str(port)]


def follow_a_socket_that_moves(port):
    """A stranger takes the real port in between, so the second socket gets a spare one."""
    sender = socket.socket(type=socket.SOCK_DGRAM)
    for _ in range(20):
        for is_taken in (False, True):
            with (socket.socket(type=socket.SOCK_DGRAM) as stranger,
                  socket.socket(type=socket.SOCK_DGRAM) as receiver):
                if is_taken:
                    stranger.bind(("127.18.0.1", int(port)))
                receiver.bind(("host1", int(port)))
                receiver.settimeout(10)
                sender.sendto(b"?", ("host1", int(port)))
                assert receiver.recv(1) == b"?"


def test_datagrams_follow_a_socket_that_moves(up):
    up("star:2").run(guest_command(follow_a_socket_that_moves, free_port()))


def bind_many():
    sockets = [socket.create_server(("", 0)) for _ in range(900)]
    for each in sockets[::50]:
        socket.create_connection(("host1", each.getsockname()[1]))


def test_sockets_take_none_of_the_servers_descriptors(up):
    fabric = up("pair")
    resource.prlimit(fabric.json("status")["pid"], resource.RLIMIT_NOFILE, (128, 128))
    fabric.run(guest_command(bind_many))
    assert fabric.run("ibstat -l") == "mlx5_0\n"


def connect_to_a_full_backlog():
    listener = socket.create_server(("h02", 0), backlog=0)
    first = socket.create_connection(listener.getsockname())
    second = threading.Thread(target=socket.create_connection, args=[listener.getsockname()])
    second.start()
    second.join(0.2)
    assert listener.accept()[1] == first.getsockname() and listener.accept()


def test_a_blocked_connect_holds_up_nobody_under_the_supervisor(matrix):
    matrix.run(supervised(guest_command(connect_to_a_full_backlog)), timeout=30)


def wait_and_be_interrupted():
    listener = socket.create_server(("127.0.0.1", 0))
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    with pytest.raises(KeyboardInterrupt):
        listener.accept()


def test_a_signal_ends_a_wait_under_the_supervisor(matrix):
    matrix.run(supervised(guest_command(wait_and_be_interrupted)))


def test_ucx_uses_the_link_and_fails_without_it(up):
    fabric = up("star:2")
    environment = {name: value for name, value in os.environ.items() if "UCX" not in name}

    def measure():
        command = f"ucx_perftest -p {free_port()}"
        server = fabric.start(f"stdbuf -oL {command}", "host2", env=environment)
        assert "Waiting" in server.stdout.readline()
        return fabric.attempt(f"{command} host2 -t tag_bw -s 65536 -n 100 -w 1", env=environment)
    assert measure().returncode == 0
    assert fabric.counter("host2", "PortRcvData") * 4 > 100 * 65536
    fabric.cli("link down host2")
    assert measure().returncode
