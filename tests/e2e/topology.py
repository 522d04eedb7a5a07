"""An independent reader of ibnetdiscover's output, for comparing fabrics."""
import re
from collections import namedtuple

Facts = namedtuple("Facts", "nodes ports links")

HEADER = re.compile(r'^(Switch|Ca|Rt)\s+(\d+) "(\S+)"\s+# "(.*)"(.*)')
PORT = re.compile(r'^\[(\d+)\](?:\((\w+)\))?\s+"(\S+)"\[(\d+)\].*?#(?: lid (\d+) lmc (\d+))? '
                  r'".*" lid \d+ (\d+x\w+)')


def facts(text):
    """Nodes by id, adapters' ports by id and number, and each link's rate by its two ends."""
    found, settings = Facts({}, {}, {}), {}
    for line in text.splitlines():
        if match := re.match(r"(vendid|devid|sysimgguid|\w+guid)=(\S+)", line):
            settings[match[1]] = match[2]
        elif match := HEADER.match(line):
            node = match[3]
            found.nodes[node] = dict(settings, type=match[1], ports=int(match[2]),
                                     description=match[4], address=match[5].strip())
            settings = {}
        elif match := PORT.match(line):
            end = (node, int(match[1]))
            found.links[frozenset([end, (match[3], int(match[4]))])] = match[7]
            if match[2]:
                found.ports[end] = {"guid": match[2], "lid": int(match[5]), "lmc": int(match[6])}
    return found
