#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# usage: build-static.sh [ARCH...]
# Makes build/static-ARCH/railtrace, stripped and with no library to install beside it.
# ARCH is arm64, armhf, or this machine's own Debian architecture, which is the default.
set -euo pipefail
cd "$(dirname "$0")/.."

# The target's packages that hold the static libraries.
libraries=(libprotobuf-c-dev libinih-dev libjansson-dev zlib1g-dev libzstd-dev libncurses-dev
	libcsv-dev)

declare -A triplets=([arm64]=aarch64-linux-gnu [armhf]=arm-linux-gnueabihf)
native=$(dpkg --print-architecture)

# Unpacks the libraries into a folder. apt keeps its lists there too, so dpkg gains no architecture.
fetch_libraries() {
	local arch=$1 root=$2 package
	[[ -f $root/packages && $(<"$root/packages") == "${libraries[*]}" ]] && return

	local apt=(apt-get -qq -oAPT::Architecture="$arch" -oAPT::Architectures="$arch"
		-oDir::State::Lists="$root/apt" -oDir::Cache="$root/apt" -oDir::State::status=/dev/null
		-oAPT::Sandbox::User="$(id -un)" -oAcquire::Languages=none)
	# The objects go too: unpacked files keep their old times, and would not look new to ninja.
	rm -rf "${root%/*}"
	mkdir -p "$root/apt/partial"
	"${apt[@]}" update
	(cd "$root/apt" && "${apt[@]}" download "${libraries[@]}")
	for package in "$root"/apt/*.deb; do dpkg -x "$package" "$root"; done
	rm -r "$root/apt"
	find "$root" -name '*.so' -delete
	echo "${libraries[*]}" >"$root/packages"
}

build() {
	local arch=$1 out=$PWD/build/static-$1 triplet
	local root=$out/libraries

	if [[ $arch == "$native" ]]; then
		packaging/need.sh build
		triplet=$(gcc -print-multiarch)
	else
		triplet=${triplets[$arch]}
		packaging/need.sh build "gcc-$triplet" "libc6-dev-$arch-cross"
	fi
	fetch_libraries "$arch" "$root"

	export PKG_CONFIG_SYSROOT_DIR=$root PKG_CONFIG_LIBDIR=$root/usr/lib/$triplet/pkgconfig
	export PKG_CONFIG_PATH='' PKG_CONFIG_ALLOW_SYSTEM_CFLAGS=1 PKG_CONFIG_ALLOW_SYSTEM_LIBS=1
	# The prefix /usr puts the configuration in /etc.
	cmake -S . -B "$out" -G Ninja --log-level=WARNING \
		-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_C_COMPILER="$triplet-gcc" \
		-DCSV_LIBRARY="$root/usr/lib/$triplet/libcsv.a" \
		-DCMAKE_BUILD_TYPE=MinSizeRel -DCMAKE_INSTALL_PREFIX=/usr \
		-DCMAKE_EXE_LINKER_FLAGS='-s -Wl,--fatal-warnings' \
		-DRAILTRACE_WITH_IIO=OFF -DRAILTRACE_WITH_UDEV=OFF -DRAILTRACE_WITH_SYSTEMD=OFF \
		-DRAILTRACE_STATIC=ON -DRAILTRACE_WERROR=ON >/dev/null
	cmake --build "$out" -- --quiet
	echo "build/static-$arch/railtrace: $(($(stat -c %s "$out/railtrace") / 1024)) KiB"
}

(($#)) || set -- "$native"
for arch; do
	if [[ $arch != "$native" && -z ${triplets[${arch:-none}]:-} ]]; then
		echo "build-static.sh: cannot build for '$arch'; choose from ${!triplets[*]} $native" >&2
		exit 2
	fi
done
for arch; do build "$arch"; done
