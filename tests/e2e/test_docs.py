"""The examples of the manual."""
import os
import re
import subprocess

import pytest

from harness import BUILD, ROOT, fauxfab, require_tools

BLOCK = re.compile(r"(?s)```console\n(.*?)```")
EXAMPLES = {f"{page.stem}{number}": block
            for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
            for number, block in enumerate(BLOCK.findall(page.read_text()))}


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(tmp_path, name):
    require_tools(EXAMPLES[name])
    environment = dict(os.environ, PATH=f"{BUILD}/bin:{os.defpath}", FAUXFAB_NAME=name)
    try:
        for step in EXAMPLES[name].removeprefix("$ ").split("\n$ "):
            command, *expected = step.splitlines()
            output = subprocess.check_output(command, shell=True, text=True, cwd=tmp_path,
                                             env=environment, timeout=60)
            assert [line for line in expected if line not in output] == []
    finally:
        fauxfab(["down", "--name", name], status=None)


def test_the_demo_pulls_the_cable_that_its_flow_uses():
    output = fauxfab("run fattree:11664 -- scripts/demo --inside", cwd=ROOT).stdout
    before, after = re.findall(r'^\[(\d+)\] -> .* "spine\d+"', output, re.M)[::2]
    assert before == "36" != after and "SMINFO_MASTER" in output
