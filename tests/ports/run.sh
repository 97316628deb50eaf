#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# usage: run.sh [--build] [PORT...]
# Builds each port and records with it, or only builds it. The default is all of them.
# A PORT is a target of packaging/build-static.sh, debian-11, debian-13 or linux-3.10.
set -euo pipefail
cd "$(dirname "$0")/../.."

declare -A suites=([debian-11]=bullseye [debian-13]=trixie)

# Builds with that release's own tools and libraries, and no Python. It needs root.
build_in_debian() {
	local folder=$PWD/build/ports/$1 packages
	if [[ ! -e $folder/unpacked ]]; then
		packaging/need.sh mmdebstrap debian-archive-keyring
		packages="base-files dash coreutils ncurses-base $(packaging/need.sh --list build)"
		[[ $1 != debian-11 ]] || packages=${packages/libjs-dygraphs/}
		rm -rf "$folder"
		mkdir -p "$folder"
		unshare --mount mmdebstrap --quiet --variant=extract --include="$packages" \
			"${suites[$1]}" "$folder/root" "${DEBIAN_MIRROR:-http://deb.debian.org/debian}"
		touch "$folder/unpacked"
	fi
	mkdir -p "$folder"/root/{source,dev,tmp}
	touch "$folder/root/dev/null"
	# shellcheck disable=SC2016
	unshare --mount sh -ec '
		mount --bind -o ro . "$0/source"
		mount --bind /dev/null "$0/dev/null"
		env -i PATH=/usr/sbin:/usr/bin:/bin chroot "$0" sh -ec "
			cmake -S /source -B /build -G Ninja -DCMAKE_C_COMPILER=gcc >/dev/null
			cmake --build /build >/build/log || { tail -n 40 /build/log; exit 1; }"' "$folder/root"
}

only_build=false
[[ ${1:-} != --build ]] || { only_build=true && shift; }
(($#)) || set -- {arm64,armhf}{,-musl} arm64{,-musl}-record debian-{11,13} linux-3.10

for port; do
	case $port in
	debian-11 | debian-13) build_in_debian "$port" ;;
	linux-3.10) ;;
	*) packaging/build-static.sh "$port" ;;
	esac
done
$only_build && exit
tests/prepare.sh asan
RAILTRACE_PORTS="$*" exec tests/e2e.sh -q -n 3 tests/e2e/test_ports.py
