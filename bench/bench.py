"""Measures fauxfab beside ibsim in one run, with the same files, tools and options."""
import argparse
import json
import os
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import Callable, Iterator, Sequence

from emulators import (BUILD, FAUXFAB, NAME, Emulator, Sample, fauxfab, ibsim, show, show_gains,
                       timed, write_topology)
from flows import show_simgrid
from hosts import show_hosts
from management import show_queries, show_sets
from rdma import show_mpi, show_verbs
from speeds import show_speeds
from twins import show_twins
from waits import show_waits

Start = Callable[[Path], Emulator]

LARGEST = 45056
FLOWS = 40960
PERMUTATION = "traffic start --pattern permutation"
TO_THE_END = [f"{PERMUTATION} --bytes 1GB", "clock advance 1h"]
# Each has a shape, its hosts, commands that prepare it, and those that are timed.
COURSES = {
    "Run 1 GB from each host to its end, a link down":
        ("fattree:4096,radix=64", 4096, ["link down leaf1:64"], TO_THE_END),
    "The same on a larger tree":
        (f"fattree:{FLOWS},radix=64", FLOWS, ["link down leaf1:64"], TO_THE_END),
    "The same on a torus": ("torus:10x10x10", 1000, ["link down switch1:2"], TO_THE_END),
    "An hour of a link that flaps under flows":
        ("fattree:648,radix=36", 648, [PERMUTATION, "link flap leaf1:30"], ["clock advance 1h"]),
}

GETS = {"directed:1": "directed, 1 in flight", "lid:1": "by LID, 1 in flight",
        "directed:64": "directed, 64 in flight", "lid:64": "by LID, 64 in flight"}


def load(start: Start, topology: Path) -> Iterator[Sample]:
    with start(topology) as emulator:
        yield "Start without a manager", "s", emulator.start_s
        yield "Peak memory at start", "MB", emulator.peak_mb()


def get_rates(emulator: Emulator, dialect: str = "ib") -> Iterator[Sample]:
    for _ in range(3):
        yield from emulator.rates({work: f"Gets, {name}" for work, name in GETS.items()}, dialect)


def gets(start: Start, topology: Path) -> Iterator[Sample]:
    with start(topology) as emulator:
        emulator.opensm_once()
        yield from get_rates(emulator)


def active(start: Start, topology: Path) -> Iterator[Sample]:
    """ibsim needs OpenSM for this; fauxfab has its own manager."""
    with fauxfab(topology, "builtin") if start is fauxfab else start(topology) as emulator:
        yield "From file to Active", "s", emulator.start_s + (
            0 if start is fauxfab else emulator.opensm_once())


def tools(start: Start, topology: Path) -> Iterator[Sample]:
    with start(topology) as emulator:
        yield "`opensm --once`", "s", emulator.opensm_once()
        # Without --skip-sl it asks the SA, whose tables ibsim cuts short.
        for tool in ("ibnetdiscover", "ibqueryerrors --skip-sl", "iblinkinfo") * 3:
            yield f"`{tool}`", "s", emulator.time(tool)


# Each with its sizes in hosts, and how often it is repeated.
GROUPS = {"gets": (gets, [11664], 1), "load": (load, [648, 11664], 5),
          "active": (active, [3456, 11664], 1), "tools": (tools, [648, 3456], 3)}


def compare(group: str, topology: Path, hosts: int) -> None:
    measure, _, rounds = GROUPS[group]
    show_gains(hosts, ([measure(ibsim, topology), measure(fauxfab, topology)]
                       for _ in range(rounds)))


def show_largest(topology: Path) -> None:
    """Alone, since OpenSM would need many minutes."""
    with fauxfab(topology, "builtin") as emulator:
        print(f"| From file to Active | {LARGEST:,} | | {show(emulator.start_s, 's')}, "
              f"{show(emulator.peak_mb(), 'MB')} | |", flush=True)


def show_traffic(folder: Path) -> None:
    """ibsim has no traffic."""
    with fauxfab(write_topology(folder, FLOWS), "builtin") as emulator:
        first = emulator.control(PERMUTATION)
        again = median(emulator.control(f"link lossy host1 0.{step}") for step in range(1, 8))
        rerouted = emulator.control("link down leaf1:64")
        one_more = emulator.control("traffic start --from host2 --to host4000")
    for name, seconds in [("Start a flow from each host", first), ("Solve them again", again),
                          ("Reroute and solve after a pulled cable", rerouted),
                          ("Start one more flow", one_more)]:
        print(f"| {name} | {FLOWS:,} | | {show(seconds, 's')} | |", flush=True)
    for name, (shape, hosts, preparing, commands) in COURSES.items():
        with fauxfab(Path(shape), "builtin") as emulator:
            for command in ["clock pause", *preparing]:
                emulator.control(command)
            seconds = sum(map(emulator.control, commands))
        print(f"| {name} | {hosts:,} | | {show(seconds, 's')} | |", flush=True)
    with fauxfab(write_topology(folder, 11664), "builtin") as emulator:
        idle = list(get_rates(emulator))
        emulator.control(PERMUTATION)
        busy = list(get_rates(emulator))
    for name in dict.fromkeys(name for name, _, _ in idle):
        before, during = (median(value for each, _, value in samples if each == name)
                          for samples in (idle, busy))
        print(f"| {name}, beside flows | 11,664 | | {show(during, '/s')} "
              f"({during / before:.0%} of idle) | |", flush=True)


