"""Every way of looking at a host's sysfs gives the tree that `fauxfab sysfs` writes.

A walk prints a line for each entry: d, f or l, the path, and in hex the contents or the target.
"""
import errno
import os
import random
import re
import stat
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, FAUXFAB, GO, SHED, Fabric, guest_command, on_host

ROOTS = ["/sys/class", "/sys/devices", "/sys/bus/pci", "/sys/dev", "/sys/module/mlx5_core"]
READ = "0fab:|/virtual/net/|/class/|/module/"  # A real file elsewhere might block.
FUNCTION = "/sys/devices/pci0fab:01/0fab:01:00.0"

PERL = r"""
use File::Find;
find({wanted => sub {
    my ($kind, $bytes) = -l $_ ? ("l", readlink) : -d _ ? ("d", "") : ("f", "");
    if ($kind eq "f" && $File::Find::name =~ m{READ} && open(my $file, "<", $_)) {
        read($file, $bytes, 9999);
    }
    print "$kind $File::Find::name ", unpack("H*", $bytes), "\n";
}}, @ARGV);
""".replace("READ", READ)

NODE = r"""
const fs = require("fs");
const read = (path) => { try { return fs.readFileSync(path); } catch { return ""; } };
async function walk(path) {
    const status = await fs.promises.lstat(path);
    const kind = status.isDirectory() ? "d" : status.isSymbolicLink() ? "l" : "f";
    const bytes = kind == "l" ? fs.readlinkSync(path, "buffer")
        : kind == "f" && path.match("READ") ? read(path) : "";
    console.log(kind, path, bytes.toString("hex"));
    for (const name of kind == "d" ? fs.readdirSync(path) : []) await walk(`${path}/${name}`);
}
process.argv.slice(1).forEach(walk);
""".replace("READ", READ)


def describe(path, name, folder=None):
    mode = os.lstat(name, dir_fd=folder).st_mode
    contents = os.readlink(name, dir_fd=folder).encode() if stat.S_ISLNK(mode) else b""
    if stat.S_ISREG(mode) and re.search(READ, path):
        try:
            with open(os.open(name, os.O_RDONLY, dir_fd=folder), "rb") as file:
                contents = file.read()
        except OSError:
            pass
    return f"{stat.filemode(mode)[0].replace('-', 'f')} {path} {contents.hex()}"


def lines_of(root, shown_as):
    yield describe(shown_as, root)
    for path, folders, files, fd in os.fwalk(root):
        for name in folders + files:
            yield describe(f"{shown_as}{path[len(root):]}/{name}", name, fd)


def walk_in_python(*roots):
    for root in roots:
        print(*lines_of(root, root), sep="\n")


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    """It has two kinds of adapter. `tree` has the lines of its real folder."""
    folder = tmp_path_factory.mktemp("tree")
    with Fabric("rail:2,rails=2", "--with-roce", "host2", folder) as fabric:
        fabric.cli("clock pause")
        fabric.cli("sysfs --host host2 --once sys")
        tops = [f"/sys/{top}" for top in (folder / "sys/.fauxfab").read_text().split()]
        fabric.tops = [top for top in tops if top.startswith(tuple(ROOTS))]
        fabric.ours = re.compile(f". ({'|'.join(fabric.tops)})[/ ]").match
        fabric.tree = sorted(filter(fabric.ours, lines_of(str(folder / "sys"), "/sys")))
        assert len(fabric.tree) > 700
        yield fabric


def assert_walks(host, command):
    assert sorted(filter(host.ours, host.run([*command, *ROOTS]).splitlines())) == host.tree


C_WAYS = ["readdir", "scandir", "nftw", "fts", "syscall"]


@pytest.mark.parametrize("program, way", [
    *(("walk", way) for way in [*C_WAYS, "nftw-chdir"]), *(("static_walk", way) for way in C_WAYS)])
def test_in_c(host, program, way):
    assert_walks(host, [BUILD / "tests" / program, way])


@pytest.mark.parametrize("way", ["io_uring", "raw_io_uring"])
def test_through_a_ring(host, way):
    """A container may refuse rings, and the supervisor always does."""
    refusal = subprocess.run([BUILD / "tests/walk", way]).returncode
    if refusal:
        assert host.attempt([BUILD / "tests/walk", way]).returncode == refusal
    else:
        assert_walks(host, [BUILD / "tests/walk", way])
        assert host.attempt([BUILD / "tests/static_walk", way]).returncode == errno.ENOSYS


