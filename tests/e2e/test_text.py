"""Users' text stays text, in pictures and on terminals."""
import json
import os
import pty
import re
import subprocess
from xml.dom import minidom

import pytest

from harness import FAUXFAB, fauxfab

HARMFUL = re.compile(rb"[\0-\x08\x0b\x0c\x0e-\x1f]|\xc2[\x80-\x9f]|\xe2\x80\xae|"
                     rb"(?<![\x80-\xff])\x9b")
DESCRIPTIONS = {"C1": "a\x9b2J\x85\x9d".encode(), "raw": b"a\x9b2J", "bell": b"a\x07\x1b]0;x",
                "not characters": "a\ufffe\uffff".encode(), "turned": "a\u202eb".encode()}


@pytest.fixture(params=DESCRIPTIONS)
def net(request, tmp_path):
    name = DESCRIPTIONS[request.param]
    (tmp_path / "net").write_bytes(b'Switch 4 "s" # "' + name + b'"\n[1] "h"[1]\n[2] "' + name +
                                   b'x"[1]\nCa 1 "h"\nCa 1 "' + name + b'x"\n')
    return tmp_path / "net"


def on_a_terminal(words, **options):
    near, far = pty.openpty()
    with subprocess.Popen([FAUXFAB, *words], stdout=far, stderr=far, **options):
        os.close(far)
        chunks = []
        with pytest.raises(OSError):
            while chunks.append(os.read(near, 65536)) is None:
                pass
    os.close(near)
    return b"".join(chunks)


def test_pictures_stay_valid(net):
    assert minidom.parseString(fauxfab(["topo", net, "--to", "svg"]).stdout).documentElement
    dot = fauxfab(["topo", net, "--to", "dot"]).stdout
    assert minidom.parseString(subprocess.check_output(["dot", "-Tsvg"], input=dot.encode()))


def test_nothing_steers_the_terminal(up, net):
    fabric = up(net)
    fabric.cli("link down h")
    commands = [["topo", net, "--to", kind] for kind in ("ibnetdiscover", "json", "dot", "svg")]
    commands += [[*words.split(), "--name", fabric.name] for words in (
        "status", "status --json", "events", "trace s h", "link down a", "link up h --json")]
    for command in commands:
        output = on_a_terminal(command)
        assert b"a" in output and not HARMFUL.search(output), command
    (net.parent / "input").write_text("Dump\nQuit\n")
    with open(net.parent / "input") as console:
        output = on_a_terminal(["ibsim", net, "--name", f"{fabric.name}-sim"], stdin=console)
    assert b"dumped 3 nodes" in output and not HARMFUL.search(output)


def test_files_keep_the_text_and_plain_letters_stay(up, tmp_path):
    name = "Zürich ©\x9b 交换"
    (tmp_path / "net").write_text(f'Switch 4 "s" # "{name}"\n[1] "h"[1]\nCa 1 "h"\n')
    assert name in fauxfab("topo net --to ibnetdiscover", cwd=tmp_path).stdout
    nodes = json.loads(fauxfab("topo net --to json", cwd=tmp_path).stdout)["nodes"]
    assert name in [node["description"] for node in nodes]
    assert "Zürich ©? 交换:1" in up("net").cli("trace h s").stdout
