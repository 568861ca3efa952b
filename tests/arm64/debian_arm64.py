"""Debian's arm64 libraries and kernels, unpacked in the cache. apt gets a state of its own: nothing is installed."""
from __future__ import annotations

import platform
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

from programs import ROOT
from rig.agent import GuestError
from rig.packages import Apt, cached, run_tool
from rig.releases import empty_system

# By the size of a page: the release, and the package that depends on its current image.
KERNELS = {4096: ("bookworm", "linux-image-arm64"), 16384: ("trixie", "linux-image-arm64-16k")}
# The C++ library that suits each release's clang.
CXX_LIBRARIES = {"bookworm": "libstdc++-12-dev", "trixie": "libstdc++-14-dev"}
# Of all that the libraries depend on, the programs and these large ones are not needed.
WANTED = re.compile(r"(?!lib(icu|xml2|perl|db5|[a-z]*san\d|gomp|itm))(lib|zlib|linux-libc|.*-dev$|busybox)")


def host_release() -> str:
    release = platform.freedesktop_os_release().get("VERSION_CODENAME", "")
    if release not in CXX_LIBRARIES:
        raise GuestError("the build for arm64 takes its libraries from Debian, and needs Debian 12 or 13")
    return release


@contextmanager
def private_apt(release: str) -> Iterator[Apt]:
    with tempfile.TemporaryDirectory(prefix="bc635-apt-") as scratch:
        yield empty_system("arm64", release, Path(scratch))


def library_requirements() -> list[str]:
    """Those of the package's build, with their versions and alternatives."""
    field = re.findall(r"^Build-Depends:(.*?)^\S", (ROOT / "debian/control").read_text(), re.M | re.S)[0]
    return [" ".join(clause.split()) for clause in field.split(",") if "-dev" in clause]


def sysroot() -> Path:
    """What the programs are built against and run with, and busybox."""
    release = host_release()
    requirements = [*library_requirements(), CXX_LIBRARIES[release], "libgtest-dev", "busybox"]

    def fill(folder: Path) -> None:
        with private_apt(release) as apt:
            plan = apt.run("apt-get", "--simulate", "satisfy", *requirements)
            apt.download(folder, *filter(WANTED.match, re.findall(r"^Inst (\S+)", plan, re.M)))
        for package in list(folder.glob("*.deb")):
            run_tool("dpkg-deb", "--extract", package, folder)
            package.unlink()
        if not (folder / "lib").exists():
            (folder / "lib").symlink_to("usr/lib")
        # An absolute link would lead into this machine's own files.
        for link in folder.glob("usr/lib/*/*.so"):
            if link.is_symlink() and (target := link.readlink()).is_absolute():
                link.unlink()
                link.symlink_to(f"../../..{target}")

    return cached(f"arm64/{release}-{sha256(repr(requirements).encode()).hexdigest()[:8]}", fill)


def kernel_image(page_size: int) -> Path:
    release, name = KERNELS[page_size]

    def fill(folder: Path) -> None:
        with private_apt(release) as apt:
            apt.download(folder, *apt.dependencies(r"linux-image-\S+", name))
        package = next(folder.glob("*.deb"))
        run_tool("sh", "-c", 'dpkg-deb --fsys-tarfile "$0" | tar -x --no-same-owner ./boot', package, cwd=folder)
        package.unlink()

    return next(cached(f"arm64/{release}-{name}", fill).glob("boot/vmlinuz-*"))
