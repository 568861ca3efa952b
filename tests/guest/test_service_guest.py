"""The shipped units, user and udev rule, under Debian's systemd, journald, udevd and chronyd. One boot."""
import json
import re
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest
from packets import OURS
from programs import BUILD, ROOT
from rig import Card, Machine, wait_for
from rig.initramfs import HERE
from rig.kernels import build_module, fetch_kernel, unpacked

CONF = ROOT / "conf"
HOST_UNITS = Path("/lib/systemd/system")
UNITS = "/usr/lib/systemd/system"
DROP_INS = "/etc/systemd/system/bc635d.service.d"
HEARTBEAT = 'alarm = "heartbeat"\nperiod = "50ms"\n'
INSTANCES = "/sys/kernel/tracing/instances"
PERF_LOANS = "/run/bc635d.perf"
AS_NOBODY = "/usr/bin/setpriv --reuid 65534 --regid 65534"
MILLISECOND = 10**6


def machine():
    """PREEMPT_RT gives the IRQ a thread to raise, and a second CPU gives it somewhere to be steered."""
    udev, chrony = unpacked("udev"), unpacked("chrony")
    units = [*CONF.glob("*.service"), *CONF.glob("*.path"), *CONF.glob("*.socket"),
             *(udev / "lib/systemd/system").glob("systemd-udevd*"),
             *(HOST_UNITS / name for name in ("sysinit.target", "modprobe@.service", "sys-kernel-tracing.mount",
                                              "systemd-journald.service", "systemd-journald.socket"))]
    return Machine(
        "6.1-rt", Card("v2"), hot_plug=True, cpus=2, systemd=True, modules=("dummy",),
        programs=("flock", "setpriv", "journalctl", "systemd-sysusers", "/lib/systemd/systemd-journald",
                  udev / "bin/udevadm", chrony / "usr/sbin/chronyd", "chrt", unpacked("rtla") / "usr/bin/rtla",
                  BUILD / "tests/control_loop"),
        files=(*((f"{UNITS}/{unit.name}", unit) for unit in units),
               ("/usr/lib/sysusers.d/bc635.conf", CONF / "bc635.sysusers"),
               ("/usr/lib/udev/rules.d/60-bc635.rules", CONF / "60-bc635.rules")))


class Service:
    def __init__(self, guest):
        self.guest = guest

    def install(self):
        self.guest.run(f"""set -e
            mkdir -p /etc/bc635 /var/tmp {DROP_INS}
            ln -s /usr/bin/systemd-journald /usr/lib/systemd/
            ln -s /usr/bin/udevadm /usr/lib/systemd/systemd-udevd
            systemd-sysusers
            systemctl start systemd-journald systemd-udevd""")

    def configure(self, settings):
        self.guest.write("/etc/bc635/bc635d.toml", settings)

    def start(self, settings):
        self.configure(settings)
        assert self.guest.run("systemctl start bc635d", status=None, timeout=120).returncode == 0, self.journal()

    def reload(self, settings, status=0):
        self.configure(settings)
        self.guest.run("systemctl reload bc635d", status=status)

    def access(self, *paths):
        return self.guest.run(f"stat -c '%U:%G %a' {' '.join(paths)}").stdout.splitlines()

    def property(self, name):
        return self.guest.run(f"systemctl show --value -p {name} bc635d").stdout.strip()

    def journal(self, *options):
        return self.guest.run(f"journalctl -b -o cat -u bc635d {' '.join(options)}").stdout

    def status(self):
        return self.guest.json("status")

    def warnings(self):
        """An emulated bus is too slow to check the due time closely, whatever the privileges."""
        return [warning for warning in self.status()["warnings"] if "due time could be checked only" not in warning]

    def warns(self, text):
        return any(text in warning for warning in self.warnings())

    @contextmanager
    def replugged_ahead_of_udev(self):
        """The card is back, and udev's rule runs only when the block ends."""
        self.guest.unplug()
        wait_for(lambda: self.warns("lost"), "the card to be missed", 60)
        self.guest.run("udevadm control --stop-exec-queue")
        try:
            self.guest.plug()
            yield
        finally:
            self.guest.run("udevadm control --start-exec-queue && udevadm settle")

    def await_samples(self, more=10):
        enough = self.status()["count"] + more
        wait_for(lambda: self.status()["count"] >= enough, "samples", 60)
        return enough


