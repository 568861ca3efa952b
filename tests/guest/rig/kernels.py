"""Debian's kernels, and the modules built for them."""
from __future__ import annotations

import hashlib
import lzma
import os
import re
import shutil
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

from rig.agent import GuestError
from rig.machine import KernelName
from rig.packages import Apt, cached, download_from_hosts_sources, run_tool, under_root_or_usr, unpack_all

# The packages that depend on a release's current kernels.
STOCK_IMAGE, RT_IMAGE = "linux-image-amd64", "linux-image-rt-amd64"
# If set, it names a folder from rig.releases, whose kernels the tests boot in place of those of the host's release.
OTHER_KERNELS = "BC635_GUEST_KERNELS"
# Another release's compiler and kbuild tools need its C library. $1 is the folder with all of them, $2 the module's.
IN_OWN_ROOT = """set -e; cd "$1"
    mount --rbind /dev dev; mount --rbind /proc proc; mount --bind "$2" tmp
    shift 2; exec unshare --root . /usr/bin/env -i PATH=/usr/bin:/bin "$@"
"""


@dataclass(frozen=True)
class Kernel:
    folder: Path
    release: str

    @property
    def image(self) -> Path:
        return self.folder / f"vmlinux-{self.release}"

    @property
    def modules(self) -> Path:
        return under_root_or_usr(self.folder, f"lib/modules/{self.release}/kernel")

    @property
    def version(self) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"\d+", self.release)[:2]))


def kernels_in(folder: Path) -> list[Kernel]:
    """The one with PREEMPT_RT comes last."""
    releases = [path.name.removeprefix("linux-headers-") for path in folder.glob("usr/src/linux-headers-*-amd64")]
    return [Kernel(folder, release) for release in sorted(releases, key=lambda release: "-rt-" in release)]


def kernel_packages(apt: Apt, meta_package: str, bootable: bool = True) -> set[str]:
    """The packages of the kernel that a meta-package stands for. From release to release they are split anew."""
    images = apt.dependencies(r"linux-image-\d\S+", meta_package)
    if not images:
        raise GuestError(f"apt does not know {meta_package}. The guest needs Debian's kernels")
    parts = "base|headers|kbuild|binary|modules" if bootable else "base|headers|kbuild"
    packages = {image.replace("-image-", "-headers-") for image in images} | (images if bootable else set())
    return packages | apt.dependencies(rf"linux-(?:{parts})-\d\S+", *packages)


def newest_image(apt: Apt) -> str:
    """Some releases offer a later series beside their own, as Debian 12 does 6.12."""
    offered = apt.run("apt-cache", "pkgnames", "linux-image-")
    series = re.findall(r"^linux-image-(\d+)\.(\d+)-amd64$", offered, re.M)
    if not series:
        return STOCK_IMAGE
    return "linux-image-{}.{}-amd64".format(*max((int(major), int(minor)) for major, minor in series))


def uncompressed_image(vmlinuz: bytes) -> bytes:
    """The ELF file inside a bzImage. QEMU boots it directly, which saves seconds of emulated unpacking."""
    setup_size = (vmlinuz[0x1F1] + 1) * 512
    offset, length = struct.unpack_from("<II", vmlinuz, 0x248)
    payload = vmlinuz[setup_size + offset:][:length - 4]  # the last word is the unpacked size
    if payload.startswith(b"\xfd7zXZ"):
        return lzma.decompress(payload)
    return subprocess.run(["zstd", "-d"], input=payload, stdout=subprocess.PIPE, check=True).stdout


def unpack_kernels(folder: Path) -> None:
    unpack_all(folder)
    for kernel in kernels_in(folder):
        for vmlinuz in (folder / f"boot/vmlinuz-{kernel.release}", kernel.modules.with_name("vmlinuz")):
            if vmlinuz.is_file():
                kernel.image.write_bytes(uncompressed_image(vmlinuz.read_bytes()))


def fetch_kernel(name: KernelName) -> Kernel:
    """With its headers. It is downloaded the first time only."""
    def fill(folder: Path) -> None:
        def download(apt: Apt) -> None:
            image = newest_image(apt) if name == "newer" else RT_IMAGE if name == "rt" else STOCK_IMAGE
            apt.download(folder, *kernel_packages(apt, image))
        download_from_hosts_sources(folder, download)
        unpack_kernels(folder)

    folder = Path(os.environ.get(OTHER_KERNELS) or cached(f"kernels/{name}", fill))
    return kernels_in(folder)[-1 if name == "rt" else 0]


def build_module(source: Path, kernel: Kernel) -> Path:
    """Builds a folder that has a Kbuild file, with warnings as errors, and returns its .ko file."""
    files = sorted(path for path in source.iterdir() if path.name == "Kbuild" or path.suffix in (".c", ".h"))
    digest = hashlib.sha256(repr([(path.name, path.read_bytes()) for path in files]).encode()).hexdigest()[:16]
    goal = ("KCFLAGS=-Werror -g0", "CONFIG_DEBUG_INFO_BTF_MODULES=", "modules")
    headers = f"usr/src/linux-headers-{kernel.release}"

    def fill(folder: Path) -> None:
        for path in files:
            shutil.copy(path, folder)
        if (kernel.folder / "usr/bin/make").exists():
            run_tool("unshare", "--map-root-user", "--mount", "sh", "-c", IN_OWN_ROOT, "sh", kernel.folder, folder,
                     "make", "-C", f"/{headers}", "M=/tmp", *goal)
        else:
            # The flavour's own Makefile names the common headers by the path at which they would be installed.
            run_tool("make", "-C", next(kernel.folder.glob("usr/src/linux-headers-*-common*")),
                     f"O={kernel.folder / headers}", f"M={folder}", *goal)

    return next(cached(f"modules/{kernel.release}-{digest}", fill).glob("*.ko"))
