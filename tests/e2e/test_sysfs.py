"""sysfs, as shells and scripts use it."""
import ctypes
import errno
import os
import stat
import subprocess
from pathlib import Path

import pytest

from harness import FAUXFAB, SHED, eventually, guest_command, on_host

PORT = "/sys/class/infiniband/mlx5_0/ports/1"
DEVICE = "/sys/devices/pci0fab:01/0fab:01:00.0/infiniband/mlx5_0"


@pytest.mark.parametrize("script, expected", [
    (f"cat {PORT}/state {PORT}/lid {PORT}/rate", "4: ACTIVE\n0x5\n200 Gb/sec (4X HDR)"),
    ("ls /sys/class/infiniband", "mlx5_0"),
    ("ls /sys/class | grep -x infiniband", "infiniband"),
    ("echo /sys/class/infiniband/*/ports/*", PORT),
    (f"cd {PORT}/gids && cat ../sm_lid 0 && pwd -P",
     f"0x1\nfe80:0000:0000:0000:0000:0000:0010:0003\n{DEVICE}/ports/1/gids"),
    ("cd /sys/class && cat infiniband/mlx5_0/node_desc", "h02"),
    ("cat /sys//class/./infiniband/../infiniband_mad/abi_version", "5"),
    (f"read state <{PORT}/phys_state; echo $state", "5: LinkUp"),
    (f"grep -r ACTIVE {PORT}/state /sys/class/infiniband/*/ 2>/dev/null | wc -l", "2"),
    ("find /sys/class/infiniband/*/ -name lid", f"{PORT}/lid"),
    ("test -c /dev/infiniband/umad0 && ls /dev/infiniband | grep -v verbs",
     "issm0\nrdma_cm\numad0"),
    (f"(echo 1 >{PORT}/lid) 2>/dev/null || echo refused", "refused"),
    ("cd /sys/class/infiniband/mlx5_0/device && cat vendor device current_link_[sw]* numa_node",
     "0x15b3\n0x101b\n16.0 GT/s PCIe\n16\n0"),
    ("cat /sys/bus/pci/devices/$(basename $(readlink -f /sys/class/infiniband/*/device))/class",
     "0x020700"),
    ("basename $(readlink /sys/class/infiniband/mlx5_0/device/driver)", "mlx5_core"),
    ("cat /sys/class/infiniband/mlx5_0/device/infiniband/*/node_desc", "h02"),
    ("test -e /sys/class/infiniband/mlx5_1 || echo absent", "absent"),
])
@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_from_a_shell(matrix, shell, script, expected):
    assert matrix.run([shell, "-c", script]) == expected + "\n"


@on_host("h16")
def test_from_python():
    assert sorted(os.listdir("/sys/class/infiniband/mlx5_0/ports")) == ["1", "2"]
    assert stat.S_ISCHR(os.stat("/dev/infiniband/umad1").st_mode)
    assert Path("/sys/class/infiniband_mad/umad1/port").read_text() == "2\n"
    assert Path(PORT, "pkeys/0").read_text() == "0xffff\n"


@on_host("h02", "own")
def test_a_running_program_sees_changes():
    state = Path(PORT, "state")
    assert state.read_text() == "4: ACTIVE\n"
    subprocess.check_call("fauxfab link down h02".split())
    assert state.read_text() == "1: DOWN\n"
    subprocess.check_call("fauxfab link up h02".split())
    eventually(lambda: state.read_text() == "4: ACTIVE\n")
    assert Path(PORT, "counters/link_downed").read_text() == "1\n"


@on_host("h02", "paused")
def test_a_kept_descriptor_reads_the_present_value():
    libc = ctypes.CDLL(None)
    libc.fopen.restype = ctypes.c_void_p
    path = f"{PORT}/counters/symbol_error"
    fd, stream = os.open(path, os.O_RDONLY), ctypes.c_void_p(libc.fopen(path.encode(), b"r"))
    buffered = open(path)

    def by_stdio():
        libc.rewind(stream)
        libc.fscanf(stream, b"%d", ctypes.byref(value := ctypes.c_int()))
        return value.value

    ways = [lambda: os.read(fd, 99), lambda: os.pread(fd, 99, 0),
            lambda: os.lseek(fd, 0, 0) or os.read(fd, 99), lambda: os.pread(os.dup(fd), 99, 0),
            lambda: buffered.seek(0) or buffered.read(), by_stdio, by_stdio,
            lambda: os.lseek(fd, 0, 0) or subprocess.check_output("cat", stdin=fd)]
    for value, read in zip([5, 60000, 7, 800, 9, 10000, 1, 22], ways):
        subprocess.check_call(f"fauxfab counter set h02 symbol_error {value}".split())
        assert int(read()) == value


@on_host("h02", "paused")
def test_a_kept_descriptor_of_a_vanished_device():
    fd = os.open(f"{PORT}/state", os.O_RDONLY)
    subprocess.check_call("fauxfab node off h02".split())
    for read in (lambda: os.read(fd, 99), lambda: os.pread(fd, 99, 0)):
        with pytest.raises(OSError, match="No such device"):
            read()


