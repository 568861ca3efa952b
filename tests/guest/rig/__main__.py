"""Fills the cache ahead of the tests, which would otherwise each wait for their part of it."""
from rig import KERNELS, fetch_kernel, why_unusable
from rig.initramfs import build_driver
from rig.packages import unpacked

for package in ("chrony", "pps-tools", "prometheus", "rtla", "udev"):
    unpacked(package)
if not why_unusable():
    for name in KERNELS:
        build_driver(fetch_kernel(name))
