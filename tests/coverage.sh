#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# Runs the unit and end-to-end tests on a build with gcov, and prints the share of lines that ran.
# It fails if a test does, or if a folder is under 90%.
set -euo pipefail
cd "$(dirname "$0")/.."

build=build/coverage
packaging/need.sh gcovr
tests/prepare.sh coverage
find $build -name '*.gcda' -delete

status=0
ctest --test-dir $build --output-on-failure --no-tests=error || status=1
# The static binaries count no lines.
RAILTRACE_BUILD=$build tests/e2e.sh -q -n 3 --dist loadgroup \
	--ignore tests/e2e/test_ports.py tests/e2e || status=1

gcovr --root . --filter '(hal|proto|agent)/' --json $build/lines.json --txt $build/lines.txt $build
for folder in hal proto agent; do
	printf '%-7s' $folder/
	gcovr --root . --filter $folder/ --add-tracefile $build/lines.json --output $build/$folder.txt \
		--print-summary --fail-under-line 90 | grep ^lines || status=1
done
echo "$build/lines.txt lists the lines that did not run."
exit $status
