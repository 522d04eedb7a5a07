"""Queue pairs for tests that run on the host "solo" of triplet.net, through pyverbs."""
import functools
import random
import socket
import subprocess
import time

import pyverbs.enums as e
from pyverbs.addr import AH, AHAttr, GlobalRoute
from pyverbs.cq import CQ, CompChannel
from pyverbs.device import Context, get_device_list
from pyverbs.mr import MR
from pyverbs.pd import PD
from pyverbs.qp import QP, QPAttr, QPCap, QPInitAttr
from pyverbs.wr import SGE, RecvWR, SendWR

from harness import DATA, FAUXFAB, eventually, guest_command

TRIPLET = DATA / "triplet.net"
SIZE = 1 << 20
QKEY = 0x1234
REMOTE = e.IBV_ACCESS_REMOTE_WRITE | e.IBV_ACCESS_REMOTE_READ | e.IBV_ACCESS_REMOTE_ATOMIC
RC, UC, UD = e.IBV_QPT_RC, e.IBV_QPT_UC, e.IBV_QPT_UD


def on_solo(*options):
    """Runs a test's body in a program on a fabric of its own, once for each set of options."""
    def decorate(body):
        @functools.wraps(body, assigned=("__module__", "__name__", "__doc__"))
        def test(up):
            for each in options or [""]:
                up(TRIPLET, each).run(guest_command(body), "solo")
        del test.__wrapped__
        test.body = body
        return test
    return decorate


on_every_kind = on_solo("", "--device hns", "--device hfi1")


def cli(command):
    return subprocess.check_output([FAUXFAB, *command.split()], text=True)


def counter(port, name):
    return int(cli(f"counter get {port} {name}"))


def noise(length):
    return random.Random(length).randbytes(length)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class End:
    """A queue pair on one of the host's adapters, with a buffer. `port` names it for the CLI."""

    def __init__(self, adapter, kind, access=REMOTE, pkey_index=0, qkey=QKEY, srq=None):
        self.context = Context(name=get_device_list()[adapter].name.decode())
        self.port = ["left:1", "right:1", "right:2"][adapter]
        self.lid = self.context.query_port(1).lid
        self.is_roce = not self.lid
        self.gid = self.context.query_gid(1, self.is_roce)
        self.pd, self.channel = PD(self.context), CompChannel(self.context)
        self.mr = MR(self.pd, SIZE, e.IBV_ACCESS_LOCAL_WRITE | access)
        self.cq = CQ(self.context, 255, None, self.channel)
        self.srq = srq and srq(self.pd)
        self.qp = QP(self.pd, QPInitAttr(kind, scq=self.cq, rcq=self.cq, srq=self.srq,
                                         cap=QPCap(64, 64, 4, 4)))
        self.kind, self.settings = kind, QPAttr()
        self.settings.qp_access_flags, self.settings.pkey_index = REMOTE, pkey_index
        if kind == UD:
            self.settings.qkey = qkey
            self.qp.to_rts(self.settings)

    def address(self, lid, gid=None, **options):
        route = gid and GlobalRoute(dgid=gid, sgid_index=self.is_roce, hop_limit=64)
        return AHAttr(dlid=lid, is_global=bool(gid), gr=route, **options)

    def connect(self, lid, gid, number, **settings):
        for name, value in {"path_mtu": e.IBV_MTU_1024, "dest_qp_num": number, "timeout": 12,
                            "retry_cnt": 7, "rnr_retry": 7, "min_rnr_timer": 8, "sq_psn": 0xffff00,
                            "rq_psn": 0xffff00, "max_rd_atomic": 4, "max_dest_rd_atomic": 4,
                            "ah_attr": self.address(lid, gid if self.is_roce else None),
                            **settings}.items():
            setattr(self.settings, name, value)
        self.qp.to_rts(self.settings)

    def segments(self, length, at=0):
        """In three uneven parts."""
        cuts = [0, length // 7, length // 2, length]
        return [SGE(self.mr.buf + at + start, end - start, self.mr.lkey)
                for start, end in zip(cuts, cuts[1:]) if end > start] or [SGE(0, 0, 0)]

    def receive(self, length, at=0):
        parts = self.segments(length, at)
        (self.srq or self.qp).post_recv(RecvWR(at, len(parts), parts))

    def request(self, opcode, length, flags=0, immediate=0):
        parts = self.segments(length)
        work = SendWR(opcode=opcode, num_sge=len(parts), sg=parts,
                      send_flags=e.IBV_SEND_SIGNALED | flags)
        work.imm_data = immediate
        return work

    def post(self, opcode, length, target=None, at=0, rkey=None, **options):
        work = self.request(opcode, length, **options)
        if target:
            work.set_wr_rdma(rkey or target.mr.rkey, target.mr.buf + at)
        self.qp.post_send(work)

    def atomic(self, opcode, target, *operands):
        work = SendWR(opcode=opcode, num_sge=1, sg=[SGE(self.mr.buf, 8, self.mr.lkey)])
        work.set_wr_atomic(target.mr.rkey, target.mr.buf, *operands)
        self.qp.post_send(work)
        assert self.status() == e.IBV_WC_SUCCESS
        return int.from_bytes(self.mr.read(8, 0), "little")

    def datagram(self, address, number, data, qkey=QKEY, opcode=e.IBV_WR_SEND, **options):
        """Returns the status of sending it."""
        self.fill(data)
        work, handle = self.request(opcode, len(data), **options), AH(self.pd, attr=address)
        work.set_wr_ud(handle, number, qkey)
        self.qp.post_send(work)
        return self.status()

    def send_to(self, other, data, with_grh=False, **options):
        address = self.address(other.lid, other.gid if with_grh or self.is_roce else None)
        return self.datagram(address, other.qp.qp_num, data, **options)

    def fill(self, data):
        self.mr.write(data, len(data))

    def completion(self):
        deadline = time.monotonic() + 20
        while not (found := self.cq.poll())[0]:
            assert time.monotonic() < deadline, "no completion"
        return found[1][0]

    def status(self):
        return self.completion().status

    def event(self):
        event = self.context.get_async_event()
        event.ack()
        return event.event_type

    def driver_counter(self, name):
        folder = "diag_counters" if self.context.name.startswith("qib") else "hw_counters"
        with open(f"/sys/class/infiniband/{self.context.name}/ports/1/{folder}/{name}") as file:
            return int(file.read())

    def await_counter(self, name, value):
        eventually(lambda: self.driver_counter(name) == value)


def connected(kind=RC, target_options=None, **settings):
    ends = End(0, kind), End(1, kind, **target_options or {})
    for end, other in (ends, ends[::-1]):
        end.connect(other.lid, other.gid, other.qp.qp_num, **settings)
    return ends
