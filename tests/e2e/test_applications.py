"""RDMA applications between host1 and host16, which are on different leaves."""
import re

import pytest

from harness import Fabric
from programs import KINDS, address, crossing, no_ddp, serve_on
from verbs import noise

FIO = "fio --name=job --ioengine=rdma --port=8998 --bs=64k --size=8m --iodepth=4 --thread"
STREAM = "-C 100 -S 4096 -I 2 -T v"


@pytest.fixture(scope="module", params=["InfiniBand", "RoCE"])
def tree(request, tmp_path_factory):
    with Fabric("fattree:16,radix=8", KINDS[request.param], "host1",
                tmp_path_factory.mktemp("applications")) as fabric:
        fabric.kind, fabric.server = request.param, address(fabric, "host16")
        yield fabric


# A row has the server, what the client adds to its options or has instead, and the bytes sent.
@pytest.mark.parametrize("server, client, least", [
    ("rping -s -C 10 -V -S 4000", "rping -c -C 10 -V -S 4000 -a {}", 40000),
    ("rping -s -C 10 -V -S 4000 -q", "rping -c -C 10 -V -S 4000 -q -a {}", 40000),
    ("ucmatose -c 4 -S 1000", "-s {}", 40000),
    ("ucmatose -m -S 1000", "-s {}", 10000),
    ("udaddy -S 1000", "-s {}", 10000),
    ("rdma_server", "rdma_client -s {}", 512),
    ("rdma_xserver", "rdma_xclient -s {}", 512),
    (f"rstream {STREAM}", "-s {}", 200 * 4096),
    (f"riostream {STREAM}", "-s {}", 200 * 4096),
    ("ib_write_bw -R -F -n 100", "{}", 100 << 16),
    ("ib_read_lat -R -F -n 100", "{}", 100 * 32),
    ("ib_send_bw -R -F -c UD -s 1024 -n 100", "{}", 100 << 10),
    ("qperf", "{} -t 1 -cm1 rc_bw rc_lat quit", 1 << 20),
    (f"{FIO} --rw=read", f"{FIO} --verb=write --rw=write --hostname={{}}", 8 << 20),
    ("fi_pingpong -p verbs -e msg -c", "{}", 10 << 20),
    ("fi_pingpong -p verbs;ofi_rxm -e rdm -c", "{}", 10 << 20),
    ("fi_pingpong -p verbs -e dgram -c", "{}", 10 << 10),
    ("ucx_perftest", "{} -t tag_bw -n 100 -w 10 -s 65536", 100 << 16),
], ids=lambda value: str(value)[:32])
def test_a_client_and_its_server(tree, server, client, least):
    if client.startswith(("-", "{")):
        client = f"{server} {client}"
    if server.startswith("ib_"):
        option = no_ddp(tree)
        server, client = f"{server} {option}", f"{client} {option}"
    with crossing(tree, least, "host16"):
        serving = serve_on(tree, "host16", server)
        tree.run(client.format(tree.server))
        output = serving.communicate(timeout=60)[0]
    assert serving.returncode == 0, output


def test_rcopy(tree):
    (tree.cwd / "original").write_bytes(noise(1000000))
    server = serve_on(tree, "host16", "rcopy")
    with crossing(tree, 1000000, "host16"):
        tree.run(f"rcopy original {tree.server}:copy")
    server.kill()
    assert (tree.cwd / "copy").read_bytes() == noise(1000000)


def test_cmtime(tree):
    server = serve_on(tree, "host16", "cmtime -c 100")
    with crossing(tree, 100 * 2 * 256, "host16"):
        assert "disconnect" in tree.run(f"cmtime -c 100 -s {tree.server}")
    server.kill()


def test_udpong(tree):
    server = serve_on(tree, "host16", f"udpong -b {tree.server}")
    # The first few go by UDP, until librdmacm knows the peer. The others' headers make up for them.
    client = f"udpong -C 100000 -S 1000 -s {tree.server}"
    if tree.kind == "RoCE":
        # librdmacm makes an address with no GRH, which RoCE refuses on Linux too.
        assert "rconnect" in tree.fails(client)
    else:
        with crossing(tree, 100000 * 1000, "host16"):
            tree.run(client)
    server.kill()


def test_mckey_reaches_every_member(tree):
    def mckey(host):
        return f"mckey -m 239.1.1.1 -S 1000 -b {address(tree, host)}"
    with crossing(tree, 10 * 1000, "host8", "host16"):
        members = [tree.start(mckey(host), host) for host in ("host8", "host16")]
        tree.run(f"{mckey('host1')} -s")
        for member in members:
            assert re.search("data transfers complete.*return status 0",
                             member.communicate(timeout=60)[0], re.S)
