"""bc635ctl capture, judged by tshark and tcpdump."""
import json
import os
import select
import signal
import subprocess
import sys

import pytest
from packets import AS_ROOT, OURS, SECOND, last_statistics, read_packets
from programs import suspend, wait_for

SIM = ("--source", "sim", "--sim-offset", "1000s")
TO_FILE = ("-w", "a.pcapng", "--json", "--source", "host")


def finish(process, status=0, interrupt=True):
    if interrupt:
        process.send_signal(signal.SIGINT)
    process.send_signal(signal.SIGCONT)
    out, said = process.communicate(timeout=60)
    assert process.returncode == status, said
    return json.loads(out) if out else None, said


def numbers(path, **options):
    return [packet.number for packet in read_packets(path, **options)]


def await_line(process, words):
    assert any(words in line for line in process.stderr)


@pytest.mark.threaded
@pytest.mark.parametrize("through_daemon", [False, True])
def test_each_stamp_is_tcpdumps_plus_the_cards_offset(ctl, daemon, network, through_daemon):
    if through_daemon:
        daemon(*SIM)
        wait_for(lambda: ctl.json("time", status=None)["status"] == "locked", "the card's time")
    peer = network.reference_capture(300, ctl.folder / "peer.pcap")
    own_clock = () if through_daemon else SIM
    ours = network.capture(ctl, "-i", "rx", "-c", 300, "-w", "a.pcapng", "--json", *own_clock, OURS)
    sent = network.send(310, pause=0.001)
    totals, _ = finish(ours, interrupt=False)
    finish(peer, interrupt=False)
    assert (totals["received"], totals["written"], totals["dropped"], totals["simulated"]) == (300, 300, 0, True)

    packets = read_packets(ctl.folder / "a.pcapng")
    assert [packet.number for packet in packets] == sent[:300]
    for packet, reference in zip(packets, read_packets(ctl.folder / "peer.pcap"), strict=True):
        assert packet.data == reference.data
        assert abs(packet.unix_ns - reference.unix_ns - 1000 * SECOND) <= int(packet.note["error_ns"]) < SECOND // 10
        assert (packet.note["clock"], packet.note["scale"]) == ("simulated", "UTC")
        assert round(int(packet.note["host_offset_ns"]) / SECOND) == 1000
    facts = subprocess.check_output(["capinfos", ctl.folder / "a.pcapng"], text=True)
    assert all(words in facts for words in ("SIMULATED", "nanoseconds (9)", "status=locked", OURS)), facts


@pytest.mark.parametrize("interface", ["lo", "any"])
def test_loopback_packets_count_once_even_when_dropped(ctl, network, interface):
    ours = network.capture(ctl, "-i", interface, "--buffer", "1M", *TO_FILE)
    suspend(ours)
    network.send(3000, size=1000, interface="lo")
    totals, said = finish(ours)
    assert totals["received"] == totals["written"] + totals["dropped"] == 3000
    assert totals["dropped"] > 1000 and "raise --buffer above 1M" in said
    assert numbers(ctl.folder / "a.pcapng") == list(range(totals["written"]))
    assert last_statistics(ctl.folder / "a.pcapng") == (3000, totals["written"], totals["dropped"])


def test_a_loss_is_marked_on_the_packet_after_it(ctl, network):
    ours = network.capture(ctl, "-i", "rx", "--buffer", "1M", *TO_FILE, OURS)
    suspend(ours)
    network.send(3000, size=1000)
    ours.send_signal(signal.SIGCONT)
    wait_for(lambda: (ctl.folder / "a.pcapng").stat().st_size > 10_000, "room in the buffer")
    network.send(5)
    totals, _ = finish(ours)
    packets = read_packets(ctl.folder / "a.pcapng")
    gaps = [later.number - earlier.number - 1 for earlier, later in zip(packets, packets[1:])]
    assert [packet.dropped_before for packet in packets[1:]] == gaps
    assert sum(gaps) == totals["dropped"] > 0


def test_the_filter_and_snap_length_apply_and_a_stop_drains(ctl, network):
    ours = network.capture(ctl, "-i", "rx", "--snaplen", 23, *TO_FILE, "inbound", "and", OURS)
    network.send(7, kind=0x88B6)
    network.send(7, interface="rx")
    sent = network.send(20, size=200)
    totals, _ = finish(ours)
    assert (totals["received"], totals["clock"], totals["simulated"]) == (20, "host", False)
    assert [(one.number, len(one.data), one.length) for one in read_packets(ctl.folder / "a.pcapng")] == [
        (number, 9, 200) for number in sent]
    assert (ctl.folder / "a.pcapng").stat().st_mode & 0o027 == 0


TAGGED = """
import socket
raw = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
for tags in ("", "81000000", "8100a005", "88a8000781000009"):
    raw.sendto(bytes.fromhex("ffffffffffff020000000001" + tags + "88b5") + bytes(range(50)), ("tx", 0))
"""


