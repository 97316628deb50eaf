#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# usage: build-static.sh [ARCH[-musl][-record]...]
# Makes build/static-TARGET/railtrace, stripped and with no library to install beside it.
# ARCH is arm64, armhf, or this machine's own Debian architecture, which is the default.
# -musl links musl instead of glibc, and -record keeps only the commands that record.
set -euo pipefail
cd "$(dirname "$0")/.."

# The target's packages that hold the static libraries, and the headers for musl.
libraries=(libprotobuf-c-dev libinih-dev libjansson-dev zlib1g-dev libzstd-dev libncurses-dev
	libcsv-dev musl-dev linux-libc-dev)

native=$(dpkg --print-architecture)
declare -A triplets=([arm64]=aarch64-linux-gnu [armhf]=arm-linux-gnueabihf)

# Unpacks the libraries into a folder. apt keeps its lists there too, so dpkg gains no architecture.
fetch_libraries() {
	local arch=$1 root=$2 package
	[[ -f $root/packages && $(<"$root/packages") == "${libraries[*]}" ]] && return

	local apt=(apt-get -qq -oAPT::Architecture="$arch" -oAPT::Architectures="$arch"
		-oDir::State::Lists="$root/apt" -oDir::Cache="$root/apt" -oDir::State::status=/dev/null
		-oAPT::Sandbox::User="$(id -un)" -oAcquire::Languages=none)
	# The objects go too: unpacked files keep their old times, and would not look new to ninja.
	rm -rf "$root" "build/static-$arch"{,-musl}{,-record}
	mkdir -p "$root/apt/partial"
	"${apt[@]}" update
	(cd "$root/apt" && "${apt[@]}" download "${libraries[@]}")
	for package in "$root"/apt/*.deb; do dpkg -x "$package" "$root"; done
	rm -r "$root/apt"
	find "$root" -name '*.so' -delete
	echo "${libraries[*]}" >"$root/packages"
}

build() {
	local target=$1 arch=${1%%-*} triplet compile='' link='-s -Wl,--fatal-warnings' record_only=OFF
	local out=$PWD/build/static-$target root=$PWD/build/static-libraries/$arch

	if [[ $arch == "$native" ]]; then
		packaging/need.sh build
		triplet=$(gcc -print-multiarch)
	else
		triplet=${triplets[$arch]}
		packaging/need.sh build "gcc-$triplet" "libc6-dev-$arch-cross"
	fi
	fetch_libraries "$arch" "$root"
	mkdir -p "$out"

	[[ $target != *-record ]] || record_only=ON
	if [[ $target == *-musl* ]]; then
		sed "s,/usr/,$root&,g" "$root"/usr/lib/*-musl*/musl-gcc.specs >"$out/musl.specs"
		# musl's ioctl() takes its request as a signed int.
		compile="-specs=$out/musl.specs -idirafter $root/usr/include/$triplet -Wno-sign-conversion"
		"$triplet-gcc" -specs="$out/musl.specs" -Os -ffunction-sections \
			-c packaging/musl_checks.c -o "$out/musl_checks.o"
		link+=" $out/musl_checks.o"
	fi

	export PKG_CONFIG_SYSROOT_DIR=$root PKG_CONFIG_LIBDIR=$root/usr/lib/$triplet/pkgconfig
	export PKG_CONFIG_PATH='' PKG_CONFIG_ALLOW_SYSTEM_CFLAGS=1 PKG_CONFIG_ALLOW_SYSTEM_LIBS=1
	# The prefix /usr puts the configuration in /etc.
	cmake -S . -B "$out" -G Ninja --log-level=WARNING \
		-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_C_COMPILER="$triplet-gcc" \
		-DCSV_LIBRARY="$root/usr/lib/$triplet/libcsv.a" \
		-DCMAKE_BUILD_TYPE=MinSizeRel -DCMAKE_INSTALL_PREFIX=/usr \
		-DCMAKE_C_FLAGS="$compile" -DCMAKE_EXE_LINKER_FLAGS="$link" \
		-DRAILTRACE_WITH_IIO=OFF -DRAILTRACE_WITH_UDEV=OFF -DRAILTRACE_WITH_SYSTEMD=OFF \
		-DRAILTRACE_RECORD_ONLY="$record_only" -DRAILTRACE_STATIC=ON -DRAILTRACE_WERROR=ON >/dev/null
	cmake --build "$out" -- --quiet
	echo "build/static-$target/railtrace: $(($(stat -c %s "$out/railtrace") / 1024)) KiB"
}

(($#)) || set -- "$native"
for target; do
	if [[ ! $target =~ ^(arm64|armhf|$native)(-musl)?(-record)?$ ]]; then
		echo "build-static.sh: cannot build for '$target'; choose from ${!triplets[*]} $native," \
			"and perhaps add -musl, -record or both" >&2
		exit 2
	fi
done
for target; do build "$target"; done
