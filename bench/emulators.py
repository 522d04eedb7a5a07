"""The two emulators behind one interface, so that each measurement is written once."""
import contextlib
import glob
import os
import subprocess
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import Iterable, Iterator, Sequence

BUILD = Path(__file__).resolve().parents[1] / "build"
FAUXFAB = str(BUILD / "bin/fauxfab")
NAME = f"--name=bench{os.getpid()}"
PATH = f"{os.environ['PATH']}:/usr/sbin:{BUILD}/tools/bin"
OPENSM = ["opensm", "-F", "/dev/null", "-f", "log", "-e"]
OPENSM_FOLDERS = {"OSM_CACHE_DIR": ".", "OSM_TMP_DIR": "."}

# What was measured, its unit and its value.
Sample = tuple[str, str, float]


def timed(command: Sequence[str], folder: Path, **environment: str) -> float:
    begun = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                   cwd=folder, env=dict(os.environ, PATH=PATH, **environment))
    return time.perf_counter() - begun


def show(value: float, unit: str) -> str:
    if unit == "/s":
        return f"{value / 1e6:.3g} M/s" if value >= 1e6 else f"{value / 1e3:.3g} k/s"
    if unit == "s" and value < 1e-3:
        return f"{value * 1e6:.3g} us"
    return f"{value * 1e3:.3g} ms" if unit == "s" and value < 1 else f"{value:.3g} {unit}"


def show_gains(hosts: int, rounds: Iterable[Sequence[Iterable[Sample]]]) -> None:
    """Each round has the peer's samples, and then ours."""
    values: dict[tuple[str, str], tuple[list[float], ...]] = defaultdict(lambda: ([], []))
    for sides in rounds:
        for side, samples in enumerate(sides):
            for name, unit, value in samples:
                values[name, unit][side].append(value)
    for (name, unit), both in values.items():
        theirs, ours = median(both[0]), median(both[1])
        print(f"| {name} | {hosts:,} | {show(theirs, unit)} | {show(ours, unit)} | "
              f"{ours / theirs if unit == '/s' else theirs / ours:.1f}x |", flush=True)


def write_topology(folder: Path, hosts: int, device: str = "mlx5") -> Path:
    path = folder / f"{device}-{hosts}.ibnd"
    radix = 48 if device == "hfi1" else 36 if hosts <= 11664 else 64
    if not path.exists():
        path.write_bytes(subprocess.check_output(
            [FAUXFAB, "topo", f"fattree:{hosts},radix={radix}", f"--device={device}",
             "--to=ibnetdiscover"]))
    return path


class Emulator:
    """A server for a topology file. `start_s` runs from its launch until it says it is ready."""

    def __init__(self, command: Sequence[str], ready: str, prefix: Sequence[str], folder: Path):
        self.prefix, self.folder = prefix, folder
        begun = time.perf_counter()
        self.server = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                                       stderr=subprocess.STDOUT, text=True)
        assert self.server.stdout
        if not any(ready in line for line in self.server.stdout):
            raise RuntimeError(f"{command[0]} did not start")
        self.start_s = time.perf_counter() - begun

    def __enter__(self) -> "Emulator":
        return self

    def __exit__(self, *_: object) -> None:
        self.server.terminate()
        self.server.communicate()

    def peak_mb(self) -> float:
        status = Path(f"/proc/{self.server.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6

    def time(self, command: str) -> float:
        return timed([*self.prefix, *command.split()], self.folder)

    def output(self, command: Sequence[str]) -> str:
        return subprocess.check_output([*self.prefix, *command], cwd=self.folder, text=True,
                                       stderr=subprocess.DEVNULL)

    def rates(self, works: dict[str, str], dialect: str = "ib") -> Iterator[Sample]:
        """`works` has arguments of bench/gets.c, each with the name of its row."""
        rates = self.output([str(BUILD / "bench/gets"), "0.5", dialect, *works]).split()
        for name, rate in zip(works.values(), rates):
            yield name, "/s", float(rate)

    def control(self, command: str) -> float:
        """Times one of fauxfab's own commands."""
        return timed([FAUXFAB, *command.split(), NAME], self.folder)

    def opensm_once(self, *options: str) -> float:
        (self.folder / "guid2lid").unlink(missing_ok=True)
        seconds = timed([*self.prefix, *OPENSM, "--once", *options], self.folder, **OPENSM_FOLDERS)
        assert "SUBNET UP" in (self.folder / "log").read_text()
        return seconds

    @contextlib.contextmanager
    def opensm(self) -> Iterator[None]:
        """It sweeps once, and then only answers."""
        (self.folder / "guid2lid").unlink(missing_ok=True)
        log = self.folder / "log"
        log.write_text("")
        with subprocess.Popen(
                [*self.prefix, *OPENSM, "--sweep=0", "-d2"], cwd=self.folder,
                stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                env=dict(os.environ, PATH=PATH, **OPENSM_FOLDERS)) as manager:
            try:
                while "SUBNET UP" not in log.read_text():
                    assert manager.poll() is None
                    time.sleep(0.05)
                yield
            finally:
                manager.terminate()


def fauxfab(topology: Path, manager: str = "none", *options: str) -> Emulator:
    return Emulator([FAUXFAB, "up", str(topology), "--sm", manager, "--foreground", NAME, *options],
                    "ready", [FAUXFAB, "exec", NAME, "--host=host1", "--"], topology.parent)


def ibsim(topology: Path) -> Emulator:
    headers = [line.split()[:2] for line in topology.read_text().splitlines()
               if line.startswith(("Switch", "Ca"))]
    sizes = {"-N": len(headers), "-S": sum(kind == "Switch" for kind, _ in headers),
             "-P": sum(int(ports) + 1 for _, ports in headers)}
    socket = f"IBSIM_SOCKNAME=bench{os.getpid()}"
    return Emulator(["env", socket, "stdbuf", "-oL", "ibsim", "-s", "-n",
                     *(f"{flag}{size + 1}" for flag, size in sizes.items()), str(topology)],
                    "simulator ready",
                    ["env", socket, "SIM_HOST=host1 mlx5_0",
                     f"LD_PRELOAD={glob.glob('/usr/lib/*/umad2sim/libumad2sim.so')[0]}"],
                    topology.parent)
