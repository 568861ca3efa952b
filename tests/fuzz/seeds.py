"""Valid inputs for the fuzzers to start from. They are made here, so that a reader can see what is in them."""
import gzip
import lzma
import re
import struct
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MS = 10**6
SECOND = 10**9


def frame(number: int) -> bytes:
    """Ethernet, IPv4 and UDP around one of five numbered packets."""
    payload = b"bc635pkt" + struct.pack(">5q", 7, number, 5, MS, 2000)
    udp = struct.pack(">4H", 4000, 6350, 8 + len(payload), 0) + payload
    return bytes(12) + b"\x08\x00" + struct.pack(">BBHIBBHII", 0x45, 0, 20 + len(udp), 0, 64, 17, 0, 1, 2) + udp


def block(kind: int, body: bytes) -> bytes:
    return struct.pack("<2I", kind, 12 + len(body)) + body + struct.pack("<I", 12 + len(body))


def readers() -> list[bytes]:
    """Beside tests/fixtures and examples."""
    pcap = struct.pack("<I2H4I", 0xa1b23c4d, 2, 4, 0, 0, 65535, 1)
    pcapng = block(0x0a0d0d0a, struct.pack("<I2Hq", 0x1a2b3c4d, 1, 0, -1)) + block(1, struct.pack("<2HI", 1, 0, 65535))
    note = b"bc635 clock=card status=locked steps=0 stamps=kernel".ljust(56)
    for turn, number in enumerate((0, 2, 1, 1, 4)):
        data = frame(number)
        pcap += struct.pack("<4I", 1_700_000_000, turn * MS, len(data), len(data)) + data
        pcapng += block(6, struct.pack("<5I", 0, 400_000, turn * 1000, len(data), len(data)) + data + bytes(2)
                        + struct.pack("<2H", 1, len(note)) + note + bytes(4))
    text = b"latency (us)\n12\n15.5\n"
    zstd = struct.pack("<I2B", 0xfd2fb528, 0x20, len(text)) + (len(text) << 3 | 1).to_bytes(3, "little") + text
    plain = pcap.replace(b"bc635pkt", b"somebody")
    # The length chooses the flags, so these come in more than one.
    packets = [one + bytes(extra) for one in (pcap, plain, pcapng) for extra in range(3)]
    return [*packets, gzip.compress(text, mtime=0), lzma.compress(text, preset=0), zstd]


def program() -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["clang", "-xc", "-", "-shared", "-nostdlib", "-fuse-ld=lld", "-o", f"{folder}/one.so"],
                       input=b"int one(int (*other)(void)) { return other() + 1; }", check=True)
        return Path(folder, "one.so").read_bytes()


def loop(entries: list[tuple[int, int, int, int]], spill: bytes = b"") -> bytes:
    """An entry is a kind, a time, a value and a detail."""
    protocol = 0x6263_3633_356c_0002
    hello = struct.pack("<7q104s", protocol, 1, MS, MS, SECOND, 0, 1, b"arm")
    counters = struct.pack("<8q64x", protocol, len(entries), 2 if spill else 0, 3 * SECOND, 3 * SECOND + MS, 0, 0, 0)
    return b"L" + hello + counters + b"".join(struct.pack("<2i3q", kind, 0, *rest) for kind, *rest in entries) + spill


def records() -> list[bytes]:
    histogram = bytes([2, 5, 3, 4, 1, 1])  # The steps to two buckets, their counts, and the earliest time.
    series = b"\x07latency\x04user\x02" + bytes([5, 0, 0, 0, 0]) + 2 * histogram + bytes([8, 14, 2, 0, 0])
    # A sum, one of squares, the extremes, three times, and the buckets up to that of the two samples.
    spilled = struct.pack("<16x13q", 2, 0, 2, 0, 1, 1, 2 * SECOND, 0, 0, 0, 2, 0, 0)
    kernel, user = -128, -512
    return [
        program(),
        b"C" + struct.pack("<2I", 1_780_000_000, 123_456),
        b"H" + series,
        b"K" + struct.pack("<14q", 1, 2, 4, kernel, -2**31, user, 4096, 2, 1, 2, 3, 8, 4, 8),
        b"K" + struct.pack("<HBBiiHH", 1, 8, 0, 635, 20, 16, 5) + b"eth0\0",
        loop([(1, 2 * SECOND, 5000, 7), (2, 2 * SECOND + MS, MS, 1), (3, 2 * SECOND + MS, 5 * MS, 4),
              (1, 2 * SECOND + 6 * MS, MS, 7), (4, 3 * SECOND, 0, 1)]),
        loop([], spilled),
        b"T" + struct.pack("<2I15q", 1, 2, 1, 7, 0, MS, 100, 1, 8, 0, 0, 0, 2, 7, 0, 0, 0),
        b"   CPU0 CPU2\n 20: 7 9 IO-APIC 20-fasteoi eth1, bc635\n 11: 5 6 GICv3 27 Level arch_timer\n"
        b"LOC: 1 2 Local timer interrupts\nIPI0: 3 4 Rescheduling interrupts\nERR: 0\n",
        b"ffffffff81000000 T start.cold\nffffffff81000100 t _ZN1a1bEv\nffffffffc0001000 t poll\t[e1000]\n",
        2 * b"  eth0: 1000 10 0 3 1 0 0 0\n",
        b"1000-2000 r-xp 00001000 fe:01 635 /usr/bin/a b (deleted)\n3000-4000 rw-p 00000000 00:00 0\n",
        b'root=/dev/vda nohz-full=2-3 "isolcpus=domain,2" -- idle=poll\n',
        b"M1780000000000000000 running 0b1c\n",
    ]


def requests() -> list[bytes]:
    return [
        b'{"cmd":"status"}\n{"cmd":"status","echo":[1,-2.5e3,null,true,{"a":"\\u00b5\\ud83d\\udd52"}]}\n'
        b'{"cmd":"histogram","last":"5m"}\n{"cmd":"save","name":"slot-2","force":true}\n',
        b'{"cmd":"history","measurement":"a","from":"-2h","to":"2026-01-31T09:00:00Z","columns":9,"days":true}\n',
        b"GET /metrics?a=b HTTP/1.1\r\nHost: a\r\nContent-Length: 0\r\n\r\n",
        b"HEAD /metrics HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n",
    ]


def settings() -> list[bytes]:
    """Each key of the sample file with its value, and a line for each reader of a value."""
    return [
        *re.findall(rb"^#(\w+ = .*\n)", (ROOT / "conf/bc635d.toml").read_bytes(), re.M),
        b'source = "sim"\nsim_neighbour = "200us/50ms"\n[[measurement]]\nsim_event = ["step=37s@1m", "unlock@10s+5s"]',
        b'capture = ["eth0,filter=udp port 319,snaplen=128,rotate_age=1m"]\n',
        b"card year=2026\ncard mode=time-code\ncard local-offset=-5h30m\ncard time=2026-01-31T09:00:00Z\n",
        b"cpus 0,2-3\ndevice 03:01.0\nsize 1.5GiB\naddress [::1]:9635\naddress 127.0.0.1:9635\n",
        b"cyclictest -Smp90 -i200 -d0 -h400 -D 1m -a 0-1 -t2 -l100 -b 50 --policy=rr --aligned=5 --json=-\n",
        b"duration 1h30m\nduration -1.5 ms\ntime 2026-01-31T09:00:00.5+01:00\n",
        b"history history:a:-2h..2026-01-31 09:00\nhistory history:2026-01-31T09:00:00Z..\n",
        b"limit p99.9=50us,max=1ms,missed=0.1%\nrise mean=10%,p50=2us\n",
    ]
