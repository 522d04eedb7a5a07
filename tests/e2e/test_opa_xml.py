"""opareport's XML files as topologies."""
import json
import re
import subprocess

import pytest

from harness import DATA, FAUXFAB, Fabric, fauxfab
from opa import says
from test_topo import SAVINGS, cabling, convert

PLAN = (DATA / "opa-plan.xml").read_text()


@pytest.fixture(scope="module")
def reports():
    with Fabric("fattree:16,radix=8", "--device hfi1") as fabric:
        return {"plan": PLAN, **{kind: fabric.run(f"opareport -q -o {kind}")
                                 for kind in ("snapshot", "topology")}}


def test_both_reports_give_the_fabric(reports):
    def cables(text):
        return {frozenset(end[:3] for end in ends): rate for ends, rate in cabling(text).items()}

    original = fauxfab("topo fattree:16,radix=8 --device hfi1 --to ibnetdiscover").stdout
    assert cables(reports["snapshot"]) == cables(reports["topology"]) == cables(original)


def test_a_plan_without_guids(up):
    fabric = up(DATA / "opa-plan.xml", host="head")
    assert says(fabric.run("opareport -q -o links"), "50g", "1 FI node1 hfi1_0", "7 SW R&D edge")
    assert json.loads(fauxfab("topo - --json", input=PLAN).stdout)["hosts"] == 2


@pytest.mark.parametrize("kind", ["plan", "snapshot", "topology"])
def test_files_as_people_save_them(reports, kind):
    clean = convert(reports[kind])
    assert [name for name, save in SAVINGS.items() if name != "warnings" and
            convert(save(reports[kind])) != clean] == []


@pytest.mark.parametrize("old, new, message", [
    ("</Report>", "", "no element found"),
    ("<PortNum>7<", "<PortNum>1<", "two cables in port 1"),
    ("<PortNum>7<", "<PortNum>x<", ":13: .*PortNum"),
    ("<NodeType>FI<", "<NodeType>HFI9<", ":7: .*NodeType"),
    ("50g", "51g", ":11: .*51g"),
])
def test_errors(old, new, message):
    assert re.search(message, fauxfab("topo -", 1, input=PLAN.replace(old, new)).stderr)


@pytest.mark.parametrize("body, message", [
    (lambda: "<a>" * 10**7, "nested more than 100 deep"),
    (lambda: "".join(f"<a{number}/>" for number in range(3 * 10**6)), "16 MiB"),
    (lambda: "<a " + "".join(f'a{number}="" ' for number in range(3 * 10**6)), "16 MiB"),
], ids=["depth", "names", "attributes"])
def test_a_monstrous_file_is_refused_in_little_memory(tmp_path, body, message):
    (tmp_path / "file").write_text("<Report>" + body())
    done = subprocess.run(["time", "-f%M", FAUXFAB, "topo", tmp_path / "file"], text=True,
                          capture_output=True)
    assert message in done.stderr and int(done.stderr.split()[-1]) < 200_000
