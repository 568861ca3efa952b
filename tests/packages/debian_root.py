"""A Debian system in a folder, whose programs cannot reach this machine's services, devices or kernel."""
from __future__ import annotations

import os
import shlex
import shutil
from collections.abc import Callable
from pathlib import Path

from installing import output
from rig import packages
from rig.releases import mirror

CACHE = packages.CACHE.with_name("packages")
NAMESPACES = ("unshare", "--mount", "--pid", "--ipc", "--uts", "--fork", "--kill-child")
# The root has its own /dev and /run, so neither systemd nor udev answers there. It may only read /sys, and all of /proc
# but its own processes' folders. It lacks the capabilities to change that, to load a module or to set the clock.
ENTER = """set -e
    mount -t proc proc "$0/proc"
    for entry in "$0"/proc/[!0-9]*; do
        [ -L "$entry" ] || mount --bind -o ro "$entry" "$entry"
    done
    mount -t devpts -o newinstance,ptmxmode=666 devpts "$0/dev/pts"
    mount --bind -o ro /sys "$0/sys"
    while [ $# -gt 1 ]; do
        mount --bind --mkdir "$1" "$0$2"
        shift 2
    done
    exec setpriv --bounding-set=-sys_admin,-sys_module,-sys_time,-sys_boot,-sys_rawio,-net_admin chroot "$0" sh -ec "$1"
"""


def cached(name: str, fill: Callable[[Path], None]) -> Path:
    return packages.cached(str(CACHE / name), fill)


def environment() -> dict[str, str]:
    proxies = {name: value for name, value in os.environ.items() if name.endswith("_proxy")}
    for setting in shlex.split(output("apt-config", "shell", "http_proxy", "Acquire::http::Proxy",
                                      "https_proxy", "Acquire::https::Proxy")):
        name, _, value = setting.partition("=")
        proxies[name] = value
    return {**proxies, "PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/root", "LC_ALL": "C.UTF-8",
            "DEBIAN_FRONTEND": "noninteractive", "INITRD": "No"}


class DebianRoot:
    def __init__(self, suite: str, folder: Path) -> None:
        self.suite = suite
        self.folder = folder
        self._downloads = CACHE / suite / "downloads"
        self._downloads.mkdir(parents=True, exist_ok=True)

    @classmethod
    def minimal(cls, suite: str, folder: Path) -> DebianRoot:
        """A new one, with only what debootstrap installs."""
        output("cp", "-aT", cached(f"{suite}/minimal", lambda new: cls(suite, new)._bootstrap()), folder)
        root = cls(suite, folder)
        for name in ("/etc/hosts", "/etc/resolv.conf"):
            shutil.copy(name, root.path(name))
        root.add_release(suite)
        return root

    def _bootstrap(self) -> None:
        output(*NAMESPACES, "--mount-proc", "debootstrap", "--variant=minbase", self.suite, self.folder,
               mirror(), env=environment())
        self.write("/etc/apt/sources.list", "")
        self.write("/etc/apt/apt.conf.d/quick", 'APT::Install-Recommends "false";\nAcquire::Languages "none";\n'
                                                'DPkg::Options:: "--force-unsafe-io";\nDpkg::Use-Pty "false";\n')
        self.write("/usr/sbin/policy-rc.d", "#!/bin/sh\nexit 101\n", mode=0o755)
        for package in self.path("/var/cache/apt/archives").glob("*.deb"):
            package.unlink()

    def add_release(self, suite: str) -> None:
        self.write(f"/etc/apt/sources.list.d/{suite}.list",
                   "".join(f"deb {mirror(kind)} {suite}{kind} main\n" for kind in ("", "-updates", "-security")))
        self.run("apt-get update")

    def path(self, inside: str) -> Path:
        return self.folder / inside.lstrip("/")

    def write(self, inside: str, text: str, mode: int = 0o644) -> None:
        self.path(inside).write_text(text)
        self.path(inside).chmod(mode)

    def run(self, script: str, **shared: Path) -> str:
        """Runs shell commands that must all succeed. Whatever they leave running ends with them.

        Each keyword makes a folder of this machine appear as /KEYWORD.
        """
        mounts = [word for name, folder in shared.items() for word in (folder, f"/{name}")]
        return output(*NAMESPACES, "sh", "-c", ENTER, self.folder, self._downloads, "/var/cache/apt/archives", *mounts,
                      script, env=environment(), timeout=3600)
