"""RDMA and MPI programs, beside the kernel's loopback sockets."""
import subprocess
import time
from pathlib import Path
from statistics import median
from typing import Sequence

from emulators import BUILD, fauxfab, show, write_topology
from speeds import BANDWIDTH, MEAN_LATENCY, perftest

MPIRUN = ["mpirun.openmpi", "--allow-run-as-root"]
OVER_TCP = ("--oversubscribe --mca pml ob1 --mca btl tcp,self --mca btl_tcp_if_include lo "
            "--mca oob_tcp_if_include lo").split()


def row(name: str, hosts: int, theirs: float, ours: float, unit: str) -> None:
    print(f"| {name} | {hosts} | {show(theirs, unit)} | {show(ours, unit)} | "
          f"{ours / theirs if unit == 'Gb/s' else theirs / ours:.1f}x |", flush=True)


def show_verbs(folder: Path) -> None:
    with fauxfab(write_topology(folder, 648), "builtin"):
        udp_us, tcp_us, tcp_gbps, ud_us, write_us, write_gbps = zip(*(
            [*map(float, subprocess.check_output([BUILD / "bench/sockets"]).split()),
             perftest("ib_send_lat -c UD -n 200000", (1, 648), column=MEAN_LATENCY),
             perftest("ib_write_lat -n 20000", (1, 648), column=MEAN_LATENCY),
             perftest("ib_write_bw -n 100000 --report_gbits", (1, 648), column=BANDWIDTH)]
            for _ in range(5)))
    row("`ib_send_lat -c UD`, beside UDP", 648, median(udp_us), median(ud_us), "us")
    row("`ib_write_lat`, the worst run, beside TCP", 648, median(tcp_us), max(write_us), "us")
    row("`ib_write_bw`, beside TCP", 648, median(tcp_gbps), median(write_gbps), "Gb/s")


def over_ucx(ranks: int) -> list[str]:
    return ["--mca", "pml", "ucx", "-H", ",".join(f"host{1 + 20 * rank}" for rank in range(ranks))]


def job(launcher: Sequence[str], ranks: int) -> list[float]:
    """It returns the seconds of a small sum, of a large one, and of the whole job."""
    begun = time.perf_counter()
    output = subprocess.check_output([*launcher, str(BUILD / "bench/allreduce"), "8",
                                      str(32000 // ranks), str(1 << 20), str(1600 // ranks)])
    return [*(float(word) / 1e6 for word in output.split()), time.perf_counter() - begun]


def show_mpi(folder: Path) -> None:
    with fauxfab(write_topology(folder, 648), "builtin") as emulator:
        for ranks in 8, 32:
            theirs, ours = zip(*(
                (job([*MPIRUN, *OVER_TCP, "-np", str(ranks)], ranks),
                 job([*emulator.prefix, *MPIRUN, *over_ucx(ranks)], ranks))
                for _ in range(3)))
            for name, peer, own in zip(("`MPI_Allreduce`, 8 bytes", "`MPI_Allreduce`, 1 MiB",
                                        "That whole job"), zip(*theirs), zip(*ours)):
                row(f"{name}, beside TCP", ranks, median(peer), median(own), "s")
