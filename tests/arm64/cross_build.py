"""Builds for arm64. Usage: cross_build.py FOLDER BUILD_TYPE TARGET..."""
from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

from debian_arm64 import sysroot
from programs import ROOT
from rig.agent import GuestError


def cross_build(folder: Path, build_type: str, targets: list[str]) -> None:
    root = sysroot()
    environment = {**os.environ, "PKG_CONFIG_SYSROOT_DIR": str(root), "PKG_CONFIG_PATH": "",
                   "PKG_CONFIG_LIBDIR": f"{root}/usr/lib/aarch64-linux-gnu/pkgconfig:{root}/usr/share/pkgconfig"}
    cache = folder / "CMakeCache.txt"
    if not (folder / "build.ninja").exists() or str(root) not in cache.read_text():
        subprocess.run(["cmake", "--fresh", "-S", ROOT, "-B", folder, "-G", "Ninja", "--log-level=WARNING",
                        "--toolchain", Path(__file__).with_name("toolchain.cmake"), f"-DCMAKE_SYSROOT={root}",
                        f"-DCMAKE_BUILD_TYPE={build_type}", "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache", "-DBC635_TESTS=ON",
                        "-DBC635_UNITY=part"], env=environment, check=True)
    subprocess.run(["cmake", "--build", folder, "-j", str(len(os.sched_getaffinity(0))), "--target", *targets],
                   env=environment, check=True)


if __name__ == "__main__":
    try:
        cross_build(Path(sys.argv[1]), sys.argv[2], sys.argv[3:])
    except GuestError as error:
        print(f"dev: {error}", file=sys.stderr)
        sys.exit(3)
    except subprocess.CalledProcessError:
        sys.exit(1)
