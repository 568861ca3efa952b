#!/usr/bin/env bash
# What `./dev arm64` does. Its argument is --build, or they are pytest's.
set -euo pipefail
cd "$(dirname "$0")/../.."
export PYTHONPATH=tests/support:tests/guest

if [[ ${1:-} == --build ]]; then
    exec /usr/bin/python3 tests/arm64/cross_build.py build/arm64-unoptimised None bc635 bc635d bc635ctl
fi
/usr/bin/python3 tests/arm64/cross_build.py build/arm64 Release bc635 bc635d bc635ctl guest_agent planted clock_reader unit_engine
BC635_BUILD=$PWD/build/arm64 exec /usr/bin/python3 -m pytest tests/arm64 "$@"
