"""NVIDIA's registers, through mstflint's tools and through MADs."""
import concurrent.futures
import os
import re
import struct
import subprocess

import pytest

import mst
from harness import FAUXFAB, Fabric, eventually, guest_command, on_host
from umad import DIRECTED, GET, SET, client, directed

STAR = "star:3,speed=NDR"


class Adapter:
    """host1's adapter, reached from that host or over the fabric."""

    def __init__(self, fabric, way):
        self.fabric = fabric
        self.device, self.host = (("mlx5_0", "host1") if way == "local" else
                                  (f"lid-{mst.lid_of(fabric, 'host1')}", "host2"))

    def show(self, tool, options=""):
        return mst.report(self.fabric, f"{tool} -d {self.device} {options}", self.host)


@pytest.fixture(params=mst.ways())
def adapter(request, up):
    fabric = up(STAR)
    fabric.cli("clock pause")
    return Adapter(fabric, request.param)


@pytest.fixture(scope="module")
def star(tmp_path_factory):
    with Fabric(STAR, cwd=tmp_path_factory.mktemp("star")) as fabric:
        yield fabric


def register(fabric, lid, number, start="", host="host2"):
    answer = fabric.run(guest_command(mst.print_register, lid, number, start), host).strip()
    return int(answer) if len(answer) < 8 else bytes.fromhex(answer)


def test_a_sound_link(adapter):
    shown = adapter.show("mstlink", "-m -c")
    assert {name: shown[name] for name in ["State", "Speed", "Width", "Recommendation"]} == {
        "State": "Active", "Speed": "IB-NDR", "Width": "4x",
        "Recommendation": "No issue was observed"}
    assert shown["Firmware Version"] == "28.41.1000" and "544,514" in shown["FEC"]
    assert shown["Temperature [C]"] == "45 [-10..80]" and shown["Identifier"] == "OSFP"
    assert shown["Raw Physical BER"] == "15E-255" and shown["Symbol Errors"] == "0"


def test_a_modules_faults(adapter):
    for setting in ["temperature 83", "rx-power -12 --lane 3", "vendor 'ACME Optics'",
                    "serial X-1"]:
        adapter.fabric.cli(f"link set host1 {setting}")
    shown = adapter.show("mstlink", "-m")
    assert shown["Temperature [C]"].startswith("83 ")
    assert re.match(r"0,0,-12(\.0\d*)?,0 \[-10\.\.", shown["Rx Power Current [dBm]"])
    assert shown["Vendor Name"].replace(" ", "") == "ACMEOptics"
    assert shown["Vendor Serial Number"] == "X-1"
    adapter.fabric.cli("mend")
    assert adapter.show("mstlink", "-m")["Vendor Name"] == "fauxfab"


@pytest.mark.parametrize("speed", ["HDR", "NDR"])
@pytest.mark.parametrize("way", mst.ways())
def test_alarms_are_in_the_modules_memory(up, speed, way):
    """HDR's module follows SFF-8636, and NDR's CMIS."""
    adapter = Adapter(up(f"star:2,speed={speed}"), way)
    adapter.fabric.cli("link set host1 temperature 75")
    adapter.fabric.cli("link set host1 rx-power -11 --lane 2")
    text = mst.tool(adapter.fabric, f"mstlink -d {adapter.device} --cable --ddm", adapter.host)
    raised = [(section.strip().split("\n")[0], name) for section in text.split("\n\n")
              for name in re.findall(r"(\w[\w ]*?) +: 1$", section, re.M)]
    assert re.search(r"High alarm threshold +: 80C .*\nHigh warning threshold +: 70C ", text)
    if speed == "HDR":
        assert raised == [("DDM Flags", "Temperature Warning high"),
                          ("Channel 2 Flags", "RX Power Warning low"),
                          ("Channel 2 Flags", "RX Power Alarm low")]
        return
    # mstlink misreads CMIS's flags of lanes, and 4.21 those of temperature too. See docs/tools.md.
    assert raised[0][1] == "Temperature " + ("Warning high" if mst.version() >= (4, 31) else
                                             "Alarm low")
    flags = adapter.fabric.run(guest_command(print_cable_info, 0x11, 149), "host1")
    assert flags.startswith("00020002")