@pytest.fixture
def service(boot):
    service = Service(boot(machine()))
    if not service.guest.exists("/etc/bc635"):
        service.install()
    yield service
    print(service.journal("-n 40"))
    service.guest.run(f"systemctl stop bc635d && rm -f {DROP_INS}/*")


def test_the_unit_measures_on_the_card_as_its_own_user_with_every_condition(service):
    guest = service.guest
    settings = f'{HEARTBEAT}idle_limit = "0us"\n'
    service.start(settings)

    def check_conditions():
        conditions = guest.json("histogram")["conditions"]
        assert (conditions["priority"], conditions["memory_locked"], conditions["idle_limit_ns"]) == (80, True, 0)
        assert (conditions["irq"]["affinity"], conditions["irq"]["thread_priority"]) == ("1", 81)

    service.await_samples()
    status = service.status()
    assert (status["source"], status["state"], service.warnings()) == ("uio", "measuring", [])
    check_conditions()
    process = dict(line.split(":\t", 1) for line in guest.read(f"/proc/{status['pid']}/status").splitlines())
    assert process["Uid"].split() == guest.run("id -u bc635").stdout.split() * 4
    assert int(process["CapEff"], 16) == 1 << 23 | 1 << 13  # CAP_SYS_NICE and CAP_NET_RAW
    assert service.property("StatusText").startswith("measuring on uio")

    # Who may do what.
    member, outsider = (f"{AS_NOBODY} {groups} bc635ctl"
                        for groups in ("--groups $(id -g bc635)", "--clear-groups"))
    assert json.loads(guest.run(f"{member} status --json").stdout)["pid"] == status["pid"]
    assert "root" in guest.run(f"{member} reset", status=3).stderr
    assert "no permission to connect" in guest.run(f"{outsider} status", status=3).stderr
    guest.run(f"{outsider} time")

    # A bad file fails the reload; a good one starts a capture, under the same process.
    service.configure(settings + "perod = 1\n")
    guest.run("systemctl reload bc635d", status=1)
    assert "unknown key 'perod'" in service.warnings()[0]
    errors = service.journal("-p err")
    assert "unknown key 'perod'" in errors and "measuring on uio" not in errors
    guest.run("modprobe dummy && ip link set dummy0 up")
    service.configure(f'{settings}capture = [{{interface = "dummy0", filter = "{OURS}", buffer = "4M"}}]\n'
                      'metrics = "127.0.0.1:9635"\n')
    guest.run("systemctl reload bc635d")
    flood = guest.start("exec guest_agent flood dummy0")
    wait_for(lambda: service.status()["captures"]["dummy0"]["written"], "packets", 60)
    flood.kill()
    page = guest.run("ip link set lo up && wget -q -O - http://127.0.0.1:9635/metrics").stdout
    assert re.findall(r"^bc635_condition_denied.* (.*)", page, re.M) == ["0"] * 5
    assert (service.status()["pid"], service.status()["started"]) == (status["pid"], status["started"])

    # Another period takes the card anew.
    service.configure(settings.replace("50ms", "40ms"))
    guest.run("systemctl reload bc635d")
    service.await_samples()
    assert [run["period_ns"] for run in guest.json("list")] == [50 * MILLISECOND]
    check_conditions()

    # A card that comes back has new files, which the udev rule has lent.
    guest.unplug()
    wait_for(lambda: service.status()["state"] == "card_gone", "the card to be missed", 60)
    guest.plug()
    wait_for(lambda: service.status()["state"] == "measuring", "the card to be taken up", 60)
    wait_for(lambda: not service.warns("lost"), "new conditions", 60)
    check_conditions()

    # The count of faults is a Prometheus counter, so it outlasts a reload that opens the card anew.
    faults = service.status()["card"]["faults"]
    service.configure(settings)
    guest.run("systemctl reload bc635d")
    assert service.status()["card"]["faults"] >= faults > 0

    guest.run("systemctl stop bc635d")
    affinity = f"/proc/irq/{guest.irq}/smp_affinity_list"
    assert guest.run(f"stat -c %U /dev/uio0 /dev/cpu_dma_latency {affinity}").stdout.split() == ["root"] * 3
    assert guest.read(affinity) == "0-1\n" and service.property("Result") == "success"


