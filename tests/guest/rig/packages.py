"""Debian's packages, unpacked in a cache that all checkouts share. Nothing is installed."""
from __future__ import annotations

import fcntl
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from programs import BUILD

from rig.agent import GuestError

HOME = Path.home() if os.access(Path.home(), os.W_OK) else BUILD.resolve()
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or HOME / ".cache") / "bc635/guest"
# Most of the unpacked size and of the files, for hardware that the guest does not have.
UNUSED_MODULES = ("sound", "drivers/gpu", "drivers/media", "drivers/net/wireless", "drivers/infiniband",
                  "drivers/scsi", "drivers/staging", "drivers/usb", "drivers/iio", "drivers/net/ethernet/[!i]*")
UNUSED_FILES = (*(f"*/kernel/{folder}" for folder in UNUSED_MODULES), "*/arch/[!x]*/include", "./usr/share")


def run_tool(*command: str | Path, cwd: Path | None = None) -> str:
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, env={**os.environ, "LC_ALL": "C"})
    if done.returncode != 0:
        raise GuestError(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def cached(name: str, fill: Callable[[Path], None]) -> Path:
    """A folder of the cache. One process fills it, while any others wait; it appears complete or not at all."""
    folder, unfinished = CACHE / name, CACHE / f"{name}.unfinished"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            shutil.rmtree(unfinished, ignore_errors=True)
            unfinished.mkdir()
            try:
                fill(unfinished)
                unfinished.rename(folder)
            finally:
                shutil.rmtree(unfinished, ignore_errors=True)
    return folder


@dataclass(frozen=True)
class Apt:
    """apt's tools, with settings in place of the host's."""

    settings: tuple[str, ...] = ()

    def run(self, *command: str, cwd: Path | None = None) -> str:
        return run_tool(*command, *(f"-o{setting}" for setting in self.settings), cwd=cwd)

    def with_own_lists(self, scratch: Path) -> Apt:
        """They are fresh, and need no root."""
        (scratch / "partial").mkdir()
        apt = Apt((*self.settings, f"Dir::State::Lists={scratch}", f"Dir::Cache={scratch}", "Acquire::Languages=none",
                   f"Dir::Cache::pkgcache={scratch}/index"))
        apt.run("apt-get", "update", "-qq")
        return apt

    def dependencies(self, pattern: str, *packages: str) -> set[str]:
        """The direct ones whose whole names match."""
        return set(re.findall(rf"Depends: ({pattern})$", self.run("apt-cache", "depends", *packages), re.M))

    def download(self, folder: Path, *packages: str) -> None:
        self.run("apt-get", "download", *packages, cwd=folder)


def download_from_hosts_sources(folder: Path, download: Callable[[Apt], None]) -> None:
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        try:
            # Containers turn this index off, and then every call of apt parses the lists again.
            download(Apt((f"Dir::Cache::pkgcache={scratch}/hosts-index",)))
        except GuestError:
            # The host's package lists may be missing or old.
            download(Apt().with_own_lists(Path(scratch)))


def unpack_all(folder: Path) -> None:
    """Replaces the packages in the folder by their files."""
    for package in sorted(folder.glob("*.deb")):
        with subprocess.Popen(["dpkg-deb", "--fsys-tarfile", package], stdout=subprocess.PIPE) as archive:
            tar = subprocess.run(["tar", "-x", "--no-same-owner", *(f"--exclude={one}" for one in UNUSED_FILES)],
                                 stdin=archive.stdout, cwd=folder)
        if archive.returncode != 0 or tar.returncode != 0:
            raise GuestError(f"cannot unpack {package.name} in {folder}")
        package.unlink()


def unpacked(package: str) -> Path:
    """The files of a Debian package that would start a service if it were installed."""
    def fill(folder: Path) -> None:
        download_from_hosts_sources(folder, lambda apt: apt.download(folder, package))
        unpack_all(folder)

    return cached(package, fill)


def under_root_or_usr(folder: Path, path: str) -> Path:
    """Debian 13 has moved the packages' /bin and /lib into /usr."""
    return folder / path if (folder / path).exists() else folder / "usr" / path
