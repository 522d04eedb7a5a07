"""Saved fabrics, and going back to the start."""
import random
import re
import resource
import subprocess

import pytest

from harness import DATA, FAUXFAB, MATRIX, ROOT, eventually, fauxfab
from test_routing import tables
from test_topo import SAVINGS

SAMPLES = sorted(DATA.glob("saved-*"))
TREE = "fattree:16,radix=8"


def text_of(fabric):
    """All that a fabric is, as the records of its file."""
    fabric.cli("save file")
    return subprocess.check_output(["zstd", "-dc", "file"], cwd=fabric.cwd, text=True).splitlines()


def state_of(fabric):
    """The same, with counters as they read. How their totals make them up may differ."""
    lines = text_of(fabric)
    return [line for line in lines if not line.startswith(("traffic", "counters"))] + [
        fabric.json(f"counter get {line.split()[1][3:]}") for line in lines if line[:5] == "port "]


def random_command(chance, kind):
    """Host 1 and its leaf stay sound, so that the tools can look from there."""
    host, other = (f"host{number}" for number in chance.sample(range(2, 17), 2))
    trunk = f"leaf{chance.randint(2, 4)}:{chance.randint(5, 8)}"
    port, node = chance.choice([trunk, host]), chance.choice([host, "spine2"])
    flow = f"traffic start --from {host} --to {other} --sl {chance.randrange(4)}"
    return chance.choice([
        f"link down {port}", f"link up {port}", f"link degrade {port} --width 1x",
        f"link flap {trunk} --every 300ms --count {chance.randrange(9)}",
        f"link flap {port} --every 300ms", f"link lossy {host} 0.{chance.randint(1, 9)}",
        f"link errors {port} 7.3/s", f"link stuck {port} polling", f"link connect {trunk} spine1:8",
        f"link loopback {trunk}", f"node off {node}", f"node on {node}", f"node mute {host}",
        # An adapter would send the trap for this only if enough real time had passed.
        "node system-guid spine2 0x77", f"node guid {host} 0x{chance.getrandbits(60):x}0",
        f"counter set {port} LinkDownedCounter {chance.randrange(300)}", flow,
        f"{flow} --bytes {chance.randint(1, 9)}0GB", f"{flow} --rate 33Gb/s --transport ud",
        "traffic start --pattern permutation --bytes 9GB", "traffic start --pattern all-to-all",
        f"traffic stop {chance.randint(1, 9)}",
        *[f"node lid {host} {chance.randint(90, 99)}"] * (kind != "hns"),
        *[f"clock advance {chance.randrange(1, 999999)}us"] * 7])


def as_tools_see(fabric, kind):
    """Hosts must answer first, since a tool that waits in vain goes by real time."""
    for number in range(2, 17):
        fabric.cli(f"node on host{number}")
        fabric.cli(f"link lossy host{number} 0")
    tools = {"hns": [], "hfi1": ["opareport -q -r -o snapshot"]}.get(kind, [
        "ibnetdiscover --full", "iblinkinfo", "dump_fts", "saquery PIR",
        "ibqueryerrors --data --details"])
    return [fabric.json("traffic list"), fabric.json("status")["problems"],
            fabric.run("sh -c 'grep -rs . /sys/class/infiniband/*/ports/; true'"),
            *(re.sub("generated on.*|<Snapshot.*|<ActCount.*", "", fabric.attempt(tool).stdout)
              for tool in tools)]


@pytest.mark.parametrize("kind, seed", [*(("mlx5", seed) for seed in range(4)), ("qib", 4),
                                        ("hfi1", 5), ("hfi1", 6), ("hns", 7), ("hns", 8)])
def test_a_copy_goes_on_as_the_original_does(up, kind, seed):
    def play(fabrics, count):
        for _ in range(count):
            command = random_command(chance, kind)
            outcomes = [fabric.cli(f"{command} --json", status=None) for fabric in fabrics]
            assert len({(done.returncode, done.stdout) for done in outcomes}) == 1, outcomes
            assert outcomes[0].returncode < 2, outcomes[0].stderr

    chance, original = random.Random(seed), up(TREE, f"--device {kind} --seed {seed}")
    original.cli("clock pause")
    original.cli("node system-guid host2 0x78")
    play([original], 50)
    saved = text_of(original)
    copy = up("file")
    assert text_of(copy) == saved
    play([original, copy], 40)
    assert state_of(copy) == state_of(original) and text_of(copy) != saved
    seen = as_tools_see(copy, kind)
    assert all(seen) and seen == as_tools_see(original, kind)


