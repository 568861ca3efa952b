"""The rig itself, without our driver: the other guest tests are only as good as it is."""
import time

import pytest
from rig import Card, GuestError, Machine, fetch_kernel, wait_for

TIMEREQ, CONTROL, MASK, INTSTAT, TIME0, TIME1, EVENT1 = 0x00, 0x10, 0x18, 0x1C, 0x30, 0x34, 0x3C
PPS = 0x08
CAPTURE_EVENTS = 0x08


@pytest.fixture
def guest(boot):
    guest = boot(Machine(card=Card("v2"), hot_plug=True))
    guest.unbind()
    guest.run(f"grep -q 1 {guest.sysfs}/enable || echo 1 >{guest.sysfs}/enable")
    return guest


def bars(guest):
    """The start and size of each BAR in use, by number."""
    lines = [[int(word, 16) for word in line.split()] for line in guest.read(f"{guest.sysfs}/resource").splitlines()]
    return {number: (start, end - start + 1) for number, (start, end, _) in enumerate(lines) if end}


def register(guest, offset, value=""):
    text = guest.run(f"devmem {bars(guest)[2][0] + offset} 32 {value}").stdout
    return int(text, 16) if text else None


def card_seconds(guest):
    register(guest, TIMEREQ)
    return register(guest, TIME1)


def test_commands_give_status_and_output(guest):
    guest.write("/tmp/a b", bytes(range(256)) * 64)
    done = guest.run("wc -c <'a b'; echo é >&2; exit 7", status=7)
    assert (done.stdout, done.stderr) == ("16384\n", "é\n")
    with pytest.raises(AssertionError, match="exit status 1"):
        guest.run("false")
    with pytest.raises(TimeoutError):
        guest.run("sleep 100 | cat", timeout=0.2)
    assert guest.start("sleep 100").stop(status=None).returncode == -15
    wait_for(lambda: guest.run("pidof sleep", status=None).returncode == 1, "both sleeps to have ended")


def test_the_guest_and_the_card_keep_the_hosts_time(guest):
    before = int(time.time())
    in_guest, on_card = int(guest.run("date +%s").stdout), card_seconds(guest)
    assert before - 1 <= in_guest <= time.time() + 1
    assert before <= on_card <= time.time()
    guest.card.jump(1000 * 10**9)
    assert before <= card_seconds(guest) - 1000 <= time.time()
    guest.card.restore()
    assert guest.card.state()["offset_ns"] == 0


def test_the_card_counts_only_the_guests_accesses(guest):
    before = guest.card.tallies()
    card_seconds(guest)
    guest.card.state()
    counted = guest.card.tallies() - before
    assert counted.bus_accesses == 2
    assert {offset for offset, count in counted.register_reads.items() if count} == {TIMEREQ, TIME1}


def test_faults_reach_the_guest(guest):
    guest.card.behave(all_ones=True)
    assert register(guest, INTSTAT) == 0xFFFFFFFF
    guest.card.behave(all_ones=False, status=7)
    register(guest, TIMEREQ)
    assert register(guest, TIME0) >> 24 & 7 == 7
    with pytest.raises(GuestError, match="no field all_zeros"):
        guest.card.behave(all_zeros=True)


def test_an_event_is_captured(guest):
    register(guest, CONTROL, CAPTURE_EVENTS)
    before = int(time.time())
    second = guest.card.inject_event() // 10**9
    assert before <= register(guest, EVENT1) <= second <= time.time()
    register(guest, CONTROL, 0)


def test_an_interrupt_reaches_the_kernel_once(guest):
    guest.bind("uio_pci_generic")
    register(guest, INTSTAT, 0x7F)
    before = guest.interrupts()
    register(guest, MASK, PPS)
    wait_for(lambda: guest.read("/sys/class/uio/uio0/event") == "1\n", "the interrupt")
    register(guest, MASK, 0)
    assert guest.interrupts() == before + 1
    guest.run(f"printf '\\0' | dd of={guest.sysfs}/config bs=1 seek=5 conv=notrunc")  # clears DisINTx


def test_an_interrupt_can_fall_inside_a_read(guest):
    base = bars(guest)[2][0]
    guest.card.interrupt_inside_reads()
    register(guest, MASK, PPS)

    def read_once():
        guest.run(f"devmem {base + INTSTAT} 32 {PPS}; devmem {base + TIMEREQ}; devmem {base + TIME0}")
        return guest.card.tallies().interrupted_reads
    wait_for(read_once, "a held read")
    assert guest.card.state()["line"]
    register(guest, MASK, 0)


def test_a_neighbour_shares_the_line_or_not(guest):
    before = guest.interrupts()
    guest.start_neighbour(shared=False)
    assert guest.interrupts() == before
    guest.start_neighbour(shared=True)
    assert guest.interrupts() > before
    guest.slow_neighbour(50)
    assert guest.read(f"/sys/kernel/irq/{guest.irq}/actions") == "eth1,slow_neighbour\n"
    guest.check_neighbour()


def test_each_generation_has_its_own_layout(guest):
    def identity():
        return guest.run(f"cd {guest.sysfs}; cat vendor device revision subsystem_vendor subsystem_device").stdout

    assert identity() == "0x12e2\n0x4013\n0x20\n0x1af4\n0x1100\n"
    assert {number: size for number, (_, size) in bars(guest).items()} == {1: 128, 2: 2048, 3: 2048}
    guest.unplug()
    assert not guest.exists(guest.sysfs)
    guest.plug(Card("v1", disintx=False))
    assert identity().split()[2] == "0x12"
    assert {number: size for number, (_, size) in bars(guest).items()} == {0: 4096, 1: 4096}
    assert not guest.bind("uio_pci_generic", check=False)


def test_two_bars_can_share_a_page(guest):
    guest.pack_bars()
    guest.run(f"echo 1 >{guest.sysfs}/enable")
    assert bars(guest)[3][0] - bars(guest)[2][0] == 2048
    before = int(time.time())
    assert before <= card_seconds(guest) <= time.time()


def test_a_stuck_line_fails_the_check_of_the_kernels_log(guest):
    guest.slow_neighbour(1)
    register(guest, MASK, PPS)
    wait_for(lambda: "Disabling IRQ" in guest.kernel_log(), "the kernel to give up on the line", 120)
    register(guest, MASK, 0)
    with pytest.raises(AssertionError, match="nobody cared"):
        guest.check_kernel_log()


def test_a_machine_has_what_it_asks_for(boot):
    guest = boot(Machine(kernel="newer", systemd=True, iommu=False, cpus=2, programs=("strace",), modules=("dummy",)))
    assert guest.run("uname -r").stdout.strip() == fetch_kernel("newer").release
    assert guest.run("nproc").stdout == "2\n" and not guest.exists(f"{guest.sysfs}/iommu_group")
    assert guest.run("systemctl is-active guest-agent").stdout == "active\n"
    guest.run("strace -V && modprobe dummy && ip link show dummy0")
