"""What can be tried without a PTP clock. None of these commands gets as far as opening one."""
import pytest
from live import refused_start


@pytest.mark.parametrize("flags, status, cause", [
    (("--source", "ptp", "--device", "lo", "--period", "1ms"), 2, "once a second"),
    (("--source", "ptp", "--device", "lo", "--alarm", "strobe"), 2, "only its pulse"),
    (("--source", "ptp", "--device", "lo", "--phase", "1ms"), 2, "--phase"),
    (("--source", "ptp", "--device", "03:01"), 2, "like /dev/ptp0 or eth0"),
    (("--source", "ptp", "--device", "/dev/null"), 2, "is not a PTP clock"),
    (("--source", "ptp", "--device", "/dev/ptp99999"), 3, "there is no PTP clock"),
    (("--source", "ptp", "--device", "lo"), 3, "'lo' has no PTP clock"),
    (("--source", "ptp", "--device", "absent0"), 3, "no network interface 'absent0'"),
    (("--device", "lo"), 2, "without --source"),
    (("--source", "uio", "--device", "lo"), 2, "not a PCI address"),
])
def test_a_bad_choice_is_named(ctl, flags, status, cause):
    assert cause in ctl("measure", *flags, "--duration", "1s", status=status).stderr
    assert cause in refused_start(ctl, *flags, status=status)
