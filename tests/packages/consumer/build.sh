#!/bin/sh
# build.sh pkg-config|cmake FOLDER builds in_c and in_cpp in that folder, as an application's author would.
set -eu
here=$(dirname "$0")
mkdir -p "$2"
if [ "$1" = cmake ]; then
    cmake -S "$here" -B "$2"
    cmake --build "$2"
else
    flags="$(pkg-config --cflags --libs bc635) -Wl,-rpath,$(pkg-config --variable=libdir bc635)"
    # shellcheck disable=SC2086  # They are several words.
    cc -o "$2/in_c" "$here/now.c" $flags && c++ -std=c++20 -o "$2/in_cpp" "$here/source.cpp" $flags
fi
