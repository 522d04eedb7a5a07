"""Every view of a host's network interfaces agrees with what `ip` shows."""
import ctypes
import fcntl
import json
import select
import socket
import struct
import subprocess
from pathlib import Path

import pytest

from harness import FAUXFAB, GO, SHED, eventually, guest_command

NET = Path("/sys/class/net")
IFF_RUNNING = 0x40
SIOCGIFCONF, FLAGS, ADDRESS, NETMASK, MTU, HARDWARE, INDEX = (
    0x8912, 0x8913, 0x8915, 0x891b, 0x8921, 0x8927, 0x8933)


class Entry(ctypes.Structure):
    pass


Entry._fields_ = [("next", ctypes.POINTER(Entry)), ("name", ctypes.c_char_p),
                  ("flags", ctypes.c_uint), ("address", ctypes.c_void_p)]


def by_getifaddrs():
    """For each name and family, its flags and the bytes of its address."""
    entry, found = ctypes.POINTER(Entry)(), {}
    assert ctypes.CDLL(None).getifaddrs(ctypes.byref(entry)) == 0
    while entry:
        raw = ctypes.string_at(entry[0].address, 32)
        found[entry[0].name.decode(), raw[0]] = entry[0].flags, raw
        entry = entry[0].next
    return found


def output(command):
    return json.loads(subprocess.check_output(command.split()))


def compare_views(has_preload):
    links, probe = output("ip -j address"), socket.socket()
    room = ctypes.create_string_buffer(4000)
    size, _ = struct.unpack("iP", fcntl.ioctl(probe, SIOCGIFCONF,
                                              struct.pack("iP", 4000, ctypes.addressof(room))))
    listed = {name.rstrip(b"\0").decode(): socket.inet_ntoa(address)
              for name, address in struct.iter_unpack("16s4x4s16x", room[:size])}
    assert list(listed) == [link["ifname"] for link in links]
    assert sorted(listed) == sorted(path.name for path in NET.iterdir())
    assert list(listed) == [line.split(":")[0].strip()
                            for line in Path("/proc/net/dev").read_text().splitlines()[2:]]
    assert socket.if_nameindex() == [(link["ifindex"], link["ifname"]) for link in links]
    for link in links:
        name, address = link["ifname"], link["addr_info"][0]
        hardware, has_carrier = bytes.fromhex(link["address"].replace(":", "")), (
            "LOWER_UP" in link["flags"])

        def ask(request, layout):
            answer = fcntl.ioctl(probe, request, name.encode().ljust(40, b"\0"))
            return struct.unpack_from(layout, answer, 16)[0]
        assert listed[name] == address["local"] == socket.inet_ntoa(ask(ADDRESS, "4x4s"))
        assert (ask(INDEX, "i"), ask(MTU, "i")) == (link["ifindex"], link["mtu"])
        assert ask(NETMASK, "!4xI").bit_count() == address["prefixlen"]
        assert ask(HARDWARE, "2x6s") == hardware[:6]
        assert bool(ask(FLAGS, "H") & IFF_RUNNING) == has_carrier
        assert [(NET / name / file).read_text().strip() for file in (
            "ifindex", "mtu", "address", "operstate", "carrier")] == [str(value) for value in (
                link["ifindex"], link["mtu"], link["address"], link["operstate"].lower(),
                int(has_carrier))]
        assert socket.if_indextoname(socket.if_nametoindex(name)) == name
        assert name == "lo" or not address["local"].startswith("127.")
        if has_preload:
            flags, raw = by_getifaddrs()[name, socket.AF_INET]
            assert (socket.inet_ntoa(raw[4:8]), bool(flags & IFF_RUNNING)) == (
                address["local"], has_carrier)
            assert by_getifaddrs()[name, socket.AF_PACKET][1][12:].startswith(hardware)
    for port in output("rdma -j link"):
        assert Path("/sys/class/infiniband", port["ifname"], "device/net", port["netdev"]).is_dir()
        assert (NET / port["netdev"] / "dev_port").read_text() == f"{port['port'] - 1}\n"
        assert (NET / port["netdev"] / "carrier").read_text() == f"{port['state'] == 'ACTIVE':d}\n"
    if has_preload:
        assert socket.gethostbyname(socket.gethostname()) == listed["eth0"]
    print(*listed)


@pytest.mark.parametrize("is_supervised", [False, True])
@pytest.mark.parametrize("topology, options, names", [
    ("rail:2,rails=2", "--with-roce", "lo eth0 ib0 ib1 enP4011p3s0"),
    ("star:2", "--device hfi1", "lo eth0 ib0"), ("star:2", "--device hns", "lo eth0 enP4011p1s0"),
])
def test_all_views_agree(up, topology, options, names, is_supervised):
    fabric = up(topology, options)
    way = [FAUXFAB, "exec", "--supervise", "--", SHED] if is_supervised else []
    command = [*way, *guest_command(compare_views, not is_supervised)]
    assert fabric.run(command).strip() == names
    fabric.cli(["link", "down", fabric.run("sh -c 'cat /sys/class/infiniband/*_0/node_desc'"
                                           ).splitlines()[-1]])
    assert fabric.run(command).strip() == names
    assert fabric.run("ip -br link").count("NO-CARRIER") == 1


def test_go_sees_the_same(matrix):
    assert matrix.run([GO, "interfaces"], "h16").splitlines()[1:] == [
        f"{link['ifindex']} {link['ifname']} {link['mtu']} {link['address']} "
        f"{link['addr_info'][0]['local']}/{link['addr_info'][0]['prefixlen']}"
        for link in json.loads(matrix.run("ip -j address", "h16"))[1:]]


def test_a_roce_interface_has_its_gid_and_a_route(up):
    fabric = up("star:2", "--device hns")
    address = fabric.run("ip -br -4 address show enP4011p1s0", "host2").split()[2].split("/")[0]
    gid = fabric.run("cat /sys/class/infiniband/hns_0/ports/1/gids/1", "host2")
    assert socket.inet_pton(socket.AF_INET6, gid.strip())[12:] == socket.inet_aton(address)
    routes = [json.loads(fabric.run(f"ip -j route get {target}"))[0]
              for target in (address, "192.0.2.1")]
    assert [(route["dev"], "gateway" in route) for route in routes] == [
        ("enP4011p1s0", False), ("eth0", True)]


def test_a_monitor_hears_of_the_carrier_and_the_power(up):
    fabric = up("pair")
    monitor = fabric.start("ip -o monitor link")

    def has_heard():
        fabric.cli("link down host1")
        fabric.cli("link up host1")
        return select.select([monitor.stdout], [], [], 0.1)[0]
    eventually(has_heard)
    fabric.cli("node off host1")
    assert "NO-CARRIER" in next(line for line in monitor.stdout if "DOWN" in line)
    assert "ib0" in next(line for line in monitor.stdout if "Deleted" in line)
    assert fabric.run("ls /sys/class/net") == "eth0\nlo\n"


def test_ip_knows_the_kind(matrix):
    assert matrix.run("ip -br link show type ipoib", "h16").split()[::4] == ["ib0", "ib1"]


def test_nothing_can_be_set(matrix):
    assert "not permitted" in matrix.fails("ip link set ib0 down")
    assert "not permitted" in matrix.fails("ip address add 192.0.2.77/32 dev ib0")
