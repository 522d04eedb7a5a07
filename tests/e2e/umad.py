"""The kernel's umad interface with nothing in between, for programs on an emulated host."""
import fcntl
import os
import select
import struct
from collections import namedtuple

UNREGISTER_AGENT, REGISTER_AGENT2 = 0x40041b02, 0xc0281b04
HEADER = struct.Struct("=5I4s4s2s6B16sIH6x")
USER_RMPP = 1

SM, SA, PERFORMANCE, CONGESTION, VENDOR, DIRECTED = 0x01, 0x03, 0x04, 0x21, 0x30, 0x81
GET, SET, SEND, GET_RESPONSE = 0x01, 0x02, 0x03, 0x81
NODE_DESCRIPTION, NODE_INFO, PORT_INFO = 0x10, 0x11, 0x15
OUI = 0x123456


class Message(namedtuple("Message", "agent status length lid mad")):
    @property
    def tid(self):
        return int.from_bytes(self.mad[8:16], "big")

    @property
    def mad_status(self):
        return int.from_bytes(self.mad[4:6], "big") & 0x7fff


def mad(kind, method, attribute, modifier=0, tid=1, version=1, body=b""):
    return (struct.pack(">4B4xQH2xI", 1, kind, version, method, tid, attribute, modifier) +
            body).ljust(256, b"\0")


def directed(method, attribute, path, modifier=0, tid=1, data=b""):
    smp = bytearray(mad(DIRECTED, method, attribute, modifier, tid))
    smp[7] = len(path)
    smp[32:36] = b"\xff" * 4
    smp[64:64 + len(data)] = data
    smp[129:129 + len(path)] = path
    return bytes(smp)


def vendor(method, payload=b"", tid=1, segmented=False):
    """Of a class that may use RMPP. A segmented one is not padded."""
    whole = (mad(VENDOR, method, 0x10, tid=tid)[:24] +
             struct.pack(">3B9xI", segmented, segmented, segmented, OUI) + payload)
    return whole if segmented else whole.ljust(256, b"\0")


class Umad:
    def __init__(self, number=0, flags=0):
        self.fd = os.open(f"/dev/infiniband/umad{number}", os.O_RDWR | flags)

    def fileno(self):
        return self.fd

    def register(self, kind, methods=(), version=1, rmpp=0, flags=0):
        mask = sum(1 << method for method in methods)
        request = bytearray(struct.pack("=IIBB2xIQQIB3x", 0, kind not in (SM, DIRECTED), kind,
                                        version, flags, mask % 2**64, mask >> 64, OUI, rmpp))
        fcntl.ioctl(self.fd, REGISTER_AGENT2, request)
        return int.from_bytes(request[:4], "little")

    def unregister(self, agent):
        fcntl.ioctl(self.fd, UNREGISTER_AGENT, struct.pack("I", agent))

    def send(self, agent, payload, lid=0xffff, timeout_ms=5000, retries=0, pkey_index=0):
        qp = payload[1] not in (SM, DIRECTED)
        os.write(self.fd, HEADER.pack(agent, 0, timeout_ms, retries, 0, int(qp).to_bytes(4, "big"),
                                      bytes(4), lid.to_bytes(2, "big"), *bytes(6), bytes(16), 0,
                                      pkey_index) + payload)

    def receive(self, size=256):
        record = os.read(self.fd, HEADER.size + size)
        header = HEADER.unpack_from(record)
        return Message(header[0], header[1], header[4], int.from_bytes(header[7], "big"),
                       record[HEADER.size:])

    def ask(self, agent, payload, lid=0xffff, **options):
        self.send(agent, payload, lid, **options)
        return self.receive()

    def is_readable(self, seconds=0):
        return bool(select.select([self], [], [], seconds)[0])


def client(kind, number=0, **options):
    """An open file, and its agent for one class."""
    file = Umad(number)
    return file, file.register(kind, **options)
