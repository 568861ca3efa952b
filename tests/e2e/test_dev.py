"""How ./dev chooses packages and tools. Stand-ins play apt and CMake, so nothing is installed or built."""
import os
import shutil
import subprocess

import pytest
from programs import ROOT

pytestmark = pytest.mark.optimised

APT = {
    "dpkg": "echo amd64",
    "dpkg-query": "cat installed",
    "apt-cache": 'if grep -qxF -- "$2" offered; then echo "  Candidate: 1.0"; else echo "  Candidate: (none)"; fi',
    "apt-get": 'echo "$*" >>calls; cp on-mirror offered',
    "sudo": 'exec "$@"',
}
CMAKE = {"cmake": 'echo "$*" >>calls; mkdir -p build; touch build/Makefile'}


def calls_of(command, folder, stand_ins, **variables):
    """Runs it with only the stand-ins and a few basic tools. Gives their calls, and its standard error."""
    tools = folder / "tools"
    tools.mkdir(exist_ok=True)
    for name in "bash env dirname awk grep cat cp rm mkdir touch nproc".split():
        (tools / name).unlink(missing_ok=True)
        (tools / name).symlink_to(shutil.which(name))
    for name, script in stand_ins.items():
        (tools / name).write_text(f"#!/bin/sh\n{script}\n")
        (tools / name).chmod(0o755)
    (folder / "calls").write_text("")
    done = subprocess.run([tools / "bash", "-euc", command], cwd=folder, capture_output=True, text=True,
                          env={"PATH": str(tools), "HOME": str(folder), **variables})
    assert done.returncode == 0, done.stderr
    return (folder / "calls").read_text().splitlines(), done.stderr


@pytest.fixture
def checkout(tmp_path):
    shutil.copy(ROOT / "dev", tmp_path)
    os.symlink(ROOT / "scripts", tmp_path / "scripts")
    return tmp_path


@pytest.mark.parametrize("installed, offered, on_mirror, wanted, expected", [
    ("", "", "old new", "'old|new'", "old"),
    ("", "", "new", "'old|new'", "new"),
    ("installed amd64 new, ", "old new", "old new", "'old|new'", "old"),
    ("installed amd64 new, ", "new", "new", "'old|new'", None),
    ("installed amd64 libelf1t64, libother (= 1:2), libelf1 (= 0.192-4)", "", "", "libelf1", None),
    ("installed all tool, \nconfig-files amd64 gone, ", "", "", "tool gone", "gone"),
    ("installed arm64 lib, ", "", "", "lib lib:arm64", "lib"),
])
def test_it_installs_the_first_name_on_offer_and_only_once(checkout, installed, offered, on_mirror, wanted, expected):
    (checkout / "installed").write_text(installed + "\n")
    for name, packages in (("offered", offered), ("on-mirror", on_mirror)):
        (checkout / name).write_text(packages.replace(" ", "\n") + "\n")
    calls, _ = calls_of(f"source scripts/packages.sh; install_packages {wanted}", checkout, APT)
    assert calls == (["update -qq", f"install -qq --no-install-recommends {expected}"] if expected else [])


def test_without_apt_ninja_or_ccache_it_lists_the_needs_and_goes_on_to_cmake(checkout):
    (configure, build), printed = calls_of("./dev build", checkout, CMAKE)
    assert "no apt" in printed and "libboost1.81-dev or libboost-dev" in printed and "libpcap-dev" in printed
    assert "-B build" in configure and "Ninja" not in configure and "ccache" not in configure
    assert build.startswith("--build build")


def test_only_another_compiler_configures_again(checkout):
    def configures(**variables):
        return "--fresh" in calls_of("./dev build", checkout, CMAKE, **variables)[0][0]

    assert [configures(), configures(), configures(CXX="clang++"), configures(CXX="clang++"), configures()] == \
        [True, False, True, False, False]
