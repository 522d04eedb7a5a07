"""rdma_cm: what it tells programs, what it sends, and what others see of it."""
import json
import socket
import sys
import time

import pytest

from harness import BUILD, DATA, eventually
from programs import KINDS, address, crossing, serve_on
from test_capture import capturing, decoded

TREE = "fattree:16,radix=8"
REQ, MRA, REJ, REP, RTU, DREQ, DREP, SIDR_REQ, SIDR_REP = range(0x10, 0x19)
PATH_RECORD = 0x35


def ping(options="-C 1"):
    return f"rping -c -a host16-ib {options}"


def last_event(fabric):
    return fabric.json("events")[-1]["text"]


def pinging(fabric):
    """A server on host16 and its client, once they are exchanging data."""
    server = serve_on(fabric, "host16", "stdbuf -oL rping -s")
    client = fabric.start(f"stdbuf -oL {ping('')}", "host1")
    eventually(lambda: any(each["bytes"] > 1000 for each in fabric.json("connections")))
    return server, client


def resources(fabric, kind, host="host16"):
    return [each for each in json.loads(fabric.run(f"rdma -j resource show {kind}", host))
            if "pid" in each]


def test_good_and_bad_paths_are_those_of_linux(up):
    fabric = up("star:2", KINDS["RoCE"])
    interface = fabric.run("cat /sys/class/infiniband/hns_0/ports/1/gid_attrs/ndevs/0").strip()
    assert fabric.run([BUILD / "tests/cm_paths", interface, "10.0.0.1", "10.0.0.99",
                       address(fabric, "host1", "-6")]) == (DATA / "cm_paths.linux").read_text()


@pytest.mark.parametrize("options", ["--sm builtin", "--sm opensm", KINDS["Omni-Path"],
                                     f"{KINDS['Omni-Path']} --sm opafm"])
def test_under_each_manager(up, options):
    fabric = up(TREE, options, "host1")
    serve_on(fabric, "host16", "rping -s -C 10 -S 4000")
    with crossing(fabric, 40000, "host16"):
        fabric.run(ping("-C 10 -S 4000 -V"))
    member = fabric.start(f"mckey -m 239.1.1.1 -b {address(fabric, 'host16')}", "host16")
    fabric.run(f"mckey -m 239.1.1.1 -b {address(fabric, 'host1')} -s")
    assert member.wait(30) == 0


def test_routes_need_the_manager(up):
    fabric = up(TREE, "--sm opensm", "host5")
    serve_on(fabric, "host16", "rping -s -P")
    fabric.run(ping())
    fabric.cli("link down host1")
    assert "RDMA_CM_EVENT_ROUTE_ERROR, error -110" in fabric.fails(ping())


def test_ipv6_addresses(up):
    fabric = up(TREE, host="host1")
    server = serve_on(fabric, "host16", "rping -s -a :: -C 1")
    with crossing(fabric, 512, "host16"):
        fabric.run(f"rping -c -C 1 -a {address(fabric, 'host16', '-6')}%ib0")
    assert server.wait(30) == 0
    assert fabric.run([sys.executable, "-c", "import socket as s; print(s.getnameinfo("
                       "('fe80::1', 0, 0, 3), s.NI_NUMERICHOST)[0])"]) == "fe80::1%ib0\n"


def test_gids_as_addresses(up):
    fabric = up(TREE, host="host1")
    gid = fabric.run("cat /sys/class/infiniband/mlx5_0/ports/1/gids/0", "host16").strip()
    server = fabric.start(f"ucmatose -f gid -P ib -b {gid}", "host16")
    # rdma counts an id of this family, but cannot print it.
    eventually(lambda: "cm_id 1" in fabric.run("rdma resource", "host16"))
    with crossing(fabric, 512, "host16"):
        fabric.run(f"ucmatose -f gid -P ib -s {gid}")
    assert server.wait(30) == 0


@pytest.mark.parametrize("kind", ["InfiniBand", "RoCE"])
def test_wireshark_reads_the_messages(up, kind):
    fabric = up(TREE, KINDS[kind], "host5")
    with capturing(fabric, "--port", "host5"):
        fabric.fails(ping())
        for server, client in (("rping -s -C 1", ping()),
                               ("udaddy", f"udaddy -s {address(fabric, 'host16')}")):
            serving = serve_on(fabric, "host16", server)
            fabric.run(client)
            serving.wait(30)
    rows = decoded(fabric, "mad.attributeid", "cm.req.serviceid.dport", "cm.rej.reason")
    attributes = [row[0] for row in rows if row[0]]
    assert (PATH_RECORD in attributes) == (kind == "InfiniBand")
    messages = [each for each in attributes if each != PATH_RECORD]
    assert messages[:6] == [REQ, REJ, REQ, REP, RTU, DREQ] and DREP in messages
    assert messages[-2:] == [SIDR_REQ, SIDR_REP]
    assert (REQ, 7174, None) in rows and (REJ, None, 8) in rows


def test_lost_messages_are_sent_again(up):
    fabric = up(TREE, f"{KINDS['RoCE']} --cm-timeout 20ms", "host1")
    serve_on(fabric, "host16", "cmtime -c 50")
    fabric.cli("link lossy host16 10")
    with capturing(fabric, "--port", "host1"):
        assert "error" not in fabric.run(f"cmtime -c 50 -s {address(fabric, 'host16')}")
    assert decoded(fabric, "mad.attributeid").count((REQ,)) > 50


