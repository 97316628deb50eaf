#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# Installs qemu, and puts a kernel with the meters' drivers in build/vm. The benchmark uses them too.
set -euo pipefail
cd "$(dirname "$0")/../.."

[[ $(dpkg --print-architecture) == amd64 ]] || {
	echo "tests/vm: this needs Debian on amd64, whose kernel has i2c-stub" >&2
	exit 1
}
packaging/need.sh build-essential busybox-static cpio kmod libelf1 qemu-system-x86 xz-utils
tests/vm/get-kernel build/vm/kernel
