"""Which host a program is on, and how it stays there."""
import ctypes
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import (BUILD, FAUXFAB, GO, SHED, as_stranger, eventually, guest_command, is_running,
                     on_host)
from verbs import free_port

BOOT_ID = "/proc/sys/kernel/random/boot_id"
WHERE = "cat /sys/class/infiniband/mlx5_0/node_desc"


@pytest.mark.parametrize("way", [[], [FAUXFAB, "exec", "--host=h09", "--supervise", "--", SHED]])
def test_a_host_has_its_own_name(matrix, way):
    assert matrix.run([*way, "bash", "-c", "hostname; uname -n; echo $HOSTNAME;"
                       "cat /proc/sys/kernel/hostname /etc/hostname"], "h09",
                      env=dict(os.environ, HOSTNAME="real")).split() == ["h09"] * 5


def test_and_its_own_boot_id(matrix):
    ids = [matrix.run(f"cat {BOOT_ID}", host) for host in ("h01", "h01", "h02", "leaf1")]
    assert ids[0] == ids[1] and len({*ids, Path(BOOT_ID).read_text()}) == 4
    assert all(re.fullmatch(r"\w{8}-\w{4}-4\w{3}-[89ab]\w{3}-\w{12}\n", each) for each in ids)


@on_host("h02")
def test_every_name_resolves_and_back():
    addresses = set()
    for name in subprocess.check_output(["fauxfab", "hosts"], text=True).split():
        address = socket.gethostbyname(name)
        (*_, canonical, found), = socket.getaddrinfo(
            f"{name.upper()}.example", 7, type=socket.SOCK_STREAM, flags=socket.AI_CANONNAME)
        assert (canonical, found) == (name, (address, 7))
        assert socket.gethostbyaddr(address) == socket.gethostbyname_ex(name) == (
            name, [], [address])
        assert socket.getnameinfo(found, socket.NI_NUMERICSERV) == (name, "7")
        assert subprocess.check_output(["getent", "hosts", name], text=True).split() == [
            address, name]
        assert f"{address} {name}\n" in Path("/etc/hosts").read_text()
        addresses.add(address)
        port = socket.gethostbyname(f"{name}-IB.example")
        assert port.startswith("198.19.") and socket.gethostbyaddr(port)[0] == name
        assert f"{port} {name}-ib\n" in Path("/etc/hosts").read_text()
    assert subprocess.check_output(["ssh", "h09-ib", "hostname"]) == b"h09\n"
    assert len(addresses) == 16 and socket.gethostbyname("localhost") == "127.0.0.1"


def test_a_name_that_is_shared_or_unfit_gives_way_to_the_guid(up, tmp_path):
    names = ["twin mlx5_0", "twin mlx5_0", "localhost mlx5_0", "$(id) mlx5_0", "7 mlx5_0", "fine"]
    (tmp_path / "odd.net").write_text('Switch 8 "s"\n' + "".join(
        f'[{n + 1}] "H{n}"[1]\n' for n in range(6)) + "".join(
        f'\nHca 1 "H{n}" # "{name}"\n[1] "s"[{n + 1}]\n' for n, name in enumerate(names)))
    fabric = up("odd.net")
    hosts = fabric.json("hosts")
    assert hosts[5] == "fine" and len(set(hosts)) == 6
    assert all(re.fullmatch("H-[0-9a-f]{16}", name) for name in hosts[:5])
    assert [fabric.run("hostname", name).strip() for name in hosts] == hosts
    assert fabric.attempt("ssh twin true").returncode == 255


def launch_with(environment):
    """In each way in which libc starts a program."""
    libc, script = ctypes.CDLL(None), f"{WHERE}; hostname"
    words = ["/bin/sh", "-c", script]
    subprocess.run(words, env=environment)
    os.waitpid(os.posix_spawnp("sh", words, environment), 0)
    if not os.fork():
        os.execve(os.open("/bin/sh", os.O_RDONLY), words, environment)
    os.wait()
    libc.clearenv()
    os.environ.update(environment)
    if not os.fork():
        libc.execlp(b"sh", b"sh", b"-c", script.encode(), None)
    os.wait()
    os.system(script)


@pytest.mark.parametrize("change", ["copied", "cleared", "preloaded"])
def test_a_launcher_cannot_move_a_program(matrix, change):
    theirs = json.loads(matrix.run(["node", "-p", "JSON.stringify(process.env)"], "h01"))
    environment = {"copied": theirs, "cleared": {},
                   "preloaded": dict(theirs, LD_PRELOAD="libm.so.6")}[change]
    assert matrix.run(guest_command(launch_with, environment), "h09").split() == ["h09"] * 10


def test_the_users_own_preload_stays_too(matrix):
    assert "libm.so" in matrix.run("env LD_PRELOAD=libm.so.6 cat /proc/self/maps")


@pytest.mark.parametrize("program", [GO, BUILD / "tests/linked_guest"])
def test_go_in_the_middle_of_a_script(matrix, program, tmp_path):
    (tmp_path / "script").write_text(f"""#!/bin/sh
        true; "{program}" devices; echo | xargs "{program}" netlink
        "{program}" run ssh h03 hostname; "{program}" call tcp h03:1 2>/dev/null; echo $?""")
    (tmp_path / "script").chmod(0o755)
    assert matrix.run([tmp_path / "script"], "h16").splitlines() == [
        "0fab:01:00.0 mlx5_0", "0fab:01:00.0 ib0", "0fab:01:00.0 ib1", "mlx5_0", "h03", "1"]