def test_errors_agree_with_the_performance_agent(adapter):
    fabric = adapter.fabric
    fabric.cli("link set host1 ber 6e-4")
    fabric.cli("clock advance 2min")
    shown = adapter.show("mstlink", "-c")
    counted = fabric.query("perfquery -x", "host1")
    assert shown["Raw Physical BER"] == "6E-4"
    assert shown["Recommendation"] == "Bad signal integrity"
    assert int(shown["Effective Physical Errors"]) > int(shown["Symbol Errors"]) > 0
    assert shown["Symbol Errors"] == counted["SymbolErrorCounter"]
    lanes = [int(count) for count in shown["Raw Physical Errors Per Lane"].split(",")]
    assert lanes == pytest.approx([6e-4 * 106.25e9 * 120] * 4)

    adapter.show("mstlink", "--pc")
    shown = adapter.show("mstlink", "-c")
    assert (shown["Symbol Errors"], shown["Time Since Last Clear [Min]"]) == ("0", "0.0")
    assert fabric.counter("host1", "SymbolErrorCounter") == 0


def test_firmware_and_slot(adapter):
    for setting in ["firmware 28.39.2048", "psid MT_0000000970", "pcie-width x8", "pcie-speed gen4",
                    "temperature 97"]:
        adapter.fabric.cli(f"node set host1 {setting}")
    shown = adapter.show("mstflint", "query")
    assert (shown["FW Version"], shown["PSID"]) == ("28.39.2048", "MT_0000000970")
    assert adapter.show("mstlink")["Firmware Version"] == "28.39.2048"
    shown = adapter.show("mstlink", "--port_type PCIE")
    assert shown["Link Width Active (Enabled)"] == "8X (16X)"
    assert shown["Link Speed Active (Enabled)"] == "16G-Gen 4 (32G-Gen 5)"
    sensor = adapter.show("mstreg", "--reg_id 0x900a --reg_len 32 --get")
    assert int(sensor["0x00000004"], 16) == 97 * 8
    if mst.version() >= (4, 31):
        assert mst.tool(adapter.fabric, f"mstmget_temp -d {adapter.device}",
                        adapter.host).strip() == "97"


def test_what_is_refused(adapter):
    def attempt(options):
        return mst.tool(adapter.fabric, f"mstreg -d {adapter.device} {options}", adapter.host, 1)

    assert "not supported" in attempt("--reg_id 0x9011 --reg_len 32 --get")
    assert "not supported" in attempt("--yes --reg_id 0x9062 --reg_len 32 --set 0x0.0:8=1")
    assert "Bad parameter" in attempt("--reg_id 0x9063 --reg_len 32 --get")
    assert "Bad parameter" in attempt("--reg_id 0x9051 --reg_len 256 --get --indexes 0x0.0:6=3")


@pytest.mark.parametrize("way", mst.ways())
def test_no_figure_of_a_signal_is_made_up(star, way):
    adapter = Adapter(star, way)
    assert "not supported" in mst.tool(star, f"mstlink -d {adapter.device} -e", adapter.host, 1)
    assert adapter.show("mstlink", "--show_serdes_tx")["Lane 0"] == "N/A"
    assert adapter.show("mstlink", "--port_type PCIE -c")["RX Errors"] == "0"


def test_a_sensor_forgets_but_keeps_its_thresholds(adapter):
    def change(fields, status):
        return mst.tool(adapter.fabric, f"mstreg -d {adapter.device} --yes --reg_id 0x900a "
                        f"--reg_len 32 --set {fields}", adapter.host, status)

    def hottest():
        shown = adapter.show("mstreg", "--reg_id 0x900a --reg_len 32 --get")
        return int(shown["0x00000008"], 16) // 8

    for degrees in (90, 60):
        adapter.fabric.cli(f"node set host1 temperature {degrees}")
    forget, high, low, events = "0x8.30:1=1", "0xc.0:16=640", "0x10.0:16=8", "0xc.30:2=1"
    for field in (high, low, events):
        assert "Bad parameter" in change(f"{forget},{field}", 1)
    assert hottest() == 90
    change(forget, 0)
    assert hottest() == 60


