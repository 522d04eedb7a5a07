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


def random_fabric(chance, switches, ports=8):
    """A connected graph in ibsim's grammar, with parallel and looped cables and uneven hosts."""
    free = [list(range(ports, 0, -1)) for _ in range(switches)]
    records = [[f'Switch {ports} "s{number}"'] for number in range(switches)]

    def cable(near, far):
        records[near].append(f'[{free[near].pop()}] "s{far}"[{free[far].pop()}]')

    for number in range(1, switches):
        cable(number, chance.choice([other for other in range(number) if len(free[other]) > 3]))
    hosts = []
    for number in range(switches):
        for _ in range(chance.randrange(number == 0, 3)):
            hosts.append(f'Ca 1 "h{len(hosts) + 1}"\n[1] "s{number}"[{free[number].pop()}]')
    for _ in range(2 * switches):
        near, far = chance.choices(range(switches), k=2)
        if min(len(free[near]), len(free[far])) > (near == far):
            cable(near, far)
    return "\n\n".join([*hosts, *map("\n".join, records)]) + "\n"
