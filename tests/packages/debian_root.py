"""A Debian system in a folder, whose programs cannot reach this machine's services, devices or kernel."""
from __future__ import annotations

import os
import platform
import shlex
import shutil
from pathlib import Path

from installing import output

SUITE = platform.freedesktop_os_release().get("VERSION_CODENAME", "")
NAMESPACES = ("unshare", "--mount", "--pid", "--ipc", "--uts", "--fork", "--kill-child")
# The root has its own /dev and /run, so neither systemd nor udev answers there. It may only read /proc and /sys, and it
# lacks the capabilities to change that, to load a module or to set the clock.
ENTER = """set -e
    mount -t proc -o ro proc "$0/proc"
    mount --bind -o ro /sys "$0/sys"
    exec setpriv --bounding-set=-sys_admin,-sys_module,-sys_time,-sys_boot,-sys_rawio,-net_admin chroot "$0" sh -ec "$1"
"""


def apt_sources() -> dict[str, str]:
    """The mirror of each of Debian's own suites, as this machine's apt has it."""
    targets = output("apt-get", "indextargets", "--format", "$(CODENAME) $(REPO_URI)", "Origin: Debian",
                     "Component: main", "Identifier: Packages")
    sources = {suite: mirror for suite, mirror in map(str.split, targets.splitlines()) if suite.startswith(SUITE)}
    assert SUITE in sources, f"apt has no list of Debian's {SUITE}; run apt-get update"
    return sources


def environment() -> dict[str, str]:
    proxies = {name: value for name, value in os.environ.items() if name.endswith("_proxy")}
    for setting in shlex.split(output("apt-config", "shell", "http_proxy", "Acquire::http::Proxy",
                                      "https_proxy", "Acquire::https::Proxy")):
        name, _, value = setting.partition("=")
        proxies[name] = value
    return {**proxies, "PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/root", "LC_ALL": "C.UTF-8",
            "DEBIAN_FRONTEND": "noninteractive"}


class DebianRoot:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def bootstrap(self) -> None:
        sources = apt_sources()
        output(*NAMESPACES, "--mount-proc", "debootstrap", "--variant=minbase", SUITE, self.folder, sources[SUITE],
               env=environment())
        self.write("/etc/apt/sources.list", "".join(f"deb {uri} {suite} main\n" for suite, uri in sources.items()))
        self.write("/etc/apt/apt.conf.d/quick", 'APT::Install-Recommends "false";\nAcquire::Languages "none";\n'
                                                'DPkg::Options:: "--force-unsafe-io";\nDpkg::Use-Pty "false";\n')
        self.write("/usr/sbin/policy-rc.d", "#!/bin/sh\nexit 101\n", mode=0o755)
        shutil.copy("/etc/hosts", self.path("/etc/hosts"))
        self.run("apt-get update; apt-get clean")

    def path(self, inside: str) -> Path:
        return self.folder / inside.lstrip("/")

    def write(self, inside: str, text: str, mode: int = 0o644) -> None:
        self.path(inside).write_text(text)
        self.path(inside).chmod(mode)

    def run(self, script: str) -> str:
        """Runs shell commands that must all succeed. Whatever they leave running ends with them."""
        return output(*NAMESPACES, "sh", "-c", ENTER, self.folder, script, env=environment(), timeout=1800)
