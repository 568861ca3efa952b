"""The service on the card: its conditions, its drivers and its watchdog."""
import json
import re

import pytest
from packets import OURS
from rig import wait_for
from service import AS_NOBODY, DROP_INS, HEARTBEAT, MILLISECOND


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
