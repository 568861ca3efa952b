"""Packets from an e1000, stamped with the card's time through uio, while the guest's clock is stepped."""
import base64
import json
import time

from packets import OURS, SECOND, read_packets
from programs import wait_for


def test_stamps_follow_the_card_across_steps_of_the_guests_clock(boot, tmp_path):
    guest = boot()
    guest.bind("uio_bc635")
    guest.run("modprobe e1000 && ip link set eth0 up && ip link set eth1 up")
    daemon = guest.daemon("--source", "uio", "--capture", f"eth0,filter={OURS},snaplen=32,buffer=4M")

    def capture():
        return guest.json("status")["captures"]["eth0"]

    def await_packets():
        enough = capture()["written"] + 200
        wait_for(lambda: capture()["written"] >= enough, "packets", 60)

    wait_for(lambda: capture()["clock_status"] == "locked", "the card's time", 60)
    client = guest.start(f"exec bc635ctl capture -i eth0 -s 32 --buffer 4M -w a.pcapng --json {OURS}")
    wait_for(lambda: "capturing on" in client.log, "the client to start", 60)
    # The card follows this machine's clock, which the guest's steps do not touch.
    began_ns = time.time_ns()
    guest.start("exec guest_agent flood eth1")
    for step_s in (3600, -7200):
        await_packets()
        guest.run(f"date -s @$(($(date +%s) + {step_s}))")
    await_packets()
    totals = json.loads(client.stop().stdout)
    daemon.stop()
    ended_ns = time.time_ns()
    assert totals["simulated"]

    for pattern in ("a.pcapng", "/var/lib/bc635/captures/eth0-*.pcapng"):
        (tmp_path / "copy").write_bytes(base64.b64decode(guest.run(f"base64 {pattern}").stdout))
        packets = read_packets(tmp_path / "copy")
        assert len(packets) >= 600
        for earlier, packet in zip(packets, packets[1:]):
            bounds = int(earlier.note["error_ns"]) + int(packet.note["error_ns"])
            assert began_ns - bounds <= earlier.unix_ns <= packet.unix_ns + bounds <= ended_ns + 2 * bounds
            assert bounds < 2 * SECOND
        hours = [round(int(packet.note["host_offset_ns"]) / SECOND / 3600) for packet in packets]
        assert list(dict.fromkeys(hours)) == [0, -1, 1]