def test_it_keeps_its_process_and_leaves_none(up):
    fabric = up("pair")
    shell = fabric.start(["sh", "-c", f"{GO} serve 127.0.0.1:0 & wait $!; echo $?"])
    shell.stdout.readline()
    ours = [int(path.parent.name) for path in Path("/proc").glob("[0-9]*/cmdline")
            if is_running(path.parent.name) and b"serve\x00127.0.0.1:0" in path.read_bytes()]
    program, = Path(f"/proc/{shell.pid}/task/{shell.pid}/children").read_text().split()
    os.kill(int(program), signal.SIGTERM)
    assert shell.communicate()[0].split()[-1] == "143" and len(ours) == 2
    eventually(lambda: not any(map(is_running, ours)))


def test_a_fabric_below_a_supervised_program(matrix):
    assert matrix.run([GO, "run", FAUXFAB, "run", "rail:2,rails=2", "--", GO, "netlink"],
                      timeout=30) == "mlx5_0\nmlx5_1\n"


def test_signals_do_not_disturb_what_such_a_program_starts(matrix):
    script = "for n in $(seq 900); do : & for k in 1 2 3 4 5; do test -f $0 || echo $n; done; done"
    assert matrix.run([GO, "run", "dash", "-c", script, GO]) == ""


def test_a_static_program_in_another_root(tmp_path):
    shutil.copy(GO, tmp_path)
    subprocess.run(["unshare", "-r", FAUXFAB, "run", "pair", "--", "chroot", tmp_path, "/guest",
                    "who"], check=True)


@pytest.fixture(scope="module")
def public():
    """A copy of the programs that any user can run."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        subprocess.run(["cmake", "--install", BUILD, "--prefix", folder], check=True)
        shutil.copy(GO, f"{folder}/bin")
        yield Path(folder, "bin")


def test_a_program_that_drops_root_keeps_its_host(public):
    as_root = ["sudo", "-n"] if as_stranger()[0] == "sudo" else []
    assert subprocess.check_output(
        [*as_root, public / "fauxfab", "run", "pair", "--host=host2", "--", "setpriv",
         "--reuid=65534", "--regid=65534", "--clear-groups", "sh", "-ec",
         f"id -u; cd /sys/class/infiniband/*; cat node_desc; ibstat -l; {public}/guest netlink;"
         "smpquery -D nodedesc 0,1 | grep -o host1; ssh host1 hostname;"
         '! ls "$FAUXFAB_FOLDER" 2>/dev/null'],
        text=True).split() == ["65534", "host2", "mlx5_0", "mlx5_0", "mlx5_0", "host1", "host1"]


def test_the_door_opens_only_to_the_key(public):
    as_root = ["sudo", "-n"] if as_stranger()[0] == "sudo" else []
    done = subprocess.run(
        [*as_root, public / "fauxfab", "run", "pair", "--", "sh", "-c",
         f'exec {SHED} env FAUXFAB_KEY=${{FAUXFAB_KEY%?}}x '
         'LD_PRELOAD="$LD_PRELOAD" setpriv --reuid=65534 ls /dev/infiniband'],
        text=True, capture_output=True)
    assert done.returncode and "lost its fabric" in done.stderr and not done.stdout


@pytest.mark.parametrize("command", ["ibstat", f"{GO} devices", "ssh host2 true"])
def test_a_program_that_has_lost_its_fabric_is_told_why(command):
    done = subprocess.run(
        ["unshare", "-r", FAUXFAB, "run", "pair", "--", "unshare", "-m", "sh", "-c",
         f'mount -t tmpfs none "$XDG_RUNTIME_DIR"; hostname; {command}'],
        capture_output=True, text=True)
    assert done.stdout == "host1\n"
    assert done.stderr.count("as by a private /tmp") == 1, done.stderr


def test_an_ordinary_user_needs_no_namespace(public):
    """The sandbox is a default container's, which also refuses to copy a process's descriptor."""
    port = str(free_port())
    done = subprocess.run(
        [*as_stranger(), shutil.copy(BUILD / "tests/sandbox", public), public / "fauxfab", "run",
         "pair", "--", "sh", "-ec", """
            ! unshare -r true 2>/dev/null; guest netlink; guest devices; guest interfaces | wc -l
            guest serve :$0 | { read port; ssh host2 guest serve :$port | {
                read port; echo $port; guest call tcp 198.19.0.2:$port; kill 0; } }""", port],
        cwd="/", env={"PATH": f"{public}:{os.defpath}:/usr/sbin"}, capture_output=True, text=True,
        start_new_session=True)
    assert re.fullmatch(rf"mlx5_0\n(0fab:01:00.0 \w+\n){{2}}3\n{port}\nhost2 (198.19.0.2:{port}) "
                        r"(198.19.0.1:\d+)\nhost1 \3 \2\n", done.stdout), done
