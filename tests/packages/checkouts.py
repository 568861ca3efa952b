"""Checkouts that ./dev builds in a root of their Debian release, and the first release's packages."""
from __future__ import annotations

import hashlib
import shutil
import tempfile
from pathlib import Path

from debian_root import CACHE, DebianRoot, cached
from installing import output
from programs import ROOT

FIRST_RELEASE = "108df50ffb4cc792a42539b215beb6b0f3b170db"
FIRST_RELEASE_SUITE = "bookworm"
# `./dev build` gets the packages' flags, so ccache has its objects from them. It only repeats -O2 and adds -Werror, and
# ccache prints the warnings again.
SETTINGS = """cd /checkout
    export BC635_UNITY=part CCACHE_DIR=/ccache CCACHE_MAXSIZE=1G CCACHE_IGNOREOPTIONS='-O2 -Werror -ffile-prefix-map=*'
"""
PACKAGE_FLAGS = """flags() { DEB_BUILD_MAINT_OPTIONS=hardening=+all DEB_CXXFLAGS_STRIP=-g dpkg-buildflags --get "$1"; }
    export CXXFLAGS="$(flags CXXFLAGS) $(flags CPPFLAGS)"
"""


def copy_working_tree(folder: Path) -> None:
    output("bash", "-eo", "pipefail", "-c", "git ls-files -z --cached --others --exclude-standard |"
           'tar -c --null --ignore-failed-read -T - | tar -x -C "$0"', folder, cwd=ROOT)


def build_root(suite: str) -> DebianRoot:
    """A minimal root to which only ./dev has added packages. It is made anew when their lists change."""
    def fill(folder: Path) -> None:
        with tempfile.TemporaryDirectory() as checkout:
            copy_working_tree(Path(checkout))
            DebianRoot.minimal(suite, folder).run(
                """cd /checkout; ./dev build man_pages
                bash -ec 'source scripts/packages.sh; install_packages "${DEB_PACKAGES[@]}"'""",
                checkout=Path(checkout))

    lists = output("bash", "-c", "source scripts/packages.sh; declare -p BUILD_PACKAGES DEB_PACKAGES", cwd=ROOT, env={})
    return DebianRoot(suite, cached(f"{suite}/build-{hashlib.sha256(lists.encode()).hexdigest()[:16]}", fill))


class Checkout:
    def __init__(self, suite: str, folder: Path) -> None:
        self.root = build_root(suite)
        self.folder = folder
        self._ccache = CACHE / suite / "ccache"
        self._ccache.mkdir(exist_ok=True)

    def run(self, script: str, **shared: Path) -> str:
        return self.root.run(SETTINGS + script, checkout=self.folder, ccache=self._ccache, **shared)

    def package(self, destination: Path) -> None:
        self.run("./dev package")
        shutil.copytree(self.folder / "build/packages", destination, dirs_exist_ok=True)


def first_release() -> Path:
    """The folder of its packages, which are built once. It takes a clone with the whole history."""
    def fill(folder: Path) -> None:
        with tempfile.TemporaryDirectory() as checkout:
            output("bash", "-eo", "pipefail", "-c", 'git archive "$0" | tar -x -C "$1"', FIRST_RELEASE, checkout,
                   cwd=ROOT)
            Checkout(FIRST_RELEASE_SUITE, Path(checkout)).package(folder)

    return cached(f"release-{FIRST_RELEASE}", fill)
