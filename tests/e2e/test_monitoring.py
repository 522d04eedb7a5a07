"""Exporters, and programs that bypass libc. A number in a name is a row of docs/tools.md."""
import re
import signal
import socket
import subprocess
import urllib.request

import pytest

from harness import FAUXFAB, SHED, build_program, eventually, is_running

COUNTERS = "/sys/class/infiniband/mlx5_0/ports/1/counters"
BYTES = 10**11 * (4096 + 24) // 4096  # in ten seconds of 80 Gb/s, with headers
SENT = 'node_infiniband_port_data_transmitted_bytes_total{device="mlx5_0",port="1"}'


class Exporter:
    def __init__(self, start, *options):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.address = f"127.0.0.1:{probe.getsockname()[1]}"
        self.process = start(["prometheus-node-exporter", f"--web.listen-address={self.address}",
                              *options])
        next(line for line in self.process.stdout if "Listening on" in line)

    def scrape(self):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{self.address}/metrics") as page:
            return {name: float(value) for name, value in
                    re.findall(r"^(node_infiniband\S+) (\S+)$", page.read().decode(), re.M)}


def send_for_ten_seconds(fabric):
    fabric.send("h02", "h13", "--rate 80Gb/s --duration 10s")
    fabric.cli("clock advance 1m")


