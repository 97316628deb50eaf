#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# Builds the Debian package, and tests it under systemd and real drivers in an emulated machine.
# Arguments go to pytest. $RAILTRACE_DEB names a package to test in place of a new one.
set -euo pipefail
cd "$(dirname "$0")/../.."
export PATH=$PATH:/usr/sbin:/sbin PYTHONDONTWRITEBYTECODE=1

tests/vm/prepare.sh
packaging/need.sh debian-archive-keyring e2fsprogs lintian mmdebstrap protobuf-compiler \
	python3-protobuf python3-pytest{,-timeout}

RAILTRACE_DEB=${RAILTRACE_DEB:-$(packaging/build-deb.sh)}
export RAILTRACE_DEB
tests/tools/get-perfetto build/tools/perfetto
tests/tools/unpack-debs build/tools/iiod iiod
tests/vm/get-root build/vm/root "$RAILTRACE_DEB"

# The first test's time includes booting the emulated machine.
exec /usr/bin/python3 -m pytest -c tests/pytest.ini --timeout 1800 -v tests/vm "$@"
