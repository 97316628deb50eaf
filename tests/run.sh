#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# Installs what the tests need, and runs them all.
set -euo pipefail
cd "$(dirname "$0")/.."

tests/prepare.sh asan tsan
packaging/build-static.sh arm64 armhf-musl arm64-musl-record

ctest --test-dir build/asan -j "$(nproc)" --output-on-failure --no-tests=error
# The tests left out are long, and use only one thread.
ctest --test-dir build/tsan -E 'bounds|energy' --output-on-failure --no-tests=error
# The tests mostly wait, so there are more workers than a small machine has cores.
RAILTRACE_BUILD=build/tsan tests/e2e.sh -q -n 3 -m threads tests/e2e
RAILTRACE_BUILD=build/asan tests/e2e.sh -q -n 3 --dist loadgroup tests/e2e