@pytest.mark.parametrize("command", [
    ["perl", "-e", PERL], ["node", "-e", NODE], [GO, "walk"],
    [BUILD / "tests/linked_guest", "walk"],
], ids=["perl", "node", "go", "linked-go"])
def test_in_other_languages(host, command):
    assert_walks(host, command)


WAYS = {"preload": [], "supervisor": [FAUXFAB, "exec", "--host=host2", "--supervise", "--", SHED],
        "both": [FAUXFAB, "exec", "--host=host2", "--supervise", "--"]}


@pytest.mark.parametrize("way", WAYS)
def test_in_python(host, way):
    lines = host.run([*WAYS[way], *guest_command(walk_in_python, *ROOTS)]).splitlines()
    assert sorted(filter(host.ours, lines)) == host.tree


@pytest.mark.parametrize("way", WAYS)
def test_find(host, way):
    done = host.attempt([*WAYS[way], "find", *ROOTS, "-printf", r"%y %p %l\n"])
    found = [line.split(" ") for line in filter(host.ours, done.stdout.splitlines())]
    assert sorted(f"{kind} {path} {target.encode().hex()}" for kind, path, target in found) == [
        re.sub(r"^(f \S+ ).*", r"\1", line) for line in host.tree]
    assert "0fab" not in done.stderr


@pytest.mark.parametrize("way", WAYS)
def test_a_copy(host, way, tmp_path):
    """As on Linux, the attributes of a GID that is not in use cannot be read."""
    done = host.attempt([*WAYS[way], "cp", "-r", "--parents", *host.tops, tmp_path])
    unread = re.findall(r"error reading '/sys/\S+/gid_attrs/\S+': Invalid argument", done.stderr)
    assert len(unread) == len(done.stderr.splitlines()) > 0
    copied = filter(host.ours, lines_of(str(tmp_path / "sys"), "/sys"))
    assert sorted(copied) == host.tree


def test_every_link_leads_somewhere(host):
    assert host.run(["find", *host.tops, "-xtype", "l"]) == ""


def take_odd_paths():
    device = f"{FUNCTION}/infiniband/mlx5_0"
    folder = os.open("/sys/class/infiniband/mlx5_0", os.O_RDONLY)
    for path, meant in [
        ("/sys/class/infiniband/mlx5_0/..", f"{FUNCTION}/infiniband"),
        ("/sys/class/net/ib0/device/../..", "/sys/devices"),
        ("/sys/class/infiniband/../../../etc/passwd", "/etc/passwd"),
        ("/usr/../sys//class/./infiniband/mlx5_0/", device), (f"/proc/self/fd/{folder}", device),
        ("/proc/self/root/sys/class/infiniband/mlx5_0", device),
        ("/sys/dev/char/231:0/device", FUNCTION),
    ]:
        assert os.path.realpath(path) == meant
        assert os.path.samestat(os.stat(path), os.stat(meant))
        assert os.path.samestat(os.fstat(os.open(path, os.O_RDONLY)), os.stat(meant))
    assert os.listdir(os.open("../../../..", os.O_RDONLY, dir_fd=folder)) == os.listdir(
        "/sys/devices")
    for path, flags, number in [
        ("node_desc/", 0, errno.ENOTDIR), ("node_desc/..", 0, errno.ENOTDIR),
        ("none/..", 0, errno.ENOENT), ("device", os.O_NOFOLLOW, errno.ELOOP),
        ("fw_ver", os.O_DIRECTORY, errno.ENOTDIR), ("x" * 300, 0, errno.ENOENT),
        ("device/driver/module/drivers/pci:mlx5_core/" + "0fab:01:00.0/driver/" * 30, 0,
         errno.ELOOP),
    ]:
        with pytest.raises(OSError) as caught:
            os.open(path, flags, dir_fd=folder)
        assert caught.value.errno == number, path


@pytest.mark.parametrize("way", WAYS)
def test_odd_paths(host, way):
    host.run([*WAYS[way], *guest_command(take_odd_paths)])


def outcome(top, path):
    try:
        return (stat.S_IFMT(os.lstat(top + path).st_mode),
                os.path.realpath(top + path).removeprefix(top))
    except OSError as error:
        return error.errno


