#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# Builds without sanitizers, and measures the agent's cost beside the floor's, then that of
# marks and of reading traces. It needs 4 GB in /var/tmp.
set -euo pipefail
cd "$(dirname "$0")/../.."

tests/prepare.sh release
export RAILTRACE_BUILD=build/release PYTHONPATH=tests
/usr/bin/python3 -B tests/bench/overhead.py "$@"
/usr/bin/python3 -B tests/bench/reading.py
