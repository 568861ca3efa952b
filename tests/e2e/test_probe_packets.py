"""`probe packets` across a veth pair between two namespaces, and `show` of captured packets."""
import json
import signal
import struct
import subprocess
import sys

import pytest
from packets import AS_ROOT, SECOND
from planted import PLANTED_CPU, Planted, command
from programs import BC635CTL, CPUS, hold_up, suspend, thread_facts, wait_for

PORT = 6350
NEAR = "192.0.2.1"
ORDINARY = ("--priority", 0, "--idle-limit", "off")
# Each argument is a datagram in hexadecimal.
SEND = f"""
import socket, sys
udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
for datagram in sys.argv[1:]:
    udp.sendto(bytes.fromhex(datagram), ("{NEAR}", {PORT}))
"""


class Pair:
    """The listener has `rx`, and the sender has `tx` in a namespace within that one."""

    def __init__(self, network, ctl):
        self.network, self.ctl = network, ctl
        holder = network.start(["unshare", "-n", "sh", "-c", "echo made >&2; exec sleep 300"], "made")
        self.far = ["nsenter", "-t", str(holder.pid), "-n", *([] if AS_ROOT else ["-U", "--preserve-credentials"])]
        network.ip(f"link set dev tx netns {holder.pid}", f"address add {NEAR}/24 dev rx")
        subprocess.run([*self.far, "ip", "-batch", "-"], input="address add 192.0.2.2/24 dev tx\nlink set dev tx up\n",
                       text=True, check=True, env={"PATH": "/usr/bin:/bin:/usr/sbin:/sbin"})
        wait_for(lambda: "state UP" in network.ip("link show dev rx"), "the carrier")

    def listen(self, *flags):
        return self.network.start([BC635CTL, "probe", "packets", "--port", PORT, "--json", *flags], "listening on")

    def sender(self, period, count):
        return [*self.far, *map(str, (BC635CTL, "probe", "packets", "--send", NEAR, "--port", PORT, "--period", period,
                                      "--count", count, "--cpus", CPUS[0], *ORDINARY, "--json"))]

    def send(self, period, count):
        return json.loads(subprocess.run(self.sender(period, count), capture_output=True, check=True).stdout)

    def send_raw(self, *datagrams):
        subprocess.run([*self.far, sys.executable, "-ISc", SEND, *(one.hex() for one in datagrams)], check=True)


@pytest.fixture
def pair(network, ctl):
    return Pair(network, ctl)


def finish(process):
    process.send_signal(signal.SIGINT)
    out, err = process.communicate()
    assert process.returncode == 0, err
    return json.loads(out)


def figures(result, *keys):
    return tuple(result["figures"][key] for key in keys)


def numbered(number, total):
    return b"bc635pkt" + struct.pack(">5q", 7, number, total, 10_000, 0)


def tshark_times(path, *flags):
    text = subprocess.run(["tshark", "-n", "-r", path, *flags, "-Tfields", "-eframe.time_epoch"], capture_output=True,
                          text=True, check=True).stdout
    return [int(line.replace(".", "")) for line in text.split()]


@pytest.mark.threaded
def test_every_packet_is_accounted_for_and_the_arrivals_are_tsharks(pair, network, ctl):
    capture = network.capture(ctl, "-i", "rx", "-w", "all.pcapng", "--source", "host")
    listener = pair.listen("--period", "1ms", *ORDINARY)
    pair.send_raw(b"before", b"")
    assert pair.send("1ms", 200)["figures"] == {"sent": 200, "refused": 0}
    pair.send_raw(b"after", numbered(1, 2) + b"!", numbered(3, 2))
    live = finish(listener)
    capture.terminate()
    capture.communicate()
    assert figures(live, "sent", "received", "lost", "duplicates", "reordered", "foreign") == (200, 200, 0, 0, 0, 5)
    latency = live["series"][0]
    assert (latency["name"], latency["stage"], latency["count"] + latency["missed"]) == ("latency", "user", 200)
    assert latency["min_ns"] > 0 and live["complete"]

    times = tshark_times(ctl.folder / "all.pcapng", "-Y", "udp.length == 56 && !icmp")[:200]
    gaps = [later - earlier for earlier, later in zip(times, times[1:])]
    offsets = [time - number * 10**6 for number, time in enumerate(times)]
    subprocess.run(["editcap", "-F", "nsecpcap", "all.pcapng", "all.pcap"], cwd=ctl.folder, check=True)
    shown = [ctl.json("show", name, "--period", "1ms") for name in ("all.pcapng", "all.pcap")]
    for result in shown + [live] * (live["figures"]["unstamped"] == 0):
        assert figures(result, "received", "lost", "min_gap_ns", "max_gap_ns") == (200, 0, min(gaps), max(gaps))
        assert result["figures"]["mean_gap_ns"] == pytest.approx(sum(gaps) / len(gaps))
        jitter, lateness = result["series"][-2:]
        assert (jitter["count"], jitter["max_ns"]) == (199, max(abs(gap - 10**6) for gap in gaps))
        assert (lateness["count"], lateness["max_ns"]) == (200, max(offsets) - min(offsets))


