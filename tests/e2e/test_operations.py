"""Every command on a fabric, with seeded arguments of the right and the wrong kinds."""
import random
import re

import pytest

from harness import fauxfab

NAMES = ["host1", "host2", "host5", "leaf1", "spine1", "leaf1:1", "leaf2:3", "leaf1:0", "spine1:4"]
VALUES = ["0", "1", "3", "100", "1x", "SDR", "1s", "5/s", "init", "off", "PMA", "all", "incast",
          "symbol_error", "1G", "", "-1", "18446744073709551615", "99999999d", "1e400",
          "é" * 999]


def usages():
    listing = fauxfab("--help").stdout.partition("  status")
    for name, operands in re.findall(r"(?m)^  ([a-z]+(?: [a-z-]+)?) (\S*(?: \S+)*)  ",
                                     listing[1] + listing[2]):
        options = re.findall(r"(?m)^ +(--(?!name|help)\S+) ([A-Z]*)",
                             fauxfab(f"{name} --help").stdout)
        yield name.split(), operands.split(), options


@pytest.mark.parametrize("options", ["--with-roce", "--device hfi1", "--device hns"])
def test_none_harms_the_server(up, options):
    fabric, chance, commands = up("fattree:6,radix=4", options), random.Random(1), list(usages())

    def value(kind):
        is_name = re.search("PORT|NODE|HOST|OTHER|FROM|TO", kind) and chance.random() < 0.95
        return chance.choice(NAMES if is_name else VALUES)

    for _ in range(700):
        name, operands, known = chance.choice(commands)
        chosen = [f"{option}={value(kind)}" if kind else option
                  for option, kind in known if chance.random() < 0.2]
        done = fabric.cli([*name, *map(value, operands), *chosen], status=None)
        assert done.returncode in (0, 1, 2) and "did not answer" not in done.stderr, done
    fabric.cli("mend")
    fabric.cli("wait")
    assert fabric.json("status")["problems"] == []
    fabric.cli("trace host1 host6")
