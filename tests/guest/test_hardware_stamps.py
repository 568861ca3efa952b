"""A mock network card's own stamps, and stamps that are converted across steps and slews of the guest's clock."""
import base64
import json
import re
import statistics
import subprocess

import pytest
from packets import read_packets
from programs import BUILD, ROOT, wait_for
from rig import Machine
from rig.initramfs import HERE
from rig.kernels import build_module, fetch_kernel

DELAY_NS = 8_000_000
OWN, PEER = "192.0.2.1", "192.0.2.2"
PTP4L_MODE, EVERY_PACKET = (1, 12), 1
LISTEN = ("probe", "packets", "--port", 6350, "--stamps", "hardware")


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    program, libraries = tmp_path_factory.mktemp("convert") / "convert_stamps", BUILD.resolve() / "lib"
    subprocess.run(["cc", "-Wall", "-Werror", HERE / "convert_stamps.c", f"-I{ROOT}/include", f"-L{libraries}",
                    "-lbc635", f"-Wl,-rpath,{libraries}", "-o", program], check=True)
    return Machine(programs=("hwstamp_ctl", "setpriv", program))


@pytest.fixture
def guest(boot, machine):
    guest = boot(machine)
    if not guest.exists("mock_nic.ko"):
        guest.bind("uio_bc635")
        guest.write("/tmp/mock_nic.ko", build_module(HERE / "mock_nic", fetch_kernel(machine.kernel)).read_bytes())
    guest.run(f"rmmod mock_nic; insmod mock_nic.ko delay_us={DELAY_NS // 1000} && "
              f"ip address add {OWN}/24 dev mock0 && ip link set mock0 up")
    return guest


def parameter(name):
    return f"/sys/module/mock_nic/parameters/{name}"


def mode(guest):
    return tuple(map(int, re.findall(r"\d+", guest.run("hwstamp_ctl -i mock0").stdout)))


def start(guest, ready, *arguments):
    process = guest.start(" ".join(map(str, ("exec bc635ctl", *arguments, "--json"))))
    wait_for(lambda: ready in process.log or process.poll(), ready, 60)
    return process


def send(guest, count):
    guest.ctl("probe", "packets", "--send", PEER, "--port", 6350, "--period", "10ms", "--count", count)


def test_a_planted_delay_is_the_probes_first_stage_also_across_a_step_of_the_cards_clock(guest):
    listener = start(guest, "listening", *LISTEN)
    guest.start(f"sleep 0.8; echo 0 >{parameter('ahead_ms')}")
    send(guest, 120)
    result = json.loads(listener.stop().stdout)
    irq, user = result["series"]
    figures = result["figures"]
    assert (irq["stage"], user["stage"], result["conditions"]["interface"]) == ("irq", "user", "mock0")
    assert (figures["received"], figures["lost"], irq["count"] + figures["unstamped"]) == (120, 0, 120)
    assert irq["count"] >= 30
    assert max(DELAY_NS - irq["min_ns"], irq["max_ns"] - DELAY_NS) <= figures["stamp_error_ns"] <= 200_000
    assert user["min_ns"] > irq["min_ns"]


def test_a_capture_takes_the_planted_delay_out_and_says_which_stamps_it_holds(guest, tmp_path):
    guest.run("hwstamp_ctl -i mock0 -t {} -r {}".format(*PTP4L_MODE))
    daemon = guest.daemon("--source", "uio", "--capture", "mock0,filter=udp,buffer=1M,stamps=hardware")
    assert mode(guest) == (1, EVERY_PACKET)
    wait_for(lambda: guest.json("status")["clock"]["error_ns"] < DELAY_NS / 10, "the card's time", 60)
    client = start(guest, "capturing on", "capture -i mock0 --buffer 1M -w kernel.pcapng udp")
    send(guest, 60)
    # As when ptp4l starts.
    guest.run("hwstamp_ctl -i mock0 -t {} -r {}".format(*PTP4L_MODE))
    send(guest, 10)
    wait_for(lambda: "stamps only some packets" in daemon.log, "a warning", 60)
    status = wait_for(lambda: (now := guest.json("status")["captures"]["mock0"])["written"] == 140 and now, "all", 60)
    assert (status["stamps"], status["without_hardware_stamp"]) == ("hardware", 80)
    client.stop()
    daemon.stop()
    assert mode(guest) == PTP4L_MODE

    def fetch(pattern):
        (tmp_path / "copy").write_bytes(base64.b64decode(guest.run(f"base64 {pattern}").stdout))
        packets = read_packets(tmp_path / "copy")
        # Order holds only within a direction: a sender that catches up gets ahead of the packets that come back.
        return [[one for one in packets if one.source == source] for source in (OWN, PEER)]

    def kinds(directions):
        return [[one.note["stamps"] for one in packets] for packets in directions]
    by_kernel, by_card = fetch("kernel.pcapng"), fetch("/var/lib/bc635/captures/mock0-*")
    assert "Stamps are the network card's own" in subprocess.check_output(["capinfos", tmp_path / "copy"], text=True)
    assert kinds(by_kernel) == [["kernel"] * 70, ["kernel"] * 70]
    assert kinds(by_card) == [["kernel"] * 70, ["hardware"] * 60 + ["kernel"] * 10]
    bounds = []
    for late, early in zip(by_kernel[1], by_card[1]):
        bounds.append(int(late.note["error_ns"]) + int(early.note["error_ns"]))
        assert abs(late.unix_ns - early.unix_ns - DELAY_NS * (early.note["stamps"] == "hardware")) <= bounds[-1]
    assert statistics.median(bounds) < DELAY_NS / 2


def test_a_mode_that_cannot_be_widened_is_left_alone_and_explained(guest):
    def listen(status=0, prefix=""):
        return guest.run(f"{prefix} bc635ctl {' '.join(map(str, LISTEN))} --duration 100ms", status).stderr

    assert "takes CAP_NET_ADMIN" in listen(3, "/usr/bin/setpriv --bounding-set=-net_admin")
    guest.write(parameter("only_ptp"), "1")
    assert "stamps only PTP packets" in listen(3)
    guest.run("hwstamp_ctl -i mock0 -t {} -r {}".format(*PTP4L_MODE))
    assert "stamps only some packets" in listen()
    guest.run(f"echo 0 >{parameter('only_ptp')}; echo 1 >{parameter('hides_mode')}")
    assert "does not say which packets" in listen()
    guest.write(parameter("hides_mode"), "0")
    assert (mode(guest), guest.read(parameter("settings"))) == (PTP4L_MODE, "1\n")


def test_an_applications_stamps_are_converted_across_slews_and_steps(guest):
    guest.daemon("--source", "uio")
    wait_for(lambda: guest.json("status")["clock"]["error_ns"] < 500_000, "the card's time", 60)
    rows = [list(map(int, line.split())) for line in guest.run("convert_stamps").stdout.splitlines()]
    assert [outcome for _, _, outcome, _, _ in rows] == [0] * 150
    for earliest, latest, _, converted, bound in rows:
        assert earliest - bound <= converted <= latest + bound
    assert sorted(bound for *_, bound in rows)[30] < 2_000_000
