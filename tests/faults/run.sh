#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# The fault run, in mount and network namespaces of its own.
set -euo pipefail

"$(dirname "$0")/../prepare.sh" asan >&2

as_root=()
((EUID == 0)) || as_root=(--map-root-user --map-auto)
export PATH=$PATH:/usr/sbin:/sbin PYTHONDONTWRITEBYTECODE=1 PYTHONPATH
PYTHONPATH=$(realpath "$(dirname "$0")/..")
exec unshare "${as_root[@]}" --mount --net /usr/bin/python3 -m faults "$@"
