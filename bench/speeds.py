"""What perftest reports, beside what it would on hardware."""
import subprocess
import time
from pathlib import Path
from typing import Iterator, Sequence

from emulators import FAUXFAB, NAME, Emulator, fauxfab

SDR = "fattree:16,radix=8,speed=SDR,width=1x"
BANDWIDTH, LATENCY, MEAN_LATENCY = 3, 4, 5  # These are columns of the line of results.
SLOW = ("--slowdown", "20")


def on(host: int, *command: str, output: int = subprocess.PIPE) -> subprocess.Popen[str]:
    return subprocess.Popen([FAUXFAB, "exec", NAME, f"--host=host{host}", "--", *command],
                            stdout=output, stderr=subprocess.DEVNULL, text=True)


def perftest(command: str, *pairs: tuple[int, int], column: int = BANDWIDTH) -> float:
    """Runs it from the first of each pair of hosts to the second, and gives the first's figure."""
    words = [[*command.split(), "-F", f"--port={18515 + i}"] for i in range(len(pairs))]
    servers = [on(pair[1], *each, output=subprocess.DEVNULL) for pair, each in zip(pairs, words)]
    time.sleep(0.5)
    clients = [on(pair[0], *each, f"host{pair[1]}") for pair, each in zip(pairs, words)]
    output = [program.communicate()[0] for program in clients + servers][0]
    return float(output.splitlines()[-2].split()[column])


def bandwidth(verb: str, options: str, *more: tuple[int, int]) -> str:
    return f"{perftest(f'ib_{verb}_bw --report_gbits {options}', (1, 16), *more):.4g} Gb/s"


def rows(folder: Path) -> Iterator[Sequence[str]]:
    def start(shape: str, *options: str) -> Emulator:
        (folder / "speeds").write_bytes(
            subprocess.check_output([FAUXFAB, "topo", shape, "--to", "ibnetdiscover"]))
        return fauxfab(folder / "speeds", "builtin", *options)

    with start(SDR) as emulator:
        for verb in ("write", "read", "send"):
            yield f"1xSDR, `ib_{verb}_bw`", "1.98 Gb/s", bandwidth(verb, "-n 2000")
        yield "1xSDR, beside a second sender", "0.99 Gb/s", bandwidth("write", "-D 4", (15, 16))
        emulator.control("traffic start --from host15 --to host16")
        yield "1xSDR, beside an unlimited flow", "0.99 Gb/s", bandwidth("write", "-n 2000")
    with start("fattree:16,radix=8,speed=NDR", *SLOW) as emulator:
        yield "4xNDR, `--slowdown 20`", "380 to 400 Gb/s", bandwidth("write", "")
        emulator.control("link degrade host16 --width 1x")
        yield "The same, degraded to 1x", "95 to 100 Gb/s", bandwidth("write", "")
    with start("fattree:16,radix=8,speed=EDR", *SLOW):
        yield "4xEDR, `--slowdown 20`", "96.6 Gb/s", bandwidth("write", "")
    with start("fattree:16,radix=4", *SLOW):
        for switches, host, wanted in ((1, 2, "About 1 us"), (3, 3, "More"), (5, 16, "More")):
            yield (f"`ib_send_lat`, `--slowdown 20`, switches: {switches}", wanted,
                   f"{perftest('ib_send_lat', (1, host), column=LATENCY):.3g} us")


def show_speeds(folder: Path) -> None:
    print("\n| Case | Hardware | fauxfab |\n|---|--:|--:|")
    for row in rows(folder):
        print(f"| {' | '.join(row)} |", flush=True)
