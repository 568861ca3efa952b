"""cards, bind, polling, and what keeps a source from a card. The tests share one boot; the last locks it down."""
import time

import pytest
from rig import Card, Machine
from transports import DRIVERS, STROBE, await_more_samples, prepare

MACHINE = Machine(card=Card("v2"), hot_plug=True, cpus=2, programs=("setpriv",))
AS_NOBODY = "/usr/bin/setpriv --reuid 65534 --regid 65534 --clear-groups"
BRIEFLY = ("--alarm", "strobe", "--period", "10ms", "--duration", "1s")


@pytest.fixture
def guest(boot):
    guest = boot(MACHINE)
    guest.run("modprobe -a vfio_iommu_type1 vfio-pci uio_pci_generic")
    guest.ctl("bind", "none")
    return guest


def measure_briefly(guest, *flags):
    result = guest.json("measure", *BRIEFLY, *flags)
    series = result["series"][-1]
    assert series["count"] > 1 and result["complete"]
    return result


def refusal(guest, *arguments):
    return guest.ctl(*arguments, status=3).stderr


def test_auto_says_why_it_cannot_use_a_card_and_its_advice_works(guest):
    message = refusal(guest, "measure")
    assert f"cannot use the card at {guest.address}: no driver holds the card" in message
    guest.run(message.rsplit(": ", 1)[1])
    assert measure_briefly(guest)["source"] in ("uio", "vfio")
    assert "no card at 0000:07:00.0" in refusal(guest, "measure", "--device", "07:00.0")


def test_bind_is_reversible_and_cards_shows_it(guest):
    neighbour = guest.start_neighbour()
    assert guest.json("bind", "uio-generic")["previous_driver"] is None
    daemon = guest.daemon(*STROBE)
    [card] = guest.json("cards")
    assert isinstance(card.pop("iommu_group"), int)
    assert card == {"slot": guest.address, "generation": "V2", "revision": 0x20, "simulated": True,
                    "driver": "uio_pci_generic", "source": "uio-generic", "irq": guest.irq, "shared_with": [neighbour],
                    "owner": {"pid": daemon.pid, "program": "bc635d"}, "problem": None, "kind": "card", "ptp": None}
    assert f"bc635d (pid {daemon.pid})" in guest.ctl("cards").stdout
    assert f"in use by bc635d (pid {daemon.pid})" in guest.run(f"{AS_NOBODY} bc635ctl measure", status=3).stderr
    daemon.stop()

    undo = guest.json("bind", "vfio")["undo"]
    assert guest.driver() == "vfio-pci"
    guest.run(undo)
    assert guest.driver() == "uio_pci_generic"
    assert "run this as root" in guest.run(f"{AS_NOBODY} bc635ctl bind none", status=3).stderr
    guest.ctl("bind", "default")
    assert guest.read(f"{guest.sysfs}/driver_override").strip() == "(null)"


def test_an_ordinary_user_needs_only_the_groups_node(guest):
    prepare(guest, "vfio")
    measure = f"{AS_NOBODY} bc635ctl measure {' '.join(BRIEFLY)} --cpus 0"
    message = guest.run(measure, status=3).stderr
    assert "Permission denied" in message
    guest.run(message.rsplit(": ", 1)[1])
    guest.write(f"/proc/irq/{guest.irq}/smp_affinity_list", "1")
    assert f"echo 0 > /proc/irq/{guest.irq}/smp_affinity_list" in guest.run(measure).stderr


def test_the_irq_follows_the_measured_cpu_and_is_put_back(guest):
    prepare(guest, "uio-generic")
    affinity = f"/proc/irq/{guest.irq}/smp_affinity_list"
    guest.write(affinity, "0-1")
    daemon = guest.daemon(*STROBE, "--cpus", "1")
    await_more_samples(guest)
    assert guest.read(f"/proc/irq/{guest.irq}/effective_affinity_list").strip() == "1"
    assert guest.json("histogram")["conditions"]["irq"]["affinity"] == "1"
    daemon.stop()
    assert guest.read(affinity).strip() == "0-1"


@pytest.mark.parametrize("alarm", ["heartbeat", "strobe"])
def test_poll_measures_without_an_interrupt(guest, alarm):
    before = guest.card.tallies()
    result = guest.json("measure", "--source", "poll", "--alarm", alarm, "--period", "10ms", "--duration", "1s")
    card = guest.card.tallies() - before
    [series] = result["series"]
    assert (series["stage"], series["count"] + series["missed"], series["early"]) == ("poll", 100, 0)
    assert 0 < series["count"] <= card.acknowledgements[alarm]
    assert card.raises[alarm] == 0

    # Under --duration that sum is the limit. Without one, it must keep up with this machine's clock.
    def accounted():
        asked_at = time.monotonic()
        status = guest.json("status")
        return asked_at, (status["count"] + status["missed"]) * 0.01, time.monotonic()

    daemon = guest.daemon("--source", "poll", "--alarm", alarm, "--period", "10ms")
    first_asked, first_s, first_answered = accounted()
    time.sleep(1)
    last_asked, last_s, last_answered = accounted()
    daemon.stop()
    assert last_asked - first_answered - 0.2 <= last_s - first_s <= last_answered - first_asked + 0.2
    assert result["conditions"]["irq"] is None


def test_bars_that_share_a_page(guest):
    guest.pack_bars()
    measure_briefly(guest, "--source", "poll")
    for source in DRIVERS:
        prepare(guest, source)
        result = measure_briefly(guest)
        assert result["conditions"].get("register_access") == ("pread" if source == "vfio" else None)


def test_a_card_without_disintx_needs_its_own_line_or_uio(guest):
    def assert_explained(message):
        assert "no DisINTx" in message and f"shares IRQ {guest.irq} with {neighbour}" in message
        assert "--source uio" in message and f"bc635ctl bind uio --device {guest.address}" in message

    guest.plug(Card("v1", disintx=False))
    neighbour = guest.start_neighbour()
    for source in DRIVERS:
        assert_explained(refusal(guest, "measure", "--source", source))
        assert_explained(refusal(guest, "bind", source))
        assert guest.driver() is None

    guest.bind("vfio-pci")
    assert_explained(refusal(guest, "measure"))
    guest.check_neighbour()
    guest.stop_neighbour()
    assert measure_briefly(guest)["source"] == "vfio"


def test_lockdown_leaves_vfio(guest):
    guest.run("mount -t securityfs none /sys/kernel/security && echo integrity >/sys/kernel/security/lockdown")
    try:
        assert "locked down" in refusal(guest, "bind", "uio-generic")
        # Without securityfs, only the kernel's refusal tells.
        guest.run("umount /sys/kernel/security")
        assert "locked down" in refusal(guest, "measure", "--source", "poll")
        prepare(guest, "vfio")
        assert measure_briefly(guest)["source"] == "vfio"
    finally:
        guest.close()
