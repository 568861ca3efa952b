"""The daemon's captures."""
import os
import re

import pytest
from live import HOST, refused_start, status_of, wait_for_more_samples
from packets import OURS, SECOND, await_capture, files, last_statistics, read_packets
from programs import CPUS, threads_of, wait_for


@pytest.mark.threaded
def test_the_configured_interfaces_are_captured_and_drained_at_a_stop(ctl, daemon, network):
    (ctl.folder / "a.toml").write_text(f"""
        source = "sim"
        sim_offset = "1000s"
        [[capture]]
        interface = "rx"
        filter = "{OURS} and len >= 64"
        [[capture]]
        interface = "lo"
        name = "local"
        snaplen = 30
    """)
    running = daemon("--config", "a.toml", prefix=network.prefix, umask=0)
    await_capture(running, clock_status="locked")
    peer = network.reference_capture(50, ctl.folder / "peer.pcap")
    sent = network.send(50, pause=0.002)
    await_capture(running, written=50, received=50, state="capturing")
    assert peer.wait(30) == 0
    assert "written" in ctl("status").stdout
    result = ctl.json("histogram", "--interface", "rx")
    assert "SIMULATED" in ctl("histogram", "--interface", "lo").stdout
    assert "it has rx, local" in ctl("histogram", "--interface", "tx", status=2).stderr
    assert ctl.json("histogram")["kind"] == "latency"
    local = network.send(9, interface="lo")
    running.stop()

    [path], [local_path] = files(ctl), files(ctl, "local")
    packets = read_packets(path)
    assert [packet.number for packet in packets] == sent
    for packet, reference in zip(packets, read_packets(ctl.folder / "peer.pcap"), strict=True):
        assert abs(packet.unix_ns - reference.unix_ns - 1000 * SECOND) <= int(packet.note["error_ns"])
    gaps = [later.unix_ns - earlier.unix_ns for earlier, later in zip(packets, packets[1:])]
    [series] = result["series"]
    assert result["kind"] == "arrivals"
    assert (series["count"], series["min_ns"], series["max_ns"]) == (49, min(gaps), max(gaps))
    assert [(one.number, len(one.data)) for one in read_packets(local_path)] == [(number, 16) for number in local]
    assert path.stat().st_mode & 0o777 == 0o640 and path.parent.stat().st_mode & 0o777 == 0o750


def test_files_rotate_under_the_cap_and_only_its_own_are_deleted(ctl, daemon, network):
    folder = ctl.state_dir / "captures"
    folder.mkdir(parents=True)
    others = [folder / name for name in ("rx-notes.pcapng", "rx-2-00000001-20260131T090000Z.pcapng")]
    for other in others:
        other.write_bytes(bytes(2 << 20))
    running = daemon(*HOST, "--capture", f"rx,filter={OURS},rotate_size=512K,disk_cap=1536K", prefix=network.prefix)
    sent = network.send(3000, size=1000)
    capture = await_capture(running, written=3000, files=6, deleted_files=3)
    running.stop()

    sizes = [path.stat().st_size for path in files(ctl)]
    assert len(sizes) == 3 and max(sizes) <= 512 << 10 and all(other.exists() for other in others)
    kept = []
    for path in files(ctl):
        packets = read_packets(path)
        assert packets[0].note["clock"] == "host"
        assert last_statistics(path) == (len(packets), len(packets), 0)
        kept += [packet.number for packet in packets]
    assert kept == sent[-len(kept):] and capture["deleted_packets"] == len(sent) - len(kept)
    logged = re.findall(r"deleted rx-\S+, with (\d+) packets", running.log)
    assert sum(map(int, logged)) == capture["deleted_packets"]


def test_a_full_disk_is_counted_while_measuring_goes_on(ctl, daemon, network):
    disk = network.small_disk(ctl.folder / "disk", "256k")
    (disk / "ballast").write_bytes(bytes(200 << 10))
    running = daemon(*HOST, "--capture", f"rx,filter={OURS}", "--capture-dir", disk, prefix=network.prefix)
    network.send(150, size=1000)
    full = await_capture(running, received=150, state="cannot write")
    assert full["unwritten"] == 150 - full["written"] > 0
    assert any("No space left" in warning for warning in status_of(running)["warnings"])
    wait_for_more_samples(running)

    (disk / "ballast").unlink()
    later = network.send(5)
    await_capture(running, received=155, state="capturing")
    running.stop()
    [path] = disk.glob("*.pcapng")
    packets = read_packets(path)
    assert [packet.number for packet in packets] == list(range(full["written"])) + later
    assert packets[-5].dropped_before == full["unwritten"]
    assert last_statistics(path) == (155, len(packets), full["unwritten"])
    assert "writing again" in running.log


def test_an_interface_that_is_down_at_the_start_is_waited_for(daemon, network):
    network.ip("link set dev rx down")
    running = daemon(*HOST, "--capture", f"rx,filter={OURS}", prefix=network.prefix)
    assert "capture rx: the interface 'rx' is down; waiting for it" in status_of(running)["warnings"]
    network.set_up("rx")
    await_capture(running, state="capturing")
    network.send(5)
    await_capture(running, written=5)


@pytest.mark.skipif(len(CPUS) < 2, reason="there is no CPU beside the measured one")
def test_the_thread_keeps_off_the_measured_cpu(daemon, network):
    running = daemon(*HOST, "--capture", "rx", prefix=network.prefix)
    [thread] = wait_for(lambda: threads_of(running.process, "bc635-capture"), "the thread")
    assert os.sched_getaffinity(thread) == set(CPUS[:-1])


def test_an_unknown_interface_or_a_missing_capability_refuses_the_start(ctl, network):
    assert "no interface 'rxx'" in refused_start(ctl, *HOST, "--capture", "rxx", status=2, prefix=network.prefix)
    assert "CAP_NET_RAW" in refused_start(ctl, *HOST, "--capture", "rx", status=3, prefix=network.powerless)


@pytest.mark.parametrize("text, words", [
    ('[[capture]]\ninterface = "a"\n[[capture]]\ninterface = "b"\nfilter = "tcp port"', "a.toml:3: bad filter"),
    ('[[capture]]\ninterface = "a"\nsnap_len = 1', "did you mean 'snaplen'"),
    ('[[capture]]\ninterface = "a,name=b"', "'a,name=b' cannot name files"),
    ('[[capture]]\nfilter = "tcp"', "needs an 'interface'"),
    ('[capture]\ninterface = "a"', "double brackets"),
    ('capture = ["a", "a"]', "two captures are named 'a'"),
    ('capture = "a,name=../b"', "cannot name files"),
    ('capture = "a,rotate_size=1G"', "must hold two files"),
])
def test_checking_the_configuration_finds_mistakes(ctl, text, words):
    (ctl.folder / "a.toml").write_text(text)
    assert words in refused_start(ctl, "--config", "a.toml", "--check-config", status=2)


def test_a_command_cannot_write_the_file_that_the_daemon_is_writing(ctl, daemon, network):
    running = daemon(*HOST, "--capture", f"rx,filter={OURS}", prefix=network.prefix)
    sent = network.send(5)
    await_capture(running, written=5)
    [path] = files(ctl)
    done = ctl("capture", "-i", "lo", "-w", path, "--duration", "10ms", status=3, prefix=network.prefix)
    assert f"(pid {running.process.pid}) is writing" in done.stderr
    running.stop()
    assert [packet.number for packet in read_packets(path)] == sent
