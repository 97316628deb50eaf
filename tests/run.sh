#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# Installs what the tests need, and runs them all.
set -euo pipefail
cd "$(dirname "$0")/.."

tests/prepare.sh asan tsan
packaging/build-static.sh arm64 armhf

for name in asan tsan; do
	ctest --test-dir "build/$name" --output-on-failure --no-tests=error
done
# The tests mostly wait, so there are more workers than a small machine has cores.
RAILTRACE_BUILD=build/tsan tests/e2e.sh -q -n 3 -m threads tests/e2e
RAILTRACE_BUILD=build/asan tests/e2e.sh -q -n 3 tests/e2e
