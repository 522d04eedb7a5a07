"""Stock programs that talk to each other between hosts."""
import contextlib
import subprocess

from harness import eventually

KINDS = {"InfiniBand": "--device mlx5", "RoCE": "--device hns", "Omni-Path": "--device hfi1"}


def address(fabric, host, family="-4"):
    """That of the interface of the host's port."""
    return fabric.run(f"ip -brief {family} address", host).split()[-1].partition("/")[0]


def serve_on(fabric, host, command):
    """Starts a server, and returns it once it listens, on rdma_cm or on a socket."""
    server = fabric.start(command, host)

    def listens():
        assert server.poll() is None, server.stdout.read()
        return (f"pid={server.pid}," in subprocess.check_output(["ss", "-ltunp"], text=True) or
                any(" LISTEN " in line and f" pid {server.pid} " in line
                    for line in fabric.run("rdma resource show cm_id", host).splitlines()))
    eventually(listens)
    return server


def no_ddp(fabric):
    """Unless given this option, perftest 25 asks HiSilicon's adapters for a feature of NVIDIA's."""
    return "--no_ddp" if "--no_ddp" in fabric.attempt("ib_send_bw -h").stdout else ""


def bytes_received(fabric, host):
    counters = fabric.json(f"counter get {host}")
    return counters["PortRcvData"] * (8 if "--device hfi1" in fabric.options else 4)


@contextlib.contextmanager
def crossing(fabric, least, *hosts):
    """Checks that each host gets so many bytes from its link."""
    before = {host: bytes_received(fabric, host) for host in hosts}
    yield
    for host in hosts:
        assert bytes_received(fabric, host) - before[host] >= least
