#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# Installs and runs the formatter and the linters, on every file of their kind.
set -euo pipefail
cd "$(dirname "$0")/.."

packaging/need.sh git clang-format clang-tidy shellcheck flake8 mypy
# clang-tidy needs the generated headers, and the flags of each file.
tests/prepare.sh asan

files() { git ls-files --cached --others --exclude-standard "$@"; }
# shellcheck disable=SC2016 # awk expands it
scripts() { files | xargs awk -v kind="$1" 'FNR == 1 && /^#!/ && $0 ~ kind { print FILENAME } { nextfile }'; }

tests/tools/check-layout
files '*.c' '*.h' | xargs clang-format --dry-run --Werror
files '*.c' | xargs -n 4 -P "$(nproc)" clang-tidy --quiet -p build/asan 2>&1 |
	sed '/warnings\? generated\.$/d'
{ scripts '[/ ](ba)?sh$' && files '*.bash'; } | xargs shellcheck
python=$({ files '*.py' && scripts python; } | sort -u)
xargs /usr/bin/python3 -m flake8 <<<"$python"
grep -v -e '/test_' -e conftest <<<"$python" | xargs /usr/bin/python3 -m mypy
echo "lint: clean"
