"""Reading what Omni-Path's tools print."""
import re

QUICK = "--device hfi1 --sm opafm --sm-arg Pm/Start=0"


def lids(fabric, host=None):
    """Each node's LID, by its description."""
    return {name: int(lid, 16) for lid, name in re.findall(
        r"^(0x\w+)\S* +0x\w{16} +\d+ (?:FI|SW) (.*)$",
        fabric.run("opareport -q -o lids", host), re.M)}


def counts(text):
    """The "Name   12" lines of counters. Data is in flits, and a name's first line counts."""
    found = re.findall(r"^ +([A-Z][\w. ]*?)  +(?:\d+ MB \()?(\d+)\b", text, re.M)
    return {name: int(value) for name, value in reversed(found)}


def port_status(fabric, lid, port=1, options="", host=None):
    return counts(fabric.run(f"opapmaquery -o getportstatus -l {lid} -m {port} {options}", host))


def says(text, *phrases):
    """Whether the text has these phrases, however it spaces them."""
    return all(phrase in " ".join(text.split()) for phrase in phrases)


def sweeps(fabric):
    return re.findall(r"DISCOVERY CYCLE END. (.*)", fabric.sm_log())
