#!/usr/bin/env bash
# SPDX-License-Identifier: Apache-2.0
# Installs what it needs, builds the Debian package into build/, and prints its path.
set -euo pipefail
cd "$(dirname "$0")/.."

mapfile -t build_depends < <(sed -n '/^Build-Depends:/,/^[^ ]/s/^ \([^ ,]*\).*/\1/p' \
	packaging/debian/control)
packaging/need.sh git build-essential "${build_depends[@]/debhelper-compat/debhelper}"

version=$(dpkg-parsechangelog --file packaging/debian/changelog --show-field Version)
grep -qF "project(railtrace VERSION $version " CMakeLists.txt || {
	echo "build-deb.sh: packaging/debian/changelog says $version, and CMakeLists.txt does not" >&2
	exit 1
}

# dpkg-buildpackage wants debian/ at the top, and writes in and beside the source.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work/source" build
git ls-files -z --cached --others --exclude-standard |
	tar --create --null --ignore-failed-read --files-from - | tar --extract -C "$work/source"
cp -a packaging/debian "$work/source"

# Debian's Python must come before one from pyenv or a virtual environment.
export PATH=/usr/bin:$PATH
if ! (cd "$work/source" && dpkg-buildpackage --build=binary --no-sign) >build/deb.log 2>&1; then
	tail -n 30 build/deb.log >&2
	echo "build-deb.sh: the build failed; all its output is in build/deb.log" >&2
	exit 1
fi
rm -f build/railtrace{,-dbgsym}_*.deb
mv "$work"/*.deb build
echo "$PWD/build/railtrace_${version}_$(dpkg --print-architecture).deb"