def test_a_number_has_one_spelling(paused):
    paused.run(f"cat {PORT}/pkeys/0")
    paused.fails(f"cat {PORT}/pkeys/00")
    paused.fails("cat /sys/class/infiniband/mlx5_0/ports/01/lid")


def try_to_change_it(outside):
    """Through absolute paths, the working folder, descriptors, and their links in /proc."""
    entry = errno.EACCES if os.geteuid() else errno.EPERM
    adapter = "/sys/class/infiniband/mlx5_0"
    folder, vendor = os.open(adapter, os.O_RDONLY), os.open(f"{adapter}/device/vendor", os.O_RDONLY)
    os.fchdir(folder)
    for start in (f"{adapter}/", "", "ports/../", "/proc/self/cwd/", f"/dev/fd/{folder}/"):
        old, new = f"{start}node_guid", f"{start}new"
        for number, call, *arguments in [
            (entry, os.unlink, old), (errno.ENOENT, os.unlink, new), (entry, os.mkdir, new),
            (errno.EEXIST, os.mkdir, old), (entry, os.rmdir, f"{start}ports"),
            (entry, os.rename, old, new), (errno.EXDEV, os.rename, old, outside),
            (errno.EXDEV, os.replace, outside, old), (errno.EXDEV, os.link, old, f"{outside}2"),
            (entry, os.symlink, "x", new), (entry, os.mkfifo, new), (errno.EPERM, os.chmod, old, 0),
            (errno.EPERM, os.chown, old, -1, -1), (errno.EPERM, os.utime, f"{start}ports", (0, 0)),
            (errno.EACCES, os.truncate, old, 0), (errno.EACCES, os.open, old, os.O_WRONLY),
            (errno.EACCES, os.open, new, os.O_CREAT), (errno.ENOENT, os.open, new, os.O_RDWR),
            (errno.EACCES, os.open, f"{start}device/vendor", os.O_RDWR),
            (errno.ENOENT, os.open, f"{new}/file", os.O_CREAT | os.O_WRONLY),
            (errno.EISDIR, os.open, f"{start}ports", os.O_WRONLY),
            (errno.EEXIST, os.open, old, os.O_CREAT | os.O_EXCL),
            (errno.ENOENT, os.open, "/dev/infiniband/umad9", os.O_RDWR),
            (entry, os.unlink, "/dev/infiniband/umad0"), (errno.EPERM, os.chmod, folder, 0),
            (errno.EPERM, os.chmod, vendor, 0), (errno.EPERM, os.utime, folder, (0, 0)),
            (errno.EACCES, os.open, f"/proc/self/fd/{vendor}", os.O_WRONLY),
        ]:
            with pytest.raises(OSError) as caught:
                call(*arguments)
            assert caught.value.errno == number, (call, arguments)
        os.close(os.open(f"{start}device/vendor", os.O_RDONLY | os.O_TRUNC))
    for command in ("rm -rf ../mlx5_0", "find . -delete", "chmod -R 0 .", "touch ports",
                    "sed -i s/0/1/ node_guid", "mktemp -d -p ."):
        assert subprocess.run(command.split(), stderr=subprocess.DEVNULL).returncode, command


@pytest.mark.parametrize("way", [["--"], ["--supervise", "--", SHED]])
def test_no_program_can_change_it(up, tmp_path, way):
    (tmp_path / "mine").touch()
    subprocess.run([FAUXFAB, "exec", "--name", up("pair").name, *way,
                    *guest_command(try_to_change_it, str(tmp_path / "mine"))], check=True)


def test_nor_can_one_that_has_moved_to_another_host(up):
    fabric = up("pair")
    assert fabric.run(["sh", "-c", "cd /sys/class/infiniband; fauxfab exec --host host2 -- "
                       "sh -c 'rm -rf mlx5_0; cat mlx5_0/node_desc'; cat mlx5_0/node_desc"]
                      ) == "host2 mlx5_0\nhost1 mlx5_0\n"


def test_a_copy_of_it_is_the_users_own(matrix, tmp_path):
    matrix.run(["sh", "-ec", f"mkdir copy; touch -r {PORT} copy; cd copy; touch -r . x; chmod 0 x;"
                "mv x y; rm y; cd ..; rmdir copy"], cwd=tmp_path)


def test_libibumad_reads_values_without_a_descriptor_for_each(up, tmp_path):
    fabric = up("pair")
    assert "State: Active" in fabric.run("strace -e trace=memfd_create -s 99 -o calls ibstat")
    assert (tmp_path / "calls").read_text().count("/pkeys/") == 0
    fabric.run("strace -e trace=memfd_create -s 99 -o calls "
               "cat /sys/class/infiniband/mlx5_0/ports/1/pkeys/0")
    assert (tmp_path / "calls").read_text().count("/pkeys/") == 1
