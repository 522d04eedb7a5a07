"""Scripts written for ibsim, with two command names changed."""
import os
import subprocess

import pytest

from harness import BUILD, fauxfab

NET = """\
Switch 8 "Switch1"
[1] "Hca1"[1]
[2] "Hca2"[1]
[3] "Switch2"[3]

Switch 8 "Switch2"
[3] "Switch1"[3]

Hca 2 "Hca1" # "node mlx5_0"
[1] "Switch1"[1]

Hca 2 "Hca2" # "node mlx5_1"
[1] "Switch1"[2]
"""


@pytest.fixture
def script(tmp_path):
    def run(text, net=NET):
        (tmp_path / "net").write_text(net)
        return subprocess.run(
            ["sh", "-ec", text.replace("ibsim-run", "fauxfab exec")],
            env=dict(os.environ, PATH=f"{BUILD}/bin:{os.defpath}", OSM_CACHE_DIR=".",
                     IBSIM_SOCKNAME=f"sim{os.getpid()}"),
            cwd=tmp_path, check=True, stdout=subprocess.PIPE, text=True, timeout=60).stdout
    yield run
    fauxfab(f"down --name sim{os.getpid()}", status=None)


def test_a_script_with_a_fifo(script):
    output = script("""
        mkfifo console
        fauxfab ibsim -s -N 5000 -vv -f said net <console >/dev/null &
        tell() {
            echo "$1" >console; echo "# done $1" >console
            until grep -qF "# done $1" said 2>/dev/null; do sleep 0.01; done
        }
        tell Start
        ibsim-run opensm --once -f log >/dev/null
        ibsim-run ibstat
        SIM_HOST=Hca2 ibsim-run smpquery -C ibsim0 -D nodedesc 0
        tell 'Unlink "Hca1"[1]'
        ibsim-run ibhosts | grep -c Ca
        tell 'Link "Hca1"[1] "Switch2"[1]'
        ibsim-run smpquery -D nodedesc 0,3,1
        tell 'PerformanceSet "Switch1"[2] PortCounters.SymbolErrorCounter=70000'
        ibsim-run perfquery 1 2
        tell 'Error "Switch2" 100 16'
        ibsim-run smpquery -t 20 -D nodedesc 0,3 2>&1 || ibsim-run smpquery -D nodeinfo 0,3
        echo Quit >console
        wait $!
        """)
    for expected in ("Switch 'ibsim0'", "Base lid: 1", "node mlx5_1\n1\n", "node mlx5_0",
                     "SymbolErrorCounter:..............65535", "failed", "0x0000000000200001"):
        assert expected in output


def test_the_console(script, tmp_path):
    (tmp_path / "more").write_text('guid "Hca2" 0x77\r\nclear "Hca1"\r\n!more2\r\n')
    (tmp_path / "more2").write_text("!more2\n")
    output = script("""fauxfab ibsim net <<-'END'
        Dump "Hca1"
        !more
        Dump
        Link "Hca2"[1] "Switch2"[1]
        ReLink "Hca1"
        Baselid "Hca1"[1] 9
        Route 9 6
        Unlink "Hca1"[3]
        PerformanceSet "Hca1"[1] PortVLXmitWaitCounters.PortVLXmitWaitCounters3=4
        Dum
        Error "Hca1"
        Attached
        Verbose 2
        Wait 0
        ?
        Quit
END""", NET + 'do Baselid "Hca1"[1] 5\ndo Baselid "Hca2"[1] 6 1\n')
    for expected in ('100001\t[1]\t"Switch1"[1]\t lid 5 lmc 0 smlid 0  4x  2.5G Init/LinkUp',
                     'Ca 2 "Hca2"\tnodeguid 77', "100001\t[1]\t\t\t lid 0 lmc 0", "dumped 4 nodes",
                     "has a link already", "the port is not Active", "no such port",
                     "Counters3 has been set to 4", "'Dum' unknown", "usage: Error", "level is 2",
                     "PerformanceSet", "Exiting"):
        assert expected in output


def test_it_serves_on_after_its_input_ends(script):
    assert "Client 0: pid" in script("""
        (until grep -qs Client said; do echo Attached; sleep 0.05; done; echo X 0) |
            fauxfab ibsim -s -f said net &
        SIM_HOST=Hca1 ibsim-run cat /dev/infiniband/umad0 || cat said
        ibsim-run ibnetdiscover | grep mlx5_1
        fauxfab down
        wait""")


def test_duplicate_guids_and_refusals(tmp_path):
    (tmp_path / "net").write_text(NET.replace("Hca 2", "caguid=0x50\nHca 2"))
    assert "duplicate" in fauxfab("ibsim net", 1, cwd=tmp_path).stderr
    assert fauxfab("ibsim -I net", cwd=tmp_path, input="Dump\nQuit\n").stdout.count("guid 50") == 4
    assert "no remote mode" in fauxfab("ibsim -s -r net", 2).stderr
    (tmp_path / "net").write_text(NET + 'do Unlink "nobody"\n')
    assert "nobody" in fauxfab("ibsim net", 1, cwd=tmp_path).stderr