@pytest.mark.parametrize("fault, state, advice, reason", [
    ("link down host1", "Polling", "Cable is unplugged", 23),
    ("link set host1 ber 0.01", "Polling", "Bad signal integrity", 2),
    ("link set switch1:1 ber 0.01", "Polling", "Remote fault received", 21),
    ("link set host1 rx-power -40", "Polling", "Signal not detected", 2),
    ("node off switch1", "Polling", "Signal not detected", 1),
    ("link stuck host1 polling", "Polling", "Negotiation failure", 22),
    ("link degrade host1 --width 2x", "Active", "Speed degradation", 22),
])
def test_why_a_link_went_down(up, fault, state, advice, reason):
    fabric = up(STAR)
    fabric.cli(fault)
    shown = mst.report(fabric, "mstlink -d mlx5_0")
    assert (shown["State"], shown["Recommendation"]) == (state, advice)
    fabric.cli("mend")
    fabric.cli("wait")
    assert register(fabric, mst.lid_of(fabric, "host1"), mst.PDDR, "0001000000000006")[15] == reason


def test_mstlink_takes_a_port_down_and_up(up):
    fabric = up(STAR)
    mst.tool(fabric, "mstlink -d mlx5_0 --port_state DN")
    assert fabric.query("ibstat")["Physical state"] == "Disabled"
    mst.tool(fabric, "mstlink -d mlx5_0 --port_state UP")
    eventually(lambda: fabric.query("ibstat")["State"] == "Active")


def test_on_ethernet(up):
    fabric = up("star:2", "--device mlx5-roce")
    fabric.cli("link set host1 ber 2e-6")
    shown = mst.report(fabric, "mstlink -d mlx5_0 -m -c")
    assert (shown["State"], shown["Speed"], shown["Width"]) == ("Active", "200G", "4x")
    assert shown["Raw Physical BER"] == "2E-6"


@pytest.mark.parametrize("number, start", [
    (mst.MGIR, ""), (mst.PAOS, "0001"), (mst.PDDR, "0001"), (mst.PDDR, "0001000020000003"),
    (mst.PPCNT, "00010016"), (mst.MTMP, "00000040")])
def test_both_ways_in_give_the_same(up, number, start):
    fabric = up(STAR)
    fabric.cli("clock pause")
    fabric.cli("link set host1 ber 1e-5")
    fabric.cli("clock advance 1h")
    index = ",".join(f"{at:#x}.0:32={word:#x}" for at, (word,) in zip(
        (0, 4), struct.iter_unpack(">I", bytes.fromhex(start.ljust(16, "0")))))
    shown = mst.report(fabric, f"mstreg -d mlx5_0 --reg_id {number:#x} --reg_len 256 --get "
                               f"--indexes {index}")
    local = b"".join(int(shown[f"{at:#010x}"], 16).to_bytes(4, "big") for at in range(0, 256, 4))
    assert any(local[4:]) or number == mst.PAOS
    assert register(fabric, mst.lid_of(fabric, "host1"), number, start) == local


def switch_lid(fabric):
    return int(re.search(r"lid (\d+)", fabric.run("ibswitches"))[1])


