#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# usage: prepare.sh [asan] [tsan] [release]
# Installs and fetches what the tests need, and makes the named builds under build/.
set -euo pipefail
cd "$(dirname "$0")/.."

packaging/need.sh build g++ time libcmocka-dev libfuse3-dev debian-archive-keyring \
	iproute2 mount uidmap util-linux \
	protobuf-compiler python3-{protobuf,pytest,pytest-xdist,zstandard,pandas,scipy} \
	dbus-{daemon,bin,system-bus-common} python3-dbus systemd \
	libaio1 umockdev gir1.2-umockdev-1.0 python3-gi python3-prometheus-client \
	chromium chromium-driver python3-selenium tmux \
	qemu-user man-db groff-base zsh

tests/tools/get-perfetto build/tools/perfetto
tests/tools/unpack-debs build/tools/iiod iiod
tests/tools/unpack-debs build/tools/prometheus prometheus-node-exporter prometheus

declare -A sanitizers=([asan]="address,undefined" [tsan]=thread [release]="")
for name; do
	cmake -S . -B "build/$name" -G Ninja --log-level=WARNING -DRAILTRACE_TESTS=ON \
		-DRAILTRACE_WERROR=ON -DRAILTRACE_SANITIZE="${sanitizers[$name]}" >/dev/null
	cmake --build "build/$name" -- --quiet
done
