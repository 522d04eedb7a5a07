"""Requests that a program cannot answer for itself: Sets, and queries of the SA.

These depend on how fast one core wakes the other, so both emulators run at once and take turns.
"""
import contextlib
import tempfile
from pathlib import Path
from typing import Iterator

from emulators import Emulator, Sample, fauxfab, ibsim, show_gains, write_topology

HOSTS = 648
ROUNDS = 5

SETS = {"set:1": "Sets, 1 in flight", "set:64": "Sets, 64 in flight"}
# ibsim passes on only the first 200 bytes of a table, and these answers fit in that.
QUERIES = {"node:1": "Tables of one node, 1 in flight", "path:1": "Paths by GID, 1 in flight",
           "path:64": "Paths by GID, 64 in flight"}
TABLES = ["saquery NR 2", "saquery LR 1"]


@contextlib.contextmanager
def start_peer() -> Iterator[Emulator]:
    """Each client of ibsim writes a sysfs tree into its folder, which a disk can make slow."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        with ibsim(write_topology(Path(folder), HOSTS)) as emulator:
            yield emulator


def show_sets(folder: Path) -> None:
    with start_peer() as theirs, fauxfab(write_topology(folder, HOSTS)) as ours:
        theirs.opensm_once()
        ours.opensm_once()
        show_gains(HOSTS, ([theirs.rates(SETS), ours.rates(SETS)] for _ in range(ROUNDS)))


def ask(emulator: Emulator, manager: str) -> Iterator[Sample]:
    yield from emulator.rates({work: f"{name}, {manager}" for work, name in QUERIES.items()})
    for command in TABLES * 5:
        yield f"`{command}`, {manager}", "s", emulator.time(command)


def show_queries(folder: Path) -> None:
    """ibsim has no manager of its own, so OpenSM on it is the peer of both."""
    def compare(ours: Emulator, manager: str) -> None:
        show_gains(HOSTS, ([ask(theirs, manager), ask(ours, manager)] for _ in range(ROUNDS)))

    own = write_topology(folder, HOSTS)
    with start_peer() as theirs, theirs.opensm():
        with fauxfab(own) as ours, ours.opensm():
            compare(ours, "OpenSM")
        with fauxfab(own, "builtin") as ours:
            compare(ours, "built-in manager")