@pytest.mark.skipif(not AS_ROOT, reason="tcpdump must set its groups, which a user's namespace forbids")
@pytest.mark.parametrize("interface, snaplen, expression, count", [
    ("rx", 0, "", 4), ("rx", 17, "vlan", 3), ("any", 0, "", 8), ("any", 30, "inbound", 4)])
def test_tags_and_headers_are_tcpdumps(ctl, network, interface, snaplen, expression, count):
    flags = ("-i", interface, "-s", snaplen, "-c", count)
    peer = network.tcpdump(*flags, "--immediate-mode", "-w", ctl.folder / "peer.pcap", expression)
    ours = network.capture(ctl, *flags, *TO_FILE, *expression.split())
    subprocess.run([*network.prefix, sys.executable, "-ISc", TAGGED], check=True)
    finish(ours, interrupt=False)
    finish(peer, interrupt=False)
    shown = [subprocess.check_output(["tcpdump", "-Z", "root", "-nexx", "-tt", "--nano", "-r", ctl.folder / name])
             for name in ("a.pcapng", "peer.pcap")]
    assert shown[0] == shown[1] and shown[0].count(b"0x0000:") == count


def test_a_promiscuous_capture_makes_its_interface_so(ctl, network):
    ours = network.capture(ctl, "-i", "rx", "--promiscuous", *TO_FILE)
    assert "promiscuity 1" in network.ip("link show dev rx")
    finish(ours)


def test_what_the_interface_loses_is_counted(ctl, network):
    network.ip("link set dev rx mtu 500")
    network.send(3, size=1000, check=False)
    ours = network.capture(ctl, "-i", "rx", *TO_FILE, OURS)
    for _ in range(4):
        network.send(1, size=1000, check=False)
    network.send(2)
    totals, said = finish(ours)
    assert (totals["received"], totals["dropped_by_interface"]) == (2, 4) and "4 packets were lost by the" in said
    assert last_statistics(ctl.folder / "a.pcapng", codes=[5]) == (4,)


# Within one namespace, a packet's time of transmission (SO_TXTIME, 61) stays as its stamp.
STAMPED = """
import socket, struct, sys, time
raw = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM)
raw.setsockopt(socket.SOL_SOCKET, 61, struct.pack("iI", time.CLOCK_REALTIME, 0))
first_ns = time.time_ns() - 10_000
for us in map(int, sys.argv[1:]):
    stamp = (socket.SOL_SOCKET, 61, struct.pack("Q", first_ns + 1000 * us))
    raw.sendmsg([bytes(50)], [stamp], 0, ("tx", 0x88B5, 0, 0, bytes(6)))
"""


def test_stamps_that_are_out_of_order_are_counted(ctl, network):
    microseconds = [0, 3, 1, 2, 4, 4, 6, 5]
    ours = network.capture(ctl, "-i", "rx", *TO_FILE, OURS)
    subprocess.run([*network.prefix, sys.executable, "-ISc", STAMPED, *map(str, microseconds)], check=True)
    totals, said = finish(ours)
    stamps = [packet.unix_ns for packet in read_packets(ctl.folder / "a.pcapng")]
    assert [stamp - stamps[0] for stamp in stamps] == [1000 * us for us in microseconds]
    assert totals["out_of_order"] == 3 and "reordercap" in said


def test_a_duration_ends_an_idle_capture_and_replaces_a_longer_file(ctl, network):
    (ctl.folder / "a.pcapng").write_bytes(b"x" * 100_000)
    (ctl.folder / "a.pcapng").chmod(0o604)
    done = ctl("capture", "-i", "rx", "-w", "a.pcapng", "--source", "host", "--duration", "50ms", prefix=network.prefix)
    assert "the host's clock, not a card's" in done.stderr and "0 received, 0 written, 0 dropped" in done.stderr
    assert last_statistics(ctl.folder / "a.pcapng") == (0, 0, 0)
    assert (ctl.folder / "a.pcapng.old").read_bytes() == b"x" * 100_000
    assert (ctl.folder / "a.pcapng").stat().st_mode & 0o777 == 0o604


def test_a_second_writer_is_refused_and_the_file_stays_whole(ctl, network):
    ours = network.capture(ctl, "-i", "rx", *TO_FILE, OURS)
    sent = network.send(5)
    (ctl.folder / "soft").symlink_to("a.pcapng")
    os.link(ctl.folder / "a.pcapng", ctl.folder / "hard")
    for second in (["capture", "-i", "lo", "-w", "a.pcapng"], ["capture", "-i", "lo", "-w", "hard"],
                   ["measure", "--output", "soft"]):
        done = ctl(*second, "--source", "host", "--duration", "10ms", status=3, prefix=network.prefix)
        assert f"(pid {ours.pid}) is writing" in done.stderr
    sent += network.send(5)
    finish(ours)
    assert numbers(ctl.folder / "a.pcapng") == sent
    assert sorted(path.name for path in ctl.folder.iterdir()) == ["a.pcapng", "hard", "soft"]


