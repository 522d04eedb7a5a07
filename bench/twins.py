"""Checking routes beside ibdmchk, and saving and loading the largest fabric."""
import os
import subprocess
import time
from pathlib import Path
from statistics import median

from emulators import FAUXFAB, fauxfab, show, write_topology

CHECKED = 3456
LARGEST = "fattree:45056,radix=64"
SELENE = "nvidia-selene-compute.ibnd"


def row(work: str, hosts: str, seconds: float, peer: float | None = None) -> None:
    print(f"| {work} | {hosts} | {show(peer, 's') if peer else ''} | {show(seconds, 's')} | "
          f"{f'{peer / seconds:.1f}x' if peer else ''} |", flush=True)


def ibdmchk(folder: Path) -> float:
    """It crashes once it has given its verdict."""
    begun = time.perf_counter()
    verdict = subprocess.run(["stdbuf", "-oL", "ibdmchk", "-s", "opensm-subnet.lst", "-f",
                              "opensm.fdbs", "-m", "opensm.mcfdbs"], cwd=folder, text=True,
                             capture_output=True).stdout
    assert "no credit loops found" in verdict
    return time.perf_counter() - begun


def show_check(folder: Path) -> None:
    with fauxfab(write_topology(folder, CHECKED)) as emulator:
        emulator.opensm_once("-R", "ftree", "-D", "0x43", "--dump_files_dir", ".")
        live = median(emulator.control("check") for _ in range(5))
    theirs, loads = ibdmchk(folder), []
    for _ in range(5):
        begun = time.perf_counter()
        subprocess.run([FAUXFAB, "run", "opensm-subnet.lst", "--routes=opensm.fdbs", "--", FAUXFAB,
                        "check"], cwd=folder, check=True, capture_output=True)
        loads.append(time.perf_counter() - begun)
    row("`check`", f"{CHECKED:,}", live, theirs)
    row("The same from OpenSM's files, with `run`", f"{CHECKED:,}", median(loads), theirs)


def show_largest(folder: Path) -> None:
    states = {"idle": folder / "idle", "a flow from each host": folder / "busy"}
    with fauxfab(Path(LARGEST), "builtin") as emulator:
        for command in ["check", "check --without spine3"]:
            row(f"`{command}`", "45,056", median(emulator.control(command) for _ in range(3)))
        for state, path in states.items():
            row(f"`save`, {state}", "45,056",
                median(emulator.control(f"save {path}") for _ in range(3)))
            emulator.control("traffic start --pattern permutation")
        row("`reset`", "45,056", emulator.control("reset"))
    for state, path in states.items():
        with fauxfab(path, "builtin") as copy:
            row(f"Its load, {state}", "45,056", copy.start_s)


def show_each() -> None:
    """A real cluster's dump if there is one, or else a fat tree with about as many links."""
    real = Path(os.environ.get("FAUXFAB_TOPOLOGIES", "/nonexistent")) / SELENE
    with fauxfab(real if real.exists() else Path("fattree:4320"), "builtin") as emulator:
        for kind in ["link", "switch"]:
            row(f"`check --each {kind}`", "Selene" if real.exists() else "4,320",
                emulator.control(f"check --each {kind}"))


def show_twins(folder: Path) -> None:
    show_check(folder)
    show_largest(folder)
    show_each()
