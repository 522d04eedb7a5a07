"""Solving flows and running them to their end, beside SimGrid. Only this group needs it."""
import json
import signal
import subprocess
from pathlib import Path

from emulators import BUILD, FAUXFAB, NAME, Sample, fauxfab, show_gains

SOURCE = BUILD.parent / "bench/simgrid.cpp"
SIZES = [4096, 40960]
WORKS = {"start": "Start a flow from each host", "end": "Run 1 GB from each host to its end"}
ROUNDS = 3
LIMIT_S = 60


def run_ours(hosts: int) -> tuple[list[float], str]:
    """It gives the time of each work, and the flows' pairs as bench/simgrid.cpp reads them."""
    with fauxfab(Path(f"fattree:{hosts},radix=64"), "builtin") as emulator:
        emulator.control("clock pause")
        solved = emulator.control("traffic start --pattern permutation --bytes 1GB")
        ended = solved + emulator.control("clock advance 1h")
        flows = json.loads(subprocess.check_output([FAUXFAB, "traffic", "list", "--json", NAME]))
    assert [flow["bytes"] for flow in flows] == [10**9] * hosts
    return [solved, ended], " ".join(str(int(flow[end].removeprefix("host")) - 1)
                                     for flow in flows for end in ("from", "to"))


def run_theirs(program: Path, work: str, pairs: str) -> float:
    """A work that was stopped counts as if it had ended then."""
    done = subprocess.run([program, work, str(LIMIT_S)], input=pairs, text=True,
                          capture_output=True)
    if done.returncode == -signal.SIGALRM:
        return LIMIT_S
    done.check_returncode()
    return float(done.stdout)


def run_both(program: Path, hosts: int) -> list[list[Sample]]:
    ours, pairs = run_ours(hosts)
    theirs = [run_theirs(program, work, pairs) for work in WORKS]
    return [[(f"{name}, beside SimGrid", "s", time) for name, time in zip(WORKS.values(), side)]
            for side in (theirs, ours)]


def show_simgrid(folder: Path) -> None:
    program = folder / "simgrid"
    subprocess.run([BUILD.parent / "scripts/setup", "simgrid"], check=True)
    subprocess.run(["g++", "-std=c++23", "-O2", SOURCE, "-o", program, "-lsimgrid"], check=True)
    for hosts in SIZES:
        show_gains(hosts, (run_both(program, hosts) for _ in range(ROUNDS)))
