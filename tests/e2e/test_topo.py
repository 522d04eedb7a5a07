"""Reading, generating and writing topologies."""
import json
import re
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import DATA, FAUXFAB, Fabric, fauxfab
from topology import facts

QUIRKS = DATA / "quirks.ibnd"
TOOLS = ["ibnetdiscover", "ibnetdiscover -g", "ibnetdiscover --full", "ibnetdiscover -s -p",
         "iblinkinfo", "iblinkinfo --line", "iblinkinfo --additional"]


def convert(text, to="json"):
    done = subprocess.run([FAUXFAB, "topo", "-", "--to", to],
                          input=text if isinstance(text, bytes) else text.encode(),
                          capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout.decode(errors="surrogateescape")


def cabling(text):
    """What every format tells: each link's rate, and its ends' descriptions, GUIDs and LIDs."""
    fabric = json.loads(convert(text))
    nodes = {node["guid"]: node for node in fabric["nodes"]}

    def end(guid, port):
        node = nodes[guid]
        address = node["addresses"][0 if node["type"] == "switch" else port - 1]
        return node["description"], port, address["guid"], address["lid"]
    return {frozenset([end(link["from"], link["from_port"]), end(link["to"], link["to_port"])]):
            (link["width"], link["speed"]) for link in fabric["links"]}


@pytest.fixture(scope="module")
def dumps(tmp_path_factory):
    """What the real tools print of one fabric. OpenSM 3.3.23 and ibdiagnet do not know NDR."""
    folder = tmp_path_factory.mktemp("dumps")
    (folder / "net").write_text(QUIRKS.read_text().replace("NDR", "HDR"))
    with Fabric("net", "--sm opensm --sm-arg=-D0x43", cwd=folder) as fabric:
        found = {tool: fabric.run(tool) for tool in TOOLS}
        log = Path(fabric.json("status")["sm_log"])
        found["opensm"] = log.with_name("opensm-subnet.lst").read_text()
        fabric.run("ibdiagnet -skip ipoib -o .")
        return dict(found, ibdiagnet=(folder / "ibdiagnet.lst").read_text(),
                    original=(folder / "net").read_text())


@pytest.mark.parametrize("tool", [*TOOLS, "opensm"])
def test_every_format_gives_the_same_fabric(dumps, tool):
    assert cabling(dumps[tool]) == cabling(dumps["original"])


def test_lst_files_keep_identities(dumps):
    def identities(text):
        return {node["guid"]: [node[key] for key in ("type", "device_id", "vendor_id", "ports")]
                for node in json.loads(fauxfab("topo - --to json", input=text).stdout)["nodes"]}
    assert identities(dumps["opensm"]) == identities(dumps["original"])
    assert identities(dumps["ibdiagnet"]) == identities(dumps["original"])


def test_the_labels_of_newer_ibdiagnet():
    text = QUIRKS.read_text()
    labelled = re.sub(r"\[(\d+)\]", r"[\1](1/1/\1)", re.sub(r"\[(\d+)\]\(", r"[\1 ](\1)(", text))
    assert convert(labelled.replace(" ]", "]")) == convert(text)


def test_iblinkinfo_of_switches_alone(up):
    text = up("fattree:16,radix=8").run("iblinkinfo --switches-only")
    done = fauxfab("topo - --json", input=text)
    assert json.loads(done.stdout)["hosts"] == 16 and "invented" in done.stderr


def test_iblinkinfo_with_no_lids(up):
    text = up("fattree:16,radix=8", "--sm none").run("iblinkinfo")
    assert len(cabling(re.sub(r"host\d+ mlx5_0", "MT4123 ConnectX6", text))) == 32
    assert "--line" in fauxfab("topo -", 1, input=re.sub(r"(leaf|spine)\d", "switch", text)).stderr


SAVINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "terminal log": lambda text: text.replace("\n", "\r\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "utf-16": lambda text: text.encode("utf-16"),
    "prompts": lambda text: ("Last login: Mon Jan 4\n[root@head ~]# ibnetdiscover\n[1] 4242\n"
                             f"{text}[root@head ~]# exit\n"),
    "warnings": lambda text: text.replace("\n", "\nibwarn: [77] mad_rpc: _do_madrpc failed; "
                                                "dport (DR path slid 0; dlid 0; 0,1,3)\n"),
    "colours": lambda text: re.sub(r"(?m)^(.*)$", "\033[01;32m\\1\033[0m\033[K", text),
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "spaces": lambda text: text.expandtabs(),
    "no tabs": lambda text: text.replace("\t", ""),
    "indented": lambda text: re.sub("(?m)^", "    ", text),
    "trailing blanks": lambda text: text.replace("\n", "  \n"),
    "no blank lines": lambda text: re.sub("\n+", "\n", text).rstrip("\n"),
    "doubled lines": lambda text: text.replace("\n", "\n\n"),
}


@pytest.mark.parametrize("tool", ["ibnetdiscover", "ibnetdiscover -s -p", "iblinkinfo",
                                  "iblinkinfo --line", "opensm"])
def test_files_as_people_save_them(dumps, tool):
    clean = convert(dumps[tool])
    assert [name for name, save in SAVINGS.items() if convert(save(dumps[tool])) != clean] == []


@pytest.mark.parametrize("description", ['a # b', 'say "hi"', "w=1 s=2 lid 7", "Köln-Süd 交换机",
                                         "it's <b>&amp;\\", "{x} [1]: y", ""])
def test_descriptions_stay_text(up, tmp_path, description):
    (tmp_path / "net").write_text(f'Switch 4 "s" # "{description}"\n[1] "h"[1]\nCa 1 "h"\n')
    fabric = up("net")
    for text in [(tmp_path / "net").read_text(), *map(fabric.run, TOOLS)]:
        if description.isascii() or text.startswith("Switch 4"):  # the tools blank other bytes
            nodes = json.loads(convert(text))["nodes"]
            assert description in [node["description"] for node in nodes]
    source = (tmp_path / "net").read_text()
    for picture in (convert(source, "svg"), subprocess.check_output(
            ["dot", "-Tsvg"], input=convert(source, "dot"), text=True)):
        texts = [element.text for element in ElementTree.fromstring(picture).findall(".//{*}text")]
        assert (description or "s") in texts


@pytest.mark.parametrize("text, message", [
    ('Switch 4 "s"\n[1] "a"[1]\n[1] "b"[1]\nCa 1 "a"\nCa 1 "b"', "3: two cables in port 1.*line 2"),
    ('Switch 4 "s"\n[5] "a"[1]\nCa 1 "a"', "2: port 5 is past the last"),
    ('caguid=0x7\nCa 1 "a"\ncaguid=0x7\nCa 1 "b"', "4: duplicate node GUID 0x7.*line 2"),
    ('Ca 1 "a"\nCa 1 "a"', "2: duplicate node"),
    ('Switch 4 "s"\n[1] "gone"[1]', "2: .*cut short"),
    ('Switch 300 "s"', "1: 300 ports"),
    ('Ca 1 "a"\n[1] "b"[1] w=1\nCa 1 "b"\n[1] "a"[1] w=2', "4: .*in common"),
    ("SW 2 1 0x1 4x SDR - CA 3 1 0x2 ( 'a' - 'b", "1: expected"),
    ("Switch: 0x1 a:\n 2 1[ ] ==( 4X 2.5 Gbps Active/ LinkUp)==> 3", "2: .*cut short"),
    ("{ SW Ports:24 SystemGUID:0", "1: .*cut short"),
    ("", "1: no nodes"),
    ("just some text", "1: no nodes"),
])
def test_what_cannot_be_a_fabric(tmp_path, text, message):
    (tmp_path / "net").write_text(text)
    assert re.match(f"fauxfab: net:{message}", fauxfab("topo net", 1, cwd=tmp_path).stderr)


@pytest.mark.parametrize("text, message", [
    ('Ca 1 "a"\n[1] "b"[1] # lid 1 "b" lid 2 4xEDR\nCa 1 "b"\n[1] "a"[1] # lid 2 "a" lid 1 1xEDR',
     ":4: this link is 1xEDR here but 4xEDR at line 2"),
    ('Ca 1 "a"\n[1] "b"[1] # lid 1 "b" lid 2 4xEDR\nCa 1 "b"\n[1] "a"[1] # lid 3 "a" lid 1 4xEDR',
     ":4: .* LID 3 here but 2 at line 2"),
    ('Ca 1 "a"\n[1] "b"[1]\nCa 1 "b"\nSwitch 2 "far"', '2 disconnected islands: "a".*"far"'),
])
def test_warnings(text, message):
    assert re.search(message, fauxfab("topo -", input=text).stderr)


def test_the_rest_of_ibsims_grammar(tmp_path):
    (tmp_path / "rack").write_text('Switch 4 "sw"\n@[4] "uplink"\n[1] "h"[1]\n\nHca 1 "h"\n')
    (tmp_path / "net").write_text('width=3\nspeed=3\nswitchguid=0x500\n'
                                  'module="r1"\ninclude "rack"\n'
                                  'module="r2"\nswitchguid+16\ninclude "rack"\nmodule=""\n'
                                  'Switch 2 "top"\n[1] "r1@uplink"\n[2] "r2@uplink" w=1 e=2\n')
    found = facts(fauxfab("topo net --to ibnetdiscover", cwd=tmp_path).stdout)
    assert found.nodes["S-0000000000000510"]["description"] == "r2#sw"
    assert sorted(found.links.values()) == ["1xEDR", "4xDDR", "4xDDR", "4xDDR"]


@pytest.mark.parametrize("shape, counts", [
    ("pair", (2, 2, 0, 1)), ("star:8", (8, 8, 1, 8)), ("fattree:648", (648, 648, 54, 1296)),
    ("fattree:649", (649, 649, 37 + 54 + 36, 649 + 37 * 18 + 54 * 18)),
    ("fattree:96,radix=16,oversubscription=3:1", (96, 96, 10, 128)),
    ("fattree:16,radix=4,levels=3", (16, 16, 20, 48)), ("torus:4x4x4", (64, 64, 64, 256)),
    ("dragonfly:9x4", (72, 72, 36, 72 + 54 + 36)), ("dragonfly:72", (72, 72, 36, 162)),
    ("rail:32,radix=64", (32, 256, 12, 512)),
])
def test_generators(shape, counts):
    for summary in (fauxfab(["topo", shape, "--json"]), fauxfab(
            "topo - --json", input=fauxfab(["topo", shape, "--to=ibnetdiscover"]).stdout)):
        found = json.loads(summary.stdout)
        assert tuple(found[key] for key in ("hosts", "adapters", "switches", "links")) == counts
        assert not summary.stderr


def test_what_is_written_reads_back():
    assert facts(convert(QUIRKS.read_text(), "ibnetdiscover")) == facts(QUIRKS.read_text())


@pytest.mark.parametrize("shape", ["pair", "fattree:16,radix=8", "fattree:3456", "rail:8"])
def test_no_two_labels_of_a_picture_overlap(shape):
    boxes = []
    for group in ElementTree.fromstring(fauxfab(["topo", shape, "--to=svg"]).stdout).iterfind(
            ".//{*}g[{*}title]"):
        x, y, degrees = map(float, re.findall(r"[-\d.]+", group.get("transform")))
        size = [float(group.find("{*}rect").get(side)) for side in ("width", "height")]
        boxes.append((x, y, *(size[::-1] if degrees else size)))
    assert len(boxes) >= 2
    assert not [(a, b) for a in boxes for b in boxes if a is not b and
                2 * abs(a[0] - b[0]) < a[2] + b[2] and 2 * abs(a[1] - b[1]) < a[3] + b[3]]


def test_a_stray_line_of_another_tool_does_not_replace_the_dump():
    dump = fauxfab("topo fattree:16,radix=8 --to ibnetdiscover").stdout
    stray = (DATA / "quirks.ports").read_text().splitlines(keepends=True)[0]
    done = fauxfab("topo - --json", input=stray + dump)
    assert json.loads(done.stdout)["hosts"] == 16 and "another tool's output" in done.stderr


def test_wrapped_lines_are_noticed():
    dump = fauxfab("topo fattree:16,radix=8 --to ibnetdiscover").stdout
    wrapped = subprocess.check_output(["fold", "-w80"], input=dump, text=True)
    assert "wrapped" in fauxfab("topo -", input=wrapped).stderr