def test_the_irq_is_steered_although_the_daemon_opens_a_returned_card_before_it_is_lent(service):
    guest = service.guest
    service.start(HEARTBEAT)
    with service.replugged_ahead_of_udev():
        affinity = f"/proc/irq/{guest.irq}/smp_affinity_list"
        guest.run("chmod a+rw /dev/uio0")
        wait_for(lambda: not service.warns("lost"), "the card to be taken up", 60)
        assert guest.read(affinity) == "0-1\n"
    wait_for(lambda: guest.read(affinity) == "1\n", "the IRQ to be steered", 30)
    wait_for(lambda: not service.warns("alone"), "the warning to go", 30)


def test_the_affinity_is_lent_although_another_process_holds_the_returned_card_for_a_moment(service):
    guest = service.guest
    service.start(HEARTBEAT)
    with service.replugged_ahead_of_udev():
        log = guest.run(f"""exec 9<{guest.sysfs}/resource2 && flock 9 && : >/tmp/lending.log
            bc635d --config /etc/bc635/bc635d.toml --lend-to bc635 --log-level debug 9<&- >>/tmp/lending.log 2>&1 &
            until grep -q -e 'in use by' -e /dev/uio0 /tmp/lending.log; do sleep 0.05; done
            exec 9<&-; wait; cat /tmp/lending.log""").stdout
        assert "in use by" in log and f"gave the service /proc/irq/{guest.irq}/smp_affinity_list" in log


def test_without_its_module_the_service_names_the_headers_and_starts_once_it_is_built(service):
    guest = service.guest
    release = guest.run("uname -r").stdout.strip()
    module = f"/usr/lib/modules/{release}/uio_bc635.ko"
    service.configure(HEARTBEAT)
    guest.run(f"rmmod uio_bc635; mv {module} /tmp")
    try:
        guest.run("systemctl start bc635d", status=1, timeout=120)
        wait_for(lambda: f"linux-headers-{release}" in service.journal("-p err"), "the advice", 60)
    finally:
        guest.run(f"mv /tmp/uio_bc635.ko {module}")
    wait_for(lambda: service.property("SubState") == "running", "the next try", 90)
    assert service.status()["source"] == "uio"


def test_the_watchdog_spares_a_dead_card_and_restarts_a_frozen_daemon(service):
    guest = service.guest
    guest.write(f"{DROP_INS}/quick.conf", "[Service]\nWatchdogSec=4s\nRestartSec=0\n")
    guest.run("systemctl daemon-reload")
    service.start(HEARTBEAT)
    service.await_samples()
    before = service.status()

    guest.card.behave(all_ones=True)
    gone_us = int(service.property("WatchdogTimestampMonotonic"))
    wait_for(lambda: int(service.property("WatchdogTimestampMonotonic")) > gone_us + 5_000_000,
             "the watchdog's food", 60)
    assert (service.status()["state"], service.status()["pid"]) == ("card_gone", before["pid"])
    guest.card.behave(all_ones=False)
    kept = service.await_samples()

    guest.run(f"kill -STOP {before['pid']}")
    wait_for(lambda: service.property("NRestarts") == "1" and service.property("SubState") == "running",
             "a restart", 90)
    after = service.status()
    assert after["pid"] != before["pid"] and after["started"] == before["started"]
    assert after["checkpoint"]["count"] >= kept
    assert "Watchdog timeout" in service.journal()

    # A daemon that is killed puts nothing back itself.
    guest.run(f"kill -KILL {after['pid']}")
    wait_for(lambda: service.property("NRestarts") == "2" and service.property("SubState") == "running",
             "a restart", 90)
    guest.run("systemctl stop bc635d")
    assert guest.read(f"/proc/irq/{guest.irq}/smp_affinity_list") == "0-1\n"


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
        result = guest.json("measure", "--alarm", "heartbeat", "--period", "50ms", "--duration", "400ms", "--cpus", "1",
                            "--spike", "5ms", "--priority", "10")
    finally:
        guest.run(f"umount {affinity} && echo 0-1 >{affinity}")
    assert result["conditions"]["irq"]["affinity"] == "0"
    assert any("slow_neighbour_interrupt" in (cause.get("stack") or [])
               for spike in result["spikes"] for cause in spike["causes"]), result["spikes"]


