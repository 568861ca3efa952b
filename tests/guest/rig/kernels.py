"""Debian's kernels and the modules built for them, in a cache that all checkouts share. Nothing is installed."""
from __future__ import annotations

import fcntl
import hashlib
import lzma
import os
import re
import shutil
import struct
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from programs import BUILD

from rig.agent import GuestError
from rig.machine import KERNELS

HOME = Path.home() if os.access(Path.home(), os.W_OK) else BUILD.resolve()
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or HOME / ".cache") / "bc635/guest"
# Most of the unpacked size and of the files, for hardware that the guest does not have.
UNUSED_MODULES = ("sound", "drivers/gpu", "drivers/media", "drivers/net/wireless", "drivers/infiniband",
                  "drivers/scsi", "drivers/staging", "drivers/usb", "drivers/iio", "drivers/net/ethernet/[!i]*")
UNUSED_FILES = (*(f"*/kernel/{folder}" for folder in UNUSED_MODULES), "*/arch/[!x]*/include", "./usr/share")


@dataclass(frozen=True)
class Kernel:
    folder: Path

    @property
    def image(self) -> Path:
        return self.folder / "vmlinux"

    @property
    def release(self) -> str:
        return next(self.folder.glob("boot/config-*")).name.removeprefix("config-")

    @property
    def modules(self) -> Path:
        return next(self.folder.glob("lib/modules/*/kernel"), self.folder / f"usr/lib/modules/{self.release}/kernel")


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


def download_kernel(name: str, folder: Path, *apt_options: str) -> None:
    # Containers turn this index off, and then every call of apt parses the lists again.
    apt_options = (*apt_options, "-o", f"Dir::Cache::pkgcache={folder}/apt-index")

    def dependencies(package: str, pattern: str) -> list[str]:
        names = re.findall(rf"Depends: ({pattern}\S+)", run_tool("apt-cache", *apt_options, "depends", package))
        if not names:
            raise GuestError(f"apt does not know {package}. The guest needs Debian 12 and its security updates")
        return names

    image = dependencies(KERNELS[name], "linux-image-")[0]
    headers = image.replace("-image-", "-headers-")
    run_tool("apt-get", *apt_options, "download", image, headers, *dependencies(headers, "linux-(?:headers|kbuild)-"),
             cwd=folder)
    (folder / "apt-index").unlink(missing_ok=True)


def unpack_packages(folder: Path, download: Callable[..., object]) -> None:
    """`download` takes options for apt, and puts packages in the folder."""
    try:
        download()
    except GuestError:
        # The host's package lists may be missing or old. Lists of our own need no root.
        with tempfile.TemporaryDirectory(dir=folder) as lists:
            Path(lists, "partial").mkdir()
            options = ("-o", f"Dir::State::Lists={lists}", "-o", f"Dir::Cache={lists}")
            run_tool("apt-get", *options, "update")
            download(*options)
    for package in list(folder.glob("*.deb")):
        unpack(package, folder)
        package.unlink()


def unpacked(package: str) -> Path:
    """The files of a Debian package that would start a service if it were installed."""
    return cached(package, lambda folder: unpack_packages(
        folder, lambda *options: run_tool("apt-get", *options, "download", package, cwd=folder)))


def unpack(package: Path, folder: Path) -> None:
    with subprocess.Popen(["dpkg-deb", "--fsys-tarfile", package], stdout=subprocess.PIPE) as archive:
        tar = subprocess.run(["tar", "-x", "--no-same-owner", *(f"--exclude={one}" for one in UNUSED_FILES)],
                             stdin=archive.stdout, cwd=folder)
    if archive.returncode != 0 or tar.returncode != 0:
        raise GuestError(f"cannot unpack {package.name} in {folder}")


def uncompressed_image(vmlinuz: bytes) -> bytes:
    """The ELF file inside a bzImage. QEMU boots it directly, which saves seconds of emulated unpacking."""
    setup_size = (vmlinuz[0x1F1] + 1) * 512
    offset, length = struct.unpack_from("<II", vmlinuz, 0x248)
    payload = vmlinuz[setup_size + offset:][:length - 4]  # the last word is the unpacked size
    if payload.startswith(b"\xfd7zXZ"):
        return lzma.decompress(payload)
    return subprocess.run(["zstd", "-d"], input=payload, stdout=subprocess.PIPE, check=True).stdout


def fetch_kernel(name: str) -> Kernel:
    """One of KERNELS, with its headers. It is downloaded the first time only."""
    def fill(folder: Path) -> None:
        unpack_packages(folder, lambda *options: download_kernel(name, folder, *options))
        Kernel(folder).image.write_bytes(uncompressed_image(next(folder.glob("boot/vmlinuz-*")).read_bytes()))

    return Kernel(cached(f"kernels/{name}", fill))


def build_module(source: Path, kernel: Kernel) -> Path:
    """Builds a folder that has a Kbuild file, with warnings as errors, and returns its .ko file."""
    files = sorted(path for path in source.iterdir() if path.name == "Kbuild" or path.suffix in (".c", ".h"))
    digest = hashlib.sha256(repr([(path.name, path.read_bytes()) for path in files]).encode()).hexdigest()[:16]

    def fill(folder: Path) -> None:
        for path in files:
            shutil.copy(path, folder)
        # The flavour's own Makefile names the common headers by the path at which they would be installed.
        headers = kernel.folder / "usr/src"
        run_tool("make", "-C", next(headers.glob("linux-headers-*-common*")),
                 f"O={headers}/linux-headers-{kernel.release}", f"M={folder}", "KCFLAGS=-Werror -g0",
                 "CONFIG_DEBUG_INFO_BTF_MODULES=", "modules")

    return next(cached(f"modules/{kernel.release}-{digest}", fill).glob("*.ko"))
