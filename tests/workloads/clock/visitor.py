"""Visits a run's reference from another host of the test cluster, using its address file.

visitor.py stranger FOLDER            prints which of several questions were answered
visitor.py relay FOLDER OUT BACK      takes its place there, and delays each way by so many ms
"""

import heapq
import select
import socket
import struct
import sys
import time
from pathlib import Path

PROTOCOL = 0x31637274
HELLO, PING = 0, 2


def read_address_file(folder):
    while True:
        for path in Path(folder).glob(".trace-clocks-*/clock-reference-0"):
            heading, *addresses = path.read_text().splitlines() or [""]
            if addresses[-1:] == ["end"]:
                [address] = [each[7:] for each in addresses if each.startswith("::ffff:10.77.")]
                return path, [int(word, 16) for word in heading.split()], address
        time.sleep(0.01)


def stranger(folder):
    path, (_, _, port, *secret), address = read_address_file(folder)
    question, answer = secret[:2], secret[2:]
    tries = {
        "no password": (HELLO, [0, 0], 80),
        "half the password": (PING, [question[0], 0], 80),
        "the answer's password": (PING, answer, 80),
        "cut short": (HELLO, question, 40),
        "too long": (HELLO, question, 1200),
        "the password": (HELLO, question, 80),
    }
    print(f"mode {path.stat().st_mode & 0o777:o}")
    with socket.socket(type=socket.SOCK_DGRAM) as own:
        own.settimeout(30)
        for number, (kind, password, size) in enumerate(tries.values()):
            packet = struct.pack("=IIQQQI", PROTOCOL, kind, *password, 1, number)
            own.sendto(packet.ljust(size, b"\0"), (address, port))
        # Answers come in order, so any other would come before that to the last question.
        print(list(tries)[struct.unpack_from("=I", own.recv(100), 32)[0]])


def relay(folder, out_ms, back_ms):
    path, numbers, address = read_address_file(folder)
    reference = (address, numbers[2])
    own = socket.socket(type=socket.SOCK_DGRAM)
    own.bind((socket.gethostname(), 0))
    own_address, numbers[2] = own.getsockname()
    path.write_text(" ".join(f"{each:x}" for each in numbers) + f"\n::ffff:{own_address}\nend\n")
    Path(folder, "go").touch()
    held, follower = [], None
    while not Path(folder, "run.sqlite").exists():
        wait = max(held[0][0] - time.monotonic(), 0) if held else 0.1
        if select.select([own], [], [], wait)[0]:
            packet, sender = own.recvfrom(100)
            if sender != reference:
                follower = sender
            delay, receiver = (back_ms, follower) if sender == reference else (out_ms, reference)
            heapq.heappush(held, (time.monotonic() + float(delay) / 1000, packet, receiver))
        while held and held[0][0] <= time.monotonic():
            own.sendto(*heapq.heappop(held)[1:])


{"stranger": stranger, "relay": relay}[sys.argv[1]](*sys.argv[2:])
