"""uio_bc635 and the uio transport under real kernels. The tests share three boots."""
import calendar
import re
import signal

import pytest
from rig import Card, Machine, wait_for

# No card here has DisINTx. iomem=relaxed lets devmem reach the registers behind the module's back.
STOCK = Machine("stock", Card("v1", disintx=False), hot_plug=True, kernel_arguments=("iomem=relaxed",),
                programs=("setpriv",))
RT = Machine("rt", Card("v2", disintx=False), hot_plug=True)
NEW = Machine("newer", Card("v2", disintx=False), hot_plug=True)

MASK = 0x18
HEARTBEAT_BIT = 0x02
SECOND = 10**9
MILLISECOND = 10**6
UNREADABLE = "unknown clock"  # phc_ctl says so if its first read fails
HEARTBEAT = ("--alarm", "heartbeat", "--period", "10ms")


def on(*machines):
    return pytest.mark.parametrize("machine", machines, ids=lambda machine: machine.kernel)


@pytest.fixture
def machine():
    return STOCK


@pytest.fixture
def guest(boot, machine):
    guest = boot(machine)
    if guest.driver() != "uio_bc635":
        guest.bind("uio_bc635")
    return guest


@pytest.fixture
def neighbour(guest):
    """Shares the card's line throughout, and must still have its interrupts at the end.

    It slows the guest, so the other kernels go without.
    """
    if guest.machine is STOCK:
        guest.start_neighbour()
    yield
    if guest.machine is STOCK:
        guest.check_neighbour()


def stages(result):
    irq, user = result["series"]
    assert (irq["stage"], user["stage"]) == ("irq", "user")
    return irq, user


def acknowledged(guest, alarm="heartbeat"):
    return guest.card.tallies().acknowledgements[alarm]


def await_alarms(guest, number, alarm="heartbeat"):
    """Asks the card, which does not disturb the guest."""
    target = acknowledged(guest, alarm) + number
    wait_for(lambda: acknowledged(guest, alarm) >= target, f"{number} alarms", 120)


def await_state(guest, state):
    wait_for(lambda: guest.json("status")["state"] == state, f"the state {state}", 60)


def counted(guest):
    return stages(guest.json("histogram"))[0]["count"]


def await_samples(guest, beyond=0):
    wait_for(lambda: counted(guest) >= beyond + 10, "further samples", 60)


@on(STOCK, RT, NEW)
@pytest.mark.parametrize("alarm, period, alarms", [("heartbeat", "2ms", 1000), ("strobe", "2ms", 1000),
                                                   ("pps", "1s", 3)])
def test_count_is_the_cards_own_tally(guest, alarm, period, alarms):
    """The daemon acknowledges alarms too, at its start and in a silence. So the line is cut until the first is over,
    and it is suspended while the card's tallies are read.
    """
    guest.card.behave(interrupts_stopped=True)
    daemon = guest.daemon("--source", "uio", "--alarm", alarm, "--period", period)
    await_state(guest, "card_silent")
    guest.suspend(daemon)
    before = guest.card.tallies()
    guest.card.behave(interrupts_stopped=False)
    wait_for(lambda: acknowledged(guest, alarm) > before.acknowledgements[alarm], "the first alarm")
    daemon.send_signal(signal.SIGCONT)
    await_alarms(guest, alarms, alarm)
    guest.suspend(daemon)
    guest.card.behave(interrupts_stopped=True)
    guest.run("true")  # The handler has ended by the time this has run.
    card = guest.card.tallies() - before
    daemon.send_signal(signal.SIGCONT)
    await_state(guest, "card_silent")

    result = guest.json("histogram")
    irq, user = stages(result)
    assert card.register_writes[MASK] == 0, "something besides the handler has acknowledged"
    # The first alarm after a silence may have waited it out, so it counts as missed.
    assert irq["count"] == card.acknowledgements[alarm] - 1 >= alarms
    # One may be pending at either end.
    assert abs(card.raises[alarm] - card.acknowledgements[alarm]) <= 1
    assert (irq["spurious"], irq["overruns"], irq["early"]) == (0, 0, 0)
    assert user["count"] + user["missed"] == irq["count"] + irq["missed"]
    assert 0 < irq["min_ns"] < user["min_ns"]
    assert (result["source"], result["simulated"], result["conditions"]["alarm"]) == ("uio", True, alarm)
    assert any(f"raised its {alarm} alarm, but no interrupt arrived" in warning for warning in result["warnings"])
    assert result["conditions"]["irq"]["threaded"] == (guest.machine is RT)


@on(STOCK, RT)
def test_card_without_disintx_shares_its_line_with_a_busy_neighbour(guest):
    neighbour = guest.start_neighbour()
    guest.daemon(*HEARTBEAT)
    line_before, outer = guest.interrupts(), acknowledged(guest)
    count_before = counted(guest)
    await_alarms(guest, 100)
    wait_for(lambda: guest.interrupts() - line_before > acknowledged(guest) - outer + 100, "other interrupts", 60)
    result = guest.json("histogram")
    outer = acknowledged(guest) - outer

    assert 99 <= stages(result)[0]["count"] - count_before <= outer + 1
    assert guest.interrupts() - line_before > outer + 50
    assert stages(result)[0]["spurious"] == 0
    assert result["conditions"]["irq"]["shared_with"] == [neighbour]
    guest.check_neighbour()


