"""Driving mstflint's tools, and reaching the same registers with MADs of our own."""
import functools
import os
import re
import struct
import subprocess

from harness import words
from umad import GET, SET, client, mad

# The tools want root, and take the pretence.
AS_ROOT = ["fakeroot"] if os.geteuid() else []

MELLANOX = 0x0a
PAOS, PDDR, PPCNT, MTMP, MGIR = 0x5006, 0x5031, 0x5008, 0x900a, 0x9020


@functools.cache
def version():
    text = subprocess.check_output(["mstlink", "--version"], text=True)
    return tuple(map(int, re.search(r"mstflint (\d+)\.(\d+)", text).groups()))


def ways():
    """Debian 12's mstflint is built without the mailbox in band."""
    return ["local", *(["in band"] if version() >= (4, 31) else [])]


def tool(fabric, command, host=None, status=0):
    done = fabric.attempt([*AS_ROOT, *words(command)], host, status)
    return re.sub(r"\x1b\[[0-9;]*m", "", done.stdout + done.stderr)


def report(fabric, command, host=None):
    """The "Name : value" lines of mstlink and mstflint, or the "name | value" ones of mstreg."""
    return dict(re.findall(r"^\s*(\S.*?)\s*[:|] +(.*?)\s*$", tool(fabric, command, host), re.M))


def lid_of(fabric, host):
    return int(fabric.run("cat /sys/class/infiniband/mlx5_0/ports/1/lid", host), 16)


def ask(lid, method, attribute, modifier=0, data=b""):
    """It returns the status and the data of a vendor's MAD. It runs on a host."""
    file, agent = client(MELLANOX)
    answer = file.ask(agent, mad(MELLANOX, method, attribute, modifier, body=bytes(8) + data), lid)
    os.close(file.fd)
    return answer.mad_status, answer.mad[32:]


def framed(register, method, contents):
    return struct.pack(">HxxHBB8xHxx", 0x0804, register, method, 1,
                       0x1801 + len(contents) // 4) + contents


def print_register(lid, register, start):
    """It prints a whole register in hexadecimal, or the status of its refusal."""
    blocks = [ask(lid, GET, 0x51, register, struct.pack(">Hxx", block) + bytes.fromhex(start))
              for block in range(2)]
    print(blocks[0][0] or b"".join(data[4:] for _, data in blocks)[:256].hex())


def print_framed(lid, register, method, contents):
    _, data = ask(lid, SET, 0xff52, data=framed(register, method, bytes.fromhex(contents)))
    print(data[2] & 0x7f, data[20:20 + len(contents) // 2].hex())
