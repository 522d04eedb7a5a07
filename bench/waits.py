"""How long others must wait for the server while it works on the largest fabric."""
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from emulators import Emulator, fauxfab, show

COMMANDS = ["link down leaf1:64", "traffic start --pattern permutation --bytes 1GB",
            "traffic list", "check", "save /dev/null", "clock advance 1h", "reset",
            "traffic start --pattern all-to-all"]


def longest_wait(emulator: Emulator, command: str) -> tuple[float, float]:
    """It times the command, and the slowest of the brief ones that it repeats meanwhile."""
    waits = [0.0]
    with ThreadPoolExecutor(1) as pool:
        work = pool.submit(emulator.control, command)
        while not work.done():
            waits.append(emulator.control("events 1"))
    return work.result(), max(waits)


def show_waits(_: Path) -> None:
    print("\n| `fauxfab` | Takes | Longest wait of others |\n|---|--:|--:|")
    with fauxfab(Path("fattree:45056,radix=64"), "builtin") as emulator:
        emulator.control("clock pause")
        for command in COMMANDS:
            took, waited = longest_wait(emulator, command)
            print(f"| `{command}` | {show(took, 's')} | {show(waited, 's')} |", flush=True)