@pytest.mark.parametrize("arguments, status, words", [
    (["-i", "rxx"], 2, "no interface 'rxx'; did you mean 'rx'"),
    (["-i", "rx", "tcp", "port"], 2, "bad filter 'tcp port'"),
    (["-i", "rx", "--buffer", "64MX"], 2, "such as 64M"),
    (["-i", "any", "--promiscuous"], 2, "name one interface"),
    (["-i", "rx", "-c", "0"], 2, "--count"),
    (["-i", "rx", "-w", "missing/a"], 2, "No such file"),
    (["-i", "rx", "-w", "/dev/full"], 3, "No space left on device"),
    (["-i", "tx"], 3, "ip link set dev tx up"),
    (["-i", "lo"], 3, "CAP_NET_RAW"),
])
def test_a_mistake_is_named_at_once_and_costs_no_file(ctl, network, arguments, status, words):
    network.ip("link set dev tx down")
    (ctl.folder / "a.pcapng").write_text("precious")
    prefix = network.powerless if "CAP" in words else network.prefix
    assert words in ctl("capture", *TO_FILE, *arguments, status=status, prefix=prefix).stderr
    assert (ctl.folder / "a.pcapng").read_text() == "precious"


def test_an_interface_may_go_down_lose_its_carrier_or_be_deleted_and_return(ctl, network):
    ours = network.capture(ctl, "-i", "rx", *TO_FILE, OURS)
    sent = network.send(5)
    network.ip("link set dev rx down")
    await_line(ours, "is down")
    network.set_up("rx")
    await_line(ours, "is up")
    sent += network.send(5)
    network.ip("link set dev tx down")
    await_line(ours, "has no carrier")
    network.set_up("tx")
    await_line(ours, "is up")
    sent += network.send(5)
    network.ip("link del dev rx")
    await_line(ours, "is gone")
    network.add_pair()
    await_line(ours, "is up")
    sent += network.send(5)
    totals, _ = finish(ours)
    assert (totals["outages"], totals["dropped"]) == (3, 0)
    assert numbers(ctl.folder / "a.pcapng") == sent


def test_after_a_kill_the_file_reads(ctl, network):
    ours = network.capture(ctl, "-i", "rx", *TO_FILE, OURS)
    sent = network.send(100, size=1000)
    last = sent[-1].to_bytes(8, "big").ljust(1000 - 14, b".")
    wait_for(lambda: last in (ctl.folder / "a.pcapng").read_bytes()[:-4], "the packets to be written unasked")
    ours.kill()
    ours.wait()
    assert numbers(ctl.folder / "a.pcapng", whole=False) == sent


def test_a_full_disk_ends_it_with_a_whole_file(ctl, network):
    path = network.small_disk(ctl.folder / "disk", "64k") / "a.pcapng"
    ours = network.capture(ctl, "-i", "rx", *TO_FILE, "-w", path, OURS)
    sent = network.send(100, size=1000)
    totals, said = finish(ours, status=3, interrupt=False)
    assert "No space left on device" in said and totals["unwritten"] > 0
    assert numbers(path) == sent[:totals["written"]] and totals["written"] > 55


def test_a_pipe_gets_only_packets(ctl, network):
    with (ctl.folder / "a.pcapng").open("wb") as copy:
        reader = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=copy)
    ours = network.capture(ctl, "-i", "rx", *TO_FILE, "-w", "-", OURS, stdout=reader.stdin)
    sent = network.send(500, size=1000)
    assert json.loads(finish(ours)[1])["written"] == 500
    reader.communicate()
    assert numbers(ctl.folder / "a.pcapng") == sent


def test_a_closed_pipe_ends_it_quietly(ctl, network):
    reading, writing = os.pipe()
    ours = network.capture(ctl, "-i", "rx", "-w", "-", "--source", "host", OURS, stdout=writing)
    os.close(reading)
    os.close(writing)
    network.send(5)
    assert "reader has left" in finish(ours, interrupt=False)[1]


def test_a_pipe_that_nobody_reads_cannot_prevent_a_stop(ctl, network):
    reading, writing = os.pipe()
    ours = network.capture(ctl, "-i", "rx", *TO_FILE, "-w", "-", OURS, stdout=writing)
    network.send(500, size=1000)
    wait_for(lambda: not select.select([], [writing], [], 0)[1], "the pipe to fill")
    _, said = finish(ours, status=3)
    totals = json.loads(said.splitlines()[0])
    assert "stopped reading" in said and totals["received"] == 500
    os.close(writing)
    with open(reading, "rb") as pipe:
        (ctl.folder / "a.pcapng").write_bytes(pipe.read())
    assert numbers(ctl.folder / "a.pcapng", whole=False) == list(range(totals["written"]))