def wander(seed, copy):
    """The kernel resolves each path in the real folder. Each step that works is built on."""
    chance, path = random.Random(seed), ""
    for _ in range(3000):
        if not os.path.realpath(copy + path).startswith(copy + FUNCTION[4:]) or len(path) > 200:
            path = chance.choice(["/class/infiniband/mlx5_0", "/class/net/ib0", "/dev/char/231:0"])
        names = os.listdir(copy + path) if os.path.isdir(copy + path) else []
        longer = f"{path}/{chance.choice(chance.choice([['.', '..', '', 'x'], names or ['x']]))}"
        assert outcome("/sys", longer) == outcome(copy, longer), longer
        path = longer if os.path.isdir(copy + longer) or chance.random() < 0.1 else path
        path = path if os.path.exists(copy + path) else ""


@pytest.mark.parametrize("seed, way", enumerate(WAYS))
def test_random_paths(host, seed, way):
    host.run([*WAYS[way], *guest_command(wander, seed, str(host.cwd / "sys"))])


@on_host("h02")
def test_an_open_device_is_the_node_that_was_named():
    for path in [*Path("/dev/infiniband").glob("u*"),
                 Path(FUNCTION, "infiniband/mlx5_0/node_desc")]:
        fd = os.open(path, os.O_RDWR)
        assert os.fstat(fd) == os.fstat(os.dup(fd)) == path.lstat()
    assert os.lstat("/dev/infiniband/umad0").st_rdev == os.makedev(231, 0)


def test_a_link_of_the_users_own(host):
    assert host.run(["sh", "-c", "ln -s /sys root; cat root/class/infiniband/mlx5_1/node_desc"]
                    ) == "host2 mlx5_1\n"


def test_lspci(host):
    text = host.run("lspci -vv -D -d 15b3:")
    assert re.findall(r"(?m)^(\S+) (.*?):", text) == [
        (f"0fab:0{bus}:00.0", "Infiniband controller") for bus in (1, 2)]
    for expected in ("LnkSta:\tSpeed 16GT/s, Width x16\n", "checksum good", "[size=32M]",
                     "Kernel driver in use: mlx5_core"):
        assert text.count(expected) == 2, expected


def test_lstopo(host):
    text = " ".join(host.run("lstopo-no-graphics --of console").split())
    assert 'PCI 0fab:02:00.0 (InfiniBand) Net "ib1" OpenFabrics "mlx5_1"' in text
    assert 'PCI 0fab:03:00.0 (Ethernet) Net "enP4011p3s0" OpenFabrics "hns_0"' in text


def in_a_machine(mounts, script):
    """Runs a script on a host of a machine whose /sys those commands have changed."""
    return subprocess.check_output(
        ["unshare", "-rm", "sh", "-ec", f'{mounts}\nexec "$0" run rail:2 -- sh -c "$1"', FAUXFAB,
         script], text=True).split()


def test_adapters_are_spread_over_the_nodes_that_have_processors():
    assert in_a_machine("""
        mount -t tmpfs none /sys/devices/system; cd /sys/devices/system
        mkdir -p node/node0 node/node2 node/node3; echo 0,2-3 >node/has_cpu
        for n in 0 2 3; do echo 1$n >node/node$n/cpulist; done""",
                        "cd /sys/class/infiniband; cat */device/numa_node *7/device/local_cpulist"
                        ) == "0 0 0 2 2 2 3 3 13".split()


def test_real_adapters_are_hidden():
    assert in_a_machine("""
        mount -t tmpfs none /sys; mkdir -p /sys/bus/pci/devices /sys/devices/pci0000:00
        cd /sys/devices/pci0000:00
        for n in 1 2 3 4; do
            mkdir 0000:00:0$n.0; ln -s $PWD/0000:00:0$n.0 /sys/bus/pci/devices
        done
        echo 0x15b3 >0000:00:01.0/vendor; echo 0x020800 >0000:00:02.0/class
        mkdir 0000:00:03.0/infiniband; cd /""", """
        ls /sys/devices/pci0000:00 /sys/bus/pci/devices | grep '^0000'
        cat /sys/bus/pci/devices/0000:00:01.0/vendor 2>/dev/null || echo hidden"""
                        ) == ["0000:00:04.0", "0000:00:04.0", "hidden"]


def test_a_visited_host_takes_no_room(up):
    fabric = up("star:8")
    folder = Path(fabric.json("status")["folder"])
    before = sorted(folder.rglob("*"))
    for name in fabric.cli("hosts").stdout.split():
        assert fabric.run("sh -c 'cd /sys/class/infiniband/*; ls ports'", name) == "1\n"
    assert sorted(folder.rglob("*")) == before
