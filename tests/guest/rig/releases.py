"""The kernels of each release on Debian's mirror, with the tools that build modules for them."""
from __future__ import annotations

import platform
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from rig.agent import GuestError
from rig.kernels import RT_IMAGE, STOCK_IMAGE, kernel_packages, unpack_kernels
from rig.packages import Apt, cached, run_tool

# These names move on with each release. Each has the suite, if any, that it only adds to.
SUITES = {"oldoldstable": None, "oldstable": None, "stable": None, "stable-backports": "stable", "testing": None,
          "unstable": None, "experimental": "unstable"}
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
# What kbuild runs, and takes for granted.
ESSENTIAL_TOOLS = ("base-files", "binutils", "coreutils", "dash", "diffutils", "findutils", "grep", "make", "mawk",
                   "sed")


class NotOffered(GuestError):
    """The mirror answered, and has no such thing."""


def mirror(kind: str = "") -> str:
    """The one from which a Debian host has its own release, or that release's "-updates" or "-security"."""
    host = platform.freedesktop_os_release()
    archive = "debian-security" if kind == "-security" else "debian"
    targets = run_tool("apt-get", "indextargets", "--no-release-info", "--format", "$(RELEASE) $(REPO_URI)",
                       "Component: main")
    own = re.search(rf"^{host.get('VERSION_CODENAME')}{kind} (https?://\S+/{archive}/?)$", targets, re.M)
    return own[1] if own and host["ID"] == "debian" else f"http://deb.debian.org/{archive}"


@dataclass(frozen=True)
class Release:
    suite: str
    kernel_version: str  # of the package
    apt: Apt

    def __lt__(self, other: Release) -> bool:
        comparison = ["dpkg", "--compare-versions", self.kernel_version, "lt", other.kernel_version]
        return subprocess.run(comparison).returncode == 0

    def fetch(self, bootable: bool) -> Path:
        """A folder with the stock kernel's headers and their tools. If bootable, with both kernels whole."""
        def fill(folder: Path) -> None:
            images = (STOCK_IMAGE, RT_IMAGE) if bootable else (STOCK_IMAGE,)
            kernels = {package for image in images for package in kernel_packages(self.apt, image, bootable)}
            tools = self.apt.dependencies(r"(?:gcc-|lib|linux-compiler-|pahole)\S*", *kernels)
            plan = self.apt.run("apt-get", "install", "--simulate", *tools, *ESSENTIAL_TOOLS)
            self.apt.download(folder, *kernels, *re.findall(r"^Inst (\S+)", plan, re.M))
            unpack_kernels(folder)
            (folder / "usr/bin/awk").symlink_to("mawk")

        return cached(f"releases/{self.kernel_version}{'' if bootable else '-headers'}".replace("~", "-"), fill)


def empty_system(architecture: str, suite: str, scratch: Path) -> Apt:
    """Reads the suite's index into an empty folder, which must stay for as long as the Apt is used."""
    sources, nothing, lists = scratch / "sources.list", scratch / "nothing", scratch / "lists"
    nothing.mkdir()
    lists.mkdir()
    sources.write_text("".join(f"deb [arch={architecture} target=Packages signed-by={KEYRING}] {mirror()} {name} main\n"
                               for name in (suite, SUITES.get(suite)) if name))
    return Apt((f"Dir::Etc::SourceList={sources}", f"Dir::Etc::SourceParts={nothing}", "Dir::State::status=/dev/null",
                f"Dir::Etc::PreferencesParts={nothing}", "Dir::Etc::Preferences=/dev/null",
                f"APT::Architecture={architecture}", f"APT::Architectures={architecture}",
                "APT::Install-Recommends=false", "APT::Update::Error-Mode=any",
                f"APT::Default-Release={suite}")).with_own_lists(lists)


def look_up(suite: str, scratch: Path) -> Release:
    try:
        apt = empty_system("amd64", suite, scratch)
    except GuestError as error:
        if "does not have a Release file" in str(error) and " 404 " in str(error):
            raise NotOffered("the mirror does not have it") from error
        raise
    version = re.search(r"Candidate: (\d\S+)", apt.run("apt-cache", "policy", STOCK_IMAGE))
    if not version:
        raise NotOffered(f"it has no {STOCK_IMAGE}")
    return Release(suite, version[1], apt)
