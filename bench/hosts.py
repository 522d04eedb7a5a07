"""What programs do on an emulated host, beside the same on the real machine or undisturbed."""
import contextlib
import signal
import subprocess
from pathlib import Path
from statistics import median
from typing import Iterator, Sequence

from emulators import BUILD, FAUXFAB, NAME, Emulator, fauxfab, show, timed, write_topology
from rdma import MPIRUN, OVER_TCP, over_ucx
from speeds import perftest

HOSTS = 45056
LAST = f"host{HOSTS}"
CALLS = str(BUILD / "bench/calls")
REAL_FILE = "/sys/devices/system/cpu/cpu0/topology/core_id"
# Each has the arguments of bench/calls.c for the peer, and those for the emulated host.
WORKS = {
    "Read a file of the real sysfs": (f"read {REAL_FILE}", f"read {REAL_FILE}"),
    "List a port's counters": ("list /sys/class/net/lo/statistics",
                               "list /sys/class/infiniband/mlx5_0/ports/1/counters"),
    "Resolve the last host's name": ("name localhost", f"name {LAST}"),
    "Connect and close, TCP": ("tcp localhost", f"tcp {LAST}-ib"),
    "A round trip by `sendto`, UDP": ("udp localhost", f"udp {LAST}-ib"),
    "Connect and disconnect, rdma_cm beside TCP": ("tcp localhost", f"cm {LAST}-ib"),
}
COMMANDS = {"`lstopo`": ("lstopo-no-graphics", "lstopo-no-graphics"),
            "`ssh HOST true`, beside a shell": ("bash -c true", f"ssh {LAST} true")}


def row(name: str, hosts: int, pairs: Sequence[tuple[float, float]], unit: str = "s") -> None:
    theirs, ours = (median(pair[side] for pair in pairs) for side in (0, 1))
    print(f"| {name} | {hosts:,} | {show(theirs, unit)} | {show(ours, unit)} | "
          f"{theirs / ours if unit == 's' else ours / theirs:.2f}x |", flush=True)


@contextlib.contextmanager
def serving(prefix: Sequence[str], host: str) -> Iterator[None]:
    with subprocess.Popen([*prefix, CALLS, "serve", host], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as server:
        assert server.stdout and server.stdout.readline()
        yield


def call_seconds(prefix: Sequence[str], work: str) -> float:
    return float(subprocess.check_output([*prefix, CALLS, *work.split()])) / 1e6


def show_calls(emulator: Emulator) -> None:
    with (serving([], "localhost"),
          serving([FAUXFAB, "exec", NAME, f"--host={LAST}", "--"], f"{LAST}-ib")):
        for name, (theirs, ours) in WORKS.items():
            row(name, HOSTS, [(call_seconds([], theirs), call_seconds(emulator.prefix, ours))
                              for _ in range(3)])
    for name, (theirs, ours) in COMMANDS.items():
        row(name, HOSTS, [(timed(theirs.split(), emulator.folder), emulator.time(ours))
                          for _ in range(9)])


@contextlib.contextmanager
def capturing(port: str) -> Iterator[None]:
    with subprocess.Popen([FAUXFAB, "capture", NAME, "-w", "/dev/null", "--port", port],
                          stderr=subprocess.PIPE) as capture:
        assert capture.stderr and capture.stderr.readline()
        try:
            yield
        finally:
            capture.send_signal(signal.SIGINT)


def write_gbps(options: str = "-n 5000") -> float:
    return perftest(f"ib_write_bw --report_gbits --noPeak {options}", (1, 648))


def captured_gbps(port: str) -> float:
    with capturing(port):
        return write_gbps()


def show_writes() -> None:
    plain, *others = zip(*((write_gbps(), write_gbps("-q 500 -n 10 -t 10"),
                            captured_gbps("host1"), captured_gbps("host2")) for _ in range(3)))
    for name, rates in zip(("on 500 queue pairs, beside one", "captured, beside no capture",
                            "while another link is captured"), others):
        row(f"`ib_write_bw` {name}", 648, list(zip(plain, rates)), "Gb/s")


def show_hosts(folder: Path) -> None:
    with fauxfab(write_topology(folder, HOSTS), "builtin") as emulator:
        show_calls(emulator)
    with fauxfab(write_topology(folder, 648), "builtin") as emulator:
        show_writes()
        idle = str(BUILD / "bench/allreduce")
        row("An MPI job that does nothing, beside TCP", 32, [
            (timed([*MPIRUN, *OVER_TCP, "-np", "32", idle], folder),
             timed([*emulator.prefix, *MPIRUN, *over_ucx(32), idle], folder)) for _ in range(3)])
