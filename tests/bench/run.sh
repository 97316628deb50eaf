#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# Builds without sanitizers, and measures the agent's cost beside the floor's.
set -euo pipefail
cd "$(dirname "$0")/../.."

tests/prepare.sh release
RAILTRACE_BUILD=build/release PYTHONPATH=tests exec /usr/bin/python3 -B tests/bench/overhead.py "$@"