def test_delay_in_a_neighbours_handler_shows_in_irq(guest):
    def irq_stage():
        return stages(guest.json("measure", "--alarm", "heartbeat", "--period", "50ms", "--duration", "1s"))[0]
    alone = irq_stage()
    guest.slow_neighbour(15_000)
    delayed = irq_stage()
    assert alone["min_ns"] < 15 * MILLISECOND <= delayed["percentiles_ns"]["p50"][0]


@on(STOCK, RT)
def test_a_spike_on_a_shared_line_names_the_neighbours_handler(guest):
    guest.slow_neighbour(15_000)
    result = guest.json("measure", "--alarm", "heartbeat", "--period", "50ms", "--duration", "1s", "--spike", "14ms",
                        "--priority", "10")
    # PREEMPT_RT runs each handler in a thread, whose name is cut short. At the usual priority, ours would outrank it.
    culprit = ("task", f"irq/{guest.irq}-slow_neighbour"[:15]) if guest.machine is RT else ("irq", "slow_neighbour")
    for stage in ("irq", "user"):
        assert any((cause["kind"], cause["name"]) == culprit and cause["duration_ns"] >= 10 * MILLISECOND
                   for spike in result["spikes"] if spike["stage"] == stage
                   for cause in spike["causes"]), result["spikes"]
    # Nothing interrupts a hard handler, so only a thread can be caught in it. No bystander's stack stands in for it.
    causes = [cause for spike in result["spikes"] for cause in spike["causes"]]
    caught = {(cause["kind"], cause["name"]) for cause in causes
              if "slow_neighbour_interrupt" in (cause.get("stack") or [])}
    assert (culprit in caught) is (guest.machine is RT), result["spikes"]
    assert all(culprit[1] in name for _, name in caught)
    assert not any(cause.get("stack") for cause in causes if cause["kind"] == "irq")
    assert result["conditions"]["stacks"] is True
    assert "tracefs" not in guest.read("/proc/mounts")


def test_a_stack_shows_where_interrupts_came_back_on(guest):
    guest.slow_neighbour(1)
    guest.start("while :; do echo 100 >/sys/module/slow_neighbour/parameters/interrupts_off_ms; sleep 0.1; done")
    result = guest.json("measure", "--source", "host", "--period", "20ms", "--duration", "1s", "--spike", "60ms")
    causes = [spike["causes"][0] for spike in result["spikes"]]
    assert any(cause["name"].startswith("late interrupt under") and cause["stack"][0] == "turn_interrupts_off"
               and "vfs_write" in cause["stack"] for cause in causes if cause.get("stack")), causes


def test_stopping_the_daemon_shows_only_in_user_and_overruns_are_counted(guest):
    ring, lost = 4096, 100
    daemon = guest.daemon("--alarm", "heartbeat", "--period", "1ms")
    await_alarms(guest, 20)
    guest.suspend(daemon)
    await_alarms(guest, ring + lost + 20)
    daemon.send_signal(signal.SIGCONT)
    await_alarms(guest, 20)
    wait_for(lambda: stages(guest.json("histogram"))[0]["overruns"], "the overruns", 60)

    irq, user = stages(guest.json("histogram"))
    assert user["max_ns"] >= (ring + lost) * MILLISECOND
    assert irq["max_ns"] < user["max_ns"] / 3
    assert irq["count"] - user["count"] >= ring - 1
    assert irq["overruns"] == user["overruns"] >= lost
    assert guest.json("status")["card"]["faults"] == 0


@on(STOCK, RT, NEW)
def test_daemon_outlives_unbinding_and_unplugging(guest, neighbour):
    guest.daemon(*HEARTBEAT)
    await_alarms(guest, 20)
    kept = 10

    def unbind():
        guest.unbind()
        assert guest.card.state()["mask"] == 0

    for lose, restore in ((unbind, lambda: guest.bind("uio_bc635")), (guest.unplug, guest.plug)):
        lose()
        await_state(guest, "card_gone")
        before, kept = kept, counted(guest)
        assert kept >= before
        restore()
        await_samples(guest, kept)
    assert guest.json("status")["state"] == "measuring"


def test_daemon_outlives_a_card_that_reads_all_ones(guest, neighbour):
    def claimed():
        return int(guest.run(f"cat {guest.sysfs}/uio/*/event").stdout)

    guest.daemon(*HEARTBEAT)
    await_alarms(guest, 20)
    guest.card.behave(all_ones=True)
    await_state(guest, "card_gone")
    kept, events = counted(guest), claimed()
    assert UNREADABLE in phc_ctl(guest, "get")
    assert claimed() == events, "it has claimed the neighbour's interrupts"

    guest.card.behave(all_ones=False)
    await_samples(guest, kept)


