"""A card whose reference is on another time scale. No clock is set: the kernel's word on the host's is a mock."""
import re
import socket
import struct
import subprocess

import pytest
from live import status_of
from metrics import scrape
from programs import wait_for

pytestmark = pytest.mark.optimised
ON_TAI = ("--source", "sim", "--period", "10ms", "--sim-offset", "37s")
# As chrony leaves it without rtcsync: the error is bounded, and STA_UNSYNC is still set.
ADJTIMEX = """
#include <sys/timex.h>
#include <unistd.h>
int adjtimex(struct timex *state) {
    *state = (struct timex){.status = STA_UNSYNC, .maxerror = access("synchronised", F_OK) == 0 ? 5000 : 16000000};
    return TIME_ERROR;
}
"""


@pytest.fixture
def feeding(ctl, daemon):
    """Starts a daemon that feeds a stand-in for chrony. The host is synchronised while the file of that name exists."""
    mock = ctl.folder / "adjtimex.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", mock], input=ADJTIMEX, text=True, check=True)
    (ctl.folder / "synchronised").touch()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as chrony:
        chrony.bind(str(ctl.folder / "card.sock"))
        yield chrony, lambda *flags: daemon(
            *flags, "--chrony-sock", chrony.getsockname(), "--allow-simulated-time", "--metrics", "127.0.0.1:0",
            env={**ctl.env, "LD_PRELOAD": str(mock)})


def next_offset(chrony):
    chrony.settimeout(30)
    return struct.unpack("qqdiiii", chrony.recv(100))[2]


def test_tai_is_named_and_withheld_until_nothing_else_keeps_the_host(ctl, feeding):
    chrony, start = feeding
    running = start(*ON_TAI)
    wait_for(lambda: status_of(running)["chrony"]["withheld"].get("time_scale", 0) > 1, "samples to be withheld")
    chrony.setblocking(False)
    with pytest.raises(BlockingIOError):
        chrony.recv(100)
    clock = status_of(running)["clock"]
    assert (clock["offset_matches"], clock["host_offset_ns"]) == ("TAI", pytest.approx(37e9, abs=50e6))
    for said in (ctl("status").stdout, running.log):
        assert "37s ahead of the host" in said and 'reference_offset = "37s"' in said
    page = scrape(running)
    assert page.total("clock_host_offset_seconds") == pytest.approx(37, abs=0.05)
    assert page.total("clock_scale_mismatch") == 1
    assert page.total("chrony_samples_total", outcome="time_scale") > 0
    assert page.total("chrony_samples_total", outcome="sent") == 0

    (ctl.folder / "synchronised").unlink()
    assert next_offset(chrony) == pytest.approx(37, abs=0.05)
    wait_for(lambda: "chrony is sent an offset that matches TAI" in ctl("status").stdout, "the warning")
    assert scrape(running).total("chrony_sent_offset_seconds") == pytest.approx(37, abs=0.05)

    wait_for(lambda: any(one["chrony"] == "sent" for one in ctl.json("history")["card_time"]), "the history")
    running.stop()
    last = ctl.json("history")["card_time"][-1]
    assert last["host_offset_ns"] == pytest.approx(37e9, abs=50e6) and last["withheld"]["time_scale"] > 0
    assert re.search(r"(?s) 37s +simulated +locked +TAI +withheld: time_scale\n.* TAI +sent\n", ctl("history").stdout)


@pytest.mark.parametrize("alarm, offset", [("heartbeat", "37s"), ("strobe", f"{-5 * 3600 + 18}s")])
def test_the_setting_that_is_named_corrects_the_time(ctl, feeding, alarm, offset):
    chrony, start = feeding
    card = ("--source", "sim", f"--sim-offset={offset}")
    flag = re.search(r"--reference-offset=-?\w+", ctl.json("card", "time", *card)["warnings"][0])[0]
    running = start(*card, flag, "--period", "10ms", "--alarm", alarm)
    assert next_offset(chrony) == pytest.approx(0, abs=0.05)
    status = status_of(running)
    assert status["count"] > 0 and not any("the host" in warning for warning in status["warnings"])
    assert scrape(running).total("clock_scale_mismatch") == 0
    for source in [(), (*card, flag)]:
        assert ctl.json("time", *source)["host_offset_ns"] == pytest.approx(0, abs=50e6)


def test_a_fraction_of_a_second_is_no_reference_offset(ctl):
    assert "whole seconds" in ctl("time", "--source", "sim", "--reference-offset", "1.5s", status=2).stderr
