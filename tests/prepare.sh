#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# usage: prepare.sh [asan] [tsan] [release] [coverage]
# Installs and fetches what the tests need, and makes the named builds under build/.
set -euo pipefail
cd "$(dirname "$0")/.."

# CI runs this twice at once.
mkdir -p build
exec 9>build/prepare.lock
flock 9

packaging/need.sh build g++ time libcmocka-dev libfuse3-dev debian-archive-keyring \
	iproute2 linux-perf mount uidmap util-linux \
	protobuf-compiler python3-{protobuf,pytest,pytest-timeout,pytest-xdist,zstandard,pandas,scipy} \
	git python3-{junitparser,pip,venv,setuptools,wheel} \
	dbus-{daemon,bin,system-bus-common} python3-dbus systemd \
	libaio1 umockdev gir1.2-umockdev-1.0 python3-gi python3-prometheus-client \
	chromium chromium-driver firefox-esr python3-selenium tmux \
	sigrok-cli ipmitool openssl linux-perf \
	qemu-user gcc-arm-linux-gnueabihf libc6-dev-armhf-cross man-db groff-base zsh

tests/tools/get-perfetto build/tools/perfetto
tests/tools/unpack-debs build/tools/iiod iiod
tests/tools/unpack-debs build/tools/prometheus prometheus-node-exporter prometheus

for name; do
	case $name in
	asan) flags=("-DRAILTRACE_SANITIZE=address,undefined") ;;
	tsan) flags=(-DRAILTRACE_SANITIZE=thread) ;;
	release) flags=() ;;
	coverage) flags=(-DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS="--coverage -fprofile-update=atomic") ;;
	*) echo "no build is named '$name'" >&2 && exit 2 ;;
	esac
	cmake -S . -B "build/$name" -G Ninja --log-level=WARNING -DRAILTRACE_TESTS=ON \
		-DRAILTRACE_WERROR=ON "${flags[@]}" >/dev/null
	cmake --build "build/$name" -- --quiet
done
