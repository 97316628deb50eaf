#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# Installs what the build needs, builds, and records this machine's rails for a few seconds.
set -euo pipefail
cd "$(dirname "$0")/.."

packaging/need.sh build
echo "Building in build/release" >&2
mkdir -p build/release
if ! { cmake -S . -B build/release -G Ninja && cmake --build build/release; } >build/release/log 2>&1; then
	cat build/release/log >&2
	exit 1
fi

railtrace=build/release/railtrace
record=("$railtrace" record -d 3s -o build/try.pftrace)
"$railtrace" list
echo
if [[ $("$railtrace" list --json) == *'"rails": []'* ]]; then
	echo "This machine has no meter that this user can read, so here are 3 s of the simulated board."
	"${record[@]}" --sim
else
	echo "Recording for 3 s."
	"${record[@]}"
fi
echo
echo "To see it, go to https://ui.perfetto.dev, choose 'Open trace file', and pick"
echo "$PWD/build/try.pftrace. The rails are under Power."
echo "Next: $railtrace --help, or install it with: sudo cmake --install build/release"