@on(STOCK, RT, NEW)
def test_killed_daemon_leaves_the_card_masked_and_the_module_unloads(guest, neighbour):
    daemon = guest.daemon(*HEARTBEAT)
    await_alarms(guest, 2)
    assert guest.card.state()["mask"] == HEARTBEAT_BIT
    assert "busy" in guest.run("cat /dev/uio*", status=1).stderr
    assert guest.run("rmmod uio_bc635", status=None).returncode != 0
    daemon.kill()
    assert guest.card.state()["mask"] == 0

    before = guest.card.tallies()
    guest.run("sleep 0.1")
    assert (guest.card.tallies() - before).bus_accesses == 0

    daemon = guest.daemon(*HEARTBEAT)
    await_alarms(guest, 20)
    daemon.stop()
    guest.run("rmmod uio_bc635")
    assert guest.run("ls /dev | grep -E 'uio|ptp'", status=1).stdout == ""


def test_mask_written_behind_the_modules_back_does_not_cost_the_line(guest, neighbour):
    guest.daemon()
    await_alarms(guest, 1, "pps")
    wanted = guest.card.state()["mask"]
    registers = int(guest.read(f"{guest.sysfs}/resource").split()[0], 16)
    guest.run(f"devmem {registers + MASK} 32 {wanted | HEARTBEAT_BIT}", timeout=120)
    wait_for(lambda: any("unmasked" in warning for warning in guest.json("histogram")["warnings"]), "a warning", 120)
    assert guest.card.state()["mask"] == wanted


def test_unknown_commands_are_refused(guest):
    for word in (r"\1\0\0\0", r"\20\1\0\0", r"\1\3\0\0", r"\377\377\377\377"):
        done = guest.run(f"printf '{word}' | dd of=$(echo /dev/uio*) bs=4", status=1)
        assert "Invalid argument" in done.stderr


def test_ordinary_user_needs_only_the_device_node(guest):
    measure = ("/usr/bin/setpriv --reuid 1000 --regid 1000 --clear-groups "
               "bc635ctl measure --period 10ms --duration 200ms")
    assert "/dev/uio" in guest.run(measure, status=3).stderr
    guest.run("chown 1000 /dev/uio*")
    assert "irq" in guest.run(measure).stdout


def phc_ctl(guest, commands):
    done = guest.run(f"phc_ctl /dev/$(ls {guest.sysfs}/ptp) -- {commands}", status=None)
    return done.stdout + done.stderr


def read_ptp_clock(guest, commands="get"):
    """The times that phc_ctl prints, which must be in order and within the card's own time before and after."""
    before = guest.card.state()["time_ns"]
    output = phc_ctl(guest, commands)
    after = guest.card.state()["time_ns"]
    times = [int(whole + fraction) for whole, fraction in re.findall(r"clock time is (\d+)\.(\d{9})", output)]
    assert len(times) == commands.count("get"), output
    assert [before, *times, after] == sorted([before, *times, after])
    return times


@on(STOCK, RT, NEW)
def test_phc_ctl_sees_no_torn_time_when_the_interrupt_falls_inside_its_read(guest):
    """The 1PPS turns the second, so a handler that latched between the two reads would put phc_ctl a second ahead."""
    guest.daemon()
    await_alarms(guest, 1, "pps")
    before = guest.card.tallies()
    guest.card.interrupt_inside_reads()
    read_ptp_clock(guest, "get wait 0.7 get")
    guest.card.interrupt_inside_reads(False)
    interrupted = (guest.card.tallies() - before).interrupted_reads

    assert interrupted >= 1
    # The daemon reads its conditions at most once a second.
    result = wait_for(lambda: (now := guest.json("histogram"))["conditions"]["ptp_waits"] >= interrupted and now,
                      "each wait to be counted")
    assert any("PTP" in warning for warning in result["warnings"])
    card = guest.json("status")["card"]
    assert (card["steps"], card["faults"]) == (0, 0)


def test_phc_ctl_reads_beside_a_fast_alarm_and_cannot_set_the_card(guest):
    guest.daemon("--period", "2ms")
    read_ptp_clock(guest, "get " * 200)
    for change in ("set 1000", "adj 10", "freq 0"):
        assert "not supported" in phc_ctl(guest, change)
    read_ptp_clock(guest)
    await_samples(guest)
    card = guest.json("status")["card"]
    assert (card["steps"], card["faults"]) == (0, 0)


def test_ptp_clock_gives_utc_in_either_format_and_never_a_guess(guest):
    def jump_to(when):
        guest.card.jump(calendar.timegm(when) * SECOND - guest.card.state()["time_ns"])

    guest.bind("uio_bc635")
    assert UNREADABLE in phc_ctl(guest, "get")
    try:
        guest.ctl("card", "set", "local-offset=-5h", "apply-local-offset=on")
        read_ptp_clock(guest)
        guest.ctl("card", "set", "local-offset=2h", "register-format=decimal")
        # The registers' year turns at 22:00 UTC.
        for when in ((2028, 2, 29, 1, 2, 3), (2028, 12, 31, 12, 0, 0), (2028, 12, 31, 21, 59, 57),
                     (2028, 12, 31, 22, 0, 0)):
            jump_to(when)
            read_ptp_clock(guest)
    finally:
        guest.plug()
