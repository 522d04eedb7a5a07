"""Dumps of real clusters come back from ibnetdiscover with the same facts."""
import os
from pathlib import Path

import pytest

from harness import DATA
from topology import facts

FOLDER = os.environ.get("FAUXFAB_TOPOLOGIES")
PUBLIC = sorted(Path(FOLDER).resolve().glob("*.ibnd")) if FOLDER else [
    pytest.param(None, marks=pytest.mark.skip(reason="FAUXFAB_TOPOLOGIES names no folder"))]


@pytest.mark.parametrize("path", [DATA / "quirks.ibnd", *PUBLIC],
                         ids=lambda path: path and path.name)
def test_round_trip(up, path):
    wanted = facts(path.read_text())
    lmc = max(port["lmc"] for port in wanted.ports.values())
    fabric = up(path, f"--sm opensm --sm-arg=--lmc={lmc}")
    found = facts(fabric.run("ibnetdiscover"))
    assert (found.nodes, found.ports) == (wanted.nodes, wanted.ports)
    assert found.links.keys() == wanted.links.keys()
    changed = [ends for ends in wanted.links if found.links[ends] != wanted.links[ends]]
    assert len(changed) <= fabric.warnings.count("using the lesser")
    assert fabric.run("iblinkinfo").count("Active/") == 2 * len(wanted.links)
