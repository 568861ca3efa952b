"""The guest's whole file system."""
from __future__ import annotations

import lzma
import os
import re
import shutil
import subprocess
from pathlib import Path

from programs import BC635CTL, BC635D, BUILD, ROOT

from rig.agent import GuestError
from rig.kernels import Kernel, build_module
from rig.machine import Machine

HERE = Path(__file__).resolve().parents[1]
PROGRAMS: tuple[str | Path, ...] = (BC635D, BC635CTL, BUILD / "tests/guest_agent", "busybox", "phc_ctl")
MODULES = ("uio_pci_generic", "vfio_pci", "vfio_iommu_type1", "e1000")
SYSTEMD = Path("/lib/systemd")
# From version 255, systemd starts each service through its executor.
SYSTEMD_PROGRAMS: tuple[str | Path, ...] = (SYSTEMD / "systemd", *SYSTEMD.glob("systemd-executor"), "systemctl")


def find_program(name: str | Path) -> Path:
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/sbin")
    if not found:
        raise GuestError(f"the guest needs the program {name}. ./dev test installs and builds all that it needs")
    return Path(found)


def copy_in(root: Path, inside: str, source: Path) -> None:
    target = root / inside.lstrip("/")
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, dirs_exist_ok=True)
    else:
        shutil.copy(source, target)


def add_programs(root: Path, programs: list[Path]) -> None:
    for program in programs:
        copy_in(root, f"usr/bin/{program.name}", program)
        if program.parent == SYSTEMD:
            (root / "usr/lib/systemd" / program.name).symlink_to(f"/usr/bin/{program.name}")
    # ldd fails for a static program or a script, which needs no library.
    libraries = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
    for library in set(re.findall(r"(/\S+) \(0x", libraries)):
        copy_in(root, library, Path(library))


def module_name(file: str | Path) -> str:
    return Path(file).name.split(".")[0].replace("-", "_")


def add_modules(root: Path, kernel: Kernel, names: tuple[str, ...], built: list[Path]) -> None:
    """Adds the modules and those that they need, with the list that `modprobe` reads."""
    available = {module_name(path): path for path in [*kernel.modules.rglob("*.ko*"), *built]}
    built_in = {module_name(line) for line in (kernel.modules.parent / "modules.builtin").read_text().split()}
    folder = root / "usr/lib/modules" / kernel.release
    folder.mkdir(parents=True)
    needs: dict[str, list[str]] = {}

    def add(name: str) -> list[str]:
        if name not in available:
            raise GuestError(f"kernel {kernel.release} has no module {name}")
        if name not in needs:
            code = available[name].read_bytes()
            code = lzma.decompress(code) if available[name].suffix == ".xz" else code
            (folder / f"{name}.ko").write_bytes(code)
            direct = b",".join(re.findall(rb"\0depends=([^\0]*)", code)).decode().split(",")
            needs[name] = [needed for one in direct if one for needed in add(module_name(one))]
        return [name, *needs[name]]

    for name in {*map(module_name, names), *(path.stem for path in built)} - built_in:
        add(name)
    (folder / "modules.dep").write_text(
        "".join(f"{name}.ko:{''.join(f' {one}.ko' for one in needed)}\n" for name, needed in needs.items()))


def build_driver(kernel: Kernel) -> Path:
    return build_module(ROOT / "driver/kernel", kernel)


def write_initramfs(machine: Machine, kernel: Kernel, archive: Path) -> None:
    root = archive.with_suffix(".root")
    shutil.copytree(HERE / "root", root)
    for name in ("usr/bin", "usr/lib/systemd", "dev", "proc", "sys", "run", "tmp", "var/lib"):
        (root / name).mkdir(parents=True, exist_ok=True)
    for link, target in (("bin", "usr/bin"), ("sbin", "usr/bin"), ("lib", "usr/lib"), ("usr/sbin", "bin")):
        (root / link).symlink_to(target)
    (root / "tmp").chmod(0o1777)

    programs: tuple[str | Path, ...] = (*PROGRAMS, *machine.programs, *(SYSTEMD_PROGRAMS if machine.systemd else ()))
    add_programs(root, [find_program(name) for name in programs])
    for applet in subprocess.check_output([root / "bin/busybox", "--list"], text=True).split():
        if not (root / "bin" / applet).exists():
            (root / "bin" / applet).symlink_to("busybox")
    add_modules(root, kernel, (*MODULES, *machine.modules), [build_driver(kernel)])
    for inside, source in machine.files:
        copy_in(root, inside, source)

    names = b"\0".join(sorted(bytes(path.relative_to(root)) for path in root.rglob("*")))
    subprocess.run(["cpio", "--quiet", "-0", "-o", "-H", "newc", "-R", "0:0", "-O", archive], input=names + b"\0",
                   cwd=root, check=True)
    shutil.rmtree(root)
