#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# usage: prepare.sh [asan] [tsan] [release]
# Installs and fetches what the tests need, and makes the named builds under build/.
set -euo pipefail
cd "$(dirname "$0")/.."

packaging/need.sh qemu-user man-db groff-base zsh
packaging/need.sh build libcmocka-dev libfuse3-dev protobuf-compiler python3-protobuf \
	python3-pytest python3-pytest-xdist iproute2 util-linux mount debian-archive-keyring libaio1 \
	dbus-daemon dbus-bin dbus-system-bus-common python3-dbus systemd umockdev gir1.2-umockdev-1.0 \
	tmux chromium chromium-driver python3-selenium \
	g++ time python3-zstandard python3-pandas \
	uidmap python3-gi python3-prometheus-client

tests/tools/get-perfetto build/tools/perfetto
tests/tools/unpack-debs build/tools/iiod iiod
tests/tools/unpack-debs build/tools/prometheus prometheus-node-exporter prometheus

declare -A sanitizers=([asan]="address,undefined" [tsan]=thread [release]="")
for name; do
	cmake -S . -B "build/$name" -G Ninja --log-level=WARNING -DRAILTRACE_TESTS=ON \
		-DRAILTRACE_WERROR=ON -DRAILTRACE_SANITIZE="${sanitizers[$name]}" >/dev/null
	cmake --build "build/$name" -- --quiet
done