def test_what_a_real_manager_has_set_is_kept(up, configured, tmp_path):
    (tmp_path / "partitions").write_text("Default=0x7fff: ALL=full; blue=0x12: ALL=limited;\n")
    real = configured(["qos TRUE", "qos_sl2vl 1,0,3,2,1,0,3,2,1,0,3,2,1,0,3,2", "qos_vlarb_low 1:9",
                       "lmc 1", "congestion_control TRUE", "cc_sw_cong_setting_control_map 0x1f",
                       "cc_sw_cong_setting_threshold 0xa", "cc_cct 0:0,0:1,0:2"],
                      "-P", "partitions", topology=TREE, host="host2")
    real.cli("wait")
    real.cli("save file")
    copy = up("file", host="host2")
    assert copy.json("status")["sm"] == "builtin"
    for tool in ["ibstat", "dump_fts", "smpquery -D pkeys 0", "smpquery -D sl2vl 0,1 3",
                 "smpquery -D vlarb 0,1 3", "smpquery -D portinfo 0,1 5", "ibccquery CT 2",
                 "ibccquery -G SS 0x0002c90300200008"]:
        assert copy.run(tool) == real.run(tool), tool
    copy.cli("node off spine1")
    copy.cli("check")
    assert "state 3" in up("file", "--sm opensm").run("sminfo")


def test_samples_and_programs_packets_are_kept(up):
    original = up(TREE)
    original.cli("clock pause")
    original.run("perfquery 9")
    original.send("host1", "host9")
    original.run(["sh", "-c", "printf 'new name' >/sys/class/infiniband/mlx5_0/node_desc"])
    sampler = subprocess.Popen([FAUXFAB, "sample", "host9", "--interval", "10ms", "--name",
                                original.name], stdout=subprocess.DEVNULL)
    try:
        eventually(lambda: any(line.startswith("sample") for line in text_of(original)))
    finally:
        sampler.kill()
        sampler.wait()
    original.cli("save file")
    copy = up("file")
    for fabric in (original, copy):
        fabric.cli("clock advance 1s")
    assert text_of(copy) == text_of(original)
    assert any(re.match("sample.* results=", line) for line in text_of(copy))
    assert copy.run("cat /sys/class/infiniband/mlx5_0/node_desc", "host1") == "new name\n"


def test_a_twin_keeps_its_names_and_plan(up, tmp_path):
    twin = ROOT / "examples/twin"
    (tmp_path / "routes").write_text(up(twin, "--sm opensm").run("dump_fts"))
    original = up(twin, ["--routes", "routes", "--node-name-map", twin / "names"])
    planned = tables(original)
    original.cli("link down leaf1:1/31/1")
    original.cli("save file")
    copy = up("file")
    assert tables(copy) == tables(original) != planned
    copy.cli("link up leaf1:1/31/1")
    assert tables(copy) == planned
    assert "28.39.1002" in copy.run("ibstat") and "priority 14" in copy.run("sminfo")


def test_the_manager_and_the_clock_go_on_as_they_were(up):
    original = up(TREE, "--sm none")
    original.cli("clock advance 1h")
    original.cli("save file")
    copy = up("file")
    assert [copy.json("status")[key] for key in ("sm", "links_active", "clock")] == [
        "none", 0, "running"]
    assert 3600 < copy.json("clock pause")["time_s"] < 3700
    assert up("file", "--sm builtin").json("status")["links_active"] == 32
    assert "leave out --device" in copy.cli("topo file --device qib", status=1).stderr


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_a_file_of_each_version_opens_whole(up, sample):
    """Each was written by the release that brought its version, and must never be changed."""
    fabric = up(sample)
    written = sample.read_text().splitlines()
    assert [line for line in written if line not in set(text_of(fabric))] == []
    fabric.cli("clock advance 1s")
    assert fabric.json("status")["problem_count"] >= 3 and max(fabric.flows()) > 0


def test_the_samples_have_every_kind_of_record():
    kinds = {line.split()[0] for sample in SAMPLES for line in sample.read_text().splitlines()}
    documented = re.findall(r"(?m)^\| `([\w-]+)`", (ROOT / "docs/saved-format.md").read_text())
    assert kinds == set(documented)


def test_an_unpacked_file_as_people_save_it():
    def loaded(text):
        return subprocess.check_output([FAUXFAB, "topo", "-", "--to", "json"],
                                       input=text if isinstance(text, bytes) else text.encode())
    text = SAMPLES[0].read_text()
    assert [name for name, save in SAVINGS.items() if name not in ("prompts", "warnings") and
            loaded(save(text)) != loaded(text)] == []


