"""Driving fauxfab and the stock tools from tests."""
import functools
import itertools
import json
import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BUILD_DIR", ROOT / "build")).resolve()
FAUXFAB = str(BUILD / "bin/fauxfab")
GO, SHED = str(BUILD / "tests/guest"), str(BUILD / "tests/shed")
DATA = ROOT / "tests/data"
MATRIX = DATA / "matrix.net"

# The sets of tools that some systems lack, and the words by which a command uses each.
TOOL_SETS = {"opa": r"\bopa(fm|fmcmd|info|report|top|\w+query|portconfig|portinfo|saquery)\b",
             "ibutils": r"\b(ibdiagnet|ibdiagpath|ibdmchk)\b", "browser": r"\bchromedriver\b"}
_listed = ROOT / "build/tools/not-offered"
NOT_OFFERED = _listed.read_text().split() if _listed.exists() else []

_serial = itertools.count(1)


def require_tools(command):
    """Ends the test as not run if scripts/setup has found that the system lacks what it uses."""
    for name in NOT_OFFERED:
        if re.search(TOOL_SETS[name], str(command)):
            pytest.skip(f'this system does not offer the "{name}" tools')


def words(command):
    """A command is a string to split as a shell would, or a list."""
    return shlex.split(command) if isinstance(command, str) else [str(word) for word in command]


def fauxfab(command, status=0, **options):
    """Runs fauxfab and checks its exit status, unless `status` is None."""
    require_tools(command)
    options.setdefault("timeout", 120)
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run([FAUXFAB, *words(command)], capture_output=True, text=True,
                          errors="replace", **options)
    assert status in (None, done.returncode), (command, done.returncode, done.stdout, done.stderr)
    return done


def fields(text):
    """The "Name:.....value" and "name.....value" lines of the diagnostics."""
    return dict(re.findall(r"^\s*(\w[^:\n.]*):?[. \t]+(?<=[:. ])(\S.*?)\s*$", text, re.M))


def numbers(text):
    return {name: int(value) for name, value in fields(text).items() if value.isdigit()}


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return result


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def as_stranger():
    """Words that make a command another user's. An ordinary user needs sudo for that."""
    if not os.getuid():
        return ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    if subprocess.run("sudo -n -u nobody true", shell=True, capture_output=True).returncode:
        pytest.skip("it takes root, or sudo without a password, to be another user")
    return ["sudo", "-n", "-u", "nobody"]


def cpu_use(pid):
    """How often a process has slept or been set aside, and the nanoseconds that it has run."""
    return (re.findall(r"ctxt_switches:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()),
            time.clock_gettime_ns(~pid << 3 | 2))


def assert_idle(pid):
    eventually(lambda: cpu_use(pid) == (time.sleep(0.2) or cpu_use(pid)))
    before = cpu_use(pid)
    time.sleep(1)
    assert cpu_use(pid) == before


def build_program(folder, source, *options, name="program"):
    subprocess.run(["gcc", "-xc", "-", "-o", name, *options], input=source, text=True, cwd=folder,
                   check=True)
    return f"./{name}"


class Fabric:
    """A running fabric. Programs run on `host` unless told otherwise."""

    def __init__(self, topology, options="", host=None, cwd=None):
        self.name = f"test{os.getpid()}-{next(_serial)}"
        self.options, self.host, self.cwd, self.children = options, host, cwd, []
        self.warnings = self.cli(["up", topology, *words(options)]).stderr

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for child in self.children:
            with child:
                child.kill()
        self.cli("down", status=None)

    def cli(self, command, **options):
        return fauxfab([*words(command), "--name", self.name], cwd=self.cwd, **options)

    def json(self, command):
        return json.loads(self.cli([*words(command), "--json"]).stdout)

    def counter(self, port, name):
        return int(self.cli(["counter", "get", port, name]).stdout)

    def _exec(self, command, host):
        host = host or self.host
        return ["exec", "--name", self.name, *(["--host", host] if host else []), "--",
                *words(command)]

    def attempt(self, command, host=None, status=None, **options):
        options.setdefault("cwd", self.cwd)
        return fauxfab(self._exec(command, host), status=status, **options)

    def run(self, command, host=None, **options):
        """The output of a program that must succeed."""
        return self.attempt(command, host, status=0, **options).stdout

    def fails(self, command, host=None):
        """All that a program prints, which must fail."""
        done = self.attempt(command, host)
        assert done.returncode, done.stdout
        return done.stdout + done.stderr

    def query(self, command, host=None):
        return fields(self.run(command, host))

    def start(self, command, host=None, **options):
        """A program in the background, which ends with the fabric."""
        require_tools(command)
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE,
                   "stderr": subprocess.STDOUT, "text": True, "cwd": self.cwd, **options}
        self.children.append(subprocess.Popen([FAUXFAB, *self._exec(command, host)], **options))
        return self.children[-1]

    def flows(self):
        """The Gb/s that each flow achieves, in the order of their starting."""
        return [flow["rate_bps"] / 1e9 for flow in self.json("traffic list")]

    def send(self, source, target, options=""):
        self.cli(f"traffic start --from {source} --to {target} {options}")

    def wait_active(self, down=0):
        def settled():
            status = self.json("status")
            return (status["links_down"], status["links_active"]) == (down, status["links"] - down)
        eventually(settled)

    def sm_log(self):
        return Path(self.json("status")["sm_log"]).read_text(errors="replace")


def guest_command(function, *arguments):
    """A command that calls a function of a test module, with arguments that repr() can spell."""
    return [sys.executable, "-B", "-c",
            f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r});"
            f"from {function.__module__} import {function.__name__} as f;"
            f"getattr(f, 'body', f)(*{arguments!r})"]


def on_host(host, fixture="matrix"):
    """Makes a test's body run in a program on an emulated host of the named fixture's fabric."""
    def decorate(body):
        @functools.wraps(body, assigned=("__module__", "__name__", "__doc__"))
        def test(request):
            request.getfixturevalue(fixture).run(guest_command(body), host)
        del test.__wrapped__
        test.body = body
        return test
    return decorate
