"""Every packet is written, counted, or inside a stated gap."""
import re
import signal
import subprocess
import time

import pytest
from live import HOST, status_of
from packets import OURS, SECOND, await_capture, files, read_packets
from planted import unix_ns
from programs import BC635D, wait_for


def gaps_in(paths):
    facts = subprocess.check_output(["capinfos", *paths], text=True)
    return [dict(zip(("reason", "start", "end"), found))
            for found in re.findall(r"bc635 gap reason=(\w+) start=(\S+) end=(\S+)", facts)]


def numbers_in(ctl, paths):
    subprocess.run(["mergecap", "-a", "-I", "none", "-w", ctl.folder / "all.pcapng", *paths], capture_output=True)
    return [packet.number for packet in read_packets(ctl.folder / "all.pcapng")]


def await_more(running):
    written = status_of(running)["captures"]["rx"]["written"]
    wait_for(lambda: status_of(running)["captures"]["rx"]["written"] > written, "more packets")


@pytest.mark.threaded
def test_packets_sent_across_twenty_reloads_are_each_written_once(ctl, daemon, network):
    def configure(turn):
        keys = [f"snaplen = {100 + turn}", f'buffer = "{16 + turn}M"', f'rotate_age = "{1 + turn}h"'][turn % 3]
        (ctl.folder / "a.toml").write_text(
            f'[[capture]]\ninterface = "rx"\nfilter = "{OURS} and len > {turn // 2}"\n{keys}\n')

    configure(0)
    running = daemon(*HOST, "--config", "a.toml", prefix=network.prefix)
    stream = network.stream()
    for turn in range(1, 21):
        configure(turn)
        subprocess.run([BC635D, "--reload"], env=ctl.env, check=True, capture_output=True)
    await_more(running)
    sent = stream()
    capture = status_of(running)["captures"]["rx"]
    running.stop()
    assert len(files(ctl)) == 21 and capture["before_reload"]["written"] > 0
    assert numbers_in(ctl, files(ctl)) == list(range(len(sent)))
    assert gaps_in(files(ctl)) == capture["gaps"] and [gap["reason"] for gap in capture["gaps"]] == ["start"]


def test_each_packet_missed_across_restarts_and_crashes_is_in_a_stated_gap(ctl, daemon, network):
    flags = (*HOST, "--capture", f"rx,filter={OURS}")
    running = daemon(*flags, prefix=network.prefix)
    stated = status_of(running)["captures"]["rx"]["gaps"]
    stream = network.stream()
    mark = ctl.state_dir / "capture-marks/rx"
    for reason, lasts in [("stop", False), ("crash", False), ("crash", True), ("stop", False)]:
        await_more(running)
        earliest_ns = time.time_ns() if lasts else unix_ns(stated[-1]["start"])
        if lasts:
            wait_for(lambda: int(mark.read_text().split()[0]) > earliest_ns, "the daemon to note how far it has come")
        ended_ns = time.time_ns()
        running.stop() if reason == "stop" else running.kill()
        running = daemon(*flags, prefix=network.prefix)
        [gap] = status_of(running)["captures"]["rx"]["gaps"]
        assert gap["reason"] == reason and f"missing from {gap['start']} to {gap['end']}" in running.log
        assert unix_ns(gap["start"]) >= earliest_ns and ended_ns < unix_ns(gap["end"]) < time.time_ns()
        assert reason == "crash" or unix_ns(gap["start"]) > ended_ns - SECOND
        stated.append(gap)
    await_more(running)
    sent = stream()
    history = running.request("history", **{"from": "-1h"})["history"]
    remembered = [gap for gap in history["gaps"] if gap.get("capture") == "rx"]
    # A crash before the first mark gives a gap the start of the one before, which it then takes in.
    longest = list({gap["start"]: gap for gap in stated}.values())
    assert [{key: gap[key] for key in ("start", "end", "reason")} for gap in remembered] == longest
    running.stop()

    assert gaps_in(files(ctl)) == stated
    written = numbers_in(ctl, files(ctl))
    missing = set(range(len(sent))) - set(written)
    assert missing and written == sorted(set(written))
    spans = [(unix_ns(gap["start"]), unix_ns(gap["end"])) for gap in stated]
    assert [number for number in missing
            if not any(start <= sent[number][1] and sent[number][0] <= end for start, end in spans)] == []


def test_the_wait_for_an_interface_that_is_made_anew_is_a_gap(ctl, daemon, network):
    running = daemon(*HOST, "--capture", f"rx,filter={OURS}", prefix=network.prefix)
    network.ip("link del dev rx")
    deleted_ns = time.time_ns()
    waiting = await_capture(running, state="interface down")
    wait_for(lambda: status_of(running)["captures"]["rx"]["gaps"][-1]["end"] is None, "an open gap")
    network.add_pair()
    gaps = await_capture(running, state="capturing", outages=waiting["outages"])["gaps"]
    assert [gap["reason"] for gap in gaps] == ["start", "interface"] and gaps_in(files(ctl)) == gaps
    assert unix_ns(gaps[1]["start"]) < deleted_ns < unix_ns(gaps[1]["end"])


def test_the_command_says_when_its_clock_goes_stale(ctl, daemon, network):
    running = daemon("--source", "sim")
    wait_for(lambda: ctl.json("time", status=None)["status"] == "locked", "the card's time")
    ours = network.capture(ctl, "-i", "rx", "-w", "a.pcapng", OURS)
    running.stop()
    assert any("the clock is stale" in line for line in ours.stderr)
    time.sleep(0.3)
    network.send(5)
    ours.send_signal(signal.SIGINT)
    assert "5 packets were stamped while the clock was stale" in ours.communicate(timeout=30)[1]
    assert [packet.note["status"] for packet in read_packets(ctl.folder / "a.pcapng")] == ["stale"] * 5
