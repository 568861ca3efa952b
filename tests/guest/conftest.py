import pytest
from rig import Guest, Machine, why_unusable


@pytest.fixture(scope="module")
def guests():
    running = {}
    yield running
    for guest in running.values():
        guest.close()


@pytest.fixture(scope="module")
def boot(guests):
    """`boot(Machine(...))` gives a Guest. A file's tests share one for as long as it lives, so call it in each test."""
    if reason := why_unusable():
        pytest.skip(reason)

    def guest_of(machine=Machine()):
        if machine in guests and not guests[machine].alive:
            guests.pop(machine).close()
        if machine not in guests:
            guests[machine] = Guest(machine)
        return guests[machine]

    return guest_of


@pytest.fixture(autouse=True)
def quiet_kernel(guests):
    """After each test: tidies up, and fails if a kernel has logged a warning, an oops or "nobody cared"."""
    yield
    for guest in guests.values():
        if guest.alive:
            try:
                guest.tidy()
                guest.check_kernel_log()
            except BaseException:
                guest.close()
                raise
