"""./dev kernels: compiles the module for each of Debian's releases, and tests it on the oldest and the newest kernel.

The arguments are pytest's, in place of the module's own tests.
"""
from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from rig import GuestError, why_unusable
from rig.guest import BOOT_LOG
from rig.initramfs import HERE, build_driver
from rig.kernels import OTHER_KERNELS, Kernel, kernels_in
from rig.releases import SUITES, NotOffered, Release, look_up

# Here "newer" is the stock kernel again.
MODULE_TESTS = [str(HERE / "test_uio.py"), str(HERE / "test_ptp.py"), "-k", "not newer", "-n", "3"]
FAILED, ENVIRONMENT = 1, 3


def compiles(kernel: Kernel) -> bool:
    try:
        build_driver(kernel)
        return True
    except GuestError as error:
        print(error, file=sys.stderr)
        return False


def check(release: Release, run: bool, pytest_arguments: list[str]) -> tuple[bool, str]:
    """Whether all went well, and what was done."""
    folder = release.fetch(bootable=run)
    kernels = kernels_in(folder)
    if failed := [kernel.release for kernel in kernels if not compiles(kernel)]:
        return False, f"DOES NOT COMPILE: {', '.join(failed)}"
    names = ", ".join(kernel.release for kernel in kernels)
    if not run:
        return True, f"only compiled: {names}"
    with tempfile.NamedTemporaryFile("r") as boots:
        environment = {**os.environ, OTHER_KERNELS: str(folder), BOOT_LOG: boots.name}
        passed = subprocess.run([sys.executable, "-m", "pytest", *pytest_arguments], env=environment).returncode == 0
        booted = set(boots.read().split())
    done = {"ran" if passed else "FAILED THE TESTS": [one.release for one in kernels if one.release in booted],
            "only compiled": [one.release for one in kernels if one.release not in booted]}
    outcomes = [f"{what}: {', '.join(which)}" for what, which in done.items() if which]
    return passed and bool(booted), "; ".join(outcomes if booted else ["NO GUEST BOOTED", *outcomes])


def offered(suite: str, scratch: Path) -> Release | str:
    """The suite, or why it is left out."""
    (scratch / suite).mkdir()
    try:
        return look_up(suite, scratch / suite)
    except NotOffered as error:
        return f"left out: {error}"


def main(pytest_arguments: list[str], scratch: Path) -> int:
    if reason := why_unusable():
        raise GuestError(reason)
    found = {suite: offered(suite, scratch) for suite in SUITES}
    outcomes = {suite: one for suite, one in found.items() if isinstance(one, str)}
    releases = sorted(one for one in found.values() if isinstance(one, Release))
    status = 0 if releases else ENVIRONMENT
    for release in releases:
        print(f"kernels: {release.suite} has {release.kernel_version}", file=sys.stderr, flush=True)
        try:
            good, outcomes[release.suite] = check(release, release in (releases[0], releases[-1]), pytest_arguments)
            status = status if good else FAILED
        except GuestError as error:
            print(error, file=sys.stderr)
            outcomes[release.suite], status = "COULD NOT BE FETCHED", status or ENVIRONMENT
    for suite in SUITES:
        print(f"{suite:17} {outcomes[suite]}")
    return status


if __name__ == "__main__":
    try:
        with tempfile.TemporaryDirectory(prefix="bc635-kernels-") as temporary:
            sys.exit(main(sys.argv[1:] or MODULE_TESTS, Path(temporary)))
    except GuestError as failure:
        print(f"kernels: {failure}", file=sys.stderr)
        sys.exit(ENVIRONMENT)