def test_loans_follow_a_reload_and_modes_are_put_back(service):
    guest = service.guest
    latency = "/dev/cpu_dma_latency"
    more = f'{HEARTBEAT}idle_limit = "0us"\nspike = "1s"\n'
    service.start(HEARTBEAT)
    before = service.access(latency, INSTANCES)

    service.reload(more + 'capture = [{interface = "absent0"}]\n', status=1)
    assert (service.access(latency, INSTANCES), guest.run(f"ls {INSTANCES}").stdout) == (before, "")
    assert service.access("/dev/uio0") == ["bc635:root 600"]

    service.reload(more)
    conditions = guest.json("histogram")["conditions"]
    assert (conditions["tracing"], conditions["idle_limit_ns"]) == (True, 0)
    # As their owner may.
    guest.run(f"chmod 666 {latency} /dev/uio0 && chgrp bc635 {latency}")
    service.reload('source = "host"\nperiod = "50ms"\n')
    assert (service.access(latency, INSTANCES), guest.run(f"ls {INSTANCES}").stdout) == (before, "")
    assert service.access("/dev/uio0", f"/proc/irq/{guest.irq}/smp_affinity_list") == ["root:root 600", "root:root 644"]

    def stages():
        return [series["stage"] for series in guest.json("histogram")["series"] if series["count"]]

    host = 'source = "host"\nperiod = "50ms"\ncpus = [1]\n'
    assert "not have" in guest.run("/usr/bin/setpriv --reuid bc635 bc635ctl measure --source host --stages "
                                   "--duration 1ms >/dev/null").stderr
    service.reload(host + "stages = true\nstrict = true\n")
    wait_for(lambda: stages() == ["irq", "thread", "user"], "the stages", 30)
    assert guest.run(f"ls {PERF_LOANS}").stdout.split() == ["socket", "switches", "wakeups"]
    service.reload(host + 'spike = "1s"\n')
    assert guest.run(f"ls {PERF_LOANS}").stdout.split() == ["guard-1", "socket", "symbols"]
    assert service.access(f"{PERF_LOANS}/socket")[0].endswith(" 600")