def test_a_switchs_box(up):
    fabric = up(STAR)
    lid = switch_lid(fabric)
    for setting in ["fan 3:failed", "fan 5:9000", "power-supply 1:failed", "temperature 101",
                    "temperature 60"]:
        fabric.cli(f"node set switch1 {setting}")
    fabric.cli("link set switch1:2 temperature -5")
    assert register(fabric, lid, 0x9007)[:2] == (1 << 3).to_bytes(2, "big")
    assert [int.from_bytes(register(fabric, lid, 0x9003, f"0{fan}")[6:8], "big")
            for fan in (1, 3, 5)] == [6500, 0, 9000]
    supplies = register(fabric, lid, 0x900d)
    assert (supplies[:4].hex(), supplies[80:84].hex()) == ("50000010", "50000020")
    assert struct.unpack_from(">6xh2xh", register(fabric, lid, mst.MTMP)) == (60 * 8, 101 * 8)
    assert struct.unpack_from(">6xh", register(fabric, lid, mst.MTMP, "00000041")) == (-5 * 8,)
    assert register(fabric, lid, 0x6002)[48:56] == b"switch1\0"
    if "in band" in mst.ways():
        shown = mst.report(fabric, f"mstlink -d lid-{lid} -p 1/2 -m")
        assert shown["Temperature [C]"].startswith("-5 ")
        assert shown["Firmware Version"] == "31.2012.1068"

    fabric.cli("node set switch1 power-supply 0:absent")
    assert fabric.query("ibstat")["State"] == "Down"
    fabric.cli("node set switch1 power-supply 1:ok")
    eventually(lambda: fabric.query("ibstat")["State"] == "Active")


def test_uptime_follows_the_clock_and_restarts_with_the_power(up):
    fabric = up(STAR)
    fabric.cli("clock pause")

    def uptime():
        fabric.cli("wait")
        return int.from_bytes(register(fabric, switch_lid(fabric), mst.MGIR)[28:32], "big")

    before = uptime()
    fabric.cli("clock advance 2d")
    assert uptime() - before == 2 * 86400
    for command in ["node off switch1", "clock advance 1h", "node on switch1", "clock advance 90s"]:
        fabric.cli(command)
    assert uptime() == 90


@on_host("host2", "star")
def test_the_mailbox_in_band():
    def read(address):
        status, data = mst.ask(1, GET, 0x50, address >> 16 << 24 | 1 << 16 | address & 0xffff)
        assert not status
        return int.from_bytes(data[:4], "big")

    def write(address, data):
        modifier = address >> 16 << 24 | len(data) // 4 << 16 | address & 0xffff
        assert not mst.ask(1, SET, 0x50, modifier, data)[0]

    def command(code):
        write(mailbox + 0x3fc, (code << 16 | 1).to_bytes(4, "big"))
        return read(mailbox + 0x3fc) & 0xffff

    assert read(0xf0014) == 0x218 and read(0) >> 24 == 1
    mailbox = read(0) & 0xffffff
    assert [read(0xe5660), read(0xe5660)] == [0, 1]
    assert command(0x8400) == 0 and read(mailbox) & 1 << 29
    write(mailbox, mst.framed(mst.MTMP, GET, bytes(32)))
    assert command(0x9001) == 0 and read(mailbox + 24) == 50 * 8
    assert command(0x1234) == 0x100
    write(0xe5660, bytes(4))
    assert read(0xe5660) == 0


@on_host("host2", "star")
def test_refusals_in_band():
    def status(register, method, contents=bytes(16)):
        return mst.ask(1, SET, 0xff52, data=mst.framed(register, method, contents))[1][2] & 0x7f

    assert [status(0x9011, GET), status(0x9001, GET), status(mst.MGIR, SET), status(mst.PAOS, 7),
            status(mst.PAOS, GET, b"\0\7" + bytes(14)), status(mst.MGIR, GET)] == [4, 4, 6, 6, 7, 0]
    assert mst.ask(1, GET, 0x51, 0x9011)[0] == 0x14


def print_cable_info(page, address):
    file, agent = client(DIRECTED)
    answer = file.ask(agent, directed(GET, 0x32, b"", 1, data=struct.pack(">BBHxxH", 0x50, page,
                                                                          address, 48)))
    print(answer.mad_status or answer.mad[80:128].hex())


@pytest.mark.parametrize("speed, vendor_at, temperature_at", [("HDR", 148, 22), ("NDR", 129, 14)])
def test_cable_info_gives_the_same_module(up, speed, vendor_at, temperature_at):
    fabric = up(f"star:2,speed={speed}")
    fabric.cli("link set switch1:1 vendor ACME")
    fabric.cli("link set host1 temperature 61.5")

    def read(address):
        return fabric.run(guest_command(print_cable_info, 0, address), "host1").strip()

    assert bytes.fromhex(read(vendor_at))[:16] == b"ACME".ljust(16)
    assert bytes.fromhex(read(temperature_at))[:2] == bytes([61, 128])
    fabric.cli("link down host1")
    assert read(0) == str(0x1c)


