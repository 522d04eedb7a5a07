"""Installed copies, as an ordinary user with no writable home or working folder."""
import os
import re
import shutil
import subprocess
import tempfile
import urllib.request
from pathlib import Path

import pytest

from harness import BUILD, FAUXFAB, ROOT, fauxfab

NOBODY = 65534
STRANGER = {"cwd": "/", "env": {"PATH": os.defpath, "HOME": "/nonexistent"}, "text": True,
            **({"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.getuid() == 0 else {})}
COMMANDS = re.findall(r"(?m)^  ([a-z]+(?: [a-z-]+)?) ", fauxfab("--help").stdout)


@pytest.mark.parametrize("how", ["cmake", "deb"])
def test_an_installed_copy(how):
    with tempfile.TemporaryDirectory(suffix=" with space") as folder:
        os.chmod(folder, 0o755)
        prefix = Path(folder, "usr")
        if how == "cmake":
            subprocess.run(["cmake", "--install", BUILD, "--prefix", prefix], check=True)
        else:
            subprocess.run(["cpack", "--config", BUILD / "CPackConfig.cmake"], cwd=folder,
                           check=True)
            package, = Path(folder).glob("*.deb")
            subprocess.run(["dpkg-deb", "-x", package, folder], check=True)
            assert b"libyaml" in subprocess.check_output(["dpkg-deb", "-f", package, "Depends"])
        shutil.copy(fauxfab("run pair -- which opensm").stdout.strip(), prefix / "bin")
        program = prefix / "bin/fauxfab"
        subprocess.run([program, "play", prefix / "share/fauxfab/examples/spine-outage.yaml"],
                       check=True, **STRANGER)
        with subprocess.Popen([program, "run", "--", "fauxfab", "web", "--port=0"],
                              stdout=subprocess.PIPE, **STRANGER) as web:
            try:
                address = web.stdout.readline().strip()
                opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
                assert b"Chart.js" in opener.open(f"{address}chart.min.js").read()
            finally:
                web.terminate()
        assert (prefix / "share/man/man1/fauxfab.1").exists()


def in_a_container(mounts, command):
    script = f'{mounts}; exec "$0" {command}'
    return subprocess.run(["unshare", "-rm", "sh", "-ec", script, FAUXFAB],
                          env={"PATH": os.defpath}, capture_output=True, text=True, timeout=60)


def test_a_full_dev_shm_does_no_harm():
    done = in_a_container("mount -t tmpfs -o size=64k none /dev/shm; "
                          "cat /dev/zero >/dev/shm/full || true", "run fattree:648 -- ibhosts")
    assert done.stdout.count("\n") == 648, done.stderr


def test_a_full_folder_does_no_harm():
    done = in_a_container("mount -t tmpfs -o size=16k none /dev/shm; export TMPDIR=/dev/shm;"
                          "cat /dev/zero >/dev/shm/full || true", "run -- ibstat")
    assert "State: Active" in done.stdout, done


def test_the_manual_page_has_every_command():
    done = subprocess.run(["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=200n",
                           BUILD / "fauxfab.1"], capture_output=True, text=True, check=True)
    assert done.stderr == "" and "--sm-arg ARG" in done.stdout
    assert [name for name in COMMANDS if f"Example: fauxfab {name}" not in done.stdout] == []


@pytest.mark.parametrize("line, expected", [
    ("li", "list link"), ("link d", "down degrade"), ("link flap host1 --e", "--every"),
    ("run --sm op", "opensm opafm"), ("play x --q", "--quiet"), ("exec -- ibnetd", "ibnetdiscover"),
    ("link stuck host1 p", "polling"), ("link stuck p", ""), ("link degrade h --width 1", "1x 12x"),
    ("link degrade h --speed F", "FDR10 FDR"), ("traffic start --transport u", "uc ud"),
])
def test_completion(line, expected):
    script = ('. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
              '_fauxfab "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}"')
    assert subprocess.check_output(
        ["bash", "-c", script, ROOT / "man/completion.bash", FAUXFAB, *line.split()],
        env={"PATH": "/usr/sbin:/usr/bin"}, text=True).strip() == expected
