#!/usr/bin/env bash
# Builds the Debian packages into build/packages. dpkg-buildpackage writes in and beside its source, so it gets a copy.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$PWD/build/debian packages=$PWD/build/packages

if ! command -v dpkg-buildpackage >/dev/null; then
    echo "dev: the packages take Debian's dpkg-buildpackage. Elsewhere, run ./dev build and then cmake --install build" >&2
    exit 3
fi

version=$(dpkg-parsechangelog -S Version)
if ! grep -qF "project(bc635 VERSION $version " CMakeLists.txt; then
    echo "dev: debian/changelog is at $version, and CMakeLists.txt is not. Give both the same version" >&2
    exit 2
fi

rm -rf "$work" "$packages"
mkdir -p "$work/source"
tar -c --anchored --exclude=./build --exclude='./build-*' --exclude=./.git . | tar -x -C "$work/source"
cd "$work/source"

# Hardening takes a compilation of its own. ccache makes the later ones quick, and so does leaving out debug symbols.
CCACHE_DIR=$(ccache --get-config cache_dir) # debhelper changes HOME.
export CCACHE_DIR CCACHE_BASEDIR=$PWD CMAKE_CXX_COMPILER_LAUNCHER=ccache DEB_CXXFLAGS_STRIP=-g
export DEB_BUILD_OPTIONS="noautodbgsym terse ${DEB_BUILD_OPTIONS:-}"
dpkg-buildpackage --build=binary --no-sign --no-pre-clean >&2

mkdir "$packages"
mv "$work"/*.deb "$packages"
rm -rf "$work"
ls "$packages"/*.deb
