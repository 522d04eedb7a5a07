"""The preload keeps what libc promises, and gets on with other tools that stand in for libc."""
import os

import pytest

from harness import BUILD, build_program

PORT = "/sys/class/infiniband/mlx5_0/ports/1"


@pytest.mark.parametrize("path, expected", [
    ("mine", "text"), ("infiniband.log", "text"), (f"{PORT}/state", "4: ACTIVE\n"),
    (f"{PORT}/counters/port_xmit_data", "0\n"),
    ("/sys/class/infiniband/mlx5_0/device/vendor", "0x15b3\n"),
])
def test_a_signal_handler_on_a_small_stack(up, tmp_path, path, expected):
    for name in ("mine", "infiniband.log"):
        (tmp_path / name).write_text("text")
    assert up("pair").run([BUILD / "tests/small_stack", path]) == expected


def test_small_threads_and_their_cancellation(up):
    fabric = up("star:2")
    assert fabric.run([BUILD / "tests/threads"], "host2") == "done\n"
    assert fabric.counter("host1", "PortRcvPkts") == 2


def test_opensm_ends_after_one_sweep(up):
    fabric = up("fattree:16,radix=8", "--sm none")
    for _ in range(10):
        fabric.run("env OSM_CACHE_DIR=. OSM_TMP_DIR=. opensm --once -f sm.log", timeout=30)
    fabric.cli("wait --timeout 0s")


SANITIZED = r"""
#include <stdio.h>
#include <stdlib.h>

#ifdef OWN_OPTIONS
const char *__asan_default_options(void) { return "exitcode=7"; }
#endif

int main(int argc, char **argv)
{
    char *text = calloc(1, 10);
    FILE *file = fopen("PORT/state", "r");

    printf("%s\n", fgets(text, 10, file));
    fflush(stdout);
    fclose(file);
    free(text);
    return argc > 1 ? text[0] : 0;
}
""".replace("PORT", PORT)


@pytest.mark.parametrize("options, prefix", [
    ("-fsanitize=address", ""), ("-fsanitize=address -DOWN_OPTIONS", ""),
    ("-fsanitize=address", "env ASAN_OPTIONS=log_path=logs/asan"),
    ("-fsanitize=address -static-libasan", ""), ("-fsanitize=undefined", ""),
    ("-fsanitize=leak", ""), ("-fsanitize=thread", "setarch -R"),
])
def test_programs_built_with_sanitizers(up, tmp_path, options, prefix):
    program = [*prefix.split(), build_program(tmp_path, SANITIZED, *options.split())]
    environment = {name: value for name, value in os.environ.items() if "SAN_" not in name}
    fabric = up("pair")
    assert fabric.run(program, env=environment) == "4: ACTIVE\n"
    if "address" in options:
        done = fabric.attempt([*program, "misuse"], env=environment)
        reports = done.stderr + "".join(log.read_text() for log in tmp_path.glob("logs/*"))
        assert "heap-use-after-free" in reports
        assert done.returncode == (7 if "OWN" in options else 1)