@pytest.mark.parametrize("way", mst.ways())
def test_tools_at_once(star, way):
    def serial():
        """On a busy machine, mstlink gives up on its own lock file while the holder waits."""
        try:
            return adapter.show("mstlink", "-m")["Vendor Serial Number"]
        except AssertionError as failure:
            assert "failed to perform lock operation" in str(failure), failure

    adapter = Adapter(star, way)
    with concurrent.futures.ThreadPoolExecutor(6) as pool:
        assert set(pool.map(lambda _: eventually(serial, 60), range(6))) == {eventually(serial)}


def write_config():
    path = "/sys/class/infiniband/mlx5_0/device/config"
    os.setresuid(65534, 65534, 0) if not os.geteuid() else None
    with pytest.raises(PermissionError):
        os.open(path, os.O_RDWR)
    with pytest.raises(OSError, match="Bad file descriptor"):
        os.pwrite(os.open(path, os.O_RDONLY), bytes(4), 0xc4)


def test_only_root_writes_the_configuration_space(star):
    assert star.attempt(guest_command(write_config)).returncode == 0


def test_no_tool_opens_a_real_adapter(tmp_path):
    """Without fauxfab the same commands reach the stand-in, which the trace shows."""
    address = "0000:3b:00.0"
    script = f"""
        mount -t tmpfs none /sys; mount -t tmpfs none /proc/bus
        mkdir dev; mount --rbind /dev dev; mount -t tmpfs none /dev
        for name in null zero urandom shm; do ln -s "$PWD/dev/$name" /dev; done
        function=/sys/devices/pci0000:3a/{address}
        mkdir -p $function/infiniband/mlx5_7 /sys/bus/pci/devices /sys/class/infiniband
        mkdir -p /proc/bus/pci/3b /dev/fwctl /dev/mst
        ln -s $function /sys/bus/pci/devices
        ln -s $function/infiniband/mlx5_7 /sys/class/infiniband
        ln -s $function $function/infiniband/mlx5_7/device
        echo 0x15b3 >$function/vendor; echo 0x1021 >$function/device
        printf '\\263\\025\\041\\020%0252d' 0 >$function/config
        touch /proc/bus/pci/3b/00.0 /dev/fwctl/fwctl0 /dev/mst/mt4129_pciconf0
        cat >tools <<'END'
        for device in {address} 3b:00.0 mlx5_7 /sys/bus/pci/devices/{address}/config \\
                /proc/bus/pci/3b/00.0 /dev/fwctl/fwctl0 /dev/mst/mt4129_pciconf0; do
            mstmcra $device 0xf0014; mstvpd $device; mstflint -d $device q
        done
        true
END
        trace() {{ strace -f -y -e trace=open,openat -o "$@" >/dev/null 2>&1; }}
        for pass in 1 2; do
            trace bare$pass sh tools
            trace hosted$pass "$0" run star:2 -- sh -c 'sh tools; mstmcra mlx5_0 0xf0014 >own'
            touch /dev/{address}_mstconf /dev/{address}_mstcr
        done"""
    subprocess.run(["unshare", "-rm", "sh", "-ec", script, FAUXFAB], cwd=tmp_path, check=True)

    def opened(name):
        paths = re.findall(r"= \d+<(/(?:sys|proc|dev)/[^>]*)>", (tmp_path / name).read_text())
        return {path for path in paths
                if re.search(r"3b:00\.0(/config|/resource|/vpd|_)|3b/00|fwctl|mst/", path)}

    assert f"/sys/devices/pci0000:3a/{address}/config" in opened("bare1")
    assert any("_mstc" in path for path in opened("bare2"))
    assert opened("hosted1") == opened("hosted2") == set()
    assert int((tmp_path / "own").read_text(), 16) == 0x20f
