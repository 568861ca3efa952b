"""The service's spikes, stacks and stages."""
import re
import signal

from rig import wait_for
from service import AS_NOBODY, HEARTBEAT, INSTANCES, MILLISECOND


def test_a_spike_is_explained_through_a_lent_instance(service):
    guest = service.guest
    guest.slow_neighbour(15_000)
    culprit = f"irq/{guest.irq}-slow_neighbour"[:15]

    def await_culprit():
        # Searched in the guest: on a busy host, whole results swamp its serial port.
        search = f"""bc635ctl histogram --json >/tmp/run.json && grep -q '"name": *"{culprit}"' /tmp/run.json &&
            grep -q '"slow_neighbour_interrupt"' /tmp/run.json"""
        wait_for(lambda: guest.run(search, status=None).returncode == 0, "the neighbour to be named", 60)

    settings = f'{HEARTBEAT}spike = "14ms"\npriority = 10\n'
    service.start(settings)
    await_culprit()
    status = guest.read(f"/proc/{service.status()['pid']}/status")
    assert int(re.search(r"CapBnd:\s*(\w+)", status)[1], 16) == 1 << 23 | 1 << 13
    others = ("/sys/kernel/tracing", *(f"{INSTANCES}/bc635d-0/{name}" for name in ("current_tracer", "set_event")))
    assert service.access(*others) == ["root:root 700", "root:root 640", "root:root 640"]

    # A new run takes up the instance that the old one has let go of.
    service.reload(settings.replace("50ms", "40ms"))
    await_culprit()
    guest.run("systemctl kill -s KILL bc635d")
    wait_for(lambda: guest.run(f"ls {INSTANCES}").stdout == "", "the instance to go", 30)


def test_the_loop_of_a_member_of_the_group_is_measured_and_traced(service):
    guest = service.guest
    service.start('source = "host"\nperiod = "1s"\ncpus = [0]\nspike = "200ms"\n')
    assert "join the group" in guest.run(f"{AS_NOBODY} --clear-groups control_loop 1", status=3).stderr
    guest.run(f"{AS_NOBODY} --groups $(id -g bc635) taskset -c 1 control_loop 200 400")
    wait_for(lambda: "the loop was closed" in service.journal(), "the loop's end", 60)
    result = guest.json("histogram", "--measurement", "control")
    assert result["conditions"]["uid"] == 65534 and result["series"][0]["max_ns"] >= 399 * MILLISECOND
    # On a slow host, the trace may have started too late for the cause.
    assert result["conditions"]["tracing"] is True and result["spikes"]
    guest.run("systemctl stop bc635d && rm -r /var/lib/bc635/loops")


def test_stacks_are_taken_where_another_cpu_serves_the_interrupt(service):
    guest = service.guest
    if guest.driver() != "uio_bc635":
        guest.bind("uio_bc635")
    guest.slow_neighbour(15_000)
    affinity = f"/proc/irq/{guest.irq}/smp_affinity_list"
    guest.write(affinity, "0")
    guest.run(f"mount --bind {affinity} {affinity} && mount -o remount,bind,ro {affinity}")
    try:
        result = guest.json("measure", "--alarm", "heartbeat", "--period", "50ms", "--duration", "1s", "--cpus", "1",
                            "--spike", "5ms", "--priority", "10")
    finally:
        guest.run(f"umount {affinity} && echo 0-1 >{affinity}")
    assert result["conditions"]["irq"]["affinity"] == "0"
    assert any("slow_neighbour_interrupt" in (cause.get("stack") or [])
               for spike in result["spikes"] for cause in spike["causes"]), result["spikes"]


def test_planted_delays_land_in_the_same_stages_for_the_service_as_for_rtla(service):
    """Interrupts are off for 0.2 s, and a task spins for 0.8 s. Only the first may show in the stage irq."""
    guest = service.guest
    guest.slow_neighbour(1)
    service.start('source = "host"\nperiod = "20ms"\ncpus = [1]\nstages = true\nstrict = true\n')
    guest.run("systemctl restart bc635d")
    assert guest.read("/proc/sys/kernel/perf_event_paranoid") == "3\n"
    rtla = guest.start("exec taskset -c 1 rtla timerlat top --quiet --cpus 1 --period 20000")
    wait_for(lambda: guest.run(f"grep -qx 1 {INSTANCES}/timerlat_top/tracing_on && pidof timerlat/1",
                               status=None).returncode == 0, "rtla to measure", 60)
    guest.ctl("reset")
    guest.run("""taskset -c 1 sh -c 'echo 200 >/sys/module/slow_neighbour/parameters/interrupts_off_ms; sleep 0.1'
        taskset -c 1 /usr/bin/chrt -f 99 sh -c 'now() { read now _ </proc/uptime; now=${now/./}; }
            now; end=$((now + 80)); while [ $now -lt $end ]; do now; done'
        sleep 0.1""")
    ours = {series["stage"]: series["max_ns"] / MILLISECOND for series in guest.json("histogram")["series"]}
    rtla.send_signal(signal.SIGINT)
    # CPU COUNT | cur min avg max | cur min avg max, in microseconds
    row = re.search(r"^ +1 #\d+ +\|(.*)\|(.*)", rtla.wait().stdout, re.M)
    theirs = {"irq": int(row[1].split()[3]) / 1000, "thread": int(row[2].split()[3]) / 1000}
    print(ours, theirs)
    for worst_ms in (ours, theirs):
        assert 170 < worst_ms["irq"] < 750 < worst_ms["thread"], (ours, theirs)
