#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# Builds the Debian package, and tests it under systemd and real drivers in an emulated machine.
# Arguments go to pytest. $RAILTRACE_DEB names a package to test in place of a new one.
set -euo pipefail
cd "$(dirname "$0")/../.."
export PATH=$PATH:/usr/sbin:/sbin PYTHONDONTWRITEBYTECODE=1

[[ $(dpkg --print-architecture) == amd64 ]] || {
	echo "tests/vm/run.sh: this needs Debian on amd64, whose kernel has i2c-stub" >&2
	exit 1
}
packaging/need.sh build-essential busybox-static cpio debian-archive-keyring e2fsprogs kmod \
	libelf1 lintian mmdebstrap protobuf-compiler python3-protobuf python3-pytest{,-timeout} \
	qemu-system-x86 xz-utils

RAILTRACE_DEB=${RAILTRACE_DEB:-$(packaging/build-deb.sh)}
export RAILTRACE_DEB
tests/tools/get-perfetto build/tools/perfetto
tests/tools/unpack-debs build/tools/iiod iiod
tests/vm/get-kernel build/vm/kernel
tests/vm/get-root build/vm/root "$RAILTRACE_DEB"

# The first test's time includes booting the emulated machine.
exec /usr/bin/python3 -m pytest -c tests/pytest.ini --timeout 1800 -v tests/vm "$@"
