"""Dumps of real clusters come back from ibnetdiscover with the same facts."""
import csv
import json
import os
from pathlib import Path

import pytest

from harness import DATA, fauxfab
from topology import facts

FOLDER = os.environ.get("FAUXFAB_TOPOLOGIES")
PUBLIC = sorted(Path(FOLDER).resolve().glob("*.ibnd")) if FOLDER else []


@pytest.mark.parametrize("path", [DATA / "quirks.ibnd", *PUBLIC], ids=lambda path: path.name)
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


def counted_dumps():
    yield DATA / "matrix.net", {"switches": 6, "adapters": 16, "links": 33}
    if FOLDER:
        with open(Path(FOLDER, "SOURCES.tsv")) as sources:
            for row in csv.DictReader(sources, delimiter="\t"):
                yield Path(FOLDER, row["file"]), row


def test_dumps_have_their_counts():
    for path, counts in counted_dumps():
        status = json.loads(fauxfab(["run", path, "--", "fauxfab", "status", "--json"]).stdout)
        for key in ("switches", "adapters", "links"):
            assert status[key] == int(counts[key]), path
        assert status["links_active"] == status["links"]
