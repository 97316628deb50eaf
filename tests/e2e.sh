#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# Runs pytest in mount and network namespaces of its own. Arguments go to pytest.
# $RAILTRACE_BUILD names the build to test; tests/prepare.sh makes it and installs the tools.
set -euo pipefail

if [[ ${1:-} != --inside ]]; then
	as_root=()
	# The bus policy's test needs several user ids, which come from this user's range in /etc/subuid.
	((EUID == 0)) || as_root=(--map-root-user --map-auto)
	exec unshare "${as_root[@]}" --mount --net "$0" --inside "$@"
fi
shift
export PATH=$PATH:/usr/sbin:/sbin PYTHONDONTWRITEBYTECODE=1
ip link set lo up
# Debian's own Python, which is the one that sees Debian's packages.
exec /usr/bin/python3 -m pytest -c "$(dirname "$0")/pytest.ini" "$@"