@pytest.mark.parametrize("old, new, message", [
    ("version=1", "version=2", ":1: this is version 2 of the format, and needs a later fauxfab"),
    ("\nend\n", "\n", "cut short"), (" state=4", " state=9", 'state is "9"; expected a number'),
    (" state=4", " state=4 colour=red", 'no field "colour"'), ("\nswitch ", "\nswatch ", "swatch"),
    ("\ncable ", "\n# ", '"traffic" needs a port that can have that'),
    ("\nhost ", "\n# ", "fewer hosts")])
def test_a_changed_file_is_refused_by_line(old, new, message):
    assert message in fauxfab("topo -", status=1,
                              input=SAMPLES[0].read_text().replace(old, new, 1)).stderr


def test_a_cut_or_damaged_file_is_refused(up):
    fabric = up(MATRIX)
    fabric.cli("save file")
    whole = (fabric.cwd / "file").read_bytes()
    for size in [4, 20, *range(len(whole) // 9, len(whole), len(whole) // 9), len(whole) - 1]:
        (fabric.cwd / "bad").write_bytes(whole[:size])
        assert "bad: is cut short" in fabric.cli("topo bad", status=1).stderr
        (fabric.cwd / "bad").write_bytes(whole[:size] + bytes([whole[size] ^ 8]) + whole[size + 1:])
        assert re.search("bad: is (damaged|cut)", fabric.cli("topo bad", status=1).stderr)


def test_a_save_that_fails_leaves_the_old_file(up, tmp_path):
    fabric = up(TREE)
    fabric.cli("save file")
    (tmp_path / "file").chmod(0o640)
    (tmp_path / "link").symlink_to("file")
    old = (tmp_path / "file").read_bytes()
    done = fabric.cli("save link", status=1,
                      preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)))
    assert "cannot save to link: File too large" in done.stderr
    assert "No space left" in fabric.cli("save /dev/full", status=1).stderr
    assert (tmp_path / "file").read_bytes() == old
    fabric.cli("node off spine1")
    fabric.cli("save link")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["file", "link"]
    assert (tmp_path / "file").stat().st_mode & 0o777 == 0o640
    assert up("file").json("status")["problem_count"] == 1


@pytest.mark.parametrize("kind, seed", [("mlx5", 1), ("hfi1", 2), ("hns", 3)])
def test_reset_goes_back_to_the_start(up, kind, seed):
    """A saved fabric starts with its clock paused, so nothing at all may differ."""
    chance, first = random.Random(seed), up(TREE, f"--device {kind}")
    first.cli("clock pause")
    for _ in range(20):
        first.cli(random_command(chance, kind), status=None)
    first.cli("save start")
    fabric = up("start")

    def later():
        commands = random.Random(seed)
        for _ in range(40):
            fabric.cli(random_command(commands, kind), status=None)
        return state_of(fabric)
    start, end = text_of(fabric), later()
    fabric.cli("reset")
    assert text_of(fabric) == start
    assert [event["text"] for event in fabric.json("events")] == ["reset"]
    assert later() == end


def test_reset_brings_the_built_in_manager_back(up):
    fabric = up(TREE)
    tools = ["ibstat", "dump_fts", "smpquery -D pkeys 0", "smpquery -D sl2vl 0,1 3"]
    start = [fabric.run(tool) for tool in tools]
    pinger = fabric.start("ibping -S", "host5")
    eventually(lambda: not fabric.attempt("ibping -c 1 -t 20 5").returncode)
    (fabric.cwd / "partitions").write_text("Default=0x7fff: ALL=limited; blue=0x12: ALL=full;\n")
    opensm = fabric.start("env OSM_CACHE_DIR=. opensm -r -l 2 -Q -P partitions -f log", "host3")
    eventually(lambda: "0x8012" in fabric.run("smpquery -D pkeys 0"))
    fabric.send("host1", "host2")
    fabric.cli("reset")
    opensm.kill()
    assert fabric.counter("host2", "PortRcvData") == 0 and fabric.flows() == []
    assert [fabric.run(tool) for tool in tools] == start
    assert fabric.json("status")["sm_state"] == "running"
    assert "1 received" in fabric.run("ibping -c 1 5") and pinger.poll() is None


@pytest.mark.parametrize("options", ["--sm opensm --sm-arg=-F --sm-arg=conf",
                                     "--sm opafm --device hfi1"])
def test_reset_starts_a_real_manager_again(up, tmp_path, options):
    (tmp_path / "conf").write_text("lmc 1\n")
    fabric = up(TREE, options)
    before = fabric.json("status")
    fabric.cli("node off spine1")
    fabric.cli("reset")
    after = fabric.json("status")
    assert (after["links_active"], after["sm_state"], after["problems"]) == (32, "running", [])
    assert after["sm_pid"] != before["sm_pid"]
    fabric.cli("check")
