import re
from pathlib import Path

import pytest
from rig import Guest, Machine, why_unusable
from service import DROP_INS, Service, service_machine

# Workers take the groups in order, and so end together if the long ones come first.
LONGEST_GROUPS = ("test_uio.py", "test_vfio_generic.py rt", "test_vfio_generic_faults.py", "test_vfio_generic.py",
                  "test_service", "test_uio.py rt", "test_uio.py newer", "test_rig.py", "test_bind_poll.py")


def family_of(file):
    """The files whose tests share their guests. Most are on their own."""
    return re.sub(r"^test_service_.*", "test_service", Path(file).name)


def group_of(test_id):
    """The tests that one worker runs together: those of a family, split by the kernel that their parameters name."""
    file, _, name = test_id.partition("::")
    return " ".join([family_of(file), *re.findall(r"\b(?:rt|newer)\b", name)])


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    from xdist.scheduler import LoadScopeScheduling

    class ByGroup(LoadScopeScheduling):
        _split_scope = staticmethod(group_of)
    return ByGroup(config, log)


def pytest_collection_modifyitems(items):
    ranks = {group: rank for rank, group in enumerate(LONGEST_GROUPS)}
    items.sort(key=lambda item: ranks.get(group_of(item.nodeid), len(ranks)))


@pytest.fixture(scope="session")
def guests_of():
    """Gives a family's running guests, by machine, and ends those of the family before."""
    families = {}

    def switch_to(family):
        for other in set(families) - {family}:
            for guest in families.pop(other).values():
                guest.close()
        return families.setdefault(family, {})

    yield switch_to
    switch_to(None)


@pytest.fixture(scope="module")
def used():
    """The guests that the current test has asked for."""
    return set()


@pytest.fixture(scope="module")
def boot(request, guests_of, used):
    """`boot(Machine(...))` gives a Guest. A family's tests share one while it lives, so call it in each test."""
    if reason := why_unusable():
        pytest.skip(reason)
    guests = guests_of(family_of(request.path))

    def guest_of(machine=Machine()):
        if machine in guests and not guests[machine].alive:
            guests.pop(machine).close()
        if machine not in guests:
            guests[machine] = Guest(machine)
        used.add(guests[machine])
        return guests[machine]

    return guest_of


@pytest.fixture
def service(boot):
    service = Service(boot(service_machine()))
    if not service.guest.exists("/etc/bc635"):
        service.install()
    yield service
    print(service.journal("-n 40"))
    service.guest.run(f"systemctl stop bc635d && rm -f {DROP_INS}/*")


@pytest.fixture(autouse=True)
def quiet_kernel(used):
    """After each test: tidies up, and fails if a kernel has logged a warning, an oops or "nobody cared"."""
    yield
    while used:
        guest = used.pop()
        if guest.alive:
            try:
                guest.tidy()
                guest.check_kernel_log()
            except BaseException:
                guest.close()
                raise