def test_102_to_105_counters_in_sysfs(paused):
    paused.cli("counter set h02 out_of_buffer 7")
    send_for_ten_seconds(paused)
    assert paused.run(f"cat {COUNTERS}/port_xmit_data {COUNTERS}/../hw_counters/out_of_buffer"
                      ).split() == [str(BYTES // 4), "7"]
    assert [len(paused.run(f"ls {COUNTERS}/../{folder}").split())
            for folder in ("counters", "hw_counters")] == [21, 26]


def test_106_node_exporter_needs_no_flag(paused):
    exporter = Exporter(paused.start)
    assert exporter.scrape()[SENT] == 0
    send_for_ten_seconds(paused)
    paused.cli("link down h02")
    series = exporter.scrape()
    assert series[SENT] == BYTES
    assert series['node_infiniband_state_id{device="mlx5_0",port="1"}'] == 1


def test_107_a_real_folder(paused):
    keeper = paused.start("fauxfab sysfs --host h02 sys")
    assert "keeping" in keeper.stdout.readline()
    assert "another" in paused.cli("sysfs sys --once", status=1).stderr
    exporter = Exporter(lambda command: paused.start(command, "h09"),
                        f"--path.sysfs={paused.cwd}/sys")
    send_for_ten_seconds(paused)
    eventually(lambda: exporter.scrape()[SENT] == BYTES)
    assert (paused.cwd / "sys/class/infiniband/mlx5_0/device/vendor").read_text() == "0x15b3\n"
    paused.cli("down")
    assert keeper.wait(10) == 0


def test_the_folder_ends_with_the_last_values(paused):
    keeper = paused.start("fauxfab sysfs --interval 1h sys")
    assert "keeping" in keeper.stdout.readline()
    paused.cli("counter set h01 symbol_error 5")
    paused.cli("down")
    assert keeper.wait(10) == 0
    assert (paused.cwd / COUNTERS.lstrip("/") / "symbol_error").read_text() == "5\n"


def test_the_folder_outlasts_changes_of_power_during_a_refresh(paused):
    keeper = paused.start("fauxfab sysfs --host h02 --interval 1ms sys")
    assert "keeping" in keeper.stdout.readline()

    def files():
        return sorted((paused.cwd / "sys").rglob("*"))
    before = files()
    for _ in range(150):
        paused.cli("node off h02")
        paused.cli("node on h02")
    paused.cli("down")
    assert keeper.wait(10) == 0 and files() == before


def test_the_folder_replaces_only_its_own_files(paused):
    ports = paused.cwd / "sys/class/infiniband/mlx5_0/ports"
    paused.cli("sysfs --host h16 --once sys")
    paused.cli("sysfs --host h02 --once sys")
    assert [path.name for path in ports.iterdir()] == ["1"]
    (paused.cwd / "sys/.fauxfab").unlink()
    assert "in the way" in paused.cli("sysfs --once sys", status=1).stderr
    assert ports.exists()


READER = r"""
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int fd = open(argv[1], O_RDONLY);
    char text[99];

    do {
        int length = pread(fd, text, sizeof(text), 0);

        if (length < 0)
            dprintf(1, "%m\n");
        else
            write(1, text, length);
    } while (getchar() != EOF);
    return 3;
}
"""


def test_a_static_program_with_a_kept_descriptor(paused):
    build_program(paused.cwd, READER, "-w", "-static", name="reader")
    reader = paused.start(f"timeout 60 ./reader {COUNTERS}/symbol_error", stdin=subprocess.PIPE)
    assert reader.stdout.readline() == "0\n"
    paused.cli("counter set h02 symbol_error 12")
    reader.stdin.write("x")
    reader.stdin.flush()
    assert reader.stdout.readline() == "12\n"
    paused.cli("node off h02")
    assert reader.communicate("x")[0] == "No such device\n" and reader.returncode == 3


def supervised(fabric, script, **options):
    return subprocess.Popen([FAUXFAB, "exec", "--name", fabric.name, "--supervise", "--",
                             SHED, "sh", "-c", script],
                            stdout=subprocess.PIPE, text=True,
                            **options)


def test_the_supervisor_alone_serves_a_shell(paused):
    script = ("d=/sys/class/infiniband; ls $d; cat $d/*/node_desc; stat -c %F $d/mlx5_0/device;"
              "basename $(readlink $d/mlx5_0/device/driver); find $d/*/ -name lid | xargs cat;"
              "test -r $d/mlx5_1 || echo absent; head -c 4 /etc/passwd")
    assert supervised(paused, script).communicate()[0].splitlines() == [
        "mlx5_0", "h01", "symbolic link", "mlx5_core", "0x1", "absent", "root"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_program_ends_with_its_supervisor(paused, number):
    with supervised(paused, "echo $$; exec sleep 60") as supervisor:
        program = int(supervisor.stdout.readline())
        supervisor.send_signal(number)
    assert supervisor.returncode == -number
    eventually(lambda: not is_running(program))


def test_what_the_program_leaves_running_is_still_served(paused):
    with supervised(paused, "exec 3<&0; (read go <&3; cat /etc/passwd /dev/null) &",
                    stdin=subprocess.PIPE) as supervisor:
        assert supervisor.wait(10) == 0
        assert supervisor.communicate("\n")[0].startswith("root")


def test_a_wrapped_exporter_is_supervised_on_the_innermost_host(paused, tmp_path):
    (tmp_path / "wrapper").write_text('#!/bin/sh\nexec prometheus-node-exporter "$@"\n')
    (tmp_path / "wrapper").chmod(0o755)
    paused.cli("counter set h03 LinkDownedCounter 33")
    name = 'node_infiniband_link_downed_total{device="mlx5_0",port="1"}'
    for host, prefix in (("h03", []), ("h02", [FAUXFAB, "exec", "--host", "h03", "--"])):
        exporter = Exporter(lambda words: paused.start([*prefix, "./wrapper", *words[1:]], host))
        assert exporter.scrape()[name] == 33


def test_the_supervisor_passes_on_any_signal_and_holds_no_pipe(paused):
    script = "trap 'exit 7' ABRT; echo ready; exec >&-; while sleep 0.05; do :; done"
    with supervised(paused, script) as supervisor:
        assert supervisor.stdout.read() == "ready\n"
        supervisor.send_signal(signal.SIGABRT)
        assert supervisor.wait() == 7


def test_the_folder_of_the_first_release_is_taken_over(up, tmp_path):
    for path in ("class/infiniband/mlx5_7/ports", "devices/pci0fab:00/0fab:08:00.0", "class/mine"):
        (tmp_path / "old" / path).mkdir(parents=True)
    (tmp_path / "old/.fauxfab").touch()
    up("pair").cli("sysfs --once old")
    assert [path.name for path in tmp_path.glob("old/class/infiniband/*")] == ["mlx5_0"]
    assert (tmp_path / "old/class/mine").exists() and not list(tmp_path.glob("old/*/pci0fab:00"))


def test_a_reused_folder_loses_the_adapters_of_the_last_host(up, tmp_path):
    for topology in ("rail:2", "pair"):
        up(topology).cli("sysfs --once folder")
    assert len(list((tmp_path / "folder/bus/pci/devices").iterdir())) == 1
