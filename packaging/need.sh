#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# usage: need.sh [--list] PACKAGE...
# Installs those of the Debian packages that are missing. "build" stands for all that the build needs.
# With --list, it only prints their names.
set -euo pipefail

build=(gcc libc6-dev cmake ninja-build pkg-config protobuf-c-compiler libprotobuf-c-dev libinih-dev
	libjansson-dev zlib1g-dev libzstd-dev libcsv-dev libiio-dev libudev-dev libsystemd-dev
	libncurses-dev libjs-dygraphs)
wanted=()
for package; do
	if [[ $package == build ]]; then wanted+=("${build[@]}"); else wanted+=("$package"); fi
done

if [[ ${1:-} == --list ]]; then
	echo "${wanted[@]:1}"
	exit 0
fi
if ! command -v apt-get >/dev/null; then
	echo "This system has no apt-get, so make sure that it has the likes of: ${wanted[*]}" >&2
	exit 0
fi

missing=()
for package in "${wanted[@]}"; do
	status=$(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) || true
	# An installed package has triggers pending while apt installs another.
	[[ $status == installed* || $status == triggers-* ]] || missing+=("$package")
done
((${#missing[@]})) || exit 0

echo "Installing ${missing[*]}" >&2
as_root=(env DEBIAN_FRONTEND=noninteractive)
((EUID == 0)) || as_root=(sudo "${as_root[@]}")
"${as_root[@]}" apt-get -qq update
"${as_root[@]}" apt-get -qq -oDPkg::Lock::Timeout=600 install --no-install-recommends \
	"${missing[@]}" >/dev/null