def cpu_seconds(pid: int) -> float:
    return sum(int(path.read_text().split()[0])
               for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def show_opa(folder: Path) -> None:
    """Nothing else emulates Omni-Path, so the peer here is our own InfiniBand."""
    rates = []
    for device, dialect in (("mlx5", "ib"), ("hfi1", "opa")):
        with fauxfab(write_topology(folder, 11664), "builtin", f"--device={device}") as emulator:
            samples = list(get_rates(emulator, dialect))
        rates.append({name: median(value for each, _, value in samples if each == name)
                      for name, _, _ in samples})
    for name, theirs in rates[0].items():
        print(f"| {name}, Omni-Path beside InfiniBand | 11,664 | {show(theirs, '/s')} | "
              f"{show(rates[1][name], '/s')} | {rates[1][name] / theirs:.2f}x |", flush=True)
    with fauxfab(write_topology(folder, 1152, "hfi1"), "opafm", "--sm-arg=Pm/Start=0") as emulator:
        status = json.loads(subprocess.check_output([FAUXFAB, "status", "--json", NAME]))
        ours, theirs = cpu_seconds(emulator.server.pid), cpu_seconds(status["sm_pid"])
    print(f"| The server's CPU time in opa-fm's first sweep | 1,152 | {show(theirs, 's')} | "
          f"{show(ours, 's')} | {ours / (ours + theirs):.0%} of both |", flush=True)


def time_files(prefix: Sequence[str], program: str, folder: Path,
               paths: Sequence[str]) -> list[list[float]]:
    """For stat and then for open-read-close: the medians alone, under `prefix`, and of the ratio.

    The two programs take short turns on one processor, so that noise meets both alike.
    """
    pinned = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    sides = [subprocess.Popen([*pinned, *words, BUILD / "bench" / program], cwd=folder, text=True,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE)
             for words in ([], prefix)]

    def turn(side: subprocess.Popen[str], path: str) -> list[float]:
        assert side.stdin and side.stdout
        print(path, file=side.stdin, flush=True)
        return [float(word) for word in side.stdout.readline().split()]
    rounds = [list(zip(*map(turn, sides, paths))) for _ in range(200)]
    for side in sides:
        side.communicate()
    return [[median(alone for alone, _ in pairs), median(ours for _, ours in pairs),
             median(ours / alone for alone, ours in pairs)] for pairs in zip(*rounds)]


def show_files(folder: Path) -> None:
    """A table of its own, of what a program pays for being on an emulated host."""
    (folder / "own").write_text("text")
    counter = "/sys/class/infiniband/mlx5_0/ports/1/counters/port_xmit_data"
    cases = {"Its own file, by a relative path": ("files", "own", "own"),
             "Its own file, by an absolute path": ("files", *[str(folder / "own")] * 2),
             "A counter, beside one of the real sysfs": (
                 "files", "/sys/class/net/lo/statistics/rx_bytes", counter),
             "A static program's own file": ("static_files", "own", "own")}
    print("\n| File | Calls | Alone | Under `exec` | Cost |\n|---|---|--:|--:|--:|")
    with fauxfab(write_topology(folder, 648), "builtin") as emulator:
        for name, (program, *paths) in cases.items():
            for calls, (alone, ours, ratio) in zip(
                    ("`stat`", "open, read, close"),
                    time_files(emulator.prefix, program, folder, paths)):
                print(f"| {name} | {calls} | {alone / 1e3:.3g} us | {ours / 1e3:.3g} us | "
                      f"{ratio:.2f}x |", flush=True)


SHAPES = ["fattree:16,radix=8", "torus:16x16x16", f"fattree:{LARGEST},radix=64"]
COMMANDS = ["exec -- true", "exec -- ibstat", "status", "trace host1 host16", "link down host2",
            "wait", "node off host3", "link connect host4 host5", "mend", "exec -- saquery NR",
            "traffic start --pattern permutation", "traffic list", "play --check day.yaml"]


def show_commands(folder: Path) -> None:
    """A table of its own, since nothing else has these."""
    (folder / "day.yaml").write_text("- {pick: {x: trunk}, do: link down $x}\n" * 10)
    rows: dict[str, list[float]] = defaultdict(list)
    for shape in SHAPES:
        for name, words in {"run SHAPE -- true": ["run", shape, "--", "true"],
                            "topo SHAPE --to json": ["topo", shape, "--to=json"]}.items():
            rows[name].append(median(timed([FAUXFAB, *words], folder) for _ in range(5)))
        with fauxfab(Path(shape), "builtin"):
            for command in COMMANDS:
                rows[command].append(timed([FAUXFAB, *command.split()], folder,
                                           FAUXFAB_NAME=NAME.partition("=")[2]))
    print(f"\n| `fauxfab` | {' | '.join(SHAPES)} |\n|---|--:|--:|--:|")
    for name, times in rows.items():
        print(f"| `{name}` | {' | '.join(show(seconds, 's') for seconds in times)} |")


ALONE = {"sets": show_sets, "sa": show_queries, "traffic": show_traffic, "simgrid": show_simgrid,
         "verbs": show_verbs, "mpi": show_mpi, "opa": show_opa,
         "hosts": show_hosts, "twins": show_twins, "speeds": show_speeds,
         "files": show_files, "commands": show_commands, "waits": show_waits}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--only", choices=[*GROUPS, *ALONE], action="append",
                        help="run just this group")
    parser.add_argument("--hosts", type=int, action="append", help="in place of the usual sizes")
    arguments = parser.parse_args()
    print("| Work | Hosts | Peer | fauxfab | Gain |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for group in arguments.only or [*GROUPS, *ALONE]:
            if group in ALONE:
                ALONE[group](Path(folder))
                continue
            for hosts in arguments.hosts or GROUPS[group][1]:
                compare(group, write_topology(Path(folder), hosts), hosts)
            if group == "active":
                show_largest(write_topology(Path(folder), LARGEST))


if __name__ == "__main__":
    main()
