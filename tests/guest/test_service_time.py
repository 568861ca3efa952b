"""The service with chrony, a PTP clock, and an interface's own time stamps."""
import pytest
from rig import build_module, wait_for
from rig.initramfs import HERE
from service import HEARTBEAT, start_chronyd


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
    guest.write("/tmp/mock_nic.ko", build_module(HERE / "mock_nic", guest.kernel).read_bytes())
    guest.run("modprobe ptp; insmod /tmp/mock_nic.ko && ip address add 192.0.2.1/24 dev mock0 && ip link set mock0 up")
    service.start('source = "host"\nperiod = "100ms"\n'
                  '[[capture]]\ninterface = "mock0"\nfilter = "udp"\nbuffer = "1M"\nstamps = "hardware"\n')
    guest.ctl("probe", "packets", "--send", "192.0.2.2", "--port", 6350, "--period", "10ms", "--count", 5)
    status = wait_for(lambda: (now := service.status()["captures"]["mock0"])["written"] >= 10 and now, "packets", 60)
    assert status["stamps"] == "hardware" and status["without_hardware_stamp"] <= status["written"] - 5
    guest.run("systemctl stop bc635d && rmmod mock_nic")