def test_losses_at_both_ends_copies_and_disorder(pair):
    listener = pair.listen(*ORDINARY)
    pair.send_raw(*(numbered(number, 20) for number in (3, 4, 6, 5, 5, 7, 10, 11, 4, 15)))
    # It waits to see whether the last four are lost only if it has heard of them before it is told to end.
    wait_for(lambda: ("bc635/listen", "S") in thread_facts(listener).values(), "it to have read them")
    result = finish(listener)
    assert figures(result, "sent", "received", "lost", "duplicates", "reordered") == (20, 8, 12, 2, 1)
    assert result["series"][0]["count"] + result["series"][0]["missed"] == 20


def test_a_sender_that_is_stopped_says_how_many_it_sent(pair):
    listener = pair.listen(*ORDINARY)
    sender = subprocess.Popen(pair.sender("1ms", 100_000), stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    try:
        count_frames = [*pair.network.prefix, "awk", "/rx:/ {print $3}", "/proc/net/dev"]
        wait_for(lambda: int(subprocess.check_output(count_frames)) > 20, "packets")
    finally:
        sent = finish(sender)
    assert not sent["complete"]
    assert figures(finish(listener), "sent", "received", "lost") == (*figures(sent, "sent", "sent"), 0)


def test_anybodys_datagrams_have_a_latency_and_no_known_loss(pair):
    listener = pair.listen(*ORDINARY)
    suspend(listener)
    pair.send_raw(*[b"x" * size for size in (0, 1, 48, 3000)])
    hold_up(listener, 0.1)
    result = finish(listener)
    assert figures(result, "received", "lost") == (4, None)
    assert result["series"][0]["min_ns"] > SECOND / 10


@pytest.mark.alone
def test_a_planted_task_shows_in_user_and_is_named(pair, tracefs):
    planter = command("spin", 25)
    listener = pair.listen("--cpus", PLANTED_CPU, "--spike", "1ms")
    sender = subprocess.Popen(pair.sender("2ms", 10_000), stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    try:
        sender.stderr.readline()
        planted = Planted(**json.loads(subprocess.check_output(planter)))
    finally:
        finish(sender)
    result = finish(listener)
    if not result["conditions"]["tracing"]:
        pytest.skip(str(result["warnings"]))
    caused = planted.caused(result["spikes"])
    blamed = [(spike["stage"], *map(spike["causes"][0].get, ("kind", "name", "pid"))) for spike in caused]
    assert blamed.count(("user", "task", planted.name, planted.pid)) >= max(5, 0.8 * len(caused)), result["culprits"]
    assert result["series"][0]["max_ns"] > 2_000_000 and result["figures"]["lost"] == 0


def test_a_slow_stream_in_a_file_gets_fine_buckets(ctl):
    def frame(time_us, kind):
        return struct.pack(">4I12x2s46x", 1_700_000_000 + time_us // 10**6, time_us % 10**6, 60, 60, kind)
    cyclic = [frame(number * 100_000 + 37 * (number == 9), b"\x88\x92") for number in range(30)]
    whole = struct.pack(">IHH4I", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1) + b"".join(
        [*cyclic[:5], frame(420_000, b"\x88\xcc"), *cyclic[5:]])
    (ctl.folder / "line.pcap").write_bytes(whole)
    result = ctl.json("show", "line.pcap", "--period", "100ms")
    assert [series["buckets"][-1] for series in result["series"]] == [[37_000, 37_100, 2], [37_000, 37_100, 1]]
    assert "30 of 31 packets" in result["warnings"][0]
    ctl("check", "line.pcap", "--period", "100ms", "--limit", "max=38us")
    ctl("check", "line.pcap", "--period", "100ms", "--limit", "max=36us", status=1)
    assert figures(ctl.json("show", "line.pcap"), "received", "min_gap_ns") == (31, 20_000_000)
    with (ctl.folder / "line.pcap").open() as piped:
        assert ctl.json("show", "-", "--filter", "ether proto 0x8892", stdin=piped)["series"][0]["count"] == 29
    assert "no packets that pass the filter" in ctl("show", "line.pcap", "--filter", "udp", status=2).stderr
    (ctl.folder / "hole.pcap").write_bytes(whole[:24] + b"".join(cyclic[:12] + cyclic[14:]))
    ctl("check", "hole.pcap", "--period", "100ms", "--limit", "missed=0", status=1)
    assert "2 of 30 packets were missed" in ctl("show", "hole.pcap", "--period", "100ms").stdout
    (ctl.folder / "cut.pcap").write_bytes(whole[:-9])
    cut = ctl.json("show", "cut.pcap")
    assert (cut["complete"], cut["figures"]["received"]) == (False, 30)


@pytest.mark.parametrize("arguments, status, message", [
    ("probe packets --port 9 --send 127.0.0.1 --count 5", 2, "needs --period"),
    ("probe packets --port 9 --count 5", 2, "is the sender's"),
    ("probe packets --port 9 --send 192.0.2.9 --count 5 --period 1ms", 3, "unreachable"),
    ("probe packets --port 9 --stamps hardware", 3, "no interface that is up stamps"),
    ("capture -i rx -w none --stamps hardware", 3, "does not stamp received packets in hardware"),
    ("capture -i any -w none --stamps hardware", 2, "not 'any'"),
])
def test_what_cannot_be_done_is_explained(ctl, network, arguments, status, message):
    assert message in ctl(*arguments.split(), prefix=network.prefix, status=status).stderr
