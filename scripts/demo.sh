#!/usr/bin/env bash
# usage: demo.sh BIN [bc635d FLAG...]
# Runs bc635d in a scratch folder for a few seconds, and prints the histogram that it serves on its socket.
set -euo pipefail
bin=$1
shift
scratch=$(mktemp -d)
export BC635_RUN_DIR=$scratch/run BC635_STATE_DIR=$scratch/state

# 1PPS has a period of its own.
defaults=(--period 1ms --idle-limit 0us)
[[ " $* " != *[\ =]pps\ * ]] || defaults=()

"$bin/bc635d" "${defaults[@]}" "$@" &
daemon=$!
trap 'kill "$daemon" 2>/dev/null && wait "$daemon"; rm -rf "$scratch"' EXIT

until "$bin/bc635ctl" status >/dev/null 2>&1; do
    if ! kill -0 "$daemon" 2>/dev/null; then
        wait "$daemon"
        exit
    fi
    sleep 0.1
done
sleep 3
"$bin/bc635ctl" histogram
