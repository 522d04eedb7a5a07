"""ssh between emulated hosts. A script that notes its arguments stands for the real one."""
import os
import subprocess

import pytest

from harness import BUILD, GO, fauxfab


@pytest.fixture
def real(tmp_path):
    (tmp_path / "ssh").write_text('#!/bin/sh\necho real "$@"\n')
    (tmp_path / "ssh").chmod(0o755)
    return dict(os.environ, PATH=f"{tmp_path}:{os.environ['PATH']}", HOME=str(tmp_path),
                SHELL="/bin/sh", MINE="mine")


@pytest.mark.parametrize("script, expected", [
    ("ssh h09 hostname", "h09"), ("ssh h09 ssh h13 cat /sys/class/infiniband/*/node_desc", "h13"),
    ("ssh -xqTp 22 -o BatchMode=yes -oConnectTimeout=3 -l me -i key h09 -4 -- hostname", "h09"),
    ("ssh me@H09.example.org hostname; ssh ssh://me@h03:22 hostname", "h09\nh03"),
    ("ssh leaf1 hostname; ssh $(ssh h09 hostname -i) hostname", "leaf1\nh09"),
    ("ssh h09 echo 'a  b' '\"c  d\"' '$((1+2));' echo -n", "a b c  d 3"),
    ("echo text | ssh h09 cat; echo lost | ssh -n h09 cat", "text"),
    ("echo hostname | ssh h09", "h09"), ("ssh h09 'echo aside >&2' 2>&1 >/dev/null", "aside"),
    ("ssh h09 exit 7; echo $?; ssh h09 'kill $$'; echo $?", "7\n255"),
    ("ssh h09 nonesuch 2>/dev/null; echo $?", "127"),
    ("ssh h09 'test $PWD = $HOME && echo home $MINE'", "home"),
    ("ssh -o 'SendEnv MI*' -o 'SetEnv=\"A=b c\"' h09 'echo $MINE $A'", "mine b c"),
    ("ssh -f h09 'sleep 0.2; echo late'; echo early", "early\nlate"),
    ("ssh -L 1:h03:1 h09 true 2>/dev/null; echo $?; ssh -Z h09 true 2>/dev/null; echo $?",
     "255\n255"),
    ("ssh -o 'RemoteCommand=echo a b' h09; ssh -o RemoteCommand=none h09 echo c", "a b\nc"),
    (f"{GO} run $HOME/ssh h09 hostname; {GO} run $HOME/ssh far", "h09\nreal far"),
    ("ssh -p 2 elsewhere 'a b'; ssh -V", "real -p 2 elsewhere a b\nreal -V"),
    ("$HOME/ssh h09 hostname; PATH=$HOME:/bin ssh h09 hostname; $HOME/ssh h0", "h09\nh09\nreal h0"),
])
def test_from_a_script(matrix, real, script, expected):
    assert matrix.run(["sh", "-c", script], env=real) == expected + "\n"


def test_from_outside(matrix, real, tmp_path):
    def ssh(*words):
        return subprocess.run([BUILD / "bin/fauxfab", "ssh", "--name", matrix.name, *words],
                              env=real, capture_output=True, text=True)
    done = ssh("-o", "BatchMode=yes", "h09", "hostname;", "ibstat", "--list_of_cas;", "exit 3")
    assert (done.stdout, done.returncode) == ("h09\nmlx5_0\n", 3)
    done = ssh("h099", "true")
    assert done.returncode == 255 and '"h09"' in done.stderr and not done.stdout
    assert ssh().returncode == 2
    assert matrix.run([tmp_path / "ssh", "h09", "hostname"]) == "h09\n"


def test_a_machine_without_ssh(matrix, tmp_path):
    done = matrix.attempt(["/bin/sh", "-c", "PATH=${PATH%%:*}; ssh h09 echo here; ssh far true"])
    assert (done.stdout, done.returncode) == ("here\n", 255) and "no real ssh" in done.stderr


def test_a_host_that_is_off_has_no_route(up):
    fabric = up("star:2")
    fabric.cli("link down host2")
    assert fabric.run("ssh host2 hostname") == "host2\n"
    fabric.cli("node off host2")
    assert "No route to host" in fabric.fails("ssh host2 true")
    fabric.cli("node off host1")
    assert "No route" in fauxfab(f"ssh --name {fabric.name} host1 true", status=255).stderr


def test_pdsh_on_the_list_of_hosts(matrix, tmp_path):
    (tmp_path / "hosts").write_text(matrix.cli("hosts").stdout)
    lines = matrix.run(f"pdsh -R ssh -w ^{tmp_path}/hosts 'cat /sys/class/infiniband/*/node_desc'")
    assert sorted(lines.splitlines()) == [f"h{n:02}: h{n:02}" for n in range(1, 17)]