def test_planted_delays_land_in_the_same_stages_for_the_service_as_for_rtla(service):
    """Interrupts are off for 0.4 s, and a task spins for 0.8 s. Only the first may show in the stage irq."""
    guest = service.guest
    guest.slow_neighbour(1)
    service.start('source = "host"\nperiod = "20ms"\ncpus = [1]\nstages = true\nstrict = true\n')
    guest.run("systemctl restart bc635d")
    assert guest.read("/proc/sys/kernel/perf_event_paranoid") == "3\n"
    rtla = guest.start("exec taskset -c 1 rtla timerlat top --quiet --cpus 1 --period 20000")
    wait_for(lambda: guest.run(f"grep -qx 1 {INSTANCES}/timerlat_top/tracing_on && pidof timerlat/1",
                               status=None).returncode == 0, "rtla to measure", 60)
    guest.ctl("reset")
    guest.run("""taskset -c 1 sh -c 'echo 400 >/sys/module/slow_neighbour/parameters/interrupts_off_ms; sleep 0.1'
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
        assert 370 < worst_ms["irq"] < 750 < worst_ms["thread"], (ours, theirs)


def test_an_outsider_cannot_keep_the_service_from_the_card(service):
    guest = service.guest
    # It locks all that it can open of the card's.
    holder = guest.start(f"""exec {AS_NOBODY} --clear-groups sh -c 'n=10
        for file in {guest.sysfs} {guest.sysfs}/config {guest.sysfs}/resource* /dev/uio0; do
            [ -r $file ] && n=$((n + 1)) && eval "exec $n<$file" && flock -n $n
        done
        touch /tmp/locked; exec sleep 600'""")
    wait_for(lambda: guest.exists("/tmp/locked"), "the locks", 30)
    guest.run(f"flock -n {guest.sysfs} true", status=1)
    service.start(HEARTBEAT)
    service.await_samples(3)
    pid = service.status()["pid"]
    assert guest.json("cards")[0]["owner"] == {"pid": pid, "program": "bc635d"}
    assert f"in use by bc635d (pid {pid})" in guest.ctl("bind", "none", status=3).stderr
    holder.kill()


def test_captures_old_and_new_are_only_for_their_own_group(service):
    guest = service.guest
    folder = "/var/lib/bc635/captures"
    guest.run(f"""set -e; modprobe dummy; ip link set dummy0 up; umask 027
        mkdir -p {folder}; echo old >{folder}/kept.pcapng; chown -R bc635:bc635 /var/lib/bc635""")
    service.start(HEARTBEAT)
    assert service.access(folder, f"{folder}/kept.pcapng") == ["bc635:bc635-capture 750", "bc635:bc635-capture 640"]
    service.reload(f'{HEARTBEAT}capture = [{{interface = "dummy0", buffer = "4M"}}]\n')
    wait_for(lambda: "dummy0-" in guest.run(f"ls {folder}").stdout, "a file", 60)
    new = guest.run(f"ls {folder}/dummy0-*").stdout.strip()
    assert service.access(new) == ["bc635:bc635-capture 640"]
    guest.run(f"{AS_NOBODY} --groups bc635 cat {new}", status=1)
    guest.run(f"{AS_NOBODY} --groups bc635,bc635-capture cat {new} >/dev/null")


def start_chronyd(guest, socket):
    # As Debian's unit makes the folder. With -x it sets no clock.
    guest.run("mkdir -p -m 700 /run/chrony && chown nobody:nogroup /run/chrony")
    chronyd = guest.start(f"exec chronyd -x -d -u nobody 'port 0' 'cmdport 0' 'refclock SOCK {socket} noselect'")
    wait_for(lambda: guest.exists(socket), "chronyd's socket", 60)
    return chronyd


@pytest.mark.parametrize("socket", ["/run/chrony/bc635.sock", "/run/chrony/other.sock"])
def test_chrony_gets_samples_also_after_it_restarts(service, socket):
    guest = service.guest
    chronyd = start_chronyd(guest, socket)
    before = service.access(socket)
    service.start(f'{HEARTBEAT}chrony_sock = "{socket}"\nallow_simulated_time = true\n')
    wait_for(lambda: service.status()["chrony"]["sent"], "a sample", 60)
    assert service.status()["chrony"]["failed"] == 0

    chronyd.stop()
    sent = service.status()["chrony"]["sent"]
    chronyd = start_chronyd(guest, socket)
    wait_for(lambda: service.status()["chrony"]["sent"] > sent, "a sample for the new chronyd", 60)
    assert service.access("/run/chrony") == ["nobody:nogroup 700"]
    guest.run("systemctl stop bc635d")
    assert service.access(socket) == before and "bc635d-" not in guest.run("ls /run").stdout
    chronyd.stop()


def test_a_link_in_place_of_chronys_socket_is_not_followed(service):
    guest = service.guest
    chronyd = start_chronyd(guest, "/run/chrony/real.sock")
    wait_for(lambda: guest.exists("/run/chrony/chronyd.sock"), "chronyd's other socket", 60)
    guest.run("cd /run/chrony && : >plain && ln -s real.sock soft && ln -s . folder && ln chronyd.sock hard")
    targets = [f"/run/chrony/{name}" for name in ("real.sock", "plain", "chronyd.sock")]
    before = service.access(*targets)
    for name in ("soft", "folder/real.sock", "hard", "plain"):
        log = guest.run(f"bc635d --source host --chrony-sock /run/chrony/{name} --lend-to bc635").stderr
        assert "is not given" in log and service.access(*targets) == before
    guest.run("bc635d --source host --chrony-sock /var/run/chrony/real.sock --lend-to bc635")
    assert service.access(targets[0])[0].startswith("bc635:")
    guest.run("bc635d --take-back")
    assert service.access(*targets) == before
    chronyd.stop()
    guest.run("rm -r /run/chrony")


def test_a_reload_can_change_to_vfio_that_was_loaded_after_the_start(service):
    guest = service.guest
    guest.run("for one in vfio_pci vfio_pci_core vfio_iommu_type1 vfio; do rmmod $one; done; ! grep vfio /proc/devices")
    service.start('source = "host"\nperiod = "50ms"\n')
    try:
        guest.run("modprobe -a vfio-pci vfio_iommu_type1 && bc635ctl bind vfio")
        service.reload(HEARTBEAT)
        assert service.status()["source"] == "vfio"
    finally:
        guest.run("systemctl stop bc635d")
        guest.run("modprobe uio_bc635 && bc635ctl bind uio")


@pytest.mark.parametrize("source, driver", [("uio-generic", "uio_pci_generic"), ("vfio", "vfio-pci")])
def test_the_other_drivers_work_under_the_unit(service, source, driver):
    service.guest.run(f"modprobe -a {driver} vfio_iommu_type1 && bc635ctl bind {source}")
    try:
        service.start(HEARTBEAT)
        service.await_samples(3)
        assert (service.status()["source"], service.status()["denied"], service.warnings()) == (source, [], [])
    finally:
        service.guest.run("systemctl stop bc635d")
        service.guest.run("modprobe uio_bc635 && bc635ctl bind uio")


def test_a_ptp_clock_is_lent_for_reading_and_root_turns_its_pulse_on(service):
    guest = service.guest
    guest.bind("uio_bc635")
    as_service = "/usr/bin/setpriv --reuid bc635 --regid bc635 --clear-groups"
    chronyd = start_chronyd(guest, "/run/chrony/bc635.sock")
    service.start('source = "ptp"\ndevice = "/dev/ptp0"\nchrony_sock = "/run/chrony/bc635.sock"\n'
                  "allow_simulated_time = true\n")
    service.await_samples(1)
    status = service.status()
    assert guest.json("histogram")["conditions"]["irq"]["thread_priority"] == 81
    assert guest.read(f"/proc/irq/{guest.irq}/smp_affinity_list") == "1\n"
    assert f"CapBnd:\t{1 << 23 | 1 << 13:016x}" in guest.read(f"/proc/{status['pid']}/status")
    guest.run(f"{as_service} sh -c ': </dev/ptp0 && ! (: <>/dev/ptp0) && ! chmod 666 /dev/ptp0'")
    wait_for(lambda: service.status()["chrony"]["sent"], "a sample for chrony", 60)

    # The daemon asks for a clock that has returned.
    guest.unbind()
    wait_for(lambda: service.status()["ptp"]["lost_because"], "the removal", 60)
    guest.bind("uio_bc635")
    service.await_samples(1)
    guest.run("systemctl stop bc635d")
    assert guest.card.state()["mask"] == 0
    assert service.access("/dev/ptp0", "/dev/pps0") == ["root:root 600"] * 2
    guest.run(f"! {as_service} sh -c ': </dev/ptp0'")
    chronyd.stop()


def test_a_capture_gets_the_interfaces_own_stamps(service):
    guest = service.guest
    guest.write("/tmp/mock_nic.ko", build_module(HERE / "mock_nic", fetch_kernel("6.1-rt")).read_bytes())
    guest.run("modprobe ptp; insmod /tmp/mock_nic.ko && ip address add 192.0.2.1/24 dev mock0 && ip link set mock0 up")
    service.start('source = "host"\nperiod = "100ms"\n'
                  '[[capture]]\ninterface = "mock0"\nfilter = "udp"\nbuffer = "1M"\nstamps = "hardware"\n')
    guest.ctl("probe", "packets", "--send", "192.0.2.2", "--port", 6350, "--period", "10ms", "--count", 5)
    status = wait_for(lambda: (now := service.status()["captures"]["mock0"])["written"] >= 10 and now, "packets", 60)
    assert status["stamps"] == "hardware" and status["without_hardware_stamp"] <= status["written"] - 5
    guest.run("systemctl stop bc635d && rmmod mock_nic")
