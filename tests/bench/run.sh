#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# usage: run.sh [--write-docs] [PART...]
# Installs what the benchmark needs, builds without sanitizers, and runs it in mount and network
# namespaces of its own. It needs 4 GB in /var/tmp, and root for perf and --realtime.
set -euo pipefail
cd "$(dirname "$0")/../.."

if [[ ${1:-} != --inside ]]; then
	packaging/need.sh linux-perf python3-matplotlib
	tests/tools/unpack-debs build/tools/collectd collectd-core
	tests/prepare.sh release
	packaging/build-static.sh arm64-musl-record
	tests/vm/prepare.sh
	as_root=()
	((EUID == 0)) || as_root=(sudo)
	exec "${as_root[@]}" unshare --mount --net tests/bench/run.sh --inside "$@"
fi
shift
export PATH=$PATH:/usr/sbin:/sbin RAILTRACE_BUILD=build/release PYTHONPATH=tests
ip link set lo up
exec /usr/bin/python3 -B -m bench "$@"
