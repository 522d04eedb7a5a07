"""Checks that includes follow the layers of docs/architecture.md, and the preload's symbols."""
import re
import subprocess
import sys
from pathlib import Path
from typing import Iterator

PRELOAD = "build/lib/fauxfab/libfauxfab-preload.so"


def read_layers() -> dict[str, set[str]]:
    """Each folder with all that it may include. The table lists lower folders first."""
    layers: dict[str, set[str]] = {}
    for folder, uses in re.findall(r"^\| `([\w/]+)/` \|.*\|(.*)\|$",
                                   Path("docs/architecture.md").read_text(), re.M):
        if uses.strip() == "as its parent":
            layers[folder] = layers[folder.partition("/")[0]]
            layers[folder].add(folder)
        else:
            layers[folder] = {folder}.union(*map(layers.__getitem__, re.findall(r"[\w/]+", uses)))
    return layers


def wrong_includes() -> Iterator[str]:
    layers = read_layers()
    for path in Path("src").rglob("*.[ch]"):
        for folder in re.findall(r'^#include "(.+)/', path.read_text(), re.M):
            if folder not in layers.get(str(path.parent.relative_to("src")), ()):
                yield f"{path} may not include from {folder}"


def output(*command: str) -> str:
    return subprocess.check_output(command, text=True)


def exports(library: str) -> set[str]:
    return set(re.findall(r" [TWi] (\w+)", output("nm", "-D", "--defined-only", library)))


def preload_faults() -> Iterator[str]:
    for library in re.findall(r"NEEDED.*\[(.*)\]", output("readelf", "-d", PRELOAD)):
        if not library.startswith(("libc.so", "ld-")):
            yield f"the preload needs {library}"
    originals = (exports(output("cc", f"-print-file-name={name}").strip())
                 for name in ("libc.so.6", "libibverbs.so", "libmlx5.so", "libasan.so",
                              "liburing.so"))
    for name in exports(PRELOAD).difference(*originals):
        yield f"the preload exports {name}, which stands in for nothing"


if __name__ == "__main__":
    sys.exit("\n".join([*wrong_includes(), *preload_faults()]) or None)
