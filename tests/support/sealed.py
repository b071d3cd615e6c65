"""Runs a command in a network namespace that has only loopback, and records what it tried and served.

Usage: unshare --map-root-user --net python sealed.py RECORD COMMAND...
"""

import fcntl
import ipaddress
import json
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path

SET_INTERFACE_FLAGS, UP, LISTENING = 0x8914, 1, "0A"


def unroutable_attempts():
    """The kernel's count of packets with no route, and of datagrams to a resolver that is not there."""
    rows = [line.split() for line in Path("/proc/net/snmp").read_text().splitlines()]
    counts = {
        names[0].rstrip(":") + name: value
        for names, values in zip(rows[::2], rows[1::2], strict=True)
        for name, value in zip(names, values, strict=False)
    }
    if Path("/proc/net/snmp6").exists():
        counts |= dict(line.split() for line in Path("/proc/net/snmp6").read_text().splitlines())
    return sum(int(counts.get(name, 0)) for name in ("IpOutNoRoutes", "Ip6OutNoRoutes", "UdpNoPorts"))


def listening():
    for table in Path("/proc/net").glob("tcp*"):
        for _, local, _, state, *_ in map(str.split, table.read_text().splitlines()[1:]):
            if state == LISTENING:
                words = bytes.fromhex(local.partition(":")[0])
                address = ipaddress.ip_address(
                    b"".join(words[at : at + 4][::-1] for at in range(0, len(words), 4))
                )
                yield str(getattr(address, "ipv4_mapped", None) or address)


def main(record, *command):
    with socket.socket() as probe:
        # While it is down even loopback has no route, which shows that the count works.
        probe.connect_ex(("127.0.0.1", 9))
        control = unroutable_attempts()
        fcntl.ioctl(probe, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))
    served, process = set(), subprocess.Popen(command)
    while process.poll() is None:
        served.update(listening())
        time.sleep(0.2)
    found = {"control": control, "attempts": unroutable_attempts() - control, "served": sorted(served)}
    Path(record).write_text(json.dumps(found))
    return process.returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