def test_events_say_why_a_connection_fails(up):
    fabric = up(TREE, "--cm-timeout 10ms", "host1")
    client = ping()
    assert "RDMA_CM_EVENT_ADDR_ERROR, error -19" in fabric.fails("rping -c -a host16")
    assert "no adapter leads to that address; try HOST-ib" in last_event(fabric)
    assert "RDMA_CM_EVENT_REJECTED, error 8" in fabric.fails(client)
    assert last_event(fabric) == (
        "host1 cannot connect to 198.19.0.16:7174 at host16 mlx5_0:1: nobody is listening")
    fabric.cli("link down host16")
    assert "RDMA_CM_EVENT_ADDR_ERROR, error -110" in fabric.fails(client)
    assert last_event(fabric).endswith("no path, since at host16 mlx5_0:1 the link is down")
    fabric.cli("link up host16")
    fabric.cli("wait")
    fabric.cli("link lossy host16 100")
    assert "RDMA_CM_EVENT_UNREACHABLE, error -110" in fabric.fails(client)


def test_limited_members_cannot_connect(up, tmp_path):
    (tmp_path / "partitions").write_text("Default=0x7fff,ipoib: ALL=limited, SELF=full;\n")
    fabric = up(TREE, "--sm opensm --sm-arg=-P --sm-arg=partitions --cm-timeout 10ms", "host5")
    serve_on(fabric, "host16", "rping -s -P")
    fabric.run(ping(), "host1")
    assert "RDMA_CM_EVENT_ADDR_ERROR" in fabric.fails(ping())
    assert "wrong key" in last_event(fabric)


@pytest.mark.parametrize("kind", KINDS)
def test_the_peer_of_a_killed_program_is_told(up, kind):
    server, client = pinging(up(TREE, KINDS[kind]))
    client.kill()
    output = server.communicate(timeout=30)[0]
    # A server that was not told would disconnect by itself, once its retries had ended.
    assert "DISCONNECT EVENT" in output and "status 12" not in output


def test_a_request_waits_a_little_for_its_listener(up):
    fabric = up(TREE, host="host1")
    serve_on(fabric, "host16", "rping -s -p 9")
    started = time.monotonic()
    assert "RDMA_CM_EVENT_REJECTED, error 8" in fabric.fails(ping())
    assert time.monotonic() - started > 0.1


def test_a_host_that_goes_off_loses_its_device(up):
    fabric = up(TREE)
    server, _ = pinging(fabric)
    fabric.cli("node off host16")
    assert any("device removal" in line for line in server.stdout)


def test_status_and_rdma_show_a_connection(up):
    fabric = up(TREE)
    server, client = pinging(fabric)
    connection, = fabric.json("status")["connection_list"]
    assert [connection[key] for key in ("from", "to", "transport", "state")] == [
        "host1 mlx5_0:1", "host16 mlx5_0:1", "RC", "open"]
    near, far = connection["program"], connection["peer_program"]
    assert (near["name"], near["pid"], far["pid"]) == ("rping", client.pid, server.pid)
    assert [(qp["lqpn"], qp["rqpn"], qp["state"], qp["pid"], qp["comm"])
            for qp in resources(fabric, "qp")] == [
                (far["qp"], near["qp"], "RTS", server.pid, "rping")]
    assert [each["state"] for each in resources(fabric, "cm_id")] == ["LISTEN", "CONNECT"]
    assert sorted(region["mrlen"] for region in resources(fabric, "mr")) == [16, 16, 64]
    assert not resources(fabric, "qp", "host2")

    fabric.cli("link down host16")
    assert "blocked; no path, since at host16 mlx5_0:1" in fabric.cli("status").stdout
    server.kill()
    client.kill()
    eventually(lambda: not fabric.json("connections") and not resources(fabric, "cm_id") and
               not resources(fabric, "mr"))


def test_rdma_lists_more_than_a_socket_holds(up):
    fabric = up(TREE)
    holder = fabric.start([sys.executable, "-c", """
import sys, pyverbs.device, pyverbs.mr, pyverbs.pd
pd = pyverbs.pd.PD(pyverbs.device.Context(name="mlx5_0"))
regions = [pyverbs.mr.MR(pd, 1 + i, 0) for i in range(20000)]
print(flush=True)
import signal; signal.pause()"""], "host2")
    holder.stdout.readline()
    assert [region["mrlen"] for region in resources(fabric, "mr", "host2")] == [*range(1, 20001)]


def test_the_machines_ibacm_is_never_asked(up, tmp_path):
    fabric = up(TREE, host="host1")
    serve_on(fabric, "host16", "rdma_server")
    with socket.create_server(("127.0.0.1", 0)) as ibacm:
        (tmp_path / "run").mkdir()
        (tmp_path / "run/ibacm.port").write_text(str(ibacm.getsockname()[1]))
        fabric.run(["unshare", "-Urm", "sh", "-c", "mount --rbind run /run && exec rdma_client "
                    f"-s {address(fabric, 'host16')}"], timeout=20)
        ibacm.setblocking(False)
        pytest.raises(BlockingIOError, ibacm.accept)
